// Package design makes a problem of a user's simulator. It turns points into designs, ranks them by
// their constraints, pays for each only once, and makes sure that the result is true of its design.
package design

import (
	"context"
	"time"

	"msnsweep/search"
)

// A Spec is what the user has said of a problem.
type Spec struct {
	Space search.Space
	// Variables is nil where a design is just a point of Space.
	Variables   search.Variables
	Constraints int
	// Optimum is NaN where it is unknown.
	Optimum  float64
	Maximize bool
	// Noisy says that a design's outputs vary from one evaluation to the next.
	Noisy bool
	// Repeats is how many fresh evaluations score the result of a noisy run, or 0 to leave that to the budget.
	Repeats int
}

// Width is how many values a design has.
func (s *Spec) Width() int {
	if s.Variables != nil {
		return len(s.Variables)
	}
	return s.Space.Dim()
}

// Trials are evaluations that a simulator is asked for. Each slice has an entry for every one of them.
type Trials struct {
	// Designs are read-only.
	Designs [][]float64
	// Seeds are below 2^31. They follow from the run's seed and the evaluation's number.
	Seeds []uint32
	// Outputs take the value, in the user's sign, and then the constraints.
	Outputs [][]float64
	// Faults come empty. One takes the cause, with the end of the program's stderr,
	// if its design crashes or times out whenever it is tried. Its outputs are then NaN.
	Faults []string

	// Repeat says that they check designs of the search. Only the record of the same design and seed may answer one.
	Repeat bool
	// Alone asks that one process does them all, while no other objective of this job is at work.
	Alone bool
	// Answered, if not nil, hears of each trial of a slow simulator as soon as its answer can be trusted, so that
	// an hour's work shows before the batch is done. Calls do not overlap, and none comes after Simulate has returned.
	// A trial may be left out.
	Answered func(i int)
}

// A Simulator scores the designs of one run.
type Simulator interface {
	// Simulate answers all the trials, or fails the run.
	Simulate(ctx context.Context, trials *Trials) error
	// Restart ends the processes, so that fresh ones take the next trials. It fails if one was out of step.
	Restart(ctx context.Context) error
	// Settle waits until all answers so far can be trusted. It fails if a stop signal may have spoilt one.
	Settle(ctx context.Context) error
	// Slow says that evaluations take long enough to be journalled.
	Slow() bool
	// Shared says that another process of an objective has been at work beside one of this run's.
	Shared() bool
	// Replayed is the time that the answers from the journal had cost, so far.
	Replayed() time.Duration
	// Stderr is the end of what its latest processes wrote there. It may be called after Close.
	Stderr() string
	// Close ends the processes. It fails if one was out of step.
	Close() error
}

// A SpoiltError says that values may have gone to the wrong designs. The runner
// then removes the run's checkpoints and journals, so that no later attempt builds on them.
type SpoiltError struct{ Err error }

func (e SpoiltError) Error() string { return e.Err.Error() }
func (e SpoiltError) Unwrap() error { return e.Err }
