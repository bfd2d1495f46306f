package e2e

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/internal/results"
)

// designRows runs s.toml into a folder, and returns its rows.
func (p *project) designRows(out string, flags ...string) (rows []results.Row) {
	p.Helper()
	p.call(0, p.binary, append([]string{"run", "s.toml", "--out", out}, flags...)...)
	folder := results.Folder{Dir: filepath.Join(p.dir, out)}
	_, err := folder.ScanRuns(results.Everything, func(row *results.Row) error {
		rows = append(rows, *row)
		return nil
	})
	if err != nil || len(rows) == 0 {
		p.Fatalf("got %d rows and %v", len(rows), err)
	}
	return rows
}

const everyKindOfOptimizer = `algorithm = [
  {name = "random"}, {name = "de"}, {name = "cmaes"}, {name = "msn"}, {name = "sa"}, {name = "msn-plus"},
  {name = "mine", function = "mine.py:search"},
]
`

const uniformSearch = `import random
def search(f, run):
    while True:
        f([random.uniform(low, high) for low, high in run.bounds])
`

func TestEveryOptimizerBeginsAtTheStartAndKeepsToConstraints(t *testing.T) {
	t.Parallel()
	need.Python(t)
	p := newProject(t, map[string]string{"mine.py": uniformSearch, "model.py": `
def cost(x):
    return x["n"] + x["rate"] + len(x["alloy"]), [4 - x["n"]]
`, "s.toml": "seeds = 1\npopulation = 10\nmax_evaluations = 95\nlog_evaluations = true\n" + everyKindOfOptimizer + `
[[problem]]
name = "part"
function = "model.py:cost"
constraints = 1
variables = [
  {name = "n", range = [1, 9], integer = true, start = 7}, {name = "rate", range = [1e-6, 1], log = true, start = 0.03},
  {name = "alloy", choices = ["steel", "tin"], start = "steel"},
]
`})
	rows := p.designRows("out")
	for _, row := range rows {
		x := row.BestX
		if row.Evaluations != 95 || x[0] < 4 || row.BestValue != x[0]+x[1]+[]float64{5, 3}[int(x[2])] {
			t.Errorf("%s: %d evaluations gave %v at %v", row.Algorithm, row.Evaluations, row.BestValue, x)
		}
	}
	starts, repeated := 0, 0
	_, err := results.Folder{Dir: filepath.Join(p.dir, "out")}.ScanEvaluations(
		func(_ string, _ int64, e *results.Evaluation) {
			switch isStart := fmt.Sprint(e.X) == "[7 0.03 0]"; {
			case isStart && e.Number == 1:
				starts++
			case isStart && e.Number == 2:
				repeated++
			}
		})
	if err != nil || starts != len(rows) || repeated > 0 {
		t.Errorf("%d of %d runs began at the start, %d of them twice: %v", starts, len(rows), repeated, err)
	}
}

func TestNoRunIsSolvedByALuckyDraw(t *testing.T) {
	t.Parallel()
	need.Python(t)
	p := newProject(t, map[string]string{"noisy.py": `import os, random, sys
noise = random.Random(os.environ["MSNSWEEP_SEED"])
for line in sys.stdin:
    print(sum(float(x) ** 2 for x in line.split()) + noise.gauss(0, 1), flush=True)
`, "s.toml": `seeds = 2
max_evaluations = 1000
tolerance = 1e-8
algorithm = [{name = "cmaes"}, {name = "random"}]
problem = [{name = "f", command = ["python3", "noisy.py"], bounds = [[-5, 5], [-5, 5]], optimum = 0, processes = 1}]
`})
	for _, row := range p.designRows("out") {
		truth := row.BestX[0]*row.BestX[0] + row.BestX[1]*row.BestX[1]
		if row.Solved || row.Evaluations != 1000 || math.Abs(row.BestValue-truth) > 4*row.StandardError {
			t.Errorf("%s: stored %v ± %v where the truth is %v; solved: %v",
				row.Algorithm, row.BestValue, row.StandardError, truth, row.Solved)
		}
	}
}

func TestASlowRunOfOneEvaluationKeepsIt(t *testing.T) {
	t.Parallel()
	need.Python(t)
	p := newProject(t, map[string]string{"model.py": `import time
def cost(x):
    time.sleep(0.05)
    return x["a"]
`, "s.toml": `seeds = 1
max_evaluations = 1
algorithm = [{name = "random"}]
problem = [{name = "f", function = "model.py:cost", variables = [{name = "a", range = [0, 1]}]}]
`})
	best := p.designRows("out")[0].BestValue
	var values []float64
	_, err := results.Folder{Dir: filepath.Join(p.dir, "out")}.ScanEvaluations(
		func(_ string, _ int64, e *results.Evaluation) { values = append(values, e.Value) })
	if err != nil || len(values) != 1 || values[0] != best {
		t.Errorf("the log has %v for a best of %v: %v", values, best, err)
	}
}

func TestAProgramThatAnswersForAnotherPointKeepsNothing(t *testing.T) {
	t.Parallel()
	need.Python(t)
	// Like a wrapper that does not wait for its solver, it reads the output of the point before.
	p := newProject(t, map[string]string{"model.py": `import time
last = 5.0
def cost(x):
    global last
    time.sleep(0.005)
    value, last = last, float(x[0]) ** 2
    return value
`, "s.toml": `seeds = 1
population = 10
max_steps = 4
algorithm = [{name = "de"}]
problem = [{name = "f", function = "model.py:cost", bounds = [[-5, 5]]}]
`})
	_, stderr := p.call(1, p.binary, "run", "s.toml", "--out", "out", "--jobs", "1")
	kept, _ := filepath.Glob(filepath.Join(p.dir, "out", "[cer]*", "*-0*"))
	if !strings.Contains(stderr, "value of another point") || len(kept) > 0 {
		t.Errorf("it kept %q, and said:\n%s", kept, stderr)
	}
}
