package runner

import (
	"math"
	"time"

	"msnsweep/internal/results"
	"msnsweep/optimizers"
	"msnsweep/search"
)

// A record is what an execution shows of a run before its row: its evaluations, and its best so far.
// A fault in writing either is told once and does not fail the run, whose row is worth more.
type record struct {
	job   *activeJob
	runID string
	warn  func(string)
	// variables name the log's columns. kept is how many of the stored
	// evaluations came before this execution, and from is the run that has them.
	variables search.Variables
	kept      int64
	from      string

	// log is nil until there is something to add.
	log    *results.EvaluationLog
	broken bool
	// began is when the execution did, and shownAt when it last wrote its best so far, if ever.
	began, shownAt time.Time
}

func (r *record) note(what string, err error) {
	if err != nil && !r.broken {
		r.broken = true
		r.warn(what + ": " + err.Error())
	}
}

func (r *record) add(evaluation results.Evaluation) {
	var err error
	if r.log == nil && !r.broken {
		r.log, err = r.job.Folder.OpenEvaluationLog(r.runID, r.variables, r.kept, r.from)
	}
	if r.log != nil {
		err = r.log.Add(evaluation)
	}
	r.note("its evaluations are not all kept", err)
}

// flush writes the evaluations so far, or with ifDue only when that takes little of the time.
func (r *record) flush(ifDue bool) {
	switch {
	case r.log == nil:
	case ifDue:
		r.note("its evaluations are not all kept", r.log.FlushIfDue())
	default:
		r.note("its evaluations are not all kept", r.log.Flush())
	}
}

// bestIsDue spares a shared file system: the longer a run has gone on, the less often it shows its best.
func (r *record) bestIsDue() bool {
	since := r.shownAt
	if since.IsZero() {
		since = r.began
	}
	return time.Since(since) >= min(max(time.Since(r.began)/4, time.Second), r.job.SaveEvery)
}

func (r *record) showBest(row results.Row) {
	r.note("its best so far is not kept", r.job.Folder.WriteBestSoFar(row))
	r.shownAt = time.Now()
}

// logBatch keeps the evaluations of a problem that is no simulator. Networks keep only their values.
func (e *execution) logBatch(batch optimizers.Batch, values []float64) error {
	traits := e.run.Problem.Traits
	var point []float64
	if !traits.Weights && len(batch.Slots) > 0 {
		point = make([]float64, traits.Dim)
	}
	for i, value := range values {
		switch {
		case traits.Weights:
		case len(batch.Slots) == 0:
			point = batch.Points[i*traits.Dim:][:traits.Dim]
		default:
			if err := e.evaluator.SlotPoint(batch.Slots[i], point); err != nil {
				return err
			}
		}
		e.record.add(results.Evaluation{
			Number: e.beforeBatch + int64(i) + 1, Step: e.Steps + 1, Seed: -1,
			Value: e.evaluator.Signed(value), X: point,
		})
	}
	return nil
}

// showProgress brings the record of a problem that is no simulator up to date, between two steps.
// With now it does not wait until that is due.
func (e *execution) showProgress(now bool) {
	e.record.flush(!now)
	if e.run.Problem.Traits.Weights || len(e.trace) == e.shownImprovements || !now && !e.record.bestIsDue() {
		return
	}
	row := e.row()
	var err error
	if row.BestX, err = e.evaluator.BestPoint(); err == nil && !math.IsInf(row.BestValue, 0) {
		e.record.showBest(row)
		e.shownImprovements = len(e.trace)
	}
}
