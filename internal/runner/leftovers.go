package runner

import (
	"os"

	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
)

// Begun returns the runs that have a checkpoint or a journal. One listing
// spares the shared file system a question for every run.
func Begun(folder results.Folder) (*results.RunSet, error) {
	states, err := folder.SavedStates()
	begun := &results.RunSet{}
	for _, state := range states {
		begun.Add(state.CellID, state.Seed)
	}
	return begun, err
}

// RemoveLeftovers deletes the checkpoints and journals of runs that are done.
func RemoveLeftovers(folder results.Folder) error {
	safefile.RemoveAbandoned(folder.CheckpointsDir())
	safefile.RemoveAbandoned(folder.CappedDir())
	states, err := folder.SavedStates()
	if err != nil || len(states) == 0 {
		return err
	}
	done, _, err := folder.Done()
	if err != nil {
		return err
	}
	for _, state := range states {
		if done.Has(state.CellID, state.Seed) {
			os.RemoveAll(state.Path)
		}
	}
	return nil
}

// journalSize tells by its growth whether an execution got anywhere.
func journalSize(dir string) (size int64) {
	entries, _ := safefile.ReadDir(dir) // most runs have no journal
	for _, entry := range entries {
		if info, err := safefile.Retry(entry.Info); err == nil {
			size += info.Size()
		}
	}
	return size
}
