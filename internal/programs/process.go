package programs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// tick is how often a wait looks at the context and at the program's health.
	tick = 50 * time.Millisecond
	// stuckTicks is how many looks in a row must find a program waiting for input.
	stuckTicks = 5
	// exitGrace is how long a program may take to tidy up and exit.
	exitGrace = 2 * time.Second
	// stderrKept is how much of the end of a program's stderr goes into a message.
	stderrKept = 2000

	flushAdvice = "it must print a whole line and flush its output each time (in Python: print(..., flush=True))"
)

var (
	errEnded     = errors.New("ended")
	errTimeout   = errors.New("timeout")
	errUnflushed = errors.New("is waiting for input while its own line has not arrived; " + flushAdvice)
)

// A process is a running program, in a process group of its own so that the
// terminal's Ctrl-C reaches only the runner.
type process struct {
	*duplex
	command *command
	folder  *folder
	cmd     *exec.Cmd
	stderr  tail
	// exited is closed once cmd.ProcessState may be read.
	exited chan struct{}
	// release undoes tieToRunner.
	release func()
	// maxLine bounds the memory that a program can make us hold.
	maxLine int
	lines   int
	// timeout, if not 0, takes the place of the command's.
	timeout time.Duration
	// failure is why the latest wait for a line has failed, or nil.
	failure error
}

// A tail keeps the end of what is written to it.
type tail struct {
	mutex sync.Mutex
	text  []byte
}

func (t *tail) Write(text []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, text...)
	t.text = t.text[max(0, len(t.text)-stderrKept):]
	return len(text), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.text), "?"))
}

// readLine sends what is unsent and waits for a line, valid until the next call.
func (p *process) readLine(ctx context.Context) ([]byte, error) {
	line, ok := p.line()
	if !ok {
		if line, p.failure = p.awaitLine(ctx); p.failure != nil {
			return nil, p.failure
		}
	}
	// By its first line the program has read its files, which may have been edited as it started.
	p.lines++
	if p.lines == 1 {
		return line, p.folder.check()
	}
	return line, nil
}

func (p *process) awaitLine(ctx context.Context) ([]byte, error) {
	var waited time.Duration
	timeout := cmp.Or(p.timeout, p.command.timeout)
	for stuck, last := 0, time.Now(); ctx.Err() == nil; {
		gone := p.hasExited()
		arrived, err := p.exchange(tick)
		if line, ok := p.line(); ok {
			return line, nil
		}
		// Time for which the job was suspended is not held against the program.
		now := time.Now()
		pause := min(now.Sub(last), 4*tick)
		waited, last = waited+pause, now
		stuck++
		if arrived || pause < tick || !waitsForInput(p.cmd.Process.Pid) {
			stuck = 0
		}
		switch {
		case err == io.EOF || gone && !arrived:
			return nil, errEnded
		case err != nil:
			return nil, err
		case len(p.partial()) > p.maxLine:
			return nil, fmt.Errorf("printed a line of more than %d bytes", p.maxLine)
		case stuck == stuckTicks:
			return nil, errUnflushed
		case waited > timeout && p.lines == 0:
			return nil, fmt.Errorf("printed no line within the %w of %v; if it is not just slow, %s",
				errTimeout, timeout, flushAdvice)
		case waited > timeout:
			return nil, fmt.Errorf("gave no further answer within the %w of %v", errTimeout, timeout)
		}
	}
	return nil, ctx.Err()
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// stop ends the program and all that it started. It may first finish by itself,
// or if it is busy act on a TERM. Its last output is left in the duplex.
func (p *process) stop(busy bool) {
	group := -p.cmd.Process.Pid
	p.endInput()
	if busy {
		_ = unix.Kill(group, unix.SIGTERM) // the group may be empty already
	}
	deadline := time.Now().Add(exitGrace)
	for !p.hasExited() && len(p.partial()) <= p.maxLine && time.Now().Before(deadline) {
		if _, err := p.exchange(tick); err != nil {
			break
		}
	}
	_, _ = p.receive() // what it printed just before it exited, if anything
	closeAll(p.output)
	select {
	case <-p.exited:
	case <-time.After(time.Until(deadline)):
	}
	_ = unix.Kill(group, unix.SIGKILL)
	<-p.exited
	p.release()
	p.folder.close(!p.failedByItself())
}

// failedByItself tells whether a program that has been stopped had crashed or hung.
func (p *process) failedByItself() bool {
	crashed := p.failure == errEnded && !p.cmd.ProcessState.Success() && !p.wasSignalled()
	return crashed || errors.Is(p.failure, errTimeout)
}

// explain describes what went wrong with a program that has been stopped. When a job
// is cancelled, programs can get the signal before the runner does; so for one that was
// signalled it waits for the context, and returns the context's error if that ends.
func (p *process) explain(ctx context.Context, cause error) error {
	if errors.Is(cause, errEnded) && p.wasSignalled() {
		sleep(ctx, exitGrace)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(cause, errEnded) {
		cause = fmt.Errorf("%w (%v)", cause, p.cmd.ProcessState)
	}
	stderr := p.stderr.String()
	if stderr == "" {
		return fmt.Errorf("%s: %w; its stderr is empty", p.command.identity, cause)
	}
	return fmt.Errorf("%s: %w; its stderr ends:\n%s", p.command.identity, cause, stderr)
}

// wasSignalled tells whether the program was asked from outside to end.
func (p *process) wasSignalled() bool {
	status := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	signal := syscall.Signal(status.ExitStatus() - 128) // as a shell reports its child's end
	if status.Signaled() {
		signal = status.Signal()
	}
	return signal == unix.SIGTERM || signal == unix.SIGINT || signal == unix.SIGHUP || signal == unix.SIGUSR1
}

// sleep tells whether the time passed without the context ending.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}
