package problems

import (
	"context"
	"math"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/host"
	"msnsweep/search"
)

// A pointPool's vectors are the points themselves, in units that make the box [-1, 1]. They never leave it.
type pointPool struct {
	*host.Vectors
	problem Problem
	space   search.Space
	request search.PoolRequest
	seed    uint64
	// guess is the space's as a vector, or nil.
	guess []float32
	batch []float64
}

func newPointPool(p Problem, request search.PoolRequest, seed uint64) *pointPool {
	space := p.Space()
	fills := []compute.Fill{{Span: compute.Span{Len: space.Dim()}}}
	pool := &pointPool{
		Vectors: host.NewFilled(fills, request.Slots, seed, 1), problem: p, space: space, request: request, seed: seed,
		batch: make([]float64, request.Slots*space.Dim()),
	}
	for i, x := range space.Guess {
		pool.guess = append(pool.guess, pool.fromBox(i, x))
	}
	return pool
}

// toBox maps [-1, 1] to the limits of coordinate i.
func toBox(box search.Box, i int, x float64) float64 {
	return (box.Lower[i]*(1-x) + box.Upper[i]*(1+x)) / 2
}

func (p *pointPool) fromBox(i int, x float64) float32 {
	return float32(2*(x-p.space.Lower[i])/(p.space.Upper[i]-p.space.Lower[i]) - 1)
}

func (p *pointPool) Apply(step int, ops []search.Op) error {
	if err := p.Vectors.Apply(step, ops); err != nil {
		return err
	}
	for _, op := range ops {
		if op.Kind == search.Initialise {
			p.initialise(step, op.Slot)
		}
		vector := p.Slot(op.Slot)
		for i, x := range vector {
			vector[i] = min(max(x, -1), 1)
		}
	}
	return nil
}

// initialise draws a vector uniformly from the box, or in the first step from the start box
// around a guess. That has the first slot.
func (p *pointPool) initialise(step, slot int) {
	vector := p.Slot(slot)
	guessing := step == 1 && p.guess != nil
	if guessing && slot == 0 {
		copy(vector, p.guess)
		return
	}
	spread := float32(1)
	if p.request.Graded {
		// The last slot's spread is that of a layer's fresh weights, were all of them its inputs.
		spread = float32(math.Pow(float64(len(vector)), -0.5*float64(slot)/float64(p.request.Slots)))
	}
	stream := compute.NewNoise(p.seed, step, slot, 1, len(vector)).Gaussian
	for i := range vector {
		x := float32(int32(stream.Bits(uint32(i)))) * 0x1p-31
		centre := float32(0)
		if guessing {
			centre, x = p.guess[i], p.fromBox(i, toBox(p.space.Start, i, float64(x)))
		}
		vector[i] = centre + spread*(x-centre)
	}
}

func (p *pointPool) Score(ctx context.Context, slots []int, values []float64) error {
	for i, slot := range slots {
		p.decode(p.batch[i*p.Dim():][:p.Dim()], slot)
	}
	return p.problem.Evaluate(ctx, p.batch[:len(slots)*p.Dim()], values[:len(slots)])
}

func (p *pointPool) Point(slot int, point []float64) error {
	p.decode(point[:p.Dim()], slot)
	return nil
}

func (p *pointPool) Confine(window search.Box) {
	p.space.Box = window
	p.guess = nil
}

// decode gives the guess's coordinates exactly, which float32 cannot hold.
func (p *pointPool) decode(point []float64, slot int) {
	for i, x := range p.Slot(slot) {
		point[i] = toBox(p.space.Box, i, float64(x))
		if p.guess != nil && x == p.guess[i] {
			point[i] = p.space.Guess[i]
		}
	}
	p.space.Clip(point)
}
