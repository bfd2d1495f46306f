package programs

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// watchedEvaluation is the time from which a program is looked at after every answer.
	watchedEvaluation = 10 * time.Millisecond
	// watchPeriod is the work between looks at a quicker one.
	watchPeriod = 100 * time.Millisecond
	// A program that has shown nothing for doubtfulAnswers, and for doubtfulWork, is made to wait.
	doubtfulAnswers = 3
	doubtfulWork    = time.Second
)

// A stepWatch follows whether a command's answers belong to the points that they were taken for. After a
// stray number, such as a banner, each line is that of the point before, and the program is still at
// work when it seems to have answered. So its answers are proven once it is seen to owe nothing:
//   - it is back at reading its input, or has exited;
//   - it has read the next point, and printed nothing before that;
//   - it has been left alone for twice its longest evaluation.
type stepWatch struct {
	// proven is how many of the answers are.
	proven atomic.Int64
	// idleShows says that the system has shown the program waiting for input.
	idleShows bool
	// longest is the longest time for an answer.
	longest time.Duration
	// unprovenWork is the time of the answers that are not proven, and unwatchedWork of those since the last look.
	unprovenWork, unwatchedWork time.Duration
}

func (w *stepWatch) prove(answers int) {
	w.proven.Store(int64(answers))
	w.unprovenWork = 0
}

func (t *textSession) inStep() int { return int(t.watch.proven.Load()) }

// proveAfterAnswers follows so many answers, which each took that long. It may fail with errSurplus.
func (t *textSession) proveAfterAnswers(ctx context.Context, count int, took time.Duration) error {
	w := &t.watch
	w.longest = max(w.longest, took)
	w.unprovenWork += time.Duration(count) * took
	w.unwatchedWork += time.Duration(count) * took
	if t.isSurplus() {
		return errSurplus
	}
	// The stray line itself comes at once, so its own time says nothing.
	if w.unwatchedWork < watchPeriod && (count > 1 || w.longest < watchedEvaluation || t.isQuick()) {
		return nil
	}
	doubtful := t.answers-t.inStep() >= doubtfulAnswers && w.unprovenWork >= doubtfulWork
	patience := min(w.unwatchedWork/50, tick)
	if doubtful || w.idleShows {
		patience = 2*w.longest + watchedEvaluation // it is not ready for another point anyway
	}
	w.unwatchedWork = 0

	idle, err := t.awaitIdle(ctx, patience)
	if err != nil {
		return err
	}
	w.idleShows = idle
	if idle || doubtful && ctx.Err() == nil {
		w.prove(t.answers)
	}
	return nil
}

// isQuick says that the program has given many answers, some of them in less than a look is worth.
func (t *textSession) isQuick() bool { return t.answers > evidence && t.quickest < watchedEvaluation/2 }

// awaitIdle tells whether the program has nothing more to print within the time.
func (t *textSession) awaitIdle(ctx context.Context, patience time.Duration) (bool, error) {
	p := t.process
	deadline := time.Now().Add(patience)
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, tick) {
		idle := p.hasRead() && isIdle(p.cmd.Process.Pid)
		ended, err := t.poll()
		switch {
		case err != nil:
			return false, err
		case idle, ended && p.hasRead():
			return true, nil
		case ended, ctx.Err() != nil, time.Now().After(deadline), len(p.partial()) > p.maxLine:
			return false, nil
		}
		nap(pause)
	}
}

// proveByReading sends a point, and watches for a while whether the program takes it before it prints anything.
func (t *textSession) proveByReading(ctx context.Context) {
	p := t.process
	for pause := time.Millisecond; pause < doubtfulWork && ctx.Err() == nil; pause *= 2 {
		if arrived, err := p.exchange(pause); arrived || err != nil {
			return
		}
		if p.hasRead() {
			if arrived, _ := p.receive(); !arrived {
				t.watch.prove(t.answers)
			}
			return
		}
	}
}

// proveByEnding closes the input, and gives a program that may still be at work on a point the time to show that.
func (t *textSession) proveByEnding(ctx context.Context) error {
	p := t.process
	p.endInput()
	if t.inStep() == t.answers {
		return nil
	}
	longest := t.watch.longest
	if t.answers == 1 {
		longest = max(longest, t.objective.hint)
	}
	deadline := time.Now().Add(2 * longest)
	for ctx.Err() == nil && !p.hasExited() && len(p.partial()) <= p.maxLine {
		if _, err := p.exchange(tick); err != nil {
			break
		}
		if t.isSurplus() {
			return errSurplus
		}
		if time.Now().After(deadline) {
			break
		}
	}
	return nil
}
