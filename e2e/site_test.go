package e2e

import (
	"fmt"
	"strings"
	"testing"

	"msnsweep/internal/rig"
)

const (
	// cpuSweep has a program, for which a plan asks for 4 CPUs by default.
	cpuSweep = "seeds = 4\nmax_steps = 2\nalgorithm = [{name = 'de'}]\n" +
		"problem = [{name = 'f', command = ['cat'], bounds = [[0, 1]]}]\n"
	gpuSweep = "seeds = 5\nalgorithm = [{name = 'msn'}]\nproblem = [{name = 'ackley'}]\n"
)

func newSiteUser(t *testing.T, cluster *rig.Cluster) *user {
	u := newUser(t, cluster)
	u.write("s.toml", cpuSweep)
	u.write("g.toml", gpuSweep)
	return u
}

// expectRefusal checks that a plan of s.toml prints no script and starts no sweep.
func (u *user) expectRefusal(flags string, says ...string) {
	u.Helper()
	if script := u.expect(2, "msnsweep plan s.toml --out refused "+flags, says...); script != "" {
		u.Errorf("plan %s printed\n%s", flags, script)
	}
	u.expect(1, "test -e refused/sweep.json")
}

// finishAll submits a plan of s.toml with each set of flags, and checks that its task's log says what they map to.
func (u *user) finishAll(cluster *rig.Cluster, logged map[string]string) {
	u.Helper()
	var jobs []string
	folders := map[string]string{}
	for flags := range logged {
		folders[flags] = fmt.Sprint("out/", len(jobs))
		jobs = append(jobs, u.submit("msnsweep plan s.toml --out "+folders[flags]+" "+flags))
	}
	cluster.Drain(u.T, jobs...)
	for flags, dir := range folders {
		if log := u.read(dir + "/logs/*"); u.status(dir).Done != 4 || !strings.Contains(log, logged[flags]) {
			u.Errorf("with %s, want 4 runs done and %q in the log:\n%s", flags, logged[flags], log)
		}
	}
}

func TestLinesFromJobScriptsGiveWhatTheyAskFor(t *testing.T) {
	t.Parallel()
	cluster := rig.Slurm(t)
	u := newSiteUser(t, cluster)
	u.finishAll(cluster, map[string]string{
		"--extra=--ntasks-per-node=3":                                      "with 3 cores",
		"--extra '-p gpu --gpus-per-node 1 --cpus-per-gpu=2'":              "with 2 cores",
		"--extra '--part=gpu --gpus-per-task=1 -c1'":                       "with 1 core",
		"--extra $'#SBATCH -t 10  # wall\\r\\n#SBATCH --mem-per-cpu=200M'": "with 4 cores",
		"--extra='-n 8'": "with 4 cores",
		"--cpus none --mem none --time none --nodes none": "with 1 core",
	})

	u.write("s.toml", cpuSweep+"[slurm]\nextra = ['-J mine', '-o own/%x/%j.out', '--error=errors/%A.err']\n"+
		"setup = ['no-module load python && conda activate work']")
	job := u.submit("msnsweep plan s.toml --cpus 1")
	cluster.Drain(t, job)
	u.expect(1, "test -e own/mine/"+job+".out && msnsweep status out/s", "at: no-module load python", job+".err")
	mended := u.status("out/s").Next
	u.write("s.toml", cpuSweep)
	cluster.Drain(t, strings.TrimSpace(u.expect(0, mended+" --parsable")))
	u.expect(0, "msnsweep status out/s")

	u.expectRefusal("--partition nowhere", "Invalid partition name")
	u.expectRefusal("--cpus 64", "Requested node configuration is not available", "64 CPUs")
	u.expectRefusal("--extra='--tmp 9T'", "are --tmp=9T")
	u.expectRefusal("--extra=--no-such-option", "unrecognized option")
	u.expectRefusal("--setup 'if true'", "not valid bash")
	u.expectRefusal("--extra=--output=s.toml/log", "the log's folder cannot be made")
}

func TestAPlanFitsTheSitesPartitions(t *testing.T) {
	t.Parallel()
	cluster := rig.SlurmAt(t, rig.Site{Conf: []string{
		"NodeName=b1 CPUs=2 RealMemory=1", "PartitionName=bare Nodes=b1 DefMemPerNode=0",
		"PartitionName=whole Nodes=n1,n2 OverSubscribe=EXCLUSIVE", "PartitionName=short Nodes=n1,n2 MaxTime=5",
		"PartitionName=lean Nodes=n1,n2 MaxMemPerNode=600 MaxCPUsPerNode=2",
		"PartitionName=wide Nodes=n1,n2 MinNodes=2",
		"PartitionName=gpu Nodes=g1 Hidden=YES State=DOWN", "SelectTypeParameters=CR_CPU", "DefMemPerCPU=0",
	}})
	u := newSiteUser(t, cluster)
	u.expect(0, "msnsweep plan s.toml --partition bare", "leaves out its default --mem,")
	u.expect(0, "msnsweep plan s.toml --partition cpu,short", "--time=0:05:00")
	u.expect(0, "msnsweep plan s.toml --partition whole", "--mem=0\n")
	u.finishAll(cluster, map[string]string{
		"--partition bare": "with 2 cores", "--partition whole": "with 4 cores", "--partition lean": "with 2 cores",
		"--partition short,cpu": "with 4 cores", "--partition wide": "with 4 cores",
	})
	u.expectRefusal("--partition short --time 6", "partition short allows 0:05:00")
	u.expectRefusal("--partition lean --extra=--mem-per-cpu=1G", "MaxMemPerNode")
	u.expectRefusal("--partition bare --mem 1G", "sbatch refuses")

	set := func(args ...string) { cluster.Ask(t, "scontrol", append([]string{"update"}, args...)...) }
	u.expect(0, "msnsweep plan g.toml --out down", "--partition=gpu\n", "--gres=gpu:1\n", "partition gpu is down")
	set("PartitionName=gpu", "State=DRAIN")
	u.expect(0, "msnsweep plan g.toml", "takes no jobs now", "no run uses a GPU")
	u.expect(0, "msnsweep plan g.toml --device cpu --out chosen")
	set("PartitionName=gpu", "State=UP")
	u.expect(0, "msnsweep plan out/g", "--gres=gpu:1\n")
	u.expect(0, "msnsweep plan chosen", "no run uses a GPU")
	set("NodeName=g1", "State=DRAIN", "Reason=repair")
	u.expect(0, "msnsweep plan out/g", "--gres=gpu:1\n", "--mem=", "out of service")
}

