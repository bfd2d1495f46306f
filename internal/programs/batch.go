package programs

import (
	"context"
	"math"
	"time"

	"msnsweep/internal/design"
)

// A batch is trials while they are dealt out to a simulator's workers. The simulator's mutex guards it.
type batch struct {
	*simulator
	trials *design.Trials
	// probe says that the trials only test whether the program works. Each is tried once, and none is journalled.
	probe bool
	// queue holds the indices of the trials that have not been tried, and retries of those that have failed.
	queue, retries []int
	// suspects are the failed ones that wait until the program is shown to work.
	suspects []int
	failures map[int]*failure
	// parts is how many processes share the trials of a fast function.
	parts int
	// answeredAt is when the latest answer came, or the batch began.
	answeredAt time.Time
}

// complete gives every trial its outputs or its fault.
func (b *batch) complete(ctx context.Context) error {
	for checks := 0; ; checks++ {
		if err := b.deal(ctx); err != nil || len(b.suspects) == 0 {
			return err
		}
		wasDown, err := b.awaitWorking(ctx, b.trials.Alone)
		if err != nil {
			return err
		}
		b.reopenSuspects(wasDown && checks < maxOutages)
	}
}

// A turn is what a worker asks its process for at once.
type turn struct {
	// trials are the batch's, or a copy of them with another seed.
	trials  *design.Trials
	indices []int
	// pause comes first, before a retry.
	pause time.Duration
	// decisive says that a failure would be blamed on the design.
	decisive bool
}

// waiting counts the trials that a worker could take.
func (b *batch) waiting() int {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.hopeless() != nil {
		return 0
	}
	return len(b.queue) + len(b.retries)
}

// take returns the next turn, which is empty if none is left. Retries come last, so that an accident can pass.
func (b *batch) take(w *worker) (next turn) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	next.trials = b.trials
	switch {
	case b.hopeless() != nil:
	case len(b.queue) > 0:
		count := b.turnSize()
		next.indices, b.queue = b.queue[:count:count], b.queue[count:]
	case len(b.retries) > 0:
		i := b.retries[0]
		failed := b.failures[i]
		if failed.checked && w.node != nil {
			break // the program was seen to work here, which says nothing of that node
		}
		next = turn{
			trials: b.reseeded(i, failed), indices: []int{i},
			pause: failed.backOff(b.pace.mean()), decisive: failed.checked,
		}
		b.retries = b.retries[1:]
	}
	return next
}

// turnSize is 1 unless the program is known to be fast. Points that wait in a pipe can be read by a child process.
func (b *batch) turnSize() int {
	switch {
	case b.objective.vectorized && b.pace.isSlow() && !b.trials.Alone:
		return min(len(b.queue), (len(b.trials.Designs)-1)/len(b.workers)+1)
	case b.parts > 1:
		return min(len(b.queue), (len(b.trials.Designs)-1)/b.parts+1)
	case b.objective.vectorized, b.pace.isProvenFast() && !b.oneByOne:
		return len(b.queue)
	}
	return 1
}

// putBack returns trials that a process did not get to.
func (b *batch) putBack(indices []int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch {
	case len(indices) == 0:
	case b.failures[indices[0]] != nil:
		b.retries = append(b.retries, indices...)
	case len(b.queue) == 0:
		b.queue = indices
	default:
		b.queue = append(indices, b.queue...)
	}
}

// accept takes the answers that a worker's process has just given, in that time together.
func (b *batch) accept(w *worker, indices []int, took time.Duration) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.pace.add(len(indices), took, !w.warm)
	if b.good == nil && !b.probe {
		b.retries, b.suspects = append(b.retries, b.suspects...), nil
	}
	b.noteGood(b.trials, indices[0])
	b.tally.answers += len(indices)
	if failed := b.failures[indices[0]]; failed != nil {
		b.tally.addAccidents(failed)
	}
	if !b.probe {
		costly := took >= time.Duration(len(indices))*costlyEvaluation
		b.hold(indices, w.lastProof(), costly)
	}
}

// blame gives a trial its fault.
func (b *batch) blame(i int, failed *failure) {
	b.trials.Faults[i] = failed.cause.Error()
	for k := range b.trials.Outputs[i] {
		b.trials.Outputs[i][k] = math.NaN()
	}
	b.hold([]int{i}, nil, failed.took >= costlyEvaluation)
}

// hold puts answers in quarantine. The first few wait there until it is clear whether the program is slow.
func (b *batch) hold(indices []int, isInStep func() bool, costly bool) {
	now := time.Now()
	// The shares of a batch's answers add up to its wall time, however many processes there are.
	wall := now.Sub(b.answeredAt) / time.Duration(len(indices))
	b.answeredAt = now
	period := min(max(b.pace.mean(), shortestQuarantine), longestQuarantine)
	if costly {
		period = longestQuarantine
	}
	worthIt := costly || b.pace.isSlow()
	if !worthIt && b.pace.isKnown() {
		return
	}
	for _, i := range indices {
		due := now.Add(period)
		if !isFinite(b.trials.Outputs[i][0]) {
			due = now.Add(max(period, failureQuarantine))
		}
		b.quarantine.add(&held{
			record: newRecord(b.trials, i, wall), index: i, due: due, isInStep: isInStep, costly: costly,
		}, worthIt)
	}
}
