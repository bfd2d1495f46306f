package slurm

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A TaskState is Slurm's view of one array task.
type TaskState struct {
	// Names are the job's name and comment.
	Names []string `json:"-"`
	// Cluster is empty for the local one, unless that was asked for by name.
	Cluster string `json:"cluster,omitempty"`
	Job     string `json:"job"`
	Index   int    `json:"task"`
	State   string `json:"state"`
	Reason  string `json:"reason,omitempty"`
	// Remedy says why a pending task will not start by itself and, in a second sentence, what to change.
	// It is empty for all other tasks.
	Remedy string `json:"remedy,omitempty"`
	// Dependency lists the jobs that it still waits for, and Blocker is one of them that is stuck.
	Dependency string `json:"-"`
	Blocker    string `json:"-"`
}

// ID names the task for Slurm's commands.
func (t TaskState) ID() string { return Task{ArrayJob: t.Job, Index: t.Index}.ID() }

// DescribeJob names its job for a message.
func (t TaskState) DescribeJob() string {
	if t.Cluster == "" {
		return "job " + t.Job
	}
	return "job " + t.Job + " on cluster " + t.Cluster
}

// BelongsTo says that its job has the name, or a comment that ends with it.
func (t TaskState) BelongsTo(name string) bool {
	return slices.ContainsFunc(t.Names, func(text string) bool { return strings.HasSuffix(text, name) })
}

// Running says that the task holds a node.
func (t TaskState) Running() bool {
	return slices.Contains([]string{"RUNNING", "CONFIGURING", "COMPLETING", "SUSPENDED", "SIGNALING"}, t.State)
}

// heldStates are those of jobs that are pending and held, whatever their reason says.
var heldStates = []string{"REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"}

// Pending says that the task waits for a node.
func (t TaskState) Pending() bool {
	return t.State == "PENDING" || strings.HasPrefix(t.State, "REQUEUE") || slices.Contains(heldStates, t.State)
}

// Stuck says that the task waits for something that only a person can change.
func (t TaskState) Stuck() bool { return t.Pending() && t.Remedy != "" }

// launchFailure is the reason of a task whose script Slurm could not start. Later releases give only its exit code.
const launchFailure, launchFailureSignal = "JobLaunchFailure", "53"

// FailedToLaunch says that Slurm could not start the task's script.
func (t TaskState) FailedToLaunch() bool {
	return t.State == "FAILED" &&
		(t.Reason == launchFailure || strings.HasPrefix(t.Reason, "RaisedSignal:"+launchFailureSignal))
}

// Logs returns the files for the task's standard output and error, for as long as the queue knows it.
func (t TaskState) Logs(ctx context.Context) []string {
	job := show(ctx, t.Cluster, "job", t.ID())
	if job["StdOut"] == "" {
		return nil
	}
	return []string{job["StdOut"], cmp.Or(job["StdErr"], job["StdOut"])}
}

// clusterHeading opens the line with which commands begin their answer for a cluster that was named.
const clusterHeading = "CLUSTER: "

// Queue lists the tasks that a cluster still knows of those users' arrays with those names.
func Queue(ctx context.Context, cluster string, userIDs, names []string) ([]TaskState, error) {
	// Without the header, the answer for "all" would not say which cluster a line is from.
	rows, err := queryOn(ctx, cluster, "squeue", "--all", "--array", "--states=all",
		"--user="+strings.Join(userIDs, ","), "--format=%F|%K|%T|%r|%j|%k|%E")
	var tasks []TaskState
	for _, row := range rows {
		if name, found := strings.CutPrefix(row[0], clusterHeading); found {
			cluster = name
		} else if len(row) >= 5 {
			tasks = append(tasks, parseQueueRow(cluster, row))
		}
	}
	isOthers := func(t TaskState) bool { return t.Index < 0 || !slices.ContainsFunc(names, t.BelongsTo) }
	// A job's tasks ask for the same, so each reason is looked into once for all of them.
	remedies := map[[3]string]string{}
	for i, t := range tasks {
		if !t.Pending() {
			continue
		}
		key := [3]string{t.Cluster, t.Job, t.Reason}
		remedy, known := remedies[key]
		if !known {
			if remedy = remedyFor(t.Reason); remedy == "" && !isOthers(t) {
				remedy = cmp.Or(remedyForLimit(ctx, t), remedyForNodes(ctx, t))
			}
			remedies[key] = remedy
		}
		if remedy == "" && slices.Contains(heldStates, t.State) {
			remedy = remedyFor("JobHeldUser")
		}
		tasks[i].Remedy = remedy
	}
	markBlocked(tasks)
	return slices.DeleteFunc(tasks, isOthers), err
}

