package slurm

import (
	"cmp"
	"fmt"
	"regexp"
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

// CheckLogDir refuses a folder that an #SBATCH line cannot name.
func CheckLogDir(dir string) error {
	if strings.ContainsAny(dir, `\`+lineBreaks) {
		return fmt.Errorf("the folder %q has a backslash or a line break in its path, "+
			"which Slurm cannot take for a log file; choose another with --out", dir)
	}
	return nil
}

// Script writes the batch script.
func (a Array) Script() string {
	var script strings.Builder
	script.WriteString("#!/bin/bash\n")
	directive := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&script, "#SBATCH --%s=%s\n", name, quote(value))
		}
	}
	tasks := fmt.Sprintf("0-%d", a.Tasks-1)
	if a.Throttle > 0 {
		tasks += fmt.Sprintf("%%%d", a.Throttle)
	}
	directive("job-name", a.Name)
	directive("comment", a.Name)
	directive("array", tasks)
	directive("partition", a.Partition)
	directive("account", a.Account)
	directive("qos", a.QOS)
	directive("time", a.Time)
	directive("nodes", strconv.Itoa(max(a.Nodes, 1)))
	directive("cpus-per-task", strconv.Itoa(a.CPUs))
	directive("mem", a.Mem)
	directive("gres", a.Gres)
	directive("output", a.logPattern())
	directive("open-mode", "append")
	directive("signal", fmt.Sprintf("B:USR1@%.0f", warningLead(a.timeLimit()).Seconds()))
	if len(a.After) > 0 {
		directive("dependency", "afterany:"+strings.Join(a.After, ":"))
	}
	script.WriteString("#SBATCH --requeue\n")
	if a.Nodes > 1 {
		script.WriteString("#SBATCH --no-kill\n") // the task goes on without a node that is lost
	}
	for line := range strings.Lines(a.Extra) {
		line = strings.TrimSpace(line)
		// One option with a bare value is quoted; anything else stands as the user wrote it.
		if parts := bareOption.FindStringSubmatch(line); parts != nil && !strings.Contains(line, " -") {
			directive(parts[1], parts[2])
		} else if line != "" {
			script.WriteString("#SBATCH " + line + "\n")
		}
	}

	script.WriteString("\n# A warning that comes before the task has started must not end the shell.\n")
	script.WriteString("trap : USR1\n")
	script.WriteString(a.markLines())
	if a.Setup != "" {
		script.WriteString("set -e\n" + a.Setup + "\nset +e\n")
	}
	script.WriteString(a.launchLines())
	return script.String()
}

// logPattern is the path of a task's log, in the form that --output takes.
func (a Array) logPattern() string {
	escaped := results.Folder{Dir: strings.ReplaceAll(a.PlanDir.Folder().Dir, "%", "%%")}
	return escaped.LogPath("%A", "%a")
}

// timeLimit is an hour where it is not known.
func (a Array) timeLimit() time.Duration {
	extra, _ := a.extraOption("--time", "-t")
	limit, _ := ParseTime(cmp.Or(extra, a.Time))
	return cmp.Or(limit, time.Hour)
}

// warningLead leaves time to save without eating much of a short limit. Slurm
// may warn up to a minute earlier still.
func warningLead(limit time.Duration) time.Duration {
	return min(max(limit/20, 10*time.Second), 2*time.Minute)
}

var (
	bareOption = regexp.MustCompile(`^--([\w-]+)=([^"'].*)$`)
	plainValue = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// quote protects a value in an #SBATCH line, which no shell reads.
func quote(value string) string {
	if plainValue.MatchString(value) {
		return value
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}
