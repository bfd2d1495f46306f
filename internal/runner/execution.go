package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"msnsweep/internal/design"
	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
	"msnsweep/internal/sweep"
	"msnsweep/problems"
)

var errStopped = errors.New("stopped")

// A completion is how one execution ended: with a result, or with an error.
type completion struct {
	run    sweep.Run
	result results.Result
	err    error
	// obsolete are the paths of the checkpoints and journals that go once the result is stored.
	obsolete []string
}

// An execution takes a run forward until it ends or the job stops. A run that is resumed has several.
type execution struct {
	loop
	job    *activeJob
	worker *worker
	// checkpointPath and journalPath are where the unfinished run is kept, and hasFiles says that it may be.
	checkpointPath, journalPath string
	hasFiles                    bool
	inherited                   Inheritance
	// keptPath is the checkpoint that it has written for a larger budget, or empty.
	keptPath string

	record record
	// watcher keeps the record of a simulator, and is nil on any other problem. There the
	// record has the best after so many improvements.
	watcher           *watcher
	shownImprovements int

	// timedAt is when Seconds was last brought up to date.
	timedAt time.Time
	// waited is what the evaluator had waited by then, and corrected what a simulator had added to the clock.
	waited, corrected time.Duration
	// firstStep is the number of steps that earlier executions did.
	firstStep int64
	// The latest checkpoint was written at savedAt, after savedSteps steps, and took saveCost.
	savedAt    time.Time
	savedSteps int64
	saveCost   time.Duration
}

