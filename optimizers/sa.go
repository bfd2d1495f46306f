package optimizers

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/optimizers/internal/rank"
	"msnsweep/param"
	"msnsweep/search"
)

func init() {
	registerBuiltIn(safeguarded(onMiniBatches(Definition{
		Name: "sa", Help: "simulated annealing with adaptive step sizes", Revision: 1,
		Params: param.Specs{
			param.Int("chains", 1, 1, 1<<20,
				"independent chains that share a step's evaluations; at most the population"),
			param.Float("rate", 0, 0, 1,
				"probability that a move changes a coordinate; 0 changes one after another").ForWeights(0.01),
			param.Float("sigma", 0.25, 1e-12, 1e6, "first step size").ForWeights(0.1),
			param.Bool("adapt", true, "adapt each coordinate's step size to how many moves are accepted"),
			param.Float("jumps", 0.25, 0, 1,
				"share of the moves that keep the first step size, to reach other basins").ForWeights(0.0),
			param.Choice("schedule", []string{"geometric", "rising"},
				"cool geometrically, or heat up from 0 over the step cap as inspyred does"),
			param.Float("temperature", 0.03, 0, 1e12,
				"highest temperature; if scaled, as a share of the first step's median value above its best",
			).ForWeights(0.001),
			param.Float("cooling", 0.85, 0.01, 1,
				"what the temperature is multiplied by in 20 moves of every coordinate"),
			scaledParam, restartsParam,
		},
		Describe: func(shape Shape) (Traits, error) {
			chains := shape.Params.Int("chains")
			traits := linearTraits(shape, shape.Population+2*chains+1, 0.5+10*shape.Params.Float("rate"))
			traits.StepSeconds += float64(shape.Population) * 100e-9
			traits.Independent = false
			traits.IgnoresBudget = shape.Params.Text("schedule") != "rising"
			return traits, needPopulation(shape, chains)
		},
		New: newAnnealer,
	}, recalledChains)))
}

const (
	movesPerCooling = 20
	// An accepted move widens its step as much as a refused one narrows it, so half are accepted.
	stepChange = 1.2
	// frozen is the share of the first temperature that ends a schedule. A chain may creep along a valley for ever.
	frozen = 1e-20
	// overheated is how many times the changes of value a temperature may be.
	overheated = 100
)

// annealer is simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983) in the form of
// Corana and others (1987): moves along coordinates, each with a step size of its own.
// Some moves stay long, as in fast annealing (Szu and Hartley, 1987).
// The chains start at the best points of a uniform sample. A later step is a sequence
// of batches, each with one move of every chain.
type annealer struct {
	searcher
	chains, maxSteps      int
	rate, sigma, heat     float64
	jumps                 float64
	cooling               float64 // per move
	adapt, rising, scaled bool
	unit                  []float64

	current, values, steps []float64
	temperature, cooled    float64 // the first temperature, and the share of it that is left
	coordinate             int
	// swing is the largest change of value in an accepted move, among the last moves.
	swing float64
	moves int

	spent   int // evaluations of this step so far
	jumping bool
	order   []int
}

func newAnnealer(setup Setup) (Optimizer, error) {
	p := setup.Params
	a := &annealer{
		searcher: newSearcher(setup, "sa"), chains: p.Int("chains"), maxSteps: setup.MaxSteps,
		rate: p.Float("rate"), sigma: p.Float("sigma"), heat: p.Float("temperature"), jumps: p.Float("jumps"),
		adapt: p.Bool("adapt"), rising: p.Text("schedule") == "rising", scaled: p.Bool("scaled"),
	}
	share := a.rate
	if share == 0 {
		share = 1 / float64(a.dim)
	}
	a.cooling = math.Pow(p.Float("cooling"), share/movesPerCooling)
	a.unit = a.units(a.scaled)
	a.current, a.steps = make([]float64, a.chains*a.dim), make([]float64, a.chains*a.dim)
	a.values, a.order = make([]float64, a.chains), make([]int, a.size)
	return a, nil
}

func (a *annealer) Ask(context.Context) (Batch, error) {
	if a.age == 0 {
		a.scatter(a.points)
		return a.offer(a.points), nil
	}
	count := min(a.chains, a.size-a.spent)
	trials := a.points[:count*a.dim]
	copy(trials, a.current)
	a.jumping = a.rng.Float64() < a.jumps
	for i := range count {
		trial, steps := a.row(trials, i), a.row(a.steps, i)
		if a.rate == 0 {
			a.shake(trial, steps, a.coordinate)
			a.slide(trial, steps)
			continue
		}
		for j := a.gap(); j < a.dim; j += 1 + a.gap() {
			a.shake(trial, steps, j)
		}
	}
	batch := a.offer(trials)
	batch.Evaluations, batch.Continues = a.size, a.spent+count < a.size
	return batch, nil
}

// slide adds moves of other coordinates to half the moves under constraints.
// No move of one coordinate leads along a constraint's boundary.
func (a *annealer) slide(trial, steps []float64) {
	for a.space.Constraints > 0 && a.rng.Float64() < 0.5 {
		a.shake(trial, steps, a.rng.IntN(a.dim))
	}
}

// gap draws how many coordinates are passed over before the next one moves.
func (a *annealer) gap() int {
	return int(min(a.rng.Exponential()/-math.Log1p(-a.rate), float64(a.dim)))
}

