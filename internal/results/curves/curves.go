// Package curves sums up the traces of a study's runs: how their best values fall,
// and how many targets they have reached, as the cost grows.
package curves

import (
	"math"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/study"
)

const (
	// TargetsPerDecade spaces the targets of a runtime distribution.
	TargetsPerDecade = 5
	// finestTarget stands in for a tolerance of 0.
	finestTarget = 1e-8

	costsPerDecade = 10
	trainingPoints = 100
)

// A Curve describes a cell's runs at some costs. A run that has ended keeps its last value.
type Curve struct {
	Costs []float64
	// Low, Median and High are the quartiles of the best value so far, as Cell.Badness
	// gives it: +Inf before the first value.
	Low, Median, High []float64
	// Reached is the share of (run, target) pairs reached. It is nil without an optimum.
	Reached []float64
	// ValidationLoss and Accuracy are those of the best weights, the latter in percent.
	// They are empty where no run has them.
	ValidationLoss, Accuracy Band

	targets []float64
	// values has a list for each cost. It is dropped once the cell's last run is in.
	values [][]float64
}

// Collect reads the traces and returns a curve for each cell that has any. Curves of data sets are
// over their own cost. With a *study.MissingTraces error it still returns what it found.
func Collect(s *study.Study, cost, training study.Cost) (map[*study.Cell]*Curve, error) {
	curves := map[*study.Cell]*Curve{}
	err := s.Traces(func(cell *study.Cell, run *study.Run, trace []results.Improvement) {
		unit := cost
		if cell.DataSet {
			unit = training
		}
		curve := curves[cell]
		if curve == nil {
			curve = newCurve(cell, unit)
			curves[cell] = curve
		}
		curve.add(cell, run, trace, unit)
		if len(curve.values[0]) == len(cell.Runs) {
			curve.finish()
		}
	})
	for _, curve := range curves {
		curve.finish()
	}
	return curves, err
}

func newCurve(cell *study.Cell, cost study.Cost) *Curve {
	last := cell.Longest(cost)
	c := &Curve{Costs: LogGrid(last, costsPerDecade)}
	if cell.DataSet {
		c.Costs = nil
		for i := range trainingPoints + 1 {
			c.Costs = append(c.Costs, math.Round(1+(last-1)*float64(i)/trainingPoints))
		}
		c.Costs = slices.Compact(c.Costs)
	}
	c.values = make([][]float64, len(c.Costs))
	for i := range c.values {
		c.values[i] = make([]float64, 0, len(cell.Runs))
	}
	if cell.HasOptimum() {
		c.targets = targets(cell.TargetGap())
		c.Reached = make([]float64, len(c.Costs))
	}
	return c
}

// LogGrid returns whole numbers from 1 to last, evenly spaced on a log scale.
// Grids with the same spacing agree in all but their last point.
func LogGrid(last float64, perDecade int) []float64 {
	var grid []float64
	for i := 0.0; ; i++ {
		x := math.Round(math.Pow(10, i/float64(perDecade)))
		if !(x < last) {
			return slices.Compact(append(grid, last))
		}
		grid = append(grid, x)
	}
}

// targets are distances from the optimum: from the tolerance up to 100, or over two decades if that is more.
func targets(tolerance float64) (distances []float64) {
	if !(tolerance > 0) {
		tolerance = finestTarget
	}
	decades := max(2, 2-math.Log10(tolerance))
	for i := range int(decades*TargetsPerDecade+1e-6) + 1 {
		distances = append(distances, tolerance*math.Pow(10, float64(i)/TargetsPerDecade))
	}
	return distances
}

func (c *Curve) add(cell *study.Cell, run *study.Run, trace []results.Improvement, cost study.Cost) {
	if cell.DataSet {
		c.ValidationLoss.add(c.Costs, trace, cost, func(v *results.Validation) float64 { return v.Loss })
		c.Accuracy.add(c.Costs, trace, cost, func(v *results.Validation) float64 { return 100 * v.Accuracy })
	}
	best, unreached, end := math.Inf(1), len(c.targets), cost.Of(run)
	for i, x := range c.Costs {
		for ; len(trace) > 0 && cost.At(trace[0]) <= min(x, end); trace = trace[1:] {
			best = cell.Badness(run, trace[0].BestValue)
		}
		c.values[i] = append(c.values[i], best)
		if c.Reached == nil {
			continue
		}
		for unreached > 0 && (best <= c.targets[unreached-1] || run.Solved && x >= end) {
			unreached--
		}
		c.Reached[i] += float64(len(c.targets) - unreached)
	}
}

func (c *Curve) finish() {
	for i, values := range c.values {
		slices.Sort(values)
		c.Low = append(c.Low, stats.Quantile(values, 0.25))
		c.Median = append(c.Median, stats.Quantile(values, 0.5))
		c.High = append(c.High, stats.Quantile(values, 0.75))
		if c.Reached != nil {
			c.Reached[i] /= float64(len(values) * len(c.targets))
		}
	}
	c.values = nil
	c.ValidationLoss.finish()
	c.Accuracy.finish()
}

// Pool averages the runtime distributions of some curves, each with the same weight, up to a cost.
func Pool(curves []*Curve, last float64) (costs, reached []float64) {
	costs = LogGrid(last, costsPerDecade)
	reached = make([]float64, len(costs))
	for _, curve := range curves {
		known := 0
		for i, x := range costs {
			for known < len(curve.Costs) && curve.Costs[known] <= x {
				known++
			}
			if known > 0 {
				reached[i] += curve.Reached[known-1] / float64(len(curves))
			}
		}
	}
	return costs, reached
}
