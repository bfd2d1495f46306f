package programs

import (
	"context"

	"msnsweep/internal/design"
)

// A session is one process of an objective, in whichever way we talk to it.
type session interface {
	// ask has the process do the trials with these indices, in order, and calls answered as the outputs of each
	// are in place. A quick process may give many answers at once. It returns how many were answered, and the
	// cause if that is not all: the next trial is then the one that the process was working on.
	ask(ctx context.Context, trials *design.Trials, indices []int, answered func(i int) error) (int, error)
	// end stops the process. With a cause from ask it returns that, explained for the user, or the
	// context's error if a stop signal follows. With none it fails only if the process was out of step.
	end(ctx context.Context, cause error) error
	// stderr is the end of what the process wrote there. It may be called after end.
	stderr() string
}

// A finalError is one that starting the program again would not cure.
type finalError struct{ error }

// A raisedError is an exception at one design, with its traceback. The process lives on, and may be asked again.
type raisedError struct{ error }
