package campaign

import (
	"cmp"
	"context"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
	"msnsweep/param"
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
	local := liveHeartbeats(folder)
	found := findTasks(ctx, folder, readPlans(folder), view)
	found.local = local
	return found
}

// findTasks is findWorkers for the tasks of some plans alone.
func findTasks(ctx context.Context, folder results.Folder, plans []*plan, view *slurmView) (found workers) {
	if len(plans) == 0 {
		return found
	}
	view.refresh(ctx, plans)
	found.noSlurm = view.err
	logs, _ := folder.LogPaths()
	for _, p := range plans {
		tasks := recordedTasks(folder, p, logs)
		if p.isAtHome() {
			for _, cluster := range p.clusters() {
				applyQueue(p, tasks, view.queues[cluster])
			}
		}
		found.plans = append(found.plans, plannedTasks{p, tasks})
	}
	return found
}

// isAtHome is false of a plan that was copied or moved. A script names its folder in full, so its jobs do nothing here.
func (p *plan) isAtHome() bool { return p.OutDir == "" || sameFile(p.OutDir, p.dir.Folder().Dir) }

// readPlans returns the folder's readable plans.
func readPlans(folder results.Folder) (plans []*plan) {
	paths, _ := folder.PlanPaths()
	for _, path := range paths {
		if p, err := readPlan(path); err == nil {
			plans = append(plans, p)
		}
	}
	return plans
}

// applyQueue lays Slurm's view of a plan's tasks over their files'.
func applyQueue(p *plan, tasks []*Task, queue queueAnswer) {
	for _, state := range queue.tasks {
		// Job ids prove nothing, as they come round again.
		// A script can be submitted twice; the copy of a task that is nearest to its work counts.
		if state.BelongsTo(p.JobName) && state.Index < p.Tasks {
			if t := tasks[state.Index]; !t.InQueue || supplants(state, t.TaskState) {
				t.TaskState = state
				t.InQueue = true
			}
		}
	}
	for _, t := range tasks {
		if t.Pending() && t.beat != nil && t.beat.Written.After(queue.at) { // it has started since
			t.State = "RUNNING"
			t.Reason, t.Remedy = "", ""
		}
	}
}

// supplants says which of two copies of a task counts. Of two alike, it is the later.
func supplants(a, b slurm.TaskState) bool {
	return cmp.Or(cmp.Compare(promise(a), promise(b)), param.CompareNatural(a.Job, b.Job)) > 0
}

// promise ranks the states of a task by how soon they lead to results.
func promise(t slurm.TaskState) state {
	switch {
	case t.Running():
		return running
	case t.Stuck():
		return stuck
	case t.Pending():
		return pending
	}
	return missing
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
