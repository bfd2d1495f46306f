package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"msnsweep/internal/rig"
)

// background starts a line, which is killed at the end of the test if it is still there.
func (u *user) background(line string) *exec.Cmd {
	u.Helper()
	command := u.command(line)
	u.check(command.Start())
	u.Cleanup(func() { _ = command.Process.Kill() })
	return command
}

func (u *user) awaitText(file, pattern string) {
	u.Helper()
	rig.Await(u.T, pattern+" in "+file, func() bool { return regexp.MustCompile(pattern).MatchString(u.read(file)) })
}

func TestWatchFollowsRunsOfAnySweepToTheirEnd(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]string{
		"local": "exec msnsweep run gated.toml --out o -j2",
		"task": "msnsweep plan gated.toml --out o --tasks 1 && " +
			"SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=0 exec msnsweep work o/plans/*/plan.json",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, nil)
			u.writeGatedSweep()
			work := u.background(start)
			rig.Await(t, "a step", func() bool {
				output, _ := u.command("msnsweep status o").Output()
				return regexp.MustCompile(`seed \d: step [1-9]\d*/300, best \S+, up to .* left, \d+/1200 evaluations`).
					Match(output)
			})
			u.expect(0, "msnsweep run --algorithms de --problems easom --seeds 1 --out o")
			u.expect(1, "msnsweep status o", "1 of 5 runs done, 4 running", "gated.toml: 0 of 4 runs done, 4 running")

			impatient := u.background("exec msnsweep status o --watch --json >json")
			watch := u.background("exec msnsweep status o --watch --interval 100ms >watched")
			u.awaitText("watched", `\d\d:\d\d:\d\d de on first, seed \d: step`)
			u.awaitText("json", `"active":\[\{.*"best_value":-?\d`)
			u.check(impatient.Process.Signal(os.Interrupt))
			if _ = impatient.Wait(); impatient.ProcessState.ExitCode() != 1 {
				t.Errorf("Ctrl-C ended the watch with %v", impatient.ProcessState)
			}
			u.openGate()
			u.check(work.Wait())
			u.check(watch.Wait())
			if watched := u.read("watched"); !strings.Contains(watched, "All runs are done") ||
				strings.Contains(watched, "\x1b") {
				t.Errorf("the watch wrote\n%s", watched)
			}
		})
	}
}

func TestAnInterruptedRunEndsWithTheBestDesignSoFar(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.write("f.sh", `while read -r x; do sleep 0.05; echo "$x"; done`)
	u.write("s.toml", "seeds = 1\npopulation = 4\nmax_steps = 100000\nalgorithm = [{name = 'de'}]\n"+
		"problem = [{name = 'wing', command = ['sh', 'f.sh'], variables = [{name = 'span', range = [1, 4]}]}]")
	run := u.background("exec msnsweep run s.toml >printed")
	rig.Await(t, "a value", func() bool {
		output, _ := u.command("msnsweep status out/s").Output()
		return bytes.Contains(output, []byte(", best "))
	})
	u.check(run.Process.Signal(os.Interrupt))
	_ = run.Wait()
	if printed := u.read("printed"); run.ProcessState.ExitCode() != 1 || !strings.Contains(printed, "span") {
		t.Errorf("run ended with %v, and printed %q", run.ProcessState, printed)
	}
}

func TestStatusSaysHowToFinishEachSweep(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	const common = "name = 'paper'\nseeds = 2\nmax_steps = 2\nalgorithm = [{name = 'de'}]\n"
	u.write("a.toml", common+"problem = [{name = 'mine', command = ['sh', 'f.sh'], bounds = [[0, 1]]}]")
	u.write("f.sh", `[ -n "$LICENCE" ] || { echo no licence >&2; exit 3; }; while read -r x; do echo "$x"; done`)
	u.write("b.toml", common+"problem = [{name = 'easom'}]")
	u.expect(1, "msnsweep run a.toml")
	u.expect(0, "msnsweep run b.toml")
	u.expect(1, "msnsweep status out/paper --watch", "no licence", "a.toml: 0 of 2 runs done, 2 failed")

	u.expect(0, "cp -a out kept && LICENCE=1 "+u.status("out/paper").Next, "2 to do")
	u.expect(0, "msnsweep status out/paper", "All runs are done")
	u.expect(0, u.status("kept/paper").Sweeps[1].Drop+" && msnsweep status kept/paper", "All runs are done")
}

