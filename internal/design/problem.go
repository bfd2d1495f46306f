package design

import (
	"context"
	"math"
	"slices"
	"time"

	"msnsweep/internal/random"
	"msnsweep/search"
)

// An Evaluation is a design of the search and what came of it.
type Evaluation struct {
	// Number counts from 1. It is 0 in a checkpoint of 0.1.0, which did not keep it.
	Number int64
	Seed   uint32
	Design []float64
	// Outputs are the value, in the user's sign, and then the constraints.
	Outputs []float64
}

func (e Evaluation) clone() Evaluation {
	e.Design, e.Outputs = slices.Clone(e.Design), slices.Clone(e.Outputs)
	return e
}

// A Problem is a simulator as the runner sees it, for one run.
type Problem struct {
	Hooks
	spec      Spec
	simulator Simulator
	// seedBase is what the run's evaluation seeds are derived from.
	seedBase uint64

	state
	cache     cache
	shortlist shortlist
	failures  failures
	// score is the verdict on a design that has been evaluated afresh, or nil while the best has none.
	score *Score
	// firstBatch is the last number of this execution's first batch, whose designs were the first of their processes.
	firstBatch int64
	// offClock is the time of the checks so far, whether spent or replayed.
	offClock time.Duration

	batch batch
}

// Hooks connect a problem to its run. Each may be nil.
type Hooks struct {
	// Observe sees each evaluation of the search once, in any order within a batch, and must copy what it keeps.
	// trusted says that no stop signal can have spoilt it. Calls do not overlap, but may come from another goroutine.
	Observe func(evaluation Evaluation, trusted bool)
	// Warn takes a line for the user.
	Warn func(string)
	// Findings are shared by the runs of one problem.
	Findings *Findings
}

// New returns the problem of the run with that seed. Closing it closes the simulator.
func New(spec Spec, simulator Simulator, seed uint64) *Problem {
	p := &Problem{spec: spec, simulator: simulator, seedBase: random.New(seed, "evaluations").Uint64()}
	p.Findings = &Findings{}
	p.noisy = spec.Noisy
	p.cache = newCache(1 + spec.Constraints)
	p.shortlist = newShortlist(&p.spec)
	return p
}

// Space is what optimizers search.
func (p *Problem) Space() search.Space { return p.spec.Space }

// Optimum is the best possible value, if the user gave it.
func (p *Problem) Optimum() (float64, bool) { return p.spec.Optimum, !math.IsNaN(p.spec.Optimum) }

// Spec is what the user has said of the problem.
func (p *Problem) Spec() *Spec { return &p.spec }

// Count is how many designs the search has evaluated.
func (p *Problem) Count() int64 { return p.count }

// Slow says that evaluations take long enough to be kept, and for a stop signal to spoil one.
func (p *Problem) Slow() bool { return p.simulator.Slow() || p.simulator.Replayed() > 0 }

// Settle waits until all answers so far can be trusted. It fails if a stop signal may have spoilt one.
func (p *Problem) Settle(ctx context.Context) error { return p.simulator.Settle(ctx) }

// ClockCorrection is what to add to the run's wall time so far: the journal's answers
// have cost time, and the checks of a result are outside the budget.
func (p *Problem) ClockCorrection() time.Duration { return p.simulator.Replayed() - p.offClock }

// Close ends the simulator.
func (p *Problem) Close() error { return p.simulator.Close() }

// Evaluate scores the designs that the points stand for. Under constraints the values are search.Penalized.
func (p *Problem) Evaluate(ctx context.Context, points, values []float64) error {
	b := &p.batch
	p.prepare(points)
	if p.firstBatch == 0 {
		p.firstBatch = p.count + int64(len(values))
	}
	if len(b.asked) > 0 {
		if err := p.simulator.Simulate(ctx, &b.trials); err != nil {
			return err
		}
	}
	p.takeAnswers()
	for i, evaluation := range b.evaluations {
		if p.Observe != nil && !b.observed[i] {
			p.Observe(evaluation, false)
		}
		rank := p.spec.Rank(evaluation.Outputs)
		if p.shortlist.offer(evaluation, rank, p.noisy) {
			p.score = nil
		}
		values[i] = evaluation.Outputs[0]
		if p.spec.Constraints > 0 {
			values[i] = p.spec.signed(rank.penalized())
		}
	}
	p.count += int64(len(values))
	return nil
}

// Outputs has, for each point of the latest batch, the value with lower being better, and then the constraints.
func (p *Problem) Outputs() [][]float64 {
	all := make([][]float64, len(p.batch.evaluations))
	for i, evaluation := range p.batch.evaluations {
		all[i] = slices.Clone(evaluation.Outputs)
		all[i][0] = p.spec.signed(all[i][0])
	}
	return all
}

// RankInBatch ranks point i of the latest batch.
func (p *Problem) RankInBatch(i int) Rank { return p.spec.Rank(p.batch.evaluations[i].Outputs) }

// designOf returns the design that a point stands for, in a slice of its own.
func (p *Problem) designOf(point []float64) []float64 {
	if p.spec.Variables == nil {
		return slices.Clone(point)
	}
	return p.spec.Variables.AppendDesign(nil, point)
}
