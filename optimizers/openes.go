package optimizers

import (
	"math"

	"msnsweep/param"
)

func init() {
	registerBuiltIn(safeguarded(onMiniBatches(Definition{
		Name: "openes", Help: "OpenAI's evolution strategy: Adam on a gradient from ranked, mirrored samples",
		Revision: 1,
		Params: strategyParams(
			param.Float("lr", 0.05, 0, 100, "learning rate of Adam, a step size").ForWeights(0.03),
			sigmaParam(0.15, 0.02), mirroredParam, weightDecayParam.ForWeights(0.001),
			decayParam.ForWeights(0.02), scheduleParam.ForWeights("linear"), annealParam, pooledParam,
		),
		Describe: describeGradientStrategy, New: newOpenES,
	}, nil)))
}

// openES is the evolution strategy of Salimans and others (2017), arXiv 1703.03864: mirrored samples at a
// fixed deviation, centred ranks, Adam and weight decay.
type openES struct {
	gradientStrategy
	annealing float64
	// cycles says that it restarts once it has annealed. Until then a lack of gains is no sign of the end.
	cycles bool
}

func newOpenES(setup Setup) (Optimizer, error) {
	e := &openES{annealing: annealingRate(setup.Params, float64(setup.Population)/2, setup.Space.Dim())}
	e.adam, e.rate = true, setup.Params.Float("lr")
	err := e.open(setup, "openes", e.learn)
	e.update.Growth = -e.annealing
	if e.annealing > 0 {
		e.cycles, e.restarts = e.restarts, false
	}
	return e, err
}

func (e *openES) Tell(values []float64) error {
	err := e.strategy.Tell(values)
	if e.cycles && e.annealing*float64(e.age) > annealedAfter {
		e.restart()
	}
	return err
}

func (e *openES) learn(values []float64) error {
	shrinkage := e.annealing * float64(e.updates()-1)
	e.shapeByRank(values)
	return e.follow(math.Exp(-shrinkage))
}
