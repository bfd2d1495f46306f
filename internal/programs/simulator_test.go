package programs

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"msnsweep/internal/need"
	"msnsweep/problems"
)

// open starts a run of an objective in the folder.
func open(t *testing.T, dir string, table map[string]any, setup problems.Setup) problems.Problem {
	t.Helper()
	def, rest, err := Objective("f", table, &Files{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	if setup.Params, err = def.Params.Resolve(rest, false); err != nil {
		t.Fatal(err)
	}
	p, err := def.New(setup)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { mustClose(t, p) })
	return p
}

func mustClose(t *testing.T, p problems.Problem) {
	t.Helper()
	if err := p.(io.Closer).Close(); err != nil {
		t.Error(err)
	}
}

// evaluate gives an objective n distinct points, and checks that their sums come back exactly.
func evaluate(ctx context.Context, t *testing.T, p problems.Problem, n int) error {
	t.Helper()
	dim := p.Space().Dim()
	points, values, want := make([]float64, n*dim), make([]float64, n), make([]float64, n)
	for i := range points {
		points[i] = math.Sin(float64(i)) * 1e-5
		want[i/dim] += points[i]
	}
	err := p.Evaluate(ctx, points, values)
	if err == nil && !slices.Equal(values, want) {
		t.Errorf("got the values %v, want %v", values, want)
	}
	return err
}

func mustEvaluate(t *testing.T, p problems.Problem, n int) {
	t.Helper()
	if err := evaluate(t.Context(), t, p, n); err != nil {
		t.Fatal(err)
	}
}

func wantNoted(t *testing.T, dir, name string, n int) {
	t.Helper()
	if got := len(noted(dir, name)); got != n {
		t.Errorf("the program noted %d %s, want %d", got, name, n)
	}
}

func needLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this guard exists only on Linux")
	}
}

func TestOneProcessServesARunAndMayTidyUp(t *testing.T) {
	dir := t.TempDir()
	p := open(t, dir, tableOf("farewell", nil), problems.Setup{})
	for _, n := range []int{50, 1, 5000} { // the last fills both pipes
		mustEvaluate(t, p, n)
	}
	mustClose(t, p)
	wantNoted(t, dir, "starts", 1)
	wantNoted(t, dir, "ends", 1)
}

func TestTheLargestPoint(t *testing.T) {
	table := tableOf("sum", map[string]any{"bounds": list(list(-1.0, 1.0)), "dim": int64(100_000)})
	mustEvaluate(t, open(t, t.TempDir(), table, problems.Setup{}), 2)
}

func TestValuesAsProgramsPrintThem(t *testing.T) {
	for text, want := range map[string]float64{" 1.5\r\n": 1.5, "\n+2E3\n\n": 2000, "1e999\n": math.Inf(1),
		"-Infinity\n": math.Inf(-1), "nan\n": math.NaN(), "-nan\n": math.NaN()} {
		values := []float64{0, 0}
		err := open(t, t.TempDir(), tableOf("print:"+text, nil), problems.Setup{}).Evaluate(t.Context(),
			make([]float64, 4), values)
		if err != nil || slices.Compare(values, []float64{want, want}) != 0 {
			t.Errorf("%q gave %v, %v", text, values, err)
		}
	}
}

func TestTheTimeoutIsForOneEvaluation(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mustEvaluate(t, open(t, dir, tableOf("slow", map[string]any{"timeout": 1.5}), problems.Setup{}), 70)
	wantNoted(t, dir, "starts", 1)
}

func TestOneCrashCostsOneEvaluation(t *testing.T) {
	dir := t.TempDir()
	mustEvaluate(t, open(t, dir, tableOf("crash once", nil), problems.Setup{}), 10)
	wantNoted(t, dir, "points", 11)
}

func TestSurplusValuesFailTheRun(t *testing.T) {
	p := open(t, t.TempDir(), tableOf("print:1\n2\n", nil), problems.Setup{})
	wantError(t, evaluate(t.Context(), t, p, 1), "more lines")

	journal := filepath.Join(t.TempDir(), "run")
	p = open(t, t.TempDir(), tableOf("late surplus", map[string]any{"seconds": 1.0}), problems.Setup{Journal: journal})
	mustEvaluate(t, p, 3)
	wantError(t, p.(io.Closer).Close(), "more lines")
	if _, err := os.Stat(journal); err == nil {
		t.Error("values that may belong to other points were kept for the next attempt")
	}
}

