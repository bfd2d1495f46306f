package optimizers

import (
	"context"
	"math"
	"slices"

	"msnsweep/optimizers/internal/cma"
	"msnsweep/param"
)

func init() {
	Register(Definition{
		Name: "cmaes", Help: "covariance matrix adaptation evolution strategy with restarts", Revision: 1,
		Params: param.Specs{
			param.Float("sigma", 0.25, 1e-9, maxUnitDeviation,
				"first standard deviation as a share of the box's width"),
			param.Bool("active", true, "also shrink the covariance in the directions of bad points"),
			param.Int("growth", 1, 1, 8,
				"each restart multiplies a generation's size by this, up to 64 populations; 2 is IPOP"),
		},
		Describe: describeCMAES, New: newCMAES,
	})
}

const (
	maxGenerationSteps = 64
	// maxUnitDeviation keeps samples from wrapping round the folded box.
	maxUnitDeviation = 1.0 / 3
	// foldMargin is the share of the box, at each limit, in which the fold is curved.
	foldMargin = 0.05
)

func describeCMAES(shape Shape) (Traits, error) {
	generation := shape.Population
	if shape.Params.Int("growth") > 1 {
		generation *= maxGenerationSteps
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
// A generation that has grown is handed out over several steps.
type cmaes struct {
	searcher
	sigma  float64
	growth int

	strategy        *cma.Strategy
	steps           int // in a generation
	samples, values []float64
}

func newCMAES(setup Setup) (Optimizer, error) {
	p := setup.Params
	c := &cmaes{searcher: newSearcher(setup, "cmaes"), sigma: p.Float("sigma"), growth: p.Int("growth"), steps: 1}
	c.strategy = cma.New(c.dim, cma.Options{Passive: !p.Bool("active"), MaxDeviation: maxUnitDeviation})
	return c, nil
}

func (c *cmaes) Ask(context.Context) (Batch, error) {
	if c.age == 0 {
		mean := c.row(c.points, 0)
		c.rng.FillUniform(mean)
		c.strategy.Reset(mean, c.sigma)
	}
	if len(c.values) == 0 {
		n := c.steps * len(c.points)
		c.samples = slices.Grow(c.samples[:0], n)[:n]
		c.strategy.Sample(c.rng, c.samples)
	}
	samples, lower, upper := c.samples[len(c.values)*c.dim:], c.space.Lower, c.space.Upper[:c.dim]
	for points := c.points; len(points) > 0; points, samples = points[c.dim:], samples[c.dim:] {
		for j, lo := range lower {
			u := samples[j]
			if !(u >= foldMargin && u <= 1-foldMargin) {
				u = fold(u)
			}
			points[j] = lo + u*(upper[j]-lo)
		}
	}
	c.space.Clip(c.points) // against rounding
	return Batch{Points: c.points}, nil
}

// fold maps the line smoothly onto [0, 1], as pycma's bound transformation does: it is the
// identity away from the limits, a parabola near them, and mirrored beyond the parabolas'
// vertices. An optimum on a limit becomes an ordinary smooth one.
func fold(u float64) float64 {
	const span = 1 + 2*foldMargin
	u += foldMargin
	u = math.Abs(u - 2*span*math.Floor(u/(2*span)+0.5))
	switch {
	case u < 2*foldMargin:
		return u * u / (4 * foldMargin)
	case u > 1:
		return 1 - (span-u)*(span-u)/(4*foldMargin)
	}
	return u - foldMargin
}

func (c *cmaes) Tell(values []float64) error {
	c.age++
	c.values = append(c.values, values...)
	if len(c.values) < c.steps*c.size {
		return nil
	}
	c.strategy.Update(c.values)
	c.values = c.values[:0]
	if c.strategy.Stop() != cma.Running {
		c.age, c.steps = 0, min(c.steps*c.growth, maxGenerationSteps)
	}
	return nil
}

func (c *cmaes) State() []any {
	return append(c.state(&c.steps, &c.samples, &c.values), c.strategy.State()...)
}