func TestACopyOrAMovedStudyUsesItsOwnFiles(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	const text = "seeds = 1\nmax_steps = 2\nalgorithm = [{name = 'de'}]\n" +
		"problem = [{name = 'mine', command = ['sh', 'f.sh'], bounds = [[0, 1]]}]\n"
	answering := func(value string) string { return "while read -r x; do echo " + value + "; done" }
	u.write("study/s.toml", text)
	u.write("study/f.sh", answering("1234"))
	u.expect(0, "cd study && msnsweep run s.toml && msnsweep plan out/s --seeds 2 && cp -a . ../copy")
	u.write("copy/f.sh", answering("5678"))
	u.expect(1, "msnsweep status copy/out/s", "f.sh has changed")
	u.expect(0, "msnsweep run copy/out/s && msnsweep report copy/out/s --format csv", "5678", "has moved")

	u.expect(0, "mv study moved")
	u.expect(0, "SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=0 msnsweep work moved/out/s/plans/*/plan.json")
	u.expect(0, "msnsweep run moved/out/s", "2 done, 0 to do")

	u.write("moved/s.toml", strings.Replace(text, "'de'", "'pso'", 1))
	for _, verb := range []string{"status", "run", "plan"} {
		u.expect(0, "msnsweep "+verb+" moved/out/s", "moved/s.toml has changed",
			"moved/s.toml --out moved/out/s --seeds 2")
	}
	u.expect(0, "msnsweep run moved/s.toml --out moved/out/s --seeds 2", "0 done, 2 to do")
	if notes := u.status("moved/out/s").Notes; len(notes) > 0 {
		t.Errorf("status still says %q", notes)
	}
}

// intoClosedPipe runs a line whose stdout, or both of its streams, nobody reads.
func (u *user) intoClosedPipe(line string, both bool) (state *os.ProcessState, stderr string) {
	u.Helper()
	reader, writer, err := os.Pipe()
	u.check(err)
	defer writer.Close()
	reader.Close()
	var complaints bytes.Buffer
	command := u.command(line)
	command.Stdout, command.Stderr = writer, &complaints
	if both {
		command.Stderr = writer
	}
	_ = command.Run()
	return command.ProcessState, complaints.String()
}

func TestAClosedPipeOrAFullDiskLosesNoRun(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	// Only a shell that SIGPIPE kills lets this objective answer.
	u.write("f.sh", `sh -c 'kill -PIPE $$'; [ $? = 141 ] || exit 3; while read -r x; do echo "$x"; done`)
	u.write("s.toml", "seeds = 2\nmax_steps = 2\nalgorithm = [{name = 'de'}]\n"+
		"problem = [{name = 'mine', command = ['sh', 'f.sh'], bounds = [[0, 1]]}]")
	if state, _ := u.intoClosedPipe("exec msnsweep run s.toml -o piped", true); !state.Success() {
		t.Errorf("run ended with %v", state)
	}
	u.expect(0, "msnsweep status piped", "2 of 2 runs done")
	state, said := u.intoClosedPipe("exec msnsweep report piped", false)
	if said != "" || state.Sys().(syscall.WaitStatus).Signal() != syscall.SIGPIPE {
		t.Errorf("report ended with %v, and said %q", state, said)
	}
	u.expect(1, "msnsweep run s.toml -o full >/dev/full", "runs are stored", "no space left")
	u.expect(0, "msnsweep status full", "2 of 2 runs done")
}

func TestARunThatOutgrowsAUlimitIsRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.write("s.toml", "seeds = 1\nmax_steps = 2\nalgorithm = [{name = 'de'}]\n"+
		"problem = [{name = 'ackley', dim = 2000}]")
	for flag, limit := range map[string]string{"-v": "2800000", "-d": "600000"} {
		limited := "ulimit " + flag + " " + limit + " && GOMAXPROCS=2 msnsweep run s.toml "
		u.expect(2, limited+"--population 50000", "`ulimit "+flag+"`", "population")
		u.expect(2, limited+"--population 4 --max-steps 20000000", "budget")
		u.expect(0, limited)
	}
}
