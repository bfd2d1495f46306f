package surrogate

import (
	"math"

	"msnsweep/internal/random"
	"msnsweep/optimizers/internal/mixed"
	"msnsweep/search"
)

// maxLogRatio is the widest ratio of limits that is modelled by its logarithm. A
// wider range mostly means "above 0", and its user would have asked for a log scale.
const maxLogRatio = 1e5

// A cube maps a space onto the unit cube, in which the models live.
//
// A positive range is mapped by its logarithm: physical quantities are mostly products of powers, which that
// makes simple. All of a discrete value's stretch maps to one place.
type cube struct {
	space   search.Space
	lattice *mixed.Lattice // nil if nothing is discrete
	// lower and width are a coordinate's limits, after the logarithm where log is set.
	lower, width []float64
	log          []bool
	// gaps is the distance between the choices of a coordinate that has more than two, and 0 for the others.
	gaps []float64
	// reals counts the continuous coordinates.
	reals int
}

func newCube(space search.Space, lattice *mixed.Lattice) *cube {
	dim := space.Dim()
	c := &cube{
		space: space, lattice: lattice,
		lower: make([]float64, dim), width: make([]float64, dim), log: make([]bool, dim), gaps: make([]float64, dim),
	}
	for j := range dim {
		var v search.Variable
		if space.Variables != nil {
			v = space.Variables[j]
		}
		lower, upper := space.Lower[j], space.Upper[j]
		if lower > 0 && upper > 1.01*lower && upper < maxLogRatio*lower && !v.Log {
			c.log[j] = true
			lower, upper = math.Log(lower), math.Log(upper)
		}
		c.lower[j], c.width[j] = lower, upper-lower
		if len(v.Choices) > 2 {
			c.gaps[j] = 1 / float64(len(v.Choices))
		}
		if !v.Discrete() {
			c.reals++
		}
	}
	return c
}

func (c *cube) discrete(j int) bool { return c.lattice != nil && c.space.Variables[j].Discrete() }

// place is where x of coordinate j lies in the cube, whatever value it stands for.
func (c *cube) place(j int, x float64) float64 {
	if c.width[j] == 0 {
		return 0
	}
	if c.log[j] {
		x = math.Log(x)
	}
	return min(max((x-c.lower[j])/c.width[j], 0), 1)
}

// in is where the value that x of coordinate j stands for lies in the cube.
func (c *cube) in(j int, x float64) float64 {
	if c.discrete(j) {
		v := &c.space.Variables[j]
		x = v.Coordinate(v.Value(x))
	}
	return c.place(j, x)
}

// out is the inverse of place. The cube's faces give the limits exactly.
func (c *cube) out(j int, u float64) float64 {
	if u >= 1 {
		return c.space.Upper[j]
	} else if !(u > 0) {
		return c.space.Lower[j]
	}
	x := c.lower[j] + u*c.width[j]
	if c.log[j] {
		x = math.Exp(x)
	}
	return min(max(x, c.space.Lower[j]), c.space.Upper[j])
}

// export writes the point of the space that a place in the cube stands for.
func (c *cube) export(point, place []float64) {
	for j, u := range place {
		point[j] = c.out(j, u)
	}
}

// snap moves u of coordinate j to the place of its value.
func (c *cube) snap(j int, u float64) float64 {
	if c.discrete(j) {
		return c.in(j, c.out(j, u))
	}
	return min(max(u, 0), 1)
}

// stretch is about the distance from the value at u to its neighbours, or 0 if coordinate j is continuous.
func (c *cube) stretch(j int, u float64) float64 {
	if !c.discrete(j) {
		return 0
	}
	x := c.out(j, u)
	half := c.lattice.Stretch(j, x) / 2
	return c.place(j, min(x+half, c.space.Upper[j])) - c.place(j, max(x-half, c.space.Lower[j]))
}

// move gives one discrete coordinate a neighbouring value, and says which.
func (c *cube) move(place []float64, rng *random.Source) int {
	j := c.lattice.Coordinates[rng.IntN(len(c.lattice.Coordinates))]
	place[j] = c.in(j, c.lattice.Neighbour(j, c.out(j, place[j]), rng))
	return j
}

// distance is the squared one between two places, with each coordinate in its own unit.
func (c *cube) distance(a, b, units []float64) (sum float64) {
	for j, unit := range units {
		offset := a[j] - b[j]
		if c.gaps[j] > 0 && offset != 0 {
			offset = c.gaps[j]
		}
		sum += offset * offset / (unit * unit)
	}
	return sum
}
