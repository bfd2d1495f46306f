package optimizers

import "math"

// This file has how a searcher finds that its search is over. There are three signs: its values agree, its points
// have come together, and it has stopped gaining. Each misleads by itself, so under safeguards it takes two.

// review shows a batch to the watch, and returns the values to learn from.
func (s *searcher) review(points, values []float64) []float64 {
	if s.watch == nil || !s.watch.note(points, values) {
		return values
	}
	return s.watch.grade(points, values)
}

// failed says that a value which was reviewed tells nothing of the objective.
func (s *searcher) failed(value float64) bool {
	return math.IsInf(value, 0) || s.watch != nil && s.watch.failed(value)
}

// gained says that the best value has changed by more than rounding, in the last batch of that size.
func (s *searcher) gained(before, now float64, batch int) bool {
	if s.watch != nil {
		return s.watch.idle < batch
	}
	return !indistinguishable(before, now)
}

// observe takes the points that the search now stands on, and their values.
func (s *searcher) observe(points, values []float64) {
	if s.stalls() {
		s.observeGains(values)
		return
	}
	if s.watch != nil {
		s.watch.locate(points)
	}
	s.observeLevel(values)
}

// observeLevel counts the latest values that differ by little more than rounding.
func (s *searcher) observeLevel(values []float64) {
	last := values[len(values)-1]
	if !indistinguishable(last, s.level) {
		s.level, s.onLevel = last, 0
	}
	for i := len(values) - 1; i >= 0; i-- {
		if !indistinguishable(values[i], s.level) {
			s.onLevel = len(values) - 1 - i
			return
		}
	}
	s.onLevel += len(values)
}

func indistinguishable(a, b float64) bool {
	return a == b || math.Abs(a-b) < 1e-12*math.Abs(b)
}

// givenUp is the onLevel of a search that has ended by a test of its own.
const givenUp = math.MaxInt32

// giveUp makes endStep treat the search as collapsed.
func (s *searcher) giveUp() { s.onLevel = givenUp }

// leastPatience is the fewest points in a row that make a sign.
const leastPatience = 100

// patience is how many values in a row must agree, or come without a gain where the search stalls.
func (s *searcher) patience() int {
	if s.stalls() {
		return stallPatience(s.size, s.dim)
	}
	return max(2*s.size, leastPatience)
}

// collapsed says that the search is over, given whether its values agree and how large a generation is.
func (s *searcher) collapsed(level bool, generation int) bool {
	if s.watch == nil {
		return level
	}
	enough := max(2*generation, leastPatience)
	together := s.watch.onSpot >= enough
	level = level || s.watch.ties >= enough
	stagnant := s.watch.idle >= stallPatience(generation, s.dim)
	// Under noise a lucky value stands for ever.
	return level && (together || stagnant) || together && stagnant && !s.space.Noisy
}

// blank says that every point of this start has failed. Nothing then beats another uniform sample.
func (s *searcher) blank() bool { return s.watch != nil && s.watch.blank() }

// restart makes the next step a fresh start.
func (s *searcher) restart() {
	s.age, s.onLevel = 0, 0
	if s.stalls() {
		s.level = math.Inf(1)
	}
	if s.watch != nil {
		s.watch.restart()
	}
}

// endStep restarts a search that has found nothing yet, and one that has collapsed unless that is turned off.
func (s *searcher) endStep() {
	s.age++
	if s.blank() || s.restarts && s.over() {
		s.restart()
	}
}

func (s *searcher) over() bool {
	level := s.onLevel >= s.patience()
	if s.stalls() || s.onLevel >= givenUp {
		return level
	}
	return s.collapsed(level, s.size)
}
