package slurm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A sharedLimit caps what several jobs have running at once. Its reason normally clears as other jobs end, but is
// the same for a task that exceeds the limit alone, such as one with a GPU under an account that may have none.
type sharedLimit struct {
	reason *regexp.Regexp
	// owner is "qos" or "account", and field is the limit's name for sacctmgr.
	owner, field string
}

// The first of sharedLimits that matches a reason's letters counts.
var sharedLimits = []sharedLimit{
	{re(`^qosgrpjobs`), "qos", "GrpJobs"},
	{re(`^qosgrp.*runmin`), "qos", "GrpTRESRunMins"},
	{re(`^qosgrp`), "qos", "GrpTRES"},
	{re(`^qosmaxjobsperuser`), "qos", "MaxJobsPU"},
	{re(`^qosmax.*peruser`), "qos", "MaxTRESPU"},
	{re(`^max.*runminsperuser`), "qos", "MaxTRESRunMinsPU"},
	{re(`^max.*runminsperaccount`), "qos", "MaxTRESRunMinsPA"},
	{re(`^maxjobsperaccount`), "qos", "MaxJobsPA"},
	{re(`^max.*peraccount`), "qos", "MaxTRESPA"},
	{re(`^assocmaxjobs`), "account", "MaxJobs"},
	{re(`^assocgrpjobs`), "account", "GrpJobs"},
	{re(`^assocgrp.*runmin`), "account", "GrpTRESRunMins"},
	{re(`^assocgrp`), "account", "GrpTRES"},
}

// remedyForLimit is remedyFor for a task that waits for a shared limit which it exceeds alone.
// It is empty otherwise, and where Slurm does not show the limit.
func remedyForLimit(ctx context.Context, task TaskState) string {
	reason := letters(task.Reason)
	i := slices.IndexFunc(sharedLimits, func(l sharedLimit) bool { return l.reason.MatchString(reason) })
	if i < 0 {
		return ""
	}
	limit := sharedLimits[i]
	job := show(ctx, task.Cluster, "job", task.ID())
	if strings.Contains(job["Partition"], ",") {
		return "" // each may have limits of its own
	}
	asked := parseAmounts(cmp.Or(job["ReqTRES"], job["TRES"]) + ",jobs=1")
	scale := 1.0
	if strings.Contains(limit.field, "RunMins") {
		timeLimit, _ := ParseTime(job["TimeLimit"])
		scale = timeLimit.Minutes()
	}
	allowed := limit.ofAccount
	if limit.owner == "qos" {
		allowed = limit.ofQOS
	}
	most := allowed(ctx, task.Cluster, job)
	for _, resource := range slices.Sorted(maps.Keys(most)) {
		if scale*asked[resource] > most[resource] {
			return limit.remedy(resource, most[resource])
		}
	}
	if mostCPUs, set := most["cpu"]; set && scale*asked["node"]*wholeNodeCPUs(ctx, task.Cluster, job) > mostCPUs {
		return fmt.Sprintf("one task's whole nodes exceed its %s's %s of cpu=%.0f. Plan again with another --%s, "+
			"or on shared nodes: with another --partition or no --exclusive",
			limit.ownerName(), limit.field, mostCPUs, limit.owner)
	}
	return ""
}

// wholeNodeCPUs is the least that a job is charged for each node if it gets them whole, and otherwise 0.
// Its ReqTRES has only the CPUs that it names.
func wholeNodeCPUs(ctx context.Context, cluster string, job map[string]string) float64 {
	// Releases without the key Exclusive say the same by OverSubscribe=NO.
	mode := job["Exclusive"]
	if mode != "NODE" && mode != "TOPO" && (mode != "" || job["OverSubscribe"] != "NO") {
		return 0
	}
	return float64(fewestCPUs(slices.DeleteFunc(showAll(ctx, cluster, "nodes"), func(node map[string]string) bool {
		return !slices.Contains(splitList(node["Partitions"]), job["Partition"])
	})))
}

func (l sharedLimit) ownerName() string { return strings.Replace(l.owner, "qos", "QOS", 1) }

func (l sharedLimit) remedy(resource string, most float64) string {
	change := "less " + flagFor(resource) + " or another --" + l.owner
	switch {
	case most == 0:
		change = "another --" + l.owner
	case strings.Contains(l.field, "RunMins"):
		change = "a shorter --time, " + change
	}
	unit := ""
	if resource == "mem" {
		unit = "M"
	}
	return fmt.Sprintf("one task alone exceeds its %s's %s of %s=%.0f%s. Plan again with %s",
		l.ownerName(), l.field, resource, most, unit, change)
}

// ofQOS reads the limit from the job's QOS and its partition's, which overrides that.
func (l sharedLimit) ofQOS(ctx context.Context, cluster string, job map[string]string) map[string]float64 {
	rows, _ := query(ctx, "sacctmgr", "--noheader", "--parsable2", "show", "qos", "format=Name,"+l.field)
	most := map[string]float64{}
	for _, qos := range []string{job["QOS"], show(ctx, cluster, "partition", job["Partition"])["QoS"]} {
		for _, row := range rows {
			if len(row) == 2 && row[0] == qos {
				maps.Copy(most, parseAmounts(row[1]))
			}
		}
	}
	return most
}

// ofAccount takes the least of the limits of the user, their account and the accounts above it.
func (l sharedLimit) ofAccount(ctx context.Context, cluster string, job map[string]string) map[string]float64 {
	user, _, _ := strings.Cut(job["UserId"], "(")
	cluster = clusterName(ctx, cluster)
	most := map[string]float64{}
	seen := map[string]bool{"": true}
	for account := job["Account"]; !seen[account]; user = "" {
		seen[account] = true
		rows, _ := query(ctx, "sacctmgr", "--noheader", "--parsable2", "show", "associations",
			"cluster="+cluster, "account="+account, "format=User,Partition,ParentName,"+l.field)
		for _, row := range rows {
			if len(row) < 4 || row[0] != "" && row[0] != user || row[1] != "" && row[1] != job["Partition"] {
				continue
			}
			account = cmp.Or(row[2], account)
			if row[0] == "" && !strings.HasPrefix(l.field, "Grp") {
				continue // only a default, which the user's own row has unless it overrides it
			}
			for resource, amount := range parseAmounts(row[3]) {
				if least, known := most[resource]; !known || amount < least {
					most[resource] = amount
				}
			}
		}
	}
	return most
}

var amountForm = regexp.MustCompile(`^(?:(.+)=)?([\d.]+)([KMGTP]?)$`)

// parseAmounts reads a list such as cpu=2,mem=1.50G. Memory comes in megabytes, and a bare number counts jobs.
func parseAmounts(list string) map[string]float64 {
	amounts := map[string]float64{}
	for item := range strings.SplitSeq(list, ",") {
		parts := amountForm.FindStringSubmatch(item)
		if parts == nil {
			continue
		}
		resource, unit := cmp.Or(parts[1], "jobs"), parts[3]
		amount, _ := strconv.ParseFloat(parts[2], 64)
		if unit != "" {
			amount *= math.Pow(1024, float64(1+strings.Index("KMGTP", unit)))
		}
		if unit != "" && resource == "mem" {
			amount /= 1 << 20
		}
		amounts[resource] = amount
	}
	return amounts
}
