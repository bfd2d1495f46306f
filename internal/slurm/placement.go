package slurm

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// AsksForGPUs says that the user has asked for GPUs for this sweep, and not only told how the site spells one.
func (r *JobRequest) AsksForGPUs() bool {
	unsized := *r
	if r.siteGres {
		unsized.Gres = ""
	}
	return unsized.gpusAsked() > 0 || r.GPUsPerRun > 1
}

// PlaceOnGPU finds a partition for runs that could use a GPU, and says whether they will have one.
// A cluster without GPUs is an error only if the user has required them.
func (r *JobRequest) PlaceOnGPU(ctx context.Context, required bool) (placed bool, err error) {
	if len(r.Cluster.Partitions) == 0 || slices.ContainsFunc(r.Partitions(), Partition.hasGPUs) {
		return true, nil
	}
	// Slurm then has the last word: the site may route jobs, or give GPUs without naming them.
	insists := required || r.AsksForGPUs() || slices.Contains(r.omitted, "gres")
	if slices.Contains(r.omitted, "partition") {
		return insists || slices.ContainsFunc(r.Cluster.Partitions, Partition.hasGPUs), nil
	}
	if named := r.namedPartitions(); named != "" {
		if insists || len(r.Partitions()) == 0 {
			return true, nil
		}
		r.note("sinfo shows no GPU in partition %s, so this plan is for the CPU", named)
		return false, nil
	}
	names, obstacle := r.gpuPartitions(ctx)
	switch {
	case len(names) == 1:
		r.Partition = names[0]
		r.note("partition %s is the only one with GPUs for this job", names[0])
		return true, nil
	case len(names) > 1:
		return false, fmt.Errorf("several partitions have GPUs: %s; choose one with --partition, or use --device cpu",
			strings.Join(names, ", "))
	case required:
		return false, fmt.Errorf("these runs need a GPU, and %s; name one with --partition, or use --device cpu",
			obstacle)
	}
	r.note("%s, so this plan is for the CPU", obstacle)
	return false, nil
}

// noAccess matches Slurm's reasons for keeping a user out of a partition.
var noAccess = regexp.MustCompile(
	`(?i)not permitted|permission denied|invalid account|invalid qos|requires a reservation`)

// gpuPartitions names the best partitions with GPUs that the user may submit to, or says why there is none.
func (r *JobRequest) gpuPartitions(ctx context.Context) (names []string, obstacle string) {
	// One that is down comes back. One that is hidden may be a group's own.
	rank := func(p Partition) int {
		bestFirst := []string{"up false", "up true", "down false", "down true"}
		return slices.Index(bestFirst, fmt.Sprint(p.State, " ", p.Hidden))
	}
	candidates := slices.DeleteFunc(slices.Clone(r.Cluster.Partitions), func(p Partition) bool { return !p.hasGPUs() })
	slices.SortStableFunc(candidates, func(a, b Partition) int { return cmp.Compare(rank(a), rank(b)) })
	obstacle = "sinfo shows no partition with GPUs"
	var best Partition
	for _, p := range candidates {
		if !p.takesJobs() {
			obstacle = fmt.Sprintf("%v has GPUs, but takes no jobs now (%s)", p, p.State)
			continue
		}
		if len(names) > 0 && rank(p) > rank(best) || slices.Contains(names, p.Name) {
			continue
		}
		probe := *r
		probe.Partition, probe.Tasks = p.Name, 1
		if probe.gpusAsked() == 0 {
			probe.Gres = "gpu:1"
		}
		answer := probe.try(ctx)
		r.Cluster.silent = answer.unanswered && !strings.Contains(answer.reason, "configuration")
		if answer.refused && noAccess.MatchString(answer.reason) {
			obstacle = fmt.Sprintf("%v has GPUs, but refuses this job (%s)", p, answer.reason)
			continue
		}
		best = p
		names = append(names, p.Name)
	}
	return names, obstacle
}
