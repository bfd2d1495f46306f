package cma

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"msnsweep/internal/random"
)

// discus is steep along the diagonal and flat across it.
func discus(x []float64) float64 {
	return floats.Dot(x, x) + 1e6*floats.Sum(x)*floats.Sum(x)/float64(len(x))
}

func started(dim int, options Options) *Strategy {
	s := New(dim, options)
	s.Reset(slices.Repeat([]float64{3}, dim), 2)
	return s
}

// evolve runs until the target, a stop or the last generation, and returns the last best value.
func evolve(
	s *Strategy, seed uint64, lambda, generations int, target float64, f func([]float64) float64,
) (best float64) {
	rng, points, values := random.New(seed, "test"), make([]float64, lambda*s.dim), make([]float64, lambda)
	for range generations {
		s.Sample(rng, points)
		for k := range values {
			values[k] = f(points[k*s.dim:][:s.dim])
		}
		s.Update(values)
		best = slices.Min(values)
		if best <= target || s.Stop() != Running {
			break
		}
	}
	return best
}

func TestRatesMatchPycma(t *testing.T) {
	var r rates
	r.set(10, 50, false)
	got := []float64{r.muEff, r.c1, r.cMu, r.cC, r.cSigma, r.dSigma, r.weights[0], r.weights[49], floats.Sum(r.weights)}
	want := []float64{13.951321, 0.014120, 0.155402, 0.321325, 0.591857, 1.762011, 0.141037, -0.037849, 0.465595}
	if !floats.EqualApprox(got, want, 1e-5) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestActiveUpdatePaysOnTheDiscus(t *testing.T) {
	generations := func(options Options) (total int) {
		for seed := range uint64(5) {
			s := started(10, options)
			if best := evolve(s, seed, 10, 2000, 1e-8, discus); best > 1e-8 {
				t.Fatalf("%+v ended at %v", options, best)
			}
			total += s.Generation()
		}
		return total / 5
	}
	active, passive := generations(Options{}), generations(Options{Passive: true})
	if active > 380 || 4*active > 3*passive {
		t.Errorf("%d generations with it and %d without", active, passive)
	}
}

func TestSamplesHaveTheLearntCovariance(t *testing.T) {
	const dim, n = 3, 20_000
	s := started(dim, Options{})
	evolve(s, 1, 12, 15, 0, discus)
	points := make([]float64, n*dim)
	s.Sample(random.New(2, "test"), points)
	if got := stat.StdDev(mat.Col(nil, 1, mat.NewDense(n, dim, points)), nil); math.Abs(got/s.Deviation(1)-1) > 0.03 {
		t.Errorf("deviation %v, want %v", got, s.Deviation(1))
	}
	white, back := mat.NewDense(n, dim, nil), make([]float64, dim)
	for k := range n {
		s.Whiten(white.RawRowView(k), points[k*dim:][:dim])
		s.Colour(back, white.RawRowView(k))
		if !floats.EqualApprox(back, points[k*dim:][:dim], 1e-9) {
			t.Fatal("Colour does not undo Whiten")
		}
	}
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, white, nil)
	if !mat.EqualApprox(&covariance, mat.NewDiagDense(dim, []float64{1, 1, 1}), 0.04) {
		t.Errorf("whitened samples have covariance\n%v", mat.Formatted(&covariance))
	}
}

func TestFarReplacementsAreShortened(t *testing.T) {
	s := started(2, Options{})
	s.Sample(random.New(3, "test"), make([]float64, 4))
	s.Replace(1, []float64{3, 1e9})
	s.Update([]float64{1, 0})
	if want := []float64{3, 3 + 2*(math.Sqrt2+1)}; !floats.EqualApprox(s.Mean, want, 1e-9) {
		t.Errorf("the mean is %v, want %v", s.Mean, want)
	}
}

func TestDeviationsAreLimited(t *testing.T) {
	s := started(4, Options{MaxDeviation: 5})
	evolve(s, 4, 10, 30, math.Inf(-1), func(x []float64) float64 { return x[2] })
	if got := s.Deviation(2); math.Abs(got-5) > 1e-9 {
		t.Errorf("on a slope the deviation is %v, want the limit of 5", got)
	}
}

func TestStops(t *testing.T) {
	rng, calls := random.New(5, "test"), 0
	for want, f := range map[Stop]func([]float64) float64{
		Flat:       func([]float64) float64 { return math.Inf(1) },
		Settled:    func([]float64) float64 { calls++; return float64(calls % 10) },
		Converged:  func(x []float64) float64 { return 1e-100 * floats.Dot(x, x) },
		Degenerate: func(x []float64) float64 { return x[0] * x[0] },
		Stagnant:   func(x []float64) float64 { return floats.Dot(x, x) + rng.Float64() },
	} {
		s := started(5, Options{})
		evolve(s, 6, 10, 2000, math.Inf(-1), f)
		if s.Stop() != want {
			t.Errorf("stop %d after %d generations, want %d", s.Stop(), s.Generation(), want)
		}
	}
}
