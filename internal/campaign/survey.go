package campaign

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/safefile"
	"msnsweep/internal/slurm"
)

// A Task is an array task as Slurm and the task's own record describe it.
type Task struct {
	slurm.TaskState
	// InQueue says that the state is from squeue.
	InQueue bool   `json:"in_queue"`
	Log     string `json:"log,omitempty"`
	// Ending is the task's last word.
	Ending string `json:"ending,omitempty"`

	// runs are the numbers, in the latest sweep, of its runs.
	runs []int32
}

// A survey is who is or was at work in a folder.
type survey struct {
	// tasks are all of the latest plan, and the live ones of earlier plans.
	tasks []*Task
	// noSlurm is why Slurm gave no answer.
	noSlurm error
	// local counts the live `run` commands.
	local int
}

func (c *Campaign) survey(ctx context.Context) (s survey) {
	records, _ := safefile.List(filepath.Join(c.Folder.Dir, localDir), ".json")
	for _, record := range records {
		if readAttempt(filepath.Join(c.Folder.Dir, localDir, record)).alive() {
			s.local++
		}
	}
	plans, users := c.plans()
	if len(plans) == 0 {
		return s
	}
	var queue []slurm.TaskState
	queue, s.noSlurm = slurm.Queue(ctx, users)
	logs, _ := safefile.List(filepath.Join(c.Folder.Dir, logsDir), "")
	for _, p := range plans {
		s.tasks = append(s.tasks, c.tasksOf(p, queue, logs)...)
	}
	return s
}

// plans returns the folder's readable plans and the users who may have submitted them.
func (c *Campaign) plans() (plans []*plan, users []string) {
	ids, _ := safefile.List(filepath.Join(c.Folder.Dir, plansDir), "")
	for _, id := range ids {
		if p, err := readPlan(filepath.Join(c.Folder.Dir, plansDir, id, planFile)); err == nil {
			plans, users = append(plans, p), append(users, strconv.Itoa(p.User))
		}
	}
	users = append(users, strconv.Itoa(os.Getuid()))
	slices.Sort(users)
	return plans, slices.Compact(users)
}

// tasksOf describes a plan's tasks. logs are the sorted names in the folder of logs.
func (c *Campaign) tasksOf(p *plan, queue []slurm.TaskState, logs []string) (shown []*Task) {
	tasks := make([]*Task, p.Tasks)
	records, _ := safefile.List(p.dir, ".json")
	listed := func(names []string, name string) bool {
		_, found := slices.BinarySearch(names, name)
		return found
	}
	jobs := slurm.Jobs(p.dir)
	for i := range tasks {
		t := &Task{TaskState: slurm.TaskState{Index: i, State: NotStarted}}
		for _, job := range jobs {
			t.Job = job
			if log := slurm.LogName(job, strconv.Itoa(i)); listed(logs, log) {
				t.State, t.Log = Vanished, filepath.Join(c.Folder.Dir, logsDir, log)
			}
		}
		if path := p.taskPath(i, ".json"); listed(records, filepath.Base(path)) {
			t.learn(readAttempt(path))
		}
		tasks[i] = t
	}
	for _, state := range queue {
		// Job ids prove nothing, as they come round again.
		// A script can be submitted twice; the live copy of a task is the one that counts.
		if slices.Contains(state.Names, p.JobName) && state.Index < p.Tasks {
			if t := tasks[state.Index]; !t.InQueue || !t.live() || state.Running() {
				t.TaskState, t.InQueue = state, true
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
	// Vanished is a task that died without a last word.
	Vanished = "VANISHED"
)

func (t *Task) live() bool { return t.Running() || t.Pending() }

func (t *Task) learn(record *attempt) {
	if record == nil {
		return
	}
	t.Job, _, _ = strings.Cut(record.Job, "_")
	t.Log, t.Ending = record.Log, record.Ending
	switch {
	case record.alive():
		t.State = "RUNNING"
	case record.Ending != "":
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
		if planned, err = p.open(c.Voice); err != nil {
			return
		}
	}
	number := c.grid.Numbering()
	for n, task := range planned.grid.Split(p.Runs, p.Tasks) {
		run := planned.grid.Run(n)
		if latest, ok := number(run.Cell.ID, run.Seed); ok {
			tasks[task].runs = append(tasks[task].runs, int32(latest))
		}
	}
}
