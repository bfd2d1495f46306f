package campaign

import (
	"cmp"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/runner"
	"msnsweep/internal/sweep"
)

// An extension is what some missing runs can take from the same runs under other budgets.
type extension struct {
	grid   *sweep.Grid
	folder results.Folder
	runs   sweep.Selection
	// relatives are by the other cell's id, and number is the grid's numbering.
	relatives map[string][]sweep.Relative
	number    func(cellID string, seed int64) (int, bool)

	// inheritances holds saved states, by the id of the run that inherits them.
	inheritances map[string]runner.Inheritance
	// stepsSaved holds, by path, the steps that each inherited checkpoint has come to.
	stepsSaved map[string]int64
	// resuming are the runs that have a checkpoint under their own budget.
	resuming sweep.Selection
	// Of the runs, related have a row or a saved state under another budget, diverging may search
	// differently there, and answered have a row there that holds under their own budget too.
	related, diverging, answered sweep.Selection
}

// extend stores those of the runs that rows under other budgets answer for, and adds them to done.
// The extension tells what the others inherit.
func (c *Campaign) extend(runs sweep.Selection, done *results.RunSet) (*extension, error) {
	x, err := c.findExtension(runs, done)
	if err != nil || len(x.relatives) == 0 {
		return x, err
	}
	if _, err := c.Folder.ScanRuns(results.Outcomes, x.takeRow); err != nil {
		return nil, err
	}
	return x, x.copyAnswers(c.grid.Notes(c.Started), done)
}

// findExtension looks at the saved states. It reads no rows and changes nothing.
func (c *Campaign) findExtension(runs sweep.Selection, done *results.RunSet) (*extension, error) {
	x := &extension{grid: c.grid, folder: c.Folder, runs: runs}
	if len(c.EarlierBudgets) == 0 {
		return x, nil
	}
	unfinished, err := c.Folder.SavedStates()
	if err != nil {
		return nil, err
	}
	capped, err := c.Folder.CappedStates()
	if err != nil {
		return nil, err
	}
	exists := done.CellIDs()
	for _, state := range slices.Concat(unfinished, capped) {
		exists[state.CellID] = true
	}
	// The heirs that other tasks have count too: a state must outlive the first of them.
	x.relatives = c.grid.Relatives(c.grid.Missing(done), c.EarlierBudgets, exists)
	if len(x.relatives) == 0 {
		return x, nil
	}
	x.number = c.grid.Numbering()
	x.inheritances = map[string]runner.Inheritance{}
	x.related, x.diverging, x.answered = c.grid.None(), c.grid.None(), c.grid.None()
	x.stepsSaved = map[string]int64{}
	x.resuming = c.grid.None()
	for _, state := range unfinished {
		n, stillWanted := x.number(state.CellID, state.Seed)
		if stillWanted && !state.IsJournal() {
			x.resuming.Add(n)
		}
		x.takeState(state, stillWanted)
	}
	for _, state := range capped {
		x.takeState(state, false)
	}
	return x, nil
}

// eachHeir visits the selected runs that are related to a run under another budget.
func (x *extension) eachHeir(cellID string, seed int64, visit func(n int, relative sweep.Relative)) {
	for _, relative := range x.relatives[cellID] {
		if n, ok := x.number(relative.Cell.ID, seed); ok && x.runs.Has(n) {
			visit(n, relative)
		}
	}
}

func (x *extension) markRelated(n int, relative sweep.Relative) {
	x.related.Add(n)
	if relative.MayDiverge {
		x.diverging.Add(n)
	}
}

// takeState hands down a checkpoint or a journal. stillWanted says that its own run is yet to be finished.
func (x *extension) takeState(state results.SavedState, stillWanted bool) {
	x.eachHeir(state.CellID, state.Seed, func(n int, relative sweep.Relative) {
		x.markRelated(n, relative)
		inherited := x.inheritance(n)
		overtaken := relative.Shorter()
		if state.IsJournal() {
			inherited.Journals = append(inherited.Journals, state.Path)
		} else if !relative.MayDiverge {
			fits := x.offerCheckpoint(state, relative.Cell.Budget, &inherited)
			overtaken = overtaken && fits
		}
		onlyHeir := len(x.relatives[state.CellID]) == 1
		if overtaken && onlyHeir && !stillWanted {
			inherited.Obsolete = append(inherited.Obsolete, state.Path)
		}
		x.inheritances[x.grid.Run(n).ID()] = inherited
	})
}

// offerCheckpoint adds a checkpoint to an inheritance if it lies within the heir's budget.
// The caps that it was written under do not tell, as steps may differ in size and runs be interrupted.
func (x *extension) offerCheckpoint(state results.SavedState, budget results.Budget, to *runner.Inheritance) bool {
	steps, evaluations, _ := runner.Reached(state.Path) // the run deals with a file that cannot be read
	if !budget.Allows(steps, evaluations) {
		return false
	}
	x.stepsSaved[state.Path] = steps
	to.Checkpoints = append(to.Checkpoints, state)
	slices.SortStableFunc(to.Checkpoints, func(a, b results.SavedState) int {
		return cmp.Compare(x.stepsSaved[b.Path], x.stepsSaved[a.Path])
	})
	return true
}

func (x *extension) takeRow(row *results.Row) error {
	x.eachHeir(row.CellID, row.Seed, func(n int, relative sweep.Relative) {
		x.markRelated(n, relative)
		if relative.Answers(row) {
			x.answered.Add(n)
		}
	})
	return nil
}

// inheritance is what run number n inherits. Most runs inherit nothing, and are spared the making of their id.
func (x *extension) inheritance(n int) runner.Inheritance {
	if len(x.inheritances) == 0 {
		return runner.Inheritance{}
	}
	return x.inheritances[x.grid.Run(n).ID()]
}

// inherits says that run number n will not start from nothing.
func (x *extension) inherits(n int) bool {
	inherited := x.inheritance(n)
	return len(inherited.Checkpoints) > 0 || len(inherited.Journals) > 0
}
