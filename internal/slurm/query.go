package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// clustersVariable sends every Slurm command to the clusters that it lists.
const clustersVariable = "SLURM_CLUSTERS"

// query runs a Slurm command and splits its lines at bars. A user's SQUEUE_STATES and the like would silently
// filter the answer, so they are left out. So is clustersVariable: a question for another cluster names it.
func query(ctx context.Context, program string, args ...string) ([][]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.WaitDelay = time.Second
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, strings.ToUpper(program)+"_") ||
			strings.HasPrefix(variable, clustersVariable+"=")
	})
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w %s", program, err, bytes.TrimSpace(stderr.Bytes()))
	}
	var rows [][]string
	for line := range strings.Lines(string(output)) {
		rows = append(rows, strings.Split(strings.TrimSpace(line), "|"))
	}
	return rows, nil
}

// A Cluster is what Slurm says of itself. It is empty where Slurm does not answer.
type Cluster struct {
	// Partitions are those that take jobs.
	Partitions []Partition
	// MaxTasks is the most tasks that an array may have, or 0 if Slurm does not say.
	MaxTasks int
}

// QueryCluster asks Slurm for its partitions and limits.
func QueryCluster(ctx context.Context) Cluster {
	partitions, err := queryPartitions(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return Cluster{}
	}
	return Cluster{Partitions: partitions, MaxTasks: queryMaxTasks(ctx)}
}

// A Partition is what planning needs to know of one.
type Partition struct {
	Name         string
	Default, GPU bool
	// MaxTime is 0 where there is no limit.
	MaxTime time.Duration
	// CPUs is the size of its largest node, and Nodes how many it has.
	CPUs, Nodes int
}

var gpuResource = regexp.MustCompile(`(^|,)gpu\b`)

func queryPartitions(ctx context.Context) ([]Partition, error) {
	rows, err := query(ctx, "sinfo", "--noheader", "--exact", "--format=%P|%a|%l|%c|%G|%D")
	var all []Partition
	for _, row := range rows {
		if len(row) < 5 || row[1] != "up" {
			continue
		}
		name, isDefault := strings.CutSuffix(row[0], "*")
		i := slices.IndexFunc(all, func(p Partition) bool { return p.Name == name })
		if i < 0 {
			maxTime, _ := ParseTime(row[2])
			i = len(all)
			all = append(all, Partition{Name: name, Default: isDefault, MaxTime: maxTime})
		}
		cpus, _ := strconv.Atoi(strings.TrimSuffix(row[3], "+"))
		all[i].CPUs = max(all[i].CPUs, cpus)
		if len(row) > 5 {
			nodes, _ := strconv.Atoi(row[5])
			all[i].Nodes += nodes
		}
		all[i].GPU = all[i].GPU || gpuResource.MatchString(row[4])
	}
	return all, err
}

var arrayLimits = regexp.MustCompile(`(?:^MaxArraySize\s*=\s*|\bmax_array_tasks=)(\d+)`)

func queryMaxTasks(ctx context.Context) (most int) {
	rows, _ := query(ctx, "scontrol", "show", "config")
	for _, row := range rows {
		if found := arrayLimits.FindStringSubmatch(row[0]); found != nil {
			if limit, _ := strconv.Atoi(found[1]); most == 0 || limit < most {
				most = limit
			}
		}
	}
	return most
}

// A TaskState is Slurm's view of one array task.
type TaskState struct {
	// Names are the job's name and comment.
	Names  []string `json:"-"`
	Job    string   `json:"job"`
	Index  int      `json:"task"`
	State  string   `json:"state"`
	Reason string   `json:"reason,omitempty"`
}

// Running says that the task holds a node.
func (t TaskState) Running() bool {
	return slices.Contains([]string{"RUNNING", "CONFIGURING", "COMPLETING", "SUSPENDED", "SIGNALING"}, t.State)
}

// Pending says that the task waits for a node.
func (t TaskState) Pending() bool {
	return t.State == "PENDING" || strings.HasPrefix(t.State, "REQUEUE")
}

// stuckReasons are parts of the pending reasons that do not clear by themselves, in lower case.
var stuckReasons = []string{
	"held", "jobhold", "neversatisfied", "partitionconfig", "partitiontimelimit", "partitionnodelimit",
	"perjob", "invalid", "badconstraints", "notallowed",
}

// Stuck says that the task waits for something that only a person can change.
func (t TaskState) Stuck() bool {
	reason := strings.ToLower(t.Reason)
	inReason := func(part string) bool { return strings.Contains(reason, part) }
	return t.Pending() && slices.ContainsFunc(stuckReasons, inReason)
}

// Queue lists the array tasks of those users that Slurm still knows.
func Queue(ctx context.Context, userIDs []string) ([]TaskState, error) {
	rows, err := query(ctx, "squeue", "--noheader", "--all", "--array", "--states=all",
		"--user="+strings.Join(userIDs, ","), "--format=%F|%K|%T|%r|%j|%k")
	var tasks []TaskState
	for _, row := range rows {
		if len(row) < 5 {
			continue
		}
		if index, err := strconv.Atoi(row[1]); err == nil {
			tasks = append(tasks, TaskState{
				Job: row[0], Index: index, State: row[2], Reason: strings.TrimPrefix(row[3], "None"), Names: row[4:],
			})
		}
	}
	return tasks, err
}

// History says how the tasks of those array jobs ended, by task id. It is empty without accounting.
func History(ctx context.Context, jobs []string) map[string]string {
	rows, _ := query(ctx, "sacct", "--allocations", "--noheader", "--parsable2",
		"--jobs="+strings.Join(jobs, ","), "--format=JobID,State")
	states := map[string]string{}
	for _, row := range rows {
		if len(row) == 2 {
			states[row[0]] = row[1]
		}
	}
	return states
}
