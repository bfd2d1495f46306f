package programs

import (
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"msnsweep/param"
	"msnsweep/problems"
)

func project(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{"f.py", "sim", "run", "calls.log", "lib/model.py", "venv/bin/python"} {
		write(t, dir, name, "the first "+name)
	}
	return dir
}

func identity(t *testing.T, files *Files, changes map[string]any) param.Values {
	t.Helper()
	table := tableOf("",
		map[string]any{"command": list("python3", filepath.Join(files.Dir, "f.py"), "calls.log"), "files": list("lib")})
	maps.Copy(table, changes)
	def, _, err := Objective("f", table, files)
	if err != nil {
		t.Fatal(err)
	}
	return def.Params.Defaults(false)
}

func TestMistakesNameTheirKey(t *testing.T) {
	dir := project(t)
	for _, c := range []struct {
		key   string
		value any
		want  string
	}{
		{"command", "python3 f.py", "no shell"},
		{"command", list(), "list of words"},
		{"command", list("python3", int64(1)), "list of words"},
		{"command", list("python3", "g.py"), `no file "g.py"`},
		{"command", list("./simm"), `no program "./simm"`},
		{"files", "f.py", "list of paths"},
		{"files", list("data.csv"), "data.csv"},
		{"files", list("."), "holds the sweep itself"},
		{"bounds", nil, "missing"},
		{"bounds", list(0.0, 1.0), "write [[0, 1]]"},
		{"bounds", list(list(0.0, 1.0), list(2.0, 1.0)), "entry 2"},
		{"bounds", list(list(0.0, math.Inf(1))), "finite"},
		{"bounds", list(list(-1e308, 1e308)), "width overflows"},
		{"optimum", math.NaN(), "finite"},
		{"maximize", "yes", "true or false"},
		{"timeout", int64(0), "positive"},
		{"seconds", "soon", "duration"},
		{"processes", 0.5, "whole number"},
		{"maximise", true, `nearest: "maximize"`},
	} {
		_, _, err := Objective("f", tableOf("", map[string]any{c.key: c.value}), &Files{Dir: dir})
		wantError(t, err, c.want)
		if keyed, ok := errors.AsType[*KeyError](err); !ok || keyed.Key != c.key {
			t.Errorf("%v is not laid to the key %s", err, c.key)
		}
	}
}

func TestWhichFilesAreCode(t *testing.T) {
	dir := project(t)
	for _, c := range []struct {
		command []any
		want    []string
	}{
		{list("python3", "-u", "./f.py", "calls.log", "lib"), []string{"f.py"}},
		{list("/usr/bin/env", "python3", "f.py"), []string{"f.py"}},
		{list("venv/bin/python", "f.py"), []string{"f.py", "venv/bin/python"}},
		{list("./sim", "calls.log"), []string{"sim"}},
		{list("sim"), []string{"sim"}},
		{list("bash", "run", "calls.log"), []string{"run"}},
		{list("python3", "-c", "print(1)"), nil},
	} {
		read, err := readCommand(map[string]any{"command": c.command}, &Files{Dir: dir}, 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.Sorted(maps.Keys(read.digests)); !slices.Equal(got, c.want) {
			t.Errorf("%v is made of %v, want %v", c.command, got, c.want)
		}
	}
}

func TestWhatMakesNewRuns(t *testing.T) {
	first := identity(t, &Files{Dir: project(t)}, nil)
	for _, c := range []struct {
		edit    string
		changes map[string]any
		same    bool
	}{
		{"calls.log", map[string]any{"timeout": 5.0, "seconds": 1.0, "processes": 2.0}, true},
		{"lib/__pycache__/model.pyc",
			map[string]any{"bounds": list(list(-5.0, int64(5)), list(0.0, 1.0)), "maximize": false}, true},
		{"f.py", nil, false},
		{"lib/model.py", nil, false},
		{"lib/new.py", nil, false},
		{"other", map[string]any{"command": list("python3", "f.py", "calls.log", "")}, false},
		{"other", map[string]any{"bounds": list(list(-5.0, 5.0), list(0.0, 2.0))}, false},
		{"other", map[string]any{"optimum": 0.0}, false},
		{"other", map[string]any{"maximize": true}, false},
	} {
		moved := project(t)
		write(t, moved, c.edit, "edited")
		if got := identity(t, &Files{Dir: moved}, c.changes); maps.Equal(got, first) != c.same {
			t.Errorf("after editing %s and setting %v: %v, before: %v", c.edit, c.changes, got, first)
		}
	}
}

func TestAFrozenPlanKeepsItsIdentityAndRefusesChangedCode(t *testing.T) {
	files := &Files{Dir: project(t)}
	command := append(commandOf("sum"), "f.py", "generated.py")
	planned := identity(t, files, map[string]any{"command": command})
	write(t, files.Dir, "f.py", "the other f.py")
	write(t, files.Dir, "generated.py", "")

	def, _, err := Objective("f", tableOf("", map[string]any{"command": command, "files": list("lib")}), files)
	if err != nil || !maps.Equal(def.Params.Defaults(false), planned) {
		t.Fatalf("the identity changed: %v", err)
	}
	wantError(t, def.CheckFiles(planned, ""), "f.py has changed")
	p, _ := def.New(problems.Setup{Params: planned})
	wantError(t, evaluate(t.Context(), t, p, 1), "f.py has changed")
	wantNoted(t, files.Dir, "starts", 0)

	if err := os.RemoveAll(files.Dir); err != nil {
		t.Fatal(err)
	}
	if got := identity(t, files, map[string]any{"command": command}); !maps.Equal(got, planned) {
		t.Errorf("without the folder the identity is %v, want %v", got, planned)
	}
}

func TestTraitsFollowTheTable(t *testing.T) {
	for hint, parallel := range map[any]bool{nil: true, "2m": true, 1e-5: false} {
		def, _, err := Objective("f", tableOf("", map[string]any{"seconds": hint, "maximize": true}),
			&Files{Dir: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		traits, _ := def.Describe(def.Params.Defaults(false))
		if traits.Dim != 2 || !traits.Maximize || traits.Parallel != parallel ||
			(hint == "2m") != (traits.Seconds == 120) {
			t.Errorf("with the hint %v: %+v", hint, traits)
		}
		_, err = def.Params.Resolve(map[string]any{"dim": 3}, false)
		wantError(t, err, "dim is 3")
	}
}
