package workdir

import (
	"path/filepath"
	"sync"
)

// watching guards every usage, and the watcher that fills them in.
var watching sync.Mutex

// A usage is what a mirror's present process has done with its files.
type usage struct {
	mirror *mirror
	// watches are the kernel's, by folder.
	watches map[string]int
	// unwatched says that a folder has no watch, and blind that events have been lost since the process started.
	unwatched, blind bool

	// met holds the entries that have been read or written. Of those, fresh were read first and are not reported yet.
	met   map[int]bool
	fresh []int
	// written are those that were written first, since the last look.
	written []int
	// listed holds the folders that have been.
	listed map[string]bool
}

func newUsage(m *mirror) *usage {
	return &usage{mirror: m, watches: map[string]int{}, met: map[int]bool{}, listed: map[string]bool{}}
}

// note takes an event. Only the first for a file counts: what is written before it is read is no input.
func (u *usage) note(dir, name string, isWrite bool) {
	i, known := u.mirror.places[filepath.Join(dir, name)]
	if !known || u.met[i] {
		return
	}
	u.met[i] = true
	if isWrite {
		u.written = append(u.written, i)
	} else {
		u.fresh = append(u.fresh, i)
	}
}

// reset forgets all that has happened so far.
func (u *usage) reset() {
	watching.Lock()
	defer watching.Unlock()
	drainEvents()
	clear(u.met)
	clear(u.listed)
	u.fresh, u.written, u.blind = nil, nil, false
}

// take returns the entries that have been newly read and written, and whether some may have been missed.
func (u *usage) take() (read, written []int, blind bool) {
	watching.Lock()
	defer watching.Unlock()
	drainEvents()
	read, written = u.fresh, u.written
	u.fresh, u.written = nil, nil
	return read, written, u.blind || u.unwatched
}

func (u *usage) hasListed(dir string) bool {
	watching.Lock()
	defer watching.Unlock()
	return u.listed[dir]
}

// noteRead takes other evidence than an event. It counts for an entry that is still as it was placed.
func (u *usage) noteRead(i int) {
	watching.Lock()
	defer watching.Unlock()
	drainEvents()
	if e := &u.mirror.Entries[i]; !u.met[i] && stampAt(u.mirror.at(e.Path)) == e.Stamp {
		u.met[i] = true
		u.fresh = append(u.fresh, i)
	}
}
