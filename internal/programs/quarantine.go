package programs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"msnsweep/internal/design"
)

const (
	// An answer is in quarantine for the time of an evaluation, within these limits.
	shortestQuarantine, longestQuarantine = 250 * time.Millisecond, 2 * time.Second
	// failureQuarantine is the least for one that is not finite: that is what most wrappers make of a killed solver.
	failureQuarantine = time.Second
)

var errStopped = errors.New("stopped by a signal")

// A quarantine holds answers back from the journal until they can be trusted. A signal can reach a
// wrapper's solver before it reaches the runner, and the wrapper then answers with whatever it has.
// So an answer counts only once the runner has outlived it for a while without being told to stop.
type quarantine struct {
	journal *journal
	stop    <-chan struct{}

	// mutex guards the next group. It is never held during a write, so that no worker waits for the disk.
	mutex   sync.Mutex
	waiting []*held
	// wanted says that the objective is worth a journal. Until then nothing is released.
	wanted bool
	// until is when all answers so far will have served their time. It is zero once they have.
	until time.Time
	// timer is nil unless a release is planned.
	timer *time.Timer
	// trials are those of the call that is under way, or nil.
	trials *design.Trials
	// call counts the calls so far.
	call int
	// err is that of writing the journal.
	err error

	// releasing is held during a release.
	releasing sync.Mutex
}

// A held is an answer in quarantine.
type held struct {
	record *record
	// index is that of its trial in the call with that number.
	index, call int
	due         time.Time
	// served says that it was due before any stop.
	served bool
	// isInStep, if not nil, must also hold before it is released.
	isInStep func() bool
	costly   bool
}

// listen sends word of released answers to the trials of the call that begins. With nil that call has ended.
func (q *quarantine) listen(trials *design.Trials) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.trials = trials
	q.call++
}

// add takes an answer for the journal, and is told whether the objective is worth one.
func (q *quarantine) add(answer *held, wanted bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if answer.due.After(q.until) {
		q.until = answer.due
	}
	answer.call = q.call
	q.waiting = append(q.waiting, answer)
	q.wanted = q.wanted || wanted
	q.planRelease()
}

func (q *quarantine) planRelease() {
	if q.timer != nil || !q.wanted || len(q.waiting) == 0 {
		return
	}
	q.timer = time.AfterFunc(tick, func() {
		q.release()
		q.mutex.Lock()
		defer q.mutex.Unlock()
		q.timer = nil
		q.planRelease()
	})
}

// release journals the answers that can be trusted by now.
func (q *quarantine) release() {
	q.releasing.Lock()
	defer q.releasing.Unlock()
	trusted := q.takeTrusted()
	var records []*record
	for _, answer := range trusted {
		records = append(records, answer.record)
	}
	err := q.journal.write(records, slices.ContainsFunc(trusted, func(answer *held) bool { return answer.costly }))

	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.err == nil {
		q.err = err
	}
	for _, answer := range trusted {
		if answer.call == q.call && q.trials.Answered != nil {
			q.trials.Answered(answer.index)
		}
	}
}

func (q *quarantine) takeTrusted() (trusted []*held) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	now := time.Now()
	running := !q.stopped()
	q.waiting = slices.DeleteFunc(q.waiting, func(answer *held) bool {
		answer.served = answer.served || running && !now.Before(answer.due)
		if !q.wanted || !answer.served || answer.isInStep != nil && !answer.isInStep() {
			return false
		}
		trusted = append(trusted, answer)
		return true
	})
	return trusted
}

func (q *quarantine) failure() error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.err
}

func (q *quarantine) stopped() bool {
	select {
	case <-q.stop:
		return true
	default:
		return false
	}
}

// wait fails unless the time passes without a stop.
func (q *quarantine) wait(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
	case <-q.stop:
	case <-time.After(duration):
	}
	if q.stopped() {
		return errStopped
	}
	return ctx.Err()
}

// settle waits until every answer so far has served its time. No answer may come meanwhile.
func (q *quarantine) settle(ctx context.Context) error {
	if !q.wanted || q.until.IsZero() {
		return nil
	}
	if err := q.wait(ctx, time.Until(q.until)); err != nil {
		return err
	}
	q.until = time.Time{}
	q.release()
	return q.failure()
}

// drop forgets the answers that are waiting.
func (q *quarantine) drop() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.waiting = nil
}

// discard also removes the journal, so that no later attempt replays it.
func (q *quarantine) discard() error {
	q.releasing.Lock()
	defer q.releasing.Unlock()
	q.drop()
	return q.journal.discard()
}

// close journals what it still can. A lost answer costs an evaluation, which is no reason to fail the run.
func (q *quarantine) close(ctx context.Context) {
	_ = q.settle(ctx)
	q.release()
	q.releasing.Lock()
	defer q.releasing.Unlock()
	q.drop()
	q.journal.close()
}
