package campaign

import (
	"errors"
	"io/fs"
	"math"

	"msnsweep/internal/results"
	"msnsweep/internal/runner"
	"msnsweep/internal/safefile"
	"msnsweep/internal/sweep"
)

// A copier stores rows of other budgets as those of the runs that they answer for.
type copier struct {
	*extension
	writer *results.Writer
	done   *results.RunSet
	// noOptimum holds the problems that have said that they know of none.
	noOptimum map[*sweep.Problem]bool
}

// copyAnswers stores the answered runs under their own ids, so that files alone say what is done.
// A run whose row or trace lacks what the sweep cannot supply is left to be done again.
func (x *extension) copyAnswers(notes results.Notes, done *results.RunSet) error {
	if x.answered.Len() == 0 {
		return nil
	}
	c := copier{extension: x, writer: x.folder.NewWriter(notes), done: done, noOptimum: map[*sweep.Problem]bool{}}
	if err := x.folder.ScanResults(x.hasAnsweredHeir, c.copyToHeirs); err != nil {
		return err
	}
	return c.writer.Flush()
}

func (x *extension) hasAnsweredHeir(cellID string, seed int64) (has bool) {
	x.eachHeir(cellID, seed, func(n int, _ sweep.Relative) { has = has || x.answered.Has(n) })
	return has
}

func (c copier) copyToHeirs(from results.Result) (err error) {
	c.eachHeir(from.CellID, from.Seed, func(_ int, heir sweep.Relative) {
		if err == nil && heir.Answers(&from.Row) && !c.done.Has(heir.Cell.ID, from.Seed) {
			err = c.copyTo(heir, from)
		}
	})
	return err
}

func (c copier) copyTo(heir sweep.Relative, from results.Result) error {
	run := sweep.Run{Cell: heir.Cell, Seed: from.Seed}
	if !hasMeasures(&from.Row, run.Problem) {
		return nil
	}
	if hasPoint, err := c.shareBestPoint(&from.Row, run); !hasPoint {
		return err
	}
	optimum, ok := c.optimum(&from.Row, run)
	if !ok {
		return nil
	}
	if run.Problem.Traits.Simulator || c.grid.LogEvaluations {
		err := c.folder.CopyEvaluations(results.RunID(from.CellID, from.Seed), run.ID(), from.Evaluations)
		if err != nil {
			return err
		}
	}
	copied := from
	copied.Cell = heir.Row
	copied.Optimum = optimum
	copied.Target = run.Problem.Target(optimum)
	c.writer.Add(copied)
	c.done.Add(run.Cell.ID, run.Seed)
	if c.writer.Full() {
		return c.writer.Flush()
	}
	return nil
}

// hasMeasures says that a row has the figures which only its run can give. A user's rewrite may have dropped some.
func hasMeasures(row *results.Row, problem *sweep.Problem) bool {
	if math.IsNaN(row.Seconds) || math.IsNaN(row.BestValue) {
		return !math.IsNaN(row.Seconds)
	}
	switch traits := problem.Traits; {
	case traits.Images > 0 && row.Images == 0:
		return false
	case traits.Classifies: // release 0.1.0 stored no validation loss
		return !math.IsNaN(row.ValidationAccuracy)
	case traits.Validates:
		return !math.IsNaN(row.ValidationLoss)
	}
	return true
}

// shareBestPoint gives a run the file of weights that stands in for a row's best point.
// It says false if the row has lost its point.
func (c copier) shareBestPoint(row *results.Row, run sweep.Run) (bool, error) {
	if row.BestX != nil || math.IsNaN(row.BestValue) {
		return true, nil
	}
	from := c.folder.WeightsPath(results.RunID(row.CellID, row.Seed))
	err := safefile.Share(from, c.folder.WeightsPath(run.ID()))
	if errors.Is(err, fs.ErrNotExist) {
		return run.Problem.Traits.Weights, nil // a user who deletes weights has not asked for another training
	}
	return err == nil, err
}

// optimum asks the problem where a row has none, as its file may lack the column.
func (c copier) optimum(row *results.Row, run sweep.Run) (optimum float64, ok bool) {
	if !math.IsNaN(row.Optimum) || run.Problem.Traits.UsesBackend || c.noOptimum[run.Problem] {
		return row.Optimum, true
	}
	optimum, err := runner.Optimum(run, c.grid.Source.DataDir)
	if err != nil {
		return 0, false // the run will fail, and say why
	}
	c.noOptimum[run.Problem] = math.IsNaN(optimum)
	return optimum, true
}
