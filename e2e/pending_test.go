package e2e

import (
	"strings"
	"testing"

	"msnsweep/internal/rig"
)

// fiveRuns selects a sweep that a task does at once.
const fiveRuns = " --algorithms de --problems easom "

// awaitAdvice waits until Slurm has looked at a job, and `status` says those words.
func (u *user) awaitAdvice(dir, words string) {
	u.Helper()
	rig.Await(u, "status to say "+words, func() bool { return strings.Contains(u.status(dir).Advice, words) })
}

func TestStatusSaysWhatToChangeForAJobThatWillNeverStart(t *testing.T) {
	t.Parallel()
	cluster := rig.SlurmAt(t, rig.Site{Accounting: true, Conf: []string{
		"PartitionName=short Nodes=n1 MaxTime=1", "PartitionName=closed Nodes=n1 State=DOWN",
	}})
	u := newUser(t, cluster)
	cases := []struct{ name, limit, flag, reason, remedy string }{
		{"least", "MinTRESPerJob=cpu=3", "--qos=least", "QOSMinCpuNotSatisfied", "more --cpus or another --qos"},
		{"node", "MaxTRESPerNode=mem=10", "--qos=node", "QOSMaxMemoryPerNode", "less --mem or another --qos"},
		{"wall", "MaxWall=1", "--qos=wall", "QOSMaxWallDurationPerJobLimit", "a shorter --time"},
		{"user", "MaxTRESPerUser=cpu=1", "--qos=user", "QOSMaxCpuPerUserLimit", "MaxTRESPU of cpu=1"},
		{"group", "GrpTRES=mem=10", "--qos=group", "QOSGrpMemLimit", "GrpTRES of mem=10M"},
		{"whole", "MaxTRESPerUser=cpu=3", "--qos=whole --exclusive", "QOSMaxCpuPerUserLimit", "whole nodes exceed"},
		{"spent", "GrpTRESMins=cpu=0", "--qos=spent", "QOSGrpCPUMinutesLimit", "too little of its allowance"},
		{"parent", "", "--account=student", "AssocGrpCpuLimit", "account's GrpTRES of cpu=1"},
		{"short", "", "--partition=short", "PartitionTimeLimit", "a shorter --time or another --partition"},
		{"closed", "", "--partition=closed", "PartitionDown", "another --partition"},
		{"drained", "", "--partition=gpu", "DOWN, DRAINED", "out of service"},
		{"dead", "", "--dependency=afterok:1", "DependencyNeverSatisfied", "no such --dependency"},
	}
	allowed := "normal"
	for _, c := range cases {
		if c.limit != "" {
			cluster.Ask(t, "sacctmgr", "-i", "add", "qos", c.name, c.limit)
			allowed += "," + c.name
		}
	}
	u.expect(0, "sacctmgr -i add account course GrpTRES=cpu=1 && sacctmgr -i add account student parent=course && "+
		"sacctmgr -i add user root account=student && sacctmgr -i modify user root set qos="+allowed+
		" && sbatch --wrap=false && scontrol update node=g1 state=drain reason=repair")
	jobs := map[string]string{}
	for _, c := range cases {
		// The flag is sbatch's, since `plan` would hear of some of these limits and refuse.
		u.expect(0, "msnsweep plan"+fiveRuns+"--cpus 2 --time 5 --out "+c.name+" >job.sh")
		rig.Await(t, "Slurm to know "+c.flag, func() bool {
			id, err := u.command("sbatch --parsable " + c.flag + " job.sh").Output()
			jobs[c.name] = strings.TrimSpace(string(id))
			return err == nil
		})
	}
	for _, c := range cases {
		u.awaitAdvice(c.name, c.reason)
		u.expect(1, "msnsweep status --watch "+c.name, c.remedy, "5 of the pending will not start",
			"scancel "+jobs[c.name]+"\n")
	}

	u.expect(2, "msnsweep plan whole --qos whole --extra=--exclusive", "whole nodes with 4 CPUs", "allows 3 CPUs")
	corrected := u.submit("msnsweep plan least --qos least --cpus 3", "job "+jobs["least"]+" is stuck")
	cluster.Drain(t, corrected)
	u.expect(0, "msnsweep status least", "5 of 5 runs done", "no longer needed; to remove it: scancel "+jobs["least"])

	// The same reason clears where the limit is only in use.
	blocker := u.expect(0, "sbatch --parsable --qos=user --wrap='sleep 600'")
	rig.Await(t, "the other job", func() bool { return cluster.Ask(t, "squeue", "--noheader", "--states=R") != "" })
	waiting := u.submit("msnsweep plan" + fiveRuns + "--cpus 1 --qos user --out waiting")
	rig.Await(t, "the limit", func() bool { return u.status("waiting").Tasks[0].Reason == "QOSMaxCpuPerUserLimit" })
	u.expect(1, "msnsweep status waiting", "The rest is in hand")
	u.expect(0, "scancel "+blocker)
	cluster.Drain(t, waiting)
	u.expect(0, "msnsweep status waiting")
}

func TestAReleasedJobLeavesItsRunsToThePlanThatPassedIt(t *testing.T) {
	t.Parallel()
	cluster := rig.Slurm(t)
	u := newUser(t, cluster)
	u.writeGatedSweep()
	held := u.submit("msnsweep plan gated.toml --tasks 1 --cpus 1 --extra=--hold")
	later := u.submit("msnsweep plan gated.toml --tasks 1 --cpus 1", "job "+held+" is stuck (JobHeldUser)")
	u.expect(1, "msnsweep status out/gated", "The rest is in hand", "to remove it: scancel "+held)
	cluster.Ask(t, "scontrol", "release", held)
	cluster.Drain(t, held)
	u.expect(0, "cat out/gated/logs/"+held+"_0.log", "a later plan has taken over 4 runs", ": 0 of its 4 runs")
	u.openGate()
	cluster.Drain(t, later)
	u.expectSameRuns("out/gated", "reference")
}

