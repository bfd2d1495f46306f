package optimizers

import (
	"fmt"
	"math/bits"

	"msnsweep/internal/random"
	"msnsweep/optimizers/internal/mixed"
	"msnsweep/param"
	"msnsweep/search"
)

// Parameters that several optimizers share.
var (
	restartsParam = param.Bool("restarts", true, "start afresh once the search has collapsed")
	scaledParam   = param.Bool("scaled", true,
		"step sizes are shares of the box's width; false takes the problem's own units")
	startParam = param.Choice("start", []string{"best", "box", "origin"},
		"the first centre is the best point of a uniform step, any point of the box, or one within 1 of the origin")
)

// scratchLength bounds scratch space: longer vectors are worked on in pieces.
const scratchLength = 1024

// maxCovarianceDim is the most coordinates for which a full covariance matrix is kept.
const maxCovarianceDim = 1000

// A searcher is the part that all optimizers of points have in common.
type searcher struct {
	space     search.Space
	dim, size int
	rng       *random.Source
	points    []float64      // size candidates
	lattice   *mixed.Lattice // nil if no coordinate is discrete
	guessed   bool           // the space's guess has been tried
	watch     *watch         // nil without safeguards

	age      int // steps since the last start; Ask starts afresh at 0
	restarts bool
	// level is the latest value, and onLevel how many in a row were indistinguishable from it.
	// Where the search stalls, they are the best value of this start and how many have come since.
	level   float64
	onLevel int
}

func newSearcher(setup Setup, name string) searcher {
	return newSearcherOf(setup.Population, setup, name)
}

// newSearcherOf holds only so many points, for an optimizer that keeps its candidates elsewhere.
func newSearcherOf(points int, setup Setup, name string) searcher {
	dim := setup.Space.Dim()
	s := searcher{
		space: setup.Space, dim: dim, size: setup.Population,
		rng:      random.New(setup.Seed, "optimizer "+name),
		points:   make([]float64, points*dim),
		restarts: setup.Params[restartsParam.Name] == true,
		lattice:  mixed.New(setup.Space),
		watch:    newWatch(setup),
	}
	s.restart()
	return s
}

// state lists the searcher's own changing fields and the given ones.
func (s *searcher) state(fields ...any) []any {
	own := []any{s.rng, &s.age, &s.level, &s.onLevel}
	if s.space.Guess != nil {
		own = append(own, &s.guessed)
	}
	if s.lattice != nil {
		own = append(own, s.lattice.State())
	}
	if s.watch != nil {
		own = append(own, s.watch.state()...)
	}
	return append(own, fields...)
}

// row is vector i of several that lie one after another.
func (s *searcher) row(vectors []float64, i int) []float64 {
	return vectors[i*s.dim : (i+1)*s.dim : (i+1)*s.dim]
}

// scatter draws points uniformly from the start box.
func (s *searcher) scatter(points []float64) {
	s.rng.FillUniform(points)
	box := s.startBox()
	lower, upper := box.Lower, box.Upper[:s.dim]
	for ; len(points) > 0; points = points[s.dim:] {
		for j, lo := range lower {
			points[j] = lo + points[j]*(upper[j]-lo)
		}
	}
}

// scouting says that this step is the uniform one that startParam may ask for.
func (s *searcher) scouting(start string) bool { return s.age == 0 && start == "best" }

// place begins a distribution's centre as startParam says, or at the guess. When scouting, it draws the step instead.
func (s *searcher) place(centre []float64, start string) {
	switch {
	case start == "best":
		s.scatter(s.points)
	case s.guessing():
		copy(centre, s.space.Guess)
	case start == "box":
		s.scatter(centre)
	default:
		for j := range centre {
			centre[j] = 2*s.rng.Float64() - 1
		}
		s.space.Clip(centre)
	}
}

// width is how far the limits of a coordinate are apart.
func (s *searcher) width(j int) float64 { return s.space.Upper[j] - s.space.Lower[j] }

// units gives the length in which each coordinate's steps are measured.
func (s *searcher) units(scaled bool) []float64 {
	units := make([]float64, s.dim)
	for j := range units {
		units[j] = 1
		if scaled {
			units[j] = s.space.Start.Upper[j] - s.space.Start.Lower[j]
		}
	}
	return units
}

// linearTraits describes an optimizer that ignores its budget, counts its population in a step,
// holds so many vectors and spends so many nanoseconds on a coordinate of a candidate.
func linearTraits(shape Shape, vectors int, nanoseconds float64) Traits {
	traits := Traits{
		IgnoresBudget: true, Independent: true, MinStepEvaluations: shape.Population,
		Memory:      8 * int64(vectors) * int64(shape.Dim+2),
		StepSeconds: float64(shape.Population) * float64(shape.Dim+6) * nanoseconds * 1e-9,
	}
	if shape.Simulator {
		traits.Memory += mixed.Memory
	}
	return traits
}

func needPopulation(shape Shape, least int) error {
	if shape.Population < least {
		return fmt.Errorf("population is %d, want at least %d", shape.Population, least)
	}
	return nil
}

func needCovariance(shape Shape) error {
	const why = "it keeps a full covariance matrix"
	if shape.Weights {
		return fmt.Errorf("%s, so it cannot train a network; sep-cmaes and openes can", why)
	}
	if shape.Dim > maxCovarianceDim {
		return fmt.Errorf("dim is %d, want at most %d: %s", shape.Dim, maxCovarianceDim, why)
	}
	return nil
}

// lowest is the index of the first of the lowest values.
func lowest(values []float64) int {
	best := 0
	for i, value := range values {
		if value < values[best] {
			best = i
		}
	}
	return best
}

// keepBetter replaces each kept point by the step's point in the same row, if that
// is no worse or the search has just started.
func (s *searcher) keepBetter(kept, keptValues, values []float64) {
	if s.age == 0 {
		copy(keptValues, values)
		copy(kept, s.points[:len(values)*s.dim])
		return
	}
	for first := 0; first < len(values); first += 64 {
		for won := noWorse(values[first:min(first+64, len(values))], keptValues[first:]); won != 0; won &= won - 1 {
			i := first + bits.TrailingZeros64(won)
			keptValues[i] = values[i]
			copy(s.row(kept, i), s.row(s.points, i))
		}
	}
}

// noWorse has a bit for each value that is at most its rival. That takes no branch, which would be mispredicted.
func noWorse(values, rivals []float64) (won uint64) {
	rivals = rivals[:len(values)]
	for i := len(values) - 1; i >= 0; i-- {
		var bit uint64
		if values[i] <= rivals[i] {
			bit = 1
		}
		won = 2*won + bit
	}
	return won
}
