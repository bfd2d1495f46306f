package results

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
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

// Compact merges small files and removes duplicate runs from disk. It may be
// killed at any moment and may run beside writers and other compactions: the new
// files hold every run of the old ones and are all in place before any is removed.
// Damaged batches are set aside, and warn is told.
func (f Folder) Compact(warn func(string)) (Compaction, error) {
	var done Compaction
	for round := range 100 {
		files, err := safefile.List(f.path(runsDir, ""), parquetSuffix)
		if err != nil {
			return done, err
		}
		if done.After = len(files); round == 0 {
			done.Before = len(files)
		}
		// Small files are merged once; later rounds only look for duplicates.
		inputs, duplicates, err := f.chooseInputs(files, round == 0)
		if err == nil && len(inputs) == 0 {
			safefile.RemoveAbandoned(f.path(runsDir, ""))
			safefile.RemoveAbandoned(f.path(tracesDir, ""))
			return done, nil
		}
		if err == nil {
			err = f.merge(inputs)
		}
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

// chooseInputs returns the small batches, or all of them if any run is stored twice.
func (f Folder) chooseInputs(runFiles []string, mergeSmall bool) (inputs []input, duplicates int, err error) {
	traceFiles, err := safefile.List(f.path(tracesDir, ""), parquetSuffix)
	if err != nil {
		return nil, 0, err
	}
	var seen RunSet
	var small []input
	for _, file := range runFiles {
		rewritten := false // its traces may go on in a file that is not small
		err := f.readInput(runsDir, file, func(t *table) error {
			rewritten = t.rewritten
			rows, err := decodeRows(t, Identities)
			for _, row := range rows {
				if err == nil && !seen.Add(row.CellID, row.Seed) {
					duplicates++
				}
			}
			return err
		})
		if err != nil {
			return nil, 0, err
		}
		_, traced := slices.BinarySearch(traceFiles, file)
		inputs = append(inputs, input{file, true, traced})
		if !rewritten && f.size(runsDir, file)+f.size(tracesDir, file) < mergeBelow {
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

func (f Folder) size(kind, file string) int64 {
	info, err := os.Stat(f.path(kind, file))
	if errors.Is(err, fs.ErrNotExist) {
		return 0
	} else if err != nil {
		return mergeBelow
	}
	return info.Size()
}

func (f Folder) readInput(kind, file string, use func(*table) error) error {
	err := withTable(f.path(kind, file), use)
	if vanished(f.path(kind, file), err) {
		return errChanged
	}
	return err
}

// merge replaces the inputs. An output is named after all that was read before
// it, so two compactions of the same files write the same outputs, not duplicates.
func (f Folder) merge(inputs []input) error {
	var (
		seenRows, seenTraces RunSet
		merged               batch
		pieces               []trace
		notes                Notes
		consumed             []string
		outputs              int
	)
	history := sha256.New()
	fmt.Fprintln(history, FormatVersion, fullBatch, inputs)
	read := func(kind, file string, take func(*table) error) error {
		return f.readInput(kind, file, func(t *table) error {
			fmt.Fprintln(history, t.crc)
			notes, consumed = later(notes, t.notes), append(consumed, t.path)
			return take(t)
		})
	}
	takeRows := func(t *table) error {
		rows, err := decodeRows(t, Everything)
		for _, row := range rows {
			if err == nil && seenRows.Add(row.CellID, row.Seed) {
				merged.addRow(row)
			}
		}
		return err
	}
	addTraces := func(traces []trace) {
		for _, trace := range traces {
			if seenTraces.Add(trace.cellID, trace.seed) {
				merged.addTrace(trace)
			}
		}
	}
	takeTraces := func(t *table) error {
		traces, err := decodeTraces(t)
		if t.rewritten {
			pieces = append(pieces, traces...)
		} else {
			addTraces(traces)
		}
		return err
	}
	for i, in := range inputs {
		if in.runs {
			if err := read(runsDir, in.file, takeRows); err != nil {
				return err
			}
		}
		if in.traces {
			if err := read(tracesDir, in.file, takeTraces); err != nil {
				return err
			}
		}
		if i == len(inputs)-1 {
			addTraces(joinPieces(pieces))
		}
		if merged.bytes >= fullBatch || i == len(inputs)-1 && merged.bytes > 0 {
			outputs++
			file := fmt.Sprintf("merged-%04d-%x%s", outputs, history.Sum(nil)[:8], parquetSuffix)
			if err := f.writeBatch(file, notes, &merged); err != nil {
				return err
			}
			merged = batch{}
		}
	}
	for _, path := range consumed {
		if err := safefile.Remove(path); err != nil {
			return err
		}
	}
	return nil
}
