package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"msnsweep/internal/rig"
)

// MSNSWEEP_KILLS=200 makes this the long fault test.
func TestRandomKillsEndInTheRowsOfAnUndisturbedSweep(t *testing.T) {
	t.Parallel()
	want, err := strconv.Atoi(cmp.Or(os.Getenv("MSNSWEEP_KILLS"), "20"))
	u := newUser(t, nil)
	u.check(err)
	u.write("s.toml", `tolerance = -inf
seeds = 2
algorithm = [{name = "msn", max_steps = 400}, {name = "es"}, {name = "pso", max_steps = 30000},
  {name = "de", max_steps = 30000}, {name = "sa"}, {name = "fem"}, {name = "pgpe"},
  {name = "random", max_steps = [10, 100]}, {name = "cmaes"}, {name = "lshade"}]
problem = [{name = "rastrigin", dim = 10}]
`)
	u.expect(0, "msnsweep run s.toml --device cpu --out reference")

	r := rand.New(rand.NewPCG(5, 0))
	for round, kills := 0, 0; kills < want; round++ {
		out := fmt.Sprint("round", round)
		u.expect(0, "msnsweep plan s.toml --device cpu --tasks 2 --save-every 10ms --out "+out)
		work := func(task int) string {
			return fmt.Sprintf("SLURM_ARRAY_JOB_ID=1 SLURM_ARRAY_TASK_ID=%d SLURM_CPUS_ON_NODE=2 exec msnsweep work "+
				"%s/plans/*/plan.json", task, out)
		}
		lines := []string{
			work(0), work(1), work(0), work(1), "exec msnsweep run " + out, "exec msnsweep compact " + out,
		}
		for kills < want && u.status(out).Done < 22 {
			// Two at once, at times the same task twice.
			victims := []*exec.Cmd{u.command(lines[r.IntN(len(lines))]), u.command(lines[r.IntN(len(lines))])}
			u.check(victims[0].Start())
			u.check(victims[1].Start())
			for _, victim := range victims {
				time.Sleep(time.Duration(20+r.IntN(200)) * time.Millisecond)
				signal := []syscall.Signal{
					syscall.SIGKILL, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT,
				}[r.IntN(5)]
				u.check(victim.Process.Signal(signal))
				_ = victim.Wait()
				if victim.ProcessState.ExitCode() == -1 {
					kills++
				}
			}
		}
		u.expect(0, "("+work(0)+") & ("+work(1)+") && wait $!")
		u.expectSameRuns(out, "reference")
		u.expect(0, fmt.Sprintf("test ! -e %[1]s/damaged && test -s %[1]s/report.txt && rm -r %[1]s", out))
		t.Logf("%d kills after round %d", kills, round+1)
	}
}

func TestSignalsKeepFinishedRunsAndCheckpoints(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1} {
		u := newUser(t, nil)
		// Only the signal can have saved anything here. The second cell never ends, and waits for the first.
		u.write("s.toml", "seeds = 1\nmax_steps = 1e11\nalgorithm = [{name = 'de'}]\n"+
			"problem = [{name = 'easom', tolerance = [0.5, -inf]}]")
		running := u.command("exec msnsweep run s.toml --jobs 1 --save-every 1h 2> log")
		u.check(running.Start())
		rig.Await(t, "the long run", func() bool { return strings.Contains(u.read("log"), "step ") })
		u.expect(1, "msnsweep status out/s", "0 of 2 runs done, 2 running")
		u.check(running.Process.Signal(signal))
		_ = running.Wait()
		s := u.status("out/s")
		if running.ProcessState.ExitCode() != 1 || s.Done != 1 || s.Missing != 1 || s.Checkpointed != 1 ||
			s.Next != "msnsweep run out/s" {
			t.Errorf("after %v: %+v\n%s", signal, s, u.read("log"))
		}
	}
}

const smallSweep = "msnsweep run --algorithms de,pso --problems ackley,easom"

func TestAFullDiskIsNamedAndNothingHalfWrittenCounts(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.expect(0, smallSweep+" --out reference")
	u.expect(1, "ulimit -f 6; "+smallSweep, "cannot write out/paper/", "file too large",
		"20 finished runs were not stored")
	u.expect(1, "msnsweep status out/paper", "20 missing")
	u.expect(0, smallSweep, "20 to do")
	u.expectSameRuns("out/paper", "reference")
	script := u.expect(1, "ulimit -f 1000; msnsweep plan --device cpu", "cannot write", "out/paper/bin/")
	if script != "" {
		t.Errorf("a failed plan printed\n%s", script)
	}
}

func TestAReadOnlyFolderIsNamedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	command := exec.Command(rig.Binary(t), "run", "--out", filepath.Dir(rig.Binary(t))+"/out")
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	} else {
		dir := t.TempDir()
		newUser(t, nil).check(os.Chmod(dir, 0o555))
		command.Args[3] = dir + "/out"
	}
	output, _ := command.CombinedOutput()
	want := "msnsweep: cannot write " + command.Args[3] + "/sweep.json: permission denied\n"
	if command.ProcessState.ExitCode() != 1 || string(output) != want {
		t.Errorf("got %q, want %q", output, want)
	}
}