func TestASlowProgramThatIsOutOfStepFailsTheRun(t *testing.T) {
	t.Parallel()
	p := open(t, t.TempDir(), tableOf("slow after a banner", nil), problems.Setup{})
	if err := p.Evaluate(t.Context(), []float64{0, 0, 1, 1}, make([]float64, 2)); err != nil {
		t.Fatal(err)
	}
	wantError(t, p.(io.Closer).Close(), "more lines")
}

func TestAnInterruptEndsTheWaitForASurplusValue(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := open(t, dir, tableOf("lingering", map[string]any{"seconds": "1h"}), problems.Setup{})
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(time.Second, func() {
		defer cancel()
		eventually(t, "its input has ended", func() bool { return len(noted(dir, "ends")) > 0 })
	})
	if err := evaluate(ctx, t, p, 1); err != nil {
		t.Fatal(err)
	}
	mustClose(t, p)
	wantAllGone(t, dir)
}

func TestAFastProgramThatLingersIsNotWaitedForByItsHint(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := open(t, dir, tableOf("lingering", map[string]any{"seconds": "1h"}), problems.Setup{})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := errors.Join(evaluate(ctx, t, p, 3), p.(io.Closer).Close(), ctx.Err()); err != nil {
		t.Error(err)
	}
	wantAllGone(t, dir)
}

func TestAForgottenFlushIsFoundWithoutATimeout(t *testing.T) {
	needLinux(t)
	python := need.Python(t)
	t.Setenv("PYTHONUNBUFFERED", "")
	dir := t.TempDir()
	write(t, dir, "f.py", "import sys\nfor line in sys.stdin:\n    print(1.0)\n")
	write(t, dir, "wrapper.sh", "#!/bin/sh\n\"$1\" f.py\nexit\n")
	for _, command := range [][]any{{python, "f.py"}, {"./wrapper.sh", python}} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		p := open(t, dir, tableOf("", map[string]any{"command": command}), problems.Setup{})
		wantError(t, evaluate(ctx, t, p, 5), "flush=True")
		cancel()
	}
}

func TestAProgramThatCannotStart(t *testing.T) {
	p := open(t, t.TempDir(), tableOf("", map[string]any{"command": list("no-such-program")}), problems.Setup{})
	wantError(t, evaluate(t.Context(), t, p, 1), "cannot start no-such-program", "not found")
}

func TestSlowObjectivesUseAllTheirCores(t *testing.T) {
	for _, hint := range []any{nil, "1m"} {
		dir := t.TempDir()
		table := tableOf("rendezvous", map[string]any{"seconds": hint, "processes": int64(3), "timeout": 20.0})
		mustEvaluate(t, open(t, dir, table, problems.Setup{Cores: 8}), 20)
		wantNoted(t, dir, "starts", 3)
		wantNoted(t, dir, "points", 20)
	}
}

func TestATermJustBeforeTheCancellationIsNoFailure(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		eventually(t, "it has a point", func() bool { return len(noted(dir, "points")) > 0 })
		time.Sleep(exitGrace / 5)
	}()
	if err := evaluate(ctx, t, open(t, dir, tableOf("terminated", nil), problems.Setup{}), 1); !errors.Is(err,
		context.Canceled) {
		t.Errorf("got %v, want the cancellation", err)
	}
	wantNoted(t, dir, "starts", 1)
}

func TestAProgramsChildrenEndWithTheRun(t *testing.T) {
	dir := t.TempDir()
	p := open(t, dir, tableOf("parent", nil), problems.Setup{})
	mustEvaluate(t, p, 1)
	mustClose(t, p)
	wantNoted(t, dir, "starts", 2)
	wantAllGone(t, dir)
}

func TestNothingOutlivesAKilledRunner(t *testing.T) {
	needLinux(t)
	runner := exec.Command(commandOf("")[0].(string), "play", "runner")
	runner.Dir = t.TempDir()
	output, _ := runner.StdoutPipe()
	if err := runner.Start(); err != nil {
		t.Fatal(err)
	}
	_, unready := bufio.NewReader(output).ReadString('\n')
	if err := errors.Join(unready, runner.Process.Kill()); err != nil {
		t.Error(err)
	}
	wantError(t, runner.Wait(), "killed")
	wantNoted(t, runner.Dir, "starts", 2)
	wantAllGone(t, runner.Dir)
}
