package supervised

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cpu"
	"msnsweep/internal/compute/graph"
	"msnsweep/search"
)

func init() { graph.UseGemm(cpu.Gemm) }

// A mini-batch is differentiated in shards, which are summed in order. So memory
// does not grow with the batch, and the number of cores does not change the sum.
const (
	shardImages = 32
	maxWorkers  = 4
)

// A gradient implements search.Gradient with gorgonia.
type gradient struct {
	problem *problem
	batch   int
	workers []worker
	// examples are the latest mini-batch.
	examples compute.Examples
}

type worker struct {
	graph    *graph.Graph
	gradient []float32
}

func gradientMemory(net *compute.Network) int64 {
	return maxWorkers * (graph.Memory(net, shardImages) + 4*int64(net.Parameters))
}

func (p *problem) NewGradient(batch int) (search.Gradient, error) {
	g := &gradient{problem: p, batch: min(batch, p.samples.images)}
	shards := (g.batch + shardImages - 1) / shardImages
	for range min(max(p.Cores, 1), shards, maxWorkers) {
		built, err := graph.New(p.net, min(g.batch, shardImages))
		if err != nil {
			return nil, err
		}
		g.workers = append(g.workers, worker{built, make([]float32, p.net.Parameters)})
	}
	return g, nil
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
	batch := &g.examples
	batch.Gather(g.problem.training, g.problem.samples.batch(update, g.batch), g.problem.net.Input.Size())
	share := 1 / float32(g.batch)
	clear(mean)
	for first := 0; first < g.batch; {
		if err := ctx.Err(); err != nil {
			return err
		}
		var group errgroup.Group
		busy := 0
		for ; busy < len(g.workers) && first < g.batch; busy++ {
			w, end := g.workers[busy], min(first+shardImages, g.batch)
			shard := g.shard(first, end)
			group.Go(func() error { return w.graph.Gradient(weights, shard, w.gradient) })
			first = end
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, w := range g.workers[:busy] {
			for i, sum := range w.gradient {
				mean[i] += share * sum
			}
		}
	}
	g.problem.images += int64(g.batch)
	return nil
}

// shard returns some examples of the latest mini-batch.
func (g *gradient) shard(first, end int) compute.Examples {
	inputs, outputs := g.problem.net.Input.Size(), g.problem.net.Output.Size()
	shard := compute.Examples{Inputs: g.examples.Inputs[first*inputs : end*inputs]}
	if len(g.examples.Labels) > 0 {
		shard.Labels = g.examples.Labels[first:end]
	} else {
		shard.Targets = g.examples.Targets[first*outputs : end*outputs]
	}
	return shard
}