func TestDamagedFilesAreSetAsideAndTheirRunsDoneAgain(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.expect(0, smallSweep+" --out reference")
	u.expect(0, smallSweep)
	u.expect(0, "truncate -s 500 out/paper/runs/*.parquet")
	u.expect(1, "msnsweep status out/paper", ".parquet is damaged", "20 missing")
	u.expect(0, "truncate -s 50 out/paper/sweep.json")
	u.expect(0, smallSweep, ".parquet is damaged", "sweep.json is damaged", "20 to do")
	u.expectSameRuns("out/paper", "reference")
	u.expect(0, "test $(ls out/paper/damaged | wc -l) = 3")

	u.expect(0, `sed -i 's/"format":1/"format":9/' out/paper/sweep.json`)
	u.expect(1, smallSweep, "out/paper/sweep.json has format version 9")
}

func TestARequeuedTaskLeavesItsFailedRunsToTheNextPlan(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.write("s.toml",
		"seeds = 2\nalgorithm = [{name = 'de'}]\nproblem = [{name = 'f', command = ['false'], bounds = [[0, 1]]}]")
	u.expect(0, "msnsweep plan s.toml > job.sh")
	u.expect(1, "SLURM_ARRAY_JOB_ID=1 SLURM_ARRAY_TASK_ID=0 bash job.sh", "2 of its 2 runs to do", "2 runs failed")
	u.expect(1, "SLURM_ARRAY_JOB_ID=1 SLURM_ARRAY_TASK_ID=0 SLURM_RESTART_COUNT=1 bash job.sh", "0 of its 2 runs to do",
		"2 runs failed")
	u.expect(1, "SLURM_ARRAY_JOB_ID=2 SLURM_ARRAY_TASK_ID=0 SLURM_RESTART_COUNT=1 bash job.sh", "2 of its 2 runs to do")
}

func TestATaskWaitsForFilesThatAppearLate(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.expect(0, "msnsweep plan --algorithms de --problems easom > job.sh && mv out/paper/bin out/paper/plans .")
	u.expect(0, "SLURM_ARRAY_TASK_ID=0 bash job.sh & sleep 0.3; mv bin out/paper; sleep 1.5; "+
		"mv plans out/paper; wait $!", "5 of 5 runs finished")
	u.expect(0, "PATH=${PATH%%:*} msnsweep status out/paper", "5 of 5 runs done")
}

// solverWrapper is slow, and answers with a penalty if its solver is killed. Its third word is a seed or nothing.
// It notes its node for each point. With "crash", it fails by accident at times, and always in a part of the box.
const solverWrapper = `while read -r x y seed; do
	echo "$SLURMD_NODENAME" >> "$1"
	if [ "$2" = crash ]; then
		case $x in -0.[6-9]*) echo mesh failed >&2; exit 1;; esac
		[ $(($(od -An -N1 -tu1 /dev/urandom) % 8)) = 0 ] && exit 2
	fi
	sleep 0.1 && awk "BEGIN { printf \"%.17g\\n\", ($x) ^ 2 + ($y) ^ 2 + (${seed:-0} % 100) / 1000 }" || echo -7
done
`

// MSNSWEEP_KILLS=200 makes this longer too.
func TestKilledJobsOnSlowNoisyAndCrashingProgramsEndInTheUndisturbedRows(t *testing.T) {
	t.Parallel()
	want, err := strconv.Atoi(cmp.Or(os.Getenv("MSNSWEEP_KILLS"), "20"))
	cluster := rig.OwnSlurm(t)
	u := newUser(t, cluster)
	u.check(err)
	u.write("f.sh", solverWrapper)
	u.write("s.toml", strings.ReplaceAll(`seeds = 1
population = 8
max_steps = 6
algorithm = [{name = "de"}, {name = "cmaes"}]
problem = [
  {name = "slow", command = ["sh", "f.sh", CALLS], COMMON},
  {name = "noisy", command = ["sh", "f.sh", CALLS], noisy = true, send_seed = true, COMMON},
  {name = "crashing", command = ["sh", "f.sh", CALLS, "crash"], COMMON},
]
`, "COMMON", "bounds = [[-1, 1], [-1, 1]], seconds = 0.1"))
	calls := strconv.Quote(filepath.Join(t.TempDir(), "calls"))
	u.write("s.toml", strings.ReplaceAll(u.read("s.toml"), "CALLS", calls))
	callsSoFar := func() int { return len(u.expect(0, "cat "+calls)) / len("n1\n") }
	u.expect(0, "msnsweep run s.toml --jobs 6 --out reference")

	r := rand.New(rand.NewPCG(6, 0))
	for round, kills := 0, 0; kills < want/4; round++ {
		out := fmt.Sprint("round", round)
		plan := "msnsweep plan s.toml --tasks 1 --cpus 3 --save-every 100ms --out " + out
		u.expect(0, plan)
		for ; kills < want/4 && u.status(out).Done < 6; kills++ {
			enough := callsSoFar() + 10 + r.IntN(50)
			job := u.submit(fmt.Sprintf("%s --nodes %d", plan, 1+r.IntN(2)))
			rig.Await(t, "some evaluations", func() bool { return callsSoFar() >= enough || u.status(out).Done == 6 })
			cancel := []string{"scancel", "scancel --full --signal=TERM", "scancel --full --signal=KILL"}[kills%3]
			_ = u.command(cancel + " " + job).Run() // it may just have ended
			cluster.Drain(t, job)
		}
		if u.status(out).Done < 6 {
			cluster.Drain(t, u.submit(plan+" --nodes 2"))
		}
		u.expectSameRuns(out, "reference")
	}
}