// parseQueueRow gives a job that is no array the index -1.
func parseQueueRow(cluster string, row []string) TaskState {
	index, err := strconv.Atoi(row[1])
	if err != nil {
		index = -1
	}
	task := TaskState{
		Cluster: cluster, Job: row[0], Index: index, State: row[2], Reason: strings.TrimPrefix(row[3], "None"),
		Names: row[4:], // a name may have bars in it
	}
	if last := row[len(row)-1]; strings.Contains(last, "(unfulfilled)") {
		task.Dependency = last
	}
	return task
}

// awaitedJob matches the id of a job or of one task in a dependency, such as afterany:7_*(unfulfilled).
var awaitedJob = regexp.MustCompile(`after\w*:(\d+(?:_\d+)?)[^(]*\(unfulfilled\)`)

// markBlocked finds the tasks that wait for a stuck one, directly or through others.
func markBlocked(tasks []TaskState) {
	stuck := map[[2]string]TaskState{}
	for found := -1; found < len(stuck); {
		found = len(stuck)
		for i := range tasks {
			t := &tasks[i]
			if t.Pending() && !t.Stuck() && !strings.Contains(t.Dependency, "?") { // which offers alternatives
				t.findBlocker(stuck)
			}
			if t.Stuck() {
				stuck[[2]string{t.Cluster, t.Job}] = *t
				stuck[[2]string{t.Cluster, t.ID()}] = *t
			}
		}
	}
}

// findBlocker looks for the task's dependencies among the stuck, which are given by cluster and id.
func (t *TaskState) findBlocker(stuck map[[2]string]TaskState) {
	for _, awaited := range awaitedJob.FindAllStringSubmatch(t.Dependency, -1) {
		if other, found := stuck[[2]string{t.Cluster, awaited[1]}]; found {
			t.blockBy(other)
		}
	}
	if !strings.Contains(t.Dependency, "singleton(unfulfilled)") {
		return
	}
	// A singleton waits for the user's earlier jobs of its name.
	earliest := parseCount(t.Job)
	for _, other := range stuck {
		if id := parseCount(other.Job); id < earliest && other.Cluster == t.Cluster && other.Names[0] == t.Names[0] {
			earliest = id
			t.blockBy(other)
		}
	}
}

func (t *TaskState) blockBy(other TaskState) {
	t.Blocker = other.Job
	t.Remedy = fmt.Sprintf("it waits for job %s, which is stuck (%s). Mend or cancel that job, or plan again",
		other.Job, other.Reason)
}

// History says how the tasks of an array have ended, and is empty without accounting.
// It goes by the ids of the jobs, or if none is known, by their name and the time before which they cannot be.
func History(ctx context.Context, clusters string, jobs []string, name string, since time.Time) []TaskState {
	which := []string{"--jobs=" + strings.Join(jobs, ",")}
	if len(jobs) == 0 {
		// A relative time holds in any time zone.
		which = []string{"--name=" + name, fmt.Sprintf("--starttime=now-%.0f", time.Since(since).Seconds()+60)}
	}
	rows, _ := queryOn(ctx, clusters, "sacct",
		append(which, "--allocations", "--noheader", "--parsable2", "--format=JobID,State,ExitCode,JobName")...)
	var tasks []TaskState
	for _, row := range rows {
		job, digits, _ := strings.Cut(row[0], "_")
		index, err := strconv.Atoi(digits)
		if err != nil || len(row) < 4 {
			continue
		}
		task := TaskState{Job: job, Index: index, State: row[1], Names: row[3:]}
		if row[2] == "0:"+launchFailureSignal {
			task.Reason = launchFailure
		}
		tasks = append(tasks, task)
	}
	return tasks
}
