package results

import (
	"math"
	"path/filepath"
	"slices"
)

// A pairedRow is a row with the trace that the other file of its batch holds. The trace is nil if that has none.
type pairedRow struct {
	row   *Row
	trace []Improvement
}

// ScanResults visits each wanted run once, with its trace. It reads batch by batch, so that its time is linear
// and its memory bounded. It leaves out a run whose trace is lost. wanted is called on several cores at once.
func (f Folder) ScanResults(wanted func(cellID string, seed int64) bool, visit func(Result) error) error {
	var seen RunSet
	// A user's rewrite may pair no files. Such rows wait, by run id, for one scan of all traces.
	waiting := map[string]Row{}
	decode := func(t *table) ([]pairedRow, error) { return f.decodePaired(t, wanted) }
	_, err := scan(f, runsDir, decode, func(p *pairedRow) error {
		if !seen.Add(p.row.CellID, p.row.Seed) {
			return nil
		}
		hasNoTrace := math.IsNaN(p.row.BestValue) // it never had a value
		if p.trace == nil && !hasNoTrace {
			waiting[RunID(p.row.CellID, p.row.Seed)] = *p.row
			return nil
		}
		return visit(Result{Row: *p.row, Trace: p.trace})
	})
	if err != nil || len(waiting) == 0 {
		return err
	}
	_, err = f.ScanTraces(func(cellID string, seed int64, trace []Improvement) error {
		if row, waits := waiting[RunID(cellID, seed)]; waits {
			return visit(Result{Row: row, Trace: trace})
		}
		return nil
	})
	return err
}

// FindRuns visits the whole row of each wanted run once. A row holds on to no memory of its file.
func (f Folder) FindRuns(wanted *RunSet, visit func(*Row)) error {
	if len(wanted.blocks) == 0 {
		return nil
	}
	var seen RunSet
	decode := func(t *table) ([]Row, error) { return decodeWanted(t, wanted.Has) }
	_, err := scan(f, runsDir, decode, func(row *Row) error {
		if seen.Add(row.CellID, row.Seed) {
			own := *row
			own.BestX, own.Constraints = slices.Clone(row.BestX), slices.Clone(row.Constraints)
			visit(&own)
		}
		return nil
	})
	return err
}

// decodeWanted reads the wanted rows of a runs file. Of a file without any, it decodes only the identities.
func decodeWanted(t *table, wanted func(cellID string, seed int64) bool) ([]Row, error) {
	rows, err := decodeRows(t, Identities)
	if err != nil || !slices.ContainsFunc(rows, func(row Row) bool { return wanted(row.CellID, row.Seed) }) {
		return nil, err
	}
	if rows, err = decodeRows(t, Everything); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(rows, func(row Row) bool { return !wanted(row.CellID, row.Seed) }), nil
}

// decodePaired adds their traces.
func (f Folder) decodePaired(t *table, wanted func(cellID string, seed int64) bool) ([]pairedRow, error) {
	rows, err := decodeWanted(t, wanted)
	if len(rows) == 0 {
		return nil, err
	}
	traces := f.wholeTraces(filepath.Base(t.path))
	paired := make([]pairedRow, len(rows))
	for i := range rows {
		paired[i] = pairedRow{row: &rows[i], trace: traces[cellSeed{rows[i].CellID, rows[i].Seed}]}
	}
	return paired, nil
}

type cellSeed struct {
	cellID string
	seed   int64
}

// wholeTraces returns the traces that one file holds whole. If it cannot be read there are none,
// and the scan of all traces deals with the cause.
func (f Folder) wholeTraces(file string) map[cellSeed][]Improvement {
	var traces []trace
	_ = withTable(f.path(tracesDir, file), func(t *table) (err error) {
		traces, err = decodeTraces(t)
		return err
	})
	byRun := make(map[cellSeed][]Improvement, len(traces))
	for _, t := range traces {
		if !t.piece {
			byRun[cellSeed{t.cellID, t.seed}] = t.steps
		}
	}
	return byRun
}
