package study

import (
	"fmt"
	"testing"

	"msnsweep/internal/results"
	rt "msnsweep/internal/results/resultstest"
	"msnsweep/internal/selection"
)

func TestTheLabelOfATableSelectsItsWholeGrid(t *testing.T) {
	cells := []*results.Cell{rt.Cell("pso", "ackley")}
	for _, cr := range []float64{0.1, 0.5} {
		for _, function := range []int{5, 15} {
			cells = append(cells, rt.Cell("de", fmt.Sprint("bbob-f", function), func(c *results.Cell) {
				c.AlgorithmLabel, c.AlgorithmParams = fmt.Sprint("My DE cr=", cr), fmt.Sprintf(`{"cr":%v}`, cr)
				c.ProblemLabel = fmt.Sprintf("coco f%d dim=2", function)
			}))
		}
	}
	for filter, want := range map[selection.Filter]int{
		{Algorithms: "my de"}: 4, {Algorithms: "My DE cr=0.1"}: 2, {Problems: "coco"}: 4, {Problems: "coco f5"}: 2,
	} {
		s := studyOf(t, cells...)
		if err := s.Select(filter, ""); err != nil || len(s.Cells()) != want {
			t.Errorf("%+v leaves %d cells (%v), want %d", filter, len(s.Cells()), err, want)
		}
	}
}
