package runner

import (
	"math"
	"slices"
	"sync"
	"time"

	"msnsweep/internal/design"
	"msnsweep/internal/results"
)

const (
	// watchPeriod is how often a watcher looks at its run.
	watchPeriod = 250 * time.Millisecond
	// trustAfter is how long a slow answer must precede a stop signal, unless the simulator has vouched for it.
	trustAfter = 500 * time.Millisecond
	// earlyEvaluations wait in memory until it is clear whether the simulator is slow.
	earlyEvaluations = 256
	// maxLoggedWidth is the longest design that is logged unasked. Longer ones would fill the disk.
	maxLoggedWidth = 1000
)

// A watcher keeps the record and the activity of a simulator's run. One step
// can take days, so it follows single evaluations, and has a clock of its own.
type watcher struct {
	execution *execution
	problem   *design.Problem
	stop      func()

	mutex sync.Mutex
	// row is the run so far, as of timedAt. Its counts go on in mid-step.
	row     results.Row
	timedAt time.Time
	noisy   bool
	// logging says that evaluations go to the log. Until then the first few are held in early.
	logging bool
	early   []results.Evaluation
	// doubtful are the answers that a stop signal may yet prove to have spoilt, the oldest first.
	doubtful []observation
	// best is the best trusted evaluation, and unshown says that the record lacks it.
	best     design.Evaluation
	bestRank design.Rank
	unshown  bool
}

type observation struct {
	design.Evaluation
	step int64
	at   time.Time
}

// watch starts on an execution that has been resumed.
func watch(e *execution) *watcher {
	w := &watcher{execution: e, problem: e.design, logging: e.job.Grid.LogEvaluations, bestRank: design.Last}
	if best := e.design.Best(); best.Design != nil {
		w.keepBest(best, e.design.Spec().Rank(best.Outputs))
	}
	w.beforeStep()
	e.design.Observe = w.observe

	stopped := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(watchPeriod)
		defer ticker.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
				w.tick()
			}
		}
	})
	w.stop = sync.OnceFunc(func() {
		close(stopped)
		running.Wait()
	})
	return w
}

// beforeStep takes the run's own counts.
func (w *watcher) beforeStep() {
	e := w.execution
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.row, w.timedAt, w.noisy = e.row(), e.timedAt, w.problem.Noisy()
}

// observe is called while the loop waits for its batch.
func (w *watcher) observe(evaluation design.Evaluation, trusted bool) {
	slow := trusted || w.problem.Slow()
	evaluation.Number += w.execution.beforeBatch - w.problem.Count()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.row.Evaluations++
	w.logging = w.logging || slow
	seen := observation{Evaluation: evaluation, step: w.row.Steps + 1}
	if trusted || !slow {
		w.take(seen)
		return
	}
	seen.at, seen.Outputs = time.Now(), slices.Clone(seen.Outputs)
	if len(seen.Design) <= maxLoggedWidth || w.execution.job.Grid.LogEvaluations || w.improves(seen.Outputs) {
		seen.Design = slices.Clone(seen.Design)
	} else {
		seen.Design = nil
	}
	w.doubtful = append(w.doubtful, seen)
}

func (w *watcher) improves(outputs []float64) bool {
	return w.problem.Spec().Rank(outputs).Compare(w.bestRank) < 0
}

func (w *watcher) keepBest(best design.Evaluation, rank design.Rank) {
	w.best.Design = append(w.best.Design[:0], best.Design...)
	w.best.Outputs = append(w.best.Outputs[:0], best.Outputs...)
	w.bestRank, w.unshown = rank, true
}

// take records a trusted answer.
func (w *watcher) take(seen observation) {
	if w.improves(seen.Outputs) {
		w.keepBest(seen.Evaluation, w.problem.Spec().Rank(seen.Outputs))
	}
	if !w.logging && len(w.early) == earlyEvaluations {
		return
	}
	logged := results.Evaluation{
		Number: seen.Number, Step: seen.step, Seed: int64(seen.Seed),
		Value: seen.Outputs[0], Constraints: seen.Outputs[1:],
	}
	if len(seen.Design) <= maxLoggedWidth || w.execution.job.Grid.LogEvaluations {
		logged.X = seen.Design
	}
	if !w.logging {
		logged.X, logged.Constraints = slices.Clone(logged.X), slices.Clone(logged.Constraints)
		w.early = append(w.early, logged)
		return
	}
	w.logEarly()
	w.execution.record.add(logged)
}

func (w *watcher) logEarly() {
	for _, evaluation := range w.early {
		w.execution.record.add(evaluation)
	}
	w.early = nil
}

// trust records the answers that came before that time.
func (w *watcher) trust(before time.Time) {
	count := 0
	for count < len(w.doubtful) && !w.doubtful[count].at.After(before) {
		w.take(w.doubtful[count])
		count++
	}
	w.doubtful = slices.Delete(w.doubtful, 0, count)
}

func (w *watcher) tick() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	e := w.execution
	if before := time.Now().Add(-trustAfter); !e.job.stopping.Load() {
		w.trust(before)
	}
	e.record.flush(true)
	if e.record.bestIsDue() {
		w.showBest()
	}
	e.worker.activity.Store(w.activity())
}

// settled follows a Settle, after which no answer is in doubt. It writes the evaluations.
func (w *watcher) settled() {
	// A process's first answer is not timed, so a short run may prove slow only as its result is checked.
	slow := w.problem.Slow()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if slow && len(w.early) < earlyEvaluations {
		w.logging = true
		w.logEarly()
	}
	w.trust(time.Now())
	w.execution.record.flush(false)
}

// leave writes what can be trusted of a run that goes on later.
func (w *watcher) leave() {
	w.stop()
	w.execution.record.flush(false)
	w.showBest()
}

func (w *watcher) seconds() float64 { return w.row.Seconds + time.Since(w.timedAt).Seconds() }

func (w *watcher) showBest() {
	if !w.unshown {
		return
	}
	row := w.row
	row.Seconds = w.seconds()
	w.problem.Spec().Fill(&row, w.best)
	if w.noisy {
		row.Repeats, row.StandardError = 1, math.NaN() // a single draw
	}
	w.execution.record.showBest(row)
	w.unshown = false
}

func (w *watcher) activity() *Activity {
	e := w.execution
	a := &Activity{
		Run: e.run, Step: w.row.Steps, MaxSteps: max(w.row.Steps, int64(e.details.Steps)),
		Evaluations: w.row.Evaluations, MaxEvaluations: max(w.row.Evaluations, int64(e.details.Evaluations)),
		Best: math.NaN(), Seconds: w.seconds(), SecondsLeft: math.NaN(),
	}
	if w.bestRank.Violation == 0 {
		a.Best = w.best.Outputs[0]
	} else if w.bestRank != design.Last {
		a.Violation = w.bestRank.Violation
	}
	if a.Evaluations > 0 {
		a.SecondsLeft = a.Seconds / float64(a.Evaluations) * float64(a.MaxEvaluations-a.Evaluations)
	}
	return a
}
