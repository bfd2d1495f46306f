package curves

import (
	"math"
	"slices"
	"testing"

	"msnsweep/internal/results"
	rt "msnsweep/internal/results/resultstest"
	"msnsweep/internal/results/study"
)

func TestQuartilesAndTargets(t *testing.T) {
	// The 11 targets run from 1 to 100.
	cell := rt.Cell("a", "p", func(c *results.Cell) { c.Tolerance, c.MaxSteps = 1, 70 })
	runs := []results.Result{
		rt.Run(cell, 0, 1, 200, 2, 11, 10, 1), rt.Run(cell, 1, 1, 400), rt.Run(cell, 2, 1, 300, 70, 99),
	}
	s, err := study.Load([]string{rt.Folder(t, results.Notes{}, runs)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	found, err := Collect(s, Units{Cost: study.Evaluations})
	if err != nil {
		t.Fatal(err)
	}
	curve, inf := found[s.Cells()[0]], math.Inf(1)
	for cost, want := range map[float64][4]float64{
		40: {inf, inf, inf, 0}, 50: {250, 300, 350, 0}, 100: {155.5, 300, 350, 5}, 501: {150.5, 300, 350, 11},
		3500: {50, 99, 249.5, 12},
	} {
		i := slices.Index(curve.Costs, cost)
		_, reached := Pool([]*Runtimes{curve.Runtimes}, cost)
		got := [4]float64{curve.Low[i], curve.Median[i], curve.High[i], math.Round(33 * reached[len(reached)-1])}
		if got != want {
			t.Errorf("at %v evaluations: %v, want %v", cost, got, want)
		}
	}
}
