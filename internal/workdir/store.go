package workdir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"msnsweep/internal/safefile"
)

// stalledCopy is how long a copy may stand still before its maker is taken for dead.
const stalledCopy = time.Minute

// A store has one copy of each large file for all the jobs of an output folder, so that a program
// which writes to one does not reach the user's own. It also remembers the files that this has happened to.
type store struct{ copies, marks string }

func newStore(work string) store {
	own := filepath.Join(work, fmt.Sprint(".large-", os.Getuid()))
	return store{copies: filepath.Join(own, "copies"), marks: filepath.Join(own, "written")}
}

func nameFor(parts ...any) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, parts...)))
}

func (s store) copyPath(original string, version stamp) string {
	return filepath.Join(s.copies, nameFor(original, version))
}

// link gives the copy of that version of a file another name, and returns its stamp.
func (s store) link(original string, version stamp, path string) (stamp, error) {
	stored := s.copyPath(original, version)
	if err := s.provide(original, stored); err != nil {
		return stamp{}, err
	}
	if err := os.Link(stored, path); err != nil {
		return stamp{}, err
	}
	// File systems differ in how finely they keep time.
	now := stampAt(path)
	if now.Size == version.Size && time.Duration(now.Modified-version.Modified).Abs() < 2*time.Second {
		return now, nil
	}
	// A process has written to the copy, and has not been found out yet.
	s.markWritten(original, version)
	if err := os.Remove(path); err != nil {
		return stamp{}, err
	}
	err := copyFile(original, path, nil)
	return stampAt(path), err
}

// provide makes a copy, or waits for whoever is making it.
func (s store) provide(original, stored string) error {
	if err := os.MkdirAll(s.copies, 0o700); err != nil {
		return err
	}
	partial := stored + ".partial"
	for stampAt(stored) == (stamp{}) {
		err := copyFile(original, partial, nil)
		if err == nil {
			defer os.Remove(partial)
			err = os.Link(partial, stored) // unlike a rename, it never replaces a copy that is in use
			if errors.Is(err, fs.ErrExist) {
				return nil
			}
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		awaitCopy(partial)
	}
	return nil
}

// awaitCopy returns when a partial copy has gone. It removes one that has stopped growing.
func awaitCopy(partial string) {
	var last stamp
	var grown time.Time
	for now := stampAt(partial); now != (stamp{}); now = stampAt(partial) {
		if now != last {
			last, grown = now, time.Now()
		} else if time.Since(grown) > stalledCopy {
			os.Remove(partial)
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// markWritten gets each later process a copy of its own. It says whether this is news.
func (s store) markWritten(original string, version stamp) bool {
	_ = os.MkdirAll(s.marks, 0o700) // the next line fails too
	err := os.Mkdir(filepath.Join(s.marks, nameFor(original)), 0o700)
	_ = safefile.Remove(s.copyPath(original, version)) // at worst link finds that it is spoilt
	return err == nil
}

func (s store) isWritten(original string) bool {
	return stampAt(filepath.Join(s.marks, nameFor(original))) != stamp{}
}

// removeCopies does no harm to a mirror that has links to them.
func (s store) removeCopies() {
	os.RemoveAll(s.copies)
	os.Remove(filepath.Dir(s.copies)) // unless it has marks
}
