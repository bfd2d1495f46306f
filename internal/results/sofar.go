package results

import (
	"errors"
	"path/filepath"
	"strings"

	"msnsweep/internal/safefile"
)

// WriteBestSoFar replaces the record of the best that an unfinished run has found.
func (f Folder) WriteBestSoFar(row Row) error {
	data, err := encodeRows([]Row{row}, Notes{}, &extras{})
	if err != nil {
		return err
	}
	return safefile.Write(f.BestSoFarPath(RunID(row.CellID, row.Seed)), data)
}

// BestSoFar visits those records, and skips a damaged one. Some may be of runs that are done since. To miss
// no run that ends meanwhile, call it before reading the rows.
func (f Folder) BestSoFar(visit func(*Row) error) error {
	paths, err := f.paths(checkpointsDir, bestSuffix)
	if err != nil {
		return err
	}
	decode := func(t *table) ([]Row, error) { return decodeRows(t, Everything) }
	for c := range decodeAhead(paths, decode, f.Frugal) {
		switch {
		case c.err == nil:
			for i := range c.records {
				if err := visit(&c.records[i]); err != nil {
					return err
				}
			}
		case !vanished(c.path, c.err) && !safefile.IsDamaged(c.err):
			return c.err
		}
	}
	return nil
}

// removeBestSoFar deletes the records of runs that are done.
func (f Folder) removeBestSoFar(done *RunSet) error {
	paths, err := f.paths(checkpointsDir, bestSuffix)
	for _, path := range paths {
		cellID, seed, ok := ParseRunID(strings.TrimSuffix(filepath.Base(path), bestSuffix))
		if ok && done.Has(cellID, seed) {
			err = errors.Join(err, safefile.Remove(path))
		}
	}
	return err
}
