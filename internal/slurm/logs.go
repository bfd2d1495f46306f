package slurm

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// CheckLogDir refuses a folder that an #SBATCH line cannot name.
func CheckLogDir(dir string) error {
	if strings.ContainsAny(dir, `\`+lineBreaks) {
		return fmt.Errorf("the folder %q has a backslash or a line break in its path, "+
			"which Slurm cannot take for a log file; choose another with --out", dir)
	}
	return nil
}

// firstToMakeLogDirs is the first release of Slurm that makes the missing folder of a log.
const firstToMakeLogDirs = "23.02"

// MakeLogDirs makes the folders of the user's own logs. Without its folder a task fails and leaves no log.
func (r *JobRequest) MakeLogDirs() error {
	workDir := r.value("chdir", ".")
	if err := checkLiteral("chdir", workDir); err != nil {
		return err
	}
	for _, name := range []string{"output", "error"} {
		pattern, found := r.Option(name)
		if !found {
			continue
		}
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(workDir, pattern)
		}
		if err := r.makeLogDir(name, filepath.Dir(pattern)); err != nil {
			return err
		}
	}
	if _, err := os.Stat(workDir); err != nil {
		r.note("--chdir: there is no folder %s here; on a node that lacks it too, Slurm runs the task in /tmp", workDir)
	}
	return nil
}

func (r *JobRequest) makeLogDir(option, pattern string) error {
	if err := checkLiteral(option, pattern); err != nil {
		return err
	}
	known := []string{"%%", "\x00"}
	if name, found := r.Option("job-name"); found {
		known = append(known, "%x", name)
	}
	if current, err := user.Current(); err == nil {
		known = append(known, "%u", current.Username)
	}
	dir := strings.NewReplacer(known...).Replace(pattern)
	if strings.Contains(dir, "%") {
		if version := r.Cluster.Version; version != "" && version < firstToMakeLogDirs {
			return fmt.Errorf("--%s: the folder %s depends on the job, and Slurm %s does not make it; "+
				"keep the %% patterns to the file's name", option, pattern, version)
		}
		return nil
	}
	if err := os.MkdirAll(strings.ReplaceAll(dir, "\x00", "%"), 0o777); err != nil {
		return fmt.Errorf("--%s: the log's folder cannot be made: %w", option, err)
	}
	return nil
}

// checkLiteral refuses a missing folder that was written for a shell.
func checkLiteral(option, dir string) error {
	if _, err := os.Stat(dir); err != nil && (strings.HasPrefix(dir, "~") || strings.Contains(dir, "$")) {
		return fmt.Errorf("--%s: there is no folder %s, as sbatch expands neither ~ nor $; write the path out",
			option, dir)
	}
	return nil
}
