package campaign

import (
	"strings"
	"testing"
	"time"

	"msnsweep/internal/runner"
	"msnsweep/internal/sweep"
	"msnsweep/optimizers"
	"msnsweep/param"
)

func TestAFolderKeepsTheDefaultsThatItWasStartedWith(t *testing.T) {
	def, err := optimizers.Registry.Find("random")
	if err != nil {
		t.Fatal(err)
	}
	released := def.Params
	defer func() { def.Params = released }()

	var said string
	reporter := Reporter{Log: func(line string) { said += line + "\n" }, Progress: func(runner.Status) {}}
	expect := func(c *Campaign, err error, want ...string) {
		t.Helper()
		said = ""
		if err == nil {
			_, err = c.Run(t.Context(), 1)
		}
		for _, words := range want {
			if err != nil || !strings.Contains(said, words) {
				t.Fatalf("want %q, got %v and\n%s", words, err, said)
			}
		}
	}
	runFile := func(dir string, edition int, want ...string) {
		t.Helper()
		const text = "seeds = 2\nmax_steps = 3\nalgorithm = [{name = 'random'}]\nproblem = [{name = 'easom'}]"
		source := sweep.Source{File: "file", Text: text, Edition: edition}
		c, err := New(Manifest{Source: source, Device: CPU, SaveEvery: time.Minute}, dir, reporter)
		expect(c, err, want...)
	}

	old, fresh := t.TempDir(), t.TempDir()
	def.Params = append(param.Specs{param.Float("rate", 0.5, 0, 1, "")}, released...)
	runFile(old, 0, "0 done")

	def.Params = append(param.Specs{param.Float("rate", 0.1, 0, 1, "").Was(1, 0.5)}, released...)
	runFile(old, param.Edition, "2 done, 0 to do", "random (rate); it keeps the old ones")
	c, err := Open(old, reporter)
	expect(c, err, "2 done, 0 to do")
	runFile(fresh, param.Edition, "0 done")
	renewed, err := ReadManifest(fresh)
	if err != nil || renewed.Cells == c.Cells || strings.Contains(said, "defaults") {
		t.Errorf("a new folder must make other runs, and say nothing of defaults: %v\n%s", err, said)
	}
}
