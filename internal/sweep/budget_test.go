package sweep

import (
	"strings"
	"testing"

	"msnsweep/internal/results"
	"msnsweep/optimizers"
)

// The optimizer "silent" is a user's, which says nothing of its steps.
func init() { optimizers.Registry.Add("silent", &optimizers.Definition{Name: "silent", Revision: 1}) }

// afterCommands expands a sweep of one algorithm under the flags of several commands, each as "key=value key=value".
func afterCommands(t *testing.T, caps, algorithm string, commands ...string) *Grid {
	t.Helper()
	source := Source{
		Text: caps + "\npopulation = 10\nalgorithm = [{name = " + algorithm + "}]\n" +
			"problem = [{name = 'mnist', network = 'maxpool 7, dense 10'}]",
	}
	for _, command := range commands {
		flags := map[string]string{}
		for flag := range strings.FieldsSeq(command) {
			key, value, _ := strings.Cut(flag, "=")
			flags[key] = value
		}
		source.SetFlags(flags)
	}
	g, err := expand(source, false)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

const inspyred = "'de', strategy = 'inspyred'"

func TestAFlagOverrulesJustTheCapsThatCouldCutIt(t *testing.T) {
	const steps, evaluations = "max_steps = 20", "max_evaluations = 200"
	for _, c := range []struct{ caps, algorithm, flags, want string }{
		// A cap that cannot bind stays, as it did in the identities of 0.1.0.
		{steps, "'de'", "max_evaluations=200", "max_steps=20 max_evaluations=200"},
		{steps, "'de'", "max_evaluations=201", "max_evaluations=201"},
		{steps, "'lshade'", "max_evaluations=200", "max_steps=20 max_evaluations=200"},
		{steps, "'mine', command = ['true']", "max_evaluations=200", "max_steps=20 max_evaluations=200"},
		{steps, inspyred, "max_evaluations=40", "max_steps=20 max_evaluations=40"},
		{steps, inspyred, "max_evaluations=200", "max_evaluations=200"},
		{steps, "'pgpe', batch = 8", "max_evaluations=200", "max_steps=20 max_evaluations=200"},
		{steps, "'pgpe', batch = 8", "max_evaluations=210", "max_evaluations=210"},
		{steps, "'silent'", "max_evaluations=19", "max_steps=20 max_evaluations=19"},
		{steps, "'silent'", "max_evaluations=21", "max_evaluations=21"},
		{evaluations, "'de'", "max_steps=20", "max_steps=20 max_evaluations=200"},
		{evaluations, "'de'", "max_steps=21", "max_steps=21"},
		{evaluations, "'pgpe', batch = 8", "max_steps=20", "max_steps=20"},
		{evaluations, "'silent'", "max_steps=2", "max_steps=2"},
	} {
		if got := afterCommands(t, c.caps, c.algorithm, c.flags).Cells[0].Budget.String(); got != c.want {
			t.Errorf("%s with %s under %s has %s, want %s", c.algorithm, c.caps, c.flags, got, c.want)
		}
	}
}

func TestTheNoteOnBothCapsGivesOnlyANumberThatIsSure(t *testing.T) {
	for _, c := range []struct{ algorithm, evaluations, want string }{
		{"'de'", "400", "ends runs of de after 300 of their 400"},
		{inspyred, "400", "may end runs of de strategy=inspyred before their 400"},
		{inspyred, "300", "may end"},
		{"'silent'", "300", "may end"},
	} {
		note := afterCommands(t, "max_steps = 30\nmax_evaluations = "+c.evaluations, c.algorithm).CapNote()
		if !strings.Contains(note, c.want) {
			t.Errorf("%s: got %q, want %q", c.algorithm, note, c.want)
		}
	}
}

func TestOnlyTheLastBudgetCounts(t *testing.T) {
	commands := []string{
		"max_steps=20", "max_evaluations=100", "max_evaluations=5", "max_evaluations=0",
		"max_steps=3 max_evaluations=1000", "max_steps=9 max_evaluations=0",
	}
	for _, algorithm := range []string{"'sgd'", "'de'", inspyred} {
		for _, first := range commands {
			for _, last := range commands {
				got := afterCommands(t, "max_steps = 6", algorithm, first, last, "seeds=2").Cells[0]
				want := afterCommands(t, "max_steps = 6", algorithm, last).Cells[0]
				if got.ID != want.ID || got.String() != want.String() {
					t.Errorf("%v under %s, then %s has %v, want %v", &got, first, last, got.Budget, want.Budget)
				}
			}
		}
	}
}

func TestAStepOfUnknownSizeMayHaveBeenCut(t *testing.T) {
	row := &results.Row{Solved: true, Steps: 1, Evaluations: 10}
	for algorithm, want := range map[string]bool{"'de'": true, "'silent'": false} {
		cell := &afterCommands(t, "max_evaluations = 50", algorithm).Cells[0]
		if got := (Relative{Cell: cell, Budget: results.Budget{Evaluations: 10}}).Answers(row); got != want {
			t.Errorf("a hit of %s at its cap answers: %v", algorithm, got)
		}
	}
}
