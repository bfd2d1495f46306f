package programs

import (
	"maps"
	"slices"
	"testing"
)

func TestAnArgumentIsCodeOnlyIfItPlainlyIsOrWasTakenForIt(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"run", "calls.log", "cfg.json"} {
		write(t, dir, name, "the first "+name)
	}
	stored := &Files{Dir: dir}
	if _, err := stored.add("cfg.json"); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		command []any
		guessed map[string]string
		want    []string
	}{
		{list("bash", "-e", "run", "calls.log"), nil, []string{"run"}},
		{list("mpirun", "-n", "4", "./run"), nil, []string{"run"}},
		{list("python3", "-m", "sim", "--log", "calls.log"), nil, nil},
		{list("solver", "calls.log"), nil, nil},
		{list("solver", "-o", "./run"), nil, nil},
		{list("solver", "cfg.json"), stored.Digests, []string{"cfg.json"}},
		{list("solver", "calls.log"), map[string]string{"calls.log": "what it held then"}, nil},
	} {
		read, err := readCommand(map[string]any{"command": c.command}, &Files{Dir: dir, Guessed: c.guessed}, 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.Sorted(maps.Keys(read.digests)); !slices.Equal(got, c.want) {
			t.Errorf("%v is made of %v, want %v", c.command, got, c.want)
		}
	}
}

func TestMistakesAboutFoldersAreNamed(t *testing.T) {
	for key, value := range map[string]any{"workdir": true, "ignore_files": list("[")} {
		_, err := readCommand(map[string]any{"command": list("true"), key: value}, &Files{Dir: t.TempDir()}, 0)
		wantError(t, err, key+" is ")
	}
}
