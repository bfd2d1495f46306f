package curves

import (
	"math"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/results/study"
)

// valueTargets is how many targets are taken from the runs' own values: as many as lie between 100 and 1e-8.
const valueTargets = 10*TargetsPerDecade + 1

// A Scale is the targets and the costs over which all the runs on a problem have their areas measured.
type Scale struct {
	// targets ascend, and are in the terms of Cell.Badness.
	targets []float64
	cost    study.Cost
	horizon float64
	// noisy runs have a value only at their end.
	noisy bool
}

// NewScale measures up to a horizon. With a known optimum the targets are those of the runtime distributions.
func NewScale(p *study.Problem, cost study.Cost, horizon float64) *Scale {
	s := &Scale{cost: cost, horizon: horizon, noisy: slices.ContainsFunc(p.Cells, (*study.Cell).IsNoisy)}
	first := p.Cells[0]
	if !first.HasOptimum() {
		s.targets = quantileTargets(p)
		return s
	}
	s.targets = targetsOf(first)
	if !first.IsObjective() {
		return s
	}
	// A user's objective may be on a scale at which most runs reach none of those.
	if own := quantileTargets(p); len(own) > 0 && own[len(own)/2] > s.targets[len(s.targets)-1] {
		s.targets = own
	}
	return s
}

// quantileTargets are evenly spaced among the runs' final values, so they depend on neither the unit nor
// the offset of the objective. What a run achieved beyond the problem's own target does not count.
func quantileTargets(p *study.Problem) []float64 {
	var finals []float64
	for _, cell := range p.Cells {
		for i := range cell.Runs {
			if run := &cell.Runs[i]; !math.IsNaN(run.Best) {
				finals = append(finals, cell.Shortfall(run))
			}
		}
	}
	slices.Sort(finals)
	if len(finals) <= valueTargets {
		return finals
	}
	chosen := make([]float64, valueTargets)
	for i := range chosen {
		chosen[i] = finals[i*(len(finals)-1)/(valueTargets-1)]
	}
	return chosen
}

// Area is the share of the targets that a run has reached, averaged over the logarithm of the cost
// from 1 to the end of the horizon's own step or evaluation. It is 1 for a run that reaches all at once.
func (s *Scale) Area(cell *study.Cell, run *study.Run, trace []results.Improvement) float64 {
	if math.IsNaN(run.Best) {
		return 0
	}
	area, unreached := 0.0, len(s.targets)
	reach := func(badness, cost float64) {
		before := unreached
		for unreached > 0 && badness <= s.targets[unreached-1] {
			unreached--
		}
		if unreached < before && cost <= s.horizon {
			area += float64(before-unreached) * (1 - math.Log(max(1, cost))/math.Log(s.horizon+1))
		}
	}
	end := s.cost.Of(run)
	if s.noisy {
		trace, end = nil, 1 // when it found its design is not known, so only the score counts
		reach(cell.Badness(run, run.Best), end)
	}
	for _, at := range trace {
		if cost := s.cost.At(at); cost <= end {
			reach(cell.Badness(run, at.BestValue), cost)
		}
	}
	if run.Solved { // whatever rounding does to its gap
		reach(math.Inf(-1), end)
	}
	return area / float64(len(s.targets))
}
