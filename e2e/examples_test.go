package e2e

import (
	"encoding/json"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/internal/rig"
)

func examplePath(parts ...string) string {
	return filepath.Join(rig.Root(), "examples", filepath.Join(parts...))
}

func TestTheObjectiveExample(t *testing.T) {
	need.Python(t)
	p := newProject(t, nil)
	p.call(0, p.binary, "run", examplePath("objective", "sweep.toml"), "--seeds", "2", "--algorithms", "cmaes")
	p.wantCells("out/beam", 1, map[string]string{"dim": "5", "solved": "2"})
}

// A bestDesign is an entry of `msnsweep best --format json`.
type bestDesign[X any] struct {
	Problem  string `json:"problem_label"`
	Value    float64
	X        X
	Feasible bool
}

func TestTheDesignExample(t *testing.T) {
	need.Python(t)
	p := newProject(t, nil)
	p.call(0, p.binary, "run", examplePath("design", "sweep.toml"), "--algorithms", "surrogate")
	text, _ := p.call(0, p.binary, "best", "out/vessel", "--format", "json")
	var designs []bestDesign[map[string]float64]
	if err := json.Unmarshal([]byte(text), &designs); err != nil || len(designs) != 2 {
		t.Fatalf("%v in %s", err, text)
	}
	const published = 6059.714
	d := designs[0]
	if !d.Feasible || math.Abs(d.Value/published-1) > 1e-3 || d.X["shell"] != 13 || d.X["head"] != 7 {
		t.Errorf("the best design is %+v, want the price %v with plates of 13 and 7", d, published)
	}
}

func TestCartPolePoliciesHoldTheirReturnOnNewEpisodes(t *testing.T) {
	const check = `
import sys
import numpy as np
import pyarrow.dataset
sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[1])
from policy import episode_return

solved = [run for run in pyarrow.dataset.dataset("out/cartpole/runs").to_table().to_pylist() if run["solved"]]
assert len(solved) >= 3, f"{len(solved)} of 4 runs are solved"
for run in solved:
    mean = np.mean([episode_return(np.array(run["best_x"]), 2**31 + episode) for episode in range(100)])
    assert run["best_value"] >= 475 and mean >= run["best_value"] - 25, f"{mean} for {run}"
`
	python := need.Python(t, "gymnasium", "pyarrow")
	p := newProject(t, nil)
	p.call(0, p.binary, "run", examplePath("cartpole", "sweep.toml"), "--seeds", "2")
	p.call(0, python, "-c", check, examplePath("cartpole"))
}

func TestTheSciPyAndPycmaExamples(t *testing.T) {
	need.Python(t, "scipy", "cma")
	p := newProject(t, nil)
	p.call(0, p.binary, "run", examplePath("optimizers", "sweep.toml"), "--seeds", "1", "--problems", "ackley")
	p.wantCells("out/libraries", 4, map[string]string{"solved": "1"})
}

func TestTheGoExampleBuiltOutsideTheModule(t *testing.T) {
	p := newProject(t, nil)
	p.call(0, "cp", examplePath("go", "go.mod"), examplePath("go", "sweep.toml"), examplePath("go", "main.go"),
		examplePath("go", "climber.go"), examplePath("go", "cone.go"), filepath.Join(rig.Root(), "go.sum"), ".")
	p.call(0, "go", "mod", "edit", "-replace", "msnsweep="+rig.Root())
	p.call(0, "go", "build", "-mod=mod", "-ldflags=-s -w")
	p.binary = filepath.Join(p.dir, "mysweep")
	p.call(0, p.binary, "run", "sweep.toml", "--seeds", "2")
	p.wantCells("out/climber", 6, map[string]string{"solved": "2"})

	t.Run("on Slurm", func(t *testing.T) {
		cluster := rig.Slurm(t)
		p.T, p.env = t, cluster.Env()
		job, _ := p.call(0, "sh", "-c", "./mysweep plan sweep.toml | sbatch --parsable")
		cluster.Drain(t, strings.TrimSpace(job))
		p.wantCells("out/climber", 6, map[string]string{"solved": "5"})
	})
}
