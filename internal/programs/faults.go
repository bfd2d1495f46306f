package programs

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"msnsweep/internal/design"
)

const (
	// falseBlame is the chance, at most, that accidents alone use up a design's attempts.
	falseBlame = 1e-7
	// A design that keeps crashing gets between minAttempts and maxAttempts, and one that times out timeoutAttempts.
	minAttempts, maxAttempts = 3, 20
	timeoutAttempts          = 2
	// sameSeedAttempts have the evaluation's own seed, so that an accident changes no value that is drawn from it.
	sameSeedAttempts = 2
	// dearCrash is the time from which a crash gets minAttempts, until one is seen to be an accident.
	dearCrash = time.Minute
	// longestBackOff bounds the pause before a retry.
	longestBackOff = 30 * time.Second
	// maxOutages in one batch wipe out its designs' failures. Further ones may be those designs' own doing.
	maxOutages = 3
)

// A failure is the attempts that one trial has lost so far.
type failure struct {
	count int
	// cause and took are those of the latest.
	cause error
	took  time.Duration
	// checked says that the program was seen to work after all attempts but the last.
	checked bool
}

// backOff doubles with every failure, up to the time of an evaluation. So a fast program loses none of its speed.
func (f *failure) backOff(evaluation time.Duration) time.Duration {
	pause := min(evaluation, longestBackOff) >> max(0, 4-f.count)
	if pause < time.Millisecond {
		return 0
	}
	return pause
}

// A tally is how a run's attempts have gone.
type tally struct {
	// accidents counts the failures of trials that were answered in the end.
	answers, accidents int
	// timeoutsPass says that a timeout was among them.
	timeoutsPass bool
	// initial are the failures before the first answer.
	initial initialFailures
}

func (t *tally) addAccidents(f *failure) {
	t.accidents += f.count
	t.timeoutsPass = t.timeoutsPass || errors.Is(f.cause, errTimeout)
}

// attempts is how often a design must fail in that way to be blamed: more often the more accidents the program has.
func (t *tally) attempts(f *failure) int {
	timedOut := errors.Is(f.cause, errTimeout)
	switch {
	case timedOut && t.timeoutsPass:
		return 3 * timeoutAttempts
	case timedOut:
		return timeoutAttempts
	case f.took >= dearCrash && t.accidents == 0:
		return minAttempts
	}
	accidentRate := float64(t.accidents+1) / float64(t.answers+t.accidents+2)
	needed := math.Ceil(math.Log(falseBlame) / math.Log(accidentRate))
	return int(min(max(needed, minAttempts), maxAttempts))
}

// fail notes a lost attempt at trial i, and decides what comes next for it.
func (b *batch) fail(w *worker, i int, cause error, took time.Duration) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.failures[i] == nil {
		if b.failures == nil {
			b.failures = map[int]*failure{}
		}
		b.failures[i] = &failure{}
	}
	f := b.failures[i]
	f.count++
	f.cause, f.took = cause, took

	left := b.tally.attempts(f) - f.count
	if b.good == nil {
		left = min(left, minAttempts-f.count) // the program may not work at all
		if w.node == nil {
			b.noteInitialFailure(f)
		}
	}
	switch {
	case b.probe, left <= 1 && !f.checked:
		b.suspects = append(b.suspects, i)
	case left <= 0:
		b.blame(i, f)
	default:
		b.retries = append(b.retries, i)
	}
}

// reseeded returns the trials for the next attempt at trial i. A crash that follows from the evaluation's seed
// comes back with it, and is no fault of the design. A noisy objective keeps its seed, on which its value depends.
func (b *batch) reseeded(i int, f *failure) *design.Trials {
	if b.spec.Noisy || f.count < sameSeedAttempts {
		return b.trials
	}
	trials := *b.trials
	trials.Seeds = slices.Clone(trials.Seeds)
	trials.Seeds[i] = otherSeed(trials.Seeds[i], f.count)
	return &trials
}

// otherSeed is below 2^31, as all seeds of evaluations are.
func otherSeed(seed uint32, attempt int) uint32 {
	return uint32(rand.NewPCG(uint64(seed), uint64(attempt)).Uint64() >> 33)
}

// reopenSuspects follows a sign that the program works. Failures that an outage explains are forgotten.
func (b *batch) reopenSuspects(afterOutage bool) {
	for _, i := range b.suspects {
		f := b.failures[i]
		if afterOutage {
			f.count = 0
		}
		f.checked = b.tally.attempts(f)-f.count <= 1
	}
	b.retries, b.suspects = b.suspects, nil
}
