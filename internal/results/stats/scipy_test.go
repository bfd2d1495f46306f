package stats

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"

	"msnsweep/internal/need"
)

type sample struct {
	Costs
	Values []float64
}

func (s sample) ranking() Ranking { return Ranking{Costs: s.Solved, Values: s.Values} }

// randomSample has skewed costs, which are whole numbers and so often equal if `tied`.
func randomSample(random *rand.Rand, runs int, success float64, tied bool) sample {
	s := sample{Costs{[]float64{}, []float64{}}, []float64{}}
	for range runs {
		cost := 1 + 20*random.ExpFloat64()
		if tied {
			cost = math.Round(cost)
		}
		if random.Float64() < success {
			s.Solved = append(s.Solved, cost)
		} else {
			s.Unsolved, s.Values = append(s.Unsolved, 500), append(s.Values, cost)
		}
	}
	slices.Sort(s.Solved)
	slices.Sort(s.Values)
	return s
}

type scipyCase struct {
	A, B      sample
	Intervals []float64
}

func scipyCases(random *rand.Rand) (cases []scipyCase) {
	for i := range 120 {
		sizes := []int{1, 3, 5, 8, 9, 30, 400}
		draw := func() sample {
			return randomSample(random, sizes[random.IntN(len(sizes))], 1.3*random.Float64(), i%2 == 0)
		}
		cases = append(cases, scipyCase{A: draw(), B: draw()})
	}
	var resampler Resampler
	for _, runs := range []int{30, LargeCell - 1, LargeCell, 600} {
		for _, success := range []float64{0.7, 1} {
			c := scipyCase{A: randomSample(random, runs, success, true), B: randomSample(random, runs, success, false)}
			var own, base Replicates
			resampler.ERT(c.A.Costs, &own)
			resampler.ERT(c.B.Costs, &base)
			ert := own.Interval()
			own.Divide(&base)
			c.Intervals = []float64{ert.Lo, ert.Hi, own.Interval().Lo, own.Interval().Hi}
			cases = append(cases, c)
		}
	}
	return cases
}

func TestFiguresAgreeWithSciPy(t *testing.T) {
	oracle := exec.Command(need.Python(t, "scipy"), "testdata/oracle.py")
	random := rand.New(rand.NewPCG(1, 2))
	cases, table, ranks := scipyCases(random), make([][]float64, 9), make([][]float64, 9)
	for i := range table {
		for column := range 5 {
			table[i] = append(table[i], float64(1+column+random.IntN(6)))
		}
		ranks[i] = Ranks(table[i], cmp.Compare)
	}
	input, _ := json.Marshal(map[string]any{"Cases": cases, "Table": table})
	oracle.Stdin, oracle.Stderr = bytes.NewReader(input), os.Stderr
	var want struct {
		Cases []struct {
			P, Wins, Quartile, Median, Mean float64
			Success, Shares                 []float64
		}
		Ranks                   []float64
		Friedman, GeometricMean float64
	}
	if output, err := oracle.Output(); err != nil || json.Unmarshal(output, &want) != nil {
		t.Fatalf("%v: %s", err, output)
	}
	agree := func(what string, i int, got, want float64) {
		if !(math.Abs(got-want) <= 1e-9*math.Abs(want)+1e-15) {
			t.Errorf("case %d: %s is %v, SciPy's %v", i, what, got, want)
		}
	}
	for i, c := range cases {
		w, test, success := want.Cases[i], RankSum(c.A.ranking(), c.B.ranking()), SuccessInterval(len(c.A.Solved),
			c.A.Runs())
		agree("p", i, test.P, w.P)
		agree("the win rate", i, test.Wins, w.Wins)
		agree("the least success", i, success.Lo, w.Success[0])
		agree("the most success", i, success.Hi, w.Success[1])
		agree("the quartile", i, Quantile(slices.Concat(c.A.Solved, c.A.Unsolved), 0.25), w.Quartile)
		agree("the median", i, c.A.Median().Value, w.Median)
		agree("the capped mean", i, c.A.CappedMean(), w.Mean)
		for end, share := range w.Shares {
			// Three standard errors of a 2.5% quantile of the resamples.
			if aim := []float64{0.025, 0.975}[end%2]; math.Abs(share-aim) > 0.016 {
				t.Errorf("case %d: end %d of %v lies above %v of SciPy's resamples, want %v",
					i, end, c.Intervals, share, aim)
			}
		}
	}
	average, p := Friedman(ranks)
	agree("Friedman's p", 0, p, want.Friedman)
	var points []Estimate
	for i := range average {
		agree("the average rank", i, average[i], want.Ranks[i])
		points = append(points, Estimate{table[0][i], Point})
	}
	agree("the geometric mean", 0, GeometricMean(points).Value, want.GeometricMean)
}
