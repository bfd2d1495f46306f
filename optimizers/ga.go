package optimizers

import (
	"context"
	"math"
	"slices"

	"msnsweep/internal/random"
	"msnsweep/optimizers/internal/rank"
	"msnsweep/param"
	"msnsweep/search"
)

func init() {
	registerBuiltIn(safeguarded(onMiniBatches(Definition{
		Name: "ga", Help: "genetic algorithm with truncation selection, Gaussian mutation and an elite", Revision: 1,
		Params: param.Specs{
			param.Float("parents", 0.1, 0, 1, "parents as a share of the population, at least one").ForWeights(0.05),
			param.Float("sigma", 0.2, 1e-12, 1e6,
				"standard deviation of a mutation, as a share of the box's width or of the range of fresh weights",
			).ForWeights(0.03),
			annealParam, restartsParam.ForWeights(false),
		},
		Describe: describeGA, New: newGA,
	}, nil)))
}

func describeGA(shape Shape) (Traits, error) {
	// The parents must outlast the writing of all their children.
	slots := shape.Population - 1 + parentCount(shape.Params, shape.Population)
	return Traits{
		Pool: &search.PoolRequest{Slots: slots, Scaled: true}, IgnoresBudget: true,
		MinStepEvaluations: shape.Population,
		Memory:             160 * int64(slots), StepSeconds: 5e-8 * float64(shape.Population),
	}, needPopulation(shape, 2)
}

// genetic is the Deep GA of Such and others (2017), arXiv 1712.06567. A generation is the elite, unchanged, and
// children that each mutate a random one of the last generation's best. The elite is scored again where
// values change, under noise and on mini-batches, and elsewhere keeps its value. Like msn, it never reads a weight.
type genetic struct {
	pool                     search.Pool
	size, slots, truncation  int
	sigma, annealing         float64
	restarts, rescoresElites bool
	rng                      *random.Source
	ceiling                  *ceiling // nil without safeguards

	// age counts the steps since the last start.
	step, age int
	// parents are slots in order of merit, so the first is the elite. There is none at a start.
	parents    []int
	eliteValue float64

	// generation lists the children's slots, then the elite's, and values has theirs.
	generation, order []int
	values            []float64
	ops               []search.Op
}

func newGA(setup Setup) (Optimizer, error) {
	pool, err := setup.NewPool()
	if err != nil {
		return nil, err
	}
	p, n := setup.Params, setup.Population
	width := 2.0 // of the box, in a pool of points
	if setup.Weights {
		width = math.Sqrt(12) * freshDeviation(setup.Space.Start)
	}
	truncation := parentCount(p, n)
	return &genetic{
		pool: pool, size: n, slots: n - 1 + truncation, truncation: truncation, sigma: p.Float("sigma") * width,
		// Choosing among n children is worth about ln n directions.
		annealing: annealingRate(p, math.Log(float64(n)), setup.Space.Dim()),
		restarts:  p.Bool(restartsParam.Name), rescoresElites: setup.Space.Noisy || p.Int(batchParam.Name) > 0,
		rng:   random.New(setup.Seed, "optimizer ga"),
		order: make([]int, n), values: make([]float64, n), ceiling: newCeiling(p),
	}, nil
}

func (g *genetic) Ask(context.Context) (Batch, error) {
	g.step++
	g.generation, g.ops = g.generation[:0], g.ops[:0]
	if len(g.parents) == 0 {
		g.initialise()
	} else {
		g.breed()
	}
	scored := g.generation
	if !g.rescoresElites {
		scored = scored[:len(g.ops)]
	}
	return Batch{Slots: scored, Evaluations: g.size}, g.pool.Apply(g.step, g.ops)
}

func (g *genetic) initialise() {
	for slot := range g.size {
		g.write(search.Op{Kind: search.Initialise, Slot: slot})
	}
}

func (g *genetic) breed() {
	sigma := g.sigma * math.Exp(-g.shrinkage())
	for slot := range g.slots {
		if !slices.Contains(g.parents, slot) {
			parent := g.parents[g.rng.IntN(len(g.parents))]
			g.write(search.Op{Kind: search.Perturb, Slot: slot, Source: parent, Fraction: 1, Radius: sigma})
		}
	}
	g.generation = append(g.generation, g.parents[0])
}

func (g *genetic) write(op search.Op) {
	g.generation = append(g.generation, op.Slot)
	g.ops = append(g.ops, op)
}

func (g *genetic) shrinkage() float64 { return g.annealing * float64(g.age-1) }

// Tell lets children win ties with the elite, so that the search drifts across a plateau.
func (g *genetic) Tell(values []float64) error {
	g.values[g.size-1] = g.eliteValue // unless it has a new one
	copy(g.values, values)
	rank.Order(g.order, g.values)
	g.eliteValue = g.values[g.order[0]]
	g.parents = g.parents[:0]
	for _, i := range g.order[:g.truncation] {
		g.parents = append(g.parents, g.generation[i])
	}
	g.age++
	if g.ceiling.onlyFailures(values, g.eliteValue) || g.restarts && g.shrinkage() > annealedAfter {
		g.parents, g.age = g.parents[:0], 0
	}
	return nil
}

func (g *genetic) Survivors() []int { return g.parents }

func (g *genetic) State() []any {
	return append([]any{g.rng, &g.step, &g.age, &g.parents, &g.eliteValue}, g.ceiling.state()...)
}
