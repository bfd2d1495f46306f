package e2e

import (
	"fmt"
	"strings"
	"testing"

	"msnsweep/internal/rig"
)

func TestPlanGivesTheRowsOfRun(t *testing.T) {
	t.Parallel()
	cluster := rig.Slurm(t)
	u := newUser(t, cluster)
	u.expect(0, "msnsweep run --device cpu --out here", "Table I.", "Table II.", "280 of 280 runs finished")

	// The plan is frozen: neither the sweep file nor the binary is needed again.
	u.expect(0, `msnsweep init > mine.toml && cp "$(command -v msnsweep)" copy`)
	u.expect(0, "./copy plan mine.toml --device cpu --tasks 50 --throttle 6 > job.sh", "allows 11 tasks",
		"no run uses a GPU")
	u.expect(0, "rm copy && echo broken > mine.toml")
	cluster.Drain(t, u.submit("cat job.sh"), u.submit("SBATCH_EXPORT=NONE; export SBATCH_EXPORT; cat job.sh"))

	u.expectSameRuns("out/paper", "here")
	u.expect(0, "msnsweep status out/paper", "280 of 280 runs done", "msnsweep report out/paper")
	report := u.read("out/paper/report.txt")
	if report != u.expect(0, "msnsweep report out/paper") ||
		!strings.Contains(u.read("out/paper/report.html"), "</html>") {
		t.Errorf("the last task left this report:\n%s", report)
	}
	if script := u.expect(0, "msnsweep plan --device cpu", "nothing is missing"); script != "" {
		t.Errorf("with nothing missing, plan printed\n%s", script)
	}
	cluster.Drain(t, u.submit("msnsweep plan out/paper --seeds 6", "280 done, 56 to do"))
	u.expect(0, "msnsweep status out/paper", "336 of 336 runs done")
}

func TestSiteRulesAndOddNamesReachSlurm(t *testing.T) {
	t.Parallel()
	cluster := rig.Slurm(t)
	u := newUser(t, cluster)
	u.write("config/msnsweep/site.toml",
		"[slurm]\npartition = 'gpu'\ngres = 'gpu:fake:1'\ntime = 7\ncpus = 2\nsetup = ['echo from the site']\n")
	u.write("odd.toml",
		"name = \"it's 5% $(touch pwned)\\n\\\"x\\\"\"\n[slurm]\ncpus = 3\nextra = ['--comment=a \"b\" #c']\n")
	const out = `'a b'\''c"d$HOME %j #e'`
	job := u.submit("export XDG_CONFIG_HOME=$PWD/config; " +
		"msnsweep plan odd.toml --algorithms de --problems easom --mem 700M --extra=--hold " +
		"--extra \"--comment=it's #1\" --out " + out)
	described := cluster.Ask(t, "scontrol", "show", "job", job)
	for _, want := range []string{
		"Partition=gpu", "TimeLimit=00:07:00", "CPUs/Task=3", "MinMemoryNode=700M", "Comment=it's #1",
	} {
		if !strings.Contains(described, want) || strings.Contains(described, "gres") {
			t.Errorf("want %s and no GPU in\n%s", want, described)
		}
	}
	u.expect(1, "SQUEUE_STATES=R msnsweep status "+out, "5 pending", "JobHeldUser", "scancel "+job)
	cluster.Ask(t, "scontrol", "release", job)
	cluster.Drain(t, job)
	u.expect(0, "msnsweep status "+out, "5 of 5 runs done")
	u.expect(0, "cat "+out+"/logs/*.log && test ! -e pwned", "from the site", "with 3 cores")
}

func TestStatusExplainsFailuresAndTheNextCommandMendsThem(t *testing.T) {
	t.Parallel()
	cluster := rig.Slurm(t)
	u := newUser(t, cluster)
	u.write("f.sh", fmt.Sprintf("[ -e %q ] || { echo no licence >&2; exit 3; }\nwhile read -r x; do echo $x; done",
		u.path("licence")))
	u.write("s.toml", "seeds = 2\nmax_steps = 2\nalgorithm = [{name = 'de'}]\n"+
		"problem = [{name = 'easom'}, {name = 'f', command = ['sh', 'f.sh'], bounds = [[0, 1]]}]")
	job := u.submit("msnsweep plan s.toml --cpus 1")
	cluster.Drain(t, job)
	u.expect(1, "msnsweep status out/s", "2 of 4 runs done", "2 failed", "no licence",
		"log: "+u.path("out/s/logs/"+job+"_0.log"))

	u.write("licence", "")
	cluster.Drain(t, strings.TrimSpace(u.expect(0, u.status("out/s").Next+" --parsable", "2 done, 2 to do")))
	u.expect(0, "msnsweep status out/s", "4 of 4 runs done")

	u.expect(0, "rm out/s/report.txt && echo 'cost = \"evaluations\"' | cat - s.toml > t.toml && "+
		"msnsweep plan t.toml --out out/s && cat out/s/report.txt", "in evaluations")

	job = u.submit("msnsweep plan s.toml --seeds 3 --cpus 1 | sed s/array=0-0/array=5/")
	cluster.Drain(t, job)
	u.expect(0, "cat out/s/logs/"+job+"_5.log", "this is task 5, but the plan has tasks 0 to 0")
}

