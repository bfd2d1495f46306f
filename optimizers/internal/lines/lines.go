// Package lines minimises a sum of functions of one coordinate each, by a global search along every
// coordinate. It first tests whether the objective is such a sum. All points lie in the unit cube.
package lines

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/random"
)

const (
	// maxSamples is the most that a line takes.
	maxSamples = 300
	// coupling is the largest interaction of coordinates that passes the test, as a share of their effect.
	coupling = 1e-3
	// surprise is how far the lines' gains may be from adding up, as a share of their sum.
	surprise = 0.1
	// rounding is the share of a value that a difference of values may owe to arithmetic.
	rounding = 1e-14
)

// TestPoints is how many the test takes.
const TestPoints = 2

// A Stage is how far a search has come.
type Stage int32

// The stages, in their order.
const (
	Idle Stage = iota
	Testing
	Searching
	// Ended says that the objective is not separable, or that the lines are full.
	Ended
)

// combined marks the point that has the best of every line.
const combined = -1

// A Search moves one point. Its lines' samples stay valid when it does, as the coordinates do not interact.
type Search struct {
	Stage Stage

	rng   *random.Source
	point []float64
	value float64
	// other is the test's second point, and scale the size of the first values.
	other             []float64
	otherValue, scale float64
	lines             []line
	turn              int
	// asked has the line of each point of this round.
	asked []int
}

// New returns an idle search.
func New(dim int, rng *random.Source) *Search {
	return &Search{
		point: make([]float64, dim), value: math.Inf(1), other: make([]float64, dim), otherValue: math.Inf(1),
		lines: make([]line, dim), rng: rng,
	}
}

// Consider shows an idle search some distant points. Once two have finite values, it is ready to test the best two.
func (s *Search) Consider(points, values []float64) {
	for i, value := range values {
		if value < s.otherValue {
			copy(s.other, points[i*len(s.other):])
			s.otherValue = value
		}
		if s.otherValue < s.value {
			s.point, s.other = s.other, s.point
			s.value, s.otherValue = s.otherValue, s.value
		}
	}
	if math.IsInf(s.otherValue, 1) {
		return
	}
	s.Stage = Testing
	s.scale = math.Abs(s.value)
	for j, x := range s.point {
		l := &s.lines[j]
		l.x, l.y = make([]float64, 0, maxSamples), make([]float64, 0, maxSamples)
		l.add(x, 0)
	}
}

// Propose writes up to as many points as there is room for, which is at least two, and counts them.
func (s *Search) Propose(points []float64) int {
	dim := len(s.point)
	if s.Stage == Testing {
		s.cross(points[:dim], points[dim:2*dim])
		return TestPoints
	}
	s.asked = s.asked[:0]
	gain := 0.0
	for j := range s.lines {
		x, y := s.lines[j].lowest()
		points[j] = x
		gain -= y
		s.lines[j].pending = s.lines[j].pending[:0]
	}
	if gain > 0 {
		s.asked = append(s.asked, combined)
	}
	for refusals := 0; len(s.asked)*dim < len(points) && refusals < dim; s.turn = (s.turn + 1) % dim {
		l := &s.lines[s.turn]
		x, ok := l.next(rounding * math.Abs(s.value))
		if !ok {
			refusals++
			continue
		}
		refusals = 0
		l.pending = append(l.pending, x)
		point := points[len(s.asked)*dim:][:dim]
		copy(point, s.point)
		point[s.turn] = x
		s.asked = append(s.asked, s.turn)
	}
	if len(s.asked) == 0 {
		s.Stage = Ended
	}
	return len(s.asked)
}

// cross exchanges half of the two points' coordinates. That keeps the sum of their values if none interact.
func (s *Search) cross(a, b []float64) {
	copy(a, s.point)
	copy(b, s.other)
	for j, left := 0, len(a)/2; left > 0; j++ {
		if s.rng.IntN(len(a)-j) < left {
			a[j], b[j] = b[j], a[j]
			left--
		}
	}
}

// Learn takes the last proposal with its values.
func (s *Search) Learn(points, values []float64) {
	if s.Stage == Testing {
		effect := max(math.Abs(values[0]-s.value), math.Abs(values[1]-s.value))
		interaction := (values[0] - s.value) + (values[1] - s.otherValue)
		s.Stage = Ended
		if math.Abs(interaction) < coupling*effect {
			s.Stage = Searching
		}
		return
	}
	dim, expected := len(s.point), 0.0
	for j := range s.lines {
		_, y := s.lines[j].lowest()
		expected += y
	}
	for k, j := range s.asked {
		if j == combined {
			continue
		}
		s.lines[j].add(points[k*dim+j], values[k]-s.value)
		if len(s.lines[j].x) >= maxSamples {
			s.Stage = Ended
		}
	}
	if s.asked[0] != combined {
		return
	}
	if math.Abs(values[0]-s.value-expected) > -surprise*expected+100*rounding*s.scale {
		s.Stage = Ended
		return
	}
	s.move(points[:dim], values[0])
}

func (s *Search) move(point []float64, value float64) {
	copy(s.point, point)
	s.value = value
	for j, x := range point {
		l := &s.lines[j]
		at, _ := slices.BinarySearch(l.x, x)
		floats.AddConst(-l.y[at], l.y)
	}
}

// State returns pointers to all that changes between rounds, as search.SaveState takes them.
func (s *Search) State() []any {
	fields := []any{&s.Stage, &s.point, &s.value, &s.other, &s.otherValue, &s.scale, &s.turn, &s.asked}
	for j := range s.lines {
		fields = append(fields, &s.lines[j].x, &s.lines[j].y)
	}
	return fields
}
