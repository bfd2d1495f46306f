// Package evaluator is the one way from an optimizer's candidates to their
// values. It checks each batch, scores it as points or as slots of a pool, on the
// whole problem or on a mini-batch, and keeps the best candidate.
package evaluator

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/problems"
)

// A Key says where in a run candidates are scored. With the run's seed it decides all that is drawn for them.
type Key struct {
	// Step counts the steps before this one.
	Step int
}

// Outcomes are what is learnt of a batch. They are valid until the next is evaluated.
type Outcomes struct {
	// Values has one entry for each candidate. Lower is better, and all that is not finite is +Inf.
	Values []float64
	// Improved says that one of the candidates is the run's new best.
	Improved bool
}

// An Evaluator serves one run on one goroutine.
type Evaluator struct {
	problem problems.Problem
	setup   problems.Setup
	// sign turns the problem's values into the optimizer's.
	sign float64

	points points
	slots  slots
	best   incumbent
	values []float64
	// improvements are the places in values of those that beat all before them.
	improvements []int
}

// New returns the evaluator of a problem that was built from setup. Closing it closes the problem.
func New(problem problems.Problem, setup problems.Setup, maximize bool) *Evaluator {
	e := &Evaluator{problem: problem, setup: setup, sign: 1, best: incumbent{value: math.Inf(1)}}
	if maximize {
		e.sign = -1
	}
	box := problem.Space().Box
	sampler, _ := problem.(problems.Sampler)
	e.points = points{problem: problem, sampler: sampler, box: box, dim: box.Dim(), best: &e.best}
	e.slots = slots{dim: box.Dim(), best: &e.best}
	return e
}

// Signed turns a value of the problem into the optimizer's, or back.
func (e *Evaluator) Signed(value float64) float64 { return e.sign * value }

// Unclip has points evaluated where they are, also outside the box.
func (e *Evaluator) Unclip() { e.points.unclipped = true }

// Improvements are the places, in order, of the candidates that beat all before them, in a batch that Improved.
func (e *Evaluator) Improvements() []int { return e.improvements }

// Evaluate scores the first n of the candidates, and keeps one that beats all before it.
func (e *Evaluator) Evaluate(ctx context.Context, key Key, candidates Candidates, n int) (Outcomes, error) {
	e.values = slices.Grow(e.values[:0], n)[:n]
	outcomes := Outcomes{Values: e.values}
	if n == 0 {
		return outcomes, nil
	}
	if candidates.sample > 0 {
		err := e.scoreSample(ctx, key, candidates)
		e.normalize() // a value on a mini-batch is never a result
		return outcomes, err
	}
	if err := candidates.form.score(ctx, e.values); err != nil {
		return outcomes, err
	}
	winner := e.normalize()
	if winner < 0 {
		return outcomes, nil
	}
	e.best.value = e.values[winner]
	outcomes.Improved = true
	return outcomes, candidates.form.keep(winner)
}

func (e *Evaluator) scoreSample(ctx context.Context, key Key, candidates Candidates) (err error) {
	if candidates.keep == 0 {
		return candidates.form.scoreSample(ctx, key, candidates.sample, e.values)
	}
	e.values[0], err = candidates.form.screen(ctx, key, candidates.sample, candidates.keep)
	return err
}

// normalize makes lower values better. It returns the index of the first of the
// lowest if that beats the incumbent, and else -1.
func (e *Evaluator) normalize() int {
	values := e.values
	if e.sign < 0 {
		floats.Scale(-1, values)
	}
	best, lowest := -1, e.best.value
	e.improvements = e.improvements[:0]
	for i, value := range values {
		switch {
		case value >= lowest: // most values, with one comparison
		case value >= -math.MaxFloat64:
			best, lowest = i, value
			e.improvements = append(e.improvements, i)
		default:
			// An overflow in either direction ranks last, like NaN, and is never a hit.
			values[i] = math.Inf(1)
		}
	}
	return best
}

// Close releases the pool and the problem. It can fail a run: a user's program
// may only then prove to have been out of step.
func (e *Evaluator) Close() error {
	var poolErr, problemErr error
	if e.slots.pool != nil {
		poolErr = e.slots.pool.Close()
	}
	if closer, ok := e.problem.(io.Closer); ok {
		problemErr = closer.Close()
	}
	return errors.Join(poolErr, problemErr)
}
