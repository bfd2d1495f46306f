package workdir

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"msnsweep/internal/inputs"
)

// A Dir is the working folder of one process. It serves one goroutine at a time.
type Dir struct {
	// Path is absolute, and free of symbolic links.
	Path string

	pool   *Pool
	mirror *mirror
	// idleRoot is where the mirror lies between two processes.
	idleRoot, runDir string
	slot             slot
	// legacy is the folder of an earlier attempt that the process has started from, or empty.
	legacy string
	// guarded are the entries for large files that it has in common with other processes.
	guarded []int
	pace    inputs.Pace
}

// A CollisionError says that a process may have met another's writes. A new process will not.
type CollisionError struct{ Path string }

func (e *CollisionError) Error() string {
	return fmt.Sprintf("%s was written to while several processes shared it for its size; "+
		"from now on each gets a copy of its own", e.Path)
}

// Own gives the place of the process's own likeness of a file, or else that of the user's file.
func (d *Dir) Own(path string) string {
	m := d.mirror
	path = filepath.Join(m.Home, path)
	if i, known := m.places[path]; known && m.Entries[i].Kind != linked {
		return m.at(path)
	}
	return m.original(path)
}

// Tree is the folder that holds all that is mirrored.
func (d *Dir) Tree() string { return d.mirror.at("") }

// Resolve takes a path that the process has opened. If that leads to a file of the user's, it returns the file's
// path: relative to the sweep's folder, unless it was reached without the mirror. It says false for the process's
// own files, of which Reads tells.
func (d *Dir) Resolve(opened string, isRead bool) (path string, isUsers bool) {
	m := d.mirror
	if !within(opened, d.Tree()) {
		return opened, true
	}
	path, _ = filepath.Rel(d.Tree(), opened) // it is within
	for above := path; above != "."; above = filepath.Dir(above) {
		i, known := m.places[above]
		if !known {
			continue
		}
		e := &m.Entries[i]
		if e.Kind == linked && !filepath.IsAbs(e.Target) {
			return d.Resolve(m.at(filepath.Join(filepath.Dir(above), e.Target, path[len(above):])), isRead)
		}
		if isRead && (e.Kind == copied || e.Kind == shared) {
			m.usage.noteRead(i)
		}
		return m.fromHome(path), e.Kind == linked && m.isLinkIntact(e)
	}
	return "", false
}

// Reads returns the digests, by their paths from the sweep's folder, of the user's files that the process has read
// since the last call. With last it spares no effort, and else it takes a small share of the time at most.
func (d *Dir) Reads(last bool) (map[string]inputs.File, error) {
	m := d.mirror
	read, written, blind := m.usage.take()
	var collision error
	if (blind || len(d.guarded) > 0) && (last || len(written) > 0 || d.pace.IsDue()) {
		began := time.Now()
		collision = d.guard()
		if blind {
			d.noteAccessTimes()
			more, _, _ := m.usage.take()
			read = append(read, more...)
		}
		d.pace.Spent(began)
	}
	if len(read) == 0 {
		return nil, collision
	}
	files := map[string]inputs.File{}
	for _, i := range read {
		e := &m.Entries[i]
		switch e.Kind {
		case copied:
			files[m.fromHome(e.Path)] = inputs.File{Digest: e.digest}
		case shared:
			// The digest of the user's own file is worth more: its stamp spares later commands the hashing.
			path := m.original(e.Path)
			if stampAt(path) != e.original {
				path = m.at(e.Path)
			}
			file, err := inputs.Hash(path)
			if err != nil {
				return nil, err
			}
			files[m.fromHome(e.Path)] = file
		}
	}
	m.addListings(files, read)
	return files, collision
}

// addListings adds, for the entries that were read, what else the process may have found by listing their folders.
// It leaves out the folders that Python lists for its imports, and those that the mirror may have only in part.
func (m *mirror) addListings(files map[string]inputs.File, read []int) {
	seen := map[[2]string]bool{}
	for _, i := range read {
		path := m.Entries[i].Path
		dir := filepath.Dir(path)
		sort := [2]string{dir, filepath.Ext(path)}
		if seen[sort] || dir == m.Home || !within(dir, m.Home) || !m.usage.hasListed(dir) {
			continue
		}
		seen[sort] = true
		var names []string
		for _, e := range m.Entries {
			if filepath.Dir(e.Path) == dir {
				names = append(names, filepath.Base(e.Path))
			}
		}
		if !slices.ContainsFunc(names, isPython) {
			pattern, listing := inputs.Listing(m.fromHome(path), names)
			files[pattern] = listing
		}
	}
}

func isPython(path string) bool { return filepath.Ext(path) == ".py" }

// guard finds writes to large files. A process that was alone with the copy may keep it.
func (d *Dir) guard() (collision error) {
	m := d.mirror
	d.guarded = slices.DeleteFunc(d.guarded, func(i int) bool {
		e := &m.Entries[i]
		if !m.isSpoilt(e) {
			return false
		}
		var stat unix.Stat_t
		alone := e.Kind == shared && unix.Lstat(m.at(e.Path), &stat) == nil && stat.Nlink == 2
		first := m.store.markWritten(m.original(e.Path), e.original)
		if !alone || !first {
			collision = &CollisionError{m.original(e.Path)}
		}
		return true
	})
	return collision
}

// noteAccessTimes stands in for events. A copy starts with the time of its last change for that of its last access.
func (d *Dir) noteAccessTimes() {
	m := d.mirror
	for i, e := range m.Entries {
		var stat unix.Stat_t
		if (e.Kind == copied || e.Kind == shared) && unix.Lstat(m.at(e.Path), &stat) == nil && stat.Atim != stat.Mtim {
			m.usage.noteRead(i)
		}
	}
}

// Close follows the end of the process, and keeps what it wrote. sound says that it did not crash.
// If the files cannot be moved, they stay in the run's folder together with the mirror.
func (d *Dir) Close(sound bool) {
	m, job := d.mirror, d.pool.job
	_ = d.guard() // a collision may be why it crashed
	written, stale := m.changes()
	for _, path := range written {
		if isPython(path) { // another process's module of that name could pass for it
			os.RemoveAll(m.at(filepath.Join(filepath.Dir(path), pythonCache)))
		}
	}
	suffix := crashedSuffix
	if sound {
		suffix = ""
	}
	if len(written) > 0 {
		job.kept.Store(true)
	}
	if sound && len(written) > 0 || d.legacy != "" { // a legacy may be the cause of a crash
		job.endLegacies(d.runDir, d.slot.role)
	}
	switch {
	case m.keep(written, d.runDir, d.slot, suffix) != nil:
		m.usage.unwatch()
	case sound:
		RemoveAll(d.legacy) // its heir has left all that is still wanted of it
		d.pool.putBack(m, d.idleRoot, stale)
	default:
		m.remove()
	}
	os.Remove(d.runDir) // if it is empty
}
