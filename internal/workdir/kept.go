package workdir

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/safefile"
	"msnsweep/param"
)

const (
	// In a run's folder, a process has objective-1.live while it works, and then objective-1 or objective-1.crashed.
	liveSuffix, crashedSuffix = ".live", ".crashed"
	// parentName stands for ".." in the path of a kept file.
	parentName = "_parent"
	// tailSuffix marks what a process has added to a file of the user's that is longer than longLog.
	tailSuffix = ".appended"
	longLog    = 64 << 10
)

// A slot is a process's place in its run's folder.
type slot struct {
	role   string
	number int
}

func slotOf(name string) slot {
	name, _, _ = strings.Cut(name, ".")
	role, digits, _ := strings.Cut(name, "-")
	number, _ := strconv.Atoi(digits)
	return slot{role, number}
}

func (s slot) String() string { return s.role + "-" + strconv.Itoa(s.number) }

// claim takes the first name from this slot on that create can make. Other hosts may be claiming too.
func (s slot) claim(runDir, suffix string, create func(path string) error) (string, error) {
	for retries := 0; ; {
		if err := os.Mkdir(runDir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		path := filepath.Join(runDir, s.String()+suffix)
		switch err := create(path); {
		case errors.Is(err, fs.ErrExist):
			s.number++
		case errors.Is(err, fs.ErrNotExist) && retries < 10: // a process that ended has removed the empty runDir
			retries++
		default:
			return path, err
		}
	}
}

// listRun returns a role's next slot in a run's folder, and the folders of its processes that ended soundly.
func listRun(runDir, role string) (next slot, sound []string) {
	next = slot{role, 1}
	listing, _ := safefile.ReadDir(runDir) // most runs have none yet
	for _, listed := range listing {
		if s := slotOf(listed.Name()); s.role == role {
			next.number = max(next.number, s.number+1)
			if listed.Name() == s.String() {
				sound = append(sound, filepath.Join(runDir, listed.Name()))
			}
		}
	}
	slices.SortFunc(sound, param.CompareNatural)
	return next, sound
}

// keep moves what a process wrote into a folder of its own. It makes none for nothing.
func (m *mirror) keep(written []string, runDir string, s slot, suffix string) error {
	if len(written) == 0 {
		return nil
	}
	dir, err := s.claim(runDir, suffix, func(path string) error { return os.Mkdir(path, 0o777) })
	if err != nil {
		return err
	}
	for _, path := range written {
		kept := filepath.Join(dir, replaceLeading(m.fromHome(path), "..", parentName))
		if err := safefile.MkdirAll(filepath.Dir(kept)); err != nil {
			return err
		}
		if start := m.appendedFrom(path); start > 0 {
			err = errors.Join(appendFile(m.at(path), start, kept+tailSuffix), os.Remove(m.at(path)))
		} else {
			unlock(m.at(path))
			err = os.Rename(m.at(path), kept)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replaceLeading replaces the names that a path starts with.
func replaceLeading(path, old, with string) string {
	names := strings.Split(path, string(filepath.Separator))
	for i := 0; i < len(names) && names[i] == old; i++ {
		names[i] = with
	}
	return filepath.Join(names...)
}

// appendedFrom is the length of the user's long file that a written one starts with, or 0.
// An old log would otherwise be stored again for every process.
func (m *mirror) appendedFrom(path string) int64 {
	original, now := stampAt(m.original(path)), stampAt(m.at(path))
	if !original.Mode.IsRegular() || !now.Mode.IsRegular() || original.Size < longLog || now.Size <= original.Size {
		return 0
	}
	theirs := digestOfStart(m.original(path), original.Size)
	if theirs == nil || !bytes.Equal(theirs, digestOfStart(m.at(path), original.Size)) {
		return 0
	}
	return original.Size
}

// digestOfStart is nil for a file that cannot be read.
func digestOfStart(path string, length int64) []byte {
	file, err := safefile.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.CopyN(sum, file, length); err != nil {
		return nil
	}
	return sum.Sum(nil)
}

// appendFile adds a file, from an offset on, to another.
func appendFile(from string, start int64, to string) error {
	source, err := safefile.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, io.NewSectionReader(source, start, math.MaxInt64-start))
	return errors.Join(err, target.Close())
}

// inherit copies into the mirror what an earlier process has left. It never writes through a link.
func (m *mirror) inherit(legacy string) error {
	return safefile.WalkDir(legacy, func(relative string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path := filepath.Join(m.Home, replaceLeading(relative, parentName, ".."))
		if !filepath.IsLocal(path) {
			return fs.SkipDir // the study has moved closer to the root
		}
		return m.inheritEntry(filepath.Join(legacy, relative), found.Type(), path)
	})
}

func (m *mirror) inheritEntry(from string, mode fs.FileMode, path string) error {
	to := m.at(path)
	if log, isTail := strings.CutSuffix(path, tailSuffix); isTail && mode.IsRegular() {
		if i, known := m.places[log]; known && m.Entries[i].Kind == copied {
			return appendFile(from, 0, m.at(log))
		}
	}
	if mode.IsDir() {
		if there := stampAt(to); there != (stamp{}) && !there.Mode.IsDir() {
			return fs.SkipDir
		}
		return safefile.MkdirAll(to)
	}
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	switch {
	case mode.IsRegular():
		return copyFile(from, to, nil)
	case mode&fs.ModeSymlink != 0:
		target, err := safefile.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	return nil // a socket or a pipe is of no use without its process
}
