package optimizers_test

import (
	"fmt"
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

func TestMSNPlusIsQuickWhereverTheOptimumLies(t *testing.T) {
	plain, shifted := paperERT(t, "msn-plus", false, 40), paperERT(t, "msn-plus", true, 40)
	if plain > 7.5 || shifted > 1.25*plain {
		t.Errorf("the geometric mean ERT is %.1f steps and %.1f shifted, want at most 7.5 and a quarter more",
			plain, shifted)
	}
}

func TestMSNPlusBeatsCMAESOnBBOB(t *testing.T) {
	for _, dim := range []int{2, 5} {
		var steps, solved [2]float64
		for f := range 24 {
			for i, algorithm := range []string{"msn-plus", "cmaes"} {
				run := plan{name: algorithm, population: 50, steps: 80 * dim}
				s, n := run.cost(t, fmt.Sprint("bbob-f", f+1), settings{"dim": dim}, 2, 1e-8)
				steps[i], solved[i] = steps[i]+s, solved[i]+n
			}
		}
		if steps[0] > steps[1] || solved[0] < solved[1] {
			t.Errorf("dim %d: msn-plus and cmaes solved %v runs in %v steps", dim, solved, steps)
		}
	}
}

func TestMSNPlusWorksAtAnySize(t *testing.T) {
	for _, dim := range []int{1, 3, 15, 16} {
		for _, population := range []int{1, 7, 41, 600} {
			p := plan{name: "msn-plus", population: population, steps: 200 + 20_000/population}
			if _, solved := p.cost(t, "ackley", settings{"dim": dim, "shift": true}, 1, 1e-3); solved == 0 {
				t.Errorf("dim %d, population %d: not solved", dim, population)
			}
		}
	}
}

func TestMSNPlusRefusesNetworks(t *testing.T) {
	if _, _, _, err := (&plan{name: "msn-plus", dataSet: true}).describe(t); err == nil {
		t.Error("a full covariance matrix of a network's weights was accepted")
	}
}
