package optimizers

import (
	"context"
	"errors"
	"math"
	"slices"

	"msnsweep/optimizers/internal/cma"
	"msnsweep/param"
)

func init() {
	registerBuiltIn(safeguarded(Definition{
		Name: "cmaes", Help: "covariance matrix adaptation evolution strategy with restarts", Revision: 1,
		Params: param.Specs{
			param.Float("sigma", 0.25, 1e-9, maxUnitDeviation,
				"first standard deviation as a share of the box's width"),
			param.Bool("active", true, "also shrink the covariance in the directions of bad points"),
			param.Int("growth", 1, 1, 8,
				"each restart multiplies a generation's size by this, up to 64 populations; 2 is IPOP"),
			param.Bool("bipop", false, "restarts take turns between generations that double, up to 512 populations, "+
				"and small ones with short steps").AsBefore(false),
		},
		Describe: describeCMAES, New: newCMAES,
	}))
}

const (
	maxGenerationSteps = 64
	// maxUnitDeviation keeps samples from wrapping round the folded box.
	maxUnitDeviation = 1.0 / 3
	// foldMargin is the share of the box, at each limit, in which the fold is curved.
	foldMargin = 0.05
	// foldSpan is the distance from one vertex of the fold to the next.
	foldSpan = 1 + 2*foldMargin
)

func describeCMAES(shape Shape) (Traits, error) {
	generation := shape.Population
	if shape.Params.Int("growth") > 1 {
		generation *= maxGenerationSteps
	}
	if shape.Params.Bool("bipop") {
		if shape.Params.Int("growth") > 1 {
			return Traits{}, errors.New("bipop doubles its large generations; leave growth out")
		}
		generation = maxBIPOPSteps * shape.Population
	}
	traits := strategyTraits(shape, generation)
	if err := needCovariance(shape); err != nil {
		return Traits{}, err
	}
	return traits, needPopulation(shape, 2)
}

// strategyTraits describes an optimizer around a cma.Strategy whose generations grow to that size.
func strategyTraits(shape Shape, generation int) Traits {
	n := float64(shape.Dim)
	traits := linearTraits(shape, shape.Population+4*generation+5*shape.Dim+64, 10+n/25)
	traits.StepSeconds += min(n*n*n*0.7e-9, n*n*float64(shape.Population)*1.5e-9)
	return traits
}

// cmaes restarts a cma.Strategy from uniform points (Auger and Hansen, 2005). The strategy
// lives in an unbounded space that is folded into the box, so its samples stay Gaussian.
// A generation that has grown is handed out over several steps, and a step that holds its end has several batches.
type cmaes struct {
	searcher
	sigma  float64
	growth int
	bipop  *bipop // nil for plain restarts

	strategy        *cma.Strategy
	steps           int // in a generation, but for a small one of bipop
	samples, values []float64

	batch, drawn []float64 // the points in hand, and the same before they were offered
	spent        int       // evaluations of this step so far
}

func newCMAES(setup Setup) (Optimizer, error) {
	p := setup.Params
	c := newCMAESOf(newSearcher(setup, "cmaes"), p.Float("sigma"), !p.Bool("active"))
	c.growth = p.Int("growth")
	if p.Bool("bipop") {
		c.bipop = &bipop{narrowing: 1}
	}
	return c, nil
}

func newCMAESOf(s searcher, sigma float64, passive bool) *cmaes {
	strategy := cma.New(s.dim, cma.Options{Passive: passive, MaxDeviation: maxUnitDeviation})
	return &cmaes{searcher: s, sigma: sigma, growth: 1, steps: 1, strategy: strategy}
}

// start begins the strategy at a uniform point, or with shorter steps at the guess.
func (c *cmaes) start() {
	mean, sigma := c.row(c.points, 0), c.sigma
	c.rng.FillUniform(mean)
	if c.guessing() {
		for j, x := range c.space.Guess {
			mean[j] = c.unfolded(j, x, 0.5)
		}
		sigma /= 2
	}
	if c.bipop != nil {
		sigma *= c.bipop.narrowing
	}
	c.strategy.Reset(mean, sigma)
}

// generation is how many points the strategy learns from at a time.
func (c *cmaes) generation() int {
	if c.bipop != nil && c.bipop.small > 0 {
		return c.bipop.small
	}
	return c.steps * c.size
}

func (c *cmaes) Ask(context.Context) (Batch, error) {
	if c.age == 0 {
		c.start()
	}
	if len(c.values) == 0 {
		n := c.generation() * c.dim
		c.samples = slices.Grow(c.samples[:0], n)[:n]
		c.strategy.Sample(c.rng, c.samples)
	}
	count := min(c.size-c.spent, c.generation()-len(c.values))
	c.batch = c.points[:count*c.dim]
	samples, lower, upper := c.samples[len(c.values)*c.dim:], c.space.Lower, c.space.Upper[:c.dim]
	for points := c.batch; len(points) > 0; points, samples = points[c.dim:], samples[c.dim:] {
		for j, lo := range lower {
			u := samples[j]
			if !(u >= foldMargin && u <= 1-foldMargin) {
				u = fold(u)
			}
			points[j] = lo + u*(upper[j]-lo)
		}
	}
	c.space.Clip(c.batch) // against rounding
	if c.lattice != nil || c.guessing() {
		c.drawn = append(c.drawn[:0], c.batch...)
		c.offer(c.batch)
		c.adopt()
	}
	return Batch{Points: c.batch, Evaluations: c.size, Continues: c.spent+count < c.size}, nil
}

