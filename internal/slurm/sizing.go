package slurm

import (
	"cmp"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"msnsweep/internal/sweep"
	"msnsweep/internal/words"
)

const (
	// By default a task gets about taskSeconds of work, and an array stays under common submit limits.
	taskSeconds  = 600
	defaultTasks = 100
	// defaultArraySize is MaxArraySize where a site has not set it.
	defaultArraySize = 1001
	// Short jobs start sooner, and a task that needs longer requeues itself.
	longestDefault = 4 * time.Hour
	// longestWithoutRequeue takes its place for a task that cannot.
	longestWithoutRequeue = 48 * time.Hour
	// Slow evaluations get a limit that holds evaluationsPerAttempt: a requeue loses those under way.
	evaluationsPerAttempt = 4
	// startingTime is what a limit allows for starting up and saving.
	startingTime = 10 * time.Minute
	// parallelCPUs is the default for tasks whose runs can use several cores.
	parallelCPUs = 4
	// leastGPUGain is how many times faster a GPU must make a task than those cores alone.
	leastGPUGain = 1.25
)

// A Workload is the runs that an array job is to do.
type Workload struct {
	Grid *sweep.Grid
	Runs sweep.Selection
	// TaskMemory is the bytes that a task needs in all, if its runs in flight hold runBytes.
	TaskMemory func(runBytes int64, gpu bool) int64

	// shares, unless nil, keeps what each task of an array needs. Finding that takes a pass over all the runs.
	shares map[shape][]demand
}

// A shape is the number of an array's tasks, and the nodes and CPUs of each.
type shape struct{ tasks, nodes, cores int }

// A demand is what some runs need, if each spends its whole budget.
type demand struct {
	// dataSetRuns counts those on a GPU that have images to split.
	runs, gpuRuns, dataSetRuns int
	// cpuSeconds is the time of one core on each node, and gpuSeconds that of one GPU.
	cpuSeconds, gpuSeconds float64
	// longest is the wall time in seconds of the longest run, which no split can shorten.
	longest float64
	// The memories are the bytes of the largest run of each kind.
	functionMemory, dataSetMemory, gpuMemory int64
	// parallel says that some run on the CPU can use several cores.
	parallel bool
	// processes is how many programs the runs on the CPU can have at work together.
	processes int
}

// add counts that many runs of a cell, in a task with that many nodes and CPUs on each.
func (d *demand) add(cell *sweep.Cell, runs, nodes, cpus int) {
	traits := cell.Problem.Traits
	memory := cell.Memory(cpus)
	seconds := cell.Seconds * float64(runs)
	d.runs += runs
	switch {
	case traits.Simulator && !cell.GPU:
		d.longest = max(d.longest, programSeconds(cell, nodes*cpus))
		seconds += traits.Seconds * float64(runs) // each confirms its result
	case traits.Parallel && !cell.GPU:
		d.longest = max(d.longest, cell.Seconds/float64(cpus))
	default:
		d.longest = max(d.longest, cell.WallSeconds())
	}
	if cell.GPU {
		d.gpuRuns += runs
		d.gpuSeconds += seconds
		d.gpuMemory = max(d.gpuMemory, memory*int64(cell.Sharers))
		if cell.ScoresOnGPU() {
			d.dataSetRuns += runs
		}
		return
	}
	if UsableCores(cell) > 0 {
		seconds /= float64(nodes)
	}
	d.cpuSeconds += seconds
	d.processes += runs * max(1, UsableCores(cell))
	d.parallel = d.parallel || traits.Parallel
	if traits.SharesCores {
		d.dataSetMemory = max(d.dataSetMemory, memory)
	} else {
		d.functionMemory = max(d.functionMemory, memory)
	}
}

// seconds is the wall time that one task with that many CPUs would take.
func (d *demand) seconds(cpus int) float64 {
	return max(d.cpuSeconds/float64(cpus), d.longest, d.gpuSeconds)
}

// memory is the bytes that the runs in flight hold in such a task. A run on a data
// set uses all the cores, so one at a time is enough.
func (d *demand) memory(cpus int) int64 {
	functions := d.functionMemory * int64(min(cpus, max(d.runs, d.processes)))
	return max(functions, d.dataSetMemory) + d.gpuMemory
}

