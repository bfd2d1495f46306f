package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"msnsweep/internal/need"
	"msnsweep/internal/rig"
)

// onAMD64 skips a test that takes Arm for the other architecture, or uses a C library for x86-64.
func onAMD64(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("this test is for linux/amd64")
	}
}

func TestTasksRunFromANoexecFolder(t *testing.T) {
	t.Parallel()
	cluster := rig.OwnSlurm(t)
	u := newUser(t, cluster)
	u.write("f.sh", "#!/bin/sh\nwhile read -r x; do sleep 0.05; echo $x; done")
	u.write("s.toml", "seeds = 1\nmax_steps = 3\npopulation = 8\nalgorithm = [{name = 'de'}]\n"+
		"problem = [{name = 'f', command = ['./f.sh'], bounds = [[0, 1]], seconds = 5}]")
	u.expect(0, "mkdir -p scratch/tmp tmp && msnsweep run s.toml --out reference")
	cluster.OnNodes(t, fmt.Sprintf("mount --bind %[1]s %[1]s && mount -o remount,bind,noexec %[1]s", u.path("scratch")))

	cluster.Drain(t,
		u.submit("export TMPDIR=$PWD/tmp; msnsweep plan s.toml --out scratch/a --nodes 2 --cpus 2"),
		u.submit("export TMPDIR=$PWD/scratch/tmp; msnsweep plan s.toml --out scratch/b"))
	u.expect(0, "cat scratch/a/logs/*", "also go to 2 cores on 1 other node")
	u.expectSameRuns("scratch/a", "reference")
	u.expectSameRuns("scratch/b", "reference")
	if left := u.expect(0, "find tmp scratch/tmp -type f"); left != "" {
		t.Errorf("the tasks left behind\n%s", left)
	}
}

// The rig builds as a plain `go install` does: with cgo, if there is a C compiler.
func TestTheBinaryRunsOnAnOldGlibc(t *testing.T) {
	onAMD64(t)
	t.Parallel()
	old := os.Getenv("MSNSWEEP_OLD_GLIBC")
	if old == "" {
		need.Missing(t, "this test needs MSNSWEEP_OLD_GLIBC, the lib64 folder of glibc 2.17")
	}
	u := newUser(t, nil)
	onOld := shellescape.QuoteCommand([]string{old + "/ld-linux-x86-64.so.2", "--library-path", old, rig.Binary(t)})
	u.expect(0, "msnsweep run"+fiveRuns+"--out new && LD_BIND_NOW=1 "+onOld+" run"+fiveRuns+"--out old")
	u.expectSameRuns("old", "new")

	// The GPU path loads its driver through that library too.
	u.write("driver/libcuda.so.1", "no library")
	u.expect(0, "! "+strings.Replace(onOld, old+" ", old+":driver ", 1)+
		" run --device cuda --algorithms msn --problems easom", "libcuda.so.1: file too short")
}

func TestNodesOfAnotherArchitectureNeedABuild(t *testing.T) {
	onAMD64(t)
	t.Parallel()
	cluster := rig.SlurmAt(t, rig.Site{Arm: []string{"n2"}, Conf: []string{
		"NodeName=n1 Features=intel,ib", "NodeName=n2 Features=grace,ib", "PartitionName=arm Nodes=n2",
	}})
	u := newUser(t, cluster)
	const plan = "msnsweep plan" + fiveRuns
	u.expect(2, plan, "aarch64 (n2)", "GOARCH=arm64", "--exclude=n2")
	u.expect(2, plan+"--partition arm", "choose another --partition")
	u.expect(2, plan+"--partition gpu,arm", "aarch64 (n2)")
	u.expect(2, plan+"--extra=--constraint=ib", "aarch64 (n2)")
	for _, flag := range []string{
		"--extra=--exclude=n2", "--extra='--constraint=intel&ib'", "--extra=--nodelist=n1", "--partition gpu",
	} {
		u.expect(0, plan+flag)
	}

	// A whole build for Arm takes minutes. This one has the same package path, and is only ever copied.
	u.write("arm/go.mod", "module msnsweep\n")
	u.write("arm/cmd/msnsweep/main.go", "package main\n\nfunc main() {}\n")
	u.write("arm/cmd/other/main.go", "package main\n\nfunc main() {}\n")
	u.expect(0, "cd arm && CGO_ENABLED=0 GOWORK=off GOARCH=arm64 go build -o . ./cmd/...")
	u.expect(2, plan+"--binary arm/other", "is a build of msnsweep/cmd/other")
	u.expect(2, plan+"--binary arm/go.mod", "binary: ", "go.mod")
	cluster.Drain(t, u.submit(plan+"--binary arm/msnsweep --extra=--nodelist=n1 --out intel"))
	u.expect(0, "msnsweep status intel && cd / && msnsweep plan "+u.path("intel")+" --seeds 6 --extra= --partition arm")

	// The node only claims to be Arm, so the build that it picks cannot start.
	u.write("claim/uname", "#!/bin/sh\necho aarch64")
	cluster.Drain(t, u.submit("PATH=$PWD/claim:$PATH; "+plan+"--binary arm/msnsweep --partition arm --out grace"))
	u.expect(1, "msnsweep status grace", "the binary cannot start on n2 (aarch64)", "Exec format error", "--binary")
}

// stale returns the start of a command line under which the kernel answers ESTALE to the first of every few
// openings, reads, listings and looks at all that is now in the user's folder.
func (u *user) stale() string {
	const calls = "openat,newfstatat,readlinkat,fstat,read,pread64,getdents64"
	command := []string{
		need.Program(u, "strace"), "--follow-forks", "--quiet=all", "--output=" + u.path("trace"), "--trace=" + calls,
		"--inject=" + calls + ":error=ESTALE:when=1+4",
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

	survives := func(status int, line string, injectedInto ...string) string {
		t.Helper()
		said := u.expect(status, u.stale()+"--decode-fds=path "+line+" 2>&1")
		if strings.Contains(said, "stale") {
			t.Errorf("%s says\n%s", line, said)
		}
		for _, name := range injectedInto {
			u.expect(0, "grep INJECTED trace | grep -F "+name+" >/dev/null")
		}
		return said
	}
	for _, command := range []struct {
		status int
		line   string
	}{{1, "msnsweep status " + out}, {0, "msnsweep report " + out}} {
		got := survives(command.status, command.line, "failures", ".parquet", "sweep.json")
		if want := u.expect(command.status, command.line+" 2>&1"); got != want {
			t.Errorf("%s says\n%s\nand undisturbed\n%s", command.line, got, want)
		}
	}
	survives(0, "msnsweep plan "+file+" --out "+out+" --tasks 2", "s.toml")
	survives(0, "env SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=0 msnsweep work "+out+"/plans/*/plan.json", "plan.json")
	survives(0, "msnsweep compact "+out, ".parquet")
	survives(0, "msnsweep run "+out, ".parquet")
	u.expectSameRuns("study/out", "reference")
	u.expect(0, "test ! -e study/out/damaged")
}
