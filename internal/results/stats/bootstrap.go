package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// Resamples is the number of bootstrap resamples behind an interval.
	Resamples = 1000
	// LargeCell is the number of runs from which a resample's sums are drawn from
	// their limiting distribution, and not added up run by run.
	LargeCell = 200
	// tail is how many resamples lie at or beyond each end of an interval.
	tail = int(Resamples * Alpha / 2)
)

// Replicates are a statistic's values on the bootstrap resamples.
type Replicates [Resamples]float64

// A Resampler draws bootstrap resamples. What it draws depends on the number of
// runs alone, so the same runs always get the same interval. It is safe for concurrent use.
type Resampler struct {
	plans [LargeCell]struct {
		once sync.Once
		// draws[i][b] is how many of resample b's runs are run i or a later one.
		draws []Replicates
	}
}

func generator(runs int) *rand.Rand { return rand.New(rand.NewPCG(1, uint64(runs))) }

func (r *Resampler) draws(runs int) []Replicates {
	plan := &r.plans[runs]
	plan.once.Do(func() {
		plan.draws = make([]Replicates, runs)
		random := generator(runs)
		for b := range Resamples {
			for range runs {
				plan.draws[random.IntN(runs)][b]++
			}
		}
		for i := runs - 2; i >= 0; i-- {
			floats.Add(plan.draws[i][:], plan.draws[i+1][:])
		}
	})
	return plan.draws
}

// ERT writes the ERT of each resample: +Inf where it holds no solved run. It
// reports false, and writes nothing, if there is only one run or none is solved.
func (r *Resampler) ERT(c Costs, out *Replicates) bool {
	switch n := c.Runs(); {
	case n < 2 || len(c.Solved) == 0:
		return false
	case n >= LargeCell:
		largeERT(c, out)
		return true
	}
	draws, previous := r.draws(c.Runs()), 0.0
	clear(out[:])
	// Each run adds its difference from the one before, so equal costs, such as caps, are free.
	for i, cost := range slices.Concat(c.Solved, c.Unsolved) {
		if cost != previous {
			floats.AddScaled(out[:], cost-previous, draws[i][:])
		}
		previous = cost
	}
	if len(c.Unsolved) == 0 {
		floats.Div(out[:], draws[0][:])
		return true
	}
	for b, unsolved := range &draws[len(c.Solved)] {
		out[b] /= float64(c.Runs()) - unsolved
	}
	return true
}

// largeERT draws a resample's number of solved runs exactly, and its total cost
// from the normal distribution that has the right mean and variance given that number.
func largeERT(c Costs, out *Replicates) {
	n, random := float64(c.Runs()), generator(c.Runs())
	solvedMean, solvedVariance := moments(c.Solved)
	unsolvedMean, unsolvedVariance := moments(c.Unsolved)
	count := distuv.Binomial{N: n, P: float64(len(c.Solved)) / n, Src: random}
	for b := range out {
		solved := n
		if len(c.Unsolved) > 0 {
			solved = count.Rand()
		}
		mean := solved*solvedMean + (n-solved)*unsolvedMean
		deviation := math.Sqrt(solved*solvedVariance + (n-solved)*unsolvedVariance)
		out[b] = max(mean+deviation*random.NormFloat64(), solved*c.Solved[0]) / solved
		if solved == 0 {
			out[b] = math.Inf(1)
		}
	}
}

func moments(sorted []float64) (mean, variance float64) {
	switch len(sorted) {
	case 0:
		return 0, 0
	case 1:
		return sorted[0], 0
	}
	return stat.PopMeanVariance(sorted, nil)
}

// Divide turns the replicates into their ratios to another cell's. Cells of one
// size share their draws, so each resample is paired with one far from it.
func (r *Replicates) Divide(by *Replicates) {
	const half = Resamples / 2
	floats.Div(r[:half], by[half:])
	floats.Div(r[half:], by[:half])
}

// A Product gathers independent statistics for the interval of their geometric mean.
type Product struct {
	logs    Replicates
	factors int
}

// Times adds a factor. Each is paired with the others at a different offset, as in Divide.
func (p *Product) Times(factor *Replicates) {
	for b := range p.logs {
		p.logs[b] += math.Log(factor[(b+7*p.factors)%Resamples])
	}
	p.factors++
}

// MeanInterval is the interval of the factors' geometric mean.
func (p *Product) MeanInterval() Interval {
	var means Replicates
	for b, sum := range p.logs {
		means[b] = math.Exp(sum / float64(p.factors))
	}
	return means.Interval()
}

// Interval is the percentile interval of replicates that are not negative. A NaN,
// such as the ratio of two infinite ERTs, could be anything and so counts in both tails.
func (r *Replicates) Interval() Interval {
	// Both hold the smallest so far in ascending order; the second holds negated values.
	var low, high [tail]float64
	for i := range tail {
		low[i] = math.Inf(1)
		high[i] = 0
	}
	for _, x := range r {
		if math.IsNaN(x) {
			keep(&low, 0)
			keep(&high, math.Inf(-1))
			continue
		}
		if x < low[tail-1] {
			keep(&low, x)
		}
		if -x < high[tail-1] {
			keep(&high, -x)
		}
	}
	return Interval{low[tail-1], math.Abs(high[tail-1])}
}

// keep inserts x into an ascending list, whose last value drops out.
func keep(list *[tail]float64, x float64) {
	i := tail - 1
	for ; i > 0 && list[i-1] > x; i-- {
		list[i] = list[i-1]
	}
	list[i] = x
}
