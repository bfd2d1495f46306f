package slurm

import (
	"cmp"
	"context"
	"os/user"
	"slices"
	"strings"
)

// accounts are the user's associations on one cluster and the qualities of service, with their limits.
type accounts struct {
	associations []association
	qos          map[string]qos
}

type association struct {
	account, partition, defaultQOS string
	isDefault                      bool
	limits                         []limit
}

type qos struct {
	flags  []string
	limits []limit
}

// A limitColumn is a limit on several resources, as sacctmgr names it.
type limitColumn struct {
	name           string
	perNode, least bool
}

var (
	associationColumns = []limitColumn{{name: "MaxTRES"}, {name: "MaxTRESPerNode", perNode: true}, {name: "GrpTRES"}}
	qosColumns         = append(slices.Clone(associationColumns),
		limitColumn{name: "MaxTRESPU"}, limitColumn{name: "MaxTRESPA"}, limitColumn{name: "MinTRES", least: true})
)

// queryAccounts leaves out what the accounts do not show to this user.
func queryAccounts(ctx context.Context, cluster string) (a accounts) {
	current, err := user.Current()
	if err != nil {
		return a
	}
	fields := []string{"Cluster", "DefaultAccount", "Account", "Partition", "DefaultQOS", "QOS"}
	for _, row := range queryLimits(ctx, fields, associationColumns, "user", current.Username, "withassoc") {
		if row[0] != cluster {
			continue
		}
		found := association{account: row[2], partition: row[3], defaultQOS: row[4], isDefault: row[1] == row[2]}
		if allowed := splitList(row[5]); found.defaultQOS == "" && len(allowed) == 1 {
			found.defaultQOS = allowed[0]
		}
		found.limits = readLimits("account "+found.account, row[len(fields):], associationColumns)
		a.associations = append(a.associations, found)
	}
	a.qos = map[string]qos{}
	for _, row := range queryLimits(ctx, []string{"Name", "Flags"}, qosColumns, "qos") {
		a.qos[row[0]] = qos{flags: splitList(row[1]), limits: readLimits("QOS "+row[0], row[2:], qosColumns)}
	}
	return a
}

// queryLimits returns rows of those fields, then the longest time, then the columns.
func queryLimits(ctx context.Context, fields []string, columns []limitColumn, what ...string) [][]string {
	fields = append(slices.Clone(fields), "MaxWall")
	for _, column := range columns {
		fields = append(fields, column.name)
	}
	format := "format=" + strings.Join(fields, ",")
	args := slices.Concat([]string{"--noheader", "--parsable2", "show"}, what, []string{format})
	rows, _ := query(ctx, "sacctmgr", args...)
	return slices.DeleteFunc(rows, func(row []string) bool { return len(row) != len(fields) })
}

func readLimits(owner string, row []string, columns []limitColumn) (limits []limit) {
	if amount := parseMinutes(row[0]); amount > 0 {
		limits = append(limits, limit{resource: minutes, amount: amount, name: "MaxWall", owner: owner})
	}
	for i, column := range columns {
		amounts := parseAmounts(row[i+1])
		for _, of := range []resource{nodes, cpus, megabytes, gpus} {
			if amount, set := amounts[string(of)]; set {
				limits = append(limits, limit{
					resource: of, perNode: column.perNode, least: column.least,
					amount: int(amount), name: column.name, owner: owner,
				})
			}
		}
	}
	return limits
}

// partitionOverrides are the flags with which a QOS lifts a limit of the partition's.
var partitionOverrides = map[string]string{
	"MaxTime": "PartitionTimeLimit", "MaxNodes": "PartitionMaxNodes", "MinNodes": "PartitionMinNodes",
}

// addLimits gives a partition the limits that a job there has under that account and QOS, each empty for the default.
func (a accounts) addLimits(p *Partition, account, qosName string) {
	var own association
	for _, candidate := range a.associations {
		named := strings.EqualFold(candidate.account, account) || account == "" && candidate.isDefault
		if named && (candidate.partition == p.Name || candidate.partition == "" && own.partition == "") {
			own = candidate
		}
	}
	first, second := a.qos[p.qos], a.qos[strings.ToLower(cmp.Or(qosName, own.defaultQOS, "normal"))]
	p.limits = slices.DeleteFunc(p.limits, func(l limit) bool {
		return slices.Contains(second.flags, partitionOverrides[l.name])
	})
	if slices.Contains(second.flags, "OverPartQOS") {
		first, second = second, first
	}
	// Of each limit, the first that is set counts.
	for _, l := range slices.Concat(first.limits, second.limits, own.limits) {
		isSame := func(set limit) bool { return set.name == l.name && set.resource == l.resource }
		if !slices.ContainsFunc(p.limits, isSame) {
			p.limits = append(p.limits, l)
		}
	}
}