// adopt makes the strategy learn from the points that offer has changed, in the place of its own samples.
func (c *cmaes) adopt() {
	for i := range len(c.batch) / c.dim {
		point, drawn := c.row(c.points, i), c.row(c.drawn, i)
		if slices.Equal(point, drawn) {
			continue
		}
		sample := c.row(c.samples, len(c.values)+i)
		for j, x := range point {
			if x != drawn[j] {
				sample[j] = c.unfolded(j, x, c.strategy.Mean[j])
			}
		}
		c.strategy.Replace(len(c.values)+i, sample)
	}
}

// folded is the coordinate of the box that u of the strategy's coordinate j stands for.
func (s *searcher) folded(j int, u float64) float64 { return s.space.Lower[j] + fold(u)*s.width(j) }

// unfolded is the inverse of folded that lies nearest to the given place.
func (c *cmaes) unfolded(j int, x, near float64) float64 {
	u := finiteOrZero((x - c.space.Lower[j]) / c.width(j))
	fromVertex := u + foldMargin
	if u < foldMargin {
		fromVertex = math.Sqrt(4 * foldMargin * u)
	} else if u > 1-foldMargin {
		fromVertex = foldSpan - math.Sqrt(4*foldMargin*(1-u))
	}
	vertex := 2*foldSpan*math.Round((near+foldMargin)/(2*foldSpan)) - foldMargin
	return vertex + math.Copysign(fromVertex, near-vertex)
}

// fold maps the line smoothly onto [0, 1], as pycma's bound transformation does: it is the
// identity away from the limits, a parabola near them, and mirrored beyond the parabolas'
// vertices. An optimum on a limit becomes an ordinary smooth one.
func fold(u float64) float64 {
	u += foldMargin
	u = math.Abs(u - 2*foldSpan*math.Floor(u/(2*foldSpan)+0.5))
	switch {
	case u < 2*foldMargin:
		return u * u / (4 * foldMargin)
	case u > 1:
		return 1 - (foldSpan-u)*(foldSpan-u)/(4*foldMargin)
	}
	return u - foldMargin
}

func (c *cmaes) Tell(values []float64) error {
	c.age++
	c.spent = (c.spent + len(values)) % c.size
	c.values = append(c.values, c.review(c.batch, values)...)
	if c.watch != nil {
		c.watch.locate(c.batch)
	}
	if len(c.values) < c.generation() {
		return nil
	}
	c.strategy.Update(c.values)
	c.keepSpread()
	if c.stalls() {
		c.observeGains(c.values)
	}
	if c.bipop != nil {
		c.bipop.spent += len(c.values)
	}
	c.values = c.values[:0]
	switch {
	case c.blank():
		c.restart()
	case c.finished():
		c.restart()
		c.grow()
	}
	return nil
}

// finished says, after an update, that this search has nothing more to find.
func (c *cmaes) finished() bool {
	if c.stalls() && c.onLevel*c.size/c.generation() >= c.patience() {
		return true
	}
	if c.bipop != nil && c.bipop.exhausted(c.dim, c.generation()) {
		return true
	}
	stop := c.strategy.Stop()
	if c.watch == nil || stop == cma.Degenerate || stop == cma.Stagnant {
		return stop != cma.Running
	}
	// The other stops go by the size of the values or of the first steps, and so are only signs.
	return c.collapsed(stop == cma.Flat || stop == cma.Settled, c.generation())
}

// grow sizes the generation of the next search.
func (c *cmaes) grow() {
	if c.bipop == nil {
		c.steps = min(c.steps*c.growth, maxGenerationSteps)
	} else if c.bipop.next(c.size, c.steps, c.rng) {
		c.steps = min(2*c.steps, maxBIPOPSteps)
	}
}

// keepSpread holds the deviations of discrete coordinates up, as a margin does (Hamano and others, 2022).
func (c *cmaes) keepSpread() {
	if c.lattice == nil {
		return
	}
	for _, j := range c.lattice.Coordinates {
		c.strategy.Widen(j, c.lattice.LeastDeviation(j, c.folded(j, c.strategy.Mean[j]))/c.width(j))
	}
}

func (c *cmaes) Recommend(point []float64) bool { return c.meanOf(c.strategy, point) }

// meanOf writes the point that a strategy's mean stands for, and says whether it has learnt anything.
func (s *searcher) meanOf(strategy *cma.Strategy, point []float64) bool {
	for j, u := range strategy.Mean {
		point[j] = s.folded(j, u)
	}
	s.space.Clip(point) // against rounding
	return strategy.Generation() > 0
}

func (c *cmaes) State() []any {
	fields := append(c.state(&c.steps, &c.samples, &c.values), c.strategy.State()...)
	if c.bipop != nil {
		fields = append(fields, c.bipop.state()...)
	}
	return fields
}
