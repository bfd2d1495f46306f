package local

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// An Anchor is the best point of one region, with the step size and shape learnt there.
type Anchor struct {
	Point []float64
	Value float64
	// Spread is how much worse its last probes typically were: about what is left to gain.
	Spread float64

	// Lengths are measured along the axes, which lie one after another. Row i of
	// duals gives an offset's coordinate along axis i.
	axes, duals []float64
	// radius is the typical length of a probe's step, or 0 before the first.
	radius float64
	// misfit is that of its last model.
	misfit float64
	// gain is what its latest rounds have gained, the older ones counting less.
	gain float64
	// borrowed says that it began at another search's point.
	borrowed bool
}

// newAnchor returns an anchor that is ready once it has been Reset.
func newAnchor(dim int) Anchor {
	return Anchor{Point: make([]float64, dim), axes: make([]float64, dim*dim), duals: make([]float64, dim*dim)}
}

// Reset starts a round anchor at a point.
func (a *Anchor) Reset(point []float64, value float64) {
	a.Move(point, value)
	clear(a.axes)
	for i := range point {
		a.axes[i*len(point)+i] = 1
	}
	copy(a.duals, a.axes)
}

// Move takes the anchor to a point nearby. It keeps its shape and finds its step size anew.
func (a *Anchor) Move(point []float64, value float64) {
	copy(a.Point, point)
	a.Value = value
	a.Spread = math.Inf(1)
	a.radius = 0
	a.misfit = 1
	a.gain = 0
}

func (a *Anchor) row(matrix []float64, i int) []float64 {
	return matrix[i*len(a.Point) : (i+1)*len(a.Point)]
}

// whiten writes a point's offset from the anchor along the axes, and returns its squared length.
func (a *Anchor) whiten(z, point []float64) (squared float64) {
	centre, duals := a.Point[:len(point)], a.duals
	for i := range z {
		sum := 0.0
		for j, dual := range duals[:len(point)] {
			sum += dual * (point[j] - centre[j])
		}
		z[i] = sum
		squared += sum * sum
		duals = duals[len(point):]
	}
	return squared
}

// Finished says that rounding hides whatever is left to gain.
func (a *Anchor) Finished() bool {
	longestStep := a.radius * floats.Norm(a.axes, math.Inf(1))
	return a.Spread <= 1e-13*math.Abs(a.Value) || a.radius != 0 && !(longestStep >= 1e-14)
}

// State returns pointers to all that changes, as search.SaveState takes them.
func (a *Anchor) State() []any {
	return []any{&a.Point, &a.Value, &a.Spread, &a.axes, &a.duals, &a.radius, &a.misfit}
}
