package report

import (
	"cmp"
	"math"
	"slices"

	"msnsweep/internal/results/stats"
)

// An overall ranks the algorithms over the problems on which every one of them has runs.
type overall struct {
	common []*problem
	// problems counts those.
	problems int
	// friedman is the p-value of equal ranks, and critical the difference in rank that Nemenyi's test asks for, or NaN.
	friedman, critical float64
	// algorithms has the best first.
	algorithms []*standing
}

// A standing is one algorithm's part of the overall.
type standing struct {
	label string
	// column is the place of its cell in each problem.
	column int
	// area is the mean of its cells' areas, and rank the mean of their places.
	area, rank   float64
	areaInterval stats.Interval
}

// overall is nil unless the algorithms have at least so many problems in common.
func (r *Report) overall(fewest int) *overall { return r.overallOf(r.problems, fewest) }

// overallOf is overall for some of the problems.
func (r *Report) overallOf(problems []*problem, fewest int) *overall {
	common := slices.DeleteFunc(slices.Clone(problems),
		func(p *problem) bool { return len(p.cells) < len(r.study.Algorithms) })
	if len(common) < max(1, fewest) {
		return nil
	}
	ranks := make([][]float64, len(common))
	inParallel(len(common), func(i int) { ranks[i] = common[i].ranks() })
	average, friedman := stats.Friedman(ranks)
	o := &overall{common: common, problems: len(common), friedman: math.NaN(), critical: math.NaN()}
	if len(average) >= 3 && len(common) >= 2 {
		o.friedman, o.critical = friedman, stats.CriticalDifference(len(average), len(common))
	}
	o.algorithms = make([]*standing, len(average))
	inParallel(len(average), func(column int) {
		var area stats.MeanOfMeans
		for _, p := range common {
			area.Add(p.cells[column].areas(), len(p.cells[column].Runs))
		}
		within := area.Interval()
		o.algorithms[column] = &standing{
			label: r.study.Algorithms[column], column: column, area: area.Mean(), rank: average[column],
			areaInterval: stats.Interval{Lo: max(0, within.Lo), Hi: min(1, within.Hi)},
		}
	})
	hasAreas := o.hasAreas()
	slices.SortFunc(o.algorithms, func(a, b *standing) int {
		if hasAreas && a.area != b.area {
			return cmp.Compare(b.area, a.area)
		}
		return cmp.Or(cmp.Compare(a.rank, b.rank), a.column-b.column)
	})
	return o
}

func (o *overall) hasAreas() bool {
	return !slices.ContainsFunc(o.algorithms, func(s *standing) bool { return math.IsNaN(s.area) })
}

// ranks are the places of the problem's cells by area. Equal areas go by ERT, after those by median best
// value, and then by median violation. So do all if an area is missing.
func (p *problem) ranks() []float64 {
	hasAreas := !slices.ContainsFunc(p.cells, func(c *cell) bool { return math.IsNaN(c.area) })
	keys := make([][4]float64, len(p.cells))
	for i, c := range p.cells {
		f := c.figures()
		area, tier, figure := 0.0, 1.0, f.best.median
		if hasAreas {
			area = c.area
		}
		switch {
		case hasAreas && p.horizon < p.largestBudget:
			keys[i] = [...]float64{-area, 0, 0, 0} // the other figures favour the larger budgets
			continue
		case c.byValue && f.median.Bound == stats.Point:
			tier, figure = 0, 0
		case !c.byValue && f.ert.Bound == stats.Point:
			tier, figure = 0, f.ert.Value
		case c.HasOptimum():
			figure = f.distance.median
		case c.Maximize:
			figure = -f.best.median
		}
		keys[i] = [...]float64{-area, tier, figure, f.faults.medianViolation}
	}
	return stats.Ranks(keys, func(a, b [4]float64) int { return slices.Compare(a[:], b[:]) })
}

// cellsOf returns an algorithm's cells on the common problems.
func (o *overall) cellsOf(s *standing) []*cell {
	cells := make([]*cell, len(o.common))
	for i, p := range o.common {
		cells[i] = p.cells[s.column]
	}
	return cells
}

// countSolved counts the runs that have a target, and those that reached it.
func countSolved(cells []*cell) (solved, runs int) {
	for _, c := range cells {
		if c.HasTarget() {
			solved += c.solved()
			runs += len(c.Runs)
		}
	}
	return solved, runs
}
