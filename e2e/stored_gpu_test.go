package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"msnsweep/internal/compute/computetest"
)

// That release decoded functions in FP16, and kept PGPE on the host.
func TestAStoredGPUFolderGoesOnAsItBegan(t *testing.T) {
	t.Parallel()
	u := newGPUUser(t, nil)
	u.check(os.CopyFS(u.dir, os.DirFS(filepath.Join("testdata", "release-0.1.0-gpu", "study"))))
	u.markCheckpoints("gpu")
	run := "msnsweep run gpu --seeds 2 --data " + computetest.MNIST(t)
	u.expect(2, "CUDA_VISIBLE_DEVICES= "+run, "does its FP16 runs anew")
	u.expect(0, run, "4 done, 4 to do", "it keeps the old ones")
	u.expectResumed("gpu", 3)
	u.expectDevices("gpu", "msn fp16 "+standIn0, "pgpe fp16 "+standIn0, "pgpe fp64 cpu")
}
