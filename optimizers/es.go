package optimizers

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/vec"
	"msnsweep/optimizers/internal/rank"
	"msnsweep/param"
)

func init() {
	registerBuiltIn(safeguarded(onMiniBatches(Definition{
		Name: "es", Help: "evolution strategy with a self-adapted step size for each coordinate", Revision: 1,
		Params: param.Specs{
			param.Float("parents", 0.14, 0, 1, "parents as a share of the population, at least one"),
			param.Choice("selection", []string{"comma", "plus"}, "parents die, or compete with their children"),
			param.Choice("recombination", []string{"discrete", "intermediate", "none"},
				"a child starts from coordinates of two parents, from the mean of all, or from one parent",
			).ForWeights("intermediate"),
			param.Float("sigma", 0.1, 1e-12, 1e6, "first step size"),
			scaledParam, restartsParam,
		},
		Describe: describeES, New: newEvolution,
	}, recalledParents)))
}

// leastChildren is the fewest whose best is good enough to replace their parent.
const leastChildren = 4

func describeES(shape Shape) (Traits, error) {
	population, parents := shape.Population, parentCount(shape.Params, shape.Population)
	vectors := 2*(population+parents) + 3
	if hasSafeguards(shape.Params) {
		if shape.Params.Text("selection") == "comma" && population < max(leastChildren, parents+1) {
			return Traits{}, fmt.Errorf("population is %d, want at least %d and more than the parents, "+
				`or selection = "plus": too little choice among children is a random walk`, population, leastChildren)
		}
		vectors += population
	}
	return linearTraits(shape, vectors, 12), nil
}

func parentCount(p param.Values, population int) int {
	return max(1, int(math.Round(p.Float("parents")*float64(population))))
}

// evolution is the self-adaptive (mu/rho +, lambda) strategy of Schwefel, as in Beyer
// and Schwefel (2002), "Evolution strategies: a comprehensive introduction".
type evolution struct {
	searcher
	mu            int
	plus          bool
	recombination string
	sigma         float64
	unit          []float64

	parents, parentSteps []float64
	values               []float64 // the children's, then the parents'

	steps, noise, unclipped []float64
	order                   []int
	survives                []bool
}

func newEvolution(setup Setup) (Optimizer, error) {
	p := setup.Params
	e := &evolution{
		searcher: newSearcher(setup, "es"), mu: parentCount(p, setup.Population),
		plus: p.Text("selection") == "plus", recombination: p.Text("recombination"), sigma: p.Float("sigma"),
	}
	e.unit = e.units(p.Bool("scaled"))
	e.parents, e.parentSteps = make([]float64, e.mu*e.dim), make([]float64, e.mu*e.dim)
	e.steps, e.noise = make([]float64, len(e.points)), make([]float64, 2*max(e.dim, min(len(e.points), scratchLength)))
	e.values, e.order, e.survives = make([]float64, e.mu+e.size), make([]int, e.mu+e.size), make([]bool, e.mu+e.size)
	return e, nil
}

func (e *evolution) Ask(context.Context) (Batch, error) {
	if e.age == 0 {
		e.scatter(e.points)
		for i := range e.size {
			floats.ScaleTo(e.row(e.steps, i), e.sigma, e.unit)
		}
		return e.offer(e.points), nil
	}
	for i := range e.size {
		e.recombine(i)
	}
	together := len(e.noise) / (2 * e.dim)
	for first := 0; first < e.size; first += together {
		e.mutate(first, min(together, e.size-first))
	}
	if e.watch != nil {
		for i := 0; i < e.size; i += insiders {
			e.keepOffLimit(i, e.rng.IntN(e.dim))
		}
		e.unclipped = append(e.unclipped[:0], e.points...)
	}
	e.space.Clip(e.points)
	return e.offer(e.points), nil
}

// keepOffLimit brings a real coordinate of child i back if it has reached a limit. The child inherits that step.
func (e *evolution) keepOffLimit(i, j int) {
	const decades = 8
	child, steps := e.row(e.points, i), e.row(e.steps, i)
	if child[j] > e.space.Lower[j] && child[j] < e.space.Upper[j] || e.lattice.Stretch(j, child[j]) > 0 {
		return
	}
	child[j], steps[j] = e.stepInside(j, child[j], decades)
}

