package runner

import (
	"io"
	"math"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
	"msnsweep/internal/words"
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
	result := results.Result{Trace: l.trace, Row: l.row()}
	result.BestX = bestX
	if l.design != nil {
		l.design.Report(&result.Row)
		result.Trace = l.designTrace(result.BestValue)
	}
	result.ExactEvaluations = l.exactEvaluations(result.Trace)
	if program, ok := l.optimizer.(program); ok {
		if !result.Unclipped() {
			result.Clipped = program.Clipped()
		}
		if l.gaveUp && !l.Solved {
			result.Note = strings.TrimSpace(earlyEnd(program, l.Evaluations) + "\n" + result.Note)
		}
	}
	return result, err
}

// row describes the run so far, but for its best point.
func (l *loop) row() results.Row {
	return results.Row{
		Cell: &l.details.Row, Seed: l.run.Seed, Optimum: l.optimum, Target: l.target,
		Solved: l.Solved, Steps: l.Steps, Evaluations: l.Evaluations, Images: l.images(),
		BestValue: l.best(), ValidationLoss: math.NaN(), ValidationAccuracy: math.NaN(), Seconds: l.Seconds,
	}
}

// A program is an optimizer that runs as a process of its own.
type program interface {
	// Clipped counts the points that it gave outside the box.
	Clipped() int64
	Stderr() string
}

func earlyEnd(p program, evaluations int64) string {
	end := "the optimizer stopped after " + words.Count(int(evaluations), "evaluation")
	if stderr := strings.TrimSpace(p.Stderr()); stderr != "" {
		return end + "; its stderr ends:\n" + stderr
	}
	return end + "; its stderr is empty"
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
