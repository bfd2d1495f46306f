// Package nodes lends the cores of an allocation's other nodes to the runs of a job. A copy of
// this program runs on each node, and is called through its standard input and output.
package nodes

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// readyLine follows whatever a site's prolog prints. Calls come after it, as lines of
	// JSON: Slurm holds a step's output back until a line is whole.
	readyLine = "msnsweep: node ready"
	// A node is lost when it leaves so many pings in a row unanswered. Counting them, unlike
	// a deadline, holds nothing against it for the time that a job is suspended.
	pingPeriod, lostPings = time.Second, 30
	// startLimit is how long a node may take to become ready.
	startLimit = 2 * time.Minute
	// exitGrace is how long it may take to end its programs and exit.
	exitGrace = 5 * time.Second
)

// ErrLost is the error of every call to a node that has failed.
var ErrLost = errors.New("the node is lost")

// A Node is another machine with our program running on it.
type Node struct {
	Name  string
	Cores int

	client *rpc.Client
	// alive ends, with the cause, once the node is lost or closed. That ends its command too.
	alive context.Context
	lose  context.CancelCauseFunc
	// exited is closed when the command has.
	exited chan struct{}
}

// A stream is a reader and a writer as one connection.
type stream struct {
	io.Reader
	io.WriteCloser
}

// Start runs a command that leads to Serve on the node, gives it the briefing, which
// is one line, and waits until it is ready. The command's stderr is ours.
func Start(ctx context.Context, name string, cores int, argv []string, briefing []byte) (*Node, error) {
	n := &Node{Name: name, Cores: cores, exited: make(chan struct{})}
	n.alive, n.lose = context.WithCancelCause(context.Background())
	input, output, err := n.launch(argv)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { n.lose(ctx.Err()) })()
	defer time.AfterFunc(startLimit, func() { n.lose(fmt.Errorf("it was not ready within %v", startLimit)) }).Stop()

	_, _ = fmt.Fprintf(input, "%s\n", briefing) // a command that has failed is found out by its output
	lines := bufio.NewReader(output)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			<-n.exited
			return nil, n.Cause()
		}
		if bytes.HasSuffix(bytes.TrimSpace(line), []byte(readyLine)) {
			break
		}
	}
	n.client = jsonrpc.NewClient(stream{lines, input})
	go n.watch()
	return n, nil
}

func (n *Node) launch(argv []string) (input io.WriteCloser, output io.Reader, err error) {
	command := exec.CommandContext(n.alive, argv[0], argv[1:]...)
	command.Stderr = os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for the runner alone
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = time.Second
	if input, err = command.StdinPipe(); err != nil {
		return nil, nil, err
	}
	if output, err = command.StdoutPipe(); err != nil {
		return nil, nil, err
	}
	if err := command.Start(); err != nil {
		return nil, nil, err
	}
	go func() {
		_ = command.Wait() // the outcome is read from ProcessState
		n.lose(fmt.Errorf("%s has ended (%v)", argv[0], command.ProcessState))
		close(n.exited)
	}()
	return input, output, nil
}

// watch finds a node that has gone silent long before Slurm does.
func (n *Node) watch() {
	var unanswered atomic.Int32
	for {
		select {
		case <-n.alive.Done():
			return
		case <-time.After(pingPeriod):
		}
		switch unanswered.Add(1) {
		case 1:
			go func() {
				_ = n.call("Node.Ping", 0, nil) // after an error the node is lost
				unanswered.Store(0)
			}()
		case lostPings:
			n.lose(fmt.Errorf("it has not answered for %v", lostPings*pingPeriod))
		}
	}
}

// Call has the node run a method of its service. Any failure loses the node, and gives ErrLost.
func (n *Node) Call(method string, args, reply any) error {
	return n.call("Service."+method, args, reply)
}

func (n *Node) call(method string, args, reply any) error {
	if n.Cause() != nil {
		return ErrLost
	}
	if err := n.client.Call(method, args, reply); err != nil {
		n.lose(err)
		return ErrLost
	}
	return nil
}

// Abandon gives up a node that is of no use.
func (n *Node) Abandon(cause error) { n.lose(cause) }

// Lost is closed once the node is lost or closed.
func (n *Node) Lost() <-chan struct{} { return n.alive.Done() }

// Cause says why the node is lost, and is nil until it is.
func (n *Node) Cause() error { return context.Cause(n.alive) }

// Close ends the node's input, and with that its programs.
func (n *Node) Close() {
	_ = n.client.Close() // it may be lost already
	select {
	case <-n.exited:
	case <-time.After(exitGrace):
		n.lose(context.Canceled)
		<-n.exited
	}
}
