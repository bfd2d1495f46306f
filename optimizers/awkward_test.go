package optimizers_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"msnsweep/search"
)

// An awkward objective is an easy one in a form that users do write.
type awkward struct {
	name  string
	space search.Space
	f     func(x []float64) float64
	// target is the value that solves it.
	target float64
}

const (
	awkwardTolerance = 1e-4
	awkwardSteps     = 3000
	awkwardSeeds     = 3
)

func bowlAt(centre float64) func([]float64) float64 {
	return func(x []float64) (sum float64) {
		for _, v := range x {
			sum += (v - centre) * (v - centre)
		}
		return sum
	}
}

// island is a bowl on 0.4% of a box of four coordinates from -5 to 5, with other values around it.
func island(name string, outside func(x []float64) float64) awkward {
	bowl := bowlAt(3)
	return awkward{name, cube(4, -5, 5), func(x []float64) float64 {
		if slices.Min(x) > 2 && slices.Max(x) < 4.5 {
			return bowl(x)
		}
		return outside(x)
	}, awkwardTolerance}
}

func constant(value float64) func([]float64) float64 {
	return func([]float64) float64 { return value }
}

// affine is a bowl times a factor, plus a constant.
func affine(name string, factor, offset float64) awkward {
	bowl := bowlAt(0.7)
	f := func(x []float64) float64 { return factor*bowl(x) + offset }
	return awkward{name, cube(4, -5, 5), f, factor*awkwardTolerance + offset}
}

func within(name string, space search.Space, centre float64) awkward {
	return awkward{name, space, bowlAt(centre), awkwardTolerance}
}

var awkwardObjectives = []awkward{
	island("mostly NaN", constant(math.NaN())),
	island("mostly 1e9", constant(1e9)),
	island("mostly the largest float", constant(math.MaxFloat64)),
	island("mostly a slope from 1e300", func(x []float64) float64 { return 1e300 * (1 + bowlAt(3)(x)) }),
	affine("plus 1e10", 1, 1e10),
	affine("minus 1e10", 1, -1e10),
	affine("times 1e-30", 1e-30, 0),
	affine("times 1e30", 1e30, 0),
	within("bounds of 1e6", cube(3, -1e6, 1e6), 0.7),
	within("bounds of 1e12", cube(3, -1e12, 1e12), 0.7),
	within("bounds from 1e-3 to 1e9", cube(3, 1e-3, 1e9), 0.7),
	within("bounds from -1e12 to 0", cube(3, -1e12, 0), -0.7),
	within("bounds of 1e4", cube(3, -1e4, 1e4), 0.7),
	within("one wide side", search.NewSpace([]float64{0, -1e6}, []float64{1, 1e6}), 0.7),
	within("unlike widths", search.NewSpace([]float64{0, -1e4, -1e10}, []float64{1, 1e5, 1e10}), 0.7),
	{"a cone within bounds of 1e15", cube(3, -1e15, 1e15),
		func(x []float64) float64 { return math.Sqrt(bowlAt(0.7)(x)) }, 1e-3},
	{"a corner", cube(4, -5, 5), func(x []float64) float64 { return 20 + x[0] - x[1] + x[2] - x[3] }, awkwardTolerance},
	{"a plateau around a bowl", cube(3, -5, 5), func(x []float64) float64 { return min(bowlAt(3)(x), 1) },
		awkwardTolerance},
}

// stepsTo is how many steps the plan takes to reach the target, or 0 if it does not.
func (p plan) stepsTo(t testing.TB, target float64) int {
	r := p.start(t)
	for step := range r.steps {
		if r.run(1) <= target {
			return step + 1
		}
	}
	return 0
}

// forDefaults runs a test on the default settings of every optimizer that learns.
func forDefaults(t *testing.T, test func(*testing.T, plan)) {
	forAll(t, func(t *testing.T, p plan) {
		if p.given == nil && p.name != "random" {
			test(t, p)
		}
	})
}

func (p plan) solves(t *testing.T, objective awkward, seeds uint64) {
	for p.seed = range seeds {
		if p.stepsTo(t, objective.target) == 0 {
			t.Errorf("%s, seed %d: %s was not solved", p.name, p.seed, objective.name)
		}
	}
}

func TestAllSolveAwkwardObjectives(t *testing.T) {
	forDefaults(t, func(t *testing.T, p plan) {
		for _, objective := range awkwardObjectives {
			p.space, p.f, p.steps = objective.space, objective.f, awkwardSteps
			p.solves(t, objective, awkwardSeeds)
		}
	})
}

// designForms each add what takes some optimizers down another path.
var designForms = map[string]func(p *plan){
	"a poor guess": func(p *plan) {
		box := p.space.Box
		p.space.Start = search.Box{Lower: slices.Clone(box.Lower), Upper: slices.Clone(box.Upper)}
		for j, lower := range box.Lower {
			x, reach := min(max(-1, lower), box.Upper[j]), (box.Upper[j]-lower)/4
			p.space.Guess = append(p.space.Guess, x)
			p.space.Start.Lower[j], p.space.Start.Upper[j] = max(x-reach, lower), min(x+reach, box.Upper[j])
		}
	},
	"an integer": func(p *plan) {
		f, variables := p.f, search.Variables{integerIn(0, 3)}
		for j, lower := range p.space.Lower {
			variables = append(variables, realIn(lower, p.space.Upper[j]))
		}
		p.space, p.f = variables.Space(), func(x []float64) float64 { return f(x[1:]) }
	},
	"a constraint": func(p *plan) {
		p.space.Constraints = 1
		p.g = func(x []float64) []float64 { return []float64{x[0] - x[1] - 11} }
	},
}

