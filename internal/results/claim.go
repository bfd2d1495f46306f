package results

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"

	"msnsweep/internal/safefile"
)

// manifestsDir holds a manifest for each sweep that may still have work in the folder.
const manifestsDir = "manifests"

// KeptManifestPath is the file for the manifest of the sweep that was started at that time, in Unix nanoseconds.
func (f Folder) KeptManifestPath(started int64) string {
	return f.path(manifestsDir, "sweep-"+strconv.FormatInt(started, 36)+jsonSuffix)
}

// KeptManifestPaths lists the files that may be such manifests.
func (f Folder) KeptManifestPaths() ([]string, error) { return f.paths(manifestsDir, jsonSuffix) }

// CheckRoom refuses a folder in which the user's own files are in the way: one that has the name of a directory
// for finished runs, or in a folder without a manifest, a Parquet file that would be set aside as damaged.
func (f Folder) CheckRoom() error {
	for _, dir := range []string{runsDir, tracesDir, failuresDir, checkpointsDir, manifestsDir} {
		if info, err := safefile.Stat(f.path(dir, "")); err == nil && !info.IsDir() {
			return fmt.Errorf("%s is a file, and the output needs a folder of that name", f.path(dir, ""))
		}
	}
	if _, err := safefile.Stat(f.ManifestPath()); err == nil {
		return nil
	}
	return errors.Join(checkStrangers(f, runsDir, runColumns), checkStrangers(f, tracesDir, traceColumns))
}

// checkStrangers finds a file in one of the folder's directories that has neither a name nor the columns of ours.
func checkStrangers[R any](f Folder, dir string, columns []column[R]) error {
	paths, err := f.paths(dir, parquetSuffix)
	for _, path := range paths {
		if batchName.MatchString(filepath.Base(path)) {
			continue
		}
		if safefile.IsDamaged(withTable(path, func(t *table) error { return requireKeys(t, columns) })) {
			return fmt.Errorf("%s is not a file of msnsweep's, and lies where the results go", path)
		}
	}
	return err
}

// batchName matches the names that writers and compactions give their files.
var batchName = regexp.MustCompile(`^(\d{8}T\d{6}-[a-z2-7]{8}-|merged-\d{4,}-[0-9a-f]{16})`)

// HasBatches says that msnsweep has stored runs in the folder.
func (f Folder) HasBatches() bool {
	entries, _ := safefile.ReadDir(f.RunsDir())
	for _, entry := range entries {
		if batchName.MatchString(entry.Name()) {
			return true
		}
	}
	return false
}
