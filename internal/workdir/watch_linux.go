package workdir

import (
	"bytes"
	"encoding/binary"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Opening a file tells nothing: a log is opened long before its buffer is written.
	readEvents  = unix.IN_ACCESS | unix.IN_CLOSE_NOWRITE
	writeEvents = unix.IN_MODIFY | unix.IN_DELETE | unix.IN_MOVED_TO
	// drainPeriod keeps the kernel's queue from overflowing during long evaluations.
	drainPeriod = 50 * time.Millisecond
)

// A watchedFolder is a folder of a mirror.
type watchedFolder struct {
	usage *usage
	path  string
}

var (
	watched     = map[int]watchedFolder{}
	eventBuffer [64 << 10]byte
)

// inotify is one instance for all mirrors, as a user may have only 128. It is -1 if none is to be had.
var inotify = sync.OnceValue(func() int {
	descriptor, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return -1
	}
	return descriptor
})

// draining says that a call of drainWhileWatching is due.
var draining bool

func drainWhileWatching() {
	watching.Lock()
	defer watching.Unlock()
	drainEvents()
	draining = len(watched) > 0
	if draining {
		time.AfterFunc(drainPeriod, drainWhileWatching)
	}
}

// watch may be called again for a folder, which a program may have replaced.
func (u *usage) watch(dir string) {
	watching.Lock()
	defer watching.Unlock()
	watch, err := unix.InotifyAddWatch(inotify(), u.mirror.at(dir), readEvents|writeEvents)
	if err != nil {
		u.unwatched = true
		return
	}
	if former, ok := u.watches[dir]; ok && former != watch {
		removeWatch(former)
	}
	u.watches[dir], watched[watch] = watch, watchedFolder{u, dir}
	if !draining {
		draining = true
		time.AfterFunc(drainPeriod, drainWhileWatching)
	}
}

func (u *usage) unwatch() {
	watching.Lock()
	defer watching.Unlock()
	for _, watch := range u.watches {
		removeWatch(watch)
	}
	clear(u.watches)
}

func removeWatch(watch int) {
	_, _ = unix.InotifyRmWatch(inotify(), uint32(watch)) // it has gone if its folder has
	delete(watched, watch)
}

// drainEvents hands all waiting events to their usages. The caller holds watching.
func drainEvents() {
	for {
		size, err := unix.Read(inotify(), eventBuffer[:])
		if err != nil {
			return
		}
		for events := eventBuffer[:size]; len(events) > 0; {
			watch := int32(binary.NativeEndian.Uint32(events))
			mask := binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			dispatch(int(watch), mask, bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
			events = events[end:]
		}
		if size < len(eventBuffer)/2 {
			return // the queue was emptied; busy programs must not keep us here
		}
	}
}

func dispatch(watch int, mask uint32, name []byte) {
	switch folder, ok := watched[watch]; {
	case mask&unix.IN_Q_OVERFLOW != 0:
		for _, folder := range watched {
			folder.usage.blind = true
		}
	case ok && len(name) == 0 && mask&unix.IN_ACCESS != 0:
		folder.usage.listed[folder.path] = true
	case ok && len(name) > 0 && mask&unix.IN_ISDIR == 0:
		folder.usage.note(folder.path, string(name), mask&writeEvents != 0)
	}
}
