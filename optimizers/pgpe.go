package optimizers

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/random"
	"msnsweep/optimizers/internal/rank"
	"msnsweep/param"
)

func init() {
	Register(Definition{
		Name: "pgpe", Help: "policy gradients with parameter-based exploration", Revision: 1,
		Params: param.Specs{
			param.Choice("shaping", []string{"rank", "reward"}, "learn from ranks, or from values relative to the best so far"),
			param.Choice("update", []string{"plain", "adam"}, "how the centre follows its gradient").ForWeights("adam"),
			param.Float("rate", 2, 0, 100, "learning rate of the centre in plain updates"),
			param.Float("adam_rate", 0.025, 0, 100, "learning rate of the centre in Adam updates, a step size"),
			param.Float("decay", 1, 1e-12, 1, "share of the centre's learning rate that is left at the step cap").ForWeights(0.2),
			param.Float("sigma", 0.15, 1e-12, 1e6, "first standard deviation").ForWeights(0.1),
			param.Float("sigma_rate", 0.7, 0, 100, "learning rate of the standard deviations").ForWeights(0.05),
			param.Bool("mirrored", true, "sample in symmetric pairs; if false, try twice as many directions, which suits a small sigma"),
			param.Float("weight_decay", 0, 0, 1, "share by which a step shrinks the centre towards 0; it decays with the learning rate"),
			param.Int("batch", 0, 0, 1<<20, "on data sets, score candidates on mini-batches of this many images; 0 takes all"),
			param.Int("check_every", 50, 1, 1<<30, "with batch, score the centre on all training images every so many steps"),
			startParam.ForWeights("box"), scaledParam, restartsParam.ForWeights(false),
		},
		Describe: describePGPE, New: newPGPE,
	})
}

func describePGPE(shape Shape) (Traits, error) {
	if !shape.Params.Bool("mirrored") && shape.Params.Text("shaping") != "rank" {
		return Traits{}, errors.New(`shaping = "reward" compares the points of a pair, and so needs mirrored = true`)
	}
	traits := linearTraits(shape, shape.Population+5, 5)
	traits.Sample = shape.Params.Int("batch")
	// The learning rate decays towards the last step, which also checks the centre.
	traits.PlansByBudget = shape.Params.Float("decay") != 1 || traits.Sample > 0
	if traits.Sample > 0 {
		if !shape.MiniBatches {
			return Traits{}, errors.New("batch needs a data set to draw images from; leave it out on functions")
		}
		traits.StepEvaluations = shape.Population + 1
	}
	return traits, needPopulation(shape, 2)
}

const (
	baselineMemory = 0.9
	// Adam's constants are those of Kingma and Ba (2015).
	adamBeta1, adamBeta2, adamEpsilon = 0.9, 0.999, 1e-8
)

// pgpe is policy gradients with parameter-based exploration and symmetric sampling (Sehnke
// and others, 2010). Points 2k and 2k+1 mirror each other; an odd last one is the centre.
// Without mirroring, point k is a pair by itself, and is compared with the middle rank.
type pgpe struct {
	searcher
	ranked, adam, mirrored      bool
	rate, decay, sigma, spread  float64 // spread is the deviations' learning rate
	weightDecay                 float64
	batch, checkEvery, maxSteps int
	start                       string
	unit                        []float64

	centre, deviation []float64
	moment1, moment2  []float64
	best, baseline    float64
	step              int

	// replay draws the step's noise again, which saves holding it and is not bent by the box.
	replay              random.Source
	checking            bool
	slopes, gains       []float64 // what each pair says of the centre and of the deviations
	ranks               []float64
	order               []int
	noise, drift, widen []float64
}

func newPGPE(setup Setup) (Optimizer, error) {
	p := setup.Params
	g := &pgpe{
		searcher: newSearcher(setup, "pgpe"), ranked: p.Text("shaping") == "rank", adam: p.Text("update") == "adam",
		rate: p.Float("rate"), decay: p.Float("decay"), sigma: p.Float("sigma"), spread: p.Float("sigma_rate"),
		batch: p.Int("batch"), checkEvery: p.Int("check_every"), maxSteps: setup.MaxSteps, start: p.Text("start"),
		mirrored: p.Bool("mirrored"), weightDecay: p.Float("weight_decay"),
	}
	g.unit = g.units(p.Bool("scaled"))
	g.centre, g.deviation = make([]float64, g.dim), make([]float64, g.dim)
	if g.adam {
		g.rate = p.Float("adam_rate")
		g.moment1, g.moment2 = make([]float64, g.dim), make([]float64, g.dim)
	}
	pairs := g.size
	if g.mirrored {
		pairs /= 2
	}
	g.slopes, g.gains = make([]float64, pairs), make([]float64, pairs)
	g.ranks, g.order = make([]float64, g.size), make([]int, g.size)
	piece := min(g.dim, scratchLength)
	g.noise, g.drift, g.widen = make([]float64, piece), make([]float64, piece), make([]float64, piece)
	return g, nil
}

func (g *pgpe) Ask(context.Context) (Batch, error) {
	if g.checking {
		copy(g.points, g.centre)
		return Batch{Points: g.points[:g.dim], Evaluations: g.size + 1}, nil
	}
	if g.age == 0 {
		g.place(g.centre, g.start)
		floats.ScaleTo(g.deviation, g.sigma, g.unit)
		clear(g.moment1)
		clear(g.moment2)
		g.best, g.baseline = math.Inf(1), math.Inf(1)
	}
	g.step++
	if !g.scouting(g.start) {
		g.sample()
	}
	batch := Batch{Points: g.points, Sample: g.batch}
	if g.checkIsDue() {
		batch.Continues, batch.Evaluations = true, g.size+1
	}
	return batch, nil
}

