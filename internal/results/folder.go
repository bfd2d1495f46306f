package results

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"msnsweep/internal/safefile"
)

// A Folder is an output folder. Runs are stored in batches: a file in runs/ and
// one of the same name in traces/. Files are never changed, and one is removed
// only once newer files hold all its runs, so processes need no locks.
type Folder struct {
	Dir string
	// Frugal makes scans decode one file at a time.
	Frugal bool
}

// A Result is all that is stored of a finished run.
type Result struct {
	Row
	Trace []Improvement
}

// A batch is the content of one pair of files.
type batch struct {
	rows   []Row
	traces []trace
	// bytes is about what the batch takes in memory.
	bytes int
	// rowExtras and traceExtras are written along with the rows that they belong to.
	rowExtras, traceExtras extras
}

func (b *batch) addRow(row Row) {
	b.rows = append(b.rows, row)
	b.bytes += 300 + 8*(len(row.BestX)+len(row.Constraints)) + len(row.Note)
}

func (b *batch) addTrace(t trace) {
	b.traces = append(b.traces, t)
	b.bytes += 48 * len(t.steps)
}

func (b *batch) add(result Result) {
	b.addRow(result.Row)
	b.addTrace(trace{cellID: result.CellID, seed: result.Seed, steps: result.Trace})
}

// Write stores results as one batch.
func (f Folder) Write(name string, notes Notes, results []Result) error {
	var b batch
	for _, result := range results {
		b.add(result)
	}
	return f.writeBatch(name+parquetSuffix, notes, &b)
}

// writeBatch writes the traces first: the runs file is what makes a run done.
func (f Folder) writeBatch(file string, notes Notes, b *batch) error {
	data, err := encodeTraces(b.traces, notes, &b.traceExtras)
	if err != nil {
		return err
	}
	if err := safefile.Write(f.path(tracesDir, file), data); err != nil {
		return err
	}
	if data, err = encodeRows(b.rows, notes, &b.rowExtras); err != nil {
		return err
	}
	return safefile.Write(f.path(runsDir, file), data)
}

// SetAside moves a damaged file into damaged/ and returns its new path.
func (f Folder) SetAside(path string) (string, error) {
	kept := f.damagedPath(path)
	if err := safefile.MkdirAll(filepath.Dir(kept)); err != nil {
		return "", fmt.Errorf("cannot set %s aside: %w", path, err)
	}
	if err := os.Rename(path, kept); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("cannot set %s aside: %w", path, err)
	}
	return kept, nil
}

// Done returns the runs that are stored whole.
func (f Folder) Done() (*RunSet, ScanSummary, error) {
	done := &RunSet{}
	duplicates := 0
	summary, err := scan(f, runsDir, f.decodeDone, func(row *Row) error {
		if !done.Add(row.CellID, row.Seed) {
			duplicates++
		}
		return nil
	})
	summary.Duplicates = duplicates
	return done, summary, err
}

// decodeDone reads whose runs a batch holds. Of a rewritten one it also finds whether reports can use it.
func (f Folder) decodeDone(t *table) ([]Row, error) {
	// A run without its trace is not whole. A user's rewrite may pair no files.
	err := withTable(f.path(tracesDir, filepath.Base(t.path)), checkTraces)
	if IsUnusable(err) {
		t.leftOut = err
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if t.rewritten {
		rows, err := decodeRows(t, Outcomes)
		if !IsUnusable(err) {
			return rows, err
		}
		t.leftOut = err
	}
	return decodeRows(t, Identities)
}

// QuarantineDamaged is Done for a caller who will do the missing runs: it sets damaged
// batches aside, and tells warn of each, and of those that reports leave out.
func (f Folder) QuarantineDamaged(warn func(string)) (*RunSet, error) {
	done, summary, err := f.Done()
	if err != nil {
		return nil, err
	}
	for _, cause := range summary.LeftOut {
		warn(cause.Error())
	}
	for _, cause := range summary.Damaged {
		if err := f.setBatchAside(cause, warn); err != nil {
			return nil, err
		}
	}
	return done, nil
}

func (f Folder) setBatchAside(cause error, warn func(string)) error {
	damage, _ := errors.AsType[*safefile.DamagedError](cause)
	for _, kind := range []string{runsDir, tracesDir} {
		if _, err := f.SetAside(f.path(kind, filepath.Base(damage.Path))); err != nil {
			return err
		}
	}
	warn(fmt.Sprintf("%v; it is now in %s, and its runs count as missing", cause, f.path(damagedDir, "")))
	return nil
}
