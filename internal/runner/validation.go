package runner

import (
	"bufio"
	"context"
	"io"

	"msnsweep/internal/results"
	"msnsweep/problems"
	"msnsweep/search"
)

// A run on a data set has its best weights validated along the way. Nothing of that reaches the optimizer,
// and which steps are validated depends on counts alone, so that a resumed run has the same.
const (
	// validationShare is the most that validation may add to a run's work.
	validationShare = 0.04
	// validationSpacing is the least factor from one validated step to the next, which bounds their number.
	validationSpacing = 1.03
	// backwardCost is what a gradient adds to a forward pass, in forward passes.
	backwardCost = 2
)

// A validationMark is where a run was when it was last validated.
type validationMark struct{ Step, Work int64 }

// work is what the run has spent, in forward passes of one example.
func (l *loop) work() int64 {
	work := l.images()
	if traits := l.details.Traits; traits.Gradients {
		work += backwardCost * l.Steps * int64(min(traits.Sample, l.run.Problem.Traits.Images))
	}
	return work
}

// validationIsDue says that the latest step has improved the run, for the first time or after enough work.
func (l *loop) validationIsDue(validator problems.Validator) bool {
	if len(l.trace) == 0 || l.trace[len(l.trace)-1].Step != l.Steps {
		return false
	}
	last := l.validatedAt
	return last.Step == 0 || float64(l.Steps) >= validationSpacing*float64(last.Step) &&
		validationShare*float64(l.work()-last.Work) >= validator.ValidationCost()
}

// validateBest records in the trace's last entry how the best weights do, unless that is known.
func (l *loop) validateBest(ctx context.Context, validator problems.Validator) error {
	latest := &l.trace[len(l.trace)-1]
	if latest.Validation != nil {
		return nil
	}
	weights, err := l.evaluator.BestPoint()
	if err != nil {
		return err
	}
	loss, accuracy, err := validator.Validate(ctx, weights)
	if err != nil {
		return err
	}
	latest.Validation = &results.Validation{Loss: loss, Accuracy: accuracy}
	l.validatedAt = validationMark{Step: l.Steps, Work: l.work()}
	return nil
}

// validateIfDue follows a step. It is off the run's clock.
func (e *execution) validateIfDue(ctx context.Context, validator problems.Validator) error {
	if !e.validationIsDue(validator) {
		return nil
	}
	e.updateSeconds()
	defer e.restartClock()
	return e.validateBest(ctx, validator)
}

// validateResult adds to a finished run's row, and to its trace, how its best weights do.
func (l *loop) validateResult(ctx context.Context, row *results.Row) error {
	validator, ok := l.problem.(problems.Validator)
	if !ok || len(l.trace) == 0 {
		return nil
	}
	if err := l.validateBest(ctx, validator); err != nil {
		return err
	}
	last := l.trace[len(l.trace)-1].Validation
	row.ValidationLoss, row.ValidationAccuracy = last.Loss, last.Accuracy
	return nil
}

// A savedValidation is one in a checkpoint, with its place in the trace.
type savedValidation struct {
	Place int64
	results.Validation
}

func (l *loop) saveValidations(w io.Writer) error {
	var saved []savedValidation
	for i, entry := range l.trace {
		if entry.Validation != nil {
			saved = append(saved, savedValidation{int64(i), *entry.Validation})
		}
	}
	return search.SaveState(w, []any{&l.validatedAt, new(len(saved)), saved})
}

func (l *loop) restoreValidations(r *bufio.Reader) error {
	if _, err := r.Peek(1); err == io.EOF { // 0.1.0 ended here
		return nil
	}
	var count int
	if err := search.RestoreState(r, []any{&l.validatedAt, &count}); err != nil {
		return err
	}
	saved := make([]savedValidation, count)
	if err := search.RestoreState(r, []any{saved}); err != nil {
		return err
	}
	for _, s := range saved {
		l.trace[s.Place].Validation = &s.Validation
	}
	return nil
}
