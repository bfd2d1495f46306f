package programs

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/optimizers"
	"msnsweep/search"
)

// searchWith runs search in mine.py for so many points, giving each its last coordinate as its value.
func searchWith(t *testing.T, dir, python, source string, space search.Space, most int) (*proposer, []float64, error) {
	t.Helper()
	write(t, dir, "mine.py", source)
	table := map[string]any{"function": "mine.py:search", "python": python, "params": map[string]any{"CR": 1.0}}
	def, given, err := Optimizer("mine", table, &Files{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	params, err := def.Params.Resolve(given, false)
	if err != nil {
		t.Fatal(err)
	}
	o, err := def.New(optimizers.Setup{
		Space: space, Params: params, Seed: 7, Population: 3, MaxSteps: 4, MaxEvaluations: 12, WorkDir: t.TempDir(),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer o.(io.Closer).Close()
	var all []float64
	for err == nil && len(all) < most {
		var batch optimizers.Batch
		if batch, err = o.Ask(t.Context()); err == nil {
			before := len(all)
			for point := range slices.Chunk(batch.Points, space.Dim()) {
				all = append(all, point[len(point)-1])
			}
			err = o.Tell(all[before:])
		}
	}
	return o.(*proposer), all, err
}

var mixedVariables = search.Variables{
	{Name: "ribs", Lower: 2, Upper: 5, Integer: true}, {Name: "span", Upper: 8, Start: new(1.0)},
}

func TestAFunctionSearches(t *testing.T) {
	const source = `
import random

def search(f, run):
    assert random.random() == random.Random(7).random()
    assert (run.seed, run["dim"], run.population, run.budget, repr(run.params)) == (7, 2, 3, 12, "{'CR': 1.0}")
    assert run.bounds == [[1.5, 5.5], [0, 8]] and run.start == [[1.5, 5.5], [0, 3]] and run.integer == [True, False]
    assert list(run.guess) == [3.5, 1] and dict(run)["max_steps"] == 4
    assert f(run.guess) == 1.0 and type(f((2, 2))) is float
    assert f([[2, 3], [9, 4], [float("nan"), 5]]) == [3, 4, 5] and f([]) == []
    print("all is well")
`
	eachPython(t, func(t *testing.T, dir, python string) {
		o, values, err := searchWith(t, dir, python, source, mixedVariables.Space(), 99)
		if !errors.Is(err, optimizers.ErrFinished) || !slices.Equal(values, row(1, 2, 3, 4, 5)) {
			t.Errorf("got %v, %v", values, err)
		}
		if o.Clipped() != 2 || !strings.Contains(o.Stderr(), "all is well") {
			t.Errorf("%d points were clipped, and the stderr is %q", o.Clipped(), o.Stderr())
		}
	})
}

func TestTheEndOfARunUnwindsASearchQuietly(t *testing.T) {
	const dim = 10_000
	space := search.NewSpace(make([]float64, dim), slices.Repeat(row(0.5), dim))
	eachPython(t, func(t *testing.T, dir, python string) {
		for _, caught := range []string{"Exception", "BaseException"} {
			const loop = "def search(f, run):\n while True:\n  try: f([run.upper, run.lower])\n  except "
			o, values, err := searchWith(t, dir, python, loop+caught+": pass", space, 3)
			isQuiet := o.process.cmd.ProcessState.Success() && o.Stderr() == ""
			if err != nil || !slices.Equal(values, row(0.5, 0, 0.5)) || !isQuiet {
				t.Errorf("got %v, %v, %v and the stderr %q", values, err, o.process.cmd.ProcessState, o.Stderr())
			}
		}
	})
}

func TestASearchsFailuresAreExplained(t *testing.T) {
	python := need.Python(t)
	for source, want := range map[string][]string{
		"def search(f, run): f([1, 2]) / 0":    {"ZeroDivisionError", `File "mine.py", line 1`},
		"def search(f, run): f([1, 2, 3])":     {"shape (3,)", "2 numbers"},
		"def search(f, run): f([[1, 2], [3]])": {"[[1, 2], [3]]"},
		"def search(f, run): f([1, None])":     {"[1, None]"},
		"def search(f, run): run.sigma":        {"run has no sigma", "params"},
		"def search(f, run): pass":             {"without asking"},
		"def search(f): pass":                  {"takes (f)", "(f, run)"},
	} {
		_, _, err := searchWith(t, t.TempDir(), python, source, mixedVariables.Space(), 99)
		wantError(t, err, want...)
	}
}

func TestACommandIsBriefedOnVariables(t *testing.T) {
	b := brief(launch{}, optimizers.Setup{Space: mixedVariables.Space()})
	if !slices.Equal(b.Integer, []bool{true, false}) {
		t.Errorf("the whole coordinates are %v", b.Integer)
	}
}
