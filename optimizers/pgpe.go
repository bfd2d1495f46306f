package optimizers

import (
	"context"
	"errors"
	"math"

	"msnsweep/optimizers/internal/rank"
	"msnsweep/param"
	"msnsweep/search"
)

func init() {
	Register(Definition{
		Name: "pgpe", Help: "policy gradients with parameter-based exploration", Revision: 1,
		Params: pgpeParams, Describe: describePGPE, New: newPGPE,
	})
}

var pgpeParams = param.Specs{
	param.Choice("shaping", []string{"rank", "reward"}, "learn from ranks, or from values relative to the best so far"),
	param.Choice("update", []string{"plain", "adam"}, "how the centre follows its gradient").ForWeights("adam"),
	param.Float("rate", 2, 0, 100, "learning rate of the centre in plain updates"),
	param.Float("adam_rate", 0.025, 0, 100, "learning rate of the centre in Adam updates, a step size"),
	param.Float("decay", 1, 1e-12, 1, "share of the centre's learning rate that is left at the step cap").
		ForWeights(0.2),
	param.Float("sigma", 0.15, 1e-12, 1e6, "first standard deviation").ForWeights(0.1),
	param.Float("sigma_rate", 0.7, 0, 100, "learning rate of the standard deviations").ForWeights(0.05),
	param.Bool("mirrored", true,
		"sample in symmetric pairs; if false, try twice as many directions, which suits a small sigma"),
	param.Float("weight_decay", 0, 0, 1,
		"share by which a step shrinks the centre towards 0; it decays with the learning rate"),
	param.Int("batch", 0, 0, 1<<20, "on data sets, score candidates on mini-batches of this many images; 0 takes all"),
	param.Int("check_every", 50, 1, 1<<30, "with batch, score the centre on all training images every so many steps"),
	param.Bool("pooled", false,
		"on data sets, keep the search in float32 where the networks are scored; if false, in float64 on the host").
		ForWeights(true).AsBefore(false).WasForWeights(1, false),
	startParam.ForWeights("box"), scaledParam, restartsParam.ForWeights(false),
}

func describePGPE(shape Shape) (Traits, error) {
	if !shape.Params.Bool("mirrored") && shape.Params.Text("shaping") != "rank" {
		return Traits{}, errors.New(`shaping = "reward" compares the points of a pair, and so needs mirrored = true`)
	}
	traits := linearTraits(shape, shape.Population+5, 5)
	if shape.Params.Bool("pooled") {
		if !shape.Weights {
			return Traits{}, errors.New("pooled needs a network's weights to search; leave it out on functions")
		}
		const hostVectors = 3 // while a search starts
		traits = Traits{
			Pool:   &search.PoolRequest{Slots: shape.Population + gaussianSlots},
			Memory: 8 * hostVectors * int64(shape.Dim), StepSeconds: 1e-7 * float64(shape.Population),
		}
	}
	traits.MinStepEvaluations = shape.Population
	traits.Sample = shape.Params.Int("batch")
	// The learning rate decays towards the last step, which also checks the centre.
	traits.IgnoresBudget = shape.Params.Float("decay") == 1 && traits.Sample == 0
	if traits.Sample > 0 {
		if !shape.MiniBatches {
			return Traits{}, errors.New("batch needs a data set to draw images from; leave it out on functions")
		}
		traits.StepEvaluations = shape.Population + 1
	}
	return traits, needPopulation(shape, 2)
}

// baselineMemory is the share of the running baseline that each pair leaves.
const baselineMemory = 0.9

// pgpe is policy gradients with parameter-based exploration and symmetric sampling (Sehnke
// and others, 2010). Without mirroring, a candidate is a pair by itself, and is compared
// with the middle rank.
type pgpe struct {
	searcher
	distribution                distribution
	ranked, adam, mirrored      bool
	rate, decay, sigma          float64
	weightDecay                 float64
	batch, checkEvery, maxSteps int
	start                       string

	best, baseline float64
	step           int

	// checking says that the batch in hand is the centre, to be scored on all images.
	checking bool
	// update holds what each pair says of the centre and of the deviations.
	update search.Update
	ranks  []float64
	order  []int
}

