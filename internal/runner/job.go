package runner

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"msnsweep/internal/results"
	"msnsweep/internal/sweep"
)

const (
	// DefaultSaveEvery is the usual time between saves of results and checkpoints.
	DefaultSaveEvery = time.Minute
	// stopGrace is how long a step in progress may go on after a signal. Slurm
	// kills a task some seconds after its TERM.
	stopGrace = 2 * time.Second
	// tickPeriod is how often progress is reported and runs look at the clock.
	tickPeriod = 100 * time.Millisecond
)

// A Job is a share of a sweep's runs and the means to do them.
type Job struct {
	Resources
	Grid   *sweep.Grid
	Runs   sweep.Selection
	Folder results.Folder
	Notes  results.Notes
	Origin Origin
	// Inheritances holds, by run id, what runs have left under other budgets.
	Inheritances map[string]Inheritance
	// SaveEvery bounds the work that a sudden death loses.
	SaveEvery time.Duration
	// Warn hears of each fault, and Progress of the state ten times a second. They are never called at once.
	Warn     func(string)
	Progress func(Status)
}

// Origin says where runs take place.
type Origin struct{ Host, SlurmJob, Log, Version string }

// Status is a job's progress.
type Status struct {
	Finished, Failed, Total int
	// Active lists the runs that have been going for more than a moment.
	Active []Activity
}

// An Activity is a long run's progress. SecondsLeft supposes that it goes on to its cap, and is NaN while unknown.
type Activity struct {
	Run                         sweep.Run
	Step, MaxSteps              int64
	Evaluations, MaxEvaluations int64
	// Best is not finite while there is none. Violation is above 0 while no design is feasible, and is then the least.
	Best, Violation      float64
	Seconds, SecondsLeft float64
}

// A Summary is how a job ended.
type Summary struct {
	Status
	// Advanced says that something was gained: a run that ended, a later checkpoint or a longer journal.
	Advanced bool
}

// An activeJob holds what a job's workers and its collector share.
type activeJob struct {
	Job
	// begun holds the runs that had a checkpoint or a journal when the job started.
	begun *results.RunSet
	// stop is closed when the job is told to stop.
	stop <-chan struct{}
	// ticks counts the tick periods so far.
	ticks atomic.Int64
	// stopping is set once runs should save and stop, and advanced once one has saved something new.
	stopping, advanced atomic.Bool
	// findings has a *design.Findings for each *sweep.Problem that is a simulator.
	findings sync.Map
	// reporting is held during calls of Warn and Progress.
	reporting sync.Mutex
}

// Run does the job's runs until all have ended or ctx is cancelled; then it
// saves what it has. The error is about storing results: failed runs are only counted.
func Run(ctx context.Context, job Job) (Summary, error) {
	begun, err := Begun(job.Folder)
	if err != nil {
		return Summary{}, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	active := &activeJob{Job: job, begun: begun, stop: ctx.Done()}
	stepCtx, abandonSteps := context.WithCancel(context.Background())
	defer abandonSteps()
	context.AfterFunc(ctx, func() {
		active.stopping.Store(true)
		time.AfterFunc(stopGrace, abandonSteps)
	})
	workers := startWorkers(ctx, stepCtx, active)
	return collect(ctx, active, workers, stop)
}

// isStopped is true a moment before stopping is, which is cheaper to ask in every step.
func (j *activeJob) isStopped() bool {
	select {
	case <-j.stop:
		return true
	default:
		return false
	}
}

func (j *activeJob) warn(message string) {
	j.reporting.Lock()
	defer j.reporting.Unlock()
	j.Warn(message)
}

func (j *activeJob) report(status Status) {
	j.reporting.Lock()
	defer j.reporting.Unlock()
	j.Progress(status)
}
