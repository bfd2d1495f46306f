package programs

import (
	"context"
	"sync"

	"msnsweep/internal/design"
	"msnsweep/internal/nodes"
	"msnsweep/problems"
)

// A Host keeps the processes that runs on another node have on this one. Its methods are called from there.
type Host struct {
	ctx context.Context
	// find returns the problem at a place in the grid, with its parameters.
	find func(problem int) (*problems.Definition, problems.Setup)

	mutex     sync.Mutex
	processes map[string]*hosted
}

// A hosted is one of a host's processes.
type hosted struct {
	ctx    context.Context
	cancel context.CancelFunc
	// calling is held during a call of the session.
	calling sync.Mutex
	// session is nil until it is first asked, and if it could not be opened. Setting it takes both mutexes.
	session session
	answers int
	// cause is the latest that ask has returned.
	cause error
}

// NewHost returns a host whose processes are interrupted when the context ends.
func NewHost(ctx context.Context, find func(problem int) (*problems.Definition, problems.Setup)) *Host {
	return &Host{ctx: ctx, find: find, processes: map[string]*hosted{}}
}

func (h *Host) process(id string) *hosted {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.processes[id] == nil {
		ctx, cancel := context.WithCancel(h.ctx)
		h.processes[id] = &hosted{ctx: ctx, cancel: cancel}
	}
	return h.processes[id]
}

// Ask is a session's ask. It starts the process if need be.
func (h *Host) Ask(request RemoteRequest, reply *RemoteReply) error {
	p := h.process(request.Process.ID)
	p.calling.Lock()
	defer p.calling.Unlock()
	def, setup := h.find(request.Process.Problem)
	o := def.Program.(*objective)
	if p.session == nil {
		setup.Seed, setup.WorkDir = request.Process.Seed, request.Process.WorkDir
		opened, err := o.open(setup)
		if err != nil {
			p.cause = unreadError{finalError{err}}
			h.describe(p, p.cause, reply)
			return nil
		}
		h.mutex.Lock()
		p.session = opened
		h.mutex.Unlock()
	}

	trials := &design.Trials{Seeds: request.Seeds}
	var indices []int
	for i, data := range request.Designs {
		values := make([]float64, len(data)/8)
		copy(bytesOf(values), data)
		trials.Designs = append(trials.Designs, values)
		trials.Outputs = append(trials.Outputs, make([]float64, 1+o.constraints))
		indices = append(indices, i)
	}
	var done int
	done, p.cause = p.session.ask(p.ctx, trials, indices)
	p.answers += done
	for _, outputs := range trials.Outputs[:done] {
		reply.Outputs = append(reply.Outputs, bytesOf(outputs))
	}
	h.describe(p, p.cause, reply)
	return nil
}

// End is a session's end.
func (h *Host) End(request RemoteRequest, reply *RemoteReply) error {
	p := h.process(request.Process.ID)
	p.calling.Lock()
	defer p.calling.Unlock()
	var err error
	if request.Failed {
		err = p.cause
	}
	if p.session != nil {
		err = p.session.end(p.ctx, err)
	}
	h.describe(p, err, reply)

	p.cancel()
	h.mutex.Lock()
	defer h.mutex.Unlock()
	p.session = nil
	delete(h.processes, request.Process.ID)
	return nil
}

// describe fills in a reply. Once the host has been told to stop, nothing that its programs say is to be trusted.
func (h *Host) describe(p *hosted, err error, reply *RemoteReply) {
	if h.ctx.Err() != nil {
		*reply = RemoteReply{Error: encodeError(nodes.ErrLost)}
		return
	}
	reply.Error, reply.InStep = encodeError(err), p.answers
	if proving, inDoubt := p.session.(prover); inDoubt {
		reply.InStep = proving.inStep()
	}
	if p.session != nil {
		reply.Stderr = p.session.stderr()
	}
}

// InStep tells how many of a process's answers are proven, also while it is being asked.
func (h *Host) InStep(process RemoteProcess, proven *int) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if p := h.processes[process.ID]; p != nil {
		if proving, inDoubt := p.session.(prover); inDoubt {
			*proven = proving.inStep()
		}
	}
	return nil
}

// Cancel interrupts the process's calls, of which one may still be on its way.
func (h *Host) Cancel(process RemoteProcess, _ *int) error {
	h.process(process.ID).cancel()
	return nil
}

// Close ends the processes that are left. The host's context has ended.
func (h *Host) Close() {
	var ending sync.WaitGroup
	h.mutex.Lock()
	for id := range h.processes {
		ending.Go(func() { _ = h.End(RemoteRequest{Process: RemoteProcess{ID: id}, Failed: true}, &RemoteReply{}) })
	}
	h.mutex.Unlock()
	ending.Wait()
}
