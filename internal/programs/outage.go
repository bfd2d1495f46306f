package programs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"msnsweep/internal/design"
)

const (
	// An outage is waited out for ten evaluations' time, within these limits.
	shortestOutage, longestOutage = 20 * time.Second, 10 * time.Minute
	// outageAttempts are made however long they take: fewer failures may be accidents.
	outageAttempts = 12
	// firstPause is that between the first probes.
	firstPause = 25 * time.Millisecond

	// A program that has given no value is given up after between fewestTried and
	// mostTried designs, once they have taken tryingTime.
	fewestTried, mostTried = 30, 100
	tryingTime             = 10 * time.Second
	// mostStalls are enough if it has done nothing else.
	mostStalls = 10
)

// initialFailures are those of a program that has not yet given a value.
type initialFailures struct {
	// designs counts those that have failed, and stalls the failures in which the program hung or never read one.
	designs, stalls int
	// crashed says that there were other failures too.
	crashed bool
	took    time.Duration
	// first is the cause of the first.
	first error
}

func (s *initialFailures) add(f *failure) {
	if s.first == nil {
		s.first = f.cause
	}
	if f.count == 1 {
		s.designs++
	}
	s.took += f.took
	if errors.Is(f.cause, errTimeout) || isA[unreadError](f.cause) {
		s.stalls++
	} else {
		s.crashed = true
	}
}

// noteInitialFailure shows the first cause once they have taken a while, since giving up can take much longer.
func (s *simulator) noteInitialFailure(f *failure) {
	initial := &s.tally.initial
	wasTold := initial.took >= costlyEvaluation
	initial.add(f)
	if !wasTold && initial.took >= costlyEvaluation {
		s.warn(fmt.Sprintf("no value yet, so other points are tried; the first failure: %v", initial.first))
	}
}

// hopeless returns an error while it is unlikely that any design works. One that is under way may still do so.
func (s *simulator) hopeless() error {
	initial := &s.tally.initial
	switch {
	case s.good != nil:
		return nil
	case errors.Is(initial.first, errUnflushed):
		return initial.first
	case initial.stalls >= mostStalls && !initial.crashed, initial.designs >= mostTried,
		initial.designs >= fewestTried && initial.took >= tryingTime:
		return fmt.Errorf("no value at any point that was tried: %w", initial.first)
	}
	return nil
}

// awaitWorking returns once the program has answered a design, so that no outage is
// blamed on others. It tells whether there was one, and fails if that does not end.
func (s *simulator) awaitWorking(ctx context.Context, alone bool) (wasDown bool, err error) {
	if s.good == nil {
		return false, s.findGood(ctx, alone)
	}
	began := time.Now()
	patience := min(max(10*s.pace.mean(), shortestOutage), longestOutage)
	for attempts, pause := 1, firstPause; ; attempts++ {
		cause, err := s.probe(ctx, alone, s.good.again())
		if cause == nil || err != nil {
			return attempts > 1, err
		}
		enough := outageAttempts
		if errors.Is(cause, errTimeout) {
			enough = s.tally.attempts(&failure{cause: cause})
		}
		if waited := time.Since(began); waited >= patience && attempts >= enough {
			return true, fmt.Errorf("the objective has stopped working, even at a point that it answered before; "+
				"its answers so far are kept, so run it again once it is back: %w", cause)
		}
		if !s.spec.Noisy {
			s.good.seed = otherSeed(s.good.seed, attempts) // it may have been answered under another than its own
		}
		// A new process may be all that it takes.
		if err := s.endProcesses(); err != nil {
			return true, err
		}
		if !sleep(ctx, pause) {
			return true, ctx.Err()
		}
		pause = min(2*pause, patience/8)
	}
}

// findGood tries random designs until one is answered. They are no part of the search.
func (s *simulator) findGood(ctx context.Context, alone bool) error {
	for s.good == nil {
		probes := make([]trial, 1)
		if s.pace.isSlow() {
			probes = make([]trial, min(len(s.workers), fewestTried))
		}
		for i := range probes {
			probes[i] = trial{
				design: s.randomDesign(), outputs: make([]float64, 1+s.spec.Constraints),
				seed: s.probeRandom.Uint32() >> 1,
			}
		}
		cause, err := s.probe(ctx, alone, probes...)
		if err != nil {
			return err
		}
		pause := firstPause
		if isA[unreadError](cause) {
			pause *= mostStalls
		}
		if s.good == nil && !sleep(ctx, pause) {
			return ctx.Err()
		}
	}
	return nil
}

func (s *simulator) randomDesign() []float64 {
	box := s.spec.Space.Start
	point := make([]float64, box.Dim())
	for i := range point {
		point[i] = box.Lower[i] + s.probeRandom.Float64()*(box.Upper[i]-box.Lower[i])
	}
	if s.spec.Variables == nil {
		return point
	}
	return s.spec.Variables.AppendDesign(nil, point)
}

// probe tries each trial once, and returns the cause if one fails. The error fails the run.
func (s *simulator) probe(ctx context.Context, alone bool, probes ...trial) (cause, err error) {
	trials := &design.Trials{Faults: make([]string, len(probes)), Alone: alone}
	b := &batch{simulator: s, trials: trials, probe: true}
	for i, probe := range probes {
		trials.Designs = append(trials.Designs, probe.design)
		trials.Seeds = append(trials.Seeds, probe.seed)
		trials.Outputs = append(trials.Outputs, probe.outputs)
		b.queue = append(b.queue, i)
	}
	if err := b.deal(ctx); err != nil || len(b.suspects) == 0 {
		return nil, err
	}
	return b.failures[b.suspects[0]].cause, nil
}