func TestAPlanFitsTheSitesAccounts(t *testing.T) {
	t.Parallel()
	cluster := rig.SlurmAt(t, rig.Site{Accounting: true, Far: true})
	for _, qos := range []string{
		"least MinTRESPerJob=cpu=2", "small MaxTRESPerNode=mem=700M MaxTRESPerUser=cpu=1 MaxWall=3",
		"few MaxSubmitJobsPerUser=3",
	} {
		cluster.Ask(t, "sacctmgr", strings.Fields("-i add qos "+qos)...)
	}
	cluster.Ask(t, "sacctmgr", "-i", "modify", "user", "root", "set", "qos+=least,small,few")
	u := newSiteUser(t, cluster)
	rig.Await(t, "the controller to know the QOS", func() bool {
		return u.command("sbatch --test-only --qos=few --wrap=true").Run() == nil
	})
	u.expect(0, "msnsweep plan --algorithms de --qos least", "--cpus-per-task=2\n")
	u.expect(0, "msnsweep plan --device cpu --seeds 5000 --qos few", "--array=0-2\n")
	u.finishAll(cluster, map[string]string{"--qos small": "with 1 core", "--qos least": "with 4 cores"})
	u.expectRefusal("--qos least --cpus 1", "QOS least demands 2 CPUs")
	u.expectRefusal("--qos small --mem 1G", "QOS small allows 700M")
	u.expectRefusal("--qos small --extra=-t4", "QOS small allows 0:03:00")
	u.expectRefusal("--qos few --tasks 4", "QOSMaxSubmitJobPerUserLimit")
	u.expectRefusal("--account nobody", "Invalid account")

	u.expect(0, "msnsweep plan s.toml --extra '-M far'", "--cpus-per-task=2\n")
	u.expect(0, "SLURM_CLUSTERS=far msnsweep plan g.toml", "no partition with GPUs")
	u.expect(0, "SLURM_CLUSTERS=far,lab msnsweep plan g.toml", "--partition=gpu\n")
}

func TestAControllerThatIsDownRefusesNothing(t *testing.T) {
	t.Parallel()
	cluster := rig.SlurmAt(t, rig.Site{Conf: []string{"MessageTimeout=2"}})
	cluster.Ask(t, "scontrol", "shutdown", "controller")
	u := newSiteUser(t, cluster)
	rig.Await(t, "the controller to end", func() bool { return u.command("sinfo").Run() != nil })
	u.expect(0, "msnsweep plan s.toml", "could not try this script", "--mem=")
}

func TestNoGPUIsHeldForWorkThatItCannotSpeedUp(t *testing.T) {
	t.Parallel()
	u := newSiteUser(t, nil)
	u.write("s.toml", strings.Replace(cpuSweep, "'de'", "'msn'", 1))
	u.write("t.csv", "x,y\n"+strings.Repeat("0,a\n1,b\n2,a\n3,b\n", 50))
	const table = "max_steps = 5\nalgorithm = [{name = 'pgpe'}]\nproblem = [{name = 'dataset', train = 't.csv'%s}]"
	u.write("tiny.toml", fmt.Sprintf(table, ""))
	u.write("large.toml", fmt.Sprintf(table, ", network = 'dense 900, tanh, dense 900, tanh, dense 2'"))
	for arguments, want := range map[string]bool{
		"s.toml": false, "tiny.toml": false, "tiny.toml --device cuda": true, "tiny.toml --gres gpu:1": true,
		"large.toml": true, "g.toml": true, "paper": true,
	} {
		if script := u.expect(0, "msnsweep plan "+arguments); strings.Contains(script, "--gres") != want {
			t.Errorf("plan %s printed\n%s", arguments, script)
		}
	}

	// On a GPU the runs of a data set are others, so a folder that has some on the CPU stays there.
	u.expect(0, "msnsweep run large.toml --seeds 1 --max-steps 1 --out begun")
	u.expect(0, "msnsweep plan begun --seeds 2", "1 done, 1 to do", "no run uses a GPU")
}
