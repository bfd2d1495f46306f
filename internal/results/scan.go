package results

import (
	"errors"
	"io/fs"
	"os"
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
	// Damaged names each file that is cut, corrupt or not ours. None of its rows was visited.
	Damaged []error
}

// ScanRuns visits each run in the folder once. Rows of a cell share one *Cell.
func (f Folder) ScanRuns(detail Detail, visit func(*Row) error) (ScanSummary, error) {
	var seen RunSet
	cells := map[string]*Cell{}
	var decoded, shared *Cell
	return scan(f, runsDir, func(t *table) ([]Row, error) { return decodeRows(t, detail) }, func(row *Row) error {
		if row.Cell != decoded {
			decoded = row.Cell
			if shared = cells[row.CellID]; shared == nil {
				shared, cells[row.CellID] = row.Cell, row.Cell
			}
		}
		if row.Cell = shared; !seen.Add(row.CellID, row.Seed) {
			return nil
		}
		return visit(row)
	})
}

// ScanTraces visits each run's trace once. A trace may belong to a run whose row is not stored yet.
func (f Folder) ScanTraces(visit func(cellID string, seed int64, trace []Improvement) error) (ScanSummary, error) {
	var seen RunSet
	var pieces []trace
	summary, err := scan(f, tracesDir, decodeTraces, func(t *trace) error {
		if t.piece {
			pieces = append(pieces, *t)
		} else if seen.Add(t.cellID, t.seed) {
			return visit(t.cellID, t.seed, t.steps)
		}
		return nil
	})
	for _, t := range joinPieces(pieces) {
		if err == nil && seen.Add(t.cellID, t.seed) {
			err = visit(t.cellID, t.seed, t.steps)
		}
	}
	return summary, err
}

// scan decodes the files of one kind side by side and visits their records in
// the order of the names. Files come and go while a sweep runs, but a run's new
// file always appears before its old one goes; so it lists until none went.
func scan[R any](f Folder, kind string, decode func(*table) ([]R, error), visit func(*R) error) (ScanSummary, error) {
	type content struct {
		path    string
		records []R
		notes   Notes
		err     error
	}
	var summary ScanSummary
	read := map[string]bool{}
	// The second listing also catches a file that was replaced during the first.
	for listings := 2; listings > 0; listings-- {
		files, err := safefile.List(f.path(kind, ""), parquetSuffix)
		if err != nil {
			return summary, err
		}
		files = slices.DeleteFunc(files, func(file string) bool { return read[file] })
		var ahead []chan content
		for len(files)+len(ahead) > 0 {
			for ; len(files) > 0 && len(ahead) <= min(runtime.GOMAXPROCS(0), 4); files = files[1:] {
				read[files[0]] = true
				c, ready := content{path: f.path(kind, files[0])}, make(chan content, 1)
				ahead = append(ahead, ready)
				go func() {
					c.err = withTable(c.path, func(t *table) (err error) {
						c.notes = t.notes
						c.records, err = decode(t)
						return err
					})
					ready <- c
				}()
			}
			c := <-ahead[0]
			ahead = ahead[1:]
			switch {
			case vanished(c.path, c.err):
				listings = 2
				continue
			case safefile.IsDamaged(c.err):
				summary.Damaged = append(summary.Damaged, c.err)
				continue
			case c.err != nil:
				return summary, c.err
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
// NFS reports that as a stale handle, so the folder is asked, not the error.
func vanished(path string, err error) bool {
	if err == nil {
		return false
	}
	_, statErr := os.Lstat(path)
	return errors.Is(statErr, fs.ErrNotExist)
}

func later(a, b Notes) Notes {
	if b.Started > a.Started || a.Name == "" {
		return b
	}
	return a
}
