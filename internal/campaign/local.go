package campaign

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/dustin/go-humanize"

	"msnsweep/internal/compute"
	"msnsweep/internal/runner"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
	"msnsweep/internal/words"
)

// Run does the missing runs on this machine, with that many cores, or all if 0.
func (c *Campaign) Run(ctx context.Context, cores int) (runner.Summary, error) {
	var none runner.Summary
	if err := c.keepEdition(); err != nil {
		return none, err
	}
	if err := c.confirmCode(ctx, cores); err != nil {
		return none, err
	}
	done, err := c.storedRuns()
	if err != nil {
		return none, err
	}
	if err := c.reopenDevice(done); err != nil {
		return none, err
	}
	gpus, choice, err := c.chooseDevice(c.gpuRuns(c.grid.Missing(done)) > 0)
	if err != nil {
		return none, err
	}
	missing := c.grid.Missing(done)
	resources, memory := c.resources(cores, gpus)
	if err := c.checkMemory(missing, resources.Cores, memory); err != nil {
		return none, WrongInput(err)
	}
	if err := c.grid.CheckFiles(missing); err != nil {
		return none, WrongInput(err)
	}
	c.Planned = false
	missing, extended, err := c.begin(done, missing)
	if err != nil {
		return none, err
	}

	summary := none
	if missing.Len() > 0 {
		_, needs := runner.Largest(c.grid, missing, resources.Cores)
		c.Log(words.Count(resources.Cores, "core") + memoryNote(needs, resources) + choice)
		_, jobs := c.overlap(ctx, missing)
		for _, t := range jobs {
			c.Log(t.DescribeJob() + " has some of these runs in hand; " +
				"doing them here too is safe, but they are then done twice")
		}
		beat := newHeartbeat(c.Folder.NewHeartbeatPath(), c.SaveEvery)
		defer os.Remove(beat.path)
		summary, err = c.execute(ctx, missing, extended, resources, beat)
		if err != nil || ctx.Err() != nil {
			return summary, err
		}
	}
	if err := c.tidy(); err != nil {
		return summary, err
	}
	if c.hasReports() {
		return summary, c.writeReports() // the ones that a task left would now be out of date
	}
	return summary, nil
}

// resources returns what runs may use here, and the memory of the whole process.
func (c *Campaign) resources(cores int, gpus []compute.Backend) (runner.Resources, int64) {
	givenCores, givenMemory := slurm.Allocation()
	memory := runner.MachineMemory()
	memory = min(memory, cmp.Or(givenMemory, memory))
	if len(gpus) > 0 {
		memory = max(memory/2, memory-runner.DriverMemory)
	}
	cores = cmp.Or(cores, givenCores, runtime.GOMAXPROCS(0))
	return runner.Resources{
		Cores: cores, Memory: min(runner.MemoryForRuns(memory), runner.TightestLimit(cores).ForRuns),
		GPUs: gpus, DataDir: c.Source.DataDir,
	}, memory
}

// checkMemory refuses a run that cannot fit a process with that many bytes, even if its trace stays short.
func (c *Campaign) checkMemory(runs sweep.Selection, cores int, memory int64) error {
	for cell := range c.grid.Counts(runs) {
		if needs := cell.Memory(cores) - cell.TraceMemory; needs > memory {
			return fmt.Errorf(
				"a run of %v needs about %s of memory, and there is %s here; lower its population or size",
				cell, humanize.IBytes(uint64(needs)), humanize.IBytes(uint64(memory)))
		}
	}
	return c.checkProcessLimit(runs, cores)
}

// checkProcessLimit refuses a run that may outgrow a ulimit, which would end the process and all its other runs.
func (c *Campaign) checkProcessLimit(runs sweep.Selection, cores int) error {
	largest, needs := runner.Largest(c.grid, runs, cores)
	limit := runner.TightestLimit(cores)
	if needs <= limit.ForRuns {
		return nil
	}
	what := "population or size"
	if largest.TraceMemory > needs/2 {
		what = "budget, which bounds its trace"
	}
	return fmt.Errorf("a run of %v needs up to %s of memory, and `ulimit %s` of %s leaves about %s for runs; "+
		"raise that limit, or lower the run's %s", largest, humanize.IBytes(uint64(needs)), limit.Flag,
		humanize.IBytes(uint64(limit.Bytes)), humanize.IBytes(uint64(limit.ForRuns)), what)
}

func memoryNote(largest int64, resources runner.Resources) string {
	if largest < 20<<20 {
		return ""
	}
	fit := min(max(1, int(resources.Memory/largest)), resources.Cores)
	return fmt.Sprintf("; the largest runs need about %s of memory each, %d at a time",
		humanize.IBytes(uint64(largest)), fit)
}

// execute is the same for a local run and an array task: only the runs differ.
func (c *Campaign) execute(
	ctx context.Context, runs sweep.Selection, extended *extension, resources runner.Resources, beat *heartbeat,
) (runner.Summary, error) {
	beat.Sweep = c.Started
	beat.Folder, _ = filepath.Abs(c.Folder.Dir) // it only informs
	// This also finds a folder that cannot be written, before time is spent.
	if err := beat.write(); err != nil || runs.Len() == 0 {
		return runner.Summary{}, err
	}
	if err := c.checkProcessLimit(runs, resources.Cores); err != nil { // Slurm hands a shell's limits on to its tasks
		return runner.Summary{}, err
	}
	largest, needs := runner.Largest(c.grid, runs, resources.Cores)
	held := needs - largest.TraceMemory + c.gridBytes()
	threads := resources.Cores
	if c.gpuRuns(runs) < runs.Len() {
		// A GPU's runs mostly wait for it. With a thread of their own, they need not also wait for the CPU's runs.
		threads += len(resources.GPUs)
	}
	pool, release, err := c.openNodes(ctx, runs)
	if err != nil {
		return runner.Summary{}, err
	}
	defer release()
	resources.Nodes = pool
	runtime.GOMAXPROCS(threads)
	runner.LimitGarbage(held)
	defer c.closeWorkFolders()
	return runner.Run(ctx, runner.Job{
		Resources: resources, Grid: c.grid, Runs: runs, Folder: c.Folder, Notes: c.grid.Notes(c.Started),
		Origin:       runner.Origin{Host: beat.Host, SlurmJob: beat.Job, Log: beat.LogPath, Version: c.Version},
		Inheritances: extended.inheritances, SaveEvery: c.SaveEvery, Warn: c.Log,
		Progress: func(status runner.Status) {
			runner.LimitGarbage(max(held, runner.LiveHeap())) // traces grow
			beat.update(status.Active)
			c.Progress(status)
		},
	})
}
