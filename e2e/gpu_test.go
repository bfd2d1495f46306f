package e2e

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/cpu"

	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/cuda/cudatest"
	"msnsweep/internal/results"
	"msnsweep/internal/rig"
)

const (
	standIn0, standIn1 = "CUDA stand-in 0 (not a GPU)", "CUDA stand-in 1 (not a GPU)"
	// littleSweep has runs with and without a network, and ends at once on the stand-in.
	littleSweep = " --algorithms msn,de --problems ackley --seeds 2 --population 8 --max-steps 3"
)

// newGPUUser has the stand-in for a driver, with one pretend GPU.
func newGPUUser(t *testing.T, cluster *rig.Cluster) *user {
	u := newUser(t, cluster)
	u.env = append(u.env, "LD_LIBRARY_PATH="+cudatest.StandIn(t), "CUDA_VISIBLE_DEVICES=0")
	return u
}

// expectDevices checks which algorithms ran where, as "algorithm precision device".
func (u *user) expectDevices(dir string, want ...string) {
	u.Helper()
	seen := map[string]bool{}
	_, err := results.Folder{Dir: u.path(dir)}.ScanRuns(results.Everything, func(r *results.Row) error {
		seen[fmt.Sprint(r.Algorithm, " ", r.Precision, " ", r.Device)] = true
		return nil
	})
	u.check(err)
	if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) {
		u.Fatalf("%s has runs of %q, want %q", dir, got, want)
	}
}

func TestWithoutADriverAutoTakesTheCPUAndCUDAIsRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.env = append(u.env, "LD_LIBRARY_PATH=", "CUDA_VISIBLE_DEVICES=")
	cause := "no libcuda.so.1"
	libraries, _ := exec.Command("/sbin/ldconfig", "-p").Output()
	if strings.Contains(string(libraries), "libcuda.so.1") {
		cause = "no CUDA device" // a real driver is installed
	}
	u.expect(2, "msnsweep run --device cuda"+littleSweep, cause)
	u.expect(0, "test ! -e out && msnsweep run"+littleSweep, "device cpu", cause)
	u.expectDevices("out/paper", "de fp64 cpu", "msn fp32 cpu")
}

func TestAnUnusableGPUIsExplainedAndNeverASilentCPURun(t *testing.T) {
	t.Parallel()
	u := newGPUUser(t, nil)
	for setting, cause := range map[string]string{
		"CUDA_VISIBLE_DEVICES=": "no CUDA device",
		"STANDIN_DRIVER=11040":  "driver is too old",
		"STANDIN_CAPABILITY=60": "card is too old",
	} {
		u.expect(2, setting+" msnsweep run --device cuda"+littleSweep, cause)
	}
	run := u.writeNetworkSweep(`{name = "msn"}, {name = "sgd"}`, 3)
	u.expect(1, "STANDIN_FAULTY=1 "+run+" --out faulty", "failed its self-check")
	u.expectDevices("faulty", "sgd fp32 cpu")
	u.expect(1, "STANDIN_MEMORY=10000 msnsweep run --out full"+littleSweep, "can never fit")
}

func TestFunctionRunsOnGPUsEqualTheCPUs(t *testing.T) {
	t.Parallel()
	u := newGPUUser(t, nil)
	const sweep = " --algorithms msn,de --problems ackley,easom,bukin6 --seeds 6 --population 10 --max-steps 30"
	u.expect(0, "msnsweep run --out one"+sweep, "device cuda", standIn0)
	u.expectDevices("one", "de fp64 cpu", "msn fp32 "+standIn0)
	u.expect(0, "CUDA_VISIBLE_DEVICES=1,0 msnsweep run --device cuda --out two"+sweep, standIn0, standIn1)
	u.expectDevices("two", "de fp64 cpu", "msn fp32 "+standIn0, "msn fp32 "+standIn1)
	u.expectSameRuns("two", "one")

	// So a folder that was begun on a GPU can be added to without one.
	u.expect(0, "CUDA_VISIBLE_DEVICES= msnsweep run two --seeds 7", "36 done, 6 to do", "device cpu")
	if cpu.X86.HasAVX2 {
		u.expect(0, "msnsweep run --device cpu --out cpu"+sweep)
		u.expectSameRuns("cpu", "one")
	}
}

// writeNetworkSweep writes net.toml, and returns the command that runs it.
func (u *user) writeNetworkSweep(algorithms string, steps int) string {
	u.write("net.toml", fmt.Sprintf(`seeds = 1
population = 6
max_steps = %d
algorithm = [%s]
problem = [{name = "mnist", images = 140, target = 0, network = "maxpool 7, conv 3x3 20, prelu, dense 10"}]
`, steps, algorithms))
	return fmt.Sprintf("msnsweep run net.toml --device cuda --data %q", computetest.MNIST(u.T))
}

func TestEveryKindOfOptimizerTrainsANetworkBesideAGPU(t *testing.T) {
	t.Parallel()
	u := newGPUUser(t, nil)
	u.expect(0, u.writeNetworkSweep(`{name = "msn"}, {name = "pgpe"}, {name = "sgd"}`, 3), "Table III")
	u.expectDevices("out/net", "msn fp16 "+standIn0, "pgpe fp16 "+standIn0, "sgd fp32 cpu")
}

