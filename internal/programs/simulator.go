package programs

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"msnsweep/internal/design"
	"msnsweep/problems"
)

// A simulator keeps the processes of one run on an objective going, and journals their answers.
type simulator struct {
	objective  *objective
	spec       design.Spec
	setup      problems.Setup
	journal    *journal
	quarantine *quarantine
	// ctx is that of the latest call, which Close heeds too.
	ctx context.Context
	// replayed is the time that the answers from the journal had cost.
	replayed time.Duration
	// probeRandom draws the designs that are tried while none is known to work.
	probeRandom *rand.Rand
	// shared says that another process has been at work beside one of ours.
	shared     atomic.Bool
	warnOfNode sync.Once

	// mutex guards the rest, and the batch in hand.
	mutex sync.Mutex
	// workers are those on this node, and then any on others. Only Simulate's goroutine changes the list.
	workers []*worker
	// largestBatch is the most trials that have been asked for at once.
	largestBatch int
	pace         pace
	tally        tally
	// good is a trial that was answered, or nil.
	good *trial
	// oneByOne says that points which were sent ahead have gone missing.
	oneByOne bool
	// lastStderr is that of the latest process that ended and wrote any.
	lastStderr string
}

// A trial is a design with the seed of its evaluation and the place for its outputs.
type trial struct {
	design, outputs []float64
	seed            uint32
}

func (t *trial) again() trial {
	return trial{design: t.design, outputs: make([]float64, len(t.outputs)), seed: t.seed}
}

func newSimulator(o *objective, spec design.Spec, setup problems.Setup) (design.Simulator, error) {
	journal, err := openJournal(setup.Journal)
	if err != nil {
		return nil, err
	}
	s := &simulator{
		objective: o, spec: spec, setup: setup, journal: journal, ctx: context.Background(),
		quarantine:  &quarantine{journal: journal, stop: setup.Stop},
		probeRandom: rand.New(rand.NewPCG(setup.Seed, 0)),
		pace:        newPace(o.hint, spec.Width(), journal.resumed),
	}
	for range s.ownCores() {
		s.workers = append(s.workers, &worker{simulator: s})
	}
	return s, nil
}

func (s *simulator) Simulate(ctx context.Context, trials *design.Trials) error {
	s.ctx = ctx
	b := &batch{simulator: s, trials: trials, queue: s.replay(trials), answeredAt: time.Now()}
	s.largestBatch = max(s.largestBatch, len(trials.Designs))
	s.quarantine.listen(trials)
	defer s.quarantine.listen(nil)

	if s.Slow() && s.setup.Stop != nil {
		var cancel context.CancelFunc
		ctx, cancel = cancelledBy(ctx, s.setup.Stop)
		defer cancel()
	}
	err := b.complete(ctx)
	if err == nil {
		err = s.quarantine.failure()
	}
	return s.unlessStopped(err)
}

// replay answers what it can from the journal, and returns the indices of the other trials.
func (s *simulator) replay(trials *design.Trials) (open []int) {
	records := s.journal.replay(trials, s.spec.Noisy)
	open = make([]int, 0, len(trials.Designs))
	for i := range trials.Designs {
		if records == nil || records[i] == nil {
			open = append(open, i)
			continue
		}
		records[i].answer(trials, i)
		s.replayed += records[i].Wall
		s.noteGood(trials, i)
	}
	return open
}

// noteGood keeps the first trial that has outputs, to tell an outage by.
func (s *simulator) noteGood(trials *design.Trials, i int) {
	if s.good == nil && trials.Faults[i] == "" {
		s.good = &trial{
			design: slices.Clone(trials.Designs[i]), outputs: slices.Clone(trials.Outputs[i]), seed: trials.Seeds[i],
		}
	}
}

// unlessStopped returns errStopped where a stop signal may be behind the answers or the
// error. When a job is cancelled, programs can get the signal before the runner does.
func (s *simulator) unlessStopped(err error) error {
	stopped := s.quarantine.stopped()
	if err != nil && s.setup.Stop != nil {
		stopped = errors.Is(s.quarantine.wait(s.ctx, shortestQuarantine), errStopped)
	}
	switch {
	case stopped && s.Slow():
		return errStopped // nothing that is in doubt has reached its journal, so that may stay
	case isA[design.SpoiltError](err):
		return errors.Join(err, s.quarantine.discard())
	case stopped && err != nil:
		return errStopped
	}
	return err
}

func (s *simulator) Restart(ctx context.Context) error {
	s.ctx = ctx
	return s.unlessStopped(s.endProcesses())
}

func (s *simulator) endProcesses() error {
	var group errgroup.Group
	for _, w := range s.workers {
		w.warm = false
		group.Go(func() error { return w.retire(s.ctx) })
	}
	return group.Wait()
}

func (s *simulator) Settle(ctx context.Context) error {
	if s.quarantine.stopped() && !s.Slow() && !s.isUnharmed(ctx) {
		return errStopped
	}
	return s.quarantine.settle(ctx)
}

// isUnharmed tells whether a fast program still answers as it did. Its answers
// have no quarantine, and a stop signal may have ended a helper of its own.
func (s *simulator) isUnharmed(ctx context.Context) bool {
	if s.good == nil || s.workers[0].session == nil {
		return true
	}
	again := s.good.again()
	if cause, err := s.probe(ctx, false, again); cause != nil || err != nil {
		return false
	}
	if s.spec.Noisy {
		return math.IsNaN(again.outputs[0]) == math.IsNaN(s.good.outputs[0])
	}
	return slices.Compare(again.outputs, s.good.outputs) == 0
}

func (s *simulator) warn(message string) {
	if s.setup.Warn != nil {
		s.setup.Warn(message)
	}
}

func (s *simulator) meanTime() time.Duration {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.pace.mean()
}

func (s *simulator) hasWorked() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.good != nil
}

func (s *simulator) Slow() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.pace.isSlow()
}

func (s *simulator) Shared() bool { return s.shared.Load() }

func (s *simulator) Replayed() time.Duration { return s.replayed }

func (s *simulator) Stderr() string {
	for _, w := range s.workers {
		if w.session != nil && w.session.stderr() != "" {
			return w.session.stderr()
		}
	}
	return s.lastStderr
}

// Close also journals the answers that are still in quarantine, if no stop comes.
func (s *simulator) Close() error {
	err := s.endProcesses()
	if err != nil {
		err = s.unlessStopped(err)
	}
	s.leaveNodes()
	s.quarantine.close(s.ctx)
	return err
}

// cancelledBy returns a context that also ends when the channel is closed.
func cancelledBy(parent context.Context, stop <-chan struct{}) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	go func() {
		select {
		case <-stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
