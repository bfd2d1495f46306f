// Package surrogate searches a space by models of the objective and of each constraint. The models are Gaussian
// processes through the points near the best one, and are trusted within a region around it, as in TuRBO (Eriksson
// and others, 2019). A search whose region has shrunk away starts afresh. Its work for a point is bounded.
package surrogate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/random"
	"msnsweep/optimizers/internal/mixed"
	"msnsweep/search"
)

const (
	// A search remembers maxPoints, and models maxModelled of them. Its first model waits for at most maxSurvey.
	maxPoints, maxModelled, maxSurvey = 400, 96, 24
	// maxOutput keeps the squares of outputs finite.
	maxOutput = 1e150
)

// A Search proposes batches of points and learns from their outputs.
type Search struct {
	// Safeguards, set before the first batch, has it home in on the few points that
	// did not fail, and polish a new best place whatever constant is in the values.
	Safeguards bool

	cube        *cube
	rng         *random.Source
	dim         int
	noisy       bool
	objective   *model
	constraints *model
	descent     *descent

	// These have a row for each point since the last start: its place in the cube,
	// the value that ranks it (+Inf if it failed), and its outputs, of which there are width.
	places, values, outputs []float64
	width                   int
	// centre is the row of the best of them. estimate is a running mean of the places that the models held best.
	centre   int
	estimate []float64
	// radius is half the trust region's typical width, or 0 before the first model. shape multiplies it.
	radius float64
	shape  []float64
	// start is the part of the cube that the first points are drawn from.
	start search.Box
	// held is a discrete coordinate that this search may not change, or -1.
	held int
	// best is the place of the lowest value of all searches, and record that value.
	// rival is what the record was when this search began.
	best          []float64
	record, rival float64

	// near lists the rows that are modelled, and valued those of them that the objective gave a value for.
	near, valued []int
	// pending holds the places proposed for this batch.
	pending []float64
	// Scratch space.
	modelled                        [][]float64
	column, usual, units, stretches []float64
	candidate, chosen, point        []float64
}

// New returns a search that begins in the space's start box. It notes its proposals in the lattice, which may be nil.
func New(space search.Space, lattice *mixed.Lattice, rng *random.Source) *Search {
	dim := space.Dim()
	vector := func() []float64 { return make([]float64, dim) }
	s := &Search{
		cube: newCube(space, lattice), rng: rng, dim: dim, noisy: space.Noisy, width: 1 + space.Constraints,
		shape: slices.Repeat([]float64{1}, dim), start: search.Box{Lower: vector(), Upper: vector()},
		held: -1, estimate: vector(), best: vector(), record: math.Inf(1), rival: math.Inf(1),
		usual: vector(), units: vector(), stretches: vector(), candidate: vector(), chosen: vector(), point: vector(),
	}
	s.objective, s.constraints = newModel(s.cube.gaps), newModel(s.cube.gaps)
	s.descent = newDescent(s.objective, s.constraints, dim)
	for j := range dim {
		s.start.Lower[j] = s.cube.place(j, space.Start.Lower[j])
		s.start.Upper[j] = s.cube.place(j, space.Start.Upper[j])
	}
	return s
}

// Memory estimates the bytes that a search holds, with batches of that size.
func Memory(dim, batch int) int64 { return 1<<20 + 12*int64(dim)*int64(2*maxPoints+2*batch) }

func (s *Search) place(i int) []float64 { return s.places[i*s.dim:][:s.dim] }

// Propose fills points.
func (s *Search) Propose(points []float64) {
	s.pending = s.pending[:0]
	if !s.ready() {
		s.survey(points)
		return
	}
	s.fit()
	for point := range slices.Chunk(points, s.dim) {
		s.choose(len(s.pending) == 0)
		s.offer(point, s.chosen)
	}
}

// offer writes the point at a place, and notes it.
func (s *Search) offer(point, place []float64) {
	s.pending = append(s.pending, place...)
	s.cube.export(point, place)
	if s.cube.lattice != nil {
		s.cube.lattice.Renew(point, s.rng)
	}
}

// ready says that there are points enough for a first model.
func (s *Search) ready() bool { return s.scored() >= min(2*s.dim+2, maxSurvey) }

// scored counts the points that did not fail.
func (s *Search) scored() (scored int) {
	for _, value := range s.values {
		if !math.IsInf(value, 1) {
			scored++
		}
	}
	return scored
}

