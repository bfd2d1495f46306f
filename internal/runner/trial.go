// Package runner holds the only optimization loop: bounds, counting, the stop
// rule and traces, and around it checkpoints, the worker pool and signals.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/sweep"
	"msnsweep/optimizers"
	"msnsweep/problems"
	"msnsweep/search"
)

// A tally is the loop's own state. Values are as the optimizer sees them: lower is better.
type tally struct {
	Steps, Evaluations int64
	// Images and Seconds are those of earlier attempts.
	Images  int64
	Seconds float64
	Best    float64
	// Ended says that the target was hit or the optimizer gave up.
	Ended, Solved bool
}

// A trial is one run in progress.
type trial struct {
	run     sweep.Run
	details *sweep.Details

	problem   problems.Problem
	dataSet   problems.DataSet // the same problem, if it is one
	box       search.Box
	pool      problems.Pool
	optimizer optimizers.Optimizer
	// sign turns the problem's values into the optimizer's and back.
	sign float64
	// optimum and target are in the problem's sign, and NaN if there is none.
	optimum, target float64

	tally
	bestX  []float64
	trace  []results.Improvement
	values []float64
	// observe, if not nil, sees each batch after it was scored.
	observe func(optimizers.Batch) error
}

// open builds the problem and the optimizer. The caller closes the trial, even after an error.
func (t *trial) open(setup problems.Setup) (err error) {
	p, a := t.run.Problem, t.run.Algorithm
	setup.Params, setup.Seed = p.Params, uint64(t.run.Seed)
	problem, err := p.Def.New(setup)
	if err != nil {
		return err
	}
	t.problem = problem
	space := problem.Space()
	if space.Dim() != p.Traits.Dim {
		return fmt.Errorf("the problem has %d coordinates but described %d", space.Dim(), p.Traits.Dim)
	}
	t.box, t.Best = space.Box, math.Inf(1)
	t.setTarget()

	made := optimizers.Setup{
		Space: space, Params: t.details.Params, Seed: setup.Seed, Population: a.Population,
		MaxSteps: t.details.Steps, MaxEvaluations: t.details.Evaluations, DataSet: p.Traits.DataSet,
		NewPool: func() (search.Pool, error) { return t.openPool(setup) },
	}
	if p.Traits.DataSet {
		t.dataSet = problem.(problems.DataSet)
		made.NewGradient = t.dataSet.NewGradient
	}
	optimizer, err := a.Def.New(made)
	if err == nil {
		t.optimizer = optimizer
	}
	return err
}

func (t *trial) setTarget() {
	p := t.run.Problem
	t.sign, t.optimum = 1, math.NaN()
	if p.Traits.Maximize {
		t.sign = -1
	}
	if optimum, known := t.problem.Optimum(); known {
		t.optimum = optimum
	}
	if t.target = t.optimum + t.sign*p.Tolerance; p.Traits.Target != nil {
		t.target = *p.Traits.Target
	}
}

func (t *trial) openPool(setup problems.Setup) (search.Pool, error) {
	if t.details.Traits.Pool == nil || t.pool != nil {
		return nil, errors.New("an optimizer gets one pool, and must describe it in its Traits")
	}
	var pool problems.Pool
	var err error
	if t.dataSet != nil {
		pool, err = t.dataSet.NewPool(t.bestSlot() + 1)
	} else {
		pool, err = problems.NewDecoder(t.problem, *t.details.Traits.Pool, setup.Backend, setup.Seed)
	}
	if err == nil {
		t.pool = pool
	}
	return pool, err
}

// bestSlot is the spare slot that keeps a data set's best weights on the device.
func (t *trial) bestSlot() int { return t.details.Traits.Pool.Slots }

func (t *trial) keepsBestInPool() bool { return t.pool != nil && t.dataSet != nil }

// close can fail a run: a user's program may only then prove to have been out of step.
func (t *trial) close() (err error) {
	for _, part := range []any{t.optimizer, t.pool, t.problem} {
		if closer, ok := part.(io.Closer); ok {
			err = cmp.Or(err, closer.Close())
		}
	}
	t.optimizer, t.pool, t.problem = nil, nil, nil
	return err
}

// room is how many more evaluations the cap allows.
func (t *trial) room() int64 {
	if limit := int64(t.run.Algorithm.MaxEvaluations); limit > 0 {
		return limit - t.Evaluations
	}
	return math.MaxInt64
}