func TestAllSolveAwkwardDesigns(t *testing.T) {
	forDefaults(t, func(t *testing.T, p plan) {
		for form, change := range designForms {
			for _, objective := range awkwardObjectives {
				p := p
				p.space, p.f, p.steps, p.design = objective.space, objective.f, awkwardSteps, true
				change(&p)
				objective.name += " with " + form
				p.solves(t, objective, 1)
			}
		}
	})
}

// valley is an ill-conditioned bowl with its floor at the answer, in that unit.
func valley(answer []float64, unit float64) func([]float64) float64 {
	return func(x []float64) (sum float64) {
		partial := 0.0
		for j, best := range answer {
			partial += (x[j] - best) / unit
			sum += partial * partial
		}
		return sum
	}
}

func TestSmallCoordinatesCostNothingInBoundsThatSuitTheOthers(t *testing.T) {
	f := valley([]float64{0, 0, 5, 2e3, 4e3, 6e3, 8e3}, 1e3)
	for _, name := range []string{"cmaes", "de", "lshade", "msn-plus"} {
		steps := map[bool]int{}
		for _, safeguards := range []bool{true, false} {
			p := plan{name: name, given: settings{"safeguards": safeguards}, space: cube(7, 0, 1e4), f: f, steps: 2000}
			for p.seed = range 10 {
				steps[safeguards] += cmp.Or(p.stepsTo(t, 1e-6), p.steps)
			}
		}
		if steps[true] > steps[false]*5/4 {
			t.Errorf("%s takes %d steps, and %d without safeguards", name, steps[true], steps[false])
		}
	}
}

func TestALocalMinimumNearTheOriginHidesNoFarAnswer(t *testing.T) {
	trap := awkward{name: "a far answer", target: 0.1}
	for _, name := range []string{"cmaes", "de", "pso"} {
		for _, noisy := range []bool{false, true} {
			p := plan{name: name, space: cube(3, 0, 1e4), population: 30, steps: awkwardSteps}
			p.f = func(x []float64) float64 { return min(1+5e-8*bowlAt(3)(x), 6e-7*bowlAt(8000)(x)) }
			p.space.Noisy = noisy
			p.solves(t, trap, 8)
		}
	}
}

func TestAnAnswerJustInsideACornerIsFound(t *testing.T) {
	inside := awkward{name: "an answer of nanometres", target: 1e-4}
	for _, name := range []string{"cmaes", "de", "es", "pso"} {
		p := plan{name: name, space: cube(3, 0, 1), f: valley([]float64{4e-9, 2e-9, 3e-9}, 1e-9), steps: 10_000}
		p.solves(t, inside, awkwardSeeds)
	}
}

// In so many dimensions, any part of an optimizer may be the first to find a value.
func TestAllFindAnIslandInEightDimensions(t *testing.T) {
	forDefaults(t, func(t *testing.T, p plan) {
		p.space, p.population, p.steps = cube(8, -5, 5), 50, awkwardSteps
		p.f = func(x []float64) float64 { return bowlAt(1)(x) + 0*math.Sqrt(9-bowlAt(1)(x)) }
		p.solves(t, awkward{name: "a ball", target: 0.01}, 4)
	})
}

func TestDERestartsFromALimit(t *testing.T) {
	p := plan{name: "de", given: settings{"strategy": "best"}, population: 50, steps: 5000}
	if _, solved := p.cost(t, "eggholder", settings{}, 100, 0.06); solved < 100 {
		t.Errorf("%v of 100 runs left Eggholder's local minima", solved)
	}
}

// A power of two changes no digit of a value, so it must change no point.
func TestAllIgnoreTheUnitOfTheValues(t *testing.T) {
	holed := func(x []float64) float64 { return rastrigin(x) + 0*math.Sqrt(x[0]-1) } // NaN on 60% of the box
	forAll(t, func(t *testing.T, p plan) {
		for _, f := range []func([]float64) float64{rastrigin, holed} {
			for _, factor := range []float64{0x1p-100, 0x1p100} {
				p.f = f
				plain := p.start(t)
				p.f = func(x []float64) float64 { return factor * f(x) }
				scaled := p.start(t)
				for step := range plain.steps {
					if !slices.Equal(plain.step(), scaled.step()) {
						t.Fatalf("a factor of %v gives other points in step %d", factor, step)
					}
				}
			}
		}
	})
}

func TestAllBeatRandomSearchAtTheirLeastPopulation(t *testing.T) {
	const evaluations = 4000
	chance := plan{name: "random", f: bowlAt(0.7), population: 1, steps: evaluations}.median(t, 5)
	forDefaults(t, func(t *testing.T, p plan) {
		for p.population = 1; ; p.population++ {
			if _, _, _, err := p.describe(t); err == nil {
				break
			}
		}
		p.f, p.steps = bowlAt(0.7), evaluations/p.population
		lead := 10.0
		if p.name == "de" {
			lead = 5 // its four members collapse early, again and again
		}
		if best := p.median(t, 5); best > chance/lead {
			t.Errorf("a population of %d gets %v, and random search %v", p.population, best, chance)
		}
	})
}

// The trap is a wide basin beside the best one. Whatever value its floor has, a search must start afresh there.
func TestAllLeaveALocalMinimum(t *testing.T) {
	forDefaults(t, func(t *testing.T, p plan) {
		if p.name == "msn" { // the paper's has no restarts
			return
		}
		for _, floor := range []float64{0, 1, 1e10} {
			p.space, p.steps = cube(2, -5, 5), 10*awkwardSteps
			p.f = func(x []float64) float64 { return floor + min(sphere(x), 5*bowlAt(4)(x)-1) }
			for p.seed = range awkwardSeeds {
				if p.stepsTo(t, floor-0.5) == 0 {
					t.Errorf("seed %d stays at a floor of %v", p.seed, floor)
				}
			}
		}
	})
}
