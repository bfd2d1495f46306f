// Package cudatest builds a stand-in for NVIDIA's driver, which runs the real
// kernel sources on the processor. It is for tests only and is never shipped.
//
// It has one pretend GPU, or one for each of the numbers 0 to 7 in
// CUDA_VISIBLE_DEVICES, named "CUDA stand-in N (not a GPU)". More variables set it up:
//
//	STANDIN_CAPABILITY  compute capability times 10, which sets the shared memory too (90)
//	STANDIN_DRIVER      CUDA version, as the driver reports it (12000)
//	STANDIN_MEMORY      bytes of each GPU (2 GiB)
//	STANDIN_FAULTY      1 makes the tensor cores multiply wrongly
package cudatest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/ebitengine/purego"

	"msnsweep/internal/need"
)

const library = "libcuda.so.1"

// StandIn returns a folder with the stand-in's libcuda.so.1, for LD_LIBRARY_PATH.
// The first call must be made from within this module.
func StandIn(t testing.TB) (dir string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		need.Missing(t, "the CUDA stand-in needs Linux")
	}
	need.Program(t, "g++")
	dir, err := built()
	if err != nil {
		t.Fatalf("building the CUDA stand-in: %v", err)
	}
	return dir
}

// Load makes the stand-in this process's driver: the loader prefers a library that it already has.
func Load(t testing.TB) {
	t.Helper()
	if _, err := purego.Dlopen(filepath.Join(StandIn(t), library), purego.RTLD_NOW); err != nil {
		t.Fatal(err)
	}
}

// Traffic returns the bytes that this process has copied to and from the stand-in, and the kernels it has launched.
func Traffic(t testing.TB) (bytes, launches int) {
	t.Helper()
	handle, err := purego.Dlopen(filepath.Join(StandIn(t), library), purego.RTLD_NOW)
	if err != nil {
		t.Fatal(err)
	}
	var traffic func(bytes, launches *int) int32
	purego.RegisterLibFunc(&traffic, handle, "standInTraffic")
	traffic(&bytes, &launches)
	return bytes, launches
}

var flags = []string{
	"-std=c++17", "-O2", "-march=native", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing",
	"-fcf-protection=none", "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error",
	"-Wall", "-Wno-unknown-pragmas", "-Wno-psabi", "-Wl,-soname," + library, "-I.",
	"driver.cpp", "threads.cpp", "volta.cpp", "ampere.cpp", "hopper.cpp",
}

// built compiles once for each version of the sources, into the user's cache folder.
var built = sync.OnceValues(func() (string, error) {
	listing, err := exec.Command("go", "list", "-f", "{{.Dir}}", "msnsweep/internal/compute/cuda").Output()
	if err != nil {
		return "", err
	}
	root := strings.TrimSpace(string(listing))
	dir, err := cacheFolder(root)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Join(dir, library)); err == nil {
		return dir, nil
	}
	// Tests of other packages may be building it too.
	partial := filepath.Join(dir, fmt.Sprint("partial-", os.Getpid()))
	compiler := exec.Command("g++", append(flags, "-o", partial)...)
	compiler.Dir = filepath.Join(root, "cudatest", "standin")
	if output, err := compiler.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return dir, os.Rename(partial, filepath.Join(dir, library))
})

func cacheFolder(root string) (string, error) {
	// The build suits one kind of processor, and machines may share a home folder.
	host, err := os.Hostname()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprint(hash, host, flags)
	for _, folder := range []string{filepath.Join(root, "kernels"), filepath.Join(root, "cudatest", "standin")} {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return "", err
		}
		for _, entry := range entries {
			source, err := os.ReadFile(filepath.Join(folder, entry.Name()))
			if err != nil {
				return "", err
			}
			hash.Write(source)
		}
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	dir := filepath.Join(cache, "msnsweep-test", fmt.Sprintf("cuda-standin-%.8x", hash.Sum(nil)))
	return dir, os.MkdirAll(dir, 0o755)
}