func (t *trial) finished() bool {
	return t.Ended || t.Steps >= int64(t.run.Algorithm.MaxSteps) || t.room() <= 0
}

// step does one ask and tell, or several if the optimizer splits the step. After
// an error the state is that of half a step and must not be saved.
func (t *trial) step(ctx context.Context) error {
	before, room := t.Best, t.room()
	var scored, counted int64
	started := false
	for more := true; more && !t.Ended; {
		batch, err := t.optimizer.Ask(ctx)
		if errors.Is(err, optimizers.ErrFinished) {
			t.Ended, counted = true, 0 // a step that was given up counts what it used
			break
		} else if err != nil {
			return err
		}
		started, more = true, batch.Continues
		counted = cmp.Or(int64(batch.Evaluations), counted)
		size := len(batch.Slots) + len(batch.Points)/t.box.Dim()
		// The cap is exact: what lies beyond it is not evaluated, and the run ends.
		// Members that count without being scored again come first.
		allowed := min(int64(size), room-scored)
		if batch.Slots != nil && counted > room {
			allowed = max(0, min(allowed, room-counted+int64(size)))
		}
		if err := t.score(ctx, batch, int(allowed)); err != nil {
			return err
		}
		scored += allowed
		t.Solved = t.Best <= t.sign*t.target
		if t.Ended = t.Solved || allowed < int64(size); !t.Ended {
			if err := t.optimizer.Tell(t.values); err != nil {
				return err
			}
		}
	}
	if started {
		t.Steps++
		t.Evaluations += min(cmp.Or(counted, scored), room)
	}
	if t.Best < before {
		t.trace = append(t.trace, results.Improvement{Step: t.Steps, Evaluations: t.Evaluations, BestValue: t.sign * t.Best})
	}
	return nil
}

// score evaluates the first n candidates into t.values and keeps the best.
func (t *trial) score(ctx context.Context, batch optimizers.Batch, n int) (err error) {
	dim := t.box.Dim()
	if t.values = slices.Grow(t.values[:0], n)[:n]; n == 0 {
		return nil
	}
	if batch.Slots != nil {
		batch.Slots = batch.Slots[:n]
		err = t.pool.Score(ctx, batch.Slots, t.values)
	} else {
		batch.Points = batch.Points[:n*dim]
		t.box.Clip(batch.Points)
		if batch.Sample > 0 {
			err = t.dataSet.EvaluateSample(ctx, int(t.Steps), batch.Sample, batch.Points, t.values)
		} else {
			err = t.problem.Evaluate(ctx, batch.Points, t.values)
		}
	}
	if err == nil && t.observe != nil {
		err = t.observe(batch)
	}
	if err != nil {
		return err
	}

	best, winner := t.Best, -1
	for i, value := range t.values {
		// An overflow in either direction ranks last, like NaN, and is never a hit.
		if value *= t.sign; !(math.Abs(value) <= math.MaxFloat64) {
			value = math.Inf(1)
		}
		if t.values[i] = value; value < best {
			best, winner = value, i
		}
	}
	if winner < 0 || batch.Sample > 0 {
		return nil
	}
	t.Best = best
	switch {
	case batch.Slots == nil:
		t.bestX = append(t.bestX[:0], batch.Points[winner*dim:][:dim]...)
		return nil
	case t.keepsBestInPool():
		return t.pool.Apply(int(t.Steps), []search.Op{{Kind: search.Copy, Slot: t.bestSlot(), Source: batch.Slots[winner]}})
	}
	return t.readBest(batch.Slots[winner])
}

func (t *trial) readBest(slot int) error {
	t.bestX = slices.Grow(t.bestX[:0], t.box.Dim())[:t.box.Dim()]
	return t.pool.Point(slot, t.bestX)
}

// images counts the training images of all attempts so far.
func (t *trial) images() int64 {
	if t.dataSet == nil {
		return 0
	}
	return t.Images + t.dataSet.Images()
}

// result describes the finished run, but for where it took place.
func (t *trial) result() results.Result {
	return results.Result{Trace: t.trace, Row: results.Row{
		Cell: &t.details.Row, Seed: t.run.Seed, Optimum: t.optimum, Target: t.target,
		Solved: t.Solved, Steps: t.Steps, Evaluations: t.Evaluations, Images: t.images(),
		BestValue: t.sign * t.Best, BestX: t.bestX, ValidationAccuracy: math.NaN(), Seconds: t.Seconds,
	}}
}
