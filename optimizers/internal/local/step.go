package local

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// reshape turns the anchor's axes onto the model's, and stretches those along
// which it is flat. At a rate of 1 the model would become round.
func (d *Descent) reshape(a *Anchor, rate float64) {
	m := d.model
	d.rotate(a, a.axes)
	d.rotate(a, a.duals)
	steepest := floats.Norm(m.curvature, math.Inf(1))
	if rate == 0 || steepest == 0 {
		return
	}
	flatness := d.z
	for i, curvature := range m.curvature {
		flatness[i] = -math.Log(max(math.Abs(curvature)/steepest, 1/d.maxCondition)) / 2
	}
	mean := floats.Sum(flatness) / float64(d.dim)
	for i := range d.dim {
		axis := a.row(a.axes, i)
		// No probe needs to be longer than the cube is wide.
		stretch := min(math.Exp(rate*(flatness[i]-mean)), 0.5/(a.radius*floats.Norm(axis, 2)))
		floats.Scale(stretch, axis)
		floats.Scale(1/stretch, a.row(a.duals, i))
		m.slope[i] *= stretch
		m.curvature[i] *= stretch * stretch
	}
}

func (d *Descent) rotate(a *Anchor, rows []float64) {
	clear(d.matrix)
	for i := range d.dim {
		for k, x := range d.model.eigen.Vectors.Row(i) {
			floats.AddScaled(a.row(d.matrix, i), x, a.row(rows, k))
		}
	}
	copy(rows, d.matrix)
}

// minimise writes the model's lowest point in the cube and within about the reach
// of the anchor. It searches for the least damping that keeps the step so short.
func (d *Descent) minimise(a *Anchor, reach float64, point []float64) {
	convex := max(-floats.Min(d.model.curvature), 0)
	enough := floats.Norm(d.model.slope, 2) / reach
	little := 1e-8 * enough
	fits := func(damping float64) bool {
		d.dampedStep(a, convex*(1+1e-8)+damping, point)
		return a.whiten(d.z, point) <= reach*reach
	}
	if fits(little) {
		return
	}
	for range 7 {
		if middle := math.Sqrt(little * enough); fits(middle) {
			enough = middle
		} else {
			little = middle
		}
	}
	fits(enough)
}

// dampedStep is Newton's step with damping added to every curvature. Where that leaves
// the cube, the coordinate furthest out is pinned to its face and the rest minimised again.
func (d *Descent) dampedStep(a *Anchor, damping float64, point []float64) {
	// Along the rows of d.matrix the damped model is round, with curvature 1.
	copy(point, a.Point)
	for i, curvature := range d.model.curvature {
		scale := 1 / math.Sqrt(curvature+damping)
		floats.AddScaled(point, -scale*d.model.slope[i], floats.ScaleTo(a.row(d.matrix, i), scale, a.row(a.axes, i)))
	}
	for range d.dim {
		out, excess := -1, 0.0
		for j, x := range point {
			if beyond := x - min(max(x, 0), 1); math.Abs(beyond) > max(math.Abs(excess), 1e-12) {
				out = j
				excess = beyond
			}
		}
		if out < 0 {
			break
		}
		d.pin(a, point, out, excess)
	}
	confine(point)
}

// pin takes the excess off coordinate j at the least cost to the model, and removes that coordinate from d.matrix.
func (d *Descent) pin(a *Anchor, point []float64, j int, excess float64) {
	clear(d.direction)
	for i := range d.dim {
		row := a.row(d.matrix, i)
		floats.AddScaled(d.direction, row[j], row)
	}
	if d.direction[j] <= 0 {
		return
	}
	floats.Scale(1/d.direction[j], d.direction)
	floats.AddScaled(point, -excess, d.direction)
	for i := range d.dim {
		row := a.row(d.matrix, i)
		floats.AddScaled(row, -row[j], d.direction)
	}
}
