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

// A problem is the cells that are compared with one another.
type problem struct {
	label string
	cells []*cell
	// reference is nil if the reference algorithm has no run here.
	reference *cell
}

// A verdict is what the rank test says of a cell against the reference.
type verdict string

const (
	better  verdict = "better"
	worse   verdict = "worse"
	unclear verdict = "unclear"
	tooFew  verdict = "too few runs"
)

// A cell has a study cell's statistics. NaN stands for what does not apply.
type cell struct {
	*study.Cell
	costs   stats.Costs
	ranking stats.Ranking
	// byValue says that runs are compared by their best values, not by their costs.
	byValue bool

	ert, median, speedup         stats.Estimate
	ertInterval, speedupInterval stats.Interval
	// best is of the runs' best values, and distance of how far those are from the optimum.
	best, distance spread
	mean           struct{ steps, evaluations, images, seconds, validationLoss, accuracy float64 }
	faults         faults
	noise          noise

	// test is the rank test against the reference, and adjusted its p-value after Holm's correction.
	test     stats.Test
	adjusted float64
	verdict  verdict
}

// A spread is a five-number summary, from the best run to the worst.
type spread struct{ top, upper, median, lower, bottom float64 }

func spreadOf(badness []float64, sign float64) spread {
	slices.Sort(badness)
	at := func(p float64) float64 { return sign * stats.Quantile(badness, p) }
	return spread{at(0), at(0.25), at(0.5), at(0.75), at(1)}
}

func (c *cell) solved() int { return len(c.costs.Solved) }

// cells lists the cells, problem by problem.
func (r *Report) cells() (all []*cell) {
	for _, p := range r.problems {
		all = append(all, p.cells...)
	}
	return all
}

// analyse computes all statistics, on all cores.
func (r *Report) analyse() {
	// The reference is resampled once for each share of a problem's cells.
	const share = 64
	type job struct {
		cells     []*cell
		reference *cell
	}
	var jobs []job
	for _, given := range r.study.Problems {
		p := &problem{label: given.Label}
		byValue := r.options.Budget != nil || !costsTell(given)
		for _, c := range given.Cells {
			p.cells = append(p.cells, &cell{Cell: c, byValue: byValue})
			if c.AlgorithmLabel == r.reference {
				p.reference = p.cells[len(p.cells)-1]
			}
		}
		for cells := range slices.Chunk(p.cells, share) {
			jobs = append(jobs, job{cells, p.reference})
		}
		r.problems = append(r.problems, p)
	}
	all := r.cells()
	inParallel(len(all), func(i int) { all[i].describe(r.cost) })
	inParallel(len(jobs), func(i int) { r.compare(jobs[i].cells, jobs[i].reference) })
	r.judge(all)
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

// describe computes what needs no other cell.
func (c *cell) describe(cost study.Cost) {
	costs, solved := c.sorted(cost.Of)
	c.costs = stats.Costs{Solved: costs[:solved], Unsolved: costs[solved:]}
	if c.HasTarget() {
		c.ert = c.costs.ERT()
		c.median = c.costs.Median()
	}
	badness, _ := c.sorted(func(run *study.Run) float64 { return c.Badness(run, run.Best) })
	c.describeRemarks()
	violations := c.faults.violations
	c.ranking = stats.Ranking{
		Costs: c.costs.Solved, Values: slices.Clone(badness[solved : len(badness)-len(violations)]),
		Violations: violations,
	}
	if c.byValue {
		// A solved run stopped at the target, so its value says no more than that.
		c.ranking.Costs = make([]float64, solved)
	}
	c.describeValues(badness)
	c.describeMeans()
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

func (c *cell) describeValues(badness []float64) {
	sign, unknown := 1.0, math.NaN()
	if c.Maximize {
		sign = -1
	}
	c.best = spreadOf(badness, sign)
	c.distance = spread{unknown, unknown, unknown, unknown, unknown}
	if !c.HasOptimum() {
		return
	}
	c.distance = spreadOf(badness, 1)
	if slices.ContainsFunc(c.Runs, func(run study.Run) bool { return run.Optimum != 0 }) {
		for i := range c.Runs {
			badness[i] = sign * c.Runs[i].Best
			if math.IsNaN(badness[i]) {
				badness[i] = math.Inf(1)
			}
		}
		c.best = spreadOf(badness, sign)
	}
}

func (c *cell) describeMeans() {
	m := &c.mean
	for i := range c.Runs {
		run := &c.Runs[i]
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
		*sum /= float64(len(c.Runs))
	}
}

// compare gives cells their intervals, and sets them against the reference, which may be nil.
func (r *Report) compare(cells []*cell, reference *cell) {
	var base, own stats.Replicates
	hasBase := reference != nil && r.resampler.ERT(reference.costs, &base)
	for _, c := range cells {
		c.ertInterval = stats.NoInterval
		c.speedupInterval = stats.NoInterval
		c.test = stats.Test{P: math.NaN(), Wins: math.NaN()}
		c.adjusted = math.NaN()
		if c == reference {
			if hasBase {
				c.ertInterval = base.Interval()
			}
			c.speedup = c.ert.Over(c.ert)
			continue
		}
		if r.resampler.ERT(c.costs, &own) {
			c.ertInterval = own.Interval()
			if hasBase {
				own.Divide(&base)
				c.speedupInterval = own.Interval()
			}
		}
		if reference != nil {
			c.speedup = c.ert.Over(reference.ert)
			c.test = stats.RankSum(c.ranking, reference.ranking)
			c.verdict = unclear
		}
	}
}

// judge corrects all the report's rank tests together and gives the verdicts.
func (r *Report) judge(all []*cell) {
	tested := slices.DeleteFunc(all, func(c *cell) bool { return c.verdict == "" })
	r.comparisons = len(tested)
	p := make([]float64, len(tested))
	for i, c := range tested {
		p[i] = c.test.P
	}
	for i, adjusted := range stats.Holm(p) {
		tested[i].adjusted = adjusted
	}
	for _, problem := range r.problems {
		for _, c := range problem.cells {
			switch {
			case c.verdict == "":
			case c.adjusted <= stats.Alpha && c.test.Wins > 0.5:
				c.verdict = better
			case c.adjusted <= stats.Alpha:
				c.verdict = worse
			case !stats.CanTell(len(c.Runs), len(problem.reference.Runs), r.comparisons):
				c.verdict = tooFew
			}
		}
	}
}
