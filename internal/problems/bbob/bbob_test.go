package bbob

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"pgregory.net/rapid"

	"msnsweep/internal/problems/problemtest"
	"msnsweep/problems"
)

func build(t testing.TB, function, dim, number int) problems.Problem {
	return problemtest.New(t, fmt.Sprint("bbob-f", function), 0, map[string]any{"dim": dim, "instance": number})
}

// excess is the value above the optimum.
func excess(t testing.TB, p problems.Problem, x ...float64) float64 {
	optimum, _ := p.Optimum()
	return problemtest.Values(t, p, x...)[0] - optimum
}

func TestValuesComputedByCOCO(t *testing.T) {
	file, err := os.Open("../../../../shared/reference/bbob.csv")
	if err != nil {
		t.Skipf("no table of COCO's values beside the repository: %v", err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("%d rows: %v", len(rows), err)
	}
	for _, row := range rows[1:] { // function, instance, dimension, x, f, f_opt
		var numbers []float64
		for word := range strings.FieldsSeq(strings.Join(row, " ")) {
			x, err := strconv.ParseFloat(word, 64)
			if err != nil {
				t.Fatal(err)
			}
			numbers = append(numbers, x)
		}
		dim := int(numbers[2])
		p, x, want := build(t, int(numbers[0]), dim, int(numbers[1])), numbers[3:][:dim], numbers[3+dim:]
		optimum, _ := p.Optimum()
		if got := problemtest.Values(t, p, x...)[0]; !scalar.EqualWithinRel(got, want[0], 1e-8) || optimum != want[1] {
			t.Errorf("function, instance, dimension %v: got %v with optimum %v, want %v", row[:3], got, optimum, want)
		}
	}
}

func TestCheckValues(t *testing.T) {
	first := newInstance(1, 2, 1)
	got := slices.Concat(uniforms(3, 10001), normals(1, 10001), first.xOpt(), []float64{first.fOpt()})
	want := []float64{
		0.53163354496081994, 0.35540521114850659, 0.40956786666510991, -0.69122823400896249, 0.2528, -1.1568, 79.48,
	}
	if !floats.EqualApprox(got, want, 1e-15) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// These were recorded from code that matched COCO's table, and stand in for it where it is absent.
func TestRecordedValues(t *testing.T) {
	recorded := []float64{
		-973.5595178, 18858.52065, 71.14723377, 1894.61492, -6.090319944, 441222.8814,
		374.3476375, 91528.0192, 26664.65465, 2063455.729, 480983.1194, 29332438.88,
		1219.288485, 104.3523996, 348.1308964, 134.6415707, 133.5268352, 264.5059809,
		67.41429708, 58522.04945, 149.9265399, 200.8360326, -957.7117665, -207.2879438,
	}
	for i, want := range recorded {
		got := problemtest.Values(t, build(t, i+1, 3, 7), 4.5, -0.75, -2.25)[0]
		if !scalar.EqualWithinRel(got, want, 1e-8) {
			t.Errorf("f%d is %.10g, want %v", i+1, got, want)
		}
	}
}

// minimiser is where the definitions put the optimum.
func minimiser(function int, in instance) []float64 {
	x := in.xOpt()
	switch function {
	case 4:
		for i := 0; i < in.dim; i += 2 {
			x[i] = math.Abs(x[i])
		}
	case 5:
		withSigns(5, x)
	case 8:
		floats.Scale(0.75, x)
	case 9, 19:
		for i, column := range in.q() {
			x[i] = 0.5 * floats.Sum(column) / max(1, math.Sqrt(float64(in.dim))/8)
		}
	case 12:
		x = instance{in.dim, in.seed + 1_000_000}.xOpt()
	case 20, 21, 22:
		x = uniforms(in.dim, in.seed)
		floats.AddConst(-0.5, x)
		if function == 20 {
			return withSigns(4.2096874637/2, x)
		}
		floats.Scale(0.8*map[int]float64{21: 10, 22: 9.8}[function], x)
	case 24:
		x = withSigns(1.25, normals(in.dim, in.seed))
	}
	return x
}

func TestTheOptimumIsReachedAndNeverBeaten(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		dim := rapid.OneOf(rapid.IntRange(2, 10), rapid.IntRange(2, 40), rapid.IntRange(2, 160)).Draw(r, "dim")
		number := rapid.IntRange(1, 1_000_000).Draw(r, "instance")
		for function := 1; function <= len(suite); function++ {
			p, best := build(t, function, dim, number), minimiser(function, newInstance(function, dim, uint64(number)))
			if got := excess(t, p, best...); !(math.Abs(got) < 1e-11) {
				r.Fatalf("f%d is %v above its optimum at %v", function, got, best)
			}
			points := problemtest.Uniform(p, 40)
			for i := range points {
				points[i] = best[i%dim] + math.Ldexp(points[i], -i/dim)
			}
			optimum, _ := p.Optimum()
			if least := slices.Min(problemtest.Values(t, p, points...)); !(least > optimum-1e-11) {
				r.Fatalf("f%d reaches %v, below its optimum %v", function, least, optimum)
			}
		}
	})
}

