package study

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/words"
)

// A budgetRole is a cell's part among those that differ from it only in budget.
type budgetRole struct {
	// replaces says that it has taken the place of a shorter cell, and replaced that a longer has taken its own.
	replaces, replaced bool
	// standsIn says that it is shown in place of a longer cell that is under way, and withheld that it is that cell.
	standsIn, withheld bool
	// partial says that it lacks seeds which a shorter cell has.
	partial bool
}

// chooseBudgets leaves out the cells whose runs have all been made again under a larger budget. Until they have,
// it leaves out the longer cell instead: its first rows are the solved runs, which needed no more work.
func (s *Study) chooseBudgets(cells []*Cell, plans *plans) []*Cell {
	budgets := map[results.Budget]bool{}
	for i := range plans.planned {
		budgets[plans.planned[i].Budget] = true
	}
	for _, cell := range cells {
		budgets[cell.Budget()] = true
	}
	if len(budgets) < 2 || !slices.ContainsFunc(cells, func(c *Cell) bool { return !c.IsPlanned() }) {
		return cells
	}
	type search struct {
		id     string
		folder int32
	}
	searches := map[search][]*Cell{}
	for _, cell := range cells {
		key := search{cell.Settings().IDUnder(results.Budget{}), cell.Runs[0].folder}
		searches[key] = append(searches[key], cell)
	}
	for _, group := range searches {
		markReplaced(group)
		s.markStandIns(group, budgets, plans)
	}
	withheld := slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool { return !c.withheld })
	slices.SortFunc(withheld, func(a, b *Cell) int { return cmp.Compare(a.planned, b.planned) })
	for _, cell := range withheld {
		s.Absent = append(s.Absent, Absent{Printable(cell.AlgorithmLabel), Printable(cell.ProblemLabel), cell.Lack})
	}
	return slices.DeleteFunc(cells, func(c *Cell) bool { return c.replaced || c.withheld })
}

// Reach is the most evaluations that the cell's search makes under a budget.
func (c *Cell) Reach(budget results.Budget) int64 { return budget.Effective(c.wholeStep()).Evaluations }

// wholeStep is the step's size as a whole number from 1 up.
func (c *Cell) wholeStep() int64 {
	perStep := c.perStep
	if !(perStep >= 1) { // no run took a step
		perStep = float64(c.Population)
	}
	return max(1, int64(math.Round(perStep)))
}

// markReplaced sorts the cells of one search, the shortest first.
func markReplaced(group []*Cell) {
	// Of two that reach equally far, the latest sweep's counts as the longer.
	first := slices.MinFunc(group, func(a, b *Cell) int { return strings.Compare(a.CellID, b.CellID) })
	slices.SortFunc(group, func(a, b *Cell) int {
		return cmp.Or(cmp.Compare(first.Reach(a.Budget()), first.Reach(b.Budget())),
			cmp.Compare(b.planned, a.planned), strings.Compare(a.CellID, b.CellID))
	})
	for i, short := range group {
		for _, long := range group[i+1:] {
			switch {
			case slices.ContainsFunc(short.Runs, func(run Run) bool { return long.Find(run.Seed) == nil }):
				long.partial = true
			// Budgets that are an axis of a sweep are there to be compared, and have labels of their own.
			case !short.IsPlanned() && (long.IsPlanned() || long.AlgorithmLabel == short.AlgorithmLabel):
				short.replaced, long.replaces = true, true
			}
		}
	}
}

// markStandIns finds the cells of one search whose runs the latest sweep is still extending.
func (s *Study) markStandIns(group []*Cell, budgets map[results.Budget]bool, plans *plans) {
	for _, short := range group {
		if short.replaced || short.IsPlanned() {
			continue
		}
		for budget := range budgets {
			p := plans.find(short.Settings().IDUnder(budget))
			if p == nil || short.Reach(budget) < short.Reach(short.Budget()) {
				continue
			}
			long := &Cell{}
			if i := slices.IndexFunc(group, func(c *Cell) bool { return c.CellID == p.CellID }); i >= 0 {
				long = group[i]
			}
			if p.awaits(short, long) {
				s.standIn(short, p)
				long.withheld = true
			}
		}
	}
}

// awaits says that the plan's cell is yet to make a run that the shorter one has. A failed run may never be made.
func (p *plan) awaits(short, long *Cell) bool {
	return slices.ContainsFunc(p.Seeds, func(seed int64) bool {
		return short.Find(seed) != nil && long.Find(seed) == nil && !slices.Contains(p.Failed, seed)
	})
}

// standIn gives the cell the place of a planned one, under a label that names its own budget.
func (s *Study) standIn(c *Cell, p *plan) {
	if caps := c.capWords(); !strings.Contains(c.AlgorithmLabel, caps) {
		s.editAlgorithm(c, func(a *algorithmSettings) { a.AlgorithmLabel += " " + caps })
	}
	c.standsIn = true
	c.planned = min(c.planned, p.first)
}

// BudgetWarnings tell of the cells whose runs have not all been made under a larger budget.
func (s *Study) BudgetWarnings() (warnings []string) {
	if about := s.cellsThat(func(c *Cell) bool { return c.standsIn }); about != "" {
		warnings = append(warnings, "Shown at the earlier budget until all seeds have run under the larger: "+about+".")
	}
	if about := s.cellsThat(func(c *Cell) bool { return c.partial && c.Missing == 0 }); about != "" {
		warnings = append(warnings,
			"Only some of the seeds have run under the larger budget, and they may be the easier ones: "+about+".")
	}
	return warnings
}

// ReplacedNote tells of the shorter runs that are left out, or is empty.
func (s *Study) ReplacedNote() string {
	if about := s.cellsThat(func(c *Cell) bool { return c.replaces }); about != "" {
		return "Runs under a larger budget replace the earlier ones: " + about + "."
	}
	return ""
}

// cellsThat names the first cell that passes a test, and counts the others.
func (s *Study) cellsThat(test func(*Cell) bool) string {
	cells := slices.DeleteFunc(s.Cells(), func(c *Cell) bool { return !test(c) })
	if len(cells) == 0 {
		return ""
	}
	name := cells[0].AlgorithmLabel + " on " + cells[0].ProblemLabel
	if len(cells) == 1 {
		return name
	}
	return fmt.Sprintf("%s and %s", name, words.Count(len(cells)-1, "other cell"))
}
