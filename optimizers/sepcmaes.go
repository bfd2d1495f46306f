package optimizers

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"msnsweep/optimizers/internal/rank"
	"msnsweep/search"
)

func init() {
	registerBuiltIn(safeguarded(onMiniBatches(Definition{
		Name: "sep-cmaes", Help: "CMA-ES with a diagonal covariance matrix, for many dimensions", Revision: 1,
		Params:   strategyParams(sigmaParam(0.2, 0.05), pooledParam),
		Describe: describeStrategy, New: newSepCMAES,
	}, nil)))
}

// sepCMAES is Ros and Hansen (2008), "A simple modification in CMA-ES achieving linear time and space
// complexity", with the constants of that paper. A coordinate's deviation is the paper's σ √c_jj.
type sepCMAES struct {
	strategy
	// weights are by rank, and sum to 1.
	weights                         []float64
	muEff, cSigma, dSigma, cc, cCov float64
	// chi is the expected length of a standard normal vector.
	chi float64
}

func newSepCMAES(setup Setup) (Optimizer, error) {
	n := float64(setup.Space.Dim())
	c := &sepCMAES{weights: rank.Logarithmic(setup.Population, float64(setup.Population/2))}
	mu := 1 / floats.Dot(c.weights, c.weights)
	c.muEff, c.cSigma, c.cc = mu, (mu+2)/(n+mu+3), 4/(n+4)
	c.dSigma = 1 + 2*max(0, math.Sqrt(max(mu-1, 0)/(n+1))-1) + c.cSigma
	full := 2/(mu*(n+math.Sqrt2)*(n+math.Sqrt2)) + (1-1/mu)*min(1, (2*mu-1)/((n+2)*(n+2)+mu))
	c.cCov = min(1, (n+2)/3*full)
	c.chi = math.Sqrt(n) * (1 - 1/(4*n) + 1/(21*n*n))
	err := c.open(setup, "sep-cmaes", sampling{paths: true, clipped: true}, c.learn)
	c.update.MeanRate, c.update.PathRate, c.update.DeviationRate = 1, c.cCov/mu, c.cCov*(1-1/mu)
	return c, err
}

func (c *sepCMAES) learn(values []float64) error {
	c.usePath(search.StepPath, c.cSigma)
	if err := c.learnByRank(values, c.weights); err != nil {
		return err
	}
	length, err := c.distribution.stepPathLength()
	if err != nil {
		return err
	}
	c.usePath(search.CovariancePath, c.cc)
	// While the step size is far too small, the path would stretch the covariance instead: the paper's H_σ is 0.
	unbiased := length / math.Sqrt(1-math.Pow(1-c.cSigma, 2*float64(c.updates())))
	if unbiased >= (1.4+2/float64(c.dim+1))*c.chi {
		c.update.PathGain = 0
	}
	c.update.Growth = min(c.cSigma/c.dSigma*(length/c.chi-1), 1)
	return c.distribution.learn(c.step, &c.update)
}

// usePath readies the update of a path that forgets that share of itself.
func (c *sepCMAES) usePath(rule search.Rule, share float64) {
	c.update.Rule, c.update.PathKeep, c.update.PathGain = rule, 1-share, math.Sqrt(share*(2-share)*c.muEff)
}
