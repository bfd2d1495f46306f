package problems_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"msnsweep/internal/problems/problemtest"
	"msnsweep/problems"
)

func sumOver(x []float64, term func(i int, x float64) float64) (sum float64) {
	for i := range x {
		sum += term(i, x[i])
	}
	return sum
}

func square(x float64) float64 { return x * x }

func wave(x float64) float64 { return math.Sin(math.Sqrt(math.Abs(x))) }

// published holds the paper's limits, and the optima and formulas as textbooks give them.
var published = []struct {
	name                    string
	dims                    []int
	lower, upper, minimiser []float64
	minimum, digits         float64
	formula                 func(x []float64) float64
}{
	{"ackley", []int{1, 2, 11}, []float64{-5, -5}, []float64{5, 5}, []float64{0, 0}, 0, 0, func(x []float64) float64 {
		n := float64(len(x))
		return -20*math.Exp(-0.2*math.Sqrt(sumOver(x, func(_ int, x float64) float64 { return x * x })/n)) -
			math.Exp(sumOver(x, func(_ int, x float64) float64 { return math.Cos(2 * math.Pi * x) })/n) + 20 + math.E
	}},
	{"rastrigin", []int{1, 2, 11}, []float64{-5.2, -5.2}, []float64{5.2, 5.2}, []float64{0, 0}, 0, 0,
		func(x []float64) float64 {
			return sumOver(x, func(_ int, x float64) float64 { return 10 + x*x - 10*math.Cos(2*math.Pi*x) })
		}},
	{"rosenbrock", []int{2, 11}, []float64{-2, -2}, []float64{2, 2}, []float64{1, 1}, 0, 0, func(x []float64) float64 {
		return sumOver(x[1:], func(i int, next float64) float64 { return 100*square(next-x[i]*x[i]) + square(1-x[i]) })
	}},
	{"schwefel", []int{1, 2, 11}, []float64{-500, -500}, []float64{500, 500}, []float64{420.9687, 420.9687}, 0, 1e-4,
		func(x []float64) float64 {
			return sumOver(x, func(_ int, x float64) float64 { return 418.9829 - x*wave(x) })
		}},
	{"bukin6", []int{2}, []float64{-15, -3}, []float64{-5, 3}, []float64{-10, 1}, 0, 0, func(x []float64) float64 {
		return 100*math.Sqrt(math.Abs(x[1]-0.01*x[0]*x[0])) + 0.01*math.Abs(x[0]+10)
	}},
	{"easom", []int{2}, []float64{-20, -20}, []float64{20, 20}, []float64{math.Pi, math.Pi}, -1, 0,
		func(x []float64) float64 {
			return -math.Cos(x[0]) * math.Cos(x[1]) * math.Exp(-square(x[0]-math.Pi)-square(x[1]-math.Pi))
		}},
	{"eggholder", []int{2}, []float64{-512, -512}, []float64{512, 512}, []float64{512, 404.2319}, -959.6407, 1e-4,
		func(x []float64) float64 {
			return -(x[1]+47)*wave(x[0]/2+x[1]+47) - x[0]*wave(x[0]-x[1]-47)
		}},
}

func TestPublishedLimitsAndOptima(t *testing.T) {
	for _, f := range published {
		p := problemtest.New(t, f.name, 0, nil)
		if box := p.Space(); !slices.Equal(box.Lower, f.lower) || !slices.Equal(box.Upper, f.upper) {
			t.Errorf("%s has the limits %v", f.name, box.Box)
		}
		optimum, known := p.Optimum()
		value := problemtest.Values(t, p, f.minimiser...)[0]
		if !known || !(math.Abs(optimum-f.minimum) <= f.digits) || !(math.Abs(value-f.minimum) <= f.digits) {
			t.Errorf("%s has the optimum %v, and %v at %v; want %v", f.name, optimum, value, f.minimiser, f.minimum)
		}
	}
}

