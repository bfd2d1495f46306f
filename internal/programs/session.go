package programs

import (
	"context"
	"errors"

	"msnsweep/internal/design"
)

// A session is one process of an objective, in whichever way we talk to it.
type session interface {
	// ask has the process do the trials with these indices, in order. It returns how many were answered, and the
	// cause if that is not all: the next trial is then the one that the process was working on.
	ask(ctx context.Context, trials *design.Trials, indices []int) (int, error)
	// end stops the process. With a cause from ask it returns that, explained for the user, or the
	// context's error if a stop signal follows. With none it fails only if the process was out of step.
	end(ctx context.Context, cause error) error
	// stderr is the end of what the process wrote there. It may be called after end.
	stderr() string
}

// A prover is a session whose answers can go to the wrong trials, so that it has to show that they did not.
type prover interface {
	// inStep is how many of its answers are known to be in their place. It may be called at any time.
	inStep() int
}

// A finalError is one that starting the program again would not cure.
type finalError struct{ error }

// A raisedError is an exception at one design, with its traceback. The process lives on, and may be asked again.
type raisedError struct{ error }

// An unreadError is that of a process that failed as it started, before it came to any design.
type unreadError struct{ error }

func (e unreadError) Unwrap() error { return e.error }

// isA tells whether an error is of that type, or wraps one.
func isA[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
