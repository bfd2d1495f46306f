package search

import (
	"math"
	"slices"
)

// A Variable is one parameter of a design. It has a range or choices. Optimizers
// search a coordinate for it, and Value is the one mapping from that to its value.
type Variable struct {
	// Name is empty for a coordinate of plain bounds.
	Name string
	// Lower and Upper are the range, ends included. With choices they are the first and the last index.
	Lower, Upper float64
	// Integer allows whole numbers only. Log spreads the search evenly over the orders of magnitude.
	Integer, Log bool
	// Choices are strings, booleans, ints and float64s, in no order. The variable's value is an index into them.
	Choices []any
	// Start, if not nil, is the value that a search begins with.
	Start *float64
}

// Fixed says that the variable has one value, and so no coordinate.
func (v *Variable) Fixed() bool { return v.Lower == v.Upper }

// Discrete says that its values are whole numbers, each of which a stretch of its coordinate stands for.
func (v *Variable) Discrete() bool { return v.Integer || v.Choices != nil }

// Limits are those of its coordinate. The first and the last whole number get a whole stretch too.
func (v *Variable) Limits() (lower, upper float64) {
	if v.Discrete() {
		return v.Coordinate(v.Lower - 0.5), v.Coordinate(v.Upper + 0.5)
	}
	return v.Coordinate(v.Lower), v.Coordinate(v.Upper)
}

// Coordinate is where a value lies in the search space.
func (v *Variable) Coordinate(value float64) float64 {
	if v.Log {
		return math.Log10(value)
	}
	return value
}

// Value is what a coordinate stands for.
func (v *Variable) Value(coordinate float64) float64 {
	value := coordinate
	if v.Log {
		value = v.fromLog(coordinate)
	}
	if v.Discrete() {
		value = math.Floor(value + 0.5)
	}
	return min(max(value, v.Lower), v.Upper)
}

// fromLog gives the values that the user wrote exactly, which a power of their logarithm need not be.
func (v *Variable) fromLog(coordinate float64) float64 {
	for _, written := range [...]*float64{v.Start, &v.Lower, &v.Upper} {
		if written != nil && coordinate == v.Coordinate(*written) {
			return *written
		}
	}
	return math.Pow(10, coordinate)
}

// Typed gives a value as the user knows it: a choice, an int or a float64.
func (v *Variable) Typed(value float64) any {
	switch {
	case v.Choices != nil:
		return v.Choices[int(value)]
	case v.Integer:
		return int(value)
	}
	return value
}

// Variables are a problem's parameters. A design has a value for each of them, and
// a point a coordinate for each that is not fixed.
type Variables []Variable

// AnyDiscrete says that one of them is an integer or a choice.
func (vs Variables) AnyDiscrete() bool {
	return slices.ContainsFunc(vs, func(v Variable) bool { return v.Discrete() })
}

// Space returns the space of their points.
func (vs Variables) Space() Space {
	var space Space
	started := false
	for _, v := range vs {
		if v.Fixed() {
			continue
		}
		lower, upper := v.Limits()
		space.Lower, space.Upper = append(space.Lower, lower), append(space.Upper, upper)
		space.Variables = append(space.Variables, v)
		started = started || v.Start != nil
	}
	space.Start = space.Box
	if started {
		space.centre()
	}
	return space
}

// centre puts Guess at the variables' starts, or in the middle for those that have none, and Start around it.
func (s *Space) centre() {
	// reach is how far Start extends to each side of a start, as a share of the range.
	const reach = 0.25
	s.Start = Box{}
	for i, v := range s.Variables {
		lower, upper := s.Lower[i], s.Upper[i]
		guess := lower/2 + upper/2
		if v.Start != nil {
			guess = v.Coordinate(*v.Start)
		}
		if v.Start != nil && v.Choices == nil {
			side := reach * (upper - lower)
			if v.Integer {
				side = max(side, v.Coordinate(*v.Start+1)-guess) // or few values would leave only the start
			}
			lower, upper = max(lower, guess-side), min(upper, guess+side)
		}
		s.Guess = append(s.Guess, guess)
		s.Start.Lower, s.Start.Upper = append(s.Start.Lower, lower), append(s.Start.Upper, upper)
	}
}

// AppendDesign appends the design that a point stands for.
func (vs Variables) AppendDesign(design, point []float64) []float64 {
	for i := range vs {
		v := &vs[i]
		if v.Fixed() {
			design = append(design, v.Lower)
			continue
		}
		design = append(design, v.Value(point[0]))
		point = point[1:]
	}
	return design
}
