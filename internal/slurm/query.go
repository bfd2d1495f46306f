package slurm

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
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

// queryOn is query for the clusters in a list, or for the local one if that is empty.
func queryOn(ctx context.Context, clusters, program string, args ...string) ([][]string, error) {
	if clusters != "" {
		args = append([]string{"--clusters=" + clusters}, args...)
	}
	return query(ctx, program, args...)
}

// ClustersInEnvironment lists the clusters that the user's variables send jobs to.
func ClustersInEnvironment() string {
	return cmp.Or(os.Getenv("SBATCH_CLUSTERS"), os.Getenv(clustersVariable))
}

// clusterName looks up the name of the local cluster, for which an empty one stands.
func clusterName(ctx context.Context, cluster string) string {
	if cluster != "" {
		return cluster
	}
	return queryConfig(ctx, "")["ClusterName"]
}

// SameCluster says that two values of --clusters name one and the same cluster.
func SameCluster(ctx context.Context, a, b string) bool {
	return a == b || clusterName(ctx, a) == clusterName(ctx, b)
}

// show returns what scontrol says of one job or partition, by key. It is empty where Slurm does not answer.
func show(ctx context.Context, cluster, kind, name string) map[string]string {
	rows, _ := queryOn(ctx, cluster, "scontrol", "show", kind, name)
	return parseRecord(rows)
}

// showAll is show for all of a kind, hidden ones too.
func showAll(ctx context.Context, cluster, kind string) (records []map[string]string) {
	rows, _ := queryOn(ctx, cluster, "scontrol", "--all", "--oneliner", "show", kind)
	for i := range rows {
		records = append(records, parseRecord(rows[i:i+1]))
	}
	return records
}

// parseRecord reads scontrol's KEY=VALUE pairs. A log's path has a line to itself, and may have blanks.
func parseRecord(rows [][]string) map[string]string {
	record := map[string]string{}
	for _, row := range rows {
		pairs := []string{strings.Join(row, "|")}
		if !strings.HasPrefix(row[0], "Std") {
			pairs = strings.Fields(pairs[0])
		}
		for _, pair := range pairs {
			// Free text such as a comment comes late, and must not pass for a key.
			if key, value, _ := strings.Cut(pair, "="); record[key] == "" {
				record[key] = value
			}
		}
	}
	return record
}