func TestAPlanWaitsOnlyForTheTasksThatWillEnd(t *testing.T) {
	t.Parallel()
	cluster := rig.Slurm(t)
	u := newUser(t, cluster)
	first := u.submit("msnsweep plan" + fiveRuns + "--tasks 2 --extra=--begin=now+1hour")
	behind := u.submit("msnsweep plan" + fiveRuns + "--tasks 1")
	cluster.Ask(t, "scontrol", "uhold", first+"_1")
	u.awaitAdvice("out/paper", "it waits for job "+first+", which is stuck (JobHeldUser)")
	if next := u.status("out/paper").Next; next != "scancel "+first+"_1" {
		t.Errorf("the next command is %q", next)
	}
	third := u.submit("msnsweep plan"+fiveRuns+"--tasks 1", "job "+behind+" is stuck")
	cluster.Ask(t, "scontrol", "update", "jobid="+first+"_0", "starttime=now")
	cluster.Drain(t, third)
	u.expect(0, "msnsweep status out/paper && scancel "+behind+" "+first, "5 of 5 runs done")
}

// Slurm ends such a job instead of leaving it pending.
func TestStatusSaysWhatToChangeForAMissedDeadline(t *testing.T) {
	t.Parallel()
	cluster := rig.OwnSlurm(t)
	u := newUser(t, cluster)
	u.expect(0, "sbatch --partition=gpu --exclusive --wrap='sleep 600'")
	rig.Await(t, "the other job", func() bool { return cluster.Ask(t, "squeue", "--noheader", "--states=R") != "" })
	u.submit("msnsweep plan" + fiveRuns + "--partition gpu --time 1 --extra=--deadline=now+70")
	u.awaitAdvice("out/paper", "a later --deadline")
}

func TestStatusNamesTheUsersOwnLog(t *testing.T) {
	t.Parallel()
	cluster := rig.Slurm(t)
	u := newUser(t, cluster)
	u.expect(0, "mkdir 'my logs' && touch plain")
	const failing = "msnsweep plan" + fiveRuns + "--setup 'no-such-module cuda' "
	inSweep := u.submit(failing + "--out a --extra=--job-name=mine --extra='--output=my logs/%x-%A.%3a.%N.out'")
	onCommandLine := strings.TrimSpace(u.expect(0, failing+"--out b | sbatch --parsable -o /dev/null -e 'err-%u-%j'"))
	unwritable := strings.TrimSpace(u.expect(0, failing+"--out c | sbatch --parsable -o plain/logs/%j.out"))
	cluster.Drain(t, inSweep, onCommandLine, unwritable)

	// Days later the queue has forgotten the job, as if there were no Slurm.
	for _, status := range []string{"msnsweep status", "PATH=${PATH%%:*} msnsweep status"} {
		u.expect(1, status+" a", "no-such-module cuda", "Mend that line of `setup`",
			"log: "+u.path("my logs/mine-"+inSweep+".000."))
		u.expect(1, status+" b", "log: "+u.path("err-root-"+onCommandLine))
	}
	u.expect(1, "msnsweep status c", "could not launch", u.path("plain/logs")+", does not exist")
}

func TestAJobOnAnotherClusterIsFollowedAndRequeuesItself(t *testing.T) {
	t.Parallel()
	cluster := rig.SlurmAt(t, rig.Site{Far: true})
	u := newUser(t, cluster)
	idOf := func(submitted string) string { return strings.TrimSuffix(submitted, ";far") }
	u.expect(0, "sbatch --hold --array=0 --wrap=true") // the local cluster's job 1 is not ours
	held := idOf(u.submit("msnsweep plan" + fiveRuns + "--extra=--clusters=far --extra=--hold"))
	u.expect(1, "msnsweep status out/paper", "of job "+held+" on cluster far: stuck", "scancel --clusters=far "+held)
	u.expect(0, u.status("out/paper").Next)

	u.writeGatedSweep()
	job := idOf(u.submit("export SLURM_CLUSTERS=lab,far; msnsweep plan gated.toml --tasks 1 --cpus 1 " +
		"--partition remote --save-every 100ms"))
	rig.Await(t, "a checkpoint", func() bool { return u.status("out/gated").Checkpointed > 0 })
	second := idOf(u.submit("msnsweep plan gated.toml --cpus 1 --extra=--clusters=far", "job "+job+" already has"))
	u.expect(0, "msnsweep plan gated.toml >/dev/null", "cannot wait for a job on another cluster")
	cluster.Ask(t, "scancel", "--clusters=far", "--batch", "--signal=USR1", job)
	rig.Await(t, "the second attempt", func() bool {
		return strings.Contains(u.read("out/gated/logs/"+job+"_0.log"), "attempt 2")
	})
	u.expect(1, "msnsweep status out/gated", "of job "+second+" on cluster far: pending", "The rest is in hand")
	u.openGate()
	rig.Await(t, "both jobs", func() bool { return u.command("squeue --clusters=far | grep remote").Run() != nil })
	u.expectSameRuns("out/gated", "reference")

	// The accounts of that cluster still tell of a task that left nothing behind, once the queue is of no help.
	u.write("plain", "")
	u.expect(0, "msnsweep plan"+fiveRuns+"--out lost --extra=--clusters=far | sbatch -o plain/log")
	u.write("forgetful/squeue", "#!/bin/sh\n")
	rig.Await(t, "the accounts", func() bool {
		said, _ := u.command("PATH=$PWD/forgetful:$PATH msnsweep status lost").Output()
		return strings.Contains(string(said), "could not launch")
	})
}
