package programs

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"sync/atomic"
	"time"

	"msnsweep/internal/design"
	"msnsweep/internal/nodes"
	"msnsweep/internal/workdir"
	"msnsweep/problems"
)

// proofPeriod is how often a node is asked whether a process that is at work has proved to be in step.
const proofPeriod = 250 * time.Millisecond

// A remoteSession is a session that a Host keeps on another node.
type remoteSession struct {
	node *nodes.Node
	// process says which it is, and how the host starts it.
	process RemoteProcess
	// answers counts them, and proven those that are in step.
	answers    int
	proven     atomic.Int64
	lastStderr string
}

func newRemoteSession(node *nodes.Node, setup problems.Setup) (session, error) {
	process := RemoteProcess{ID: rand.Text(), Problem: setup.Nodes.Problem, Seed: setup.Seed}
	if setup.WorkDir != "" {
		var err error
		if process.WorkDir, err = filepath.Abs(setup.WorkDir); err != nil {
			return nil, err
		}
	}
	return &remoteSession{node: node, process: process}, nil
}

func (r *remoteSession) ask(ctx context.Context, trials *design.Trials, indices []int) (int, error) {
	request := RemoteRequest{Process: r.process}
	for _, i := range indices {
		request.Designs = append(request.Designs, bytesOf(trials.Designs[i]))
		request.Seeds = append(request.Seeds, trials.Seeds[i])
	}
	reply, err := r.call(ctx, "Ask", request)
	if err != nil {
		return 0, err
	}
	for done, outputs := range reply.Outputs {
		copy(bytesOf(trials.Outputs[indices[done]]), outputs)
	}
	r.answers += len(reply.Outputs)
	return len(reply.Outputs), reply.Error.decode()
}

func (r *remoteSession) end(ctx context.Context, cause error) error {
	reply, err := r.call(ctx, "End", RemoteRequest{Process: r.process, Failed: cause != nil})
	if err != nil {
		return err
	}
	return reply.Error.decode()
}

// call passes the end of the context on to the host. It fails only if the node is lost.
func (r *remoteSession) call(ctx context.Context, method string, request RemoteRequest) (*RemoteReply, error) {
	reply, outcome := &RemoteReply{}, make(chan error, 1)
	go func() { outcome <- r.node.Call(method, request, reply) }()
	looks := time.NewTicker(proofPeriod)
	defer looks.Stop()
	for cancelled := ctx.Done(); ; {
		select {
		case err := <-outcome:
			if err == nil {
				r.proven.Store(int64(reply.InStep))
				r.lastStderr = reply.Stderr
			}
			return reply, err
		case <-cancelled:
			// A node that is silent must not hold up a job that is stopping.
			defer time.AfterFunc(2*exitGrace, func() { r.node.Abandon(ctx.Err()) }).Stop()
			cancelled = nil
			_ = r.node.Call("Cancel", r.process, nil) // if the node is lost, so is the call under way
		case <-looks.C:
			var proven int
			if r.inStep() < r.answers && r.node.Call("InStep", r.process, &proven) == nil && proven > r.inStep() {
				r.proven.Store(int64(proven))
			}
		}
	}
}

func (r *remoteSession) inStep() int { return int(r.proven.Load()) }

func (r *remoteSession) stderr() string { return r.lastStderr }

// A RemoteProcess is one process of a run's objective.
type RemoteProcess struct {
	ID string
	// Problem is its place in the grid.
	Problem int
	Seed    uint64
	WorkDir string
}

// A RemoteRequest is a call of a session's ask or end. Numbers go as their bytes, since JSON has no NaN.
type RemoteRequest struct {
	Process RemoteProcess
	Designs [][]byte
	Seeds   []uint32
	// Failed says that end is given the cause that ask has returned.
	Failed bool
}

// A RemoteReply is what came of a request, and the session's state after it.
type RemoteReply struct {
	// Outputs are those of the designs that were answered.
	Outputs [][]byte
	Error   *RemoteError
	InStep  int
	Stderr  string
}

// A RemoteError is an error on its way between nodes.
type RemoteError struct {
	Text string
	// Kinds are places in errorKinds.
	Kinds []int
}

// An errorKind is something that a worker asks of a session's error.
type errorKind struct {
	matches func(error) bool
	example error
}

func kindOfValue(value error) errorKind {
	return errorKind{func(err error) bool { return errors.Is(err, value) }, value}
}

func kindOfType[E error](example E) errorKind { return errorKind{isA[E], example} }

var errorKinds = []errorKind{
	kindOfType(finalError{}), kindOfType(raisedError{}), kindOfType(unreadError{}), kindOfType(design.SpoiltError{}),
	kindOfValue(errTimeout), kindOfValue(errUnflushed), kindOfValue(errRetired), kindOfValue(errSwallowed),
	kindOfValue(nodes.ErrLost), kindOfType(&workdir.CollisionError{}),
}

func encodeError(err error) *RemoteError {
	if err == nil {
		return nil
	}
	encoded := &RemoteError{Text: err.Error()}
	for i, kind := range errorKinds {
		if kind.matches(err) {
			encoded.Kinds = append(encoded.Kinds, i)
		}
	}
	return encoded
}

func (e *RemoteError) decode() error {
	if e == nil {
		return nil
	}
	return e
}

func (e *RemoteError) Error() string { return e.Text }

func (e *RemoteError) Unwrap() (kinds []error) {
	for _, i := range e.Kinds {
		kinds = append(kinds, errorKinds[i].example)
	}
	return kinds
}