// sized returns a copy of the request with defaults for the resources that the user has left open.
func (r JobRequest) sized(work Workload) (*JobRequest, error) {
	if err := r.checkNodes(work); err != nil {
		return nil, err
	}
	if err := r.chooseGPUs(work.demand(1, 1)); err != nil {
		return nil, err
	}
	r.chooseCPUs(work)
	total := work.demand(r.Nodes, r.cores)
	r.chooseTasks(total)
	r.dropIdleNodes(work)
	seconds, runBytes := r.largestTask(work)
	memory := work.TaskMemory(runBytes, total.gpuRuns > 0)
	evaluation, slowest := work.longestEvaluation()
	r.chooseTime(seconds, evaluation)
	r.chooseMemory(memory)
	if err := r.checkEvaluationFits(evaluation, slowest); err != nil {
		return nil, err
	}
	r.adoptSignal()
	r.noteDirectivesInSetup()
	r.noteReplacedExtra()
	r.noteSize(total, seconds, memory)
	r.noteHostBound(work)
	r.noteDownPartitions()
	return &r, nil
}

// demand is that of all the runs, in tasks with that many nodes and CPUs on each.
func (w Workload) demand(nodeCount, cores int) (total demand) {
	for cell, count := range w.Grid.Counts(w.Runs) {
		total.add(cell, count, nodeCount, cores)
	}
	return total
}

// GPUHelps says whether a GPU would spare a task enough time to be worth holding. onCPU is the same work without one.
func (w Workload) GPUHelps(onCPU Workload) bool {
	seconds := func(d demand) float64 { return max(d.cpuSeconds/parallelCPUs, d.gpuSeconds) }
	return seconds(onCPU.demand(1, parallelCPUs)) > leastGPUGain*seconds(w.demand(1, parallelCPUs))
}

// split returns the demand of each task of an array.
func (w Workload) split(array shape) []demand {
	if tasks, known := w.shares[array]; known {
		return tasks
	}
	tasks := make([]demand, array.tasks)
	for n, task := range w.Grid.Split(w.Runs, array.tasks) {
		tasks[task].add(w.Grid.Run(n).Cell, 1, array.nodes, array.cores)
	}
	if w.shares != nil {
		w.shares[array] = tasks
	}
	return tasks
}

// largestTask returns the most time that any task takes, and the most that any task's runs hold.
func (r *JobRequest) largestTask(work Workload) (seconds float64, runBytes int64) {
	for _, task := range work.split(shape{r.Tasks, r.Nodes, r.cores}) {
		seconds = max(seconds, task.seconds(r.cores))
		runBytes = max(runBytes, task.memory(r.cores))
	}
	return seconds, runBytes
}

func (r *JobRequest) chooseTasks(total demand) {
	limit := r.Cluster.MaxTasks
	if r.Tasks == 0 {
		r.Tasks = max(1, min(r.estimateTasks(total), cmp.Or(limit, defaultArraySize)))
		return
	}
	// More tasks than runs would leave some without any.
	r.Tasks = max(1, min(r.Tasks, total.runs))
	if limit > 0 && r.Tasks > limit {
		r.note("this cluster allows %d tasks in an array, so the runs are packed into that many", limit)
		r.Tasks = limit
	}
}

// estimateTasks is the default number of tasks, before the cluster's limit.
func (r *JobRequest) estimateTasks(total demand) int {
	useful := total.runs
	if total.gpuRuns > 0 {
		useful = total.gpuRuns // no task holds a GPU for nothing
	} else if !total.parallel {
		useful = (total.runs + r.cores - 1) / r.cores
	}
	// Tasks should end together, so none gets much less work than the longest run.
	byTime := math.Ceil(total.seconds(r.cores)/max(taskSeconds, total.longest) - 0.05)
	return min(int(min(byTime, defaultTasks)), useful)
}

// noteSize sums up the request, and the estimates for its largest task.
func (r *JobRequest) noteSize(total demand, seconds float64, memory int64) {
	r.note("%s", r.describe())
	r.note("estimate for a task, if no run ends early: %s and %s of memory",
		words.Duration(seconds), humanize.IBytes(uint64(memory)))
	if total.gpuRuns == 0 {
		r.note("no run uses a GPU")
		return
	}
	r.note("%d of %s use the GPU: up to %s of GPU time, beside %s of CPU time", total.gpuRuns,
		words.Count(total.runs, "run"), words.Duration(total.gpuSeconds), words.Duration(total.cpuSeconds))
}
