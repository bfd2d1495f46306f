package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/cpu"
	_ "msnsweep/internal/problems/mnist"
	"msnsweep/internal/results"
	"msnsweep/internal/sweep"
	"msnsweep/optimizers"
	"msnsweep/param"
	"msnsweep/problems"
	"msnsweep/search"
)

// line is f(x) = x on [-1, 1], with faults on request.
type line struct{ problems.Setup }

var inFlight, mostInFlight atomic.Int64

func (line) Space() search.Space { return search.NewSpace([]float64{-1}, []float64{1}) }
func (l line) Optimum() (float64, bool) {
	if l.Params.Text("mode") == "maximize" {
		return 1, true
	}
	return -1, true
}

func (l line) Evaluate(_ context.Context, points, values []float64) error {
	copy(values, points)
	switch mode := l.Params.Text("mode"); {
	case mode == "faulty" && l.Seed == 1:
		panic("out of cheese")
	case mode == "faulty" && l.Seed == 2:
		return errors.New("no licence")
	case mode == "overflow":
		for i := range values {
			values[i] = []float64{math.NaN(), math.Inf(-1)}[i%2]
		}
	case mode == "large":
		mostInFlight.Store(max(mostInFlight.Load(), inFlight.Add(1)))
		time.Sleep(time.Millisecond)
		inFlight.Add(-1)
	}
	return nil
}

// walker goes down from 0 in hundredths, one point a batch and `population` batches a step.
type walker struct {
	optimizers.Setup
	asked int
}

func (w *walker) Tell([]float64) error { return nil }
func (w *walker) Ask(context.Context) (optimizers.Batch, error) {
	if w.asked++; w.asked > w.Params.Int("quit") {
		return optimizers.Batch{}, optimizers.ErrFinished
	}
	x := -float64(w.asked) * w.Params.Float("stride")
	return optimizers.Batch{Points: []float64{x}, Evaluations: w.Population, Continues: w.asked%w.Population != 0}, nil
}

func init() {
	problems.Register(problems.Definition{
		Name:   "line",
		Params: param.Specs{param.Choice("mode", []string{"plain", "maximize", "faulty", "overflow", "large"}, "")},
		Describe: func(p param.Values) (problems.Traits, error) {
			return problems.Traits{Dim: 1, Maximize: p["mode"] == "maximize",
				Memory: map[any]int64{"large": 1 << 20}[p["mode"]]}, nil
		},
		New: func(s problems.Setup) (problems.Problem, error) { return line{s}, nil },
	})
	optimizers.Register(optimizers.Definition{
		Name:   "walker",
		Params: param.Specs{param.Int("quit", 1e6, 0, 1e6, ""), param.Float("stride", 1.0/64, -9, 9, "")},
		New:    func(s optimizers.Setup) (optimizers.Optimizer, error) { return &walker{Setup: s}, nil },
	})
}

func expand(text string) (*sweep.Grid, error) {
	s, err := sweep.Load(sweep.Source{File: "test", Text: text, Edition: param.Edition}, nil)
	if err != nil {
		return nil, err
	}
	return s.Expand(false)
}