func TestFormulasInsideAndOutsideTheBox(t *testing.T) {
	for _, f := range published {
		for _, dim := range f.dims {
			p := problemtest.New(t, f.name, 0, map[string]any{"dim": dim})
			points := problemtest.Uniform(p, 300)
			for i := range 100 * dim {
				points[i] *= 30
			}
			for i, got := range problemtest.Values(t, p, points...) {
				x := points[i*dim:][:dim]
				if want := f.formula(x); !(math.Abs(got-want) <= 1e-10*math.Abs(want)+1e-300) {
					t.Fatalf("%s at %v is %v, want %v", f.name, x, got, want)
				}
			}
		}
	}
}

func TestFunctionsInBatches(t *testing.T) {
	for _, f := range published {
		for _, dim := range f.dims {
			for _, shift := range []bool{false, true} {
				t.Run(fmt.Sprint(f.name, dim, shift), func(t *testing.T) {
					problemtest.CheckBatches(t,
						problemtest.New(t, f.name, 3, map[string]any{"dim": dim, "shift": shift}))
				})
			}
		}
	}
}

func TestDimensionLimits(t *testing.T) {
	for _, f := range published {
		def, _ := problems.Registry.Find(f.name)
		for _, dim := range []int{0, 1, 3, problems.MaxDim, problems.MaxDim + 1} {
			want := dim >= f.dims[0] && dim <= problems.MaxDim && len(f.dims) > 1
			if _, err := def.Params.Resolve(map[string]any{"dim": dim}, false); (err == nil) != want {
				t.Errorf("%s in %d dimensions: %v", f.name, dim, err)
			}
		}
	}
	p := problemtest.New(t, "rastrigin", 0, map[string]any{"dim": problems.MaxDim})
	if got := problemtest.Values(t, p, slices.Repeat([]float64{1}, 2*problems.MaxDim)...); got[1] != problems.MaxDim {
		t.Errorf("Rastrigin at all ones is %v", got)
	}
}

func TestTheOptimumIsReachedAndNeverBeaten(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		seed, shift := rapid.Uint64().Draw(r, "seed"), rapid.Bool().Draw(r, "shift")
		for _, f := range published {
			dim := rapid.SampledFrom(f.dims).Draw(r, "dim")
			p := problemtest.New(t, f.name, seed, map[string]any{"dim": dim, "shift": shift})
			best, points := problems.Minimiser(p), problemtest.Uniform(p, 2000)
			for i := range 1000 * dim { // half of them at all distances from the optimum
				points[i] = best[i%dim] + math.Ldexp(points[i]-best[i%dim], -i/dim%40)
			}
			copy(points, best)
			p.Space().Clip(points)
			values := problemtest.Values(t, p, points...)
			optimum, _ := p.Optimum()
			if !(math.Abs(values[0]-optimum) < 1e-11) || !(slices.Min(values) > optimum-1e-11) {
				r.Fatalf("%s has %v at %v and a least value of %v, want %v", f.name, values[0], best,
					slices.Min(values), optimum)
			}
		}
	})
}

func TestShiftsFollowTheSeedAndFavourNoSide(t *testing.T) {
	const seeds = 200
	for _, f := range published {
		at := func(seed uint64) []float64 {
			return problems.Minimiser(problemtest.New(t, f.name, seed, map[string]any{"shift": true}))
		}
		var low [2]int
		for seed := range uint64(seeds) {
			if !slices.Equal(at(seed), at(seed)) || slices.Equal(at(seed), at(seed+1)) {
				t.Fatalf("%s: seed %d does not pick one shift of its own", f.name, seed)
			}
			for i, x := range at(seed) {
				if x < (f.lower[i]+f.upper[i])/2 {
					low[i]++
				}
			}
		}
		if slices.Min(low[:]) < 75 || slices.Max(low[:]) > 125 {
			t.Errorf("%s: %v of %d optima lie in the lower half", f.name, low, seeds)
		}
	}
}

func BenchmarkFunctions(b *testing.B) {
	for _, f := range published {
		for _, dim := range []int{2, 10, 100} {
			if dim == 2 || len(f.dims) > 1 {
				b.Run(fmt.Sprintf("%s/dim=%d", f.name, dim), func(b *testing.B) {
					problemtest.Rate(b, problemtest.New(b, f.name, 0, map[string]any{"dim": dim}))
				})
			}
		}
	}
}
