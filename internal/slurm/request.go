package slurm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"msnsweep/internal/results"
)

// A JobRequest is what a plan asks of Slurm: the user's settings, with defaults for the rest.
type JobRequest struct {
	Settings
	Cluster Cluster
	// Folder is the output folder, by its absolute path.
	Folder results.Folder
	// After lists the jobs that must end first.
	After []string
	// Notes tell the user what was chosen and why, one line each.
	Notes []string

	// cores is how many a task is expected to get on each node, which CPUs need not say.
	cores int
}

// note never writes into the notes of the request that r is a copy of.
func (r *JobRequest) note(format string, args ...any) {
	r.Notes = append(slices.Clip(r.Notes), fmt.Sprintf(format, args...))
}

// Array is the job that the request describes, still without its command.
func (r *JobRequest) Array(name string, dir results.PlanDir) Array {
	return Array{Settings: r.Settings, After: r.After, Name: name, PlanDir: dir}
}

// namedPartitions is the list that the job will go to, or empty for Slurm's default.
func (r *JobRequest) namedPartitions() string { return r.value("partition", r.Partition) }

// Partitions describes those that the job may run in, as far as they are known.
func (r *JobRequest) Partitions() (found []Partition) {
	names := splitList(r.namedPartitions())
	for _, p := range r.Cluster.Partitions {
		if p.takesJobs() && (slices.Contains(names, p.Name) || len(names) == 0 && p.Default) {
			found = append(found, p)
		}
	}
	if r.gpusAsked() > 0 && slices.ContainsFunc(found, Partition.hasGPUs) {
		found = slices.DeleteFunc(found, func(p Partition) bool { return !p.hasGPUs() })
	}
	return found
}

// wholeNodes says that a task will have its nodes to itself.
func (r *JobRequest) wholeNodes() bool {
	if mode, found := r.Option("exclusive"); found && mode != "user" && mode != "mcs" {
		return true
	}
	partitions := r.Partitions()
	return len(partitions) > 0 && !slices.ContainsFunc(partitions, func(p Partition) bool { return !p.WholeNodes })
}

func (r *JobRequest) noteDownPartitions() {
	partitions := r.Partitions()
	if len(partitions) > 0 && !slices.ContainsFunc(partitions, func(p Partition) bool { return p.State == "up" }) {
		r.note("%v is down, so the job will wait until it is up again", partitions[0])
	}
}

func (r *JobRequest) noteReplacedExtra() {
	if len(r.replaced) > 0 {
		r.note("extra replaces that of the site or the sweep whole, so the job goes without %s; repeat what it needs",
			strings.Join(r.replaced, ", "))
	}
}

var signalForm = regexp.MustCompile(`(?i)^(?:([BR]+):)?(\w+)(@\d+)?$`)

// adoptSignal keeps the lead time of the user's --signal. A job has only one, and a task needs it to be its own.
func (r *JobRequest) adoptSignal() {
	signal, _ := r.Option("signal")
	parts := signalForm.FindStringSubmatch(strings.ToUpper(signal))
	if parts == nil || strings.Contains(parts[1], "B") && slices.Contains([]string{"USR1", "SIGUSR1", "10"}, parts[2]) {
		return
	}
	if _, set := r.environment.find("signal"); set {
		r.note("SBATCH_SIGNAL is not %s, so a task that reaches its time limit will not requeue itself", warningSignal)
		return
	}
	adopted := strings.ReplaceAll(parts[1], "B", "") + warningSignal + parts[3]
	r.Extra = append(r.Extra.without("signal"), Option{Name: "signal", Value: adopted})
	r.note("--signal=%s becomes %s, on which a task saves and requeues itself", signal, adopted)
}

// WaitFor puts the job behind others that hold some of its runs, unless the user has a dependency of their own.
func (r *JobRequest) WaitFor(jobs []string) {
	if len(jobs) == 0 {
		return
	}
	overlap := "job " + strings.Join(jobs, ", ") + " already has some of these runs in hand"
	if r.said("dependency") {
		r.note("%s; unless your --dependency waits for it, they may be done twice", overlap)
		return
	}
	r.After = jobs
	r.note("%s; this array waits for it and skips what it has done (scancel it to start sooner)", overlap)
}