func grid(t *testing.T, top, algorithm, problem string) *sweep.Grid {
	t.Helper()
	g, err := expand(fmt.Sprintf("%s\nalgorithm = [{%s}]\nproblem = [{%s}]", top, algorithm, problem))
	check(t, err)
	return g
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func replay(t *testing.T, run sweep.Run, watch func(Frame)) results.Result {
	t.Helper()
	result, err := Replay(t.Context(), run, Resources{Cores: 1}, watch)
	check(t, err)
	return result
}

func TestCountingAndTheStopRule(t *testing.T) {
	for _, c := range []struct{ name, top, algorithm, mode, want string }{
		{"a hit in mid-step counts whole", "tolerance = 0.5", "", "plain", "true 4 40 -0.5 [-0.5] 32"},
		{"the cap on steps", "max_steps = 2", "", "plain", "false 2 20 -0.3125 [-0.3125] 20"},
		{"the cap on evaluations is exact", "max_evaluations = 31\ntolerance = 0.5", "", "plain",
			"false 4 31 -0.484375 [-0.484375] 31"},
		{"giving up counts what was used", "", ", quit = 16", "plain", "false 2 16 -0.25 [-0.25] 16"},
		{"giving up between steps", "", ", quit = 20", "plain", "false 2 20 -0.3125 [-0.3125] 20"},
		{"points are clipped", "", ", stride = 5", "plain", "true 1 10 -1 [-1] 1"},
		{"no target", "tolerance = -inf\nmax_steps = 3", ", stride = 5", "plain", "false 3 30 -1 [-1] 1"},
		{"maximising keeps the sign", "tolerance = 0.5", ", stride = -0.125", "maximize", "true 1 10 0.5 [0.5] 4"},
		{"maximising is not minimising", "max_steps = 9", "", "maximize", "false 9 90 -0.015625 [-0.015625] 1"},
	} {
		g := grid(t, "population = 10\n"+c.top, "name = 'walker'"+c.algorithm, "name = 'line', mode = '"+c.mode+"'")
		r := replay(t, g.Run(0), func(Frame) {})
		if got := fmt.Sprint(r.Solved, r.Steps, r.Evaluations, r.BestValue, r.BestX, len(r.Trace)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
	r := replay(t, grid(t, "max_steps = 3", "name = 'de'", "name = 'line', mode = 'overflow'").Run(0), func(Frame) {})
	if r.Solved || r.BestX != nil || len(r.Trace) > 0 || r.Evaluations != 150 {
		t.Errorf("an overflow counted: %+v", r.Row)
	}
}

func TestBestXHasTheBestValueAndMSNCountsItsWholePool(t *testing.T) {
	for _, name := range []string{"msn", "pso"} {
		run := grid(t, "max_steps = 20\ntolerance = -inf", "name = '"+name+"'", "name = 'eggholder'").Run(0)
		points := 0
		r := replay(t, run, func(frame Frame) { points += len(frame.Points) / 2 })
		problem, err := run.Problem.Def.New(problems.Setup{Params: run.Problem.Params})
		check(t, err)
		value := []float64{0}
		check(t, problem.Evaluate(t.Context(), r.BestX, value))
		if value[0] != r.BestValue || r.Trace[len(r.Trace)-1].BestValue != r.BestValue || r.Evaluations != 1000 ||
			points != 1000 {
			t.Errorf("%s: f(best_x) = %v, %d points shown, %+v", name, value[0], points, r.Row)
		}
	}
}

func open(t *testing.T, run sweep.Run, dataDir string) *loop {
	t.Helper()
	details, err := run.Details()
	check(t, err)
	opened := &loop{run: run, details: details}
	check(t, opened.open(problems.Setup{Backend: cpu.New(1), Cores: 1, DataDir: dataDir}))
	t.Cleanup(func() { check(t, opened.close()) })
	return opened
}

func describe(r results.Result) string {
	return fmt.Sprint(r.Solved, r.Steps, r.Evaluations, r.Images, r.BestValue, r.BestX, r.Trace)
}

func (l *loop) describe(t *testing.T) string {
	t.Helper()
	result, err := l.result()
	check(t, err)
	return describe(result)
}

func TestARunResumedAtEveryStepEqualsAnUninterruptedOne(t *testing.T) {
	data := computetest.MNIST(t)
	path := filepath.Join(t.TempDir(), "checkpoint")
	for _, name := range slices.DeleteFunc(optimizers.Registry.Names(),
		func(name string) bool { return name == "walker" || name == "scripted" || name == "prober" }) {
		tried := 0
		for _, problem := range []string{"name = 'rastrigin', dim = 3, tolerance = -inf",
			"name = 'mnist', images = 40, network = 'maxpool 7, dense 10'"} {
			g, err := expand(fmt.Sprintf("max_steps = 25\nalgorithm = [{name = '%s'}]\nproblem = [{%s}]", name,
				problem))
			if err != nil {
				continue // an impossible pair
			}
			tried++
			whole, pieces := open(t, g.Run(0), data), open(t, g.Run(0), data)
			for !whole.finished() {
				check(t, whole.step(t.Context()))
				check(t, pieces.step(t.Context()))
				check(t, pieces.writeCheckpoint(path))
				pieces = open(t, g.Run(0), data)
				check(t, pieces.readCheckpoint(path, g.Run(0).ID()))
			}
			if got, want := pieces.describe(t), whole.describe(t); got != want {
				t.Errorf("%v:\n got %.200s\nwant %.200s", g.Run(0), got, want)
			}
		}
		if tried == 0 {
			t.Errorf("%s ran on nothing", name)
		}
	}
}

func TestAStepAllocatesNothing(t *testing.T) {
	for _, name := range []string{"msn", "es", "pso", "de", "sa", "fem", "pgpe", "random"} {
		running := open(t, grid(t, "tolerance = -inf", "name = '"+name+"'", "name = 'rastrigin'").Run(0), "")
		running.trace = make([]results.Improvement, 0, 200)
		if n := testing.AllocsPerRun(100, func() { _ = running.step(context.Background()) }); n > 0 ||
			running.Steps != 101 {
			t.Errorf("%s: %v allocations a step, %d steps", name, n, running.Steps)
		}
	}
}

type testJob struct {
	Job
	warnings []string
}

func newJob(t *testing.T, g *sweep.Grid, cores int) *testJob {
	j := &testJob{Job: Job{
		Resources: Resources{Cores: cores, Memory: 1 << 30}, Grid: g, Runs: g.Missing(&results.RunSet{}),
		Folder: results.Folder{Dir: t.TempDir()}, SaveEvery: time.Minute, Progress: func(Status) {},
	}}
	j.Warn = func(message string) { j.warnings = append(j.warnings, message) }
	return j
}

func (j *testJob) run(t *testing.T) (Summary, map[string]string) {
	t.Helper()
	summary, err := Run(t.Context(), j.Job)
	check(t, err)
	rows := map[string]string{}
	_, err = j.Folder.ScanRuns(results.Everything, func(row *results.Row) error {
		rows[results.RunID(row.CellID, row.Seed)] = describe(results.Result{Row: *row})
		return nil
	})
	check(t, err)
	return summary, rows
}

func TestWorkersDoNotChangeResults(t *testing.T) {
	g := grid(t, "max_steps = 30", "name = 'msn'}, {name = 'de'}, {name = 'sa'",
		"name = 'schwefel', dim = [2, 5], shift = true")
	_, one := newJob(t, g, 1).run(t)
	if _, many := newJob(t, g, 7).run(t); len(one) != 30 || !maps.Equal(one, many) {
		t.Errorf("%d rows with one worker differ from %d with seven", len(one), len(many))
	}
}

func TestAPanicOrAnErrorFailsOneRun(t *testing.T) {
	j := newJob(t, grid(t, "", "name = 'de'", "name = 'line', mode = 'faulty'"), 1)
	summary, rows := j.run(t)
	failures, err := j.Folder.Failures()
	check(t, err)
	if summary.Failed != 2 || len(rows) != 3 || len(failures) != 2 || failures[0].Cause != "panic: out of cheese" ||
		!strings.Contains(j.warnings[1], "de on line mode=faulty, seed 2 failed: no licence") {
		t.Errorf("%+v, %d rows, %+v, %q", summary, len(rows), failures, j.warnings)
	}
}

func TestOnlyAsManyRunsAsFitAreInFlight(t *testing.T) {
	j := newJob(t, grid(t, "seeds = 12\nmax_steps = 5", "name = 'walker'", "name = 'line', mode = 'large'"), 6)
	j.Memory = 5 << 19
	if _, rows := j.run(t); len(rows) != 12 || mostInFlight.Load() > 2 {
		t.Errorf("%d rows, %d at once", len(rows), mostInFlight.Load())
	}
}

func TestAGPUDoesNotWaitBehindRunsThatWaitForMemory(t *testing.T) {
	source, _ := sweep.Open("mnist")
	s, err := sweep.Load(source, nil)
	check(t, err)
	g, err := s.Expand(true)
	check(t, err)
	resources := Resources{Cores: 4, Memory: g.Cells[0].Memory(4) + g.Cells[1].Memory(4),
		GPUs: make([]compute.Backend, 1)}
	onCPU, onGPU := newQueues(g, g.Missing(&results.RunSet{}), resources)
	_, first := onCPU.admit(t.Context())
	go onCPU.admit(t.Context())
	time.Sleep(10 * time.Millisecond) // lets the second start waiting
	if !first || !onGPU.memory.TryAcquire(g.Cells[0].Memory(4)) || onCPU.memory.TryAcquire(g.Cells[1].Memory(4)) {
		t.Error("want room for one run of each kind")
	}
}

func TestAJobThatStoppedForWantOfStorageFails(t *testing.T) {
	j := newJob(t, grid(t, "seeds = 1\nmax_steps = 1e11", "name = 'de'", "name = 'easom', tolerance = [0.5, -inf]"), 1)
	blocker := filepath.Join(j.Folder.Dir, "traces")
	check(t, os.WriteFile(blocker, nil, 0o666))
	j.SaveEvery = 10 * time.Millisecond
	failedSaves := 0
	j.Warn = func(string) {
		if failedSaves++; failedSaves == maxFailedSaves {
			os.Remove(blocker)
		}
	}
	if summary, err := Run(t.Context(), j.Job); summary.Finished != 1 || err == nil ||
		!strings.Contains(err.Error(), "stopped early") {
		t.Errorf("%+v, %v", summary, err)
	}
}

func TestCheckpointsAreUsedSetAsideOrRefused(t *testing.T) {
	g := grid(t, "seeds = 1\nmax_steps = 20\ntolerance = -inf", "name = 'pso'", "name = 'ackley'")
	_, want := newJob(t, g, 1).run(t)
	for name, spoil := range map[string]func([]byte) []byte{
		"sound":   func(data []byte) []byte { return data },
		"cut":     func(data []byte) []byte { return data[:len(data)/2] },
		"empty":   func([]byte) []byte { return nil },
		"corrupt": func(data []byte) []byte { data[len(data)/2] ^= 1; return data },
		"newer":   func(data []byte) []byte { return []byte(strings.Replace(string(data), "point 2", "point 3", 1)) },
	} {
		j := newJob(t, g, 1)
		path := j.Folder.CheckpointPath(g.Run(0).ID())
		begun := open(t, g.Run(0), "")
		begun.Seconds = 1000
		check(t, begun.step(t.Context()))
		check(t, begun.writeCheckpoint(path))
		data, err := os.ReadFile(path)
		check(t, errors.Join(err, os.WriteFile(path, spoil(data), 0o666)))

		_, rows := j.run(t)
		seconds := 0.0
		_, err = j.Folder.ScanRuns(results.Outcomes, func(row *results.Row) error { seconds = row.Seconds; return nil })
		check(t, err)
		_, gone := os.Stat(path)
		kept, _ := os.ReadDir(filepath.Join(j.Folder.Dir, "damaged"))
		said := strings.Join(j.warnings, "\n")
		ok := maps.Equal(rows, want) && gone != nil && len(kept) == 1 && seconds < 1000 &&
			strings.Contains(said, path+" is damaged")
		switch name {
		case "sound":
			ok = maps.Equal(rows, want) && gone != nil && said == "" && seconds >= 1000
		case "newer":
			ok = len(rows) == 0 && gone == nil && strings.Contains(said, path+" has format version 3")
		}
		if !ok {
			t.Errorf("%s: %d rows, %g s, %d files kept, said %q", name, len(rows), seconds, len(kept), said)
		}
	}
}

func TestTheTimeLeftIncludesWaitsForASharedGPU(t *testing.T) {
	// It was resumed after 100 steps. Each step costs it 0.01 s, and it waits 1 s more for the other runs.
	e := execution{firstStep: 100, waited: 100 * time.Second}
	e.Steps, e.Seconds = 200, 2
	if left := e.secondsFor(100); left != 101 {
		t.Errorf("100 more steps are to take %g s, want 101", left)
	}
}
