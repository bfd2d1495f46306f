package runner

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"msnsweep/internal/sweep"
)

// A queue hands out the runs for one kind of device, the longest first, as cores
// and memory allow.
type queue struct {
	grid *sweep.Grid
	// jobCores is the whole job's; a GPU's queue has as many cores as GPUs.
	jobCores      int
	allMemory     int64
	memory, cores *semaphore.Weighted
	idleCores     atomic.Int64

	mutex   sync.Mutex
	waiting []int32
	// Runs come cell by cell, so one cell's details serve many.
	cell    *sweep.Cell
	details *sweep.Details
}

// A ticket is a run and what it was given.
type ticket struct {
	run     sweep.Run
	details *sweep.Details
	// cores is how many it may use, and held how many no other run may.
	cores        int
	held, memory int64
}

func newQueues(grid *sweep.Grid, runs sweep.Selection, resources Resources) (onCPU, onGPU *queue) {
	// The GPUs' memory is set apart, so that they never idle behind a CPU run that waits for some.
	var forGPUs int64
	for cell := range grid.Counts(runs) {
		if cell.GPU {
			forGPUs = max(forGPUs, min(resources.Memory, cell.Memory(1)*int64(len(resources.GPUs))))
		}
	}
	newQueue := func(cores int, memory int64) *queue {
		q := &queue{grid: grid, jobCores: resources.Cores, allMemory: memory, memory: semaphore.NewWeighted(memory), cores: semaphore.NewWeighted(int64(cores))}
		q.idleCores.Store(int64(cores))
		return q
	}
	onCPU, onGPU = newQueue(resources.Cores, max(1, resources.Memory-forGPUs)), newQueue(len(resources.GPUs), forGPUs)
	for n := range grid.Longest(runs) {
		q := onCPU
		if grid.Run(n).GPU {
			q = onGPU
		}
		q.waiting = append(q.waiting, int32(n))
	}
	return onCPU, onGPU
}

// admit waits until the next run fits. It is not ok when none is left or ctx is cancelled.
func (q *queue) admit(ctx context.Context) (t ticket, ok bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if len(q.waiting) == 0 {
		return t, false
	}
	run := q.grid.Run(int(q.waiting[0]))
	if run.Cell != q.cell {
		q.cell = run.Cell
		q.details, _ = run.Details() // the grid has resolved it once already
	}
	t = ticket{run: run, details: q.details, cores: 1, held: 1, memory: min(run.Memory(q.jobCores), q.allMemory)}
	switch traits := run.Problem.Traits; {
	case traits.DataSet:
		t.cores = q.jobCores // Go's scheduler shares them out among the runs in flight
	case traits.Parallel && !run.GPU:
		// Users' programs are outside that scheduler, so the last few runs are dealt the idle cores.
		t.cores = max(1, int(q.idleCores.Load())/len(q.waiting))
		t.held = int64(t.cores)
	}
	if q.cores.Acquire(ctx, t.held) != nil || q.memory.Acquire(ctx, t.memory) != nil {
		return t, false
	}
	q.idleCores.Add(-t.held)
	q.waiting = q.waiting[1:]
	return t, true
}

func (q *queue) release(t ticket) {
	q.memory.Release(t.memory)
	q.idleCores.Add(t.held)
	q.cores.Release(t.held)
}
