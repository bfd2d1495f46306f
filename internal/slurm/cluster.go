package slurm

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
)

// questionTime is how long all of a plan's questions about the cluster may take together.
const questionTime = 30 * time.Second

// A Cluster is what Slurm says of itself, or of all the clusters that a job may go to.
// It is empty where Slurm does not answer.
type Cluster struct {
	Partitions []Partition
	// MaxTasks is the most tasks that an array may have, or 0 if Slurm does not say.
	MaxTasks int
	// Version is that of the oldest controller.
	Version string
	// silent says that Slurm is installed, but that its controller gave no answer.
	silent bool
}

// A Partition is what planning needs to know of one.
type Partition struct {
	Name string
	// Cluster is empty for the local one.
	Cluster string
	// State is "up", "down" (jobs wait), "drain" or "inactive" (jobs are refused).
	State           string
	Default, Hidden bool
	// WholeNodes says that every job gets its nodes to itself.
	WholeNodes bool
	Nodes      []NodeGroup

	defaultTime time.Duration
	// memoryPerCPU is the most megabytes for each CPU, or 0.
	memoryPerCPU int
	qos          string
	limits       []limit
	// rewritten says that a plugin of the site's may change a job, and so send it under other limits.
	rewritten bool
}

// A NodeGroup is those of a partition's nodes that are alike.
type NodeGroup struct {
	Count, CPUs, GPUs int
	// Megabytes is 0 where the site has not stated the nodes' memory.
	Megabytes    int
	OutOfService bool
}

func (p Partition) takesJobs() bool { return p.State == "up" || p.State == "down" }

func (p Partition) hasGPUs() bool {
	return slices.ContainsFunc(p.Nodes, func(g NodeGroup) bool { return g.GPUs > 0 })
}

// QueryCluster asks Slurm for the partitions and limits that bear on a job with those settings.
func QueryCluster(ctx context.Context, s Settings) Cluster {
	ctx, cancel := context.WithTimeout(ctx, questionTime)
	defer cancel()
	partitions, err := queryPartitions(ctx, s.Clusters())
	if err != nil {
		return Cluster{silent: unanswered.MatchString(err.Error()) && !strings.Contains(err.Error(), "configuration")}
	}
	c := Cluster{Partitions: partitions}
	var names []string
	for _, p := range partitions {
		if !slices.Contains(names, p.Cluster) {
			names = append(names, p.Cluster)
			c.describe(ctx, p.Cluster, s)
		}
	}
	return c
}

var (
	outOfService = regexp.MustCompile(`^(down|drain|fail|maint|inval|unknown|future|reboot)|[*$]$`)
	// socketList follows a generic resource in sinfo's output, as in gpu:a100:4(S:0,1).
	socketList = regexp.MustCompile(`\([^)]*\)`)
)

func queryPartitions(ctx context.Context, clusters string) (all []Partition, err error) {
	rows, err := queryOn(ctx, clusters, "sinfo", "--noheader", "--all", "--exact",
		"--format=%P|%a|%l|%c|%G|%D|%m|%T|%V")
	for _, row := range rows {
		if len(row) < 5 {
			continue
		}
		row = append(row, make([]string, 4)...)
		p := Partition{State: row[1]}
		p.Name, p.Default = strings.CutSuffix(row[0], "*")
		if clusters != "" {
			p.Cluster = row[8]
		}
		i := slices.IndexFunc(all, func(q Partition) bool { return q.Name == p.Name && q.Cluster == p.Cluster })
		if i < 0 {
			p.addLimit(limit{resource: minutes, amount: parseMinutes(row[2]), name: "MaxTime"})
			i = len(all)
			all = append(all, p)
		}
		group := NodeGroup{
			Count: parseCount(row[5]), CPUs: parseCount(row[3]), OutOfService: outOfService.MatchString(row[7]),
			GPUs: gresCount(splitList(socketList.ReplaceAllString(row[4], ""))),
		}
		if megabytes := parseCount(row[6]); megabytes > 1 { // RealMemory is 1 unless it is set
			group.Megabytes = megabytes
		}
		if group.CPUs > 0 {
			all[i].Nodes = append(all[i].Nodes, group)
		}
	}
	return all, err
}

