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
	costsPerDecade = 10
	trainingPoints = 100
)

// A Curve describes a cell's runs at some costs. A run that has ended keeps its last value.
type Curve struct {
	Costs []float64
	// Low, Median and High are the quartiles of the best value so far, as Cell.Badness
	// gives it: +Inf before the first value.
	Low, Median, High []float64
	// ValidationLoss and Accuracy are those of the best weights, the latter in percent.
	// They are empty where no run has them.
	ValidationLoss, Accuracy Band
	// Runtimes is nil without an optimum.
	Runtimes *Runtimes

	// values has a list for each cost. It is dropped once the cell's last run is in.
	values [][]float64
}

// Units say what the curves are drawn over.
type Units struct {
	// Training is the cost on data sets, and Cost that on all other problems.
	Cost, Training study.Cost
	// COCO asks for runtime distributions over the cost per dimension, and with simulated restarts.
	COCO bool
}

// Collect reads the traces and returns a curve for each cell that has any.
// With a *study.MissingTraces error it still returns what it found.
func Collect(s *study.Study, units Units) (map[*study.Cell]*Curve, error) {
	curves := map[*study.Cell]*Curve{}
	grid := units.grid(s)
	err := s.Traces(func(cell *study.Cell, run *study.Run, trace []results.Improvement) {
		unit := units.Cost
		if cell.DataSet {
			unit = units.Training
		}
		curve := curves[cell]
		if curve == nil {
			curve = newCurve(cell, unit)
			if cell.HasOptimum() {
				curve.Runtimes = newRuntimes(cell, units, grid)
			}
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

func (c *Curve) add(cell *study.Cell, run *study.Run, trace []results.Improvement, cost study.Cost) {
	if cell.DataSet {
		c.ValidationLoss.add(c.Costs, trace, cost, func(v *results.Validation) float64 { return v.Loss })
		c.Accuracy.add(c.Costs, trace, cost, func(v *results.Validation) float64 { return 100 * v.Accuracy })
	}
	if c.Runtimes != nil {
		c.Runtimes.add(cell, run, trace)
	}
	best, end := math.Inf(1), cost.Of(run)
	for i, x := range c.Costs {
		for ; len(trace) > 0 && cost.At(trace[0]) <= min(x, end); trace = trace[1:] {
			best = cell.Badness(run, trace[0].BestValue)
		}
		c.values[i] = append(c.values[i], best)
	}
}

func (c *Curve) finish() {
	for _, values := range c.values {
		slices.Sort(values)
		c.Low = append(c.Low, stats.Quantile(values, 0.25))
		c.Median = append(c.Median, stats.Quantile(values, 0.5))
		c.High = append(c.High, stats.Quantile(values, 0.75))
	}
	if c.Runtimes != nil && c.values != nil {
		c.Runtimes.finish()
	}
	c.values = nil
	c.ValidationLoss.finish()
	c.Accuracy.finish()
}
