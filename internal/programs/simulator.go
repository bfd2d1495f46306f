package programs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"msnsweep/internal/design"
	"msnsweep/problems"
	"msnsweep/search"
)

const (
	// slowEvaluation is the mean time from which evaluations are journalled and spread over processes.
	slowEvaluation = time.Millisecond
	// evidence is the work that must be seen before a program counts as slow: less may be a hiccup.
	evidence = 20 * time.Millisecond
	// costlyEvaluation is journalled, and synced to disk, whatever the mean.
	costlyEvaluation = 2 * time.Second
	// headStart is the longest that one process works alone on a program of unknown speed.
	headStart = time.Second
)

// An evaluator is the problem of one run on an objective.
type evaluator struct {
	*objective
	space   search.Space
	seed    uint64
	workDir string
	workers []*worker
	// points and values are the batch in hand, and ctx is its context, which Close heeds too.
	ctx    context.Context
	trials *design.Trials

	mutex sync.Mutex
	// queue holds the indices of the points that no worker has taken.
	queue, queueStore []int
	journal           *journal
	// timed evaluations took busy in all. A process's first is left out: it includes starting up.
	timed int
	busy  time.Duration
	// longest is the longest wait for a value so far.
	longest time.Duration
}

func newSimulator(o *objective, spec design.Spec, setup problems.Setup) (design.Simulator, error) {
	journal, err := openJournal(setup.Journal)
	if err != nil {
		return nil, err
	}
	e := &evaluator{objective: o, space: spec.Space, workDir: setup.WorkDir, seed: setup.Seed, journal: journal}
	for range max(1, min(setup.Cores, o.processes)) {
		e.workers = append(e.workers, &worker{evaluator: e})
	}
	return e, nil
}

func (e *evaluator) point(i int) []float64 { return e.trials.Designs[i] }

func (e *evaluator) Restart(context.Context) error { return e.Close() }
func (e *evaluator) Settle(context.Context) error  { return nil }
func (e *evaluator) Slow() bool                    { return e.isSlow() }
func (e *evaluator) Shared() bool                  { return len(e.workers) > 1 }
func (e *evaluator) Replayed() time.Duration       { return 0 }
func (e *evaluator) Stderr() string                { return "" }

func (e *evaluator) Simulate(ctx context.Context, trials *design.Trials) error {
	e.ctx, e.trials, e.queue = ctx, trials, e.queueStore[:0]
	for i := range trials.Designs {
		var replayed bool
		trials.Outputs[i][0], replayed = e.journal.replay(e.point(i))
		if !replayed {
			e.queue = append(e.queue, i)
		}
	}
	e.queueStore = e.queue
	if len(e.workers) == 1 || len(e.queue) <= 1 || e.timed > 0 && !e.isSlow() {
		// One write for the whole batch keeps a fast program busy.
		return e.workers[0].evaluate(ctx, e.queue)
	}
	return e.spread(ctx)
}

// spread hands out the points one by one, so that uneven evaluations leave no process idle.
func (e *evaluator) spread(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	firstDone := make(chan struct{})
	for i, w := range e.workers[:min(len(e.workers), len(e.queue))] {
		group.Go(func() error {
			if i == 0 {
				defer close(firstDone)
			} else if !e.provesSlow(firstDone) {
				return nil
			}
			for next := e.take(); next != nil; next = e.take() {
				if err := w.evaluate(ctx, next); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// provesSlow waits until another process is worth starting, or the batch is done without it.
func (e *evaluator) provesSlow(done <-chan struct{}) bool {
	for range headStart / evidence {
		e.mutex.Lock()
		slow := e.isSlow()
		e.mutex.Unlock()
		if slow {
			break
		}
		select {
		case <-done:
			return false
		case <-time.After(evidence):
		}
	}
	return true
}

func (e *evaluator) take() (next []int) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if len(e.queue) > 0 {
		next, e.queue = e.queue[:1], e.queue[1:]
	}
	return next
}

// isSlow believes the hint until there is evidence.
func (e *evaluator) isSlow() bool {
	if e.timed == 0 {
		return e.hint >= slowEvaluation
	}
	return e.busy >= max(evidence, time.Duration(e.timed)*slowEvaluation)
}

// slowest is how long an evaluation may take. It believes the hint until one has been timed.
func (e *evaluator) slowest() time.Duration {
	if e.timed == 0 {
		return max(e.longest, e.hint)
	}
	return e.longest
}

// record takes the value of point i from any worker.
func (e *evaluator) record(i int, value float64, took time.Duration, startingUp bool) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.trials.Outputs[i][0], e.longest = value, max(e.longest, took)
	if !startingUp {
		e.timed++
		e.busy += took
	}
	costly := took >= costlyEvaluation
	// The first few wait in memory until it is clear whether the program is slow, unless it has been before.
	undecided := e.timed <= int(evidence/slowEvaluation)
	worthIt := costly || e.isSlow() || undecided && e.journal.resumed
	if worthIt || undecided {
		e.journal.add(e.point(i), value)
	}
	if worthIt {
		return e.journal.write(costly)
	}
	return nil
}

// Close ends the programs. It fails if one printed more values than it was given points.
func (e *evaluator) Close() error {
	var group errgroup.Group
	for _, w := range e.workers {
		group.Go(w.close)
	}
	err := group.Wait()
	suspect := slices.ContainsFunc(e.workers, func(w *worker) bool { return w.suspect })
	return errors.Join(err, e.journal.close(suspect))
}
