package report

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/study"
)

// ManyCells is the most cells whose figures a report keeps in memory, and for which it has ERTs by target.
const ManyCells = 50_000

// A problem is the cells that are compared with one another.
type problem struct {
	label string
	// row has all its cells, and cells those that the filters leave.
	// Figures come from the row, so no filter moves them.
	row, cells []*cell
	// reference is nil if the reference algorithm has no run here.
	reference *cell
	cost      study.Cost
	// horizon is the smallest of the row's budgets, up to which areas are measured.
	horizon, largestBudget float64
}

// comparisons is the size of the family of the problem's rank tests.
func (p *problem) comparisons() int {
	if p.reference == nil {
		return 0
	}
	return len(p.row) - 1
}

// A verdict is what the rank test says of a cell against the reference.
type verdict int8

const (
	untested verdict = iota
	better
	worse
	unclear
	tooFew
)

func (v verdict) String() string {
	return [...]string{better: "better", worse: "worse", unclear: "unclear", tooFew: "too few runs"}[v]
}

// mark is the verdict as the field's tables have it.
func (v verdict) mark() string {
	return [...]string{better: "+", worse: "-", unclear: "=", tooFew: "="}[v]
}

// A cell is a study's cell with what depends on the others of its problem. There may be a million.
type cell struct {
	*study.Cell
	problem *problem
	kept    *figures
	hits    *hits
	// area is under the runtime distribution, or NaN if a trace is missing.
	area float64
	// test is the rank test against the reference, and adjusted its p-value after Holm's correction.
	test     stats.Test
	adjusted float64
	verdict  verdict
	// valueVerdict is that of the same test on the runs' best values.
	valueVerdict verdict
	// byValue says that runs are compared by their best values, not by their costs.
	byValue bool
}

// cells lists the cells, problem by problem.
func (r *Report) cells() []*cell {
	all := make([]*cell, 0, countCells(r.problems))
	for _, p := range r.problems {
		all = append(all, p.cells...)
	}
	return all
}

// gather makes the report's problems from the study's.
func (r *Report) gather() {
	for _, given := range r.study.Problems {
		p := &problem{label: given.Label, cost: r.cost, row: make([]*cell, len(given.Cells))}
		cells := make([]cell, len(given.Cells))
		for i, c := range given.Cells {
			cells[i] = cell{Cell: c, problem: p}
			p.row[i] = &cells[i]
			if c.AlgorithmLabel == r.reference {
				p.reference = &cells[i]
			}
		}
		p.cells = p.row
		r.problems = append(r.problems, p)
	}
	r.isLarge = countCells(r.problems) > ManyCells
}

// analyse tests each cell against its reference, on all cores.
func (r *Report) analyse() {
	for i, p := range r.problems {
		byValue := r.options.Budget != nil || !costsTell(r.study.Problems[i])
		for _, c := range p.row {
			c.byValue = byValue
		}
	}
	all := r.cells()
	inParallel(len(all), func(i int) {
		c := all[i]
		c.area = c.areas().Mean
		if !r.isLarge || c == c.problem.reference && len(c.problem.row) > 2 {
			c.kept = c.figures()
		}
	})
	inParallel(len(r.problems), func(i int) { r.problems[i].judge() })
}

// costsTell says that the costs of reaching the target compare a problem's cells. A user's objective may have
// a target that no search meets, such as its exact optimum, while a benchmark's unmet target is a finding.
func costsTell(p *study.Problem) bool {
	first := p.Cells[0]
	if !first.HasTarget() || !first.IsObjective() {
		return first.HasTarget()
	}
	solved := false
	eachRun(p, func(run *study.Run) { solved = solved || run.Solved })
	return solved
}

func inParallel(count int, do func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	workers.Wait()
}

// judge gives the verdicts of the problem's row, which is one family of tests.
func (p *problem) judge() {
	for _, c := range p.row {
		c.test = stats.Test{P: math.NaN(), Wins: math.NaN()}
		c.adjusted = math.NaN()
	}
	if p.reference == nil {
		return
	}
	others := slices.DeleteFunc(slices.Clone(p.row), func(c *cell) bool { return c == p.reference })
	base := p.reference.figures()
	baseValues := base.valueRanking()
	pValues := make([]float64, len(others))
	valuePValues, valuesWin := make([]float64, len(others)), make([]bool, len(others))
	for i, c := range others {
		own := c.figures()
		c.test = stats.RankSum(own.ranking, base.ranking)
		pValues[i] = c.test.P
		valueTest := stats.RankSum(own.valueRanking(), baseValues)
		valuePValues[i], valuesWin[i] = valueTest.P, valueTest.Wins > 0.5
	}
	for i, adjusted := range stats.Holm(pValues) {
		c := others[i]
		c.adjusted = adjusted
		c.verdict = c.verdictAt(adjusted, c.test.Wins > 0.5)
	}
	for i, adjusted := range stats.Holm(valuePValues) {
		others[i].valueVerdict = others[i].verdictAt(adjusted, valuesWin[i])
	}
}

func (c *cell) verdictAt(adjusted float64, wins bool) verdict {
	switch {
	case adjusted <= stats.Alpha && wins:
		return better
	case adjusted <= stats.Alpha:
		return worse
	case !stats.CanTell(len(c.Runs), len(c.problem.reference.Runs), c.problem.comparisons()):
		return tooFew
	}
	return unclear
}
