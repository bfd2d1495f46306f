package slurm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// Machine is the name that Linux and Slurm give to one of Go's architectures.
func Machine(goarch string) string {
	return cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[goarch], goarch)
}

// goarchOf is the inverse of Machine.
func goarchOf(machine string) string {
	return cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[machine], machine)
}

// CheckArchitectures refuses a job that Slurm may put on a node for whose architecture there is no build:
// neither this one nor one of the others. Nodes that have not told theirs pass, as do all where Slurm does not answer.
func (r *JobRequest) CheckArchitectures(ctx context.Context, others Builds) error {
	built := slices.Sorted(maps.Keys(others))
	if own := Machine(runtime.GOARCH); others[own] == "" {
		built = append(built, own)
	}
	var served, unserved []string
	var machine string
	partitions := map[string][]string{}
	for _, p := range r.Partitions() {
		partitions[p.Cluster] = append(partitions[p.Cluster], p.Name)
	}
	for _, cluster := range slices.Sorted(maps.Keys(partitions)) {
		for _, node := range r.eligibleNodes(ctx, cluster, partitions[cluster]) {
			if arch := node["Arch"]; slices.Contains(built, arch) {
				served = append(served, node["NodeName"])
			} else if arch != "" {
				unserved = append(unserved, node["NodeName"])
				machine = arch
			}
		}
	}
	if len(unserved) == 0 {
		return nil
	}
	list := strings.Join(unserved, ",")
	if rows, _ := query(ctx, "scontrol", "show", "hostlist", list); len(rows) == 1 {
		list = rows[0][0]
	}
	avoid := "choose another --partition"
	if len(served) > 0 {
		avoid = fmt.Sprintf("keep the job off them with --extra='--exclude=%s'", list)
	}
	return fmt.Errorf("the job may be put on nodes that are %s (%s), and this msnsweep is built for %s; "+
		"name a build for them with --binary (CGO_ENABLED=0 GOOS=linux GOARCH=%s go build makes one), or %s",
		machine, list, strings.Join(built, " and "), goarchOf(machine), avoid)
}

// eligibleNodes returns scontrol's records of the nodes in those partitions that the job's options leave it.
func (r *JobRequest) eligibleNodes(ctx context.Context, cluster string, partitions []string) []map[string]string {
	var nodes []map[string]string
	constraint := r.value("constraint", "")
	excluded := hostNames(ctx, r.value("exclude", ""))
	listed := hostNames(ctx, r.value("nodelist", ""))
	if len(listed) < r.nodesAsked() {
		listed = nil // Slurm adds others
	}
	if name := r.value("reservation", ""); name != "" && len(listed) == 0 {
		listed = hostNames(ctx, show(ctx, cluster, "reservation", name)["Nodes"])
	}
	for _, node := range showAll(ctx, cluster, "nodes") {
		name := node["NodeName"]
		inPartition := slices.ContainsFunc(strings.Split(node["Partitions"], ","),
			func(partition string) bool { return slices.Contains(partitions, partition) })
		isAllowed := !excluded[name] && (len(listed) == 0 || listed[name])
		features := strings.Split(node["AvailableFeatures"], ",")
		if inPartition && isAllowed && satisfies(features, constraint) && r.hasGPUs(node["Gres"]) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// gpuRequest matches a request for GPUs as --gres takes it, and holds their type if one is named.
var gpuRequest = regexp.MustCompile(`(?:^|[,:/])gpu(?::(\d*[^\d:,][^:,]*))?(?:[:,]|$)`)

// hasGPUs says that a node with those generic resources has the kind of GPU that the job asks for, if any.
func (r *JobRequest) hasGPUs(gres string) bool {
	request := r.value("gres", r.Gres)
	if count, found := r.Option("gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket"); found {
		request = "gpu:" + count
	}
	wanted := gpuRequest.FindStringSubmatch(request)
	return wanted == nil || strings.Contains(","+gres, strings.TrimSuffix(",gpu:"+wanted[1], ":")+":")
}

// hostNames expands a list such as n[1-3],g1 into a set.
func hostNames(ctx context.Context, list string) map[string]bool {
	if list == "" {
		return nil
	}
	rows, _ := query(ctx, "scontrol", "show", "hostnames", list)
	names := map[string]bool{}
	for _, row := range rows {
		names[row[0]] = true
	}
	return names
}

var (
	constraintToken = regexp.MustCompile(`[&|,!()\[\]]|[^&|,!()\[\]]+`)
	featureCount    = regexp.MustCompile(`\*\d+`)
)

// satisfies says that a node with those features can be one of a job's under a --constraint.
func satisfies(features []string, constraint string) bool {
	if constraint == "" {
		return true
	}
	tokens := constraintToken.FindAllString(featureCount.ReplaceAllString(constraint, ""), -1)
	// With counts, as in [a*1&b*2], each node serves one of the parts.
	isShared := strings.Contains(constraint, "*")
	var expression func() bool
	// Slurm goes from left to right, and gives no operator precedence.
	expression = func() bool {
		holds, isOr, isNegated := true, false, false
		for len(tokens) > 0 {
			token := tokens[0]
			tokens = tokens[1:]
			var term bool
			switch token {
			case ")", "]":
				return holds
			case "|", "&", ",":
				isOr = token == "|" || isShared
				continue
			case "!":
				isNegated = true
				continue
			case "(", "[":
				term = expression()
			default:
				term = slices.Contains(features, token)
			}
			if isOr {
				holds = holds || term != isNegated
			} else {
				holds = holds && term != isNegated
			}
			isNegated = false
		}
		return holds
	}
	return expression()
}
