// Package rig gives end-to-end tests the real thing: the built binary and a
// throw-away Slurm cluster, each made once for a test process.
package rig

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"msnsweep/internal/need"
)

// scratch holds the binary and the cluster. munged wants every folder above its own to be searchable by all.
var scratch string

// Main runs a package's tests and then removes what the rig has made. Call it from TestMain.
func Main(m *testing.M) (status int) {
	var err error
	if scratch, err = os.MkdirTemp("/tmp", "msnsweep-test"); err == nil {
		defer os.RemoveAll(scratch)
		err = os.Chmod(scratch, 0o755)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	// Tests must not meet the user's site defaults, nor a Slurm job or cluster of the user's.
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "SLURM_") || strings.HasPrefix(name, "SBATCH_") {
			os.Unsetenv(name)
		}
	}
	noCluster := filepath.Join(scratch, "no-cluster.conf")
	if err := os.WriteFile(noCluster, nil, 0o644); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	os.Setenv("SLURM_CONF", noCluster)
	os.Setenv("XDG_CONFIG_HOME", scratch)
	defer (&Cluster{filepath.Join(scratch, "slurm")}).stop()
	return m.Run()
}

// Root is the repository's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(scratch, "bin", "msnsweep")
	command := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/msnsweep")
	command.Dir = Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
})

// Binary returns the path of a freshly built msnsweep, alone in its folder.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// A Cluster is a real Slurm on loopback, as scripts/slurm-up describes it.
type Cluster struct{ Dir string }

// ports gives each cluster of this process its own range, and makes a clash with another process unlikely.
var ports = func() *atomic.Int64 {
	var first atomic.Int64
	first.Store(17000 + 100*rand.Int64N(100))
	return &first
}()

func start(dir string) (*Cluster, error) {
	command := exec.Command(filepath.Join(Root(), "scripts", "slurm-up"), "start", dir)
	command.Env = append(os.Environ(), fmt.Sprintf("SLURM_UP_PORT=%d", ports.Add(10)))
	if output, err := command.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	return &Cluster{dir}, nil
}

func (c *Cluster) stop() {
	_ = exec.Command(filepath.Join(Root(), "scripts", "slurm-up"), "stop", c.Dir).Run() // it may never have started
}

var shared = sync.OnceValues(func() (*Cluster, error) { return start(filepath.Join(scratch, "slurm")) })

// Slurm returns the test process's cluster, or skips the test where none can be started.
func Slurm(t testing.TB) *Cluster {
	t.Helper()
	cluster, err := shared()
	if err != nil {
		need.Missing(t, "this test needs a throw-away Slurm (root, and Debian's slurm-wlm and munge): %v", err)
	}
	return cluster
}

// OwnSlurm is Slurm for a test that disturbs the cluster.
func OwnSlurm(t testing.TB) *Cluster {
	t.Helper()
	Slurm(t)
	cluster, err := start(filepath.Join(scratch, fmt.Sprintf("slurm%d", rand.Uint32())))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.stop)
	return cluster
}

// Env is the environment in which commands reach the cluster.
func (c *Cluster) Env() []string {
	return append(os.Environ(), "SLURM_CONF="+filepath.Join(c.Dir, "slurm.conf"))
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
	Await(t, "the jobs to end", func() bool {
		for job := range strings.FieldsSeq(c.Ask(t, "squeue", "--noheader", "--format=%F")) {
			if len(jobs) == 0 || strings.Contains(" "+strings.Join(jobs, " ")+" ", " "+job+" ") {
				return false
			}
		}
		return true
	})
}

// Await polls until something is so. The limit only keeps a broken test from hanging.
func Await(t testing.TB, what string, ready func() bool) {
	t.Helper()
	deadline := time.Now().Add(3 * time.Minute)
	for pause := 5 * time.Millisecond; !ready(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}
