package surrogate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// radiusSpread is the deviation of the logarithm of a proposal's radius.
	radiusSpread = 0.7
	// exploitChance of the proposals descend the models. The others are the best of so many random candidates.
	exploitChance, candidates = 0.8, 24
	descentSteps              = 20
	// A descent's objective is tilted at random by so many of the model's standard deviations across the region.
	tiltDoubts = 2
	// shortChance of the descents stop short of the cube's faces.
	shortChance = 0.5
	// Neighbours that are tried on the models: many where all is discrete, and few where each takes a descent.
	latticeHops, mixedHops = 150, 4
)

// A promise is what the models say of a place.
type promise struct{ violation, value float64 }

// hopeless is the promise of a place that must not be proposed.
var hopeless = promise{math.Inf(1), math.Inf(1)}

func (p promise) beats(other promise) bool {
	return p.violation < other.violation || p.violation == other.violation && p.value < other.value
}

// choose finds the next place of a batch. The first is the models' best in the region. The
// others vary the region's size and take chances, so that the batch also teaches the models.
func (s *Search) choose(first bool) {
	radius := s.radius
	if !first {
		radius *= math.Exp(radiusSpread * s.rng.Normal())
	}
	if s.cube.reals == 0 {
		// A region within one value of each coordinate would hold nothing new.
		radius = max(radius, 3*s.rng.Exponential()*min(floats.Min(s.stretches), 0.05))
	}
	if first || s.rng.Float64() < exploitChance {
		if s.exploit(radius, first) {
			return
		}
	}
	s.explore(radius, candidates, s.rng.Exponential())
}

// judge gives the promise of a place, with each model so many standard deviations more hopeful than its mean.
func (s *Search) judge(place []float64, hope float64) (p promise) {
	s.objective.at(place)
	s.constraints.at(place)
	p.value = s.objective.predict(0)
	allowance := 0.0
	if hope != 0 {
		p.value -= hope * s.objective.doubt()
		allowance = hope * s.constraints.doubt()
	}
	for k := range s.constraints.outputs {
		p.violation += max(s.constraints.predict(k)-allowance, 0)
	}
	return p
}

// explore chooses the most promising of so many random places within the radius.
func (s *Search) explore(radius float64, count int, hope float64) {
	best := hopeless
	for k := range count {
		s.draw(s.candidate, radius)
		p := s.judge(s.candidate, hope)
		if k == 0 {
			copy(s.chosen, s.candidate)
		}
		if p.beats(best) && s.worthTrying(s.candidate) {
			best = p
			copy(s.chosen, s.candidate)
		}
	}
}

// draw writes a random place near the centre. Among many coordinates it changes only a few.
func (s *Search) draw(place []float64, radius float64) {
	const usualChanges = 6
	centre := s.place(s.centre)
	copy(place, centre)
	share := usualChanges * s.rng.Exponential() / float64(s.dim)
	always := s.rng.IntN(s.dim)
	for j, u := range centre {
		if j == s.held || j != always && s.rng.Float64() > share {
			continue
		}
		side := radius * s.shape[j]
		if s.cube.gaps[j] == 0 {
			place[j] = s.cube.snap(j, u+0.6*side*s.rng.Normal())
		} else if s.rng.Float64() < side {
			place[j] = s.cube.snap(j, s.rng.Float64())
		}
	}
	if s.cube.lattice != nil && (slices.Equal(place, centre) || s.rng.Float64() < 0.25) {
		s.hop(place)
	}
}

// hop moves one discrete coordinate, or now and then a few.
func (s *Search) hop(place []float64) {
	s.cube.move(place, s.rng)
	for s.rng.Float64() < 0.5 {
		s.cube.move(place, s.rng)
	}
	if s.held >= 0 {
		place[s.held] = s.place(s.centre)[s.held]
	}
}

