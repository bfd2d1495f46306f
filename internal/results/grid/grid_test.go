package grid

import (
	"fmt"
	"slices"
	"testing"

	"msnsweep/internal/results"
	rt "msnsweep/internal/results/resultstest"
	"msnsweep/internal/results/study"
)

func TestLabelWithout(t *testing.T) {
	for label, want := range map[string]string{
		"net network=dense 4, tanh lr=1 b=2": "net b=2", "a clr=1": "a clr=1", "plain": "plain",
	} {
		if got := LabelWithout(label, "network", "lr"); got != want {
			t.Errorf("%q became %q, want %q", label, got, want)
		}
	}
}

// algorithm has a cell for each population, on problems of their own.
func algorithm(t *testing.T, label, params string, populations ...int64) Variant {
	var runs []results.Result
	for i, population := range populations {
		runs = append(runs, rt.Runs(rt.Cell("de", fmt.Sprint("f", i), func(c *results.Cell) {
			c.AlgorithmLabel, c.AlgorithmParams, c.Population = label, params, population
		}), 5)...)
	}
	s, err := study.Load([]string{rt.Folder(t, results.Notes{}, runs)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var cells []*study.Cell
	for _, problem := range s.Problems {
		cells = append(cells, problem.Cells...)
	}
	return Algorithm(cells)
}

func TestSettingsThatChangeTogetherAreNoAxes(t *testing.T) {
	variants := []Variant{algorithm(t, "de", `{"f":1,"cr":1}`, 50), algorithm(t, "de f=2 cr=2", `{"f":2,"cr":2}`, 50)}
	if got := Axes(variants); len(got) > 0 {
		t.Errorf("the axes are %q", got)
	}
	variants = append(variants, algorithm(t, "de f=3", `{"f":3,"cr":1}`, 50))
	if got := Axes(variants); !slices.Equal(got, []string{"f"}) {
		t.Errorf("the axes are %q, want f", got)
	}
}

func TestARuleIsOneValueAfterTheNumbers(t *testing.T) {
	got := Values([]Variant{
		algorithm(t, "de population=5*dim", "{}", 10, 25), algorithm(t, "de population=100", "{}", 100, 100),
		algorithm(t, "de", "{}", 50, 50),
	}, Population)
	if !slices.Equal(got, []string{"50", "100", "5*dim"}) {
		t.Errorf("the populations are %q", got)
	}
}
