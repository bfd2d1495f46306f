package runner

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
	"msnsweep/problems"
)

// cheapSeconds is the time under which a capped run keeps no checkpoint: a larger budget replays it from its seed.
const cheapSeconds = 5

// An Inheritance is what the same run has left under other budgets.
type Inheritance struct {
	// Checkpoints are those that it may continue from, the most promising first.
	Checkpoints []results.SavedState
	// Journals are the paths of the journals.
	Journals []string
	// Obsolete are the paths of what is of no more use once the run is stored.
	Obsolete []string
}

// inheritJournals adds the inherited records to the run's own journal. They
// are found by point, so they hold whichever way the search goes.
func (e *execution) inheritJournals() error {
	for _, journal := range e.inherited.Journals {
		e.hasFiles = true
		if err := shareJournal(journal, e.journalPath); err != nil {
			return fmt.Errorf("cannot continue from %s: %w", journal, err)
		}
	}
	return nil
}

// shareJournal gives one journal the files of another. That may vanish at any moment, as its run is stored.
func shareJournal(from, to string) error {
	files, err := safefile.ReadDir(from)
	for _, file := range files {
		err = safefile.Share(filepath.Join(from, file.Name()), filepath.Join(to, file.Name()))
		if err != nil {
			break
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (e *execution) hasJournal() bool {
	if e.design != nil && e.design.Slow() {
		return true // its first answers may not have been written yet
	}
	_, mayHaveOne := e.problem.(io.Closer)
	return mayHaveOne && journalSize(e.journalPath) > 0
}

// costly says that the run is worth a file. One that writes its weights has a file anyway.
func (e *execution) costly() bool {
	_, writesWeights := e.problem.(problems.WeightsWriter)
	return e.Seconds >= cheapSeconds || writesWeights || e.hasJournal()
}

// keepCheckpoint saves the state that a larger budget continues from, off the run's clock.
// It is removed again if the run is stopped before its answers have settled.
func (e *execution) keepCheckpoint() {
	if !e.resumable() || !e.details.Traits.IgnoresBudget || e.Steps == 0 {
		return
	}
	e.updateSeconds()
	if !e.costly() {
		return
	}
	e.keptPath = e.job.Folder.CappedCheckpointPath(e.run.ID())
	e.noteUnkept(e.writeCheckpoint(e.keptPath))
	e.restartClock()
}

// keepJournal saves the evaluations of a finished run that another budget would make again.
func (e *execution) keepJournal() {
	if e.hasFiles && (!e.details.Traits.IgnoresBudget || e.run.Budget.Spent(e.Steps, e.Evaluations)) {
		e.noteUnkept(shareJournal(e.journalPath, e.job.Folder.CappedJournalPath(e.run.ID())))
	}
}

// noteUnkept does not fail the run, whose row is worth more than its state. What it inherited then stays.
func (e *execution) noteUnkept(err error) {
	if err != nil {
		e.inherited.Obsolete = nil
		e.job.warn(fmt.Sprintf("%v has kept nothing for a larger budget: %v", e.run, err))
	}
}
