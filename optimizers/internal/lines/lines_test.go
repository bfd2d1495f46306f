package lines

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"msnsweep/internal/random"
)

// run searches in rounds of ten points, and returns the best value and the evaluations after the first round.
func run(seed uint64, dim, rounds int, f func([]float64) float64) (s *Search, best float64, spent int) {
	rng, points := random.New(seed, "test"), make([]float64, 10*dim)
	evaluate := func(points []float64) (values []float64) {
		for point := range slices.Chunk(points, dim) {
			values = append(values, f(point))
		}
		return values
	}
	s, best = New(dim, rng), math.Inf(1)
	for s.Stage == Idle {
		rng.FillUniform(points)
		s.Consider(points, evaluate(points))
	}
	for ; rounds > 0 && s.Stage != Ended; rounds-- {
		if n := s.Propose(points); n > 0 {
			values := evaluate(points[:n*dim])
			s.Learn(points[:n*dim], values)
			best, spent = min(best, slices.Min(values)), spent+n
		}
	}
	return s, best, spent
}

// sum adds up g over the offsets from a minimum that the seed draws.
func sum(seed uint64, dim int, g func(offset float64) float64) func([]float64) float64 {
	minimum := make([]float64, dim)
	random.New(seed, "minimum").FillUniform(minimum)
	return func(x []float64) (total float64) {
		for j := range x {
			total += g(x[j] - minimum[j])
		}
		return total
	}
}

func TestLinesFindTheBestOfManyDips(t *testing.T) {
	for name, g := range map[string]func(float64) float64{
		"ripples":  func(d float64) float64 { return 100*d*d + 10 - 10*math.Cos(60*d) },
		"lopsided": func(d float64) float64 { return max(d, 0)*max(d, 0)*100 + d*d },
		"kink":     func(d float64) float64 { return max(d, -3*d) },
	} {
		for seed := range uint64(10) {
			dim := 1 + int(seed)
			if _, best, _ := run(seed, dim, 30+10*dim, sum(seed, dim, g)); best > 1e-6 {
				t.Errorf("%s in %d dimensions: ended at %v", name, dim, best)
			}
		}
	}
}

func TestCoupledCoordinatesEndTheSearchSoon(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seed, dim := rapid.Uint64Range(0, 200).Draw(t, "seed"), rapid.IntRange(4, 12).Draw(t, "dim")
		slope := sum(seed, dim, func(d float64) float64 { return d })
		s, _, spent := run(seed, dim, 1000, func(x []float64) float64 { return math.Cos(20 * slope(x)) })
		// By chance the test may pass. The first combination then shows it up.
		if s.Stage != Ended || spent > TestPoints+20*dim {
			t.Fatalf("stage %d after %d points", s.Stage, spent)
		}
	})
}

func TestLinesEndWhenTheyAreFull(t *testing.T) {
	s, _, spent := run(1, 3, 1000, sum(1, 3, func(d float64) float64 { return math.Sin(500 * d) }))
	if s.Stage != Ended || spent < maxSamples || spent > 4*maxSamples {
		t.Errorf("stage %d after %d points", s.Stage, spent)
	}
}

func TestLinesStepAroundFailures(t *testing.T) {
	holed := func(d float64) float64 {
		if d > 0.3 {
			return math.Inf(1)
		}
		return d*d + 0.01 - 0.01*math.Cos(60*d)
	}
	solved := 0
	for seed := range uint64(20) {
		if _, best, _ := run(seed, 2, 40, sum(seed, 2, holed)); best < 1e-9 {
			solved++
		}
	}
	if solved < 18 {
		t.Errorf("%d of 20 solved", solved)
	}
}
