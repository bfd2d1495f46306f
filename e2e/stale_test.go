package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"msnsweep/internal/need"
	"msnsweep/internal/rig"
)

// stalePeriod leaves room between two errors for all the calls that reading a small file takes.
const stalePeriod = 7

// stale returns the start of a command line under which the kernel answers ESTALE to the nth of every stalePeriod
// openings, reads, listings and looks at all that is now in the user's folder. They are added to the file "trace".
func (u *user) stale(nth int) string {
	const calls = "openat,newfstatat,readlinkat,fstat,read,pread64,getdents64"
	command := []string{
		need.Program(u, "strace"), "--follow-forks", "--quiet=all", "--output=" + u.path("trace"), "--trace=" + calls,
		"--output-append-mode", "--decode-fds=path",
		fmt.Sprintf("--inject=%s:error=ESTALE:when=%d+%d", calls, nth, stalePeriod),
	}
	u.check(filepath.WalkDir(u.path("study"), func(path string, _ fs.DirEntry, err error) error {
		command = append(command, "--trace-path="+path)
		return err
	}))
	return shellescape.QuoteCommand(command) + " "
}

func TestCommandsSurviveStaleHandles(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	out, file := u.path("study/out"), u.path("study/s.toml")
	u.write("f.sh", fmt.Sprintf(`[ -e %q ] || exit 3
while read -r x; do if [ -e %q ]; then sleep 0.1; fi; echo $x; done`, u.path("licence"), u.path("gate")))
	u.write("study/s.toml", fmt.Sprintf("seeds = 2\npopulation = 4\nmax_steps = 300\nalgorithm = [{name = 'de'}]\n"+
		"problem = [{name = 'easom'}, {name = 'f', command = ['sh', %q], bounds = [[0, 1]]}]", u.path("f.sh")))
	// The folder gets merged and unmerged results, failures, a plan and checkpoints.
	u.expect(1, "msnsweep run "+file+" --out "+out+" --seeds 1")
	u.expect(1, "msnsweep run "+file+" --out "+out)
	u.expect(0, "touch licence && msnsweep run "+file+" --out reference && touch gate")
	stopped := u.command("exec msnsweep run " + out + " --save-every 100ms")
	u.check(stopped.Start())
	rig.Await(t, "a checkpoint", func() bool { return u.read("study/out/checkpoints/*.checkpoint") != "" })
	u.check(stopped.Process.Signal(os.Interrupt))
	_ = stopped.Wait() // it was interrupted
	u.openGate()

	survives := func(nth, status int, line string) string {
		t.Helper()
		said := u.expect(status, u.stale(nth)+line+" 2>&1")
		if strings.Contains(said, "stale") {
			t.Errorf("%s says\n%s", line, said)
		}
		return said
	}
	for line, status := range map[string]int{"msnsweep status " + out: 1, "msnsweep report " + out: 0} {
		want := u.expect(status, line+" 2>&1")
		for nth := 1; nth <= stalePeriod; nth++ {
			if got := survives(nth, status, line); got != want {
				t.Errorf("%s says\n%s\nand undisturbed\n%s", line, got, want)
			}
		}
	}
	survives(1, 0, "msnsweep plan "+file+" --out "+out+" --tasks 2")
	survives(1, 0, "env SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=0 msnsweep work "+out+"/plans/*/plan.json")
	survives(1, 0, "msnsweep compact "+out)
	survives(1, 0, "msnsweep run "+out)
	for _, name := range []string{"failures", ".parquet", "sweep.json", "s.toml", "plan.json"} {
		u.expect(0, "grep INJECTED trace | grep -F "+name+" >/dev/null")
	}
	u.expectSameRuns("study/out", "reference")
	u.expect(0, "test ! -e study/out/damaged")
}
