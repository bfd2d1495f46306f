package programs

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"msnsweep/internal/inputs"
	"msnsweep/internal/safefile"
	"msnsweep/internal/workdir"
)

// A folder is where one process works.
type folder struct {
	command *command
	dir     string
	// argv is the command as it is started there, and env is added to the process's environment.
	argv, env []string

	// private is nil where the process works in a folder of the user's.
	private *workdir.Dir
	// temp holds the process's temporary files. It is empty for a run that may write nothing.
	temp string
	site *site
	// openings are what its Pythons report, and inPlace follows those of them that are no private copies.
	openings *inputs.Openings
	inPlace  *inputs.InPlace
	checked  bool
}

// openFolder readies a folder for a process in that role. What it writes there will be found under workDir.
// Without a workDir, the process works among the user's files and nothing is recorded.
func (c *command) openFolder(workDir, role string) (*folder, error) {
	if err := c.verify(); err != nil {
		return nil, err
	}
	f := &folder{command: c, dir: resolve(c.dir, c.workdir)}
	if err := f.open(workDir, role); err != nil {
		f.release(true)
		if _, changed := errors.AsType[*inputs.ChangedError](err); !changed {
			err = fmt.Errorf("cannot make a working folder for %s: %w", c.identity, err)
		}
		return nil, err
	}
	f.argv = slices.Clone(c.argv)
	for i, word := range f.argv {
		if c.digests[c.key(word)] != "" && (filepath.IsAbs(word) || f.isElsewhere()) {
			f.argv[i] = f.place(word)
		}
	}
	return f, nil
}

func (f *folder) open(workDir, role string) (err error) {
	c := f.command
	if f.isElsewhere() {
		if err := safefile.MkdirAll(f.dir); err != nil {
			return err
		}
	}
	if workDir == "" {
		return nil
	}
	if f.site, err = siteOf(c, workDir); err != nil {
		return err
	}
	if f.temp, err = f.site.job.TempDir(); err != nil {
		return err
	}
	mirror := ""
	if c.workdir == "" {
		if f.private, err = f.site.pool.Open(filepath.Base(workDir), role); err != nil {
			return err
		}
		f.dir, mirror = f.private.Path, f.private.Tree()
		f.env = append(f.env, "TMPDIR="+f.temp)
	}
	if f.openings, err = inputs.NewOpenings(f.temp); err != nil {
		return err
	}
	modules := []string{f.site.hookDir()}
	if f.isElsewhere() {
		modules = append(modules, c.dir)
	}
	f.env = append(f.env, f.openings.Env(modules, f.site.source, mirror)...)
	if f.site.history != nil {
		f.inPlace = f.site.history.NewInPlace(c.version())
	}
	return nil
}

// isElsewhere says that the process works neither in the sweep's folder nor in a likeness of it.
func (f *folder) isElsewhere() bool {
	return resolve(f.command.dir, f.command.workdir) != f.command.dir
}

// place is the absolute path by which the process finds a file of its code.
func (f *folder) place(path string) string {
	if key := f.command.key(path); f.private != nil && filepath.IsLocal(key) {
		return f.private.Own(key)
	}
	return resolve(f.command.dir, path)
}

// check notes the files that the process has read so far, and fails if they are not those of the run's
// identity. It comes before the process's answers are used, and is cheap when nothing new was read.
// An error that is no finalError says that the answers cannot be trusted, though a new process's can.
func (f *folder) check() error {
	err := f.learn(false)
	if _, curable := errors.AsType[*workdir.CollisionError](err); err == nil || curable {
		return err
	}
	return finalError{err}
}

// learn takes pains only with last, or now and then.
func (f *folder) learn(last bool) error {
	if !f.checked {
		// By its first answer the program has read its files, which may have been edited as it started.
		f.checked = true
		if err := f.command.verify(); err != nil {
			return err
		}
	}
	if f.openings == nil {
		return nil
	}
	openings, err := f.openings.Take()
	if err != nil {
		return err
	}
	openings = f.keepUsersFiles(openings)
	if f.private != nil {
		read, collision := f.private.Reads(last)
		if err := f.record(read); err != nil {
			return err
		}
		if collision != nil {
			return collision
		}
	}
	if f.inPlace == nil {
		return nil
	}
	return f.inPlace.Check(openings, last)
}

// keepUsersFiles leaves the openings of files that lie in place, under the paths that a history has for them.
func (f *folder) keepUsersFiles(openings []inputs.Opening) (kept []inputs.Opening) {
	for _, opening := range openings {
		isUsers := true
		if f.private != nil {
			opening.Path, isUsers = f.private.Resolve(opening.Path, !opening.IsWrite)
		}
		opening.Path = keyIn(f.site.source, f.command.key(opening.Path))
		if isUsers && f.command.digests[opening.Path] == "" {
			kept = append(kept, opening)
		}
	}
	return kept
}

// record adds the private copies that were read to the version of the code, unless the identity has them already.
func (f *folder) record(read map[string]inputs.File) error {
	c := f.command
	for path, file := range read {
		if digest := c.digests[path]; digest == file.Digest {
			delete(read, path)
		} else if digest != "" {
			return &inputs.ChangedError{Path: resolve(c.dir, path)}
		}
	}
	if len(read) == 0 || f.site.history == nil {
		return nil
	}
	return f.site.history.Add(c.version(), read)
}

// close follows the end of the process. sound says that it did not crash: it exited well, or was told to end.
func (f *folder) close(sound bool) {
	// Its answers have been checked. What it read since still tells which code its crashes are of.
	_ = f.learn(true)
	f.release(sound)
}

func (f *folder) release(sound bool) {
	if f.private != nil {
		f.private.Close(sound)
	}
	if f.openings != nil {
		f.openings.Close()
	}
	if f.temp != "" {
		workdir.RemoveAll(f.temp)
	}
}