var maxArrayTasks = regexp.MustCompile(`\bmax_array_tasks=(\d+)`)

// describe adds what one cluster's controller and accounts say of its partitions.
func (c *Cluster) describe(ctx context.Context, cluster string, s Settings) {
	config := queryConfig(ctx, cluster)
	c.MaxTasks = lowest(c.MaxTasks, parseCount(config["MaxArraySize"]))
	if found := maxArrayTasks.FindStringSubmatch(config["SchedulerParameters"]); found != nil {
		c.MaxTasks = lowest(c.MaxTasks, parseCount(found[1]))
	}
	c.Version = lowest(c.Version, config["SLURM_VERSION"])
	var accounts accounts
	if enforced := config["AccountingStorageEnforce"]; strings.Contains(enforced, "limits") {
		accounts = queryAccounts(ctx, config["ClusterName"])
	}
	details := queryPartitionDetails(ctx, cluster)
	for i := range c.Partitions {
		if p := &c.Partitions[i]; p.Cluster == cluster {
			p.describe(details[p.Name], config)
			accounts.addLimits(p, s.value("account", s.Account), s.value("qos", s.QOS))
		}
	}
}

func (p *Partition) describe(details, config map[string]string) {
	p.Hidden = details["Hidden"] == "YES"
	p.WholeNodes = details["OverSubscribe"] == "EXCLUSIVE" || details["Exclusive"] == "NODE" ||
		details["Exclusive"] == "TOPO" || config["SelectType"] == "select/linear"
	p.defaultTime, _ = ParseTime(details["DefaultTime"])
	p.qos = details["QoS"]
	p.rewritten = config["JobSubmitPlugins"] != "" && config["JobSubmitPlugins"] != "(null)"
	perNode := parseCount(details["MaxMemPerNode"])
	p.memoryPerCPU = parseCount(details["MaxMemPerCPU"])
	if perNode+p.memoryPerCPU == 0 {
		perNode, p.memoryPerCPU = parseCount(config["MaxMemPerNode"]), parseCount(config["MaxMemPerCPU"])
	}
	p.addLimit(limit{resource: megabytes, perNode: true, amount: perNode, name: "MaxMemPerNode"})
	cpusPerNode := parseCount(details["MaxCPUsPerNode"])
	p.addLimit(limit{resource: cpus, perNode: true, amount: cpusPerNode, name: "MaxCPUsPerNode"})
	p.addLimit(limit{resource: nodes, amount: parseCount(details["MaxNodes"]), name: "MaxNodes"})
	p.addLimit(limit{resource: nodes, least: true, amount: parseCount(details["MinNodes"]), name: "MinNodes"})
}

func queryConfig(ctx context.Context, cluster string) map[string]string {
	rows, _ := queryOn(ctx, cluster, "scontrol", "show", "config")
	config := map[string]string{}
	for _, row := range rows {
		name, value, _ := strings.Cut(row[0], "=")
		config[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return config
}

// queryPartitionDetails returns the settings of each partition, by its name.
func queryPartitionDetails(ctx context.Context, cluster string) map[string]map[string]string {
	rows, _ := queryOn(ctx, cluster, "scontrol", "--all", "--oneliner", "show", "partition")
	all := map[string]map[string]string{}
	for _, row := range rows {
		details := parseRecord([][]string{row})
		all[details["PartitionName"]] = details
	}
	return all
}

// lowest is the least of two values, of which the zero value stands for none.
func lowest[T cmp.Ordered](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// String names the partition for the user.
func (p Partition) String() string {
	if p.Cluster != "" {
		return "partition " + p.Name + " of cluster " + p.Cluster
	}
	return "partition " + p.Name
}
