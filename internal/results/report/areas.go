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

// unitOf is the cost of a cell's area and budget. On a data set an evaluation may be
// a mini-batch or all the examples, so its curves are over steps.
func (r *Report) unitOf(c *cell) study.Cost {
	if c.DataSet && r.options.Budget == nil {
		return study.Steps
	}
	return r.curveCost
}

// unitWords name the units of some problems.
func (r *Report) unitWords(problems []*problem) string {
	first := r.unitOf(problems[0].row[0])
	if slices.ContainsFunc(problems, func(p *problem) bool { return r.unitOf(p.row[0]) != first }) {
		return "evaluations (steps on data sets)"
	}
	return string(first)
}

// setBudgets gives each problem its horizon.
func (r *Report) setBudgets() error {
	r.budgets = map[int64]float64{}
	for _, p := range r.problems {
		p.horizon, p.largestBudget = r.allowed(p.row)
		if r.options.Budget == nil {
			continue
		}
		dim := p.row[0].Dim
		budget := r.options.Budget.At(int(dim))
		if !(budget >= 1) || math.IsInf(budget, 1) {
			return study.Refuse("the budget %s is %v on %s, want a whole number from 1 up",
				*r.options.Budget, budget, p.label)
		}
		r.budgets[dim] = budget
		p.largestBudget = min(p.largestBudget, budget) // nothing is known of what lies beyond
		p.horizon = p.largestBudget
	}
	return nil
}

// allowed is the range of the cells' own budgets.
func (r *Report) allowed(cells []*cell) (least, most float64) {
	least = math.Inf(1)
	for _, c := range cells {
		allowed := c.Allowed(r.unitOf(c))
		least, most = min(least, allowed), max(most, allowed)
	}
	return least, most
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
		byLabel[p.label] = measured{p, curves.NewScale(given, r.unitOf(p.row[0]), p.horizon)}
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
