package slurm

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"msnsweep/internal/results"
)

// An Array is one array job.
type Array struct {
	Settings
	// Name is also the job's comment, so that it can be found under another name.
	Name string
	// PlanDir is the absolute directory of the plan. The script leaves the job's id there,
	// and logs in the LogsDir of the plan's folder, which must exist.
	PlanDir results.PlanDir
	// Command is a task's program, by its absolute path, and its arguments.
	Command []string
	// Builds stand in for that program on nodes of their architectures.
	Builds Builds
	// After lists jobs that must end first.
	After []string
}

// Script writes the batch script.
func (a Array) Script() string {
	var script strings.Builder
	script.WriteString(a.header())
	script.WriteString("\n# A warning that comes before the task has started must not end the shell.\n")
	script.WriteString("trap : USR1\n")
	script.WriteString(a.markLines())
	script.WriteString(setupLines(a.Setup))
	script.WriteString(a.launchLines())
	return script.String()
}

// header is the script's #! and #SBATCH lines. It adds only what the user has not said.
func (a Array) header() string {
	var options Options
	add := func(name, value string, alternatives ...string) {
		if value != "" && a.open(append([]string{name}, alternatives...)...) {
			options = append(options, Option{Name: name, Value: value})
		}
	}
	tasks := fmt.Sprintf("0-%d", a.Tasks-1)
	if a.Throttle > 0 {
		tasks += fmt.Sprintf("%%%d", a.Throttle)
	}
	nodes := strconv.Itoa(max(a.Nodes, 1))
	add("job-name", a.Name)
	add("comment", a.Name)
	add("array", tasks)
	add("partition", a.Partition)
	add("account", a.Account)
	add("qos", a.QOS)
	add("time", a.Time)
	add("nodes", nodes)
	if a.said("gpus-per-task", "tres-per-task") {
		add("ntasks", nodes, "ntasks-per-node", "ntasks-per-socket", "ntasks-per-gpu", "gpus")
	}
	if a.CPUs > 0 {
		add("cpus-per-task", strconv.Itoa(a.CPUs))
	}
	add("mem", a.Mem)
	add("gres", a.Gres)
	add("output", a.logPattern())
	add("open-mode", "append")
	add("signal", fmt.Sprintf("%s@%.0f", warningSignal, warningLead(a.timeLimit()).Seconds()))
	if len(a.After) > 0 {
		add("dependency", "afterany:"+strings.Join(a.After, ":"))
	}
	if a.open("requeue", "no-requeue") {
		options = append(options, Option{Name: "requeue", Bare: true})
	}
	if a.Nodes > 1 && a.open("no-kill") { // the task goes on without a node that is lost
		options = append(options, Option{Name: "no-kill", Bare: true})
	}

	header := "#!/bin/bash\n"
	for _, option := range append(options, a.Extra...) {
		if option.Name == "comment" && option.Value != a.Name && a.said("job-name") {
			option.Value += " " + a.Name // nothing else would tell the job from others
		}
		header += "#SBATCH " + option.String() + "\n"
	}
	return header
}

// logPattern is the path of a task's log, in the form that --output takes.
func (a Array) logPattern() string {
	escaped := results.Folder{Dir: strings.ReplaceAll(a.PlanDir.Folder().Dir, "%", "%%")}
	return escaped.LogPath("%A", "%a")
}

// timeLimit is an hour where it is not known.
func (a Array) timeLimit() time.Duration {
	limit, _ := ParseTime(a.value("time", a.Time))
	return cmp.Or(limit, time.Hour)
}

// warningSignal is the one on which a task saves and requeues itself. Without B: it would go to steps only.
const warningSignal = "B:USR1"

// warningLead leaves time to save without eating much of a short limit. Slurm
// may warn up to a minute earlier still.
func warningLead(limit time.Duration) time.Duration {
	return min(max(limit/20, 10*time.Second), 2*time.Minute)
}
