// Package search holds what optimizers and problems both speak of, so that
// neither has to know the other: the space, pools of vectors and gradients.
package search

import (
	"context"

	"msnsweep/internal/vec"
)

// A Box is a lower and an upper limit for every coordinate.
type Box struct{ Lower, Upper []float64 }

// A Space is all that an optimizer may know of a problem. Its slices are read-only.
type Space struct {
	// Box holds the limits that no point may cross.
	Box
	// Start is where a search begins and what step sizes are scaled to. It equals
	// Box, except around a Guess, and on networks, where it is the range of freshly initialised weights.
	Start Box
	// Guess, if not nil, is the point that the user wants tried first.
	Guess []float64
	// Variables, if not nil, has the variable of each coordinate.
	Variables Variables
	// Constraints is how many the problem has. Values are then Penalized.
	Constraints int
	// Noisy says that the user knows values to vary from one evaluation of a point to the next.
	Noisy bool
}

// NewSpace returns the space that is searched from anywhere between the limits.
func NewSpace(lower, upper []float64) Space {
	box := Box{Lower: lower, Upper: upper}
	return Space{Box: box, Start: box}
}

// Dim is the number of coordinates.
func (b Box) Dim() int { return len(b.Lower) }

// Clip moves points, stored one after another, into the box. NaN goes to the lower limit.
func (b Box) Clip(points []float64) { vec.Clip(points, b.Lower, b.Upper) }

// A Gradient differentiates a network's loss on mini-batches of its training images.
type Gradient interface {
	// Initial returns the weights that the user starts from, or else the seed's fresh ones.
	Initial() []float32
	// Compute writes the gradient at weights on mini-batch number `update`, counted
	// from 0. Which images that is depends on the seed and the number alone.
	Compute(ctx context.Context, update int, weights, gradient []float32) error
}
