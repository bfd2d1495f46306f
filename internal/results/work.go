package results

import (
	"path/filepath"
	"slices"
)

// versionsDir holds, for each of the user's programs, the record of what it has read.
const versionsDir = "code-versions"

// VersionsDir holds the versions of the code of users' programs.
func (f Folder) VersionsDir() string { return f.path(versionsDir, "") }

// WorkDir holds what users' programs have written, in a directory for each run.
func (f Folder) WorkDir() string { return f.path(workDir, "") }

// FolderOfWork is the inverse of WorkPath. It says false for a directory that is no run's.
func FolderOfWork(path string) (Folder, bool) {
	_, _, isRun := ParseRunID(filepath.Base(path))
	work := filepath.Dir(path)
	return Folder{Dir: filepath.Dir(work)}, isRun && filepath.Base(work) == workDir
}

// IsOutputFolder tells an output folder by the names in it.
func IsOutputFolder(names []string) bool {
	return slices.Contains(names, manifestFile) && slices.ContainsFunc(names, func(name string) bool {
		return name == runsDir || name == runningDir || name == plansDir
	})
}
