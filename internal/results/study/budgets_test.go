package study

import (
	"fmt"
	"strings"
	"testing"

	"msnsweep/internal/results"
	rt "msnsweep/internal/results/resultstest"
)

func TestWhichBudgetsOfASearchAreShown(t *testing.T) {
	type seeds = []int64
	for _, c := range []struct {
		name string
		// stored has the seeds with a row, by cap on steps.
		stored map[int64]seeds
		// The latest sweep asks for seeds 0 and 1 at this cap, unless it is 0.
		plannedCap int64
		failed     seeds
		want       string
	}{
		{"all extended", map[int64]seeds{10: {0, 1}, 20: {0, 1}, 30: {0, 1}}, 30, nil, "a at 30"},
		{"no sweep is known", map[int64]seeds{10: {0, 1}, 20: {0, 1}}, 0, nil, "a at 20"},
		{"none extended yet", map[int64]seeds{10: {0, 1}}, 20, nil, "a max_steps=10 at 10; 2 missing; Shown"},
		{"some extended", map[int64]seeds{10: {0, 1}, 20: {1}}, 20, nil, "a max_steps=10 at 10; 1 missing; Shown"},
		{"only new seeds are missing", map[int64]seeds{10: {0}, 20: {0}}, 20, nil, "a at 20"},
		{
			"the rest failed", map[int64]seeds{10: {0, 1}, 20: {1}}, 20, seeds{0},
			"a max_steps=20 at 20; a max_steps=10 at 10; Only",
		},
		{
			"fewer seeds were asked for", map[int64]seeds{10: {0, 1, 2}, 20: {0, 1}}, 20, nil,
			"a max_steps=20 at 20; a max_steps=10 at 10; Only",
		},
		{
			"back to the smaller budget", map[int64]seeds{10: {0, 1}, 20: {0, 1}}, 10, nil,
			"a max_steps=10 at 10; a max_steps=20 at 20",
		},
	} {
		capped := func(steps int64) *results.Cell {
			cell := rt.Cell("a", "p", func(c *results.Cell) { c.MaxSteps = steps })
			cell.CellID = cell.IDUnder(cell.Budget())
			return cell
		}
		var runs []results.Result
		for steps, list := range c.stored {
			for _, seed := range list {
				runs = append(runs, rt.Run(capped(steps), seed, 1, 5))
			}
		}
		var planned []Planned
		if cell := capped(c.plannedCap); c.plannedCap > 0 {
			planned = []Planned{{
				CellID: cell.CellID, AlgorithmLabel: "a", ProblemLabel: "p", Budget: cell.Budget(),
				Seeds: seeds{0, 1}, Failed: c.failed,
			}}
		}
		s := load(t, planned, rt.Folder(t, results.Notes{}, runs))
		var shown []string
		for _, cell := range s.Cells() {
			shown = append(shown, fmt.Sprint(cell.AlgorithmLabel, " at ", cell.MaxSteps))
		}
		for _, absent := range s.Absent {
			shown = append(shown, fmt.Sprint(absent.Missing, " missing"))
		}
		for _, warning := range s.BudgetWarnings() {
			shown = append(shown, strings.Fields(warning)[0])
		}
		if got := strings.Join(shown, "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
