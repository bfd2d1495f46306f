package runner

import (
	"context"
	"math"
	"slices"

	"msnsweep/internal/evaluator"
	"msnsweep/internal/results"
	"msnsweep/optimizers"
)

// This file has the parts of the loop that only a user's simulator needs.

// tryGuess evaluates the user's start ahead of a run's first batch, unless that begins with it.
func (l *loop) tryGuess(ctx context.Context, first *optimizers.Batch, count *stepCount) error {
	guess := l.problem.Space().Guess
	if guess == nil {
		return nil
	}
	if begins, err := l.beginsWith(first, guess); begins || err != nil {
		return err
	}
	candidates, err := l.evaluator.Check(&optimizers.Batch{Points: slices.Clone(guess)})
	if err != nil {
		return err
	}
	outcomes, err := l.evaluator.Evaluate(ctx, evaluator.Key{}, candidates, 1)
	if err != nil {
		return err
	}
	l.Evaluations++
	count.room--
	return l.takeOutcomes(ctx, outcomes)
}

// beginsWith says that a batch's first candidate is that point, and is scored on the whole problem.
func (l *loop) beginsWith(batch *optimizers.Batch, point []float64) (bool, error) {
	if _, err := l.evaluator.Check(batch); err != nil {
		return false, l.wrongBatch(err)
	}
	first := batch.Points[:min(len(point), len(batch.Points))]
	if len(batch.Slots) > 0 {
		first = make([]float64, len(point))
		if err := l.evaluator.SlotPoint(batch.Slots[0], first); err != nil {
			return false, err
		}
	}
	return batch.Sample == 0 && slices.Equal(first, point), nil
}

func (l *loop) tellConstraints() {
	if learner, ok := l.optimizer.(optimizers.ConstraintLearner); ok && l.design.Spec().Constraints > 0 {
		learner.TellConstraints(l.design.Outputs())
	}
}

func (l *loop) testNoisyHit(ctx context.Context) (err error) {
	l.Solved, err = l.design.TestHit(ctx, l.target, l.recommendation)
	l.Ended = l.Solved
	return err
}

// recommendation is the point that the optimizer holds best, or nil if it names none.
func (l *loop) recommendation() []float64 {
	space := l.problem.Space()
	point := make([]float64, space.Dim())
	if recommender, ok := l.optimizer.(optimizers.Recommender); !ok || !recommender.Recommend(point) {
		return nil
	}
	space.Clip(point)
	return point
}

// conclude makes sure that a finished run's best value is true of its design.
func (l *loop) conclude(ctx context.Context) (err error) {
	if l.design == nil {
		return nil
	}
	if !l.Solved {
		if l.Solved, err = l.design.Conclude(ctx, l.target, l.recommendation); err != nil {
			return err
		}
	}
	return l.design.Settle(ctx)
}

// designTrace is the run's trace, ending in its confirmed value. Under noise that is all that can be believed.
func (l *loop) designTrace(confirmed float64) []results.Improvement {
	if math.IsInf(confirmed, 0) {
		return nil
	}
	last := results.Improvement{Step: l.Steps, Evaluations: l.Evaluations, BestValue: confirmed}
	if l.design.Noisy() || len(l.trace) == 0 {
		return []results.Improvement{last}
	}
	// The confirmed value may differ from the search's in its last digits.
	end := slices.IndexFunc(l.trace, func(seen results.Improvement) bool {
		return l.evaluator.Signed(seen.BestValue) <= l.evaluator.Signed(confirmed)
	})
	if end < 0 {
		end = len(l.trace) - 1
	}
	last.Step, last.Evaluations = l.trace[end].Step, l.trace[end].Evaluations
	return append(l.trace[:end], last)
}
