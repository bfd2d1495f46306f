package campaign

import (
	"maps"
	"slices"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/sweep"
	"msnsweep/internal/workdir"
	"msnsweep/param"
)

// keepEdition gives the sweep the defaults that its folder was started with, so that a new release redoes nothing,
// and its programs the versions that their files are of.
func (c *Campaign) keepEdition() error {
	// A manifest that cannot be read is dealt with when it is replaced.
	if previous, err := ReadManifest(c.Folder.Dir); err == nil {
		edition, guessed := min(c.Source.Edition, previous.Source.Edition), previous.Source.Guesses()
		if edition != c.Source.Edition || !maps.Equal(guessed, c.Source.Guessed) {
			c.Source.Edition, c.Source.Guessed = edition, guessed
			if err := c.reload(); err != nil {
				return err
			}
		}
	}
	return c.chooseVersions()
}

// reload follows a change to the source.
func (c *Campaign) reload() error {
	reloaded, err := New(c.Manifest, c.Folder.Dir, c.Reporter)
	if err == nil {
		reloaded.GPUsPerRun = c.GPUsPerRun
		*c = *reloaded
	}
	return err
}

// changedDefaults names what a new folder would do otherwise.
func (c *Campaign) changedDefaults() []string {
	if c.Source.Edition == param.Edition {
		return nil
	}
	changed := c.Sweep.FormerDefaults()
	if c.anyCell(decodesInFP16) {
		changed = append(changed, "the precision of MSN on a GPU")
	}
	return changed
}

// learnBudgets adds to EarlierBudgets those of the sweep that this one replaces, and those of other sweeps' rows.
func (c *Campaign) learnBudgets(done *results.RunSet, missing sweep.Selection) error {
	if previous, err := ReadManifest(c.Folder.Dir); err == nil {
		c.addBudgets(previous.EarlierBudgets...)
		if previous.Cells != c.grid.Fingerprint() {
			c.addBudgetsOf(previous)
		}
	}
	if missing.Len() == 0 {
		return nil
	}
	others := done.CellIDs()
	for i := range c.grid.Cells {
		delete(others, c.grid.Cells[i].ID)
	}
	if len(others) == 0 {
		return nil
	}
	_, err := c.Folder.ScanRuns(results.Outcomes, func(row *results.Row) error {
		if others[row.CellID] {
			delete(others, row.CellID)
			c.addBudgets(row.Budget())
		}
		return nil
	})
	return err
}

// addBudgetsOf serves the runs that a sweep left unfinished: they have no row to tell their budget.
func (c *Campaign) addBudgetsOf(previous Manifest) {
	opened, err := New(previous, c.Folder.Dir, c.Reporter)
	if err != nil {
		return // it names what this build lacks, so none of its runs are ours
	}
	for i := range opened.grid.Cells {
		c.addBudgets(opened.grid.Cells[i].Budget)
	}
}

func (c *Campaign) addBudgets(budgets ...results.Budget) {
	for _, budget := range budgets {
		budget = budget.Plain()
		if !slices.Contains(c.EarlierBudgets, budget) {
			c.EarlierBudgets = append(c.EarlierBudgets, budget)
		}
	}
}

// begin makes this the folder's latest sweep, takes what it can from runs under other
// budgets, and says what is to do. It returns the runs that are still missing.
func (c *Campaign) begin(done *results.RunSet, missing sweep.Selection) (sweep.Selection, *extension, error) {
	if err := c.learnBudgets(done, missing); err != nil {
		return nil, nil, err
	}
	if err := c.writeManifest(); err != nil {
		return nil, nil, err
	}
	workdir.Salvage(c.Folder.WorkDir())
	x, err := c.extend(missing, done)
	if err != nil {
		return nil, nil, err
	}
	if x.answered.Len() > 0 {
		missing = c.grid.Missing(done)
	}
	c.Log(c.describe(missing))
	c.summarizeData()
	if changed := c.changedDefaults(); len(changed) > 0 {
		c.Log("defaults have changed since this folder was started: " + strings.Join(changed, ", ") +
			"; it keeps the old ones, and another --out takes the new")
	}
	if note := c.grid.CapNote(); note != "" {
		c.Log(note)
	}
	for _, line := range x.describe(missing) {
		c.Log(line)
	}
	return missing, x, nil
}