func (e *evolution) recombine(i int) {
	child, steps := e.row(e.points, i), e.row(e.steps, i)
	switch {
	case e.recombination == "none":
		copy(child, e.row(e.parents, i%e.mu))
		copy(steps, e.row(e.parentSteps, i%e.mu))
	case e.recombination == "discrete":
		pair := [2]int{e.rng.IntN(e.mu) * e.dim, e.rng.IntN(e.mu) * e.dim}
		for j := range child {
			child[j] = e.parents[pair[e.rng.Uint64()&1]+j]
			steps[j] = (e.parentSteps[pair[0]+j] + e.parentSteps[pair[1]+j]) / 2
		}
	case i == 0:
		e.average(child, e.parents)
		e.average(steps, e.parentSteps)
	default:
		copy(child, e.row(e.points, 0))
		copy(steps, e.row(e.steps, 0))
	}
}

func (e *evolution) average(mean, rows []float64) {
	clear(mean)
	for k := range e.mu {
		floats.AddScaled(mean, 1/float64(e.mu), e.row(rows, k))
	}
}

// mutate changes the step sizes of some children log-normally, then their coordinates by those.
func (e *evolution) mutate(first, count int) {
	n := float64(e.dim)
	shared, own := 1/math.Sqrt(2*n), 1/math.Sqrt(2*math.Sqrt(n))
	noise := e.noise[:2*count*e.dim]
	e.rng.FillNormal(noise)
	factors, moves := noise[:count*e.dim], noise[count*e.dim:]
	for i := range count {
		common, exponents := shared*e.rng.Normal(), e.row(factors, i)
		for j, z := range exponents {
			exponents[j] = common + own*z
		}
	}
	vec.Exp(factors, factors)
	for i := range count {
		child, steps := e.row(e.points, first+i), e.row(e.steps, first+i)
		factor, move := e.row(factors, i), e.row(moves, i)
		for j := range child {
			steps[j] = min(steps[j]*factor[j], e.width(j))
			if e.lattice != nil {
				steps[j] = e.discreteStep(j, child[j], steps[j])
			}
			child[j] += steps[j] * move[j]
		}
	}
}

// discreteStep keeps a step from settling on one value and, among few values, from changing too many at once.
// While a coordinate hardly matters, its step drifts upwards.
func (e *evolution) discreteStep(j int, x, step float64) float64 {
	least := e.lattice.LeastDeviation(j, x)
	if stretch := e.lattice.Stretch(j, x); e.watch != nil && stretch > 0 {
		step = min(step, e.width(j)-2*stretch)
	}
	return max(step, least)
}

// Tell lets the children that are selected take the places of the parents that are not.
func (e *evolution) Tell(values []float64) error {
	values = e.review(e.points, values)
	// Children come first, so that they win ties and the search drifts across plateaus.
	copy(e.values, values)
	rivals := e.size
	if e.plus && e.age > 0 {
		rivals += e.mu
	}
	rank.Order(e.order[:rivals], e.values[:rivals])
	clear(e.survives)
	for _, i := range e.order[:e.mu] {
		e.survives[i] = true
	}
	place := 0
	for _, i := range e.order[:e.mu] {
		if i >= e.size {
			continue
		}
		for e.survives[e.size+place] {
			place++
		}
		e.values[e.size+place] = values[i]
		copy(e.row(e.parents, place), e.row(e.points, i))
		copy(e.row(e.parentSteps, place), e.row(e.steps, i))
		if e.watch != nil && e.age > 0 {
			e.overshoot(e.row(e.parents, place), i)
		}
		place++
	}
	e.observe(e.parents, e.values[e.size:])
	e.endStep()
	return nil
}

// overshoot puts a new parent back beyond the limits that clipped it, by up to a few steps. On a limit half its
// children would fall short, which selects for small steps long before the other coordinates have arrived.
func (e *evolution) overshoot(parent []float64, child int) {
	const furthest = 1.5
	steps := e.row(e.steps, child)
	for j, x := range e.row(e.unclipped, child) {
		outside := x < e.space.Lower[j] || x > e.space.Upper[j]
		if outside && e.lattice.Stretch(j, parent[j]) == 0 {
			parent[j] += min(max(x-parent[j], -furthest*steps[j]), furthest*steps[j])
		}
	}
}

func (e *evolution) Recommend(point []float64) bool { return e.centre(point, e.parents) }

func recalledParents(shape Shape) int {
	if shape.Params.Text("selection") != "plus" {
		return 0
	}
	return parentCount(shape.Params, shape.Population)
}

func (e *evolution) recall() Batch {
	if !e.plus {
		return Batch{}
	}
	return e.kept(e.parents)
}

func (e *evolution) revalue(values []float64) { copy(e.values[e.size:], values) }

// champion is the parents' mean, if children start from there.
func (e *evolution) champion() Batch {
	if e.recombination != "intermediate" {
		return Batch{}
	}
	e.average(e.row(e.points, 0), e.parents)
	return Batch{Points: e.row(e.points, 0)}
}

func (e *evolution) State() []any { return e.state(&e.parents, &e.parentSteps, &e.values) }
