package report

import (
	"math"
	"slices"

	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/study"
)

// figures are the statistics of a cell that need no other cell. NaN stands for what does not apply.
type figures struct {
	costs       stats.Costs
	ranking     stats.Ranking
	ert, median stats.Estimate
	// best is of the runs' best values, and distance of how far those are from the optimum.
	best, distance spread
	mean           struct{ steps, evaluations, images, seconds, validationLoss, accuracy float64 }
	faults         faults
	noise          noise
}

// A spread is a five-number summary, from the best run to the worst. It has no moments if a run has no value.
type spread struct {
	top, upper, median, lower, bottom float64
	stats.Moments
}

func spreadOf(badness []float64, sign float64) spread {
	slices.Sort(badness)
	at := func(p float64) float64 { return sign * stats.Quantile(badness, p) }
	moments := stats.MomentsOf(badness)
	moments.Mean *= sign
	return spread{at(0), at(0.25), at(0.5), at(0.75), at(1), moments}
}

// figures are kept in a report of up to ManyCells. A larger one has no room, and works them out each time.
func (c *cell) figures() *figures {
	if c.kept != nil {
		return c.kept
	}
	f := &figures{}
	costs, solved := c.sorted(c.problem.cost.Of)
	f.costs = stats.Costs{Solved: costs[:solved], Unsolved: costs[solved:]}
	if c.HasTarget() {
		f.ert = f.costs.ERT()
		f.median = f.costs.Median()
	}
	badness, _ := c.sorted(func(run *study.Run) float64 { return c.Badness(run, run.Best) })
	f.faults, f.noise = c.describeRemarks()
	violations := f.faults.violations
	f.ranking = stats.Ranking{
		Costs: f.costs.Solved, Values: slices.Clone(badness[solved : len(badness)-len(violations)]),
		Violations: violations,
	}
	if c.byValue {
		f.ranking = f.valueRanking()
	}
	f.describeValues(c.Cell, badness)
	f.describeMeans(c.Runs)
	return f
}

// valueRanking lets solved runs tie: they stopped at the target, so their values say no more than that.
func (f *figures) valueRanking() stats.Ranking {
	ranking := f.ranking
	ranking.Costs = make([]float64, len(ranking.Costs))
	return ranking
}

func (c *cell) solved() (count int) {
	for i := range c.Runs {
		if c.Runs[i].Solved {
			count++
		}
	}
	return count
}

// sorted returns a figure of each run: the solved runs' in ascending order, and then the others'.
func (c *cell) sorted(of func(*study.Run) float64) (figures []float64, solved int) {
	figures = make([]float64, len(c.Runs))
	for i := range c.Runs {
		if run := &c.Runs[i]; run.Solved {
			figures[solved] = of(run)
			solved++
		} else {
			figures[len(figures)-1-i+solved] = of(run)
		}
	}
	slices.Sort(figures[:solved])
	slices.Sort(figures[solved:])
	return figures, solved
}

func (f *figures) describeValues(c *study.Cell, badness []float64) {
	sign := 1.0
	if c.Maximize {
		sign = -1
	}
	if !c.HasOptimum() {
		f.best, f.distance = spreadOf(badness, sign), spreadOf(nil, 1)
		return
	}
	f.distance = spreadOf(badness, 1)
	if !c.Maximize && !slices.ContainsFunc(c.Runs, func(run study.Run) bool { return run.Optimum != 0 }) {
		f.best = f.distance
		return
	}
	for i := range c.Runs {
		badness[i] = sign * c.Runs[i].Best
		if math.IsNaN(badness[i]) {
			badness[i] = math.Inf(1)
		}
	}
	f.best = spreadOf(badness, sign)
}

func (f *figures) describeMeans(runs []study.Run) {
	m := &f.mean
	for i := range runs {
		run := &runs[i]
		m.steps += run.Steps
		m.evaluations += run.Evaluations
		m.images += run.Images
		if run.Images == 0 { // null
			m.images = math.NaN()
		}
		m.seconds += run.Seconds
		m.validationLoss += run.ValidationLoss
		m.accuracy += run.Accuracy
	}
	for _, sum := range []*float64{&m.steps, &m.evaluations, &m.images, &m.seconds, &m.validationLoss, &m.accuracy} {
		*sum /= float64(len(runs))
	}
}

// ratio is the cell's ERT over the reference's: the paper's speedup.
func (c *cell) ratio() stats.Estimate {
	if c.problem.reference == nil {
		return stats.Estimate{}
	}
	return c.figures().ert.Over(c.problem.reference.figures().ert)
}

// A bootstrap gives cells their intervals. It resamples a reference once for neighbouring cells of its problem.
type bootstrap struct {
	resampler *stats.Resampler
	reference *cell
	hasBase   bool
	base, own stats.Replicates
}

// intervals are those of a cell's ERT and of its ratio. If it has the second, own holds the ratio's replicates.
func (b *bootstrap) intervals(c *cell) (ert, ratio stats.Interval) {
	if reference := c.problem.reference; reference != b.reference {
		b.reference = reference
		b.hasBase = reference != nil && b.resampler.ERT(reference.figures().costs, &b.base)
	}
	if len(c.Runs) < 2 || !b.resampler.ERT(c.figures().costs, &b.own) {
		return stats.NoInterval, stats.NoInterval
	}
	ert = b.own.Interval()
	if !b.hasBase || c == b.reference {
		return ert, stats.NoInterval
	}
	b.own.Divide(&b.base)
	return ert, b.own.Interval()
}
