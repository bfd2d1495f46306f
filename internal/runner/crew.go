package runner

import (
	"context"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cpu"
	"msnsweep/internal/results"
	"msnsweep/internal/sweep"
)

const (
	// DefaultSaveEvery is the usual time between saves of results and checkpoints.
	DefaultSaveEvery = time.Minute
	// stopGrace is how long a step in progress may go on after a signal. Slurm
	// kills a task some seconds after its TERM.
	stopGrace   = 2 * time.Second
	pulsePeriod = 100 * time.Millisecond
	// largeRun is the memory above which a run's is given back before the next starts.
	largeRun = 128 << 20
)

// A Job is a share of a sweep's runs and the means to do them.
type Job struct {
	Resources
	Grid   *sweep.Grid
	Runs   sweep.Selection
	Folder results.Folder
	Notes  results.Notes
	Origin Origin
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

// An Activity is a long run's progress. SecondsLeft supposes that it goes on to its cap.
type Activity struct {
	Run                        sweep.Run
	Step, MaxSteps             int64
	Best, Seconds, SecondsLeft float64
}

// A Summary is how a job ended.
type Summary struct {
	Status
	// Advanced says that something was gained: a run that ended, a later checkpoint or a longer journal.
	Advanced bool
}

// A crew is the workers of one job and what they share.
type crew struct {
	Job
	begun    *results.RunSet
	outcomes chan outcome
	workers  []*worker
	pulse    atomic.Int64
	stopping atomic.Bool
	advanced atomic.Bool
	voice    sync.Mutex
}

type worker struct {
	activity atomic.Pointer[Activity]
	values   []float64
}

// Run does the job's runs until all have ended or ctx is cancelled; then it
// saves what it has. The error is about storing results: failed runs are only counted.
func Run(ctx context.Context, job Job) (Summary, error) {
	begun, err := Begun(job.Folder)
	if err != nil {
		return Summary{}, err
	}
	s := &crew{Job: job, begun: begun, outcomes: make(chan outcome, backlog(job.Grid))}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	steps, abandonSteps := context.WithCancel(context.Background())
	defer abandonSteps()
	context.AfterFunc(ctx, func() {
		s.stopping.Store(true)
		time.AfterFunc(stopGrace, abandonSteps)
	})

	var workers sync.WaitGroup
	start := func(q *queue, backend compute.Backend) {
		w := &worker{}
		s.workers = append(s.workers, w)
		workers.Go(func() { s.work(ctx, steps, w, q, backend) })
	}
	onCPU, onGPU := newQueues(job.Grid, job.Runs, job.Resources)
	engine := cpu.New(job.Cores)
	for range job.Cores {
		start(onCPU, engine)
	}
	for _, gpu := range job.GPUs {
		start(onGPU, gpu)
	}
	go func() {
		workers.Wait()
		close(s.outcomes)
	}()
	return s.collect(ctx, stop)
}

// backlog is how many outcomes may wait, so that workers go on while a file is
// being encoded: about as many as fill the next one.
func backlog(grid *sweep.Grid) int {
	dim := 0
	for _, p := range grid.Problems {
		if !p.Traits.DataSet {
			dim = max(dim, p.Traits.Dim)
		}
	}
	return min(grid.Runs(), (16<<20)/(600+8*dim))
}

// work takes runs from a queue until it is empty or the job stops.
func (s *crew) work(ctx, steps context.Context, w *worker, q *queue, backend compute.Backend) {
	for {
		t, ok := q.admit(ctx)
		if !ok {
			return
		}
		s.outcomes <- s.perform(steps, w, t, backend)
		if t.memory > largeRun {
			debug.FreeOSMemory()
		}
		q.release(t)
	}
}

func (s *crew) warn(message string) {
	s.voice.Lock()
	defer s.voice.Unlock()
	s.Warn(message)
}

func (s *crew) show(status Status) {
	for _, w := range s.workers {
		if activity := w.activity.Load(); activity != nil {
			status.Active = append(status.Active, *activity)
		}
	}
	s.voice.Lock()
	defer s.voice.Unlock()
	s.Progress(status)
}
