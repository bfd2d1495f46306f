package slurm

import (
	"fmt"
	"math"
	"slices"
	"time"

	"msnsweep/internal/sweep"
	"msnsweep/internal/words"
)

// UsableCores is the most cores that a run can keep busy with the processes of a user's
// program, or 0 if it starts no more than one. A step's evaluations are all that can go side by side.
func UsableCores(cell *sweep.Cell) int {
	traits := cell.Problem.Traits
	if !traits.Simulator || !traits.Parallel {
		return 0
	}
	if usable := min(traits.Processes, stepSize(cell)); usable > 1 {
		return usable
	}
	return 0
}

func stepSize(cell *sweep.Cell) int {
	budget := cell.Effective()
	return int((budget.Evaluations + budget.Steps - 1) / budget.Steps)
}

// programSeconds is the wall time of a run on a user's program with so many cores: each step
// takes whole rounds of evaluations, and one more evaluation confirms the result.
func programSeconds(cell *sweep.Cell, cores int) float64 {
	size := float64(stepSize(cell))
	rounds := math.Ceil(size / float64(max(1, min(cores, UsableCores(cell)))))
	return cell.Seconds*rounds/size + cell.Problem.Traits.Seconds
}

// widestRun is the most cores that any of the runs can use, and usable what all of them can together.
func (w Workload) widestRun() (widest, usable int) {
	for cell, count := range w.Grid.Counts(w.Runs) {
		widest = max(widest, UsableCores(cell))
		usable += count * UsableCores(cell)
	}
	return widest, usable
}

// checkNodes refuses nodes that cannot be had, and leaves aside those that no run could use.
func (r *JobRequest) checkNodes(work Workload) error {
	if r.Nodes == 0 && !r.said("nodes") && r.clamp(nodes, 1) > 1 {
		r.note("the site gives this job no fewer than %d nodes, of which runs use one; see `nodes`", r.clamp(nodes, 1))
		r.omitted = append(slices.Clip(r.omitted), "nodes")
	}
	r.Nodes = max(r.Nodes, 1)
	if r.Nodes == 1 {
		if r.nodesAsked() > 1 {
			r.note("runs use the first of extra's %d nodes, and leave the others to your program; see `nodes`",
				r.nodesAsked())
		} else if !r.said("nodes") && !r.open("nodes") && r.count("ntasks") > 1 {
			r.note("Slurm may spread --ntasks over several nodes; " +
				"runs use the first, and leave the others to your program")
		}
		return nil
	}
	if widest, _ := work.widestRun(); widest == 0 {
		r.note("nodes = %d is left aside: it spreads the steps of a user's slow program over processes, "+
			"and no run here has several. More tasks share other runs out", r.Nodes)
		r.Nodes = 1
		return nil
	}
	for cell := range work.Grid.Counts(work.Runs) {
		if cell.GPU {
			return fmt.Errorf("nodes = %d would hold a GPU on every node, and %v uses only that of the first; "+
				"plan it apart, or use --device cpu", r.Nodes, cell)
		}
	}
	var largest Partition
	for _, p := range r.Partitions() {
		if p.size() > largest.size() {
			largest = p
		}
	}
	if size := largest.size(); size > 0 && r.Nodes > size {
		return fmt.Errorf("nodes is %d, and %v has %s", r.Nodes, largest, words.Count(size, "node"))
	}
	return nil
}

func (p Partition) size() (count int) {
	for _, group := range p.Nodes {
		count += group.Count
	}
	return count
}

// dropIdleNodes follows the choice of CPUs and tasks.
func (r *JobRequest) dropIdleNodes(work Workload) {
	widest, usable := work.widestRun()
	usable = max(widest, (usable+r.Tasks-1)/r.Tasks)
	if needed := r.clamp(nodes, max(1, (usable+r.cores-1)/r.cores)); needed < r.Nodes {
		r.note("nodes is lowered from %d to %d: a task's runs can keep %s busy, one for each evaluation of a step "+
			"and no more than `processes`", r.Nodes, needed, words.Count(usable, "core"))
		r.Nodes = needed
	}
}

// longestEvaluation is that of the slowest of the users' programs, by its hint, and that program's name.
func (w Workload) longestEvaluation() (longest time.Duration, name string) {
	for cell := range w.Grid.Counts(w.Runs) {
		traits := cell.Problem.Traits
		if took := time.Duration(traits.Seconds * float64(time.Second)); traits.Simulator && took > longest {
			longest, name = took, cell.Problem.Label
		}
	}
	return longest, name
}

// fitsEvaluation says that an evaluation ends before the warning for that limit, or for none if it is 0.
func fitsEvaluation(limit, evaluation time.Duration) bool {
	return limit == 0 || evaluation <= limit-warningLead(limit)
}

// checkEvaluationFits refuses a limit under which every attempt would be stopped in its first evaluation.
func (r *JobRequest) checkEvaluationFits(evaluation time.Duration, name string) error {
	cause := fmt.Sprintf("one evaluation of %s takes %s (its `seconds`), and cannot be saved half done",
		name, words.Duration(evaluation.Seconds()))
	enough := FormatTime(evaluation + evaluation/10 + startingTime)
	partitions := r.Partitions()
	roomy := slices.IndexFunc(partitions, func(p Partition) bool { return fitsEvaluation(p.maxTime(), evaluation) })
	if len(partitions) > 0 && roomy < 0 {
		return fmt.Errorf("%s; %v allows %s, so choose one that allows %s or more with --partition or --qos",
			cause, partitions[0], FormatTime(partitions[0].maxTime()), enough)
	}
	given := r.value("time", r.Time)
	limit, _ := ParseTime(given)
	if given == "" && roomy >= 0 {
		limit = partitions[roomy].defaultTime
	}
	if !fitsEvaluation(limit, evaluation) {
		return fmt.Errorf("%s; the time limit is %s, so give --time %s or more", cause, FormatTime(limit), enough)
	}
	return nil
}
