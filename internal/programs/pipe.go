package programs

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A duplex is our end of a program's input and output. It sends and receives in one
// loop, so that neither side blocks on a full pipe. The descriptors stay out of Go's
// poller, which would wake a thread for every line that the program prints.
type duplex struct {
	input, output int
	// unsent is for the program; unread came from it. Each is used from an offset on.
	unsent, unread []byte
	sent, read     int
	// searched bytes after the read offset are known to hold no newline.
	searched int
	// refused says that the program had closed its input when something was sent.
	refused bool
}

// newPipe returns a pipe's reading and writing ends, which no program inherits.
func newPipe() (ends [2]int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := unix.Pipe(ends[:]); err != nil {
		return ends, os.NewSyscallError("pipe", err)
	}
	unix.CloseOnExec(ends[0])
	unix.CloseOnExec(ends[1])
	return ends, nil
}

// newDuplex also returns the program's ends, for the caller to close.
func newDuplex() (d *duplex, stdin, stdout *os.File, err error) {
	in, err := newPipe()
	if err != nil {
		return nil, nil, nil, err
	}
	out, err := newPipe()
	if err != nil {
		closeAll(in[:]...)
		return nil, nil, nil, err
	}
	if err := errors.Join(unix.SetNonblock(in[1], true), unix.SetNonblock(out[0], true)); err != nil {
		closeAll(in[0], in[1], out[0], out[1])
		return nil, nil, nil, err
	}
	ours := &duplex{input: in[1], output: out[0]}
	return ours, os.NewFile(uintptr(in[0]), "stdin"), os.NewFile(uintptr(out[1]), "stdout"), nil
}

func closeAll(descriptors ...int) {
	for _, fd := range descriptors {
		_ = unix.Close(fd) // nothing is lost when closing a pipe fails
	}
}

// line returns the next line that has arrived and is not blank, valid until the next exchange.
func (d *duplex) line() ([]byte, bool) {
	for {
		rest := d.unread[d.read:]
		end := bytes.IndexByte(rest[d.searched:], '\n')
		if end < 0 {
			d.searched = len(rest)
			return nil, false
		}
		end += d.searched
		d.read, d.searched = d.read+end+1, 0
		if line := bytes.TrimSpace(rest[:end]); len(line) > 0 {
			return line, true
		}
	}
}

// partial is what has arrived beyond the last line that was taken.
func (d *duplex) partial() []byte { return d.unread[d.read:] }

// send writes as much as the pipe takes.
func (d *duplex) send() {
	if d.sent == len(d.unsent) {
		return
	}
	n, err := unix.Write(d.input, d.unsent[d.sent:])
	if err == unix.EAGAIN || err == unix.EINTR {
		return
	}
	// A program that has closed its input is found out by its output.
	d.sent += n
	d.refused = err != nil
	if err != nil || d.sent == len(d.unsent) {
		d.unsent, d.sent = d.unsent[:0], 0
	}
}

// hasRead tells whether the program has taken all that was sent to it.
func (d *duplex) hasRead() bool { return len(d.unsent) == 0 && !d.refused && isDrained(d.input) }

// endInput closes the program's input after a last send. It may be called again.
func (d *duplex) endInput() {
	d.send()
	closeAll(d.input)
	d.input, d.unsent, d.sent = -1, nil, 0
}

// receive reads what has arrived, and tells whether anything had.
func (d *duplex) receive() (bool, error) {
	const room = 16 << 10
	if d.read > 0 {
		d.unread, d.read = d.unread[:copy(d.unread, d.partial())], 0
	}
	d.unread = slices.Grow(d.unread, room)
	n, err := unix.Read(d.output, d.unread[len(d.unread):cap(d.unread)])
	switch {
	case err == unix.EAGAIN || err == unix.EINTR:
		return false, nil
	case err != nil:
		return false, os.NewSyscallError("read", err)
	case n == 0:
		return false, io.EOF
	}
	d.unread = d.unread[:len(d.unread)+n]
	return true, nil
}

// exchange sends, and receives whatever comes first within the time.
func (d *duplex) exchange(patience time.Duration) (bool, error) {
	d.send()
	waits := [...]unix.PollFd{{Fd: int32(d.output), Events: unix.POLLIN}, {Fd: -1}}
	if len(d.unsent) > 0 {
		waits[1] = unix.PollFd{Fd: int32(d.input), Events: unix.POLLOUT}
	}
	if _, err := unix.Poll(waits[:], int(patience.Milliseconds())); err != nil && err != unix.EINTR {
		return false, os.NewSyscallError("poll", err)
	}
	return d.receive()
}

// doze sends, and lets a program that owes many lines print most of them in peace:
// waking us for each line would cost a fast program more than its own work.
func (d *duplex) doze(lines int, pace time.Duration) {
	// Timers run late by about this much, which alone is worth that many lines.
	const lateness, manyLines = 50 * time.Microsecond, 8
	if lines < manyLines || bytes.IndexByte(d.partial(), '\n') >= 0 {
		return
	}
	if d.send(); len(d.unsent) == 0 {
		nap(min(time.Duration(lines)*pace*3/4-lateness, time.Millisecond))
	}
}

// nap sleeps for a time that Go's own timers are too coarse for. It may end early.
func nap(duration time.Duration) {
	timeout := unix.NsecToTimeval(int64(max(time.Microsecond, duration)))
	_, _ = unix.Select(0, nil, nil, nil, &timeout)
}