func newPGPE(setup Setup) (Optimizer, error) {
	p := setup.Params
	g := &pgpe{
		ranked: p.Text("shaping") == "rank", adam: p.Text("update") == "adam", mirrored: p.Bool("mirrored"),
		rate: p.Float("rate"), decay: p.Float("decay"), sigma: p.Float("sigma"), weightDecay: p.Float("weight_decay"),
		batch: p.Int("batch"), checkEvery: p.Int("check_every"), maxSteps: setup.MaxSteps, start: p.Text("start"),
		ranks: make([]float64, setup.Population), order: make([]int, setup.Population),
	}
	// Penalties have an order, but no size that could be set against the values.
	g.ranked = g.ranked || setup.Space.Constraints > 0
	if g.adam {
		g.rate = p.Float("adam_rate")
	}
	how := sampling{population: setup.Population, mirrored: g.mirrored, adam: g.adam, scaled: p.Bool("scaled")}
	g.update = search.Update{
		MeanWeights: make([]float64, how.directions()), DeviationWeights: make([]float64, how.directions()),
		DeviationRate: p.Float("sigma_rate"),
	}
	if !p.Bool("pooled") {
		g.searcher = newSearcher(setup, "pgpe")
		g.distribution = newPointDistribution(&g.searcher, how)
		return g, nil
	}
	g.searcher = newSearcherOf(1, setup, "pgpe")
	var err error
	g.distribution, err = newPoolDistribution(&g.searcher, how, setup)
	return g, err
}

func (g *pgpe) Ask(context.Context) (Batch, error) {
	if g.checking {
		batch := g.distribution.mean()
		batch.Evaluations = g.size + 1
		return batch, nil
	}
	if g.age == 0 {
		g.best, g.baseline = math.Inf(1), math.Inf(1)
		if err := g.distribution.restart(g.start, g.sigma); err != nil {
			return Batch{}, err
		}
	}
	g.step++
	if !g.scouting(g.start) {
		if err := g.distribution.sample(g.step); err != nil {
			return Batch{}, err
		}
	}
	batch := g.distribution.candidates()
	batch.Sample = g.batch
	if g.checkIsDue() {
		batch.Continues, batch.Evaluations = true, g.size+1
	}
	return batch, nil
}

// checkIsDue includes the first step, so that a run has a result however soon it ends.
func (g *pgpe) checkIsDue() bool {
	return g.batch > 0 && (g.step == 1 || g.step%g.checkEvery == 0 || g.step >= g.maxSteps)
}

func (g *pgpe) Tell(values []float64) (err error) {
	switch {
	case g.checking:
	case g.scouting(g.start):
		err = g.distribution.centreOn(lowest(values))
	default:
		err = g.learn(values)
		g.observe(values)
	}
	g.checking = !g.checking && g.checkIsDue()
	if !g.checking {
		g.endStep()
	}
	return err
}

func (g *pgpe) learn(values []float64) error {
	u := &g.update
	if g.ranked {
		g.shapeByRank(values)
	} else {
		g.shapeByReward(values)
	}
	pairs := float64(len(u.MeanWeights))
	for pair := range u.MeanWeights {
		u.MeanWeights[pair] /= pairs
		u.DeviationWeights[pair] /= pairs
	}
	left := math.Pow(g.decay, float64(g.step)/float64(g.maxSteps))
	u.Keep, u.MeanRate = 1-g.weightDecay*left, g.rate*left
	if g.adam {
		u.AdamStep = g.age
		if g.start != "best" { // whose first step is no update
			u.AdamStep++
		}
	}
	return g.distribution.learn(g.step, u)
}

func (g *pgpe) shapeByRank(values []float64) {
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

func (g *pgpe) Recommend(point []float64) bool {
	onHost, ok := g.distribution.(*pointDistribution)
	return ok && g.centre(point, onHost.Mean)
}

func (g *pgpe) State() []any {
	return g.state(append(g.distribution.state(), &g.best, &g.baseline, &g.step)...)
}

func (g *pgpe) Survivors() []int { return g.distribution.survivors() }
