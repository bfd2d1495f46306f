package report

import (
	"math"
	"strings"
	"testing"

	"msnsweep/internal/results"
	rt "msnsweep/internal/results/resultstest"
)

func objective(c *results.Cell) { c.ProblemParams = `{"command":"model.py:cost"}` }

func program(c *results.Cell) { c.AlgorithmParams = `{"command":"mine.py"}` }

// stoppedAfter returns an unsolved run whose optimizer ended after so many evaluations.
func stoppedAfter(cell *results.Cell, seed, evaluations int64) results.Result {
	run := rt.Run(cell, seed, 1, 9)
	run.Steps, run.Evaluations = (evaluations+cell.Population-1)/cell.Population, evaluations
	run.Trace[0].Evaluations = min(evaluations, cell.Population)
	run.Seconds = 1e-9
	return run
}

func infeasible(cell *results.Cell, seed int64, violation float64) results.Result {
	run := rt.Run(cell, seed)
	run.BestX, run.Constraints, run.Violation = []float64{1, 2}, []float64{violation}, violation
	return run
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in\n%s", part, got)
		}
	}
}

func TestAnEarlyEndCostsTheWholeBudget(t *testing.T) {
	honest, crashing := rt.Cell("honest", "f"), rt.Cell("crashing", "f", program)
	inGo := rt.Cell("go", "f")
	runs := append(rt.Runs(honest, 10, -9, -9), rt.Runs(crashing, 10)[0], rt.Runs(inGo, 10)[0],
		stoppedAfter(crashing, 1, 5), stoppedAfter(crashing, 2, rt.Cap*50-1),
		stoppedAfter(inGo, 1, 5), stoppedAfter(inGo, 2, 120))
	dir := rt.Folder(t, results.Notes{Algorithms: []string{"honest"}, Name: "a"}, runs)
	for cost, ert := range map[string]string{"": "10010", "evaluations": "500500", "seconds": "10.01"} {
		want := "ert=" + ert + " speedup=1 mean_steps=3336.67 win_rate=0.5 ended_early="
		wantCells(t, build(t, Options{Cost: cost}, dir), map[string]string{
			"honest/f": "ert=" + ert + " ended_early=0", "crashing/f": want + "2", "go/f": want + "2",
		})
	}
	// Within a looser tolerance they were solved before they stopped.
	wantCells(t, build(t, Options{Tolerance: new(10.0), Cost: "evaluations"}, dir), map[string]string{
		"crashing/f": "solved=3 ert=185 ended_early=0",
	})
}

func TestRunsThatAllCrashAtOnceKeepTheCostInSteps(t *testing.T) {
	crashing := rt.Cell("crashing", "f")
	runs := append(rt.Runs(rt.Cell("honest", "f"), 10), stoppedAfter(crashing, 0, 5))
	wantCells(t, build(t, Options{}, rt.Folder(t, results.Notes{}, runs)), map[string]string{
		"crashing/f": "cost=steps ert_lower_bound=5000 mean_evaluations=250000",
	})
}

func TestAStartPointKeepsStepsComparable(t *testing.T) {
	runs := append(rt.Runs(rt.Cell("a", "f"), 10, 7), rt.Runs(rt.Cell("b", "f"), 3, -1)...)
	for i := range runs {
		runs[i].Evaluations++
	}
	wantCells(t, build(t, Options{}, rt.Folder(t, results.Notes{}, runs)), map[string]string{
		"b/f": "cost=steps ended_early=0",
	})
}

