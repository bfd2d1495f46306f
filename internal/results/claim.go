package results

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
)

// manifestsDir holds a manifest for each sweep that may still have work in the folder.
const manifestsDir = "manifests"

// KeptManifestPath is the file for the manifest of the sweep that was started at that time, in Unix nanoseconds.
func (f Folder) KeptManifestPath(started int64) string {
	return f.path(manifestsDir, "sweep-"+strconv.FormatInt(started, 36)+jsonSuffix)
}

// KeptManifestPaths lists the files that may be such manifests.
func (f Folder) KeptManifestPaths() ([]string, error) { return f.paths(manifestsDir, jsonSuffix) }

// CheckRoom refuses a folder in which a user's file has the name of a directory that finished runs are stored in.
func (f Folder) CheckRoom() error {
	for _, dir := range []string{runsDir, tracesDir, failuresDir, checkpointsDir, manifestsDir} {
		if info, err := os.Stat(f.path(dir, "")); err == nil && !info.IsDir() {
			return fmt.Errorf("%s is a file, and the output needs a folder of that name", f.path(dir, ""))
		}
	}
	return nil
}

// batchName matches the names that writers and compactions give their files.
var batchName = regexp.MustCompile(`^(\d{8}T\d{6}-[a-z2-7]{8}-|merged-\d{4,}-[0-9a-f]{16})`)

// HasBatches says that msnsweep has stored runs in the folder.
func (f Folder) HasBatches() bool {
	entries, _ := os.ReadDir(f.RunsDir())
	for _, entry := range entries {
		if batchName.MatchString(entry.Name()) {
			return true
		}
	}
	return false
}
