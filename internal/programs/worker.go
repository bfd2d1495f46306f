package programs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"msnsweep/internal/design"
	"msnsweep/internal/nodes"
	"msnsweep/internal/workdir"
	"msnsweep/problems"
)

// A worker keeps one process of an objective going.
type worker struct {
	simulator *simulator
	// session is nil until it is needed, and answers counts those that it has given.
	session session
	answers int
	// warm says that it has had an answer since the last restart on purpose. The first includes starting up.
	warm bool
	// raised says that the process's latest trial ended in an exception.
	raised bool

	// node is where the process runs, or nil for this one.
	node *nodes.Node
	// busy says that a batch has set it to work.
	busy bool
	// failures counts its latest in a row. On another node, too many make it rest until restsUntil.
	failures   int
	restsUntil time.Time
}

// work takes turns until the batch has none left.
func (w *worker) work(ctx context.Context, b *batch) error {
	for w.isFit() {
		next := b.take(w)
		if len(next.indices) == 0 {
			break
		}
		if next.pause > 0 && !sleep(ctx, next.pause) {
			return ctx.Err()
		}
		// An exception can leave a process broken for every design.
		if next.decisive && w.raised && b.Slow() {
			if err := w.retire(ctx); err != nil {
				return err
			}
		}
		if err := w.do(ctx, b, next); err != nil {
			return err
		}
	}
	return nil
}

// isFit is always so on this node.
func (w *worker) isFit() bool {
	return w.node == nil || w.node.Cause() == nil && time.Now().After(w.restsUntil)
}

// do asks the process for some trials, and tells the batch what came of them. An error fails the run.
func (w *worker) do(ctx context.Context, b *batch, next turn) error {
	indices := next.indices
	granted, err := evaluating.acquire(ctx, b.trials.Alone)
	if err != nil {
		return err
	}
	defer func() {
		if evaluating.release(granted) {
			b.shared.Store(true)
		}
	}()
	began := time.Now()
	if w.session == nil {
		if w.session, err = w.open(); err != nil {
			return err
		}
	}
	done, cause := w.session.ask(ctx, next.trials, indices)
	if done > 0 {
		w.answers += done
		b.accept(w, indices[:done], time.Since(began))
		w.warm, w.failures = true, 0
	}
	w.raised = isA[raisedError](cause) && !isA[unreadError](cause)
	if cause == nil {
		return nil
	}
	return w.recover(ctx, b, indices[done:], cause, began)
}

func (w *worker) open() (session, error) {
	s := w.simulator
	if w.node != nil {
		return newRemoteSession(w.node, s.setup)
	}
	return s.objective.open(s.setup)
}

// open starts a process of a run. With an error the session is nil.
func (o *objective) open(setup problems.Setup) (session, error) {
	if o.isFunction() {
		return o.openFunction(o.launch(setup), setup)
	}
	return o.openText(o.launch(setup))
}

// recover deals with a process that has left trials unanswered, of which it was working on the first.
func (w *worker) recover(ctx context.Context, b *batch, unanswered []int, cause error, began time.Time) error {
	err := cause
	if !w.raised {
		err = w.end(ctx, cause)
	}
	// What has loaded before and does not now may be waiting for a licence.
	mayPass := isA[unreadError](cause) && b.hasWorked()
	switch {
	case w.node != nil && isA[unreadError](cause) && isA[finalError](cause):
		// If the fault is the program's, a process on this node will find it too.
		b.warnOfNode.Do(func() { b.warn(fmt.Sprintf("its objective does not start on node %s: %v", w.node.Name, err)) })
		w.restsUntil = time.Now().Add(max(b.meanTime(), shortestOutage))
		b.putBack(unanswered)
		return nil
	case isA[design.SpoiltError](err), isA[finalError](cause) && !mayPass:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, errSwallowed):
		b.mutex.Lock()
		b.oneByOne = true
		b.mutex.Unlock()
		fallthrough
	case errors.Is(err, errRetired), errors.Is(err, nodes.ErrLost), isA[*workdir.CollisionError](cause):
		b.putBack(unanswered)
		return nil
	}
	b.putBack(unanswered[1:])
	b.fail(w, unanswered[0], err, time.Since(began))
	w.failures++
	if w.node != nil && w.failures >= minAttempts {
		// A node that is broken would otherwise fail its way through the whole batch.
		w.restsUntil = time.Now().Add(b.meanTime())
	}
	return nil
}

// retire ends the process, if there is one. It fails if that was out of step.
func (w *worker) retire(ctx context.Context) error {
	if w.session == nil {
		return nil
	}
	if err := w.end(ctx, nil); !errors.Is(err, nodes.ErrLost) {
		return err
	}
	return nil
}

// end stops the process, as session.end does.
func (w *worker) end(ctx context.Context, cause error) error {
	ending, s := w.session, w.simulator
	w.session, w.answers, w.raised = nil, 0, false
	err := ending.end(ctx, cause)
	if stderr := ending.stderr(); stderr != "" {
		s.mutex.Lock()
		s.lastStderr = stderr
		s.mutex.Unlock()
	}
	return err
}

// lastProof returns a function that tells whether the answers so far are known
// to have gone to the right trials, or nil if the protocol leaves no doubt.
func (w *worker) lastProof() func() bool {
	proving, inDoubt := w.session.(prover)
	if !inDoubt || proving.inStep() >= w.answers {
		return nil
	}
	answers := w.answers
	return func() bool { return proving.inStep() >= answers }
}