func TestStatusFindsARenamedJobAndATaskThatDiedInItsSetup(t *testing.T) {
	t.Parallel()
	cluster := rig.Slurm(t)
	u := newUser(t, cluster)
	job := u.submit("msnsweep plan --algorithms de --setup 'no-such-module cuda' --extra=--job-name=mine " +
		"--extra=--hold")
	u.expect(1, "msnsweep status out/paper", "35 pending")
	cluster.Ask(t, "scontrol", "release", job)
	cluster.Drain(t, job)
	// Days later the queue has forgotten the job, as if there were no Slurm.
	for _, status := range []string{"msnsweep status", "PATH=${PATH%%:*} msnsweep status"} {
		u.expect(1, status+" out/paper", "35 missing", "A task died", "log: out/paper/logs/"+job+"_0.log")
	}
}

func TestAWarnedTaskRequeuesItselfAloneAndASecondPlanWaits(t *testing.T) {
	t.Parallel()
	cluster := rig.Slurm(t)
	u := newUser(t, cluster)
	u.writeGatedSweep()
	job := u.submit("msnsweep plan gated.toml --tasks 2 --cpus 1 --save-every 100ms")
	rig.Await(t, "both tasks to have a checkpoint", func() bool { return u.status("out/gated").Checkpointed == 2 })
	second := u.submit("msnsweep plan gated.toml --cpus 1", "job "+job+" already has some of these runs")

	cluster.Ask(t, "scancel", "--batch", "--signal=USR1", job+"_1") // the task whose job id is the array's
	rig.Await(t, "the requeue", func() bool {
		return cluster.Ask(t, "squeue", "--noheader", "--array", "--jobs="+job, "--sort=i",
			"--format=%K:%T") == "0:RUNNING\n1:PENDING"
	})
	u.expect(1, "msnsweep status out/gated", "2 running, 2 pending", "requeued itself", "The rest is in hand")
	u.openGate()
	cluster.Drain(t, job, second)
	u.expectSameRuns("out/gated", "reference")
	u.expect(0, "cat out/gated/logs/"+job+"_1.log", "attempt 1", "attempt 2")
	u.expect(0, "cat out/gated/logs/"+second+"_0.log", ": 0 of its")
	u.expect(1, "grep 'attempt 2' out/gated/logs/"+job+"_0.log")
}

func TestATaskThatGetsNowhereGivesUp(t *testing.T) {
	t.Parallel()
	cluster := rig.Slurm(t)
	u := newUser(t, cluster)
	u.write("s.toml", "seeds = 1\nalgorithm = [{name = 'de'}]\n"+
		"problem = [{name = 'f', command = ['sleep', '600'], bounds = [[0, 1]]}]")
	job := u.submit("msnsweep plan s.toml --cpus 1")
	for _, attempt := range []string{"attempt 1", "attempt 2"} {
		rig.Await(t, attempt, func() bool { return strings.Contains(u.read("out/s/logs/*"), attempt) })
		cluster.Ask(t, "scancel", "--batch", "--signal=USR1", job)
	}
	cluster.Drain(t, job)
	u.expect(1, "msnsweep status out/s", "giving up", "a longer --time", "1 missing")
}

func TestASweepFinishesThroughPreemptionATimeLimitAndALostNode(t *testing.T) {
	t.Parallel()
	cluster := rig.OwnSlurm(t)
	u := newUser(t, cluster)
	defer func() {
		if t.Failed() {
			t.Log(u.read("out/gated/logs/*"))
		}
	}()
	u.writeGatedSweep()
	logged := func(words string) func() bool {
		return func() bool { return strings.Contains(u.read("out/gated/logs/*"), words) }
	}
	// Three CPUs a task put one on each node.
	job := u.submit("msnsweep plan gated.toml --tasks 2 --cpus 3 --time 1 --save-every 100ms")
	rig.Await(t, "checkpoints", func() bool { return u.status("out/gated").Checkpointed == 4 })

	u.expect(0, "sbatch --partition=urgent --nodelist=n1 --cpus-per-task=4 --wrap=true")
	rig.Await(t, "the preemption", logged("DUE TO PREEMPTION"))
	// The task on the lost node hears nothing, and runs on beside its requeued copy.
	cluster.LoseNode(t, "n2")
	rig.Await(t, "the node to be given up", func() bool {
		return strings.HasPrefix(cluster.Ask(t, "sinfo", "--noheader", "--nodes=n2", "--partition=cpu", "--format=%t"),
			"down")
	})
	rig.Await(t, "the time limit", logged("requeues itself"))

	u.openGate()
	cluster.Drain(t, job)
	rig.Await(t, "the lost node's copy to end", func() bool {
		return u.command("pgrep -f '"+u.dir+"/out/gated/bi[n]'").Run() != nil
	})
	u.expectSameRuns("out/gated", "reference")
	u.expect(0, "msnsweep status out/gated && test -s out/gated/report.txt && test -z \"$(ls out/gated/checkpoints)\"",
		"4 of 4 runs done")
}
