package surrogate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/search"
)

const (
	// The radius is a share of the cube. A search may end below coarseRadius, and must at finestRadius.
	maxRadius, firstRadius, coarseRadius, finestRadius = 0.8, 0.4, 3e-3, 1e-9
	// fineRadius is about where the values around a smooth minimum agree to ten digits.
	fineRadius = 1e-6
	// maxShape is how many times longer or shorter than the radius a side of the region may be.
	maxShape = 5
	// A noisy search widens its region when more than this share of what its model sees is noise.
	tolerableNoise = 0.1
	// kickChance of the restarts are around the best place, and holdChance of those hold a discrete coordinate.
	kickChance, holdChance = 0.5, 0.7
)

// startWidth is the mean width of the start box.
func (s *Search) startWidth() float64 {
	return max((floats.Sum(s.start.Upper)-floats.Sum(s.start.Lower))/float64(s.dim), finestRadius)
}

// resize sets the radius by how a batch of that size has moved the centre from the row before.
func (s *Search) resize(before, count int) {
	// Without a gain, the radius halves in so many points.
	patience := 1.3 * float64(4+s.dim)
	if s.cube.reals == 0 {
		patience *= 3 // there is nothing to polish, and many neighbours to try
	}
	shrink := max(math.Exp2(-float64(count)/patience), 0.25)
	if s.noisy {
		if s.objective.noiseShare() > tolerableNoise {
			shrink = 1 / shrink
		}
		s.radius = min(s.radius*math.Sqrt(shrink), maxRadius)
		return
	}
	length := 0.0
	if s.values[s.centre] < s.values[before] {
		for j, u := range s.place(s.centre) {
			length = max(length, math.Abs(u-s.place(before)[j])/s.shape[j])
		}
	}
	s.radius = min(max(1.5*length, shrink*s.radius), s.radius/shrink, maxRadius)
}

// finished says that the search has no more to gain, or too little to matter beside the record.
func (s *Search) finished() bool {
	if s.radius > coarseRadius {
		return false
	}
	value := s.values[s.centre]
	if value >= search.Infeasible {
		return s.radius < coarseRadius*coarseRadius
	}
	// How much worse the nearest points are is about what is left to gain.
	if len(s.valued) < 2 {
		return s.radius < finestRadius
	}
	for i, other := range s.collect(0, s.valued) {
		s.column[i] = math.Abs(other - value)
	}
	slices.Sort(s.column)
	typical := s.column[len(s.column)/4]
	// Only a place that is clearly new is polished to the last digits.
	tolerance := 1e-5
	if value+typical < s.rival {
		tolerance = 1e-10
		if s.Safeguards && s.radius > fineRadius {
			tolerance = 0 // a constant in the values would pass for their last digits
		}
	}
	converged := s.cube.reals == 0 || s.radius < finestRadius || typical <= tolerance*math.Abs(value)
	return converged || value-typical > s.rival
}

// restart forgets all points. It begins anew in the whole cube, or around the best place. There it may hold a
// discrete coordinate at another value, which can pay only once the other coordinates have followed.
func (s *Search) restart() {
	s.places, s.values, s.outputs = s.places[:0], s.values[:0], s.outputs[:0]
	s.centre, s.radius = 0, 0
	s.rival = s.record
	reach := 1.0
	if s.rng.Float64() < kickChance {
		reach = 0.4 * math.Pow(0.1, s.rng.Float64())
	}
	for j, u := range s.best {
		side := max(reach, s.cube.stretch(j, u)*(0.5+reach))
		s.start.Lower[j], s.start.Upper[j] = max(u-side, 0), min(u+side, 1)
		s.shape[j] = 1
	}
	s.held = -1
	if lattice := s.cube.lattice; reach < 1 && lattice != nil && s.dim > 1 && s.rng.Float64() < holdChance {
		copy(s.candidate, s.best)
		s.held = s.cube.move(s.candidate, s.rng)
		s.start.Lower[s.held], s.start.Upper[s.held] = s.candidate[s.held], s.candidate[s.held]
	}
}
