package optimizers

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/search"
)

// This file has what every searcher does on a space with a guess or with discrete coordinates.

// moveChance is the share of points that get a neighbouring value in one discrete coordinate.
// A population that agrees on a value could otherwise never leave it.
const moveChance = 0.1

// stallPatience is how many points without a better value show that a search has stalled.
func stallPatience(population, dim int) int { return max(20*population, 50*dim) }

// startBox is where a fresh start draws its points. Only the first stays near a guess.
func (s *searcher) startBox() search.Box {
	if s.guessed {
		return s.space.Box
	}
	return s.space.Start
}

// guessing says that the space's guess is still to be tried.
func (s *searcher) guessing() bool { return s.space.Guess != nil && !s.guessed }

// lead makes the guess the first point of a run, and returns the other points.
func (s *searcher) lead(points []float64) []float64 {
	if !s.guessing() {
		return points
	}
	s.guessed = true
	copy(points, s.space.Guess)
	if s.lattice != nil {
		s.lattice.Note(s.space.Guess)
	}
	return points[s.dim:]
}

// offer makes a batch of points, which it may change: the guess leads the first batch, some points get another
// discrete value, and none repeats a design if that is easily avoided. The optimizer learns from them as they are then.
func (s *searcher) offer(points []float64) Batch {
	free := s.lead(points)
	if s.lattice == nil {
		return Batch{Points: points}
	}
	for point := range slices.Chunk(free, s.dim) {
		if s.age > 0 && s.rng.Float64() < moveChance {
			s.lattice.Move(point, s.rng)
		}
		if !s.space.Noisy {
			s.lattice.Renew(point, s.rng)
		}
	}
	return Batch{Points: points}
}

// stalls says that the search ends by observeGains. Equal values say nothing among discrete coordinates:
// they are common long before the end, and offer sees to it that some values differ even then.
// Under noise, no gain for a while says nothing either.
func (s *searcher) stalls() bool { return s.lattice != nil && !s.space.Noisy }

// observeGains counts the values since the best of this start last fell.
func (s *searcher) observeGains(values []float64) {
	s.onLevel += len(values)
	if best := values[lowest(values)]; best < s.level && s.gained(s.level, best, len(values)) {
		s.level, s.onLevel = best, 0
	}
}

// centre writes the mean of some points, with the commonest of each choice, and says whether the search has begun.
func (s *searcher) centre(centre, points []float64) bool {
	clear(centre)
	for point := range slices.Chunk(points, s.dim) {
		floats.AddScaled(centre, float64(s.dim)/float64(len(points)), point)
	}
	for j := range s.space.Variables {
		if v := &s.space.Variables[j]; v.Choices != nil {
			votes := make([]float64, len(v.Choices))
			for point := range slices.Chunk(points, s.dim) {
				votes[int(v.Value(point[j]))]++
			}
			centre[j] = v.Coordinate(float64(floats.MaxIdx(votes)))
		}
	}
	s.space.Clip(centre) // against rounding
	return s.age > 0
}
