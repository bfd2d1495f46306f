package runner

import (
	"math"

	"msnsweep/internal/results"
)

// traceImprovement records an evaluation of the step in progress, with its value as the optimizer sees it.
func (l *loop) traceImprovement(number int64, value float64) {
	l.trace = append(l.trace,
		results.Improvement{Step: l.Steps + 1, Evaluations: number, BestValue: l.evaluator.Signed(value)})
}

// lowestTraced is the trace's last value as the optimizer sees values, or +Inf.
func (l *loop) lowestTraced() float64 {
	if len(l.trace) == 0 {
		return math.Inf(1)
	}
	return l.evaluator.Signed(l.trace[len(l.trace)-1].BestValue)
}

// traceDesigns records the feasible improvements in a simulator's batch of that size. Under noise there are none.
func (l *loop) traceDesigns(size int) {
	if l.lowest() >= l.lowestTraced() {
		return
	}
	for i := range size {
		if rank := l.design.RankInBatch(i); rank.Violation == 0 && rank.Value < l.lowestTraced() {
			l.traceImprovement(l.beforeBatch+int64(i)+1, rank.Value)
		}
	}
}

// retractUnconfirmed takes out of the trace what a fresh process has not confirmed, after a batch
// of that size, and puts in the design that is now the best.
func (l *loop) retractUnconfirmed(size int) {
	lowest := l.lowest()
	if l.design.Noisy() || l.lowestTraced() >= lowest {
		return
	}
	for l.lowestTraced() < lowest {
		l.trace = l.trace[:len(l.trace)-1]
	}
	if lowest == l.lowestTraced() {
		return
	}
	number := l.beforeBatch + int64(size) - (l.design.Count() - l.design.Best().Number)
	if len(l.trace) > 0 {
		number = max(number, l.trace[len(l.trace)-1].Evaluations+1)
	}
	l.traceImprovement(number, lowest)
}

// roundTrace leaves one entry, at its end, for the step that has just ended. The trace had so many before it.
func (l *loop) roundTrace(before int) {
	if len(l.trace) > before {
		last := l.trace[len(l.trace)-1]
		last.Evaluations = l.Evaluations
		l.trace = append(l.trace[:before], last)
	}
}

// exactEvaluations counts a finished run's evaluations up to its hit, or all if it had none. It is 0 if not known.
func (l *loop) exactEvaluations(trace []results.Improvement) int64 {
	if l.Rounded {
		return 0
	}
	if l.Solved {
		for _, entry := range trace {
			if l.evaluator.Signed(entry.BestValue) <= l.evaluator.Signed(l.target) {
				return entry.Evaluations
			}
		}
	}
	return l.Evaluations
}
