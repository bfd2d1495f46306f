package supervised

import (
	"context"
	"slices"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cpu"
	"msnsweep/search"
)

// A differentiator writes the gradient of the mean loss of the training examples with these numbers.
type differentiator interface {
	Gradient(ctx context.Context, weights []float32, numbers []int32, gradient []float32) error
}

// A gradient implements search.Gradient.
type gradient struct {
	problem *problem
	engine  differentiator
	// numbers are those of the latest mini-batch's examples.
	numbers []int32
}

func (p *problem) NewGradient(batch int) (search.Gradient, error) {
	batch = min(batch, p.samples.images)
	engine, err := cpu.NewDifferentiator(p.net, p.training, batch, p.Cores)
	if err != nil {
		return nil, err
	}
	return &gradient{p, engine, make([]int32, batch)}, nil
}

// Initial returns the weights that a pool has in its first slot.
func (g *gradient) Initial() []float32 {
	if g.problem.start != nil {
		return slices.Clone(g.problem.start)
	}
	net := g.problem.net
	gaussian := compute.NewNoise(g.problem.Seed, 1, 0, 1, net.Parameters).Gaussian
	weights := make([]float32, net.Parameters)
	for _, fill := range net.Fills() {
		for i := fill.Offset; i < fill.End(); i++ {
			weights[i] = fill.Mean + float32(fill.Deviation*gaussian.Normal(uint32(i)))
		}
	}
	return weights
}

func (g *gradient) Compute(ctx context.Context, update int, weights, mean []float32) error {
	g.problem.samples.fill(g.numbers, update)
	if err := g.engine.Gradient(ctx, weights, g.numbers, mean); err != nil {
		return err
	}
	g.problem.images += int64(len(g.numbers))
	return nil
}
