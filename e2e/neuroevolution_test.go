package e2e

import (
	"fmt"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/results"
)

// A fresh network's loss is above ln 10 = 2.3. Each bound is well above what its optimizer reaches.
var miniBatchLearners = []struct {
	name, settings string
	loss           float64
}{
	{"openes", "", 1.7},
	{"openes", "screen = 256", 1.7},
	{"openes", "screen = 256\npooled = false", 1.7},
	{"pgpe", "", 1.7},
	{"snes", "", 1.7},
	{"sep-cmaes", "", 1.7},
	{"ga", "", 1.7},
	{"msn", "", 1.9},
	{"es", "", 1.7},
	{"de", "", 2.05},
	{"pso", "", 1.9},
	{"lshade", "", 1.7},
	{"sa", "", 1.7},
}

func TestEveryPopulationOptimizerLearnsDigitsOnMiniBatches(t *testing.T) {
	sweep := "seeds = 1\npopulation = 32\nmax_steps = 300\n"
	bounds := map[string]float64{}
	for i, learner := range miniBatchLearners {
		label := fmt.Sprint(learner.name, i)
		bounds[label] = learner.loss
		sweep += fmt.Sprintf("[[algorithm]]\nname = %q\nlabel = %q\nbatch = 64\n", learner.name, label)
		sweep += learner.settings + "\n"
	}
	sweep += "[[problem]]\nname = \"mnist\"\nnetwork = [\"maxpool 4\", \"dense 10\"]\nimages = 1000\n"
	u := newUser(t, nil)
	u.write("s.toml", sweep)
	u.expect(0, "msnsweep run s.toml --device cpu --out out --data "+shellescape.Quote(computetest.MNIST(t)))
	_, err := results.Folder{Dir: u.path("out")}.ScanRuns(results.Everything, func(r *results.Row) error {
		if !(r.BestValue < bounds[r.AlgorithmLabel]) {
			t.Errorf("%s ends at a loss of %v, want under %v", r.AlgorithmLabel, r.BestValue, bounds[r.AlgorithmLabel])
		}
		delete(bounds, r.AlgorithmLabel)
		return nil
	})
	u.check(err)
	if len(bounds) > 0 {
		t.Errorf("no run of %v", bounds)
	}
}
