package results

import (
	"errors"
	"io/fs"
	"iter"
	"runtime"
	"slices"

	"msnsweep/internal/safefile"
)

// A ScanSummary says what a scan met.
type ScanSummary struct {
	// Notes are those of the latest sweep that wrote to the folder.
	Notes Notes
	// Files counts the files that were read whole.
	Files int
	// Duplicates, from Done, counts the rows whose run is stored twice.
	Duplicates int
	// Damaged names each file that is cut, corrupt or not ours, or that lacks a column which
	// the scan cannot do without. None of its rows was visited.
	Damaged []error
	// LeftOut, from Done, names each file whose runs are done, but which reports leave out.
	LeftOut []error
}

// ScanRuns visits each run in the folder once. Rows of a cell share one *Cell.
func (f Folder) ScanRuns(detail Detail, visit func(*Row) error) (ScanSummary, error) {
	var seen RunSet
	cells := map[string]*Cell{}
	// decoded is the last row's Cell as its file gave it, and shared the one that stands in for it.
	var decoded, shared *Cell
	return f.ScanRunCopies(detail, func(row *Row) error {
		if row.Cell != decoded {
			decoded = row.Cell
			if cells[row.CellID] == nil {
				cells[row.CellID] = row.Cell
			}
			shared = cells[row.CellID]
		}
		row.Cell = shared
		if !seen.Add(row.CellID, row.Seed) {
			return nil
		}
		return visit(row)
	})
}

// ScanRunCopies visits each stored row, also of a run that is there twice. It remembers nothing of them.
func (f Folder) ScanRunCopies(detail Detail, visit func(*Row) error) (ScanSummary, error) {
	return scan(f, runsDir, func(t *table) ([]Row, error) { return decodeRows(t, detail) }, visit)
}

// ScanTraces visits each run's trace once. A trace may belong to a run whose row is not stored yet.
func (f Folder) ScanTraces(visit func(cellID string, seed int64, trace []Improvement) error) (ScanSummary, error) {
	var seen RunSet
	return f.ScanTraceCopies(func(cellID string, seed int64, trace []Improvement) error {
		if !seen.Add(cellID, seed) {
			return nil
		}
		return visit(cellID, seed, trace)
	})
}

// ScanTraceCopies is ScanTraces for a caller that skips a run's later copies itself.
func (f Folder) ScanTraceCopies(visit func(cellID string, seed int64, trace []Improvement) error) (ScanSummary, error) {
	var pieces []trace
	summary, err := scan(f, tracesDir, decodeTraces, func(t *trace) error {
		if t.piece {
			pieces = append(pieces, *t)
			return nil
		}
		return visit(t.cellID, t.seed, t.steps)
	})
	for _, t := range joinPieces(pieces) {
		if err == nil {
			err = visit(t.cellID, t.seed, t.steps)
		}
	}
	return summary, err
}

// A content is a decoded file, or why it is not one.
type content[R any] struct {
	path    string
	records []R
	notes   Notes
	leftOut error
	err     error
}

// decodeAhead yields the files' contents in order, while it decodes the next few on other cores, unless frugal.
func decodeAhead[R any](paths []string, decode func(*table) ([]R, error), frugal bool) iter.Seq[content[R]] {
	start := func(path string) chan content[R] {
		ready := make(chan content[R], 1)
		go func() {
			c := content[R]{path: path}
			c.err = withTable(path, func(t *table) (err error) {
				c.notes = t.notes
				c.records, err = decode(t)
				c.leftOut = t.leftOut
				return err
			})
			ready <- c
		}()
		return ready
	}
	return func(yield func(content[R]) bool) {
		ahead := min(runtime.GOMAXPROCS(0), 4)
		if frugal {
			ahead = 0
		}
		var started []chan content[R]
		for i := range paths {
			for len(started) < min(len(paths), i+1+ahead) {
				started = append(started, start(paths[len(started)]))
			}
			if !yield(<-started[i]) {
				return
			}
		}
	}
}

// scan visits the records of the files in one directory, in the order of their names.
// Files come and go while a sweep runs, but a run's new file always appears before
// its old one goes; so it lists until none went.
func scan[R any](f Folder, dir string, decode func(*table) ([]R, error), visit func(*R) error) (ScanSummary, error) {
	var summary ScanSummary
	read := map[string]bool{}
	// The second listing also catches a file that was replaced during the first.
	for listings := 2; listings > 0; listings-- {
		paths, err := f.paths(dir, parquetSuffix)
		if err != nil {
			return summary, err
		}
		paths = slices.DeleteFunc(paths, func(path string) bool { return read[path] })
		for c := range decodeAhead(paths, decode, f.Frugal) {
			read[c.path] = true
			switch {
			case vanished(c.path, c.err):
				listings = 2
				continue
			case safefile.IsDamaged(c.err) || IsUnusable(c.err):
				summary.Damaged = append(summary.Damaged, c.err)
				continue
			case c.err != nil:
				return summary, c.err
			}
			if c.leftOut != nil {
				summary.LeftOut = append(summary.LeftOut, c.leftOut)
			}
			summary.Files++
			summary.Notes = later(summary.Notes, c.notes)
			for i := range c.records {
				if err := visit(&c.records[i]); err != nil {
					return summary, err
				}
			}
		}
	}
	return summary, nil
}

// vanished says that reading failed because another process removed the file.
// A link that leads nowhere gives the same error, so the folder is asked.
func vanished(path string, err error) bool {
	if err == nil {
		return false
	}
	_, statErr := safefile.Lstat(path)
	return errors.Is(statErr, fs.ErrNotExist)
}

// later returns the notes of the sweep that started last.
func later(a, b Notes) Notes {
	if b.Started > a.Started || a.Name == "" {
		return b
	}
	return a
}