// exploit chooses the models' best place within the radius, and says whether that is worth trying.
// It descends as if integers were continuous, rounds them, and then tries their neighbours.
func (s *Search) exploit(radius float64, first bool) bool {
	copy(s.chosen, s.place(s.centre))
	tilt, short, caution := 0.0, 0.0, 0.5
	if !first {
		s.explore(radius, 4, 0)
		s.objective.at(s.chosen)
		tilt, caution = tiltDoubts*s.objective.doubt(), 2*s.rng.Float64()
		// Outputs often blow up at a face, which models do not foresee.
		if s.rng.Float64() < shortChance {
			short = s.rng.Float64()
		}
	}
	s.aim(radius, tilt, short)
	s.descent.run(s.chosen, descentSteps)
	s.round()
	best := s.settle(s.chosen, caution)
	if !s.worthTrying(s.chosen) {
		best = hopeless
	}
	for range s.hops() {
		copy(s.candidate, s.chosen)
		s.hop(s.candidate)
		if p := s.settle(s.candidate, caution); p.beats(best) && s.worthTrying(s.candidate) {
			best = p
			copy(s.chosen, s.candidate)
		}
	}
	return best != hopeless
}

// aim prepares a descent from the chosen place. It keeps that share of the centre's distance from each face.
func (s *Search) aim(radius, tilt, short float64) {
	d := s.descent
	d.margin = 0
	for j, u := range s.place(s.centre) {
		side := min(radius*s.shape[j], 1)
		d.lower[j] = min(max(u-side, short*u), s.chosen[j])
		d.upper[j] = max(min(u+side, 1-short*(1-u)), s.chosen[j])
		d.tilt[j] = tilt * s.rng.Normal() / (side * math.Sqrt(float64(s.dim)))
		d.units[j] = side
		if s.cube.gaps[j] > 0 || j == s.held {
			d.units[j] = 0
		}
	}
}

// round moves the chosen place's discrete coordinates up or down at random, and holds them in later descents.
func (s *Search) round() {
	for j, u := range s.chosen {
		if s.cube.discrete(j) {
			// One that has hardly left the centre's value is likely to go back to it.
			width := 0.99 * min(s.stretches[j], 2*math.Abs(u-s.place(s.centre)[j]))
			s.chosen[j] = s.cube.snap(j, u+width*(s.rng.Float64()-0.5))
			s.descent.units[j] = 0
		}
	}
}

func (s *Search) hops() int {
	switch s.cube.reals {
	case s.dim:
		return 0
	case 0:
		return latticeHops
	}
	return mixedHops
}

// settle suits the continuous coordinates of a place to its discrete ones, and
// keeps so many standard deviations of their models inside the constraints.
func (s *Search) settle(place []float64, caution float64) promise {
	const steps = 5
	if s.cube.reals > 0 && (s.cube.lattice != nil || len(s.constraints.outputs) > 0) {
		s.constraints.at(place)
		s.descent.margin = caution * s.constraints.doubt()
		s.descent.run(place, steps)
	}
	return s.judge(place, 0)
}

// worthTrying refuses a place that is almost one already tried or proposed, or whose nearest point failed.
func (s *Search) worthTrying(place []float64) bool {
	if s.cube.lattice != nil {
		s.cube.export(s.point, place)
		if s.cube.lattice.Tried(s.point) {
			return false
		}
	}
	// Squared distances, as shares of that from the centre.
	const nearPending, nearTried = 1e-2, 1e-4
	fromCentre := s.cube.distance(place, s.place(s.centre), s.units)
	if s.cube.reals > 0 {
		for other := range slices.Chunk(s.pending, s.dim) {
			if s.cube.distance(place, other, s.units) <= nearPending*fromCentre {
				return false
			}
		}
	}
	nearest, failed := fromCentre, false
	for i, value := range s.values {
		if distance := s.cube.distance(place, s.place(i), s.units); distance < nearest {
			nearest, failed = distance, math.IsInf(value, 1)
		}
	}
	return !failed && (s.cube.reals == 0 || nearest > nearTried*fromCentre && nearest > 1e-12)
}
