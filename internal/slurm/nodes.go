package slurm

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// A Node is a job's part of one machine.
type Node struct {
	Name string
	CPUs int
	// Own says that this process runs there.
	Own bool
}

// AllocatedNodes lists the nodes of the job that this process runs in, and none outside a job.
func AllocatedNodes(ctx context.Context) ([]Node, error) {
	list := os.Getenv("SLURM_JOB_NODELIST")
	if list == "" {
		return nil, nil
	}
	names, err := query(ctx, "scontrol", "show", "hostnames", list)
	if err != nil {
		return nil, err
	}
	counts := os.Getenv("SLURM_JOB_CPUS_PER_NODE")
	cpus := expandCounts(counts)
	if len(cpus) != len(names) {
		return nil, fmt.Errorf("SLURM_JOB_CPUS_PER_NODE is %q, which does not fit the nodes %s", counts, list)
	}
	nodes := make([]Node, len(names))
	for i, name := range names {
		nodes[i] = Node{Name: name[0], CPUs: cpus[i], Own: name[0] == os.Getenv("SLURMD_NODENAME")}
	}
	return nodes, nil
}

var repeatedCount = regexp.MustCompile(`^(\d+)(?:\(x(\d+)\))?$`)

// expandCounts reads a list such as "4(x2),8".
func expandCounts(text string) (counts []int) {
	for item := range strings.SplitSeq(text, ",") {
		parts := repeatedCount.FindStringSubmatch(item)
		if parts == nil {
			return nil
		}
		count, _ := strconv.Atoi(parts[1])
		times, _ := strconv.Atoi(parts[2])
		for range max(times, 1) {
			counts = append(counts, count)
		}
	}
	return counts
}

// Step returns the command line that runs a command once on the node, with all its CPUs and our standard streams.
func (n Node) Step(command ...string) []string {
	return append([]string{
		"srun", "--job-name=evaluations", "--nodes=1", "--ntasks=1", "--nodelist=" + n.Name,
		"--cpus-per-task=" + strconv.Itoa(n.CPUs), "--mpi=none", "--export=ALL", "--quiet",
		// The step holds none of them for itself, so a user's wrapper can start steps too.
		"--overlap",
	}, command...)
}