func TestTheBaselinesOfNeuroevolutionRunOnAGPU(t *testing.T) {
	t.Parallel()
	u := newGPUUser(t, nil)
	u.expect(0, u.writeNetworkSweep(`{name = "ga", batch = 16}, {name = "openes"}, {name = "snes"}`, 3))
	u.expectDevices("out/net", "ga fp16 "+standIn0, "openes fp16 "+standIn0, "snes fp16 "+standIn0)
}

// stopAtCheckpoint runs a command until it has a checkpoint in out/net.
func (u *user) stopAtCheckpoint(run string) {
	u.Helper()
	command := u.command("exec " + run + " --save-every 20ms")
	u.check(command.Start())
	const checkpoints = "out/net/checkpoints/*.checkpoint"
	// The run is too short for rig.Await's pauses.
	for end := time.Now().Add(time.Minute); u.read(checkpoints) == "" && time.Now().Before(end); {
		time.Sleep(2 * time.Millisecond)
	}
	u.check(command.Process.Signal(syscall.SIGTERM))
	if command.Wait() == nil || u.read(checkpoints) == "" {
		u.Fatal("the run was not stopped half-way")
	}
}

func TestARunResumesExactlyOnAnotherNumberOfGPUs(t *testing.T) {
	t.Parallel()
	for _, algorithm := range []string{
		`{name = "msn"}`, `{name = "pgpe", batch = 130, check_every = 5}`,
		`{name = "sep-cmaes", batch = 40, screen = 130}`,
	} {
		u := newGPUUser(t, nil)
		u.env = append(u.env, "CUDA_VISIBLE_DEVICES=0,1,2")
		run := u.writeNetworkSweep(algorithm, 25)
		u.expect(0, run+" --out reference")
		u.stopAtCheckpoint(run + " --gpus-per-run 3")
		u.expect(0, run+" --gpus-per-run 2", "2 x "+standIn0, "leaves 1 GPU idle")
		u.expect(0, "cmp out/net/weights/* reference/weights/*")
		u.expectSameRuns("out/net", "reference")
	}
}

func TestImpossibleGPUsPerRunAreRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	u := newGPUUser(t, nil)
	run := u.writeNetworkSweep(`{name = "msn"}`, 2)
	u.expect(2, run+" --gpus-per-run 2", "2 GPUs of one kind, but no more than 1")
	u.expect(2, run+" --gpus-per-run 0", "gpus_per_run is 0")
	u.expect(2, run+" --gpus-per-run 2 --device cpu", "no run here scores any on one (device cpu)")
	u.expect(2, "msnsweep run --gpus-per-run 2", "splits a data set's images")
	u.expect(0, "test ! -e out")
}

func TestAPlanGivesARunSeveralGPUs(t *testing.T) {
	t.Parallel()
	cluster := rig.Slurm(t)
	u := newGPUUser(t, cluster)
	run := u.writeNetworkSweep(`{name = "msn"}, {name = "pgpe", batch = 130}`, 4)
	u.expect(0, run+" --out here")

	u.write("net.toml", u.read("net.toml")+"[slurm]\ngpus_per_run = 2\n")
	plan := "unset CUDA_VISIBLE_DEVICES; " + strings.Replace(run, " run ", " plan ", 1)
	cluster.Drain(t, u.submit(plan, "gres gpu:2"))
	u.expect(0, "cat out/net/logs/*.log", "2 GPUs")
	u.expectDevices("out/net", "msn fp16 2 x "+standIn0, "pgpe fp16 2 x "+standIn0)
	u.expectSameRuns("out/net", "here")

	// A task that was given too few still does its runs.
	cluster.Drain(t, strings.TrimSpace(u.expect(0, plan+" --out few | sbatch --parsable --gres=gpu:1")))
	u.expect(0, "cat few/logs/*.log", "each run gets one")
	u.expectSameRuns("few", "here")
}

func TestAPlanFindsTheGPUPartition(t *testing.T) {
	t.Parallel()
	cluster := rig.Slurm(t)
	u := newGPUUser(t, cluster)
	u.expect(0, "msnsweep run --out here"+littleSweep)

	// A login node has no GPU; Slurm tells the task which is its own. Runs this short get one only if asked.
	const plan = "msnsweep plan --device cuda" + littleSweep
	cluster.Drain(t, u.submit("unset CUDA_VISIBLE_DEVICES; LD_LIBRARY_PATH= "+plan,
		"partition gpu is the only one with GPUs", "2 of 4 runs use the GPU"))
	u.expect(0, "cat out/paper/logs/*.log", "1 GPU")
	u.expectSameRuns("out/paper", "here")

	// On a node with too old a driver, the GPU's runs stay missing.
	cluster.Drain(t, u.submit("export STANDIN_DRIVER=11040; "+plan+" --out old"))
	u.expect(1, "msnsweep status old", "2 of 4 runs done", "driver is too old")
	u.expectDevices("old", "de fp64 cpu")
}
