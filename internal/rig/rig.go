// Package rig gives end-to-end tests the real thing: the built binary and
// throw-away Slurm clusters.
package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// scratch holds the binary and the cluster. munged wants every folder above its own to be searchable by all.
var scratch string

// makeScratch makes the folder, and leaves its removal to a process that waits for a pipe from this one to close. So
// it also goes when the tests time out or are killed.
func makeScratch() (remove func(), err error) {
	scratch, err = os.MkdirTemp("/tmp", "msnsweep-test")
	if err != nil {
		return nil, err
	}
	// The second try is for a cluster that was still writing as it ended.
	remover := exec.Command("sh", "-c", `cat; rm -rf "$0" || { sleep 2; rm -rf "$0"; }`, scratch)
	remover.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := remover.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := remover.Start(); err != nil {
		return nil, err
	}
	remove = func() {
		pipe.Close()
		_ = remover.Wait() // what stays is only litter
	}
	return remove, os.Chmod(scratch, 0o755)
}

// Main runs a package's tests and then removes what the rig has made. Call it from TestMain.
func Main(m *testing.M) (status int) {
	removeScratch, err := makeScratch()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer removeScratch()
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
	if release := os.Getenv(releaseVariable); release != "" {
		os.Setenv("PATH", filepath.Join(release, "bin")+":"+os.Getenv("PATH"))
	}
	defer func() { stopShared() }()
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
