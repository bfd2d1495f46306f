package optimizers

import (
	"math"

	"msnsweep/param"
)

// leastDamage is the floor of p = 1 - integrity. At 0, equation 2 selects no weight.
const leastDamage = 0.01

// An integritySchedule decides how far probes and blends stray from their anchors.
type integritySchedule struct {
	lr, lambda, alpha, beta float64
	minEntropy, step, full  float64
	patience                int
	expansion, maxExpansion float64

	integrity float64
	// stalled counts the steps in a row without enough improvement.
	stalled int
	// growth is what radial expansion has multiplied lr and alpha by.
	growth float64
}

func newIntegritySchedule(p param.Values) integritySchedule {
	return integritySchedule{
		lr: p.Float("lr"), lambda: p.Float("lambda"), alpha: p.Float("alpha"), beta: p.Float("beta"),
		minEntropy: p.Float("min_entropy"), step: p.Float("step"), full: p.Float("integrity"),
		patience: p.Int("patience"), expansion: p.Float("expansion"), maxExpansion: p.Float("max_expansion"),
		integrity: p.Float("integrity"), growth: 1,
	}
}

func (s *integritySchedule) damage() float64 { return max(1-s.integrity, leastDamage) }

// radius is equation 1, the deviation of a probe's noise.
func (s *integritySchedule) radius() float64 {
	return (math.Tanh(s.lambda*s.damage()-2.5) + 1) * s.lr * s.growth
}

// fraction is equation 2, the share of the weights that change.
func (s *integritySchedule) fraction() float64 {
	return min(s.alpha*s.growth, 1) / (1 + s.beta/s.damage())
}

// judge compares a step's best value with the best before it, and says whether to backtrack.
func (s *integritySchedule) judge(before, now float64) (backtrack bool) {
	if now < before && (math.IsInf(before, 1) || before-now >= s.minEntropy*math.Abs(before)) {
		s.stalled = 0
		return false
	}
	s.integrity = max(s.integrity-s.step, 0)
	s.stalled++
	if s.stalled != s.patience {
		return false
	}
	s.integrity, s.stalled = s.full, 0
	return true
}

// expand widens the search while anchors are missing, and undoes that once none is.
func (s *integritySchedule) expand(anchorsMissing bool) {
	if anchorsMissing {
		s.growth = min(s.growth*(1+s.expansion), s.maxExpansion)
	} else {
		s.growth = 1
	}
}
