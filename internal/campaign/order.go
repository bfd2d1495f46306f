package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"msnsweep/internal/runner"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
	"msnsweep/internal/words"
)

const (
	// By default a task gets about taskSeconds of work, and an array stays under common submit limits.
	taskSeconds  = 600
	defaultTasks = 100
	// slurmArraySize is MaxArraySize where a site has not set it.
	slurmArraySize = 1001
	// Short jobs start sooner, and a task that needs longer requeues itself.
	longestDefault = 4 * time.Hour
	// The last task needs this much, for each run and each cell of the sweep, to write the report.
	reportRunBytes, reportCellBytes = 400, 2000
)

// A cluster is what Slurm says of itself. It is empty where Slurm does not answer.
type cluster struct {
	partitions []slurm.Partition
	maxTasks   int
}

func askCluster(ctx context.Context) cluster {
	partitions, err := slurm.Partitions(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return cluster{}
	}
	return cluster{partitions, slurm.MaxTasks(ctx)}
}

// An order is what a plan asks of Slurm: the user's settings, with defaults for the rest.
type order struct {
	slurm.Settings
	cluster cluster
	// notes are the lines of the summary.
	notes []string
}

func (o *order) note(format string, args ...any) {
	o.notes = append(o.notes, fmt.Sprintf(format, args...))
}

// namedPartition is the one that the job will go to, if the user has named one in any way.
func (o *order) namedPartition() string {
	extra, _ := o.ExtraOption("--partition", "-p")
	return cmp.Or(os.Getenv("SBATCH_PARTITION"), extra, o.Partition)
}

// target describes the partition that the job will go to, as far as it is known.
func (o *order) target() slurm.Partition {
	name := o.namedPartition()
	for _, p := range o.cluster.partitions {
		if p.Name == name || name == "" && p.Default {
			return p
		}
	}
	return slurm.Partition{}
}

// placeGPU settles the device and finds it a partition. needed says that GPU runs
// are missing, and possible that the sweep has any.
func (o *order) placeGPU(device string, needed, possible bool) (string, error) {
	if !possible {
		return CPU, nil
	}
	if !needed || len(o.cluster.partitions) == 0 {
		return CUDA, nil
	}
	if o.namedPartition() != "" {
		if p := o.target(); p.Name != "" && !p.GPU {
			o.note("sinfo shows no GPU in partition %s; if sbatch refuses the job, plan with --device cpu", p.Name)
		}
		return CUDA, nil
	}
	var names []string
	for _, p := range o.cluster.partitions {
		if p.GPU {
			names = append(names, p.Name)
		}
	}
	switch {
	case len(names) == 1:
		o.Partition = names[0]
		o.note("partition %s is the only one with GPUs", names[0])
		return CUDA, nil
	case len(names) > 1:
		return CUDA, fmt.Errorf("several partitions have GPUs: %s; choose one with --partition, or use --device cpu", strings.Join(names, ", "))
	case device == CUDA:
		return CUDA, errors.New("--device cuda: sinfo shows no partition with GPUs; name one with --partition, or use --device cpu")
	}
	o.note("sinfo shows no partition with GPUs, so this plan is for the CPU")
	return CPU, nil
}

// work sums up some runs, if each spends its whole budget.
type work struct {
	runs, gpuRuns int
	// The seconds are a core's and a GPU's.
	cpuSeconds, gpuSeconds float64
	// longest is the wall time of the longest run, which no split can shorten.
	longest float64
	// A run on a data set uses all its task's cores, so one at a time is enough.
	functionMemory, dataSetMemory, gpuMemory int64
	parallel                                 bool
}

func (w *work) add(cell *sweep.Cell, runs, cpus int) {
	memory, seconds, traits := cell.Memory(cpus), cell.Seconds*float64(runs), cell.Problem.Traits
	w.runs += runs
	if traits.Parallel && !cell.GPU {
		w.longest = max(w.longest, cell.Seconds/float64(cpus))
	} else {
		w.longest = max(w.longest, cell.Seconds)
	}
	if cell.GPU {
		w.gpuRuns, w.gpuSeconds, w.gpuMemory = w.gpuRuns+runs, w.gpuSeconds+seconds, max(w.gpuMemory, memory)
		return
	}
	w.cpuSeconds, w.parallel = w.cpuSeconds+seconds, w.parallel || traits.Parallel
	if traits.DataSet {
		w.dataSetMemory = max(w.dataSetMemory, memory)
	} else {
		w.functionMemory = max(w.functionMemory, memory)
	}
}

func (w *work) seconds(cpus int) float64 {
	return max(w.cpuSeconds/float64(cpus), w.longest, w.gpuSeconds)
}

