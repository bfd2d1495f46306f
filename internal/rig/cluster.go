package rig

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"msnsweep/internal/need"
)

// releaseVariable names a folder that scripts/slurm-install has made. Unset, the tests use the machine's own Slurm.
const releaseVariable = "MSNSWEEP_SLURM"

// A Cluster is a real Slurm on loopback, as scripts/slurm-up describes it.
type Cluster struct {
	Dir  string
	stop func()
}

// A Site says how a cluster differs from the usual one.
type Site struct {
	// Conf holds lines for slurm.conf. Each replaces the usual line for the same setting, node or partition.
	Conf []string
	// Accounting adds slurmdbd, and enforces the limits of accounts and QOS.
	Accounting bool
	// Far adds accounting and a second cluster, "far", with the node f1 in the partition "remote".
	Far bool
	// Arm names the nodes that report the architecture aarch64.
	Arm []string
}

func slurmUp(args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(Root(), "scripts", "slurm-up"), args...)
}

// start runs a cluster whose input is a pipe from this process. However this process ends, the pipe closes, and
// that ends the cluster.
func start(site Site) (*Cluster, error) {
	dir, err := os.MkdirTemp(scratch, "slurm")
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(dir, 0o755); err != nil {
		return nil, err
	}
	command := slurmUp("run", dir)
	command.Env = append(os.Environ(), "SLURM_UP_EXTRA="+strings.Join(site.Conf, "\n"),
		"SLURM_UP_ARM="+strings.Join(site.Arm, " "))
	if site.Accounting {
		command.Env = append(command.Env, "SLURM_UP_ACCT=1")
	}
	if site.Far {
		command.Env = append(command.Env, "SLURM_UP_FAR=1")
	}
	var complaints bytes.Buffer
	command.Stderr = &complaints
	input, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	stop := func() {
		input.Close()
		_ = command.Wait() // a failure to start is in complaints
	}
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		stop()
		return nil, fmt.Errorf("%s%s", line, &complaints)
	}
	return &Cluster{Dir: dir, stop: stop}, nil
}

var stopShared = func() {}

// The machine's own Slurm goes without accounting and another release with it, so that CI meets both kinds of site.
var shared = sync.OnceValues(func() (*Cluster, error) {
	cluster, err := start(Site{Accounting: os.Getenv(releaseVariable) != ""})
	if err == nil {
		stopShared = cluster.stop
	}
	return cluster, err
})

// Slurm returns the test process's cluster, or skips the test where none can be started.
func Slurm(t testing.TB) *Cluster {
	t.Helper()
	cluster, err := shared()
	if err != nil {
		need.Missing(t, "this test needs a throw-away Slurm (see scripts/slurm-up): %v", err)
	}
	return cluster
}

// OwnSlurm is Slurm for a test that disturbs the cluster.
func OwnSlurm(t testing.TB) *Cluster {
	t.Helper()
	return SlurmAt(t, Site{})
}

// SlurmAt starts a cluster for one test, with a site's settings.
func SlurmAt(t testing.TB, site Site) *Cluster {
	t.Helper()
	Slurm(t)
	if site.Accounting || site.Far {
		needAccounting(t)
	}
	cluster, err := start(site)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.stop)
	return cluster
}

func needAccounting(t testing.TB) {
	t.Helper()
	Slurm(t)
	if os.Getenv(releaseVariable) == "" {
		need.Program(t, "slurmdbd")
		need.Program(t, "mariadbd")
	}
}

// Env is the environment in which commands reach the cluster.
func (c *Cluster) Env() []string {
	return append(os.Environ(), "SLURM_CONF="+filepath.Join(c.Dir, "slurm.conf"))
}

// OnNodes runs a shell line among the processes and mounts of the nodes, and returns what it prints.
func (c *Cluster) OnNodes(t testing.TB, line string) string {
	t.Helper()
	return c.Ask(t, slurmUp().Path, "exec", c.Dir, "bash", "-c", line)
}

// LoseNode kills a node's daemon. The node's jobs hear nothing and go on.
func (c *Cluster) LoseNode(t testing.TB, node string) {
	t.Helper()
	c.OnNodes(t, "kill -KILL $(cat "+filepath.Join(c.Dir, "run", "slurmd-"+node+".inner-pid")+")")
}

// Ask runs a Slurm command and returns what it prints.
func (c *Cluster) Ask(t testing.TB, program string, args ...string) string {
	t.Helper()
	command := exec.Command(program, args...)
	command.Env = c.Env()
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Drain waits until the jobs, or all jobs if none is named, have left the queue.
func (c *Cluster) Drain(t testing.TB, jobs ...string) {
	t.Helper()
	failedBefore := t.Failed()
	defer func() {
		if t.Failed() && !failedBefore {
			t.Logf("the queue is\n%s", c.Ask(t, "squeue"))
		}
	}()
	Await(t, "the jobs to end", func() bool {
		for job := range strings.FieldsSeq(c.Ask(t, "squeue", "--noheader", "--format=%F")) {
			if len(jobs) == 0 || strings.Contains(" "+strings.Join(jobs, " ")+" ", " "+job+" ") {
				return false
			}
		}
		return true
	})
}
