package optimizers

import (
	"context"
	"errors"

	"msnsweep/optimizers/internal/rank"
	"msnsweep/param"
	"msnsweep/search"
)

// Parameters that evolution strategies share.
var (
	mirroredParam = param.Bool("mirrored", true,
		"sample in symmetric pairs; if false, try twice as many directions, which suits a small sigma")
	weightDecayParam = param.Float("weight_decay", 0, 0, 1,
		"share by which a step shrinks the centre towards 0; it decays with the learning rate")
	pooledParam = param.Bool("pooled", false,
		"on data sets, keep the search in float32 where the networks are scored; if false, in float64 on the host",
	).ForWeights(true)
)

// strategyParams lists a strategy's own parameters, and then those that all have.
func strategyParams(own ...param.Spec) param.Specs {
	return append(own, screenParam, startParam.ForWeights("box"), scaledParam, restartsParam.ForWeights(false))
}

func sigmaParam(onFunctions, onWeights float64) param.Spec {
	return param.Float("sigma", onFunctions, 1e-12, 1e6, "first standard deviation").ForWeights(onWeights)
}

func describeStrategy(shape Shape) (Traits, error) {
	traits := linearTraits(shape, shape.Population+5, 5)
	if shape.Params.Bool(pooledParam.Name) {
		if !shape.Weights {
			return Traits{}, errors.New("pooled needs a network's weights to search; leave it out on functions")
		}
		const hostVectors = 3 // while a search starts
		traits = Traits{
			Pool:   &search.PoolRequest{Slots: shape.Population + gaussianSlots},
			Memory: 8 * hostVectors * int64(shape.Dim), StepSeconds: 1e-7 * float64(shape.Population),
		}
	}
	traits.MinStepEvaluations, traits.IgnoresBudget = shape.Population, true
	return traits, needPopulation(shape, 2)
}

// A strategy is what pgpe, openes, snes and sep-cmaes have in common: each step samples a Gaussian,
// and the values move it. They differ in the update that they make of the values.
type strategy struct {
	searcher
	distribution distribution
	sigma        float64
	start        string
	// learn updates the distribution from a step's values.
	learn func(values []float64) error

	step int

	update search.Update
	order  []int
}

// open readies a strategy in place, since its distribution refers to its searcher.
func (s *strategy) open(setup Setup, name string, how sampling, learn func([]float64) error) (err error) {
	p := setup.Params
	how.population, how.scaled = setup.Population, p.Bool(scaledParam.Name)
	s.sigma, s.start, s.learn = p.Float("sigma"), p.Text(startParam.Name), learn
	s.order = make([]int, setup.Population)
	s.update = search.Update{
		MeanWeights: make([]float64, how.directions()), DeviationWeights: make([]float64, how.directions()), Keep: 1,
	}
	if !p.Bool(pooledParam.Name) {
		s.searcher = newSearcher(setup, name)
		s.distribution = newPointDistribution(&s.searcher, how)
		return nil
	}
	s.searcher = newSearcherOf(1, setup, name)
	s.distribution, err = newPoolDistribution(&s.searcher, how, setup)
	return err
}

func (s *strategy) Ask(context.Context) (Batch, error) {
	if s.age == 0 {
		if err := s.distribution.restart(s.start, s.sigma); err != nil {
			return Batch{}, err
		}
	}
	s.step++
	if !s.scouting(s.start) {
		if err := s.distribution.sample(s.step); err != nil {
			return Batch{}, err
		}
	}
	return s.distribution.candidates(), nil
}

func (s *strategy) Tell(values []float64) (err error) {
	values = s.review(s.points, values)
	if s.scouting(s.start) {
		err = s.distribution.centreOn(lowest(values))
	} else {
		err = s.learn(values)
		s.observe(s.points, values)
	}
	s.endStep()
	return err
}

// learnByRank makes the update with the weight of each candidate's rank, for the mean and the deviations alike.
func (s *strategy) learnByRank(values, weights []float64) error {
	rank.Order(s.order, values)
	for place, i := range s.order {
		s.update.MeanWeights[i], s.update.DeviationWeights[i] = weights[place], weights[place]
	}
	return s.distribution.learn(s.step, &s.update)
}

// updates counts those of this start, the one in hand included.
func (s *strategy) updates() int {
	if s.start == "best" { // whose first step is no update
		return s.age
	}
	return s.age + 1
}

func (s *strategy) Recommend(point []float64) bool {
	onHost, ok := s.distribution.(*pointDistribution)
	return ok && s.centre(point, onHost.Mean)
}

func (s *strategy) State() []any { return s.stateWith() }

// stateWith adds a method's own fields, at the place where PGPE's stored checkpoints have them.
func (s *strategy) stateWith(fields ...any) []any {
	fields = append(s.distribution.state(), fields...)
	return s.state(append(fields, &s.step)...)
}

func (s *strategy) Survivors() []int { return s.distribution.survivors() }

func (s *strategy) champion() Batch { return s.distribution.mean() }

func (s *strategy) stepsDone() int { return s.step }
