package sweep

import "msnsweep/internal/results"

// A Relative ties a cell of a grid to one that differs from it only in budget.
type Relative struct {
	// Cell is the grid's, and Row what the rows of its runs have in common.
	Cell *Cell
	Row  *results.Cell
	// Budget is the other cell's.
	Budget results.Budget
	// MayDiverge says that the two may search differently, since the optimizer may plan by its budget.
	MayDiverge bool
}

// Relatives finds, by their ids, the cells under other budgets that are related to those with selected runs.
// It leaves out the ids that exists denies.
func (g *Grid) Relatives(runs Selection, budgets []results.Budget, exists map[string]bool) map[string][]Relative {
	if len(budgets) == 0 || len(exists) == 0 {
		return nil
	}
	relatives := map[string][]Relative{}
	var shared resolution
	for cell := range g.Counts(runs) {
		var d Details
		_ = cell.describe(&shared, &d) // the grid has resolved it once already
		row := d.Row
		for _, budget := range budgets {
			if id := row.IDUnder(budget); id != cell.ID && exists[id] {
				mayDiverge := !d.Traits.IgnoresBudget && budget.Effective(cell.step.most) != cell.Effective()
				relatives[id] = append(relatives[id],
					Relative{Cell: cell, Row: &row, Budget: budget, MayDiverge: mayDiverge})
			}
		}
	}
	return relatives
}

// Shorter says that the other cell's runs spend no more than the grid's, in steps of the largest size.
func (r Relative) Shorter() bool {
	return r.Budget.Effective(r.Cell.step.most).Evaluations <= r.Cell.Effective().Evaluations
}

// Answers says that a run of the other cell ended just as it would in the grid's.
func (r Relative) Answers(row *results.Row) bool {
	own := r.Cell.Budget
	if r.MayDiverge || !own.Allows(row.Steps, row.Evaluations) {
		return false
	}
	allWhole := r.Cell.step.isBounded() && row.Evaluations == row.Steps*r.Cell.step.most
	if row.Evaluations == r.Budget.Evaluations && !allWhole {
		// The cap may have cut the last step short. Even after a hit, the rest of that step can do better.
		return own.Evaluations == r.Budget.Evaluations
	}
	gaveUp := !r.Budget.Spent(row.Steps, row.Evaluations)
	return row.Solved || gaveUp || own.Spent(row.Steps, row.Evaluations)
}
