package programs

import "time"

const (
	// slowEvaluation is the mean time from which evaluations are journalled and spread over processes.
	slowEvaluation = time.Millisecond
	// slowPerValue is added to that for each value of a design: passing a long one takes time in itself.
	slowPerValue = 20 * time.Nanosecond
	// evidence is how many evaluations, or their time at the threshold, tell a program's speed. Less may be a hiccup.
	evidence = 20
	// costlyEvaluation is journalled, and synced to disk, whatever the mean.
	costlyEvaluation = 2 * time.Second
	// leastPart is the work in a batch that is worth waking another process for.
	leastPart = 250 * time.Microsecond
	// leastWork is what a fast function must have done for each further process, however quickly one starts.
	leastWork = 250 * time.Millisecond
)

// A pace is what is known of the time that an objective's evaluations take.
type pace struct {
	// hint is the user's estimate, or 0, and threshold the mean from which the objective is slow.
	hint, threshold time.Duration
	// presumedSlow stands until there is evidence.
	presumedSlow bool
	// timed evaluations took busy in all. Those that included starting up are left out.
	timed int
	busy  time.Duration
	// startUp is the longest that a process has taken over its first answers.
	startUp time.Duration
}

// newPace is told whether an earlier attempt at the run found it slow.
func newPace(hint time.Duration, width int, wasSlow bool) pace {
	threshold := slowEvaluation + time.Duration(width)*slowPerValue
	return pace{hint: hint, threshold: threshold, presumedSlow: wasSlow || hint >= threshold}
}

// add notes that so many evaluations took that long together.
func (p *pace) add(count int, took time.Duration, startingUp bool) {
	if startingUp {
		p.startUp = max(p.startUp, took)
		p.presumedSlow = p.presumedSlow || took >= time.Duration(count)*costlyEvaluation
		return
	}
	p.timed += count
	p.busy += took
}

func (p *pace) isKnown() bool { return p.timed >= evidence || p.busy >= evidence*p.threshold }

func (p *pace) isSlow() bool {
	if !p.isKnown() {
		return p.presumedSlow
	}
	return p.mean() >= p.threshold
}

func (p *pace) isProvenFast() bool { return p.isKnown() && !p.isSlow() }

// mean believes the hint until an evaluation has been timed.
func (p *pace) mean() time.Duration {
	if p.timed == 0 {
		return p.hint
	}
	return p.busy / time.Duration(p.timed)
}

// worthProcesses is how many a batch of fast evaluations could use. They
// grow with the work done, so that a short run does not wait for them to start.
func (p *pace) worthProcesses(count int) int {
	earned := 1 + p.busy/max(leastWork, 2*p.startUp)
	return max(1, min(count, int(min(earned, time.Duration(count)*p.mean()/leastPart))))
}
