package plots

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func TestBarsJoinWhatTheTestsCannotTellApart(t *testing.T) {
	for _, c := range []struct {
		ranks Ranks
		want  [][2]int
	}{
		{
			Ranks{Means: []float64{1, 1.5, 2, 2.75, 5, 7, 7}, Critical: 1, Differ: true},
			[][2]int{{0, 2}, {2, 3}, {5, 6}},
		},
		{Ranks{Means: []float64{1, 2, 3}, Critical: 0.5, Differ: true}, nil},
		{Ranks{Means: []float64{1, 2, 3}, Critical: 0.5}, [][2]int{{0, 2}}},
	} {
		if got := c.ranks.Cliques(); !slices.Equal(got, c.want) {
			t.Errorf("%v has the bars %v, want %v", c.ranks, got, c.want)
		}
	}
}

func TestLabelsStayTextInDiagramsAndHeatMaps(t *testing.T) {
	const label = "<a>&"
	ranks := Ranks{Labels: []string{label, "b", "c"}, Means: []float64{1, 2, 3}, Worst: 3, Critical: 9}
	heat := HeatMap{
		X: Axis{Categories: []string{label, ""}}, Y: Axis{Categories: []string{"y"}}, Z: Axis{Min: 100.01, Max: 100.02},
		Values: [][]float64{{100.012, math.NaN()}},
	}
	for figure, wants := range map[*Figure][]string{
		ranks.Figure(): {label + " (1.00)", "CD = 9.00"}, heat.Figure(): {label, "100.012"},
	} {
		texts := textsOf(t, figure)
		for _, want := range wants {
			if !slices.Contains(texts, want) || strings.Contains(written(t, figure, "svg").String(), "NaN") {
				t.Errorf("the SVG has %q, and lacks %q or is broken", texts, want)
			}
		}
	}
}
