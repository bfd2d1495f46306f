package optimizers

import "msnsweep/optimizers/internal/rank"

// A gradientStrategy estimates a gradient from pairs of candidates and follows it, plainly or by Adam, as PGPE and
// OpenES do. Without mirroring, a candidate is a pair by itself, and is compared with the middle rank.
type gradientStrategy struct {
	strategy
	adam, mirrored    bool
	rate, weightDecay float64
	schedule          schedule

	ranks []float64
}

func (g *gradientStrategy) open(setup Setup, name string, learn func([]float64) error) error {
	p := setup.Params
	g.mirrored, g.weightDecay = p.Bool(mirroredParam.Name), p.Float(weightDecayParam.Name)
	g.schedule, g.ranks = newSchedule(p, setup.MaxSteps), make([]float64, setup.Population)
	return g.strategy.open(setup, name, sampling{mirrored: g.mirrored, adam: g.adam}, learn)
}

func describeGradientStrategy(shape Shape) (Traits, error) {
	traits, err := describeStrategy(shape)
	traits.IgnoresBudget = !readsBudget(shape.Params)
	return traits, err
}

// shapeByRank writes what each pair's centred ranks say of the centre and of the deviations.
func (g *gradientStrategy) shapeByRank(values []float64) {
	rank.Centred(g.ranks, g.order, values)
	slopes, gains := g.update.MeanWeights, g.update.DeviationWeights
	for pair := range slopes {
		plus, minus := g.ranks[pair], 0.0
		if g.mirrored {
			plus, minus = g.ranks[2*pair], g.ranks[2*pair+1]
		}
		slopes[pair], gains[pair] = (plus-minus)/2, (plus+minus)/2
	}
}

// follow averages the pairs' weights and makes the update, at that share of the scheduled rate.
func (g *gradientStrategy) follow(share float64) error {
	u := &g.update
	pairs := float64(len(u.MeanWeights))
	for pair := range u.MeanWeights {
		u.MeanWeights[pair] /= pairs
		u.DeviationWeights[pair] /= pairs
	}
	left := share * g.schedule.left(g.step)
	u.Keep, u.MeanRate = 1-g.weightDecay*left, g.rate*left
	if g.adam {
		u.AdamStep = g.updates()
	}
	return g.distribution.learn(g.step, u)
}
