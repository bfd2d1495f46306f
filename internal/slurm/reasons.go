package slurm

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// neverClears has the pending reasons that last until a person acts, with the cause and what to change. Each pattern
// is matched against the reason's letters in lower case, since releases differ in case, blanks and underscores.
// The first match counts. %s stands for the flag of the resource that the reason names.
//
// All other reasons clear as jobs end or time passes, as do the limits on what a user, an account or a QOS
// has running at once, unless one task alone exceeds them: see limits.go.
var neverClears = []struct {
	pattern *regexp.Regexp
	remedy  string
}{
	{re(`^jobheldadmin`), "an administrator holds it. Ask them to release it, or plan again"},
	{re(`(launch|retrieval).*held|^jobholdmaxrequeue|^burstbufferoperation`),
		"Slurm has held it after failed starts. Release it with `scontrol release`, or plan again"},
	{re(`^jobheld|held(state)?$`), "it is held. Release it with `scontrol release`, or plan again without a hold"},
	{re(`^dependencyneversatisfied`), "a job that it depends on has not ended as required. " +
		"Plan again with no such --dependency in --extra"},
	{re(`^deadline`),
		"it cannot end by its deadline. Plan again with a shorter --time, or a later --deadline in --extra"},
	{re(`^reservation(.*deleted|invalid)|notpermittedtousethisreservation`),
		"its reservation is gone or closed to it. Plan again with no such --reservation in --extra"},

	{re(`^invalidaccount`), "its account is not valid. Plan again with another --account"},
	{re(`^invalidqos`), "its QOS is not valid. Plan again with another --qos"},
	{re(`^accountnotallowed|accountnotpermitted`),
		"its partition is closed to its account. Plan again with another --account or --partition"},
	{re(`^qosnotallowed|qosnotpermitted`),
		"its partition is closed to its QOS. Plan again with another --qos or --partition"},
	{re(`permittedtousethispartition`), "its partition is closed to you. Plan again with another --partition"},

	{re(`^partition(down|inactive)`),
		"an administrator has stopped its partition. Plan again with another --partition"},
	{re(`^partitiontimelimit`),
		"it asks for more time than its partition allows. Plan again with a shorter --time or another --partition"},
	{re(`^partition(nodelimit|minnodes|maxnodes)`),
		"its partition cannot give that number of nodes. Plan again with other --nodes or another --partition"},
	{re(`^maxmemperlimit`), "it asks for more memory than its partition allows a CPU or a node. " +
		"Plan again with less --mem, more --cpus or another --partition"},
	{re(`^partitionconfig`), "no node of its partition has all that it asks for, or the partition is closed to it. " +
		"Plan again with less --cpus, --mem or --gres, or another --partition, --account or --qos"},
	{re(`^badconstraints`), "no node of its partition has all that it asks for. " +
		"Plan again with less --cpus, --mem or --gres, another --constraint in --extra, or another --partition"},
	{re(`^nodedown|^reqnodenotavailunavailablenodes.`), nodesOutOfService},

	{re(`^qosmin`), "it asks for less than its QOS demands. Plan again with more %s or another --qos"},
	{re(`^qos(maxwall|timelimit)`),
		"it asks for more time than its QOS allows. Plan again with a shorter --time or another --qos"},
	{re(`^assoc(maxwall|iationtimelimit)`),
		"it asks for more time than its account allows. Plan again with a shorter --time or another --account"},
	{re(`^qosmax.*min(ute)?sperjob`), "its resources times its time limit exceed what its QOS allows a job. " +
		"Plan again with a shorter --time, less %s or another --qos"},
	{re(`^assocmax.*min(ute)?sperjob`), "its resources times its time limit exceed what its account allows a job. " +
		"Plan again with a shorter --time, less %s or another --account"},
	{re(`^qosmax.*per(job|node)`), "it asks for more than its QOS allows. Plan again with less %s or another --qos"},
	{re(`^assocmax.*per(job|node)`),
		"it asks for more than its account allows. Plan again with less %s or another --account"},

	// Minutes of running jobs come back as those end. The other allowances count past jobs too.
	{re(`runmin`), ""},
	{re(`^qosgrp(wall|.*min(ute)?s)`), "its QOS has too little of its allowance left. " +
		"Ask for more, or plan again with a shorter --time or another --qos"},
	{re(`^assocgrp(wall|.*min(ute)?s)`), "its account has too little of its allowance left. " +
		"Ask for more, or plan again with a shorter --time or another --account"},
}

const nodesOutOfService = "nodes that it needs are out of service. " +
	"Plan again with another --partition, or another --nodelist or --constraint in --extra"

var re = regexp.MustCompile

var notALetter = regexp.MustCompile(`[^a-z]+`)

func letters(reason string) string { return notALetter.ReplaceAllString(strings.ToLower(reason), "") }

// remedyFor says why a pending reason will not clear and what to change. It is empty if the reason may clear.
func remedyFor(reason string) string {
	reason = letters(reason)
	for _, known := range neverClears {
		if known.pattern.MatchString(reason) {
			return strings.Replace(known.remedy, "%s", flagFor(reason), 1)
		}
	}
	return ""
}

var (
	nodesDownOrReserved = re(`^nodesrequired|^reqnodenotavail(maybereserved|$)`)
	downOrDrained       = re(`^(down|drain|fail|inval)`)
)

// remedyForNodes is remedyFor where Slurm leaves open whether a task's nodes are in use by others or out of service.
func remedyForNodes(ctx context.Context, task TaskState) string {
	if !nodesDownOrReserved.MatchString(letters(task.Reason)) {
		return ""
	}
	job := show(ctx, task.Cluster, "job", task.ID())
	args := []string{"--noheader", "--partition=" + job["Partition"], "--format=%T"}
	if nodes := job["ReqNodeList"]; nodes != "(null)" {
		args = append(args, "--nodes="+nodes)
	}
	rows, _ := queryOn(ctx, task.Cluster, "sinfo", args...)
	rows = slices.DeleteFunc(rows, func(row []string) bool { return strings.HasPrefix(row[0], clusterHeading) })
	inService := func(row []string) bool { return !downOrDrained.MatchString(row[0]) }
	if len(rows) == 0 || slices.ContainsFunc(rows, inService) {
		return ""
	}
	return nodesOutOfService
}

// flagFor names the flag of `plan` that sets the resource in a reason's letters, or in a name such as gres/gpu.
func flagFor(resource string) string {
	resource = strings.TrimSuffix(resource, "pernode")
	for _, known := range [][2]string{
		{"gres", "--gres"}, {"lic", "--licenses in --extra"}, {"bb", "--bb in --extra"},
		{"cpu", "--cpus"}, {"mem", "--mem"}, {"node", "--nodes"},
	} {
		if strings.Contains(resource, known[0]) {
			return known[1]
		}
	}
	return "--cpus, --mem or --gres" // billing and energy follow from them
}
