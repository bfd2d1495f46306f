package campaign

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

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
	// Ending says how the task ended, from its heartbeat.
	Ending string `json:"ending,omitempty"`

	// runs are the numbers, in the latest sweep, of its runs.
	runs []int32
	// relatedRuns are those of the latest sweep's runs that it has under another budget.
	relatedRuns []int32
}

// workers are the processes that are or were at work in a folder.
type workers struct {
	// tasks are all of the latest plan, and the live ones of earlier plans.
	tasks []*Task
	// noSlurm is why Slurm gave no answer.
	noSlurm error
	// local counts the live `run` commands.
	local int
}

// findWorkers reads the heartbeats and asks Slurm. What cannot be read is left out: it only informs.
func (c *Campaign) findWorkers(ctx context.Context) (found workers) {
	paths, _ := c.Folder.HeartbeatPaths()
	for _, path := range paths {
		if readHeartbeat(path).alive() {
			found.local++
		}
	}
	plans, users := c.plans()
	if len(plans) == 0 {
		return found
	}
	queue, err := slurm.Queue(ctx, users)
	found.noSlurm = err
	logs, _ := c.Folder.LogPaths()
	for _, p := range plans {
		found.tasks = append(found.tasks, c.tasksOf(p, queue, logs)...)
	}
	return found
}

// overlappingJobs finds the arrays that have some of the same runs in hand, and tells
// of a `run` that has. Doing those twice would be harmless, but a waste of time.
func (c *Campaign) overlappingJobs(ctx context.Context, missing sweep.Selection) (jobs []string) {
	found := c.findWorkers(ctx)
	if found.local > 0 {
		c.Log("another `run` is at work in this folder; that is safe, but some runs may be done twice")
	}
	for _, task := range found.tasks {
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

// plans returns the folder's readable plans and the users who may have submitted them.
func (c *Campaign) plans() (plans []*plan, users []string) {
	paths, _ := c.Folder.PlanPaths()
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

// recordedTasks describes a plan's tasks by their files alone. logs are the sorted paths of the folder's logs.
func (c *Campaign) recordedTasks(p *plan, logs []string) []*Task {
	hasHeartbeat, _ := p.dir.TasksWithHeartbeat(p.Tasks)
	jobs, _ := p.dir.Jobs()
	tasks := make([]*Task, p.Tasks)
	for i := range tasks {
		t := &Task{TaskState: slurm.TaskState{Index: i, State: NotStarted}}
		for _, job := range jobs {
			t.Job = job
			log := c.Folder.LogPath(job, strconv.Itoa(i))
			if _, exists := slices.BinarySearch(logs, log); exists {
				t.State = Vanished
				t.Log = log
			}
		}
		if hasHeartbeat[i] {
			t.applyHeartbeat(readHeartbeat(p.dir.HeartbeatPath(i)))
		}
		tasks[i] = t
	}
	return tasks
}

// tasksOf describes those of a plan's tasks that are worth showing, with Slurm's view laid over their files'.
func (c *Campaign) tasksOf(p *plan, queue []slurm.TaskState, logs []string) (shown []*Task) {
	tasks := c.recordedTasks(p, logs)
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
		if t.live() || p.Started == c.Started {
			shown = append(shown, t)
		}
	}
	if len(shown) > 0 {
		c.findRuns(p, tasks)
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

func (t *Task) applyHeartbeat(beat *heartbeat) {
	if beat == nil {
		return
	}
	t.Job, _, _ = strings.Cut(beat.Job, "_")
	t.Log = beat.LogPath
	t.Ending = beat.Ending
	switch {
	case beat.alive():
		t.State = "RUNNING"
	case beat.Ending != "":
		t.State = Ended
	default:
		t.State = Vanished
	}
}

// findRuns gives each task of a plan its runs, numbered as in the latest sweep.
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