func TestPenaltyOutsideTheBox(t *testing.T) {
	const dim = 4
	outside, squares := []float64{7, -8, 5, 1}, 2.0*2+3*3
	for function, weight := range map[int]float64{
		4: 100, 7: 1, 16: 10.0 / dim, 17: 10, 18: 10, 21: 1, 22: 1, 23: 1, 24: 1e4,
	} {
		p := newProblem(function, dim, 1)
		with := excess(t, p, outside...)
		p.stages = p.stages[:len(p.stages)-1]
		if got := with - excess(t, p, outside...); !scalar.EqualWithinRel(got, weight*squares, 1e-9) {
			t.Errorf("f%d has the penalty %v, want %v", function, got, weight*squares)
		}
	}
}

func TestTheSlopeIsFlatBeyondItsCorner(t *testing.T) {
	p, corner := build(t, 5, 2, 1), minimiser(5, newInstance(5, 2, 1))
	beyond, half := excess(t, p, 2*corner[0], 3*corner[1]), excess(t, p, 2*corner[0], 0)
	if beyond != 0 || !scalar.EqualWithinAbs(half, 50, 1e-12) {
		t.Errorf("got %v and %v, want 0 and 50", beyond, half)
	}
}

func TestTheSeedPicksTheInstanceUnlessItIsGiven(t *testing.T) {
	value := func(seed uint64, number int) float64 {
		return problemtest.Values(t, problemtest.New(t, "bbob-f10", seed, map[string]any{"instance": number}), 1, 2)[0]
	}
	if value(6, 0) != value(0, 7) || value(6, 7) != value(0, 7) || value(5, 0) == value(0, 7) {
		t.Error("seed 6 alone should be instance 7")
	}
	if last := value(math.MaxInt64, 0); math.IsNaN(last) {
		t.Error("the largest seed has no instance")
	}
}

func TestBatches(t *testing.T) {
	for function := 1; function <= len(suite); function++ {
		for _, dim := range []int{2, 5, 40, 160} {
			t.Run(fmt.Sprintf("f%d/dim=%d", function, dim), func(t *testing.T) {
				problemtest.CheckBatches(t, build(t, function, dim, 2))
			})
		}
	}
}

// BenchmarkEvaluate also sets its rates against those of COCO 2.8.2's C code, as
// measured on one core of an AMD EPYC with AVX2.
func BenchmarkEvaluate(b *testing.B) {
	coco := map[int][3]float64{1: {33e6, 11.6e6, 3e6}, 10: {3.9e6, 873e3, 189e3}, 15: {2.9e6, 668e3, 138e3},
		21: {1e6, 604e3, 190e3}, 23: {751e3, 154e3, 37e3}}
	var logRatios []float64
	for function := 1; function <= len(suite); function++ {
		for i, dim := range []int{2, 10, 40} {
			b.Run(fmt.Sprintf("f%d/dim=%d", function, dim), func(b *testing.B) {
				rate := problemtest.Rate(b, build(b, function, dim, 1))
				if rates, measured := coco[function]; measured {
					logRatios = append(logRatios, math.Log(rate/rates[i]))
					b.ReportMetric(rate/rates[i], "xCOCO")
				}
			})
		}
	}
	if n := len(logRatios); n > 0 {
		fmt.Printf("%.2f times COCO's rate, as a geometric mean of %d cells\n",
			math.Exp(floats.Sum(logRatios)/float64(n)), n)
	}
}