// shake moves one coordinate. The limits reflect it, so that moves stay symmetric.
// A discrete one always gets another value.
func (a *annealer) shake(trial, steps []float64, j int) {
	step := steps[j]
	if a.jumping {
		step = a.sigma * a.unit[j]
	}
	x, lower, upper := trial[j]+step*a.rng.Normal(), a.space.Lower[j], a.space.Upper[j]
	if x < lower {
		x = min(2*lower-x, upper)
	} else if x > upper {
		x = max(2*upper-x, lower)
	}
	trial[j] = a.lattice.Leave(j, trial[j], x, a.rng)
}

func (a *annealer) Tell(values []float64) error {
	count := len(values) * a.dim
	a.review(a.points[:count], values) // a chain keeps its place among failed points, and needs no grades
	if a.age == 0 {
		a.start(values)
	} else {
		a.judge(values)
		a.observe(a.current[:count], a.values[:len(values)])
	}
	a.spent += len(values)
	if a.spent == a.size {
		a.spent = 0
		// A chain that has nearly stalled is quenched, so that it ends in a minimum.
		if a.stalls() && 4*a.onLevel > a.patience() {
			a.cooled /= 2
		}
		if a.cooled < frozen {
			a.giveUp()
		}
		a.endStep()
	}
	return nil
}

func (a *annealer) start(values []float64) {
	rank.Order(a.order, values)
	for i, from := range a.order[:a.chains] {
		a.values[i] = values[from]
		copy(a.row(a.current, i), a.row(a.points, from))
		floats.ScaleTo(a.row(a.steps, i), a.sigma, a.unit)
	}
	a.temperature, a.cooled = a.heat, 1
	if !a.scaled {
		return
	}
	order := a.order
	if a.skipsPenalties() {
		// Without two other values, judge finds the temperature.
		order = slices.DeleteFunc(order, func(i int) bool { return a.penalty(values[i]) })
		if len(order) < 2 {
			a.temperature = 0
		}
	}
	a.temperature *= spread(values, order)
}

func (a *annealer) skipsPenalties() bool {
	return a.space.Constraints > 0 || a.watch != nil && a.scaled
}

// penalty says that a value is no measure of the objective's.
func (a *annealer) penalty(value float64) bool {
	return a.space.Constraints > 0 && value >= search.Infeasible || a.failed(value)
}

// spread is how far the median of the finite values lies above the best of them, or 1 without two.
func spread(values []float64, order []int) float64 {
	for len(order) > 0 && math.IsInf(values[order[0]], 0) {
		order = order[1:]
	}
	for len(order) > 0 && math.IsInf(values[order[len(order)-1]], 0) {
		order = order[:len(order)-1]
	}
	if len(order) < 2 {
		return 1
	}
	return min(values[order[len(order)/2]]-values[order[0]], math.MaxFloat64)
}

// judge applies the Metropolis rule to every chain's move.
func (a *annealer) judge(values []float64) {
	temperature := a.temperature * a.cooled
	if a.rising {
		temperature *= float64(a.age) / float64(a.maxSteps)
	} else {
		a.cooled *= a.cooling
	}
	for i, value := range values {
		if a.temperature == 0 && a.skipsPenalties() && !a.penalty(max(value, a.values[i])) {
			a.temperature = a.heat * finiteOrZero(math.Abs(value-a.values[i]))
		}
		accepted := value <= a.values[i] || value-a.values[i] < temperature*a.rng.Exponential()
		if a.adapt && !a.jumping {
			a.adaptSteps(i, accepted)
		}
		if accepted {
			a.noteChange(math.Abs(value - a.values[i]))
			a.values[i] = value
			copy(a.row(a.current, i), a.row(a.points, i))
		}
	}
	a.coordinate = (a.coordinate + 1) % a.dim
	a.checkTemperature()
}

// noteChange takes that of an accepted move. While its value changes, a chain is not stagnant, but only warm.
func (a *annealer) noteChange(change float64) {
	if a.watch != nil && change > 0 {
		a.swing = max(a.swing, change)
		a.watch.idle = 0
	}
}

// checkTemperature takes the temperature anew where it dwarfs all that the chains have crossed in a round
// of cooling. It then came from values far from here, such as a penalty's, and would take the run to fall.
func (a *annealer) checkTemperature() {
	if a.watch == nil || !a.scaled || a.rising {
		return
	}
	a.moves++
	if a.moves < movesPerCooling*a.dim {
		return
	}
	if a.swing > 0 && a.temperature*a.cooled > overheated*max(a.heat, 1)*a.swing {
		a.temperature, a.cooled = a.heat*a.swing, 1
	}
	a.moves, a.swing = 0, 0
}

func (a *annealer) adaptSteps(chain int, accepted bool) {
	factor := 1 / stepChange
	if accepted {
		factor = stepChange
	}
	steps := a.row(a.steps, chain)
	if a.rate == 0 {
		steps[a.coordinate] = min(steps[a.coordinate]*factor, a.width(a.coordinate))
		return
	}
	trial := a.row(a.points, chain)
	for j, x := range a.row(a.current, chain) {
		if trial[j] != x {
			steps[j] = min(steps[j]*factor, a.width(j))
		}
	}
}

func recalledChains(shape Shape) int { return shape.Params.Int("chains") }

func (a *annealer) recall() Batch { return a.kept(a.current) }

func (a *annealer) revalue(values []float64) { copy(a.values, values) }

func (a *annealer) State() []any {
	fields := a.state(&a.current, &a.values, &a.steps, &a.temperature, &a.cooled, &a.coordinate)
	if a.watch != nil {
		fields = append(fields, &a.swing, &a.moves)
	}
	return fields
}
