package programs

import (
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/design"
	"msnsweep/internal/need"
	"msnsweep/problems"
)

// eachPython runs a test with NumPy, and under a wrapper that hides NumPy, prints a banner and drops the shared memory.
func eachPython(t *testing.T, test func(t *testing.T, dir, python string)) {
	t.Run("NumPy", func(t *testing.T) { test(t, t.TempDir(), need.Python(t, "numpy")) })
	t.Run("bare", func(t *testing.T) {
		dir := t.TempDir()
		write(t, dir, "wrapper", "#!/bin/sh\nprintf '1.5\\nwelcome'\nexec "+need.Python(t)+" -S \"$@\" 3<&-\n")
		test(t, dir, "./wrapper")
	})
}

// A called is a function in a session of its own.
type called struct {
	*testing.T
	objective *objective
	session   session
	ended     bool
}

// call starts cost in model.py. The table's bounds are two pairs unless changes says otherwise.
func call(t *testing.T, dir, python, source string, changes map[string]any) *called {
	t.Helper()
	write(t, dir, "model.py", source)
	keys := map[string]any{"command": nil, "function": "model.py:cost", "python": python}
	maps.Copy(keys, changes)
	o, err := readObjective(tableOf("", keys), &Files{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	specs, _ := o.specs()
	given := maps.Clone(o.params.written)
	if keys["dim"] != nil {
		given["dim"] = keys["dim"]
	}
	setup := problems.Setup{Seed: 7, WorkDir: t.TempDir()}
	if setup.Params, err = specs.Resolve(given, false); err != nil {
		t.Fatal(err)
	}
	c := &called{T: t, objective: o}
	if c.session, err = o.open(setup); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if !c.ended {
			_ = c.end(nil)
		}
	})
	return c
}

func (c *called) end(cause error) error {
	c.ended = true
	return c.session.end(c.Context(), cause)
}

// ask returns the outputs that were answered. The seeds count from 100.
func (c *called) ask(designs ...[]float64) (outputs [][]float64, err error) {
	trials := &design.Trials{Designs: designs}
	var indices []int
	for i := range designs {
		trials.Seeds = append(trials.Seeds, uint32(100+i))
		trials.Outputs = append(trials.Outputs, make([]float64, 1+c.objective.constraints))
		indices = append(indices, i)
	}
	done, err := c.session.ask(c.Context(), trials, indices)
	return trials.Outputs[:done], err
}

// want asks for designs whose first value counts from 0, one for each of the outputs.
func (c *called) want(outputs ...[]float64) {
	c.Helper()
	got, err := c.ask(counting(len(outputs))...)
	if err != nil {
		err = c.end(err)
	}
	if err != nil || !reflect.DeepEqual(got, outputs) {
		c.Errorf("got %v, %v, want %v", got, err, outputs)
	}
}

func counting(n int) (designs [][]float64) {
	for i := range n {
		designs = append(designs, row(float64(i), 0.5))
	}
	return designs
}

func row(numbers ...float64) []float64 { return numbers }

func TestNothingAFunctionDoesDisturbsItsAnswers(t *testing.T) {
	const source = `
import multiprocessing, os, pickle, subprocess, sys
print("loading", 1)
kept = []

class Part:
    size = 3

def double(part):
    print(99)
    return 2 * part.size

def cost(x):
    os.write(1, b"5\n")
    assert sys.stdin.read() == ""
    subprocess.run("cat; echo 7", shell=True, close_fds=False, check=True)
    for method in "fork", "spawn":
        with multiprocessing.get_context(method).Pool(1) as pool:
            six, = pool.map(double, [pickle.loads(pickle.dumps(Part()))])
    kept.append(x)
    x[1] += 1
    return six + sum(earlier[0] + earlier[1] for earlier in kept)

if __name__ == "__main__":
    raise SystemExit("run as a script")
`
	eachPython(t, func(t *testing.T, dir, python string) {
		c := call(t, dir, python, source, nil)
		c.want(row(7.5), row(10))
		c.want(row(11.5))
		if err := c.end(nil); err != nil || !strings.Contains(c.session.stderr(), "loading 1\n5\n7\n99\n") {
			t.Errorf("got %v and the stderr %q", err, c.session.stderr())
		}
	})
}

