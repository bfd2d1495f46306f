package slurm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"msnsweep/internal/words"
)

// A resource is something that a site limits, by its name in Slurm's accounts.
type resource string

const (
	minutes   resource = "time"
	nodes     resource = "node"
	cpus      resource = "cpu"
	megabytes resource = "mem"
	gpus      resource = "gres/gpu"
)

func (r resource) format(amount int) string {
	switch r {
	case minutes:
		return FormatTime(time.Duration(amount) * time.Minute)
	case megabytes:
		return fmt.Sprintf("%dM of memory", amount)
	}
	return words.Count(amount, map[resource]string{nodes: "node", cpus: "CPU", gpus: "GPU"}[r])
}

func parseMinutes(text string) int {
	limit, _ := ParseTime(text)
	return int(math.Ceil(limit.Minutes()))
}

// A limit is one that a single job can break. Unless the site says otherwise, sbatch takes
// such a job, with --test-only too, and the job then waits for ever.
type limit struct {
	resource       resource
	amount         int
	perNode, least bool
	// name is Slurm's. owner is a QOS or an account, and empty for a partition's own limit.
	name, owner string
}

// addLimit takes an amount of 0 for no limit.
func (p *Partition) addLimit(l limit) {
	if l.amount > 0 {
		p.limits = append(p.limits, l)
	}
}

// bounds returns the least and the most that a job with so many nodes may ask for on each. 0 stands for none.
func (p Partition) bounds(of resource, nodeCount int) (least, most int) {
	for _, l := range p.limits {
		if l.resource != of {
			continue
		}
		shares := nodeCount
		if l.perNode || of == minutes || of == nodes {
			shares = 1
		}
		if l.least {
			least = max(least, (l.amount+shares-1)/shares)
		} else {
			most = lowest(most, l.amount/shares)
		}
	}
	return least, most
}

// largest is the most of a resource that any of the partition's nodes has, or 0 if that is not known.
func (p Partition) largest(of resource) (amount int) {
	for _, group := range p.Nodes {
		amount = max(amount, group.amount(of))
	}
	return amount
}

func (g NodeGroup) amount(of resource) int {
	return map[resource]int{cpus: g.CPUs, megabytes: g.Megabytes, gpus: g.GPUs}[of]
}

// clamp moves a default into what the job's partitions allow. Slurm may demand that it suit all of them.
func (r *JobRequest) clamp(of resource, amount int) int {
	for _, p := range r.Partitions() {
		least, most := p.bounds(of, r.Nodes)
		amount = lowest(max(amount, least), lowest(most, p.largest(of)))
	}
	return amount
}

// asked is how much of each resource the job asks for, on each node where that applies. What is not known is absent.
func (r *JobRequest) asked() map[resource]int {
	asked := map[resource]int{gpus: r.gpusAsked()}
	known := func(of resource, amount int) {
		if amount > 0 {
			asked[of] = amount
		}
	}
	known(minutes, parseMinutes(r.value("time-min", r.value("time", r.Time))))
	known(cpus, r.cpusAsked())
	if r.said("nodes") || r.open("nodes") {
		known(nodes, r.nodesAsked())
	}
	known(megabytes, parseMegabytes(r.value("mem", r.Mem))+
		parseMegabytes(r.value("mem-per-cpu", ""))*asked[cpus]+parseMegabytes(r.value("mem-per-gpu", ""))*asked[gpus])
	return asked
}

// nodesAsked is the least of a range.
func (r *JobRequest) nodesAsked() int { return max(r.count("nodes"), r.Nodes, 1) }

// brokenLimit describes a limit that the job breaks in a partition. It is empty if there is none.
func (r *JobRequest) brokenLimit(p Partition) string {
	asked := r.asked()
	for _, l := range p.limits {
		amount, known := asked[l.resource]
		if !l.perNode && l.resource != minutes && l.resource != nodes {
			amount *= r.nodesAsked()
		}
		verb, broken := "allows", amount > l.amount
		if l.least {
			// Slurm may give more than was asked for: whole nodes, or the most of a range.
			mayGetMore := r.wholeNodes()
			if l.resource == nodes {
				mayGetMore = strings.Contains(r.value("nodes", ""), "-")
			}
			verb, broken = "demands", amount < l.amount && !mayGetMore
		}
		if known && broken {
			return fmt.Sprintf("it asks for %s, and %s %s %s (%s)",
				l.resource.format(amount), cmp.Or(l.owner, p.String()), verb, l.resource.format(l.amount), l.name)
		}
	}
	return ""
}

// brokenByWholeNodes is brokenLimit for the CPUs of whole nodes, which an account or a QOS counts in full.
func (r *JobRequest) brokenByWholeNodes(ctx context.Context, p Partition) string {
	p.limits = slices.DeleteFunc(slices.Clone(p.limits), func(l limit) bool {
		return l.resource != cpus || l.least || l.owner == ""
	})
	if len(p.limits) == 0 || !p.WholeNodes && !r.wholeNodes() {
		return ""
	}
	perNode := fewestCPUs(r.eligibleNodes(ctx, p.Cluster, []string{p.Name}))
	for _, l := range p.limits {
		given := perNode
		if !l.perNode {
			given *= r.nodesAsked()
		}
		if given > l.amount {
			return fmt.Sprintf("it gets whole nodes with %s, and %s allows %s (%s)",
				cpus.format(given), l.owner, cpus.format(l.amount), l.name)
		}
	}
	return ""
}

// fewestCPUs is what the smallest of scontrol's nodes gives to jobs, or 0 if that is not known.
func fewestCPUs(nodes []map[string]string) (fewest int) {
	for _, node := range nodes {
		fewest = lowest(fewest, parseCount(node["CPUEfctv"]))
	}
	return fewest
}

// checkLimits refuses a job that breaks a limit in each of its partitions.
func (r *JobRequest) checkLimits(ctx context.Context) error {
	partitions := r.Partitions()
	var broken []string
	for _, p := range partitions {
		broken = append(broken, cmp.Or(r.brokenLimit(p), r.brokenByWholeNodes(ctx, p)))
	}
	if len(broken) == 0 || slices.Contains(broken, "") {
		return nil
	}
	reasons := strings.Join(slices.Compact(broken), "; ")
	// A site's plugin commonly picks the partition and the QOS, and a reservation has limits of its own.
	open := r.namedPartitions() == "" || r.value("qos", r.QOS) == "" && !strings.Contains(reasons, "partition ")
	if partitions[0].rewritten && open || r.said("reservation") {
		r.note("the job may never start, unless this site moves it: %s", reasons)
		return nil
	}
	return fmt.Errorf("the job would never start: %s", reasons)
}

// waitsForRepair says that some nodes are large enough for the job, but that too few of them are in service.
func (r *JobRequest) waitsForRepair() bool {
	asked := r.asked()
	found := false
	for _, p := range r.Partitions() {
		fitting, serving := 0, 0
		for _, g := range p.Nodes {
			if g.CPUs < asked[cpus] || g.GPUs < asked[gpus] || g.Megabytes < asked[megabytes] {
				continue
			}
			fitting += g.Count
			if !g.OutOfService {
				serving += g.Count
			}
		}
		if serving >= r.nodesAsked() {
			return false
		}
		found = found || fitting >= r.nodesAsked()
	}
	return found
}
