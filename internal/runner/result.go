package runner

import (
	"context"
	"io"
	"math"

	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
	"msnsweep/problems"
)

// images counts the training images of all executions so far.
func (l *loop) images() int64 {
	if counter, ok := l.problem.(problems.ImageCounter); ok {
		return l.Images + counter.Images()
	}
	return 0
}

// result describes the finished run, but for its validation and where it took place.
func (l *loop) result() (results.Result, error) {
	bestX, err := l.evaluator.BestPoint()
	return results.Result{Trace: l.trace, Row: results.Row{
		Cell: &l.details.Row, Seed: l.run.Seed, Optimum: l.optimum, Target: l.target,
		Solved: l.Solved, Steps: l.Steps, Evaluations: l.Evaluations, Images: l.images(),
		BestValue: l.best(), BestX: bestX, ValidationAccuracy: math.NaN(), Seconds: l.Seconds,
	}}, err
}

// validate adds the best point's accuracy to a row, if the problem can tell it.
func validate(ctx context.Context, problem problems.Problem, row *results.Row) (err error) {
	if validator, ok := problem.(problems.Validator); ok && row.BestX != nil {
		row.ValidationAccuracy, err = validator.Accuracy(ctx, row.BestX)
	}
	return err
}

// storeWeights moves the best point from a row to a file, if the problem writes such files.
func storeWeights(problem problems.Problem, row *results.Row, folder results.Folder) error {
	writer, ok := problem.(problems.WeightsWriter)
	if !ok || row.BestX == nil {
		return nil
	}
	weights := row.BestX
	row.BestX = nil
	path := folder.WeightsPath(results.RunID(row.CellID, row.Seed))
	return safefile.Stream(path, 0o666, func(w io.Writer) error { return writer.WriteWeights(w, weights) })
}