// execute does one run. A panic fails that run alone.
func (j *activeJob) execute(ctx context.Context, w *worker, given assignment) (done completion) {
	run, id := given.run, given.run.ID()
	e := &execution{
		loop: loop{run: run, details: given.details}, job: j, worker: w,
		checkpointPath: j.Folder.CheckpointPath(id), journalPath: j.Folder.JournalPath(id),
		hasFiles: j.begun.Has(run.Cell.ID, run.Seed), inherited: j.Inheritances[id],
	}
	e.record = record{job: j, runID: id, warn: e.warn}
	defer func() {
		if cause := recover(); cause != nil {
			done.err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
		if e.watcher != nil {
			e.watcher.stop()
		}
		done.run = run
		w.activity.Store(nil)
	}()
	defer func() { _ = e.close() }() // after a panic

	if err := e.inheritJournals(); err != nil {
		return completion{err: err}
	}
	var journalBefore int64
	if e.hasFiles {
		journalBefore = journalSize(e.journalPath)
	}
	setup := problems.Setup{
		Backend: given.device.Backend, Cores: given.cores, DataDir: j.DataDir, Journal: e.journalPath,
		WorkDir: j.Folder.WorkPath(id), Stop: j.stop, Warn: e.warn,
	}
	if j.Nodes != nil {
		setup.Nodes = j.Nodes.Borrower(slices.Index(j.Grid.Problems, run.Problem))
	}
	result, err := e.complete(ctx, setup)
	closeErr := e.close()
	if err == nil {
		err = closeErr
	}
	if _, spoilt := errors.AsType[design.SpoiltError](errors.Join(err, closeErr)); spoilt {
		e.discard()
	} else if err != nil && e.watcher != nil {
		e.watcher.leave()
	}
	if err != nil && j.isStopped() {
		err = errStopped // Slurm's TERM also ends users' programs, which is no fault of the run
	}
	if errors.Is(err, errStopped) && journalSize(e.journalPath) > journalBefore {
		j.advanced.Store(true)
	}
	if err != nil {
		if e.keptPath != "" {
			os.Remove(e.keptPath) // only a finished run has one
		}
		return completion{err: err}
	}
	e.keepJournal()
	result.Device = given.device.Device()
	return completion{result: result, obsolete: e.obsolete()}
}

func (e *execution) warn(message string) { e.job.warn(fmt.Sprintf("%v: %s", e.run, message)) }

func (e *execution) obsolete() []string {
	if !e.hasFiles && e.record.shownAt.IsZero() {
		return e.inherited.Obsolete
	}
	own := []string{e.checkpointPath, e.journalPath, e.job.Folder.BestSoFarPath(e.record.runID)}
	return append(own, e.inherited.Obsolete...)
}

// discard removes all that the run has kept, when values may have gone to the wrong designs.
// What it inherited from a finished run was confirmed, and stays.
func (e *execution) discard() {
	if e.watcher != nil {
		e.watcher.stop()
	}
	paths := []string{e.checkpointPath, e.journalPath, e.job.Folder.BestSoFarPath(e.record.runID)}
	inherited := slices.Clone(e.inherited.Journals)
	for _, checkpoint := range e.inherited.Checkpoints {
		inherited = append(inherited, checkpoint.Path)
	}
	for _, path := range inherited {
		if filepath.Clean(filepath.Dir(path)) != filepath.Clean(e.job.Folder.CappedDir()) {
			paths = append(paths, path)
		}
	}
	log, err := e.job.Folder.OpenEvaluationLog(e.record.runID, nil, 0, "")
	if err == nil {
		err = log.Remove()
	}
	for _, path := range paths {
		err = errors.Join(err, os.RemoveAll(path))
	}
	if err != nil {
		e.warn("remove its spoilt files by hand: " + err.Error())
	}
}

func (e *execution) complete(ctx context.Context, setup problems.Setup) (results.Result, error) {
	if err := e.open(setup); err != nil {
		return results.Result{}, err
	}
	if err := e.resume(); err != nil {
		return results.Result{}, err
	}
	e.startRecord()
	if err := e.iterate(ctx); err != nil {
		return results.Result{}, err
	}
	if !e.Ended {
		e.keepCheckpoint()
	}
	if err := e.conclude(ctx); err != nil {
		return results.Result{}, err
	}
	e.flushEvaluations()
	result, err := e.result()
	if err != nil {
		return result, err
	}
	if err := e.validateResult(ctx, &result.Row); err != nil {
		return result, err
	}
	err = storeWeights(e.problem, &result.Row, e.job.Folder)
	return result, err
}

// startRecord follows the resumption, since the record goes on from there.
func (e *execution) startRecord() {
	e.restartClock()
	e.record.began, e.record.kept = e.timedAt, e.Evaluations
	if e.design == nil {
		if e.job.Grid.LogEvaluations {
			e.observe = e.logBatch
		}
		return
	}
	findings, _ := e.job.findings.LoadOrStore(e.run.Problem, &design.Findings{})
	e.design.Warn, e.design.Findings = e.warn, findings.(*design.Findings)
	e.record.variables = e.design.Spec().Variables
	e.watcher = watch(e)
}

// settle tells whether all answers so far can be trusted, and if so writes the evaluations: a checkpoint may follow.
func (e *execution) settle(ctx context.Context) bool {
	if e.design != nil && e.design.Settle(ctx) != nil {
		return false
	}
	e.flushEvaluations()
	return true
}

func (e *execution) flushEvaluations() {
	if e.watcher != nil {
		e.watcher.settled()
	} else {
		e.record.flush(false)
	}
}

// resume continues from the first sound checkpoint: the run's own, or one under a smaller budget.
func (e *execution) resume() error {
	if !e.resumable() {
		return nil
	}
	checkpoints := e.inherited.Checkpoints
	if e.hasFiles {
		own := results.SavedState{Path: e.checkpointPath, CellID: e.run.Cell.ID, Seed: e.run.Seed}
		checkpoints = append([]results.SavedState{own}, checkpoints...)
	}
	for _, checkpoint := range checkpoints {
		err := e.readCheckpoint(checkpoint.Path, results.RunID(checkpoint.CellID, checkpoint.Seed))
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, errBeyondBudget):
		case safefile.IsDamaged(err):
			kept, moveErr := e.job.Folder.SetAside(checkpoint.Path)
			if moveErr != nil {
				return moveErr
			}
			e.job.warn(fmt.Sprintf("%v; it is now %s, and %v does without it", err, kept, e.run))
		default:
			if checkpoint.CellID != e.run.Cell.ID {
				e.record.from = results.RunID(checkpoint.CellID, checkpoint.Seed)
			}
			return err
		}
	}
	return nil
}

