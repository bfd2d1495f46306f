package campaign

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
	"msnsweep/internal/slurm"
)

// namedBuilds returns the builds in the text of the `binary` key.
func (c *Campaign) namedBuilds(paths string) (slurm.Builds, error) {
	_, isFlag := c.SlurmFlags["binary"]
	builds := slurm.Builds{}
	for _, path := range strings.FieldsFunc(paths, func(r rune) bool { return r == '\n' }) {
		if inHome, found := strings.CutPrefix(path, "~/"); found {
			path = filepath.Join(os.Getenv("HOME"), inHome)
		} else if !isFlag && !filepath.IsAbs(path) {
			path = filepath.Join(c.Source.Dir, path)
		}
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		machine, err := machineOf(path)
		if err != nil {
			return nil, WrongInput(fmt.Errorf("binary: %w", err))
		}
		if other, taken := builds[machine]; taken {
			return nil, WrongInput(fmt.Errorf("binary: both %s and %s are for %s", other, path, machine))
		}
		builds[machine] = path
	}
	if isFlag { // the folder keeps the flag for later plans, which may be made from elsewhere
		c.SlurmFlags["binary"] = strings.Join(slices.Sorted(maps.Values(builds)), "\n")
	}
	return builds, nil
}

// machineOf returns the architecture of another build of this program.
func machineOf(path string) (string, error) {
	other, err := safefile.Retry(func() (*debug.BuildInfo, error) { return buildinfo.ReadFile(path) })
	if err != nil {
		return "", err
	}
	own, _ := debug.ReadBuildInfo() // every build of a module has it
	if other.Path != own.Path {
		return "", fmt.Errorf("%s is a build of %s, and this program one of %s", path, other.Path, own.Path)
	}
	if system := buildSetting(other, "GOOS"); system != "linux" {
		return "", fmt.Errorf("%s is built for %s, want linux", path, system)
	}
	ours, theirs := buildSetting(own, "vcs.revision"), buildSetting(other, "vcs.revision")
	if ours != "" && theirs != "" && ours != theirs {
		return "", fmt.Errorf("%s is built from commit %.12s and this program from %.12s; build both from one",
			path, theirs, ours)
	}
	return slurm.Machine(buildSetting(other, "GOARCH")), nil
}

func buildSetting(info *debug.BuildInfo, key string) string {
	for _, setting := range info.Settings {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}

// binaries are the copies of msnsweep in an output folder that a job's nodes run.
type binaries struct {
	// Program is the build that made them, and Builds stand in for it on nodes of their architectures.
	Program string       `json:"program,omitempty"`
	Builds  slurm.Builds `json:"builds,omitempty"`
}

// copyBinaries copies this program and other builds of it, so that rebuilding cannot disturb queued tasks.
func copyBinaries(folder results.Folder, others slurm.Builds) (binaries, error) {
	self, err := os.Executable()
	if err != nil {
		return binaries{}, err
	}
	copies := binaries{Builds: slurm.Builds{}}
	if copies.Program, err = copyProgram(folder, self); err != nil {
		return binaries{}, err
	}
	for machine, path := range others {
		if copies.Builds[machine], err = copyProgram(folder, path); err != nil {
			return binaries{}, err
		}
	}
	return copies, nil
}

// copyProgram keeps one copy of each build, and returns its path.
func copyProgram(folder results.Folder, original string) (string, error) {
	source, err := safefile.Open(original)
	if err != nil {
		return "", err
	}
	defer source.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, source)
	if err != nil {
		return "", err
	}
	path := folder.ProgramPath(hash.Sum(nil))
	if info, err := safefile.Stat(path); err == nil && info.Size() == size && info.Mode()&0o100 != 0 {
		return path, nil
	}
	return path, safefile.Stream(path, 0o777, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(source, 0, size))
		return err
	})
}
