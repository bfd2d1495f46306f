package campaign

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"msnsweep/internal/results"
)

func TestRescoringTellsOtherCodeFromNoise(t *testing.T) {
	for name, c := range map[string]struct {
		// stored is how many values a row has the mean of, or if negative the least of.
		stored       int
		noise, shift float64
		differs      bool
	}{
		"the same":             {stored: -1},
		"rounded":              {stored: -1, shift: 1e-12},
		"edited":               {stored: -1, shift: 1e-3, differs: true},
		"noisy":                {stored: 10, noise: 1},
		"noisy and edited":     {stored: 10, noise: 1, shift: 20, differs: true},
		"lucky":                {stored: -1000, noise: 1},
		"lucky and far edited": {stored: -1000, noise: 1, shift: 100, differs: true},
	} {
		rng := rand.New(rand.NewPCG(1, 2))
		score := func(repeats int, shift float64) (mean, standardError float64) {
			values := make([]float64, repeats)
			for i := range values {
				values[i] = 3 + shift + c.noise*rng.NormFloat64()
			}
			mean, deviation := stat.MeanStdDev(values, nil)
			return mean, stat.StdErr(deviation, float64(repeats))
		}
		for range 200 {
			row := results.Row{BestValue: math.Inf(1), Repeats: int64(max(0, c.stored))}
			if c.stored > 0 {
				row.BestValue, row.StandardError = score(c.stored, 0)
			}
			for range -c.stored {
				value, _ := score(1, 0)
				row.BestValue = min(row.BestValue, value)
			}
			value, differs, err := compare(&row, func(repeats int) (float64, float64, error) {
				mean, standardError := score(repeats, c.shift)
				return mean, standardError, nil
			})
			if differs != c.differs || err != nil {
				t.Fatalf("%s: %v against the stored %v: differs is %v, %v", name, value, row.BestValue, differs, err)
			}
		}
	}
}

func TestRescoringFindsAConstraintThatHasMoved(t *testing.T) {
	for limit, want := range map[float64]int{0: 0, 1e-12: 0, 5: 2} {
		r := &rescoring{row: results.Row{Constraints: []float64{-3, -1e-14}}}
		r.compareConstraints([]float64{-3, -1e-14 - limit})
		if r.constraint != want || r.differs != (want > 0) {
			t.Errorf("a limit moved by %v: got %+v", limit, r)
		}
	}
}
