package evaluator

import (
	"context"
	"fmt"
	"math"

	"msnsweep/optimizers"
	"msnsweep/problems"
	"msnsweep/search"
)

// points are candidates that the optimizer holds itself, as coordinates.
type points struct {
	problem problems.Problem
	// sampler is the same problem, or nil if it has no mini-batches.
	sampler problems.Sampler
	box     search.Box
	// unclipped says that the problem takes points outside the box.
	unclipped bool
	dim       int
	best      *incumbent
	// batch holds the latest candidates, one after another.
	batch []float64
}

func (p *points) check(batch *optimizers.Batch) (Candidates, error) {
	count := len(batch.Points) / p.dim
	if count*p.dim != len(batch.Points) {
		return Candidates{}, fmt.Errorf("its Points has %d numbers, want a multiple of the dimension, %d",
			len(batch.Points), p.dim)
	}
	if batch.Sample > 0 && p.sampler == nil {
		return Candidates{}, errNoMiniBatches
	}
	p.batch = batch.Points
	return Candidates{Len: count, form: p, sample: batch.Sample, keep: batch.Keep}, nil
}

// clipped moves the first n points into the box, in place, and returns them.
func (p *points) clipped(n int) []float64 {
	first := p.batch[:n*p.dim]
	p.box.Clip(first)
	return first
}

func (p *points) score(ctx context.Context, values []float64) error {
	if !p.unclipped {
		return p.problem.Evaluate(ctx, p.clipped(len(values)), values)
	}
	first := p.batch[:len(values)*p.dim]
	err := p.problem.Evaluate(ctx, first, values)
	// A function may ignore a coordinate, and what is no point must not become a result.
	for i, x := range first {
		if !(math.Abs(x) <= math.MaxFloat64) {
			values[i/p.dim] = math.NaN()
		}
	}
	return err
}

func (p *points) scoreSample(ctx context.Context, key Key, size int, values []float64) error {
	return p.sampler.EvaluateSample(ctx, key.Step, size, p.clipped(len(values)), values)
}

func (p *points) screen(ctx context.Context, key Key, size, keep int) (float64, error) {
	screener, ok := p.problem.(problems.Screener)
	if !ok {
		return 0, errNoScreening
	}
	return screener.Screen(ctx, key.Step, size, keep, p.clipped(1))
}

func (p *points) keep(i int) error {
	p.best.point = append(p.best.point[:0], p.batch[i*p.dim:][:p.dim]...)
	p.best.inPool = false
	return nil
}
