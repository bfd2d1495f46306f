package surrogate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/optimizers/internal/rank"
	"msnsweep/search"
)

const (
	// fitSteps is how many steps up the likelihood a batch takes.
	fitSteps = 3
	// usualLength is the kernel's, over the distance of most modelled points from the centre.
	usualLength = 3
	// estimateRate is the weight of the latest model in the estimate.
	estimateRate = 0.1
)

// fit models the points that are nearest to the centre.
func (s *Search) fit() {
	first := s.radius == 0
	if first {
		s.radius = firstRadius * s.startWidth()
	}
	s.gather()
	steps := fitSteps
	if first {
		s.objective.reset(s.usual)
		s.constraints.reset(s.usual)
		steps *= 2
	}
	s.fitObjective(steps)
	s.fitConstraints(steps)
	s.reshape()
	s.smooth(first)
}

func (s *Search) fitObjective(steps int) {
	s.valued = append(s.valued[:0], s.near...)
	s.valued = slices.DeleteFunc(s.valued, func(i int) bool { return math.IsNaN(s.outputs[i*s.width]) })
	if len(s.valued) == 0 {
		s.begin(s.objective, s.near[:1])
		s.column = append(s.column[:0], 0) // a flat model leaves the search to the constraints
	} else {
		s.begin(s.objective, s.valued)
		lowest := floats.Min(s.collect(0, s.valued))
		floats.AddConst(-lowest, s.column)
	}
	s.objective.add(s.column)
	s.objective.fit(s.usual, steps)
}

func (s *Search) fitConstraints(steps int) {
	s.begin(s.constraints, s.near)
	for k := 1; k < s.width; k++ {
		// One that holds with room to spare is left out until it comes closer.
		values := s.collect(k, s.near)
		lowest, highest := floats.Min(values), floats.Max(values)
		if highest > lowest && highest+(highest-lowest)/2 > 0 {
			s.constraints.add(values)
		}
	}
	if len(s.constraints.outputs) > 0 {
		s.constraints.fit(s.usual, steps)
	}
}

// begin gives a model the places of those rows.
func (s *Search) begin(m *model, rows []int) {
	s.modelled = s.modelled[:0]
	for _, i := range rows {
		s.modelled = append(s.modelled, s.place(i))
	}
	m.begin(s.place(s.centre), s.modelled)
}

// gather chooses the points to model, and the lengths that would be usual for them.
func (s *Search) gather() {
	centre := s.place(s.centre)
	for j, u := range centre {
		s.stretches[j] = s.cube.stretch(j, u)
		s.units[j] = max(s.radius*s.shape[j], s.stretches[j]/2)
	}
	s.column, s.near = resized(s.column, len(s.values)), resized(s.near, len(s.values))
	for i := range s.values {
		s.column[i] = s.cube.distance(s.place(i), centre, s.units)
	}
	rank.Order(s.near, s.column)
	if s.noisy {
		// The nearest points would crowd round a lucky one, and show no slope. The newest span the region.
		newest := s.newest()
		s.near = slices.DeleteFunc(s.near, func(i int) bool { return i < newest && i != s.centre })
	}
	s.near = slices.DeleteFunc(s.near, func(i int) bool { return math.IsInf(s.values[i], 1) })
	s.near = s.near[:min(len(s.near), 16*(s.dim+2), maxModelled)]
	// Two thirds of the points are within this many units.
	reach := max(math.Sqrt(s.column[s.near[2*len(s.near)/3]]), 0.1)
	for j, stretch := range s.stretches {
		s.usual[j] = math.Log(usualLength * reach * max(s.radius, stretch/2))
	}
}

// newest is the first row of the latest points, of which no more than maxModelled have not failed.
func (s *Search) newest() int {
	i := len(s.values)
	for count := 0; i > 0 && count < maxModelled; {
		i--
		if !math.IsInf(s.values[i], 1) {
			count++
		}
	}
	return i
}

// collect fills column with output k of those rows.
func (s *Search) collect(k int, rows []int) []float64 {
	s.column = s.column[:0]
	for _, i := range rows {
		s.column = append(s.column, s.outputs[i*s.width+k])
	}
	return s.column
}

// reshape makes the region long where the outputs change slowly.
func (s *Search) reshape() {
	for j, usual := range s.usual {
		s.shape[j] = s.objective.logs[j] - usual
		if len(s.constraints.outputs) > 0 {
			s.shape[j] = min(s.shape[j], s.constraints.logs[j]-usual)
		}
	}
	mean := floats.Sum(s.shape) / float64(s.dim)
	for j, log := range s.shape {
		s.shape[j] = min(max(math.Exp(log-mean), 1.0/maxShape), maxShape)
	}
}

// smooth finds the feasible point that is best once the noise is taken off. A noisy search is centred there.
func (s *Search) smooth(first bool) {
	best, lowest := s.centre, math.Inf(1)
	for k, i := range s.valued {
		if value := s.objective.smoothed(k); value < lowest && s.values[i] < search.Infeasible {
			best, lowest = i, value
		}
	}
	if s.noisy {
		s.centre = best
	}
	for j, u := range s.place(best) {
		s.estimate[j] += estimateRate * (u - s.estimate[j])
		if first || s.cube.gaps[j] > 0 {
			s.estimate[j] = u
		}
	}
}
