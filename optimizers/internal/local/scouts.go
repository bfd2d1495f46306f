package local

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/random"
	"msnsweep/optimizers/internal/rank"
)

// A search on test functions chose these.
const (
	// blendShare of the scouts are blends.
	blendShare = 2.0 / 3
	// overshoot is how far beyond each face explorers are drawn, before they are clipped onto it.
	overshoot = 0.045
	// trendShare of a proposal tries a new trend, with a deviation of trendSpread times its misfit.
	trendShare, trendSpread = 0.18, 0.04

	maxParents, baseBias              = 12, 2.5
	differenceChance, crossoverChance = 0.28, 0.2
)

// scouts is the state of the points that belong to no anchor.
type scouts struct {
	// place walks through the cube by stride: a Kronecker sequence, which leaves no large gaps.
	place, stride []float64
	// explored holds the first of those points; explorers counts them in this round.
	explored  *Archive
	explorers int
	// nextTrend is the size of explored at which its trend is tried again.
	nextTrend int
	parents   *Archive
	order     []int
}

func newScouts(dim int, trend bool, rng *random.Source) scouts {
	s := scouts{
		place: make([]float64, dim), stride: make([]float64, dim),
		explored: newArchive(dim, 0), nextTrend: 1, parents: newArchive(dim, maxParents),
		order: make([]int, maxParents),
	}
	if trend {
		s.explored = newArchive(dim, max(400, 4*terms(dim)))
	}
	rng.FillUniform(s.place)
	// The strides are the inverse powers of the root of x^(dim+1) = x + 1.
	root := 2.0
	for range 40 {
		root = math.Pow(1+root, 1/float64(dim+1))
	}
	for j := range s.stride {
		s.stride[j] = math.Pow(root, -float64(j+1))
	}
	return s
}

func (s *scouts) trendCount(n int) int {
	if s.explored.Len() < s.nextTrend {
		return 0
	}
	return max(portion(trendShare, n), 1)
}

// scout fills points with explorers, blends and probes of the trend. n is the size of the whole proposal.
func (s *Search) scout(points []float64, n int) {
	if count := s.scouts.trendCount(n); count > 0 && s.probeTrend(points[len(points)-count*s.dim:]) {
		points = points[:len(points)-count*s.dim]
	}
	s.chooseParents()
	left := len(points) / s.dim
	s.scouts.explorers = left
	if s.scouts.parents.Len() >= 2 && s.blending() {
		s.scouts.explorers -= portion(blendShare, left)
	}
	for i := range left {
		if point := points[i*s.dim:][:s.dim]; i < s.scouts.explorers {
			s.scouts.explore(point)
		} else {
			s.blend(point)
		}
	}
}

// explore writes the next point of the sequence.
func (s *scouts) explore(point []float64) {
	for j, stride := range s.stride {
		_, s.place[j] = math.Modf(s.place[j] + stride)
		point[j] = s.place[j]*(1+2*overshoot) - overshoot
	}
	confine(point)
}

// probeTrend writes the minimum of a quadratic through the explored, which sees past ripples, and points around it.
func (s *Search) probeTrend(points []float64) bool {
	s.scouts.nextTrend = 3*s.scouts.explored.Len()/2 + 1
	misfit, ok := s.descent.Trend(s.scouts.explored, points[:s.dim])
	if !ok {
		return false
	}
	for i := s.dim; i < len(points); i++ {
		points[i] = points[i%s.dim] + trendSpread*misfit*s.rng.Normal()
	}
	confine(points)
	return true
}

// chooseParents takes the best of the anchors, at work or not.
func (s *Search) chooseParents() {
	parents := s.scouts.parents
	parents.Clear()
	for i := range s.live {
		parents.Offer(s.anchors[i].Point, s.anchors[i].Value)
	}
	for i, value := range s.optima.Values {
		parents.Offer(s.optima.Point(i), value)
	}
	s.scouts.order = s.scouts.order[:parents.Len()]
	rank.Order(s.scouts.order, parents.Values)
}

// parent draws one. A bias above 1 favours the best.
func (s *Search) parent(bias float64) []float64 {
	return s.scouts.parents.Point(s.scouts.order[int(math.Pow(s.rng.Float64(), bias)*float64(len(s.scouts.order)))])
}

// blend writes a mixture of anchors that is, if a few tries can find one, not just one of them again.
func (s *Search) blend(point []float64) {
	for range 4 {
		copy(point, s.parent(baseBias))
		donor := s.parent(1)
		if s.rng.Float64() < differenceChance {
			// Where minima repeat, the step between two of them leads to another.
			floats.Add(point, donor)
			floats.Sub(point, s.parent(1))
		} else {
			forced := s.rng.IntN(s.dim)
			for j := range point {
				if j == forced || s.dim > 2 && s.rng.Float64() < crossoverChance {
					point[j] = donor[j]
				}
			}
		}
		if !s.scouts.parents.Beats(point, math.Inf(1), s.mergeShare*s.MinDistance) {
			break
		}
	}
	confine(point)
}

func (s *scouts) learn(points, values []float64) {
	dim := len(s.place)
	for i, value := range values[:s.explorers] {
		s.explored.settle(points[i*dim:][:dim], value)
	}
}

func (s *scouts) state() []any {
	return append([]any{&s.place, &s.explorers, &s.nextTrend}, s.explored.State()...)
}
