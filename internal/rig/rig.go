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
	"testing"
	"time"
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
