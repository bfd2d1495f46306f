package runner

import (
	"context"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"msnsweep/internal/sweep"
)

// largeRun is the memory above which a run's is given back before the next starts.
const largeRun = 128 << 20

// A workerPool is a job's workers: one for each run that can be in flight.
type workerPool struct {
	workers []*worker
	// completions carries every ended execution, and is closed after the last.
	completions chan completion
}

// A worker does the runs of one queue, one after another.
type worker struct {
	queue *queue
	// activity is its run's latest progress, or nil until that has lasted a tick.
	activity atomic.Pointer[Activity]
}

// startWorkers starts on a job's runs. No run begins once ctx is cancelled, and stepCtx abandons steps in progress.
func startWorkers(ctx, stepCtx context.Context, job *activeJob) *workerPool {
	pool := &workerPool{completions: make(chan completion, backlog(job.Grid))}
	onCPU, onGPU := newQueues(job.Grid, job.Runs, job.Resources)
	for _, q := range []*queue{onCPU, onGPU} {
		for range min(q.width, len(q.waiting)) {
			pool.workers = append(pool.workers, &worker{queue: q})
		}
	}

	var running sync.WaitGroup
	for _, w := range pool.workers {
		running.Go(func() { w.work(ctx, stepCtx, job, pool.completions) })
	}
	go func() {
		running.Wait()
		close(pool.completions)
	}()
	return pool
}

// backlog is how many completions may wait, so that workers go on while a file is
// being encoded: about as many as fill the next one.
func backlog(grid *sweep.Grid) int {
	const fileBytes, rowBytes = 16 << 20, 600
	dim := 0
	for _, p := range grid.Problems {
		if !p.Traits.Weights { // those are not kept in rows
			dim = max(dim, p.Traits.Dim)
		}
	}
	return min(grid.Runs(), fileBytes/(rowBytes+8*dim))
}

// work takes runs from the queue until it is empty or the job stops.
func (w *worker) work(ctx, stepCtx context.Context, job *activeJob, completions chan<- completion) {
	for {
		given, ok := w.queue.admit(ctx)
		if !ok {
			return
		}
		completions <- job.execute(stepCtx, w, given)
		if given.memory > largeRun {
			debug.FreeOSMemory()
		}
		w.queue.release(given)
	}
}

// activities lists the runs that have lasted a tick.
func (p *workerPool) activities() (active []Activity) {
	for _, w := range p.workers {
		if activity := w.activity.Load(); activity != nil {
			active = append(active, *activity)
		}
	}
	return active
}
