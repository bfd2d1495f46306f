package optimizers

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"msnsweep/optimizers/internal/rank"
	"msnsweep/param"
	"msnsweep/search"
)

func init() {
	registerBuiltIn(safeguarded(onMiniBatches(Definition{
		Name: "snes", Help: "separable natural evolution strategy", Revision: 1,
		Params: strategyParams(
			param.Float("rate", 1, 0, 100, "learning rate of the centre"),
			sigmaParam(0.2, 0.1),
			param.Float("sigma_rate", 1, 0, 100,
				"learning rate of the standard deviations, as a multiple of (3 + ln dim) / (5 √dim)"),
			pooledParam,
		),
		Describe: describeStrategy, New: newSNES,
	}, nil)))
}

// snes is the separable natural evolution strategy of Schaul, Glasmachers and Schmidhuber (2011),
// "High dimensions and heavy tails for natural evolution strategies".
type snes struct {
	strategy
	// utilities are by rank, and sum to 0.
	utilities []float64
}

func newSNES(setup Setup) (Optimizer, error) {
	population, n := float64(setup.Population), float64(setup.Space.Dim())
	s := &snes{utilities: rank.Logarithmic(setup.Population, population/2)}
	floats.AddConst(-1/population, s.utilities)
	err := s.open(setup, "snes", sampling{clipped: true}, s.learn)
	etaSigma := setup.Params.Float("sigma_rate") * (3 + math.Log(n)) / (5 * math.Sqrt(n))
	s.update.Rule = search.Exponential
	s.update.MeanRate, s.update.DeviationRate = setup.Params.Float("rate"), etaSigma/2
	return s, err
}

func (s *snes) learn(values []float64) error { return s.learnByRank(values, s.utilities) }
