package study

import (
	"fmt"
	"slices"
	"testing"

	"msnsweep/internal/results"
	rt "msnsweep/internal/results/resultstest"
)

// hitAt60 is solved at evaluation 60 of 100, and improves once more after that.
func hitAt60(cell *results.Cell, seed int64) results.Result {
	run := rt.Run(cell, seed, 1, 9, 1, 5, 2, 0.05, 2, 0.01)
	for i, number := range []int64{1, 20, 60, 90} {
		run.Trace[i].Evaluations = number
	}
	run.ExactEvaluations = 60
	return run
}

func TestACellWithARoundedRunIsRoundedWholeAndMarked(t *testing.T) {
	mixed := rt.Cell("mixed", "f")
	old := rt.Run(mixed, 0, 1, 5, 2, 0.01)
	old.ExactEvaluations = 0
	runs := []results.Result{old, hitAt60(mixed, 1), hitAt60(rt.Cell("exact", "f"), 0)}
	s := load(t, nil, rt.Folder(t, results.Notes{}, runs))
	s.MarkRounded(Steps)
	if s.RoundedWarning() != "" || s.Algorithms[1] != "mixed" {
		t.Errorf("steps are marked: %q", s.Algorithms)
	}
	timed := load(t, nil, s.Dirs[0])
	timed.MarkRounded(Seconds)
	if timed.Algorithms[1] != "mixed (rounded)" {
		t.Errorf("under seconds, whose areas are over evaluations, the labels are %q", timed.Algorithms)
	}
	s.MarkRounded(Evaluations)
	var got []string
	err := s.Traces(func(cell *Cell, run *Run, trace []results.Improvement) {
		got = append(got, fmt.Sprint(cell.AlgorithmLabel, " ", run.Evaluations, BestAt(trace, Evaluations, 70)))
	})
	slices.Sort(got)
	want := []string{"exact 60 0.05", "mixed (rounded) 100 5", "mixed (rounded) 100 5"}
	if err != nil || !slices.Equal(got, want) || s.RoundedWarning() == "" {
		t.Errorf("got %q (%v), want %q and a warning", got, err, want)
	}
}

func TestALooserToleranceCountsToItsOwnHit(t *testing.T) {
	s := load(t, nil, rt.Folder(t, results.Notes{}, []results.Result{hitAt60(rt.Cell("a", "f"), 0)}))
	err := s.Loosen(10)
	if run := s.Cells()[0].Runs[0]; err != nil || run.Steps != 1 || run.Evaluations != 1 || run.Best != 5 {
		t.Errorf("got %+v (%v)", run, err)
	}
}

func TestRulesHoldAnAlgorithmTogetherAndClippingPartsIt(t *testing.T) {
	ruled := func(problem string, population int64) *results.Cell {
		return rt.Cell("a", problem, func(c *results.Cell) { c.Population, c.Rules = population, "population=10*dim" })
	}
	unclipped := rt.Cell("b", "bbob-f2", func(c *results.Cell) { c.Revision += results.UnclippedMark })
	s := studyOf(t, ruled("bbob-f1", 20), ruled("bbob-f2", 50),
		rt.Cell("b", "bbob-f1"), unclipped, rt.Cell("b", "ackley"))
	if want := []string{"a", "b", "b clipped"}; !slices.Equal(s.Algorithms, want) || len(s.Problems) != 3 {
		t.Errorf("got %q on %d problems, want %q on 3", s.Algorithms, len(s.Problems), want)
	}
}
