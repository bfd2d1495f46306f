package surrogate

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"msnsweep/optimizers/internal/linalg"
)

const (
	// maxPrice is the most that a unit of violation costs, with both it and the objective measured by their slopes.
	maxPrice = 1e3
	// maxSweeps bounds the work on one step's multipliers. The next step goes on from them.
	maxSweeps = 40
	// leastMove, in units, ends a descent.
	leastMove = 1e-4
)

// A descent minimises the objective's model under the constraints' models, by sequential quadratic
// programming with a round Hessian whose size follows Barzilai and Borwein.
type descent struct {
	objective, constraints *model

	// The caller sets these. A coordinate stays within lower and upper, and is measured in its unit; 0 holds it still.
	lower, upper, units []float64
	// tilt is added to the objective's gradient, and margin to every constraint.
	tilt   []float64
	margin float64

	// Row 0 of slopes and entry 0 of values are the objective's, and the rest the constraints'.
	slopes              linalg.Matrix
	values, norms       []float64
	multipliers, prices []float64
	// pull is the Lagrangian's gradient.
	pull, lastPull, step, least, most, trial []float64
}

func newDescent(objective, constraints *model, dim int) *descent {
	vector := func() []float64 { return make([]float64, dim) }
	return &descent{
		objective: objective, constraints: constraints,
		lower: vector(), upper: vector(), units: vector(), tilt: vector(),
		pull: vector(), lastPull: vector(), step: vector(), least: vector(), most: vector(), trial: vector(),
	}
}

// run moves the point downhill for at most so many steps, and then onto the feasible side.
func (d *descent) run(point []float64, steps int) {
	n := 1 + len(d.constraints.outputs)
	d.slopes.Resize(n, len(point))
	d.values, d.norms = resized(d.values, n), resized(d.norms, n)
	d.multipliers, d.prices = resized(d.multipliers, n), resized(d.prices, n)
	clear(d.multipliers)
	clear(d.prices)
	d.look(point)
	d.linearise(point)
	rate, reach := 0.5/(d.norms[0]+1e-30), 2.0
	for range steps {
		length := d.plan(point, 1, rate, reach)
		if length < leastMove {
			break
		}
		for k, multiplier := range d.multipliers {
			d.prices[k] = max(1.2*multiplier, (d.prices[k]+multiplier)/2)
		}
		before := d.merit(func(k int) float64 { return d.values[k] })
		d.look(d.trial)
		if !(d.merit(func(k int) float64 { return d.value(k, d.trial) }) < before) {
			rate, reach = rate/3, length/2
			continue
		}
		copy(point, d.trial)
		copy(d.lastPull, d.pull)
		d.linearise(point)
		d.sumPull(1)
		curvature := (floats.Dot(d.step, d.pull) - floats.Dot(d.step, d.lastPull)) / floats.Dot(d.step, d.step)
		rate, reach = 1/max(curvature, 0.1/rate), max(reach, 2*length)
	}
	d.repair(point)
}

// repair takes Newton's steps towards the nearest point that meets the constraints.
func (d *descent) repair(point []float64) {
	const repairs = 2
	for range repairs {
		if len(d.values) == 1 || floats.Max(d.values[1:]) <= 0 {
			return
		}
		clear(d.multipliers)
		d.plan(point, 0, 0.5/(d.norms[0]+1e-30), 0.25)
		copy(point, d.trial)
		d.look(point)
		d.linearise(point)
	}
}

func (d *descent) look(point []float64) {
	d.objective.at(point)
	d.constraints.at(point)
}

// value is entry k of values at the point that was last looked at.
func (d *descent) value(k int, point []float64) float64 {
	if k == 0 {
		return d.objective.predict(0) + floats.Dot(d.tilt, point)
	}
	return d.constraints.predict(k-1) + d.margin
}

// merit is the objective with the price of the violations.
func (d *descent) merit(value func(k int) float64) float64 {
	merit := value(0)
	for k := 1; k < len(d.values); k++ {
		// A constraint that has no price yet must not be broken for free.
		merit += max(d.prices[k], 0.1*d.norms[0]/(d.norms[k]+1e-30)) * max(value(k), 0)
	}
	return merit
}

// linearise finds the values and slopes at the point that was last looked at.
func (d *descent) linearise(point []float64) {
	for k := range d.values {
		d.values[k] = d.value(k, point)
		slope := d.slopes.Row(k)
		if k == 0 {
			d.objective.gradient(slope, 0, point)
			floats.Add(slope, d.tilt)
		} else {
			d.constraints.gradient(slope, k-1, point)
		}
		floats.Mul(slope, d.units)
		d.norms[k] = math.Sqrt(floats.Dot(slope, slope))
	}
}

// sumPull weighs the objective as given, and the constraints by their multipliers.
func (d *descent) sumPull(weight float64) {
	floats.ScaleTo(d.pull, weight, d.slopes.Row(0))
	for k := 1; k < len(d.values); k++ {
		floats.AddScaled(d.pull, d.multipliers[k], d.slopes.Row(k))
	}
}

// plan solves a step's quadratic program by Hildreth's method, one multiplier at a time.
// It writes step and trial, and returns the step's longest coordinate, which is at most reach.
func (d *descent) plan(point []float64, weight, rate, reach float64) float64 {
	for j, unit := range d.units {
		d.least[j], d.most[j] = 0, 0
		if unit > 0 {
			d.least[j], d.most[j] = max((d.lower[j]-point[j])/unit, -reach), min((d.upper[j]-point[j])/unit, reach)
		}
	}
	d.sumPull(weight)
	d.follow(rate)
	for range maxSweeps {
		largest := 0.0
		for k := 1; k < len(d.values); k++ {
			slope, norm := d.slopes.Row(k), d.norms[k]+1e-30
			wanted := d.multipliers[k] + (d.values[k]+floats.Dot(slope, d.step))/(rate*norm*norm)
			change := min(max(wanted, 0), maxPrice*(d.norms[0]+1e-30)/norm) - d.multipliers[k]
			if change != 0 {
				d.multipliers[k] += change
				floats.AddScaled(d.pull, change, slope)
				d.follow(rate)
				largest = max(largest, math.Abs(change)*rate*norm)
			}
		}
		if largest < leastMove/10 {
			break
		}
	}
	for j, step := range d.step {
		d.trial[j] = point[j] + step*d.units[j]
	}
	return floats.Norm(d.step, math.Inf(1))
}

// follow sets the step against the pull, within its limits.
func (d *descent) follow(rate float64) {
	for j, pull := range d.pull {
		step := -rate * pull
		if !(step > d.least[j]) {
			step = d.least[j]
		} else if step > d.most[j] {
			step = d.most[j]
		}
		d.step[j] = step
	}
}
