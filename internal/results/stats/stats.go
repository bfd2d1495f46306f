// Package stats holds the statistics of runs that may end at a cap without
// reaching their target. It works on plain numbers, and NaN means "not known".
package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Alpha is the level of the tests; intervals cover 1 - Alpha.
const Alpha = 0.05

// A Bound says how the true figure relates to an estimate's value.
type Bound int8

// The kinds of estimate.
const (
	Unknown Bound = iota // nothing can be said
	Point                // the value estimates the figure itself
	Above                // the figure is above the value
	Below                // the figure is below the value
)

// An Interval is a confidence interval. Hi is +Inf where the data set no upper limit.
type Interval struct{ Lo, Hi float64 }

// NoInterval stands where there are too few runs for one.
var NoInterval = Interval{math.NaN(), math.NaN()}

// An Estimate is a figure, or a bound on it where runs ended at their cap.
type Estimate struct {
	Value float64
	Bound Bound
}

// If returns the value of an estimate of that kind, and NaN for any other.
func (e Estimate) If(kind Bound) float64 {
	if e.Bound != kind {
		return math.NaN()
	}
	return e.Value
}

// Over divides two estimates that are points or lower bounds.
func (e Estimate) Over(other Estimate) Estimate {
	ratio := e.Value / other.Value
	switch {
	case math.IsNaN(ratio) || math.IsInf(ratio, 0):
	case other.Bound == Point:
		return Estimate{ratio, e.Bound}
	case other.Bound == Above && e.Bound == Point:
		return Estimate{ratio, Below}
	}
	return Estimate{}
}

// Costs are what the runs of one cell spent, each list in ascending order.
type Costs struct{ Solved, Unsolved []float64 }

// Runs counts the runs.
func (c Costs) Runs() int { return len(c.Solved) + len(c.Unsolved) }

func (c Costs) total() float64 { return floats.Sum(c.Solved) + floats.Sum(c.Unsolved) }

// ERT is the expected running time: the cost of all runs over the number solved.
// With none solved it is above the cost of all runs.
func (c Costs) ERT() Estimate {
	if len(c.Solved) == 0 {
		return Estimate{c.total(), Above}
	}
	return Estimate{c.total() / float64(len(c.Solved)), Point}
}

// CappedMean is the mean cost with unsolved runs counted at what they spent.
func (c Costs) CappedMean() float64 { return c.total() / float64(c.Runs()) }

// Median is the median cost of reaching the target. Unless more than half of the
// runs reached it, it is only known to be above the median of what they spent.
func (c Costs) Median() Estimate {
	n := c.Runs()
	if n/2 < len(c.Solved) {
		return Estimate{(c.Solved[(n-1)/2] + c.Solved[n/2]) / 2, Point}
	}
	spent := slices.Concat(c.Solved, c.Unsolved)
	slices.Sort(spent)
	return Estimate{Quantile(spent, 0.5), Above}
}

// Quantile interpolates between order statistics as NumPy and R do by default.
// The values are in ascending order and may be infinite.
func Quantile(sorted []float64, p float64) float64 {
	if len(sorted) == 0 {
		return math.NaN()
	}
	whole, part := math.Modf(p * float64(len(sorted)-1))
	below := sorted[int(whole)]
	if part == 0 || below == sorted[int(whole)+1] {
		return below
	}
	return (1-part)*below + part*sorted[int(whole)+1]
}

// SuccessInterval is Wilson's score interval for the share of runs that are solved.
func SuccessInterval(solved, runs int) Interval {
	z := distuv.UnitNormal.Quantile(1 - Alpha/2)
	lower := func(k, n float64) float64 {
		if k == 0 {
			return 0
		}
		return (k + z*z/2 - z*math.Sqrt(k*(n-k)/n+z*z/4)) / (n + z*z)
	}
	return Interval{lower(float64(solved), float64(runs)), 1 - lower(float64(runs-solved), float64(runs))}
}

// GeometricMean of points and lower bounds is a lower bound if any of them is.
func GeometricMean(estimates []Estimate) Estimate {
	if len(estimates) == 0 {
		return Estimate{}
	}
	values, bound := make([]float64, len(estimates)), Point
	for i, e := range estimates {
		values[i] = e.Value
		bound = max(bound, e.Bound)
	}
	return Estimate{stat.GeometricMean(values, nil), bound}
}
