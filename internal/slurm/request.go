package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
)

// A JobRequest is what a plan asks of Slurm: the user's settings, with defaults for the rest.
type JobRequest struct {
	Settings
	Cluster Cluster
	// After lists the jobs that must end first.
	After []string
	// Notes tell the user what was chosen and why, one line each.
	Notes []string
}

func (r *JobRequest) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// namedPartition is the one that the job will go to, if the user has named one in any way.
func (r *JobRequest) namedPartition() string {
	extra, _ := r.extraOption("--partition", "-p")
	return cmp.Or(os.Getenv("SBATCH_PARTITION"), extra, r.Partition)
}

// targetPartition describes the partition that the job will go to, as far as it is known.
func (r *JobRequest) targetPartition() Partition {
	name := r.namedPartition()
	for _, p := range r.Cluster.Partitions {
		if p.Name == name || name == "" && p.Default {
			return p
		}
	}
	return Partition{}
}

// PlaceOnGPU finds a partition for runs that could use a GPU, and says whether they will have one.
// A cluster without GPUs is an error only if the user has required them.
func (r *JobRequest) PlaceOnGPU(required bool) (placed bool, err error) {
	if len(r.Cluster.Partitions) == 0 {
		return true, nil
	}
	if r.namedPartition() != "" {
		if p := r.targetPartition(); p.Name != "" && !p.GPU {
			r.note("sinfo shows no GPU in partition %s; if sbatch refuses the job, plan with --device cpu", p.Name)
		}
		return true, nil
	}
	var names []string
	for _, p := range r.Cluster.Partitions {
		if p.GPU {
			names = append(names, p.Name)
		}
	}
	switch {
	case len(names) == 1:
		r.Partition = names[0]
		r.note("partition %s is the only one with GPUs", names[0])
		return true, nil
	case len(names) > 1:
		return false, fmt.Errorf("several partitions have GPUs: %s; choose one with --partition, or use --device cpu",
			strings.Join(names, ", "))
	case required:
		return false, errors.New("--device cuda: sinfo shows no partition with GPUs; " +
			"name one with --partition, or use --device cpu")
	}
	r.note("sinfo shows no partition with GPUs, so this plan is for the CPU")
	return false, nil
}

// WaitFor puts the job behind others that hold some of its runs, unless the user has a dependency of their own.
func (r *JobRequest) WaitFor(jobs []string) {
	if len(jobs) == 0 {
		return
	}
	overlap := "job " + strings.Join(jobs, ", ") + " already has some of these runs in hand"
	if _, own := r.extraOption("--dependency", "-d"); own {
		r.note("%s; unless your --dependency waits for it, they may be done twice", overlap)
		return
	}
	r.After = jobs
	r.note("%s; this array waits for it and skips what it has done (scancel it to start sooner)", overlap)
}
