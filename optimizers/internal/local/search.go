// Package local is the anchor search of msn-plus: distant anchors that descend by
// quadratic models of the points around them, and scouts that find places for new
// ones. All points lie in the unit cube, and lower values are better.
package local

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/random"
)

const (
	maxSeeds  = 64
	maxOptima = 64

	// A model with a misfit under this shows a smooth place.
	smoothMisfit = 0.3
)

// Settings are a search's as they are in two dimensions. In more, probes and distances grow.
type Settings struct {
	// Anchors is the most that work at once, and Probes what each takes of a round.
	Anchors, Probes int
	// MinDistance is how far a new anchor must be from any better point.
	MinDistance float64
	// These leave a mechanism out, to show what it is worth.
	NoBlends, NoTrend, NoWarps bool
	// First asks for the search of msn-plus's first version, in at most MaxSquaresDim dimensions.
	First bool
}

func (s Settings) fitter(dim int) fitter {
	switch {
	case s.First:
		return &squaresFitter{dim: dim}
	case s.NoWarps:
		return &kernelFitter{dim: dim, warps: 1}
	}
	return &kernelFitter{dim: dim, warps: len(bends)}
}

// A Search keeps several distant anchors, and scouts for places to put new ones.
type Search struct {
	Settings
	tuning
	dim     int
	rng     *random.Source
	descent *Descent
	scouts  scouts
	eras    eras

	// recent has the latest points of every kind, seeds the best that might become
	// anchors, and optima the places where anchors have ended.
	recent, seeds, optima *Archive
	// anchors[:live] are at work, the best first. Anchor i has probes[i] points in this round.
	anchors []Anchor
	live    int
	probes  []int
	// best is the lowest value of any search, and own that of the anchors which were not borrowed.
	best, own float64
}

// NewSearch returns a search that learns from rounds of that many points.
func NewSearch(dim, round int, settings Settings, rng *random.Source) *Search {
	settings.Probes = max(int(math.Round(float64(settings.Probes)*math.Pow(float64(dim)/2, 0.7))), leastProbes)
	settings.MinDistance *= math.Sqrt(float64(dim) / 2)
	s := &Search{
		Settings: settings, tuning: newTuning(dim), dim: dim, rng: rng,
		scouts: newScouts(dim, !settings.NoTrend && dim <= MaxSquaresDim, rng), eras: newEras(dim, round),
		seeds: newArchive(dim, maxSeeds), optima: newArchive(dim, maxOptima),
		probes: make([]int, 0, settings.Anchors), best: math.Inf(1), own: math.Inf(1),
	}
	s.descent = newDescent(dim, &s.tuning, settings.fitter(dim))
	if settings.First {
		s.tuning = firstTuning(dim)
	}
	s.recent = newArchive(dim, max(6*round, s.recentPoints))
	// The spare one lets a recruit in before the worst is dropped.
	for range settings.Anchors + 1 {
		s.anchors = append(s.anchors, newAnchor(dim))
	}
	return s
}

// Propose fills points with the anchors' probes, then with scouts.
func (s *Search) Propose(points []float64) {
	n := len(points) / s.dim
	budget := n - s.scouts.trendCount(n)
	// A small round is all for the first descent, as most objectives need no other.
	if s.First || s.optima.Len() > 0 || n > portion(s.leaderBoost, s.Probes) {
		budget -= portion(s.scoutShare, n)
	}
	s.keepTime(n)
	usual := max(s.Probes, budget/(s.Anchors+2))
	s.recruit(min(max(budget/usual, 1), s.Anchors))
	s.probes = s.probes[:0]
	for i := range s.live {
		a, count := &s.anchors[i], usual
		if a.Value <= s.best {
			count = portion(s.leaderBoost, usual)
		}
		count = min(count, budget)
		if count < leastProbes {
			break
		}
		s.descent.Probe(a, s.recent, s.rng, points[:count*s.dim])
		s.probes = append(s.probes, count)
		points = points[count*s.dim:]
		budget -= count
	}
	s.scout(points, n)
}

func portion(share float64, n int) int { return int(math.Round(share * float64(n))) }

// Observe takes note of points that another search has tried.
func (s *Search) Observe(points, values []float64) {
	s.remember(points, values)
	if len(values) > 0 {
		best := floats.MinIdx(values)
		s.seeds.Offer(points[best*s.dim:][:s.dim], values[best])
	}
}

