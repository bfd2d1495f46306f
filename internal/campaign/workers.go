package campaign

import (
	"context"
	"os"
	"slices"
	"strconv"
	"time"

	"msnsweep/internal/results"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
)

// A Task is an array task as Slurm and the task's heartbeat describe it.
type Task struct {
	slurm.TaskState
	// InQueue says that the state is from squeue.
	InQueue bool   `json:"in_queue"`
	Log     string `json:"log,omitempty"`
	// Ending says how the task ended.
	Ending string `json:"ending,omitempty"`

	plan *plan
	// began says that its batch script has left a trace, and failedToStart that Ending is from that script.
	began, failedToStart bool
	// beat is its heartbeat if that is alive, or nil.
	beat *heartbeat
	// runs are the numbers of its runs in the sweep that asked for it.
	runs []int32
	// relatedRuns are those of that sweep's runs that it has under another budget.
	relatedRuns []int32
}

// workers are the processes that are or were at work in a folder, for any sweep.
type workers struct {
	plans []plannedTasks
	// noSlurm is why Slurm gave no answer.
	noSlurm error
	// local are the live `run` commands.
	local []*heartbeat
}

type plannedTasks struct {
	*plan
	tasks []*Task
}

// findWorkers reads the heartbeats and asks Slurm. What cannot be read is left out: it only informs.
func findWorkers(ctx context.Context, folder results.Folder, view *slurmView) workers {
	found := workers{local: liveHeartbeats(folder)}
	plans, users := readPlans(folder)
	if len(plans) == 0 {
		return found
	}
	queue, err := view.tasks(ctx, users)
	found.noSlurm = err
	logs, _ := folder.LogPaths()
	for _, p := range plans {
		tasks := recordedTasks(folder, p, logs)
		// A script names its folder in full, so the jobs of a plan that was copied or moved do nothing here.
		if p.OutDir == "" || sameFile(p.OutDir, folder.Dir) {
			applyQueue(p, tasks, queue, view.answerAt)
		}
		found.plans = append(found.plans, plannedTasks{p, tasks})
	}
	return found
}

// overlappingJobs finds the arrays that have some of the same runs in hand, and tells
// of a `run` that has. Doing those twice would be harmless, but a waste of time.
func (c *Campaign) overlappingJobs(ctx context.Context, missing sweep.Selection) (jobs []string) {
	found := findWorkers(ctx, c.Folder, &slurmView{})
	if len(found.local) > 0 {
		c.Log("another `run` is at work in this folder; that is safe, but some runs may be done twice")
	}
	for _, task := range c.tasksOf(found) {
		if !task.InQueue || !task.live() || task.Stuck() || slices.Contains(jobs, task.Job) {
			continue
		}
		inHand := slices.Concat(task.runs, task.relatedRuns)
		if slices.ContainsFunc(inHand, func(n int32) bool { return missing.Has(int(n)) }) {
			jobs = append(jobs, task.Job)
		}
	}
	return jobs
}

// readPlans returns the folder's readable plans and the users who may have submitted them.
func readPlans(folder results.Folder) (plans []*plan, users []string) {
	paths, _ := folder.PlanPaths()
	for _, path := range paths {
		if p, err := readPlan(path); err == nil {
			plans = append(plans, p)
			users = append(users, strconv.Itoa(p.User))
		}
	}
	users = append(users, strconv.Itoa(os.Getuid()))
	slices.Sort(users)
	return plans, slices.Compact(users)
}

// applyQueue lays Slurm's view of a plan's tasks, as it was at that time, over their files'.
func applyQueue(p *plan, tasks []*Task, queue []slurm.TaskState, asOf time.Time) {
	for _, state := range queue {
		// Job ids prove nothing, as they come round again.
		// A script can be submitted twice; the live copy of a task is the one that counts.
		if slices.Contains(state.Names, p.JobName) && state.Index < p.Tasks {
			if t := tasks[state.Index]; !t.InQueue || !t.live() || state.Running() {
				t.TaskState = state
				t.InQueue = true
			}
		}
	}
	for _, t := range tasks {
		if t.Pending() && t.beat != nil && t.beat.Written.After(asOf) { // it has started since
			t.State = "RUNNING"
			t.Reason = ""
		}
	}
}

// tasksOf returns copies of the tasks of the sweep's own plan, and of the live ones of others, with their runs.
func (c *Campaign) tasksOf(found workers) (shown []*Task) {
	for _, p := range found.plans {
		isOwn := p.Started == c.Started
		if !isOwn && !slices.ContainsFunc(p.tasks, (*Task).live) {
			continue
		}
		tasks := make([]*Task, len(p.tasks))
		for i, t := range p.tasks {
			tasks[i] = new(*t)
			if isOwn || t.live() {
				shown = append(shown, tasks[i])
			}
		}
		c.findRuns(p.plan, tasks)
	}
	return shown
}

// The states of a task that Slurm does not list.
const (
	NotStarted = "NOT_STARTED"
	Ended      = "ENDED"
	// Vanished is a task that died without recording why.
	Vanished = "VANISHED"
)

func (t *Task) live() bool { return t.Running() || t.Pending() }

// findRuns gives each task of a plan its runs, numbered as in this sweep.
func (c *Campaign) findRuns(p *plan, tasks []*Task) {
	planned := c
	if fingerprint(c.grid, p.Runs, p.Tasks) != p.Check || p.Started != c.Started {
		var err error
		if planned, err = p.open(c.Reporter); err != nil {
			return
		}
	}
	number := c.grid.Numbering()
	var relatives map[string][]sweep.Relative
	if planned != c {
		plannedCells := map[string]bool{}
		for cell := range planned.grid.Counts(p.Runs) {
			plannedCells[cell.ID] = true
		}
		relatives = c.grid.Relatives(c.grid.Missing(&results.RunSet{}), c.EarlierBudgets, plannedCells)
	}
	for n, task := range planned.grid.Split(p.Runs, p.Tasks) {
		run := planned.grid.Run(n)
		if latest, ok := number(run.Cell.ID, run.Seed); ok {
			tasks[task].runs = append(tasks[task].runs, int32(latest))
		}
		for _, relative := range relatives[run.Cell.ID] {
			if latest, ok := number(relative.Cell.ID, run.Seed); ok {
				tasks[task].relatedRuns = append(tasks[task].relatedRuns, int32(latest))
			}
		}
	}
}
