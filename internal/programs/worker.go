package programs

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// maxAttempts is how many of a worker's processes may fail before the run does.
	maxAttempts = 3
	// forgiveAfter is the sound work after which earlier failures no longer count,
	// so that rare accidents do not add up over a long run.
	forgiveAfter = time.Minute
	maxValueLine = 64 << 10
)

var errSurplus = errors.New("printed more lines than it was given points; send anything but values to stderr")

// A worker keeps one process of an objective going.
type worker struct {
	evaluator *evaluator
	// process is nil until it is needed.
	process  *process
	failures int
	// worked is how long the process has taken over its values.
	worked time.Duration
	// pace is the time for a point in the quickest batch so far, which no hiccup can inflate.
	pace time.Duration
	// suspect says that values may have gone to the wrong points.
	suspect bool
}

// evaluate gets the values of the batch's points with these indices.
func (w *worker) evaluate(ctx context.Context, indices []int) error {
	e := w.evaluator
	for len(indices) > 0 {
		if w.process == nil {
			started, err := e.start(launch{
				seed: e.seed, dim: e.space.Dim(), workDir: e.workDir, role: "objective", maxLine: maxValueLine,
			})
			if err != nil {
				return err
			}
			w.process, w.worked = started, 0
		}
		done, cause := w.ask(ctx, indices)
		if cause == nil {
			return nil
		}
		if err := w.recover(ctx, cause); err != nil {
			return err
		}
		indices = indices[done:]
	}
	return nil
}

// ask sends the points and returns how many were answered.
func (w *worker) ask(ctx context.Context, indices []int) (int, error) {
	e, p := w.evaluator, w.process
	for _, i := range indices {
		p.unsent = appendLine(p.unsent, e.point(i))
	}
	began := time.Now()
	last := began
	for done, i := range indices {
		p.doze(len(indices)-done, w.pace)
		line, err := p.readLine(ctx)
		if err != nil {
			return done, err
		}
		value, ok := parseNumber(line)
		if !ok {
			return done, fmt.Errorf("printed %.200q, which is not a number; send anything but values to stderr", line)
		}
		took := time.Since(last)
		if err := e.record(i, value, took, p.lines == 1); err != nil {
			return done, finalError{err}
		}
		last, w.worked = last.Add(took), w.worked+took
	}
	if _, surplus := p.line(); surplus {
		return 0, errSurplus
	}
	if pace := last.Sub(began) / time.Duration(len(indices)); w.pace == 0 || pace < w.pace {
		w.pace = pace
	}
	return len(indices), nil
}

// recover stops a process that has failed. It returns nil if another may be tried.
func (w *worker) recover(ctx context.Context, cause error) error {
	p := w.process
	w.process = nil
	p.stop(cause != errEnded)
	if final, ok := errors.AsType[finalError](cause); ok {
		return final.error
	}
	if w.worked >= forgiveAfter {
		w.failures = 0
	}
	w.failures++
	w.suspect = w.suspect || cause == errSurplus
	err := p.explain(ctx, cause)
	switch {
	case ctx.Err() != nil || cause == errUnflushed || cause == errSurplus:
		return err
	case w.failures >= maxAttempts:
		return fmt.Errorf("gave up after %d attempts: %w", w.failures, err)
	}
	return nil
}

// close also looks for a value that nobody asked for. A program that is out of step, as after
// a banner that is a number, is still at work on a point: it gets the time to show that.
func (w *worker) close() error {
	e, p := w.evaluator, w.process
	if p == nil {
		return nil
	}
	w.process = nil
	p.endInput()
	ctx, cancel := context.WithTimeout(e.ctx, 2*e.slowest())
	defer cancel()
	surplus := p.holdsValue()
	for !surplus {
		line, err := p.awaitLine(ctx)
		if err != nil {
			break
		}
		_, surplus = parseNumber(line)
	}
	if p.stop(surplus); !surplus && !p.holdsValue() {
		return nil
	}
	w.suspect = true
	return p.explain(context.Background(), errSurplus)
}

// holdsValue looks through the lines that have arrived. Parting words that are no number do no harm.
func (p *process) holdsValue() bool {
	for line, ok := p.line(); ok; line, ok = p.line() {
		if _, isValue := parseNumber(line); isValue {
			return true
		}
	}
	return false
}
