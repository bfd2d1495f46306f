package optimizers_test

import (
	"fmt"
	"math"
	"testing"

	"msnsweep/internal/results/bbob2009"
)

func TestMSNPlusIsQuickWhereverTheOptimumLies(t *testing.T) {
	plain, shifted := paperERT(t, "msn-plus", false, 200), paperERT(t, "msn-plus", true, 200)
	if max(plain, shifted) > 6.5 {
		t.Errorf("the geometric mean ERT is %.1f steps and %.1f shifted, want at most 6.5", plain, shifted)
	}
}

// overBestOf2009 is the geometric mean over some BBOB functions of an ERT to 1e-3 over the record's.
func overBestOf2009(t *testing.T, name string, given settings, dim int, seeds uint64, functions ...int) float64 {
	const target = 1e-3
	product := 1.0
	for _, f := range functions {
		problem, run := fmt.Sprint("bbob-f", f), plan{name: name, given: given, population: 10, steps: 2000 * dim}
		steps, solved := run.cost(t, problem, settings{"dim": dim}, seeds, target)
		product *= 10 * steps / max(solved, 0.5) / bbob2009.ERT(problem, int64(dim), target)
	}
	return math.Pow(product, 1/float64(len(functions)))
}

func TestMSNPlusIsLevelWithTheBestOf2009(t *testing.T) {
	var all []int
	for f := range 24 {
		all = append(all, f+1)
	}
	if ratio := overBestOf2009(t, "msn-plus", nil, 5, 5, all...); ratio > 1.2 {
		t.Errorf("5-D: %.2f times the record's evaluations", ratio)
	}
	if ratio := overBestOf2009(t, "msn-plus", nil, 20, 2, 1, 2, 3, 5, 6, 8, 10, 12, 14); ratio > 1.2 {
		t.Errorf("20-D: %.2f times the record's evaluations", ratio)
	}
}

func TestEachSearchOfMSNPlusEarnsItsPlace(t *testing.T) {
	served := map[string][]int{"anchors": {1, 10}, "lines": {3, 4}, "wide": {17}, "shifts": {8, 10}}
	for part, functions := range served {
		with := overBestOf2009(t, "msn-plus", nil, 5, 6, functions...)
		without := overBestOf2009(t, "msn-plus", settings{"without": part}, 5, 6, functions...)
		if without < 1.3*with {
			t.Errorf("functions %v take %.2f of the record with %s, and %.2f without", functions, with, part, without)
		}
	}
}

func TestMSNPlusWorksAtAnySize(t *testing.T) {
	for _, dim := range []int{1, 3, 15, 16, 30} {
		for _, population := range []int{1, 7, 41, 600} {
			p := plan{name: "msn-plus", population: population, steps: 200 + 20_000/population}
			if _, solved := p.cost(t, "ackley", settings{"dim": dim, "shift": true}, 1, 1e-3); solved == 0 {
				t.Errorf("dim %d, population %d: not solved", dim, population)
			}
		}
	}
}

func TestMSNPlusRefusesNetworks(t *testing.T) {
	if _, _, _, err := (&plan{name: "msn-plus", dataSet: true}).describe(t); err == nil {
		t.Error("a full covariance matrix of a network's weights was accepted")
	}
}