func (s *Search) remember(points, values []float64) {
	for i, value := range values {
		s.recent.Push(points[i*s.dim:][:s.dim], value)
		s.best = min(s.best, value)
	}
}

// Learn takes the values of the last proposal.
func (s *Search) Learn(points, values []float64) {
	s.remember(points, values)
	for i, count := range s.probes {
		s.descent.Learn(&s.anchors[i], points[:count*s.dim], values[:count])
		if !s.anchors[i].borrowed {
			s.own = min(s.own, s.anchors[i].Value)
		}
		points = points[count*s.dim:]
		values = values[count:]
	}
	for i, value := range values {
		s.seeds.Offer(points[i*s.dim:][:s.dim], value)
	}
	s.scouts.learn(points, values)
	s.rank()
	s.retire()
}

func (s *Search) rank() {
	slices.SortStableFunc(s.anchors[:s.live], func(a, b Anchor) int { return cmp.Compare(a.Value, b.Value) })
}

// retire drops the anchors that have run into a better one, are finished, or cannot hope to catch up.
func (s *Search) retire() {
	working := s.anchors[:s.live]
	s.live = 0
	for i := range working {
		a := &working[i]
		switch merge := s.mergeShare * s.MinDistance; {
		case s.anchorNear(a.Point, merge) != nil || s.optima.Beats(a.Point, a.Value, merge):
		case a.Finished() || a.Value-s.hopeInSpreads*a.Spread-s.hopeInGains*a.gain > s.best:
			s.optima.Offer(a.Point, a.Value)
		default:
			working[s.live], working[i] = working[i], working[s.live]
			s.live++
		}
	}
}

// anchorNear returns the best anchor within the distance, or nil.
func (s *Search) anchorNear(point []float64, distance float64) *Anchor {
	for i := range s.live {
		if Near(point, s.anchors[i].Point, distance) {
			return &s.anchors[i]
		}
	}
	return nil
}

// recruit makes anchors of the best seeds that have no better point nearby, until none would be
// among the best `places`.
func (s *Search) recruit(places int) {
	for s.seeds.Len() > 0 {
		i := floats.MinIdx(s.seeds.Values)
		point, value := s.seeds.Point(i), s.seeds.Values[i]
		if s.live >= places && value >= s.anchors[places-1].Value {
			return
		}
		// A tie with an optimum is the same place again.
		if !s.optima.Beats(point, math.Nextafter(value, math.Inf(1)), s.MinDistance) &&
			!s.recent.Beats(point, value, s.MinDistance) {
			s.admit(point, value)
		}
		s.seeds.Remove(i)
	}
}

// admit starts an anchor at the point, or moves there one that is near and worse.
func (s *Search) admit(point []float64, value float64) {
	if a := s.anchorNear(point, s.MinDistance); a == nil {
		s.anchors[s.live].Reset(point, value)
		s.anchors[s.live].borrowed = slices.Contains(s.eras.lent.Values, value)
		s.live++
	} else if value < a.Value {
		a.Move(point, value)
	}
	s.rank()
	s.live = min(s.live, s.Anchors)
}

// Own is the lowest value that the anchors have reached without another search's help.
func (s *Search) Own() float64 { return s.own }

// Memory estimates the bytes that a search holds, with those settings and rounds of that many points.
func Memory(dim, round int, settings Settings) int64 {
	points := newTuning(dim).modelPoints
	vectors := (2*settings.Anchors+8)*dim + 5*points + 6*round + 3*maxSeeds
	return 4<<20 + 8*int64(vectors*dim+points*points)
}

// Smooth says whether the best anchor's surroundings were close to a quadratic.
func (s *Search) Smooth() bool { return s.anchors[0].misfit < smoothMisfit }

// State returns pointers to all that changes between rounds, as search.SaveState takes them.
func (s *Search) State() []any {
	fields := slices.Concat([]any{&s.live, &s.probes, &s.best}, s.recent.State(), s.seeds.State(), s.optima.State(),
		s.scouts.state())
	for i := range s.anchors {
		fields = append(fields, s.anchors[i].State()...)
	}
	if s.First {
		return fields
	}
	for i := range s.anchors {
		fields = append(fields, &s.anchors[i].gain, &s.anchors[i].borrowed)
	}
	fields = append(fields, &s.own, &s.eras.exploring, &s.eras.spent)
	return append(fields, s.eras.lent.State()...)
}
