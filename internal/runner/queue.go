package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cpu"
	"msnsweep/internal/sweep"
)

// A queue hands out the runs for one kind of device, the longest first, as cores and memory
// allow. A GPU's queue counts sweep.MaxSharers cores for each GPU, so that a run can take a part of one.
type queue struct {
	grid *sweep.Grid
	// devices are the CPU's one engine, or the GPUs.
	devices []*device
	// width is the most runs that can be in flight.
	width int
	// jobCores counts the cores of the whole job, and totalMemory the bytes of this queue.
	jobCores    int
	totalMemory int64
	// memory and cores hold what no run has reserved. idleCores is the count of the latter.
	memory, cores *semaphore.Weighted
	idleCores     atomic.Int64

	mutex sync.Mutex
	// waiting holds the numbers of the runs that have not started, in order.
	waiting []int32
	// cell is that of the latest run. Runs come cell by cell, so its details serve many.
	cell    *sweep.Cell
	details *sweep.Details
}

// A device is a back end, and the cores that its runs in flight have reserved.
type device struct {
	compute.Backend
	load atomic.Int64
}

// An assignment is a run and the resources that it was given.
type assignment struct {
	run     sweep.Run
	details *sweep.Details
	device  *device
	// cores is how many it may use, and reservedCores how many no other run may.
	cores         int
	reservedCores int64
	// memory is the bytes reserved for it.
	memory int64
}

func newQueues(grid *sweep.Grid, runs sweep.Selection, resources Resources) (onCPU, onGPU *queue) {
	// The GPUs' memory is set apart, so that they never idle behind a CPU run that waits for some.
	var forGPUs int64
	gpuWidth := 0
	for cell := range grid.Counts(runs) {
		if cell.GPU {
			atOnce := len(resources.GPUs) * int(cell.Sharers)
			gpuWidth = max(gpuWidth, atOnce)
			forGPUs = max(forGPUs, min(resources.Memory, cell.Memory(1)*int64(atOnce)))
		}
	}
	engine := []compute.Backend{cpu.New(resources.Cores)}
	onCPU = newQueue(grid, engine, resources.Cores, resources.Cores, max(1, resources.Memory-forGPUs))
	onGPU = newQueue(grid, resources.GPUs, resources.Cores, len(resources.GPUs)*sweep.MaxSharers, forGPUs)
	onCPU.width, onGPU.width = resources.Cores, gpuWidth
	for n := range grid.Longest(runs) {
		q := onCPU
		if grid.Run(n).GPU {
			q = onGPU
		}
		q.waiting = append(q.waiting, int32(n))
	}
	return onCPU, onGPU
}

func newQueue(grid *sweep.Grid, backends []compute.Backend, jobCores, cores int, memory int64) *queue {
	q := &queue{
		grid: grid, jobCores: jobCores, totalMemory: memory,
		memory: semaphore.NewWeighted(memory), cores: semaphore.NewWeighted(int64(cores)),
	}
	for _, backend := range backends {
		q.devices = append(q.devices, &device{Backend: backend})
	}
	q.idleCores.Store(int64(cores))
	return q
}

// admit waits until the next run fits. It is not ok when none is left or ctx is cancelled.
func (q *queue) admit(ctx context.Context) (next assignment, ok bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if len(q.waiting) == 0 {
		return next, false
	}
	next = q.assign(q.grid.Run(int(q.waiting[0])))
	if err := q.cores.Acquire(ctx, next.reservedCores); err != nil {
		return next, false
	}
	if err := q.memory.Acquire(ctx, next.memory); err != nil {
		return next, false
	}
	q.idleCores.Add(-next.reservedCores)
	next.device = slices.MinFunc(q.devices, func(a, b *device) int { return cmp.Compare(a.load.Load(), b.load.Load()) })
	next.device.load.Add(next.reservedCores)
	q.waiting = q.waiting[1:]
	return next, true
}

// assign decides what the first waiting run gets.
func (q *queue) assign(run sweep.Run) assignment {
	if run.Cell != q.cell {
		q.cell = run.Cell
		q.details, _ = run.Details() // the grid has resolved it once already
	}
	given := assignment{
		run: run, details: q.details, cores: 1, reservedCores: 1, memory: min(run.Memory(q.jobCores), q.totalMemory),
	}
	if run.GPU {
		given.reservedCores = int64(sweep.MaxSharers / run.Sharers)
	}
	switch traits := run.Problem.Traits; {
	case traits.SharesCores:
		given.cores = q.jobCores
	case traits.Parallel && !run.GPU:
		// Users' programs are outside Go's scheduler, so the last few runs are dealt the idle cores.
		given.cores = max(1, int(q.idleCores.Load())/len(q.waiting))
		given.reservedCores = int64(given.cores)
	}
	return given
}

func (q *queue) release(given assignment) {
	given.device.load.Add(-given.reservedCores)
	q.memory.Release(given.memory)
	q.idleCores.Add(given.reservedCores)
	q.cores.Release(given.reservedCores)
}