func TestAFunctionGetsTypedVariablesAndParams(t *testing.T) {
	const source = `
def cost(x, seed, **params):
    assert repr(x) == "{'span': 2.0, 'ribs': 3, 'alloy': '7075 T6', 'hollow': True, 'share': 1.0, 'legs': 4}", x
    assert repr(sorted(params.items())) == "[('Load', 1.0), ('dim', 3), ('mesh', {'n': [1, 2.0]})]", params
    return seed, [x["ribs"], -1.5]
`
	eachPython(t, func(t *testing.T, dir, python string) {
		c := call(t, dir, python, source, map[string]any{
			"bounds": nil, "constraints": 2,
			"params": parsed(t, `{ Load = 1.0, dim = 3, mesh = { n = [1, 2.0] } }`),
			"variables": parsed(t, `[{ name = "span", range = [1, 4] },
				{ name = "ribs", range = [2, 9], integer = true },
				{ name = "alloy", choices = ["steel", "7075 T6"] }, { name = "hollow", choices = [false, true] },
				{ name = "share", choices = [1, 1.0] }, { name = "legs", value = 4 }]`),
		})
		if got, err := c.ask(row(2, 3, 1, 1, 1, 4)); err != nil || !slices.Equal(got[0], row(100, 3, -1.5)) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestACommandGetsItsParamsAsJSON(t *testing.T) {
	const script = `[ "$MSNSWEEP_PARAMS" = '{"Load":1.0,"dim":"a"}' ] && while read x y; do echo "$y -1"; done`
	call(t, t.TempDir(), "", "", map[string]any{
		"function": nil, "python": nil, "command": list("sh", "-c", script), "constraints": 1,
		"params": parsed(t, `{ Load = 1.0, dim = "a" }`),
	}).want(row(0.5, -1))
}

func TestNumbersOfEveryKindAreValues(t *testing.T) {
	const source = `
import dataclasses, decimal, fractions, numpy as np

@dataclasses.dataclass
class Tensor:
    value: "float"
    def __float__(self): return self.value

KINDS = [1, np.float32(2), np.int64(3), np.array(4.0), np.array([[5]]), fractions.Fraction(6), decimal.Decimal(7),
         Tensor(8.0), np.float64(0.1), -np.inf]

def cost(x):
    assert type(x) is np.ndarray and x.flags.owndata
    return KINDS[int(x[0])]
`
	call(t, t.TempDir(), need.Python(t, "numpy"), source, nil).
		want(row(1), row(2), row(3), row(4), row(5), row(6), row(7), row(8), row(0.1), row(math.Inf(-1)))
}

func TestMistakesInAFunctionAreFinalAndNamed(t *testing.T) {
	python := need.Python(t)
	for _, c := range []struct {
		source      string
		constraints int
		want        []string
	}{
		{"def cost(x): pass", 0, []string{"at x = [0, 0.5] it returned None", "return missing"}},
		{"def cost(x): return '1.5'", 0, []string{"returned '1.5', want one number"}},
		{"def cost(x): return 1j", 0, []string{"returned 1j"}},
		{"def cost(x): return 1, [2]", 0, []string{"no constraints"}},
		{"def cost(x): return 1.0", 1, []string{"constraints = 1"}},
		{"def cost(x): return [1, 2], 3", 2, []string{"(value, [g1, ...])"}},
		{"def cost(x): return 1, [True]", 1, []string{"0 or less"}},
		{"def cost(x, load): return 1", 0, []string{"takes (x, load)", "'load'"}},
		{"def costs(x): return 1", 0, []string{"no cost in model.py", "are: costs"}},
		{"cost = 3", 0, []string{"not a function"}},
		{"import no_such_thing", 0, []string{`File "model.py", line 1`, "no_such_thing", "the key python"}},
		{"def cost(x) return", 0, []string{"SyntaxError", "line 1"}},
		{"input()", 0, []string{"EOFError", "__main__"}},
		{"import os; os._exit(3)", 0, []string{"being loaded", "exit status 3"}},
	} {
		t.Run(c.source, func(t *testing.T) {
			t.Parallel()
			f := call(t, t.TempDir(), python, c.source, map[string]any{"constraints": c.constraints})
			_, cause := f.ask(counting(2)...)
			if !isA[finalError](cause) && !isA[unreadError](cause) {
				t.Errorf("%v is laid to a design", cause)
			}
			wantError(t, f.end(cause), c.want...)
		})
	}
}

func TestAFailureIsLaidToItsOwnDesign(t *testing.T) {
	const source = `
import ctypes, os, time

def one(x, how):
    if x[0] == 30:
        eval(how)
    return x[0]

def cost(x, how):
    return [one(each, how) for each in x] if hasattr(x[0], "__len__") else one(x, how)
`
	python := need.Python(t)
	for how, want := range map[string][]string{
		"1 / 0":               {"x = [30, 0.5]", "ZeroDivisionError", `File "model.py", line 6, in one`},
		"os._exit(4)":         {"exit status 4"},
		"ctypes.string_at(0)": {"Segmentation fault", "line 6 in one"},
		"time.sleep(3600)":    {"timeout"},
	} {
		for _, vectorized := range []bool{false, true} {
			t.Run(how, func(t *testing.T) {
				t.Parallel()
				keys := map[string]any{"params": map[string]any{"how": how}, "vectorized": vectorized}
				if want[0] == "timeout" {
					keys["timeout"] = 2.0
				}
				c := call(t, t.TempDir(), python, source, keys)
				outputs, cause := c.ask(counting(50)...)
				if len(outputs) != 30 || outputs[29][0] != 29 {
					t.Errorf("vectorized %v: got %v, %v, want 30 answers", vectorized, outputs, cause)
				}
				if isA[raisedError](cause) {
					c.want(row(0), row(1))
				}
				err := c.end(cause)
				wantError(t, err, want...)
				if how == "1 / 0" && strings.Contains(err.Error(), "<msnsweep_") {
					t.Errorf("the launcher shows in %v", err)
				}
			})
		}
	}
}

func TestAVectorizedFunctionGetsThePopulation(t *testing.T) {
	eachPython(t, func(t *testing.T, dir, python string) {
		for _, result := range []string{
			"[len(xs) + x[0] for x in xs], [[s, -1] for s in seed]",
			"[(len(xs) + x[0], [s, -1]) for x, s in zip(xs, seed)]",
		} {
			keys := map[string]any{"vectorized": true, "constraints": 2}
			call(t, dir, python, "def cost(xs, seed): return "+result, keys).want(row(2, 100, -1), row(3, 101, -1))
		}
		c := call(t, dir, python, "def cost(xs): return 1.0", map[string]any{"vectorized": true})
		_, cause := c.ask(counting(3)...)
		wantError(t, c.end(cause), "got 3 designs")
	})
}

func TestLongVectorsArriveExactly(t *testing.T) {
	const dim = 200_000
	eachPython(t, func(t *testing.T, dir, python string) {
		c := call(t, dir, python, "kept = []\ndef cost(x):\n kept.append(x)\n return kept[0][-1] + x[-1] * len(x)",
			map[string]any{"bounds": list(list(0.0, 1.0)), "dim": dim})
		first, second := make([]float64, dim), make([]float64, dim)
		first[dim-1], second[dim-1] = 0.1, 0.25
		if got, err := c.ask(first, second); err != nil || got[1][0] != 0.1+0.25*dim {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestGlobalGeneratorsFollowTheSeeds(t *testing.T) {
	const source = `
import random, numpy as np
assert random.random() == random.Random(7).random() and np.random.rand() == np.random.RandomState(7).rand()

def cost(x, seed):
    follows = random.random() == random.Random(seed).random()
    return follows + 2 * (np.random.rand() == np.random.RandomState(seed).rand())
`
	call(t, t.TempDir(), need.Python(t, "numpy"), source, nil).want(slices.Repeat([][]float64{{3}}, 300)...)
}

func TestFunctionsAreFoundInModulesAndPackages(t *testing.T) {
	python := need.Python(t)
	for _, function := range []string{
		"lab.wing:Wing.cost", "lab/wing.py:Wing.cost", "sub/fit.py:cost", "json.py:cost",
	} {
		dir := t.TempDir()
		write(t, dir, "lab/__init__.py", "SIZE = 4")
		write(t, dir, "lab/wing.py", "from . import SIZE\nclass Wing:\n cost = staticmethod(lambda x: SIZE)")
		write(t, dir, "sub/beside.py", "from lab import SIZE")
		write(t, dir, "sub/fit.py", "from beside import SIZE\ndef cost(x): return SIZE")
		write(t, dir, "json.py", "def cost(x): return 4")
		call(t, dir, python, "", map[string]any{"function": function}).want(row(4))
	}
}

func TestAFunctionIsFoundFromAnotherWorkingFolder(t *testing.T) {
	for _, function := range []string{"model.py:cost", "model:cost"} {
		dir := t.TempDir()
		write(t, dir, "case/size.txt", "3")
		write(t, dir, "units.py", "SCALE = 2")
		source := "from units import SCALE\ndef cost(x): return SCALE * int(open('size.txt').read())"
		call(t, dir, need.Python(t), source, map[string]any{"function": function, "workdir": "case"}).want(row(6))
	}
}

func TestAMissingNameIsFoundWithoutRunningAnything(t *testing.T) {
	for source, isMissing := range map[string]bool{"def price(x): pass": true, "from prices import *": false} {
		dir := t.TempDir()
		write(t, dir, "model.py", source)
		table := tableOf("", map[string]any{"command": nil, "function": "model.py:cost", "python": os.DevNull})
		def, _, err := Objective("f", table, &Files{Dir: dir})
		if err != nil {
			t.Fatal(err)
		}
		if err := def.CheckFiles(nil, ""); (err != nil) != isMissing {
			t.Errorf("%s: got %v", source, err)
		}
	}
}