// checkIsDue includes the first step, so that a run has a result however soon it ends.
func (g *pgpe) checkIsDue() bool {
	return g.batch > 0 && (g.step == 1 || g.step%g.checkEvery == 0 || g.step >= g.maxSteps)
}

func (g *pgpe) sample() {
	g.replay = *g.rng
	for from := 0; from < g.dim; from += scratchLength {
		noise := g.noise[:min(scratchLength, g.dim-from)]
		centre, deviation := g.centre[from:], g.deviation[from:]
		for pair := range g.slopes {
			g.rng.FillNormal(noise)
			if !g.mirrored {
				point := g.row(g.points, pair)[from:]
				for j, z := range noise {
					point[j] = centre[j] + deviation[j]*z
				}
				continue
			}
			plus, minus := g.row(g.points, 2*pair)[from:], g.row(g.points, 2*pair+1)[from:]
			for j, z := range noise {
				plus[j], minus[j] = centre[j]+deviation[j]*z, centre[j]-deviation[j]*z
			}
		}
	}
	if g.mirrored {
		copy(g.points[2*len(g.slopes)*g.dim:], g.centre)
	}
	g.space.Clip(g.points)
}

func (g *pgpe) Tell(values []float64) error {
	switch {
	case g.checking:
	case g.scouting(g.start):
		copy(g.centre, g.row(g.points, lowest(values)))
	default:
		if g.ranked {
			g.shapeByRank(values)
		} else {
			g.shapeByReward(values)
		}
		for from := 0; from < g.dim; from += scratchLength {
			g.learn(from, min(scratchLength, g.dim-from))
		}
		g.space.Clip(g.centre)
		g.observe(values)
	}
	if g.checking = !g.checking && g.checkIsDue(); !g.checking {
		g.endStep()
	}
	return nil
}

func (g *pgpe) shapeByRank(values []float64) {
	rank.Centred(g.ranks, g.order, values)
	for pair := range g.slopes {
		plus, minus := g.ranks[pair], 0.0
		if g.mirrored {
			plus, minus = g.ranks[2*pair], g.ranks[2*pair+1]
		}
		g.slopes[pair], g.gains[pair] = (plus-minus)/2, (plus+minus)/2
	}
}

// shapeByReward is the paper's normalisation by the best value so far. As in PyBrain,
// only pairs that beat the running baseline change the deviations.
func (g *pgpe) shapeByReward(values []float64) {
	g.best = min(g.best, values[lowest(values)])
	for pair := range g.slopes {
		plus, minus := values[2*pair], values[2*pair+1]
		mean := plus/2 + minus/2
		g.slopes[pair] = finiteOrZero((minus - plus) / ((plus - g.best) + (minus - g.best)))
		g.gains[pair] = 0
		if mean < g.baseline {
			g.gains[pair] = finiteOrZero((g.baseline - mean) / (g.baseline - g.best))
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

// learn updates n coordinates. drift and widen are the gradients, in deviations.
func (g *pgpe) learn(from, n int) {
	noise, drift, widen := g.noise[:n], g.drift[:n], g.widen[:n]
	clear(drift)
	clear(widen)
	for pair := range g.slopes {
		g.replay.FillNormal(noise)
		slope, gain := g.slopes[pair]/float64(len(g.slopes)), g.gains[pair]/float64(len(g.slopes))
		for j, z := range noise {
			drift[j] += slope * z
			widen[j] += gain * (z*z - 1)
		}
	}
	left := math.Pow(g.decay, float64(g.step)/float64(g.maxSteps))
	centre, deviation := g.centre[from:][:n], g.deviation[from:][:n]
	if g.adam {
		g.adamDirection(from, drift)
		floats.Mul(drift, g.unit[from:][:n])
	} else {
		floats.Mul(drift, deviation)
	}
	floats.Scale(1-g.weightDecay*left, centre)
	floats.AddScaled(centre, g.rate*left, drift)
	for j := range deviation {
		// One step at most halves or doubles a deviation, which keeps it positive.
		deviation[j] = min(deviation[j]*min(max(1+g.spread*widen[j], 0.5), 2), g.width(from+j))
	}
}

// adamDirection replaces a piece of the gradient by Adam's step for it.
func (g *pgpe) adamDirection(from int, gradient []float64) {
	t := float64(g.age)
	if g.start != "best" {
		t++
	}
	unbias1, unbias2 := 1/(1-math.Pow(adamBeta1, t)), 1/(1-math.Pow(adamBeta2, t))
	moment1, moment2 := g.moment1[from:], g.moment2[from:]
	for j, x := range gradient {
		moment1[j] += (1 - adamBeta1) * (x - moment1[j])
		moment2[j] += (1 - adamBeta2) * (x*x - moment2[j])
		gradient[j] = moment1[j] * unbias1 / (math.Sqrt(moment2[j]*unbias2) + adamEpsilon)
	}
}

func (g *pgpe) State() []any {
	return g.state(&g.centre, &g.deviation, &g.moment1, &g.moment2, &g.best, &g.baseline, &g.step)
}
