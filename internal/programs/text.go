package programs

import (
	"context"
	"errors"
	"time"

	"msnsweep/internal/design"
)

const (
	maxValueLine = 64 << 10
	// stallTimeout is how long a fast program may be silent over points that were sent ahead.
	stallTimeout = 10 * time.Second
)

var (
	errSurplus = errors.New("is out of step: it printed more lines than it was given points, so values may have " +
		"gone to the wrong points and none is kept; send anything but values to stderr")
	// errRetired and errSwallowed end a process through no fault of a design.
	errRetired   = errors.New("has exited after its answers")
	errSwallowed = errors.New("has lost points that were sent ahead")
)

// A textSession is a command that reads a line for each design and prints a line of outputs.
type textSession struct {
	objective *objective
	process   *process
	// sent counts the points so far, and answers the lines of numbers.
	sent, answers int
	// quickest is the time for a point in the quickest turn so far, which no hiccup can inflate.
	quickest time.Duration
	watch    stepWatch
	// scratch takes the outputs of a line that nobody asked for.
	scratch []float64
}

func (o *objective) openText(l launch) (session, error) {
	p, err := o.start(l)
	if err != nil {
		return nil, err
	}
	return &textSession{objective: o, process: p, scratch: make([]float64, 1+o.constraints)}, nil
}

func (t *textSession) ask(ctx context.Context, trials *design.Trials, indices []int) (int, error) {
	p := t.process
	if t.answers > 0 {
		if _, err := t.poll(); err != nil {
			return 0, err
		}
	}
	began := time.Now()
	done, err := t.exchange(ctx, trials, indices)
	switch stalled := errors.Is(err, errUnflushed) || errors.Is(err, errTimeout); {
	case stalled && len(indices) > 1:
		// If a child process has read some of the points, the answers after them are out of place.
		return 0, errSwallowed
	case err == nil:
		took := time.Since(began) / time.Duration(done)
		if t.quickest == 0 || took < t.quickest {
			t.quickest = took
		}
		if err := t.proveAfterAnswers(ctx, done, took); err != nil {
			return 0, err
		}
	}
	if done > 0 {
		if err := p.folder.check(); err != nil {
			return 0, err
		}
	}
	return done, err
}

// exchange sends all the points in one write, which keeps a fast program busy, and reads their outputs.
func (t *textSession) exchange(ctx context.Context, trials *design.Trials, indices []int) (int, error) {
	p := t.process
	// A point that is still in the pipe would be read together with this one, which proves nothing.
	watched := len(indices) == 1 && t.inStep() < t.answers && p.hasRead()
	for _, i := range indices {
		p.unsent = t.objective.appendTrial(p.unsent, trials.Designs[i], trials.Seeds[i])
	}
	t.sent += len(indices)
	p.timeout = 0
	if len(indices) > 1 {
		p.timeout = min(stallTimeout, p.command.timeout)
	}
	if watched {
		t.proveByReading(ctx)
	}
	for done, i := range indices {
		p.doze(len(indices)-done, t.quickest)
		line, err := p.readLine(ctx)
		if err != nil {
			return done, err
		}
		if err := t.objective.parseOutputs(line, trials.Outputs[i]); err != nil {
			return done, misprintError{err}
		}
		t.answers++
	}
	return len(indices), nil
}

// A misprintError is a line that is no answer. The program may yet print the answer after it.
type misprintError struct{ error }

func (e misprintError) Unwrap() error { return e.error }

// poll looks through what has arrived since the last answer, and tells whether the output has ended.
// It fails with errSurplus on finding a value that nobody asked for. Words do no harm there.
func (t *textSession) poll() (ended bool, err error) {
	_, err = t.process.receive()
	if t.isSurplus() {
		return false, errSurplus
	}
	return err != nil, nil
}

// isSurplus takes the lines that have arrived, and tells whether there are now more answers than points.
func (t *textSession) isSurplus() bool {
	for line, ok := t.process.line(); ok; line, ok = t.process.line() {
		if t.objective.parseOutputs(line, t.scratch) == nil {
			t.answers++
		}
	}
	return t.answers > t.sent
}

func (t *textSession) end(ctx context.Context, cause error) error {
	p := t.process
	misprinted := isA[misprintError](cause)
	unread := t.answers == 0 && !p.hasRead()
	if cause == nil {
		cause = t.proveByEnding(ctx)
	}
	// A program that is interrupted may print anything, so only one that is left to finish can show a surplus.
	busy := cause != nil && cause != errEnded && !misprinted
	p.stop(busy)
	if cause == errSurplus || !busy && t.isSurplus() {
		return design.SpoiltError{Err: p.explain(context.Background(), errSurplus)}
	}
	exitedCleanly := !busy && !misprinted && p.cmd.ProcessState.Success()
	if exitedCleanly {
		t.watch.prove(t.answers)
	}
	switch {
	case cause == nil:
		return nil
	case cause == errEnded && exitedCleanly && t.answers > 0:
		cause = errRetired
	case cause == errEnded && unread:
		return unreadError{p.explain(ctx, cause)}
	}
	return p.explain(ctx, cause)
}

func (t *textSession) stderr() string { return t.process.stderr.String() }