// iterate does steps until the run has finished. It looks at the clock only after
// a tick of the job, since a step can take less than a microsecond.
func (e *execution) iterate(ctx context.Context) error {
	job := e.job
	e.firstStep = e.Steps
	e.savedAt, e.savedSteps = e.timedAt, e.Steps
	perStep := int64(e.details.Traits.StepEvaluations)
	validator, _ := e.problem.(problems.Validator)
	for lastTick := job.ticks.Load(); !e.finished(); {
		if job.stopping.Load() {
			e.updateSeconds()
			e.save(ctx)
			return errStopped
		}
		if e.room() < perStep {
			e.keepCheckpoint() // the cap may cut this step, and half a step cannot be saved
		}
		if e.watcher != nil {
			e.watcher.beforeStep()
		}
		tickBefore := job.ticks.Load()
		if err := e.step(ctx); err != nil {
			return err
		}
		if validator != nil {
			if err := e.validateIfDue(ctx, validator); err != nil {
				return err
			}
		}
		if tick := job.ticks.Load(); tick != lastTick && !e.finished() {
			lastTick = tick
			e.updateSeconds()
			if e.watcher == nil {
				e.publishActivity()
				e.showProgress(false)
			}
			if e.saveIsDue(time.Duration(tick-tickBefore) * tickPeriod) {
				e.save(ctx)
			}
		}
	}
	if _, isProgram := e.optimizer.(io.Closer); isProgram && e.Ended && !e.Solved && job.isStopped() {
		return errStopped // a program that exits cleanly on Slurm's TERM has not finished its search
	}
	e.updateSeconds()
	_, problemMayJournal := e.problem.(io.Closer)
	_, optimizerMayJournal := e.optimizer.(program)
	e.hasFiles = e.hasFiles || problemMayJournal || optimizerMayJournal
	return nil
}

func (e *execution) restartClock() {
	e.timedAt, e.waited = time.Now(), e.evaluator.Waited()
	if e.design != nil {
		e.corrected = e.design.ClockCorrection()
	}
}

// updateSeconds leaves out the time that the run's GPU spent on other runs, and puts in that of replayed answers.
func (e *execution) updateSeconds() {
	since, waited, corrected := e.timedAt, e.waited, e.corrected
	e.restartClock()
	e.Seconds += (e.timedAt.Sub(since) - (e.waited - waited) + (e.corrected - corrected)).Seconds()
}

// saveIsDue keeps checkpoints to a twentieth of the time. A step that outlasts
// the grace after a signal is lost, so such steps are saved as they come, unless a journal has them.
func (e *execution) saveIsDue(lastStep time.Duration) bool {
	since := e.timedAt.Sub(e.savedAt)
	atRisk := lastStep > stopGrace/2 && (e.design == nil || !e.design.Slow())
	return since > 20*e.saveCost && (atRisk || since >= e.job.SaveEvery)
}

// save writes a checkpoint, off the run's clock. If that fails the run goes on.
func (e *execution) save(ctx context.Context) {
	if !e.resumable() || e.Steps == e.savedSteps || !e.settle(ctx) {
		return
	}
	if e.watcher == nil {
		e.showProgress(true)
	}
	err := e.writeCheckpoint(e.checkpointPath)
	e.saveCost = time.Since(e.timedAt)
	e.restartClock()
	e.savedAt = e.timedAt
	if err != nil {
		e.job.warn(fmt.Sprintf("%v has no new checkpoint: %v", e.run, err))
		return
	}
	e.hasFiles = true
	e.savedSteps = e.Steps
	e.job.advanced.Store(true)
}

func (e *execution) publishActivity() {
	meanStep := max(1, e.Evaluations/max(1, e.Steps))
	budget := e.run.Budget.Effective(meanStep)
	steps := max(budget.Steps, e.Steps)
	e.worker.activity.Store(&Activity{
		Run: e.run, Step: e.Steps, MaxSteps: steps, Best: e.best(), Seconds: e.Seconds,
		Evaluations: e.Evaluations, MaxEvaluations: max(budget.Evaluations, e.Evaluations),
		SecondsLeft: e.secondsFor(steps - e.Steps),
	})
}

// secondsFor is the wall time of so many more steps at the pace so far, with the waits for a shared GPU.
func (e *execution) secondsFor(steps int64) float64 {
	working := e.Seconds / float64(e.Steps)
	waiting := e.waited.Seconds() / float64(e.Steps-e.firstStep)
	return (working + waiting) * float64(steps)
}
