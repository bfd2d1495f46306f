package optimizers

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"msnsweep/param"
)

func init() {
	registerBuiltIn(safeguarded(onMiniBatches(Definition{
		Name: "pgpe", Help: "policy gradients with parameter-based exploration", Revision: 1,
		Params: pgpeParams, Describe: describePGPE, New: newPGPE,
	}, nil)))
}

var pgpeParams = strategyParams(
	param.Choice("shaping", []string{"rank", "reward"}, "learn from ranks, or from values relative to the best so far"),
	param.Choice("update", []string{"plain", "adam"}, "how the centre follows its gradient").ForWeights("adam"),
	param.Float("rate", 2, 0, 100, "learning rate of the centre in plain updates"),
	param.Float("adam_rate", 0.025, 0, 100, "learning rate of the centre in Adam updates, a step size"),
	decayParam.ForWeights(0.2), scheduleParam, sigmaParam(0.15, 0.1),
	param.Float("sigma_rate", 0.7, 0, 100, "learning rate of the standard deviations").ForWeights(0.05),
	mirroredParam, weightDecayParam, batchParam, checkEveryParam,
	pooledParam.AsBefore(false).WasForWeights(1, false),
)

func describePGPE(shape Shape) (Traits, error) {
	if !shape.Params.Bool("mirrored") && shape.Params.Text("shaping") != "rank" {
		return Traits{}, errors.New(`shaping = "reward" compares the points of a pair, and so needs mirrored = true`)
	}
	if p := shape.Params; hasSafeguards(p) && p.Text("shaping") == "rank" && shape.Population < 3 {
		return Traits{}, fmt.Errorf(`population is %d, want at least 3 or shaping = "reward": `+
			"two ranks say nothing of the deviations", shape.Population)
	}
	return describeGradientStrategy(shape)
}

// baselineMemory is the share of the running baseline that each pair leaves.
const baselineMemory = 0.9

// pgpe is policy gradients with parameter-based exploration and symmetric sampling (Sehnke
// and others, 2010).
type pgpe struct {
	gradientStrategy
	ranked bool

	best, baseline float64
}

func newPGPE(setup Setup) (Optimizer, error) {
	p := setup.Params
	// Penalties have an order, but no size that could be set against the values.
	g := &pgpe{ranked: p.Text("shaping") == "rank" || setup.Space.Constraints > 0}
	g.adam, g.rate = p.Text("update") == "adam", p.Float("rate")
	if g.adam {
		g.rate = p.Float("adam_rate")
	}
	err := g.open(setup, "pgpe", g.learn)
	g.update.DeviationRate = p.Float("sigma_rate")
	return g, err
}

func (g *pgpe) learn(values []float64) error {
	if g.updates() == 1 {
		g.best, g.baseline = math.Inf(1), math.Inf(1)
	}
	// A failed point has no reward.
	if g.ranked || g.watch != nil && g.failed(slices.Max(values)) {
		g.shapeByRank(values)
	} else {
		g.shapeByReward(values)
	}
	return g.follow(1)
}

// shapeByReward is the paper's normalisation by the best value so far. As in PyBrain,
// only pairs that beat the running baseline change the deviations.
func (g *pgpe) shapeByReward(values []float64) {
	g.best = min(g.best, values[lowest(values)])
	slopes, gains := g.update.MeanWeights, g.update.DeviationWeights
	for pair := range slopes {
		plus, minus := values[2*pair], values[2*pair+1]
		mean := plus/2 + minus/2
		slopes[pair] = finiteOrZero((minus - plus) / ((plus - g.best) + (minus - g.best)))
		gains[pair] = 0
		if mean < g.baseline {
			gains[pair] = finiteOrZero((g.baseline - mean) / (g.baseline - g.best))
		}
		if math.IsInf(g.baseline, 0) || math.IsNaN(g.baseline) {
			g.baseline = mean
		} else {
			g.baseline += (1 - baselineMemory) * finiteOrZero(mean-g.baseline)
		}
	}
}

func finiteOrZero(x float64) float64 {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return 0
	}
	return x
}

func (g *pgpe) State() []any { return g.stateWith(&g.best, &g.baseline) }
