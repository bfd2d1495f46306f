package runner

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"

	"msnsweep/internal/compute"
	"msnsweep/internal/nodes"
	"msnsweep/internal/sweep"
)

const (
	// overhead is the memory that a process needs beside its runs.
	overhead = 400 << 20
	// DriverMemory is what the CUDA driver adds to that.
	DriverMemory = 1 << 30
	// garbage is about how much of it may pile up between two collections.
	garbage = 128 << 20
)

// Resources are what runs may use.
type Resources struct {
	Cores int
	// Memory is the bytes that the runs in flight may hold together. A run that needs more goes alone.
	Memory  int64
	GPUs    []compute.Backend
	DataDir string
	// Nodes is nil unless other nodes lend their cores to users' programs.
	Nodes *nodes.Pool
}

// MachineMemory is the bytes that this process may use: the machine's, or its control group's.
func MachineMemory() int64 {
	total := memory.TotalMemory()
	if limit, err := memlimit.FromCgroup(); err == nil && limit > 0 {
		total = min(total, limit)
	}
	return int64(total)
}

// MemoryForRuns is what is left for runs of a process's memory.
func MemoryForRuns(total int64) int64 { return max(total/8, (total-overhead)*4/5) }

// MemoryFor is a process's memory that leaves at least so much for runs.
func MemoryFor(runs int64) int64 { return (runs+3)/4*5 + overhead }

// Largest returns the selected cell whose runs need the most memory, and how much.
func Largest(grid *sweep.Grid, runs sweep.Selection, cores int) (largest *sweep.Cell, memory int64) {
	for cell := range grid.Counts(runs) {
		if needs := cell.Memory(cores); needs >= memory {
			largest, memory = cell, needs
		}
	}
	return largest, memory
}

// LimitGarbage lets a small heap triple between collections, and a large one
// grow by little. held estimates the bytes in use.
func LimitGarbage(held int64) {
	percent := min(max(100*garbage/max(held, 1), 15), 200)
	samples := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(samples)
	if samples[0].Value.Uint64() != uint64(percent) { // setting it stops the world
		debug.SetGCPercent(int(percent))
	}
}

// KeepHeapTight serves a report, which holds every run and comes last in its process. From now on a small
// heap may triple between collections, and a large one grow by little and give back what it has freed.
var KeepHeapTight = sync.OnceFunc(func() {
	const large, interval = 440 << 20, 20 * time.Millisecond
	go func() {
		limit := int64(0)
		for range time.Tick(interval) {
			LimitGarbage(LiveHeap())
			if needed := max(large, LiveHeap()*33/32); needed != limit { // setting it stops the world
				limit = needed
				debug.SetMemoryLimit(limit)
			}
		}
	}()
})

// LiveHeap is the bytes that were in use at the latest collection.
func LiveHeap() int64 {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64())
}
