package runner

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"

	_ "msnsweep/internal/problems/bbob"
	"msnsweep/internal/results"
	"msnsweep/optimizers"
	"msnsweep/param"
)

// prober asks for one point again and again.
type prober struct{ x float64 }

func (p prober) Tell([]float64) error { return nil }
func (p prober) Ask(context.Context) (optimizers.Batch, error) {
	return optimizers.Batch{Points: []float64{p.x, p.x}}, nil
}

func init() {
	optimizers.Register(optimizers.Definition{
		Name:   "prober",
		Params: param.Specs{param.Float("x", 9, math.Inf(-1), math.Inf(1), ""), param.Bool("nan", false, "")},
		New: func(s optimizers.Setup) (optimizers.Optimizer, error) {
			if s.Params.Bool("nan") {
				return prober{math.NaN()}, nil
			}
			return prober{s.Params.Float("x")}, nil
		},
	})
}

func TestTheHitHasOneNumberWhateverThePopulation(t *testing.T) {
	for population, spent := range map[int]int64{1: 32, 7: 35, 50: 50} {
		g := grid(t, fmt.Sprint("tolerance = 0.5\npopulation = ", population), "name = 'walker'", "name = 'line'")
		r := replay(t, g.Run(0), func(Frame) {})
		if r.ExactEvaluations != 32 || r.Evaluations != spent || r.Trace[0].Evaluations != 1 {
			t.Errorf("population %d: hit at %d of %d, first at %d",
				population, r.ExactEvaluations, r.Evaluations, r.Trace[0].Evaluations)
		}
	}
}

// The cap on evaluations is exact, so it tells independently which evaluation an entry is.
func TestACapAtAnEntryGivesItsValueAndOneBeforeDoesNot(t *testing.T) {
	for _, name := range []string{"msn", "ga", "sa", "cmaes", "surrogate", "de"} {
		under := func(evaluations int64) results.Result {
			top := fmt.Sprint("tolerance = -inf\npopulation = 12\nmax_evaluations = ", evaluations)
			g := grid(t, top, "name = '"+name+"'", "name = 'rosenbrock', shift = true")
			return replay(t, g.Run(0), func(Frame) {})
		}
		trace := under(120).Trace
		if len(trace) < 3 || trace[0].Evaluations != 1 {
			t.Fatalf("%s has the trace %v", name, trace)
		}
		for i, entry := range trace[1:] {
			before, at := under(entry.Evaluations-1).BestValue, under(entry.Evaluations).BestValue
			if before != trace[i].BestValue || at != entry.BestValue {
				t.Errorf("%s: %v follows %v, but caps give %v and %v", name, entry, trace[i], before, at)
			}
		}
	}
}

func TestARunFromARoundedCheckpointStaysRounded(t *testing.T) {
	run := grid(t, "tolerance = 0.5\npopulation = 10", "name = 'random'", "name = 'rastrigin', dim = 5").Run(0)
	path := filepath.Join(t.TempDir(), "checkpoint")
	begun := open(t, run, "")
	begun.Rounded = true
	check(t, begun.step(t.Context()))
	check(t, begun.writeCheckpoint(path))

	resumed := open(t, run, "")
	check(t, resumed.readCheckpoint(path, run.ID()))
	for range 100 {
		check(t, resumed.step(t.Context()))
	}
	r, err := resumed.result()
	check(t, err)
	inMidStep := func(at results.Improvement) bool { return at.Evaluations != 10*at.Step }
	if r.ExactEvaluations != 0 || len(r.Trace) < 2 || slices.ContainsFunc(r.Trace, inMidStep) {
		t.Errorf("it counts %d exactly, with the trace %v", r.ExactEvaluations, r.Trace)
	}
}

func TestOnlyBBOBIsEvaluatedOutsideItsBox(t *testing.T) {
	probe := func(settings, problem string) results.Result {
		return replay(t, grid(t, "max_steps = 1", "name = 'prober'"+settings, problem).Run(0), func(Frame) {})
	}
	// COCO's first instance of f1 has 79.48 at (0.2528, -1.1568).
	r := probe("", "name = 'bbob-f1'")
	if want := 79.48 + 8.7472*8.7472 + 10.1568*10.1568; math.Abs(r.BestValue-want) > 1e-9 || !r.Unclipped() {
		t.Errorf("got %v at revision %s, want %v", r.BestValue, r.Revision, want)
	}
	if r := probe("", "name = 'rastrigin'"); r.BestX[0] >= 9 || r.Unclipped() {
		t.Errorf("rastrigin was evaluated at %v", r.BestX)
	}
	for function := 1; function <= 24; function++ {
		problem := fmt.Sprintf("name = 'bbob-f%d'", function)
		if r := probe(", nan = true", problem); r.BestX != nil {
			t.Errorf("f%d has %v at NaN", function, r.BestValue)
		}
		for _, x := range []string{"50", "-1e6", "1e18", "-1e150", "1e308"} {
			// The linear slope is flat beyond its optimum.
			if r := probe(", x = "+x, problem); r.BestValue < r.Optimum || r.Solved && function != 5 {
				t.Errorf("f%d has %v at %s, and its optimum is %v", function, r.BestValue, x, r.Optimum)
			}
		}
	}
}
