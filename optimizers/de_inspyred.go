package optimizers

import (
	"context"

	"msnsweep/optimizers/internal/rank"
)

// steadyState is what inspyred calls differential evolution, and what the MSN paper
// measured under that name. It has no difference vector: after the first step, two
// tournament winners breed two children, which replace the two worst members.
type steadyState struct {
	searcher // points holds the members
	values   []float64

	children []float64
	order    []int
}

const steadyMutationRate = 0.1

func newSteadyState(setup Setup) *steadyState {
	s := &steadyState{searcher: newSearcher(setup, "de")}
	s.values, s.order, s.children = make([]float64, s.size), make([]int, s.size), make([]float64, 2*s.dim)
	return s
}

func (s *steadyState) Ask(context.Context) (Batch, error) {
	if s.age == 0 {
		s.scatter(s.points)
		return s.offer(s.points), nil
	}
	mother, father := s.tournament(), s.tournament()
	for i := range 2 {
		child := s.row(s.children, i)
		for j := range child {
			child[j] = mother[j] + s.rng.Float64()*(father[j]-mother[j])
			if s.rng.Float64() < steadyMutationRate {
				child[j] += s.rng.Normal()
			}
		}
	}
	s.space.Clip(s.children)
	return s.offer(s.children), nil
}

// tournament returns the better of two different members.
func (s *steadyState) tournament() []float64 {
	a := s.rng.IntN(s.size)
	b := (a + 1 + s.rng.IntN(s.size-1)) % s.size
	if s.values[b] < s.values[a] {
		a = b
	}
	return s.row(s.points, a)
}

func (s *steadyState) Tell(values []float64) error {
	points := s.children
	if s.age == 0 {
		points = s.points
	}
	values = s.review(points, values)
	if s.age == 0 {
		copy(s.values, values)
	} else {
		rank.Order(s.order, s.values)
		for i, worst := range s.order[s.size-2:] {
			s.values[worst] = values[i]
			copy(s.row(s.points, worst), s.row(s.children, i))
		}
	}
	s.observe(points, values)
	s.endStep()
	return nil
}

func (s *steadyState) recall() Batch { return s.kept(s.points) }

func (s *steadyState) revalue(values []float64) { copy(s.values, values) }

func (s *steadyState) State() []any { return s.state(&s.points, &s.values) }
