package report

import (
	"errors"
	"math"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/results/curves"
	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/study"
)

// traceCost is the cost in which traces are measured: they hold no seconds.
func (r *Report) traceCost() study.Cost {
	if r.cost == study.Seconds {
		return study.Evaluations
	}
	return r.cost
}

// setBudgets needs the runs as they were stored, from which the size of a step is known.
func (r *Report) setBudgets() {
	for _, p := range r.problems {
		p.horizon = math.Inf(1)
		for _, c := range p.row {
			allowed := c.Allowed(r.traceCost())
			p.horizon = min(p.horizon, allowed)
			p.largestBudget = max(p.largestBudget, allowed)
		}
		if r.options.Budget != nil {
			p.horizon = r.budgetOf(p.row[0].Cell)
			p.largestBudget = p.horizon
		}
	}
}

// readTraces gives the cells their areas and their ERTs by target. A cell that lacks a trace has neither.
func (r *Report) readTraces() error {
	type measured struct {
		*problem
		scale *curves.Scale
	}
	byLabel := make(map[string]measured, len(r.problems))
	for i, p := range r.problems {
		given := r.study.Problems[i]
		byLabel[p.label] = measured{p, curves.NewScale(given, r.traceCost(), p.horizon)}
		eachRun(given, func(run *study.Run) { run.Area = math.NaN() })
	}
	err := r.study.Traces(func(c *study.Cell, run *study.Run, trace []results.Improvement) {
		p := byLabel[c.ProblemLabel]
		run.Area = p.scale.Area(c, run, trace)
		if r.hasTargetTable(c) {
			p.cellAt(c.Column).addHits(r.targets(), run, trace)
		}
	})
	if missing, ok := errors.AsType[*study.MissingTraces](err); ok {
		r.missingTraces = missing
		return nil
	}
	return err
}

func (p *problem) cellAt(column int) *cell {
	i, _ := slices.BinarySearchFunc(p.row, column, func(c *cell, column int) int { return c.Column - column })
	return p.row[i]
}

// areas sums up those of the cell's runs.
func (c *cell) areas() stats.Moments {
	areas := make([]float64, len(c.Runs))
	for i := range c.Runs {
		areas[i] = c.Runs[i].Area
	}
	return stats.MomentsOf(areas)
}

func (r *Report) tracesNote() string {
	if r.missingTraces == nil {
		return ""
	}
	return "Some cells have no area and no ERT by target: " + study.Printable(r.missingTraces.Error()) + "."
}
