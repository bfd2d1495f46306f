package programs

import (
	"errors"
	"fmt"
	"os"
	"slices"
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

// isIdle tells whether a program is back at reading its input. Threads of its runtime may be at work meanwhile.
func isIdle(pid int) bool {
	reads := func(thread string) bool { return callOf(thread).readsInput() }
	return slices.ContainsFunc(threadsOf(strconv.Itoa(pid)), reads) || waitsForInput(pid)
}

// isDrained tells whether a pipe is empty.
func isDrained(pipe int) bool {
	waiting, err := unix.IoctlGetInt(pipe, unix.TIOCINQ)
	return err == nil && waiting == 0
}

// threadsOf returns the folders in /proc of a process's threads, or none if it is gone.
func threadsOf(pid string) (dirs []string) {
	threads, _ := os.ReadDir("/proc/" + pid + "/task")
	for _, thread := range threads {
		dirs = append(dirs, "/proc/"+pid+"/task/"+thread.Name())
	}
	return dirs
}

// A systemCall is the one that a thread is blocked in. Its number is -1 if there is none, or /proc does not tell.
type systemCall struct {
	number int
	args   [4]uint64
}

func callOf(thread string) (c systemCall) {
	state, _ := os.ReadFile(thread + "/syscall") // when unreadable it fails to scan
	if _, err := fmt.Sscan(string(state), &c.number, &c.args[0], &c.args[1], &c.args[2], &c.args[3]); err != nil {
		return systemCall{number: -1}
	}
	return c
}

func (c systemCall) readsInput() bool { return c.number == unix.SYS_READ && c.args[0] == 0 }

func (c systemCall) waitsWithoutLimit() bool {
	return c.number == unix.SYS_WAIT4 || c.number == unix.SYS_WAITID || c.number == unix.SYS_FUTEX && c.args[3] == 0
}

func blockedThreads(pid string) (readers int, all bool) {
	threads := threadsOf(pid)
	for _, dir := range threads {
		call := callOf(dir)
		if call.readsInput() {
			readers++
		} else if !call.waitsWithoutLimit() {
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
	return readers, len(threads) > 0
}
