package optimizers_test

import (
	"math"
	"testing"

	_ "msnsweep/internal/problems/bbob"
	"msnsweep/problems"
)

// on aims the plan at a registered problem, whose values then count from its optimum.
func (p plan) on(t testing.TB, name string, given settings) plan {
	def, err := problems.Registry.Find(name)
	check(t, err)
	params, err := def.Params.Resolve(given, false)
	check(t, err)
	problem, err := def.New(problems.Setup{Params: params, Seed: p.seed})
	check(t, err)
	optimum, _ := problem.Optimum()
	value := make([]float64, 1)
	p.space, p.f = problem.Space(), func(x []float64) float64 {
		check(t, problem.Evaluate(t.Context(), x, value))
		return value[0] - optimum
	}
	return p
}

// cost returns the steps that so many seeds take on a problem, and how many of them solve it.
func (p plan) cost(
	t *testing.T, problem string, given settings, seeds uint64, tolerance float64,
) (steps, solved float64) {
	for p.seed = range seeds {
		r := p.on(t, problem, given).start(t)
		for i := 0; i < p.steps && r.best > tolerance; i++ {
			r.step()
			steps++
		}
		if r.best <= tolerance {
			solved++
		}
	}
	return steps, solved
}

// paperERT is the geometric mean ERT on the paper's seven functions, with every run solved.
func paperERT(t *testing.T, algorithm string, shift bool, seeds uint64) float64 {
	product := 1.0
	for _, name := range []string{"ackley", "rastrigin", "rosenbrock", "schwefel", "bukin6", "easom", "eggholder"} {
		run := plan{name: algorithm, population: 50, steps: 5000}
		steps, solved := run.cost(t, name, settings{"shift": shift}, seeds, 0.06)
		if solved < float64(seeds) {
			t.Errorf("%s solved %v of %d runs on %s", algorithm, solved, seeds, name)
		}
		product *= steps / solved
	}
	return math.Pow(product, 1.0/7)
}

func TestMSNKeepsUpWithThePaper(t *testing.T) {
	if ert := paperERT(t, "msn", false, 20); ert > 36 {
		t.Errorf("the geometric mean ERT is %.1f steps, want at most the paper's 36", ert)
	}
}