// survey fills points with a Latin hypercube of the start box, or of the surroundings of a rare success.
func (s *Search) survey(points []float64) {
	n, reach, margin := len(points)/s.dim, s.surveyReach(), s.surveyMargin()
	for j := range s.dim {
		lower, upper := s.start.Lower[j], s.start.Upper[j]
		if margin > 0 && j != s.held {
			lower, upper = max(lower-margin, 0), min(upper+margin, 1)
		}
		if reach < 1 && j != s.held {
			u := s.place(s.centre)[j]
			side := max(reach, s.cube.stretch(j, u))
			lower, upper = max(u-side, 0), min(u+side, 1)
		}
		for i := range n {
			other := s.rng.IntN(i + 1)
			points[i*s.dim+j] = points[other*s.dim+j]
			share := (float64(i) + s.rng.Float64()) / float64(n)
			points[other*s.dim+j] = lower + share*(upper-lower)
		}
	}
	for point := range slices.Chunk(points, s.dim) {
		s.offer(point, point)
	}
}

// surveyMargin is how far beyond the start box a survey looks. It grows for as long as every point fails.
func (s *Search) surveyMargin() float64 {
	const pointsPerCoordinate = 20 // until it spans the cube
	if !s.Safeguards || s.scored() > 0 {
		return 0
	}
	return float64(len(s.values)) / float64(pointsPerCoordinate*s.dim)
}

// surveyReach is how far from the centre a survey looks. Where most points
// have failed, that is to the third nearest failure, and otherwise 1.
func (s *Search) surveyReach() float64 {
	const failures = 3
	scored := s.scored()
	if !s.Safeguards || scored == 0 || len(s.values)-scored < failures*scored {
		return 1
	}
	s.column = s.column[:0]
	for i, value := range s.values {
		if math.IsInf(value, 1) {
			s.column = append(s.column, floats.Distance(s.place(i), s.place(s.centre), math.Inf(1)))
		}
	}
	slices.Sort(s.column)
	return s.column[failures-1]
}

// Learn takes points and the values that rank them, whoever proposed them.
// With constraints, outputs has each point's own value and then its constraints.
func (s *Search) Learn(points, values, outputs []float64) {
	before := s.centre
	for i, value := range values {
		own := values[i : i+1]
		if s.width > 1 {
			own = outputs[i*s.width:][:s.width]
		}
		s.remember(points[i*s.dim:][:s.dim], value, own)
	}
	if s.radius > 0 {
		s.resize(before, len(values))
		if s.finished() {
			s.restart()
		}
	}
	s.forget()
}

func (s *Search) remember(point []float64, value float64, outputs []float64) {
	for j, x := range point {
		s.places = append(s.places, s.cube.in(j, x))
	}
	for k, output := range outputs {
		if math.IsNaN(output) || math.IsInf(output, 0) {
			output = math.NaN()
			// An infeasible point needs no value of its own.
			if k > 0 || value < search.Infeasible {
				value = math.Inf(1)
			}
		}
		s.outputs = append(s.outputs, min(max(output, -maxOutput), maxOutput))
	}
	s.values = append(s.values, value)
	last := len(s.values) - 1
	// A tie moves the centre, so that it drifts over plateaus.
	if value <= s.values[s.centre] {
		s.centre = last
	}
	if value < s.record {
		s.record = value
		copy(s.best, s.place(last))
	}
}

// forget drops the oldest points beyond maxPoints, but for the centre.
func (s *Search) forget() {
	excess, kept := len(s.values)-maxPoints, 0
	if excess <= 0 {
		return
	}
	centre := s.centre
	for i, value := range s.values {
		if i < excess && i != centre {
			continue
		}
		if i == centre {
			s.centre = kept
		}
		s.values[kept] = value
		copy(s.place(kept), s.place(i))
		copy(s.outputs[kept*s.width:][:s.width], s.outputs[i*s.width:])
		kept++
	}
	s.places, s.values, s.outputs = s.places[:kept*s.dim], s.values[:kept], s.outputs[:kept*s.width]
}

// Recommend writes the point that the latest models held best, and says whether there were any.
func (s *Search) Recommend(point []float64) bool {
	if s.radius > 0 {
		s.cube.export(point, s.estimate)
	}
	return s.radius > 0
}

// State returns pointers to all that changes from one Learn to the next, as search.SaveState takes them.
func (s *Search) State() []any {
	fields := []any{
		&s.places, &s.values, &s.outputs, &s.centre, &s.estimate, &s.radius, &s.shape,
		&s.start.Lower, &s.start.Upper, &s.held, &s.best, &s.record, &s.rival,
	}
	return slices.Concat(fields, s.objective.state(), s.constraints.state())
}
