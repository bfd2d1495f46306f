package slurm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"msnsweep/internal/words"
)

// tasksPerNode is how many of Slurm's tasks the user has asked for on a node. One process uses the CPUs of them all.
func (r *JobRequest) tasksPerNode() int {
	nodeCount := r.nodesAsked()
	if tasks := cmp.Or((r.count("ntasks")+nodeCount-1)/nodeCount, r.count("ntasks-per-node")); tasks > 0 {
		return tasks
	}
	// Otherwise sbatch counts a task for each thread of each core of each socket that is asked for.
	layout := append(strings.Split(r.value("extra-node-info", ""), ":"), "", "")
	tasks := 1
	for i, name := range []string{"sockets-per-node", "cores-per-socket", "threads-per-core"} {
		tasks *= cmp.Or(r.count(name), parseCount(layout[i]), 1)
	}
	return tasks
}

// count is the number that the user has given for an option, or 0.
func (r *JobRequest) count(name string) int { return parseCount(r.value(name, "")) }

// perTask is the amount that --tres-per-task gives of a resource, of any type.
func (r *JobRequest) perTask(of resource) int {
	for _, item := range splitList(r.value("tres-per-task", "")) {
		if strings.HasPrefix(item, string(of)) {
			return parseCount(item[strings.LastIndexAny(item, "=:")+1:])
		}
	}
	return 0
}

// cpusAsked is how many CPUs the job asks for on each node, or 0 if nothing says.
func (r *JobRequest) cpusAsked() int {
	tasks := max(r.tasksPerNode(), r.count("ntasks-per-gpu")*r.gpusAsked())
	if r.said("overcommit") {
		tasks = 1 // they share their CPUs
	}
	perTask := cmp.Or(r.count("cpus-per-task"), r.perTask(cpus), r.CPUs)
	asked := cmp.Or(r.count("cpus-per-gpu")*r.gpusAsked(), perTask*tasks)
	if asked == 0 && tasks > 1 {
		asked = tasks
	}
	return max(asked, r.count("mincpus"))
}

// chooseCPUs follows the choice of GPUs, by which the user may have counted them.
func (r *JobRequest) chooseCPUs(work Workload) {
	r.cores = r.cpusAsked()
	if r.wholeNodes() {
		r.cores = max(r.cores, r.smallestNode(cpus))
	} else if r.cores == 0 && r.open(cpuOptions...) {
		r.CPUs = r.clamp(cpus, r.wantedCPUs(work))
	}
	r.cores = max(cmp.Or(r.cores, r.CPUs), 1)
}

func (r *JobRequest) wantedCPUs(work Workload) int {
	widest, _ := work.widestRun()
	if r.Nodes > 1 && len(r.Partitions()) > 0 {
		return (widest + r.Nodes - 1) / r.Nodes
	}
	for cell := range work.Grid.Counts(work.Runs) {
		if traits := cell.Problem.Traits; cell.GPU || traits.Parallel && !traits.Simulator {
			return parallelCPUs
		}
	}
	return min(max(1, (widest+r.Nodes-1)/r.Nodes), parallelCPUs)
}

// smallestNode is the least of a resource that the job may find on a node, or 0 if that is not known.
func (r *JobRequest) smallestNode(of resource) (amount int) {
	for _, p := range r.Partitions() {
		for _, group := range p.Nodes {
			if group.GPUs >= r.gpusAsked() {
				amount = lowest(amount, group.amount(of))
			}
		}
	}
	return amount
}

// chooseTime takes the estimate for a task, and the time of the slowest evaluation.
func (r *JobRequest) chooseTime(seconds float64, evaluation time.Duration) {
	requeues := r.open("requeue", "no-requeue") || r.said("requeue")
	if r.Time == "" && r.open("time") {
		longest := max(longestDefault, evaluationsPerAttempt*evaluation+startingTime)
		if !requeues {
			longest = max(longest, longestWithoutRequeue)
		}
		wanted := int(min(2*seconds+startingTime.Seconds(), longest.Seconds())+59) / 60
		wanted = max(wanted, parseMinutes(r.value("time-min", "")))
		// The shortest limit of a list suits all its partitions, as some sites demand.
		for _, p := range r.Partitions() {
			if fitsEvaluation(p.maxTime(), evaluation) {
				wanted = lowest(wanted, int(p.maxTime().Minutes()))
			}
		}
		r.Time = minutes.format(wanted)
	}
	if limit, ok := ParseTime(r.value("time", r.Time)); !ok || seconds <= limit.Seconds() {
		return
	}
	if requeues {
		r.note("a task may need longer than its time limit; it will then save, requeue itself and carry on")
	} else {
		r.note("a task may need longer than its time limit and cannot requeue itself; it will save, for another plan")
	}
}

// maxTime is 0 where there is no limit.
func (p Partition) maxTime() time.Duration {
	_, most := p.bounds(minutes, 1)
	return time.Duration(most) * time.Minute
}

// chooseMemory takes the bytes that a task needs.
func (r *JobRequest) chooseMemory(bytes int64) {
	if r.Mem != "" || !r.open(memoryOptions...) {
		return
	}
	if r.wholeNodes() {
		r.Mem = r.wholeMemory()
		return
	}
	needed := int(bytes/(100<<20)+1) * 100
	allowed := r.clamp(megabytes, needed)
	for _, p := range r.Partitions() {
		// Slurm adds CPUs to cover the memory, but no more than a node has.
		allowed = lowest(allowed, p.memoryPerCPU*p.largest(cpus))
	}
	if allowed < needed {
		r.note("mem is lowered from %dM to %dM, the most that can be had; a task holds fewer runs at once",
			needed, allowed)
	}
	r.Mem = strconv.Itoa(allowed) + "M"
}

// wholeMemory is the value of --mem for all of a node's memory, or for as much of it as the site allows.
func (r *JobRequest) wholeMemory() string {
	allowed, largest := 0, 0
	for _, p := range r.Partitions() {
		_, most := p.bounds(megabytes, r.Nodes)
		allowed = lowest(allowed, lowest(most, p.memoryPerCPU*r.cores))
		largest = max(largest, p.largest(megabytes))
	}
	if allowed == 0 || allowed >= largest {
		return "0"
	}
	return strconv.Itoa(lowest(allowed, r.smallestNode(megabytes))) + "M"
}

// describe sums up what a sized request asks for.
func (r *JobRequest) describe() string {
	resources := []string{words.Count(r.cores, "CPU")}
	if r.nodesAsked() > 1 {
		resources[0] = fmt.Sprintf("%d nodes of %s", r.nodesAsked(), resources[0])
	}
	if r.wholeNodes() {
		resources[0] += " or more (whole nodes)"
	}
	own := map[string]string{
		"time": r.Time, "mem": r.Mem, "gres": r.Gres, "partition": r.Partition, "account": r.Account, "qos": r.QOS,
	}
	for _, name := range slices.Concat([]string{"time"}, memoryOptions, keyOptions["gres"],
		[]string{"constraint", "partition", "account", "qos", "clusters"}) {
		if value := r.value(name, own[name]); value != "" {
			resources = append(resources, name+" "+value)
		}
	}
	return fmt.Sprintf("%s, each with %s", words.Count(r.Tasks, "task"), strings.Join(resources, ", "))
}
