package results

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"msnsweep/internal/safefile"
)

// mergeBelow is the size on disk, of both its files, under which a batch is merged with others.
const mergeBelow = 256 << 10

// errChanged restarts a compaction: another process took one of its files.
var errChanged = errors.New("the folder changed")

// A Compaction says what Compact did.
type Compaction struct {
	// Before and After count the files in runs/.
	Before, After int
	Duplicates    int
}

// Compact merges small and rewritten files, and removes duplicate runs from disk. It may be
// killed at any moment and may run beside writers and other compactions: the new
// files hold every run of the old ones and are all in place before any is removed.
// Damaged batches are set aside, those that it cannot rewrite whole are left alone, and warn is told of both.
// It then does the same for the evaluations of finished runs.
func (f Folder) Compact(warn func(string)) (Compaction, error) {
	const maxRounds = 100
	var done Compaction
	leftAlone := map[string]bool{}
	mergeSmall := true
	for round := 0; round < maxRounds+len(leftAlone); round++ {
		files, err := safefile.List(f.RunsDir(), parquetSuffix)
		if err != nil {
			return done, err
		}
		if round == 0 {
			done.Before = len(files)
		}
		done.After = len(files)
		var stored RunSet
		inputs, duplicates, err := f.chooseInputs(files, leftAlone, mergeSmall, &stored)
		if err == nil && len(inputs) == 0 {
			safefile.RemoveAbandoned(f.RunsDir())
			safefile.RemoveAbandoned(f.path(tracesDir, ""))
			return done, errors.Join(f.removeBestSoFar(&stored), f.mergeEvaluations(&stored))
		}
		if err == nil {
			err = f.merge(inputs)
		}
		if unusable, ok := errors.AsType[*unusableError](err); ok {
			leftAlone[filepath.Base(unusable.path)] = true
			warn(fmt.Sprintf("not merged: %v", err))
			continue
		}
		// Small files are merged once; later rounds only look for duplicates.
		mergeSmall = false
		switch {
		case err == nil:
			done.Duplicates += duplicates
		case safefile.IsDamaged(err):
			if err := f.setBatchAside(err, warn); err != nil {
				return done, err
			}
		case !errors.Is(err, errChanged):
			return done, err
		}
	}
	return done, fmt.Errorf("%s keeps changing; compact it when its tasks have ended", f.Dir)
}

// An input is a batch as it was listed. A killed writer leaves traces without
// runs, and a user's rewrite may leave runs without traces.
type input struct {
	file         string
	runs, traces bool
}

// chooseInputs returns the small and the rewritten batches, or all of them if any run is stored twice.
// It adds their runs to seen.
func (f Folder) chooseInputs(
	runFiles []string, leftAlone map[string]bool, mergeSmall bool, seen *RunSet,
) (inputs []input, duplicates int, err error) {
	traceFiles, err := safefile.List(f.path(tracesDir, ""), parquetSuffix)
	if err != nil {
		return nil, 0, err
	}
	if err := f.keepPiecesTogether(traceFiles, leftAlone); err != nil {
		return nil, 0, err
	}
	isLeftAlone := func(file string) bool { return leftAlone[file] }
	runFiles = slices.DeleteFunc(runFiles, isLeftAlone)
	traceFiles = slices.DeleteFunc(traceFiles, isLeftAlone)
	var small []input
	for _, file := range runFiles {
		// A rewritten trace may go on in any other rewritten file, so all of those are merged together.
		rewritten := isRewritten(f.path(tracesDir, file))
		err := f.readInput(runsDir, file, func(t *table) error {
			rewritten = rewritten || t.rewritten
			rows, err := decodeRows(t, Identities)
			if err != nil {
				return err
			}
			for _, row := range rows {
				if !seen.Add(row.CellID, row.Seed) {
					duplicates++
				}
			}
			return nil
		})
		if err != nil {
			return nil, 0, err
		}
		_, traced := slices.BinarySearch(traceFiles, file)
		inputs = append(inputs, input{file: file, runs: true, traces: traced})
		if rewritten || f.size(runsDir, file)+f.size(tracesDir, file) < mergeBelow {
			small = append(small, inputs[len(inputs)-1])
		}
	}
	for _, file := range traceFiles {
		if _, paired := slices.BinarySearch(runFiles, file); !paired {
			inputs = append(inputs, input{file: file, traces: true})
		}
	}
	switch {
	case duplicates > 0 || mergeSmall && len(inputs) > len(runFiles):
		return inputs, duplicates, nil
	case mergeSmall && len(small) > 1:
		return small, 0, nil
	}
	return nil, 0, nil
}

// keepPiecesTogether refuses rewritten traces while others are left alone:
// once merged, a piece would pass for a whole trace.
func (f Folder) keepPiecesTogether(traceFiles []string, leftAlone map[string]bool) error {
	staying := slices.IndexFunc(traceFiles, func(file string) bool {
		return leftAlone[file] && isRewritten(f.path(tracesDir, file))
	})
	if staying < 0 {
		return nil
	}
	for _, file := range traceFiles {
		if path := f.path(tracesDir, file); !leftAlone[file] && isRewritten(path) {
			return &unusableError{path, "may share traces with " + traceFiles[staying] + ", which cannot be merged"}
		}
	}
	return nil
}

func (f Folder) size(dir, file string) int64 {
	info, err := safefile.Stat(f.path(dir, file))
	if errors.Is(err, fs.ErrNotExist) {
		return 0
	} else if err != nil {
		return mergeBelow
	}
	return info.Size()
}

func (f Folder) readInput(dir, file string, use func(*table) error) error {
	err := withTable(f.path(dir, file), use)
	if vanished(f.path(dir, file), err) {
		return errChanged
	}
	return err
}
