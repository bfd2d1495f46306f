package grid

import (
	"slices"
	"testing"

	"msnsweep/internal/results"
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

func algorithm(label, params string, populations ...int64) Variant {
	var cells []*study.Cell
	for _, population := range populations {
		cells = append(cells, &study.Cell{Cell: results.Cell{
			Algorithm: "de", AlgorithmLabel: label, AlgorithmParams: params, Population: population,
		}})
	}
	return Algorithm(cells)
}

func TestSettingsThatChangeTogetherAreNoAxes(t *testing.T) {
	variants := []Variant{algorithm("de", `{"f":1,"cr":1}`, 50), algorithm("de f=2 cr=2", `{"f":2,"cr":2}`, 50)}
	if got := Axes(variants); len(got) > 0 {
		t.Errorf("the axes are %q", got)
	}
	variants = append(variants, algorithm("de f=3", `{"f":3,"cr":1}`, 50))
	if got := Axes(variants); !slices.Equal(got, []string{"f"}) {
		t.Errorf("the axes are %q, want f", got)
	}
}

func TestARuleIsOneValueAfterTheNumbers(t *testing.T) {
	got := Values([]Variant{
		algorithm("de population=5*dim", "{}", 10, 25), algorithm("de population=100", "{}", 100, 100),
		algorithm("de", "{}", 50, 50),
	}, Population)
	if !slices.Equal(got, []string{"50", "100", "5*dim"}) {
		t.Errorf("the populations are %q", got)
	}
}
