package design

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// rounding is the relative difference that the order of a sum, or another processor, can make.
	rounding = 1e-6
	// quickEvaluation is the time under which a confirmation is worth a second evaluation.
	quickEvaluation = time.Second
	// cappedRepeats confirm a value that another design has too, or a hit at a whole number. Noise of few
	// values, as in a game's score or an accuracy, often repeats by chance. A slow objective gets slowTiedRepeats.
	cappedRepeats, slowTiedRepeats = 20, 4
	// confirmationRetries follow a confirmation that gave no value.
	confirmationRetries = 5
)

// Findings are what the runs of one problem have found out in this job. They change no run's result.
type Findings struct {
	noisy         atomic.Bool
	firstFailures atomic.Int32
}

// confirm evaluates the best design in a fresh process. Afterwards it has a score, or the problem is noisy.
// A design on the edge of a constraint may prove to lie just beyond it, and then gives way to the next.
func (p *Problem) confirm(ctx context.Context, isHit bool) error {
	for {
		wasFeasible := p.shortlist.rank().Violation == 0
		if err := p.confirmFirst(ctx, isHit); err != nil {
			return err
		}
		if p.noisy || !wasFeasible || p.shortlist.rank().Violation == 0 {
			return nil
		}
		slices.SortStableFunc(p.shortlist.entries, func(a, b listed) int { return a.rank.Compare(b.rank) })
	}
}

func (p *Problem) confirmFirst(ctx context.Context, isHit bool) error {
	if err := p.simulator.Restart(ctx); err != nil {
		return err
	}
	best := &p.shortlist.entries[0]
	fresh := &sample{design: best.Design}
	began := time.Now()
	if err := p.extend(ctx, draw{stream: confirmationSeeds, each: 1}, fresh); err != nil {
		return err
	}
	more := p.furtherConfirmations(best, isHit, time.Since(began))
	// A wrapper may print nan for a failure that passes, which is no sign of noise.
	for retry := 0; retry < confirmationRetries && fresh.fault == "" && !fresh.dropFailed(&p.spec); retry++ {
		if err := p.extend(ctx, draw{stream: retrySeeds, each: 1, first: retry}, fresh); err != nil {
			return err
		}
	}
	fresh.dropFailed(&p.spec)
	if more > 0 && fresh.agrees(best.Outputs, rounding) {
		if err := p.extend(ctx, draw{stream: confirmationSeeds, each: more, first: 1}, fresh); err != nil {
			return err
		}
		fresh.dropFailed(&p.spec)
	}
	if fresh.agrees(best.Outputs, rounding) {
		p.accept(fresh.outputs[0])
		return nil
	}
	// A solver that starts from its last solution differs in every run, which must not hold up the job each time.
	if p.isSlightChange(best, fresh.outputs[0]) {
		next := draw{stream: confirmationSeeds, each: 2, first: len(fresh.outputs)}
		if err := p.extend(ctx, next, fresh); err != nil {
			return err
		}
		if fresh.agrees(fresh.outputs[0], rounding) {
			p.accept(fresh.outputs[0])
			return nil
		}
	}
	return p.diagnose(ctx, best)
}

// furtherConfirmations is how many evaluations follow a first that agreed and took so long.
func (p *Problem) furtherConfirmations(best *listed, isHit bool, took time.Duration) int {
	quick := took < quickEvaluation
	value := best.Outputs[0]
	isTied := p.cache.hasElsewhere(best.Design, 0, value)
	switch {
	case quick && isTied, !p.Slow() && isHit && value == math.Trunc(value):
		return cappedRepeats
	case isTied:
		return slowTiedRepeats
	case quick, best.Number <= p.firstBatch:
		// A program that seeds its noise as it starts gives every process the same first draw.
		return 1
	}
	return 0
}

// agrees says that all the evaluations gave those outputs, within a relative tolerance.
func (s *sample) agrees(outputs []float64, tolerance float64) bool {
	near := func(a, b float64) bool {
		if !isFinite(a) || !isFinite(b) {
			return !isFinite(a) && !isFinite(b)
		}
		return math.Abs(a-b) <= tolerance*max(math.Abs(a), math.Abs(b))
	}
	for _, own := range s.outputs {
		if !slices.EqualFunc(own, outputs, near) {
			return false
		}
	}
	return true
}

// dropFailed leaves the evaluations that gave a value, and says whether there are any. If not, it drops none.
func (s *sample) dropFailed(spec *Spec) bool {
	failed := func(outputs []float64) bool { return spec.Rank(outputs) == Last }
	sound := slices.DeleteFunc(slices.Clone(s.outputs), failed)
	if len(sound) > 0 {
		s.outputs = sound
	}
	return len(sound) > 0
}

// accept gives the best design the outputs of a fresh process, in place of those that the search saw.
func (p *Problem) accept(outputs []float64) {
	best := &p.shortlist.entries[0]
	best.Outputs, best.rank = outputs, p.spec.Rank(outputs)
	p.score = &Score{Design: slices.Clone(best.Design), Outputs: slices.Clone(outputs)}
}
