package design

import (
	"cmp"
	"math"
	"slices"

	"msnsweep/search"
)

// A Rank orders outputs: feasible beats infeasible, less violation beats more, and then lower is better.
type Rank struct{ Violation, Value float64 }

// Last is the rank of outputs that tell nothing.
var Last = Rank{Violation: math.Inf(1), Value: math.Inf(1)}

// Compare is negative if r is the better.
func (r Rank) Compare(other Rank) int {
	if r.Violation != other.Violation {
		return cmp.Compare(r.Violation, other.Violation)
	}
	return cmp.Compare(r.Value, other.Value)
}

// Reaches says that it is feasible and at least as good as a target, of which lower is better. NaN is never reached.
func (r Rank) Reaches(target float64) bool { return r.Violation == 0 && r.Value <= target }

func (r Rank) penalized() float64 { return search.Penalized(r.Value, r.Violation) }

// signed turns a value of the user's into one of which lower is better, or back.
func (s *Spec) signed(value float64) float64 {
	if s.Maximize {
		return -value
	}
	return value
}

// Rank ranks outputs. A design that breaks a constraint needs no value: simulators often skip it there.
func (s *Spec) Rank(outputs []float64) Rank {
	rank := Rank{Violation: search.Violation(outputs[1:]), Value: s.signed(outputs[0])}
	if !isFinite(rank.Value) {
		rank.Value = math.Inf(1)
	}
	if math.IsInf(rank.Violation, 1) || rank.Violation == 0 && math.IsInf(rank.Value, 1) {
		return Last
	}
	return rank
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// A shortlist holds the best evaluations so far, the best first. The others matter if the problem proves noisy.
type shortlist struct {
	limit   int
	entries []listed
}

type listed struct {
	Evaluation
	rank Rank
}

func newShortlist(spec *Spec) shortlist {
	// Designs are copied into it, so long ones get a short list.
	const longest, mostNumbers = 8, 200_000
	return shortlist{limit: max(1, min(longest, mostNumbers/spec.Width()))}
}

// rank is that of the best.
func (s *shortlist) rank() Rank {
	if len(s.entries) == 0 {
		return Last
	}
	return s.entries[0].rank
}

// offer lists an evaluation if it is good enough, and says whether it is the new best. Of equals the
// earlier is the better, but not under noise: a search that has gone on has learnt more.
func (s *shortlist) offer(evaluation Evaluation, rank Rank, noisy bool) bool {
	if rank == Last {
		return false
	}
	place := len(s.entries)
	for ; place > 0; place-- {
		if order := rank.Compare(s.entries[place-1].rank); order > 0 || order == 0 && !noisy {
			break
		}
	}
	if place == s.limit {
		return false
	}
	same := slices.IndexFunc(s.entries, func(e listed) bool { return slices.Equal(e.Design, evaluation.Design) })
	if same >= 0 && (same < place || !noisy) {
		return false
	}

	// The entry that has to go gives its memory to the new one.
	var entry listed
	if leaving := same; same >= 0 || len(s.entries) == s.limit {
		if same < 0 {
			leaving = s.limit - 1
		}
		entry = s.entries[leaving]
		s.entries = slices.Delete(s.entries, leaving, leaving+1)
	}
	entry.Number, entry.Seed, entry.rank = evaluation.Number, evaluation.Seed, rank
	entry.Design = append(entry.Design[:0], evaluation.Design...)
	entry.Outputs = append(entry.Outputs[:0], evaluation.Outputs...)
	s.entries = slices.Insert(s.entries, place, entry)
	return place == 0
}
