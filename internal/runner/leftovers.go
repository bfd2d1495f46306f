package runner

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
	"msnsweep/internal/sweep"
)

const (
	checkpointsDir   = "checkpoints"
	checkpointSuffix = ".checkpoint"
	journalSuffix    = ".journal"
)

func checkpointPath(folder results.Folder, run sweep.Run) string {
	return folder.Dir + "/" + checkpointsDir + "/" + run.ID() + checkpointSuffix
}

func journalPath(folder results.Folder, run sweep.Run) string {
	return folder.Dir + "/" + checkpointsDir + "/" + run.ID() + journalSuffix
}

func eachLeftover(folder results.Folder, visit func(path, cellID string, seed int64)) error {
	dir := filepath.Join(folder.Dir, checkpointsDir)
	names, err := safefile.List(dir, "")
	for _, name := range names {
		suffix := filepath.Ext(name)
		cellID, digits, _ := strings.Cut(strings.TrimSuffix(name, suffix), "-")
		if seed, err := strconv.ParseInt(digits, 10, 64); err == nil && (suffix == checkpointSuffix || suffix == journalSuffix) {
			visit(filepath.Join(dir, name), cellID, seed)
		}
	}
	return err
}

// Begun returns the runs that have a checkpoint or a journal. One listing
// spares the shared file system a question for every run.
func Begun(folder results.Folder) (*results.RunSet, error) {
	begun := &results.RunSet{}
	return begun, eachLeftover(folder, func(_, cellID string, seed int64) { begun.Add(cellID, seed) })
}

// RemoveLeftovers deletes the checkpoints and journals of runs that are done.
func RemoveLeftovers(folder results.Folder) error {
	dir := filepath.Join(folder.Dir, checkpointsDir)
	safefile.RemoveAbandoned(dir)
	if names, err := safefile.List(dir, ""); len(names) == 0 {
		return err
	}
	done, _, err := folder.Done()
	if err != nil {
		return err
	}
	return eachLeftover(folder, func(path, cellID string, seed int64) {
		if done.Has(cellID, seed) {
			os.RemoveAll(path)
		}
	})
}

// journalSize tells by its growth whether an execution got anywhere.
func journalSize(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
