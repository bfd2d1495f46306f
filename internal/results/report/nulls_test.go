package report

import (
	"math"
	"strings"
	"testing"

	"msnsweep/internal/results"
	rt "msnsweep/internal/results/resultstest"
)

func TestNullSettingsAndCountsGiveNoFigure(t *testing.T) {
	bare := rt.Runs(rt.Cell("pso", "ackley"), 10, 30)
	bare[0].MaxSteps = 0
	bare[1].Seconds = math.NaN()
	trained := training("sgd", "small", 10, 30)
	trained[1].Images = 0
	dir := rt.Folder(t, results.Notes{}, bare, trained)
	wantCells(t, build(t, Options{}, dir), map[string]string{
		"pso/ackley": "ert=20 max_steps= mean_seconds=",
		"sgd/mnist":  "ert=20 mean_images=",
	})
	_, err := Build([]string{dir}, Options{Cost: "seconds"})
	if err == nil || !strings.Contains(err.Error(), "pso on ackley have no seconds") {
		t.Errorf("a cost in seconds: %v", err)
	}
}

func TestAnOptimumOrTargetThatSomeRowsLackIsUsedForNone(t *testing.T) {
	runs := func(algorithm string, optimum, target float64, values ...float64) []results.Result {
		all := rt.Runs(rt.Cell(algorithm, "hill"), values...)
		for i := range all {
			all[i].Optimum, all[i].Target = optimum, target
		}
		return all
	}
	// As gaps to the optimum, the first algorithm's values would all look worse.
	r := build(t, Options{}, rt.Folder(t, results.Notes{},
		runs("de", -100, -99.94, -1, -2, -3), runs("pso", math.NaN(), math.NaN(), -4, -5, -6)))
	wantCells(t, r, map[string]string{
		"de/hill":  "best_value_median=2 error_median= ranked_by=value",
		"pso/hill": "best_value_median=5 win_rate=0 ranked_by=value",
	})
	if warnings := strings.Join(r.Warnings(), " "); !strings.Contains(warnings, "On hill, some rows have no optimum") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestRevisionsOfAnAlgorithmAreNeverPooled(t *testing.T) {
	revised := rt.Cell("pso", "ackley", func(c *results.Cell) { c.Revision = "2.1" })
	dir := rt.Folder(t, results.Notes{}, rt.Runs(rt.Cell("pso", "ackley"), 10, 30), rt.Runs(revised, 100, 200, 300))
	if _, err := (results.Folder{Dir: dir}).Compact(func(warning string) { t.Error(warning) }); err != nil {
		t.Fatal(err)
	}
	for _, options := range []Options{{}, {Tolerance: new(0.5)}} {
		wantCells(t, build(t, options, dir), map[string]string{
			"pso revision=1/ackley": "runs=2 ert=20 revision=1.1",
			"pso revision=2/ackley": "runs=3 ert=200 revision=2.1",
		})
	}
}
