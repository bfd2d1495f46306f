package study

import (
	"math"
	"slices"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/selection"
)

// notCounted is the afterHit of a run that has only the ends of its steps.
const notCounted = -1

func afterHit(row *results.Row) int32 {
	switch {
	case row.ExactEvaluations > 0:
		return int32(min(max(row.Evaluations-row.ExactEvaluations, 0), math.MaxInt32))
	case row.Evaluations <= row.Steps: // steps of one evaluation leave nothing to round
		return 0
	}
	return notCounted
}

// countToHits makes each run's evaluations those up to its hit. If any run lacks that count, all keep whole steps.
func (c *Cell) countToHits() {
	c.Rounded = slices.ContainsFunc(c.Runs, func(run Run) bool { return run.afterHit == notCounted && !run.Unfinished })
	if c.Rounded {
		return
	}
	for i := range c.Runs {
		c.Runs[i].Evaluations -= float64(max(c.Runs[i].afterHit, 0))
	}
}

// counted returns a run's trace as its cell counts: in a rounded one, with the end of each step that improved.
func (c *Cell) counted(run *Run, trace []results.Improvement) []results.Improvement {
	if !c.Rounded || run.afterHit == notCounted {
		return trace
	}
	var rounded []results.Improvement
	for i, entry := range trace {
		if i+1 < len(trace) && trace[i+1].Step == entry.Step {
			continue
		}
		end := entry.Step * c.wholeStep()
		if float64(entry.Step) == run.Steps && !run.Early && !math.IsNaN(run.Evaluations) {
			end = int64(run.Evaluations)
		}
		entry.Evaluations = max(entry.Evaluations, end)
		rounded = append(rounded, entry)
	}
	return rounded
}

// MarkRounded labels the algorithms that have rounded cells, if other cells are exact. It does nothing
// under a cost in steps, unless there is BBOB. Under seconds, areas and plots are over evaluations.
func (s *Study) MarkRounded(cost Cost) {
	rounded, anyExact := map[string]bool{}, false
	for _, problem := range s.Problems {
		for _, cell := range problem.Cells {
			anyExact = anyExact || !cell.Rounded
			if cell.Rounded {
				rounded[cell.AlgorithmLabel] = true
			}
		}
	}
	s.countsRounded = len(rounded) > 0 && (cost != Steps || s.HasBBOB())
	if !s.countsRounded || !anyExact {
		return
	}
	for i, label := range s.Algorithms {
		if rounded[label] {
			s.Algorithms[i] += selection.RoundedMark
		}
	}
	for _, cell := range s.Cells() {
		if rounded[cell.AlgorithmLabel] {
			s.editAlgorithm(cell, func(a *algorithmSettings) { a.AlgorithmLabel += selection.RoundedMark })
			cell.marked = true
		}
	}
}

// PlainLabel is AlgorithmLabel without what MarkRounded has added.
func (c *Cell) PlainLabel() string {
	if c.marked {
		return strings.TrimSuffix(c.AlgorithmLabel, selection.RoundedMark)
	}
	return c.AlgorithmLabel
}

// LabelForEvaluations is AlgorithmLabel for figures in evaluations, where a rounded cell is marked in any case.
func (c *Cell) LabelForEvaluations() string {
	if c.Rounded {
		return c.PlainLabel() + selection.RoundedMark
	}
	return c.AlgorithmLabel
}

// RoundedWarning tells of the rounded cells that MarkRounded has found, or is empty.
func (s *Study) RoundedWarning() string {
	if !s.countsRounded {
		return ""
	}
	about := s.cellsThat(func(c *Cell) bool { return c.Rounded })
	if about == "" {
		return ""
	}
	return "Evaluations are rounded up to whole steps in all runs of a cell that has some from release 0.1.0: " +
		about + ". For exact counts, run the sweep into a new folder."
}

// Counts says in a word how the cell's evaluations are counted.
func (c *Cell) Counts() string {
	if c.Rounded {
		return "rounded"
	}
	return "exact"
}
