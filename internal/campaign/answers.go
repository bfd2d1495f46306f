package campaign

import (
	"errors"
	"io/fs"
	"math"

	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
	"msnsweep/internal/sweep"
)

// copyBytes bounds the rows that wait in memory for their traces.
const copyBytes = 64 << 20

// An answer is a stored row, made that of a run under another budget.
type answer struct {
	row results.Row
	// stored says that it has been written.
	stored bool
}

// copyAnswers stores the answered runs under their own ids, so that files alone say what is done.
func (x *extension) copyAnswers(notes results.Notes, done *results.RunSet) error {
	writer := x.folder.NewWriter(notes)
	for taken := x.grid.None(); taken.Len() < x.answered.Len(); {
		answers, err := x.readAnswers(taken)
		if err != nil {
			return err
		}
		if len(answers) == 0 {
			break // their files have gone meanwhile
		}
		if err := x.storeAnswers(answers, writer, done); err != nil {
			return err
		}
	}
	return writer.Flush()
}

// readAnswers returns some of the answers that are not taken yet, by the id of the run that gives them.
func (x *extension) readAnswers(taken sweep.Selection) (map[string][]*answer, error) {
	answers, bytes := map[string][]*answer{}, 0
	_, err := x.folder.ScanRuns(results.Everything, func(row *results.Row) error {
		x.eachHeir(row.CellID, row.Seed, func(n int, relative sweep.Relative) {
			if bytes >= copyBytes || taken.Has(n) || !relative.Answers(row) {
				return
			}
			taken.Add(n)
			copied := &answer{row: *row}
			copied.row.Cell = relative.Row
			id := results.RunID(row.CellID, row.Seed)
			answers[id] = append(answers[id], copied)
			bytes += 400 + 8*len(row.BestX)
		})
		return nil
	})
	return answers, err
}

// storeAnswers leaves out a row whose trace is lost: that run is done again.
func (x *extension) storeAnswers(answers map[string][]*answer, writer *results.Writer, done *results.RunSet) error {
	store := func(from string, a *answer, trace []results.Improvement) error {
		if a.row.BestX == nil {
			to := results.RunID(a.row.CellID, a.row.Seed)
			err := safefile.Share(x.folder.WeightsPath(from), x.folder.WeightsPath(to))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		a.stored = true
		done.Add(a.row.CellID, a.row.Seed)
		writer.Add(results.Result{Row: a.row, Trace: trace})
		if writer.Full() {
			return writer.Flush()
		}
		return nil
	}
	_, err := x.folder.ScanTraces(func(cellID string, seed int64, trace []results.Improvement) error {
		from := results.RunID(cellID, seed)
		for _, a := range answers[from] {
			if err := store(from, a, trace); err != nil {
				return err
			}
		}
		return nil
	})
	for from, list := range answers {
		for _, a := range list {
			if err == nil && !a.stored && math.IsNaN(a.row.BestValue) { // it never had a value, and so has no trace
				err = store(from, a, nil)
			}
		}
	}
	return err
}