func TestFeasibleBeatsInfeasibleAndLessViolationMore(t *testing.T) {
	var runs []results.Result
	for _, problem := range []string{"f", "g"} {
		for seed := range int64(6) {
			runs = append(runs,
				infeasible(rt.Cell("a-near", problem, objective), seed, 1+float64(seed)),
				infeasible(rt.Cell("far", problem, objective), seed, 10+float64(seed)),
				rt.Run(rt.Cell("feasible", problem, objective), seed, 1, 1e30),
				rt.Run(rt.Cell("valueless", problem, objective), seed))
		}
	}
	r := build(t, Options{}, rt.Folder(t, results.Notes{}, runs))
	wantCells(t, r, map[string]string{
		"a-near/f":    "infeasible=6 no_value=0 least_violation=1 best_value_median=",
		"far/f":       "verdict=worse win_rate=0 least_violation=10",
		"feasible/f":  "verdict=better win_rate=1 least_violation= ranked_by=value",
		"valueless/f": "verdict=worse win_rate=0 no_value=6 infeasible=0",
	})
	for i, want := range []string{"feasible", "a-near", "far", "valueless"} {
		if s := r.overall(2).algorithms[i]; s.label != want || s.rank != float64(i+1) || (s.area > 0) != (i == 0) {
			t.Errorf("place %d has %+v, want %s", i+1, s, want)
		}
	}
	wantText(t, prose(t, r), "No feasible design: 24 runs", "some runs have no best value", "far 6 6 10.0")
}

func TestDiagnosticsAreQuotedAsShortText(t *testing.T) {
	cell := rt.Cell("mine", "f", program)
	run := stoppedAfter(cell, 3, 5)
	run.FailedPoints, run.Clipped = 2, 7
	run.Note = "=first\n" + strings.Repeat("filler\n", 1000) + "\x1b[2J\xff <img src=x> \\input{a} *b* last"
	r := build(t, Options{}, rt.Folder(t, results.Notes{}, []results.Result{run}))
	wantCells(t, r, map[string]string{"mine/f": "failed_points=2 clipped_points=7 diagnostics=seed"})
	wantText(t, prose(t, r), "Ended early: 1 run", "tried: 2 points", "Clipped: 7 points", "seed 3: =first | filler")
	for format, end := range map[string]string{
		"text": `\x1b[2J`, "csv": "*b* last", "json": "*b* last", "html": "&lt;img src=x&gt;",
		"markdown": `&lt;img src=x> \\input{a} \*b\* last`, "latex": `\textbackslash{}input\{a\}`,
	} {
		got := written(t, r, format)
		wantText(t, got, end)
		if strings.ContainsAny(got, "\x1b") || strings.Count(got, "filler") > 120 {
			t.Errorf("%s has the whole note, or a control character: %s", format, got)
		}
	}
}

func TestNoisyRunsShowTheirStandardError(t *testing.T) {
	cell := rt.Cell("a", "f", objective)
	var runs []results.Result
	for seed := range int64(3) {
		run := rt.Run(cell, seed, rt.Cap, 0.4*float64(seed)-0.3)
		run.Repeats, run.StandardError = 100, 0.25+float64(seed)
		runs = append(runs, run)
	}
	dir := rt.Folder(t, results.Notes{}, runs)
	r := build(t, Options{}, dir)
	wantCells(t, r, map[string]string{"a/f": "repeats=100 standard_error=1.25 ended_early=0"})
	wantText(t, prose(t, r), "Standard error", "mean of fresh evaluations")
	if warnings := r.Warnings(); len(warnings) > 0 {
		t.Errorf("a mean that is under the optimum by chance gives %q", warnings)
	}
	wantText(t, written(t, r, "html"), "A noisy run has one value", "<svg")
	wantText(t, prose(t, build(t, Options{Budget: budgetAt(10)}, dir)), "scored at its end only")
}

func TestATargetWithoutAnOptimumShowsValues(t *testing.T) {
	cell := rt.Cell("a", "wing", objective, func(c *results.Cell) { c.Tolerance = math.NaN() })
	runs := rt.Runs(cell, -130, -140, -119)
	for i := range runs {
		runs[i].Optimum, runs[i].Target = math.NaN(), 120
	}
	wantText(t, prose(t, build(t, Options{}, rt.Folder(t, results.Notes{}, runs[:2]))),
		"Median best value", "a 0/2 135.000")
	runs[2].Solved = true
	wantText(t, prose(t, build(t, Options{}, rt.Folder(t, results.Notes{}, runs))), "Median value", "5000 130.000")
}
