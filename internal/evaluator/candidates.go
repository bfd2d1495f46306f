package evaluator

import (
	"context"
	"errors"
	"fmt"

	"msnsweep/optimizers"
)

// Candidates are a batch that has passed its checks. They are valid until the next is checked.
type Candidates struct {
	// Len counts them.
	Len  int
	form form
	// sample is the size of the mini-batch that they are scored on, or 0 for the whole problem.
	sample int
	// keep, if not 0, is how many of its examples the one candidate narrows it to.
	keep int
}

// A form is a way to give candidates: as points, or as slots of a pool.
type form interface {
	// score writes the problem's values of the first len(values) candidates.
	score(ctx context.Context, values []float64) error
	// scoreSample does so on the key's mini-batch of that size.
	scoreSample(ctx context.Context, key Key, size int, values []float64) error
	// screen scores the first candidate on that mini-batch, and narrows it to so many examples.
	screen(ctx context.Context, key Key, size, keep int) (float64, error)
	// keep makes candidate i the incumbent.
	keep(i int) error
}

// Check returns a batch's candidates, or says what is wrong with it.
func (e *Evaluator) Check(batch *optimizers.Batch) (Candidates, error) {
	switch {
	case batch.Evaluations < 0:
		return Candidates{}, fmt.Errorf("its Evaluations is %d, want 0 or more", batch.Evaluations)
	case batch.Sample < 0:
		return Candidates{}, fmt.Errorf("its Sample is %d, want 0 or more", batch.Sample)
	case batch.Keep < 0 || batch.Keep > batch.Sample:
		return Candidates{}, fmt.Errorf("its Keep is %d, want from 0 to its Sample, %d", batch.Keep, batch.Sample)
	case batch.Keep > 0 && len(batch.Slots) != 1 && len(batch.Points) != e.points.dim:
		return Candidates{}, errors.New("it has a Keep, and so must have one candidate")
	case len(batch.Points) > 0 && len(batch.Slots) > 0:
		return Candidates{}, errors.New("it has both Points and Slots; give one of them")
	case len(batch.Slots) > 0:
		return e.slots.check(batch)
	case len(batch.Points) == 0 && batch.Evaluations == 0:
		return Candidates{}, errors.New("it has neither Points nor Slots; return ErrFinished to end the run")
	}
	return e.points.check(batch)
}

var errNoMiniBatches = errors.New("its Sample asks for a mini-batch, and the problem has no data to draw one from")

var errNoScreening = errors.New("the problem cannot screen the examples of a mini-batch")
