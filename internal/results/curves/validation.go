package curves

import (
	"math"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/study"
)

// A Band has the quartiles of a figure over a cell's runs, at each cost of their curve.
// They are +Inf until every run that has the figure at all has its first.
type Band struct {
	Low, Median, High []float64
	// values has a list for each cost, like a Curve's.
	values [][]float64
}

// add takes a run's latest validation at each cost.
func (b *Band) add(
	costs []float64, trace []results.Improvement, cost study.Cost, of func(*results.Validation) float64,
) {
	has := func(step results.Improvement) bool { return step.Validation != nil && !math.IsNaN(of(step.Validation)) }
	if !slices.ContainsFunc(trace, has) {
		return
	}
	if b.values == nil {
		b.values = make([][]float64, len(costs))
	}
	latest := math.Inf(1)
	for i, x := range costs {
		for ; len(trace) > 0 && cost.At(trace[0]) <= x; trace = trace[1:] {
			if has(trace[0]) {
				latest = of(trace[0].Validation)
			}
		}
		b.values[i] = append(b.values[i], latest)
	}
}

func (b *Band) finish() {
	for _, values := range b.values {
		slices.Sort(values)
		if last := len(values) - 1; math.IsInf(values[last], 1) {
			values = values[last:]
		}
		b.Low = append(b.Low, stats.Quantile(values, 0.25))
		b.Median = append(b.Median, stats.Quantile(values, 0.5))
		b.High = append(b.High, stats.Quantile(values, 0.75))
	}
	b.values = nil
}