// size fills in what the user has left open. siteGres says that Gres, if set, is only the site's default.
func (o *order) size(grid *sweep.Grid, runs sweep.Selection, siteGres bool) {
	o.chooseCPUs(grid, runs)
	var all work
	for cell, count := range grid.Counts(runs) {
		all.add(cell, count, o.CPUs)
	}
	o.chooseTasks(all)
	o.chooseGres(all, siteGres)

	tasks := make([]work, o.Tasks)
	for n, task := range grid.Split(runs, o.Tasks) {
		tasks[task].add(grid.Run(n).Cell, 1, o.CPUs)
	}
	seconds, memory := 0.0, int64(0)
	for _, w := range tasks {
		seconds = max(seconds, w.seconds(o.CPUs))
		memory = max(memory, max(w.functionMemory*int64(min(o.CPUs, w.runs)), w.dataSetMemory)+w.gpuMemory)
	}
	memory = runner.MemoryFor(memory) + int64(reportRunBytes*grid.Runs()+reportCellBytes*len(grid.Cells))
	if all.gpuRuns > 0 {
		memory += runner.DriverMemory
	}
	o.chooseLimits(seconds, memory)

	resources := []string{words.Count(o.CPUs, "CPU")}
	for _, pair := range [][2]string{{"time", o.Time}, {"mem", o.Mem}, {"gres", o.Gres}, {"partition", o.Partition}} {
		if pair[1] != "" {
			resources = append(resources, pair[0]+" "+pair[1])
		}
	}
	o.note("%s, each with %s", words.Count(o.Tasks, "task"), strings.Join(resources, ", "))
	o.note("estimate for a task, if no run ends early: %s and %s of memory", Duration(seconds), humanize.IBytes(uint64(memory)))
	if all.gpuRuns > 0 {
		o.note("%d of %s use the GPU (FP16): up to %s of GPU time, beside %s of CPU time",
			all.gpuRuns, words.Count(all.runs, "run"), Duration(all.gpuSeconds), Duration(all.cpuSeconds))
	} else {
		o.note("no run uses a GPU")
	}
}

func (o *order) chooseCPUs(grid *sweep.Grid, runs sweep.Selection) {
	extra, _ := o.ExtraOption("--cpus-per-task", "-c")
	inExtra, _ := strconv.Atoi(extra)
	if o.CPUs = cmp.Or(max(inExtra, 0), o.CPUs); o.CPUs > 0 {
		return
	}
	o.CPUs = 1
	for cell := range grid.Counts(runs) {
		if cell.GPU || cell.Problem.Traits.Parallel {
			o.CPUs = min(4, cmp.Or(o.target().CPUs, 4))
			return
		}
	}
}

func (o *order) chooseTasks(all work) {
	most := cmp.Or(o.cluster.maxTasks, slurmArraySize)
	// More tasks than this would leave some without a run.
	useful := all.runs
	if o.Tasks == 0 {
		if useful = all.gpuRuns; useful == 0 { // no task holds a GPU for nothing
			if useful = all.runs; !all.parallel {
				useful = (all.runs + o.CPUs - 1) / o.CPUs
			}
		}
		// Tasks should end together, so none gets much less work than the longest run.
		o.Tasks = int(min(math.Ceil(all.seconds(o.CPUs)/max(taskSeconds, all.longest)-0.05), defaultTasks))
	} else if o.cluster.maxTasks == 0 {
		most = o.Tasks
	} else if o.Tasks > most && useful > most {
		o.note("this cluster allows %d tasks in an array, so the runs are packed into that many", most)
	}
	o.Tasks = max(1, min(o.Tasks, useful, most))
}

func (o *order) chooseGres(all work, siteGres bool) {
	_, inExtra := o.ExtraOption("--gres", "--gpus", "-G", "--gpus-per-node", "--gpus-per-task", "--gpus-per-socket")
	switch {
	case all.gpuRuns > 0 && o.Gres == "" && !inExtra:
		o.Gres = "gpu:1"
	case all.gpuRuns == 0 && siteGres:
		// The site's default says how to spell a GPU; it is no reason to hold one.
		others := slices.DeleteFunc(strings.Split(o.Gres, ","), func(r string) bool { return r == "gpu" || strings.HasPrefix(r, "gpu:") })
		o.Gres = strings.Join(others, ",")
	}
}

func (o *order) chooseLimits(seconds float64, memory int64) {
	if _, inExtra := o.ExtraOption("--time", "-t"); o.Time == "" && !inExtra {
		limit := time.Duration(min(2*seconds+600, longestDefault.Seconds())) * time.Second
		o.Time = slurm.FormatTime(min(limit, cmp.Or(o.target().MaxTime, limit)))
	}
	if limit, ok := slurm.ParseTime(o.Time); ok && seconds > limit.Seconds() {
		o.note("a task may need longer than its time limit; it will then save, requeue itself and carry on")
	}
	if _, inExtra := o.ExtraOption("--mem", "--mem-per-cpu", "--mem-per-gpu"); o.Mem == "" && !inExtra {
		o.Mem = fmt.Sprintf("%dM", (memory/(100<<20)+1)*100)
	}
}

// Duration words an estimate.
func Duration(seconds float64) string {
	switch {
	case seconds < 90:
		return fmt.Sprintf("%.0f s", math.Ceil(seconds))
	case seconds < 90*60:
		return fmt.Sprintf("%.0f min", seconds/60)
	case seconds < 48*3600:
		return fmt.Sprintf("%.1f h", seconds/3600)
	}
	return fmt.Sprintf("%.1f days", seconds/86400)
}
