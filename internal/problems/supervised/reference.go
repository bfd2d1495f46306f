package supervised

import (
	"context"

	"golang.org/x/sync/errgroup"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cpu"
	"msnsweep/internal/compute/graph"
	"msnsweep/problems"
	"msnsweep/search"
)

var _ problems.ReferenceDifferentiable = (*problem)(nil)

func init() { graph.UseGemm(cpu.Gemm) }

// The graphs differentiate a mini-batch in shards, which are summed in order. So memory
// does not grow with the batch, and the number of cores does not change the sum.
const (
	shardImages = 32
	maxGraphs   = 4
)

// A reference is the differentiator that uses gorgonia. Stored runs of sgd depend on its rounding.
type reference struct {
	problem *problem
	workers []graphWorker
}

type graphWorker struct {
	graph    *graph.Graph
	shard    compute.Examples
	gradient []float32
}

func referenceMemory(net *compute.Network) int64 {
	return maxGraphs * (graph.Memory(net, shardImages) + 4*int64(net.Parameters+shardImages*net.Input.Size()))
}

func (p *problem) NewReferenceGradient(batch int) (search.Gradient, error) {
	batch = min(batch, p.samples.images)
	r := &reference{problem: p}
	shards := (batch + shardImages - 1) / shardImages
	for range min(max(p.Cores, 1), shards, maxGraphs) {
		built, err := graph.New(p.net, min(batch, shardImages))
		if err != nil {
			return nil, err
		}
		r.workers = append(r.workers, graphWorker{graph: built, gradient: make([]float32, p.net.Parameters)})
	}
	return &gradient{p, r, make([]int32, batch)}, nil
}

func (r *reference) Gradient(ctx context.Context, weights []float32, numbers []int32, mean []float32) error {
	share := 1 / float32(len(numbers))
	clear(mean)
	for len(numbers) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		var group errgroup.Group
		busy := 0
		for ; busy < len(r.workers) && len(numbers) > 0; busy++ {
			w, size := &r.workers[busy], min(shardImages, len(numbers))
			w.shard.Gather(r.problem.training, numbers[:size], r.problem.net.Input.Size())
			group.Go(func() error { return w.graph.Gradient(weights, w.shard, w.gradient) })
			numbers = numbers[size:]
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, w := range r.workers[:busy] {
			for i, sum := range w.gradient {
				mean[i] += share * sum
			}
		}
	}
	return nil
}
