package programs

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// tieToRunner has the kernel kill a process group when the runner dies, even by kill -9.
// The runner alone holds both ends of a pipe, each set to signal the group when the
// other closes. Unlike a parent-death signal, this reaches the program's own children.
func tieToRunner(group int) (release func(), err error) {
	ends, err := newPipe()
	if err != nil {
		return func() {}, err
	}
	settings := [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}}
	for _, end := range ends {
		for _, setting := range settings {
			_, failed := unix.FcntlInt(uintptr(end), setting[0], setting[1])
			err = errors.Join(err, failed)
		}
	}
	return func() { closeAll(ends[:]...) }, err
}

// waitsForInput tells whether only input can wake a process: every thread of it and
// of its descendants is reading stdin, or waiting without limit for a lock or a child.
// It says no where /proc does not tell.
func waitsForInput(pid int) bool {
	readers, blocked := blockedThreads(strconv.Itoa(pid))
	return blocked && readers > 0
}

func blockedThreads(pid string) (readers int, all bool) {
	threads, err := os.ReadDir("/proc/" + pid + "/task")
	if err != nil {
		return 0, false
	}
	for _, thread := range threads {
		dir := "/proc/" + pid + "/task/" + thread.Name()
		state, _ := os.ReadFile(dir + "/syscall") // when unreadable it fails to scan
		var call int
		var args [4]uint64
		if _, err := fmt.Sscan(string(state), &call, &args[0], &args[1], &args[2], &args[3]); err != nil {
			return 0, false
		}
		switch {
		case call == unix.SYS_READ && args[0] == 0:
			readers++
		case call == unix.SYS_WAIT4, call == unix.SYS_WAITID, call == unix.SYS_FUTEX && args[3] == 0:
		default:
			return 0, false
		}
		children, err := os.ReadFile(dir + "/children")
		if err != nil {
			return 0, false
		}
		for child := range strings.FieldsSeq(string(children)) {
			more, blocked := blockedThreads(child)
			if !blocked {
				return 0, false
			}
			readers += more
		}
	}
	return readers, true
}
