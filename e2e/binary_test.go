package e2e

import (
	"fmt"
	"os"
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
