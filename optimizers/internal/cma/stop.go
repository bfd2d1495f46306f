package cma

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A Stop is the reason why a strategy has nothing more to find.
type Stop int

// The reasons to stop. None depends on the scale of the values.
const (
	// Running is no reason.
	Running Stop = iota
	// Flat says that the values of a whole generation differ by little more than rounding, twice in a row.
	Flat
	// Settled says that the generations' best values have done so for long.
	Settled
	// Converged says that every deviation is a tiny share of the first one.
	Converged
	// Degenerate says that the covariance is too ill-conditioned to compute with, or that Sigma has run away.
	Degenerate
	// Stagnant says that neither the best nor the median value has improved for long.
	Stagnant
)

const (
	valueTolerance = 1e-12
	stepTolerance  = 1e-11
	maxCondition   = 1e14
	maxGrowth      = 1e20
)

// history is what the stop tests remember of past generations.
type history struct {
	firstSigma             float64
	level, best, median    float64
	flat, settled, stalled int // generations in a row
}

func (h *history) reset(sigma float64) {
	*h = history{firstSigma: sigma, level: math.NaN(), best: math.Inf(1), median: math.Inf(1)}
}

func (h *history) state() []any {
	return []any{&h.firstSigma, &h.level, &h.best, &h.median, &h.flat, &h.settled, &h.stalled}
}

func near(a, b float64) bool { return a == b || math.Abs(a-b) < valueTolerance*math.Abs(b) }

func (h *history) record(values []float64, order []int) {
	best, median, worst := values[order[0]], values[order[len(order)/2]], values[order[len(order)-1]]
	h.flat++
	h.settled++
	h.stalled++
	if !near(best, worst) {
		h.flat = 0
	}
	if !near(best, h.level) {
		h.level = best
		h.settled = 0
	}
	if best < h.best || median < h.median {
		h.best = min(h.best, best)
		h.median = min(h.median, median)
		h.stalled = 0
	}
}

// Stop tells, after an Update, whether to go on.
func (s *Strategy) Stop() Stop {
	h, n, lambda := &s.history, float64(s.dim), float64(s.y.Rows)
	largest := floats.Max(s.eigen.Values)
	switch {
	case s.broken || largest > maxCondition*floats.Min(s.eigen.Values) ||
		s.Sigma > maxGrowth*h.firstSigma*math.Sqrt(largest):
		return Degenerate
	case h.flat >= 2:
		return Flat
	case float64(h.settled) >= 10+30*n/lambda:
		return Settled
	case s.Sigma*math.Sqrt(largest) < stepTolerance*h.firstSigma:
		return Converged
	case float64(h.stalled) >= 100+100*n*math.Sqrt(n)/lambda:
		return Stagnant
	}
	return Running
}
