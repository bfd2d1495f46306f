package cuda

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/cuda/cudatest"
	"msnsweep/internal/evaluator"
	_ "msnsweep/internal/problems/mnist"
	"msnsweep/optimizers"
	"msnsweep/problems"
	"msnsweep/search"
)

var dataDir = flag.String("data", "", "the folder of MNIST for benchmarks, where there is no Go to find it")

// A training is an algorithm on MNIST. With a batch it takes mini-batches from the images.
type training struct {
	algorithm, network        string
	population, images, batch int
}

// start returns the function that takes a whole step, as a run does.
func (tr training) start(t testing.TB, gpu compute.Backend) (step func()) {
	if *dataDir == "" {
		*dataDir = computetest.MNIST(t)
	}
	mnist, algorithm := must(problems.Registry.Find("mnist"))(t), must(optimizers.Registry.Find(tr.algorithm))(t)
	setup := problems.Setup{Backend: gpu, DataDir: *dataDir}
	setup.Params = must(mnist.Params.Resolve(map[string]any{"network": tr.network, "images": tr.images}, true))(t)
	problem := must(mnist.New(setup))(t)
	scorer := evaluator.New(problem, setup, false)
	t.Cleanup(func() { check(t, scorer.Close()) })

	params := algorithm.Params.Defaults(true)
	if tr.batch > 0 {
		params["batch"] = tr.batch
	}
	shape := optimizers.Shape{Params: params, Population: tr.population, Weights: true, MiniBatches: true}
	optimizer := must(algorithm.New(optimizers.Setup{
		Space: problem.Space(), Params: params, Population: tr.population, Weights: true, MaxSteps: math.MaxInt32,
		NewPool: func() (search.Pool, error) { return scorer.OpenPool(must(algorithm.Describe(shape))(t).Pool) },
	}))(t)
	var key evaluator.Key
	return func() {
		for more := true; more; {
			batch := must(optimizer.Ask(t.Context()))(t)
			candidates := must(scorer.Check(&batch))(t)
			values := must(scorer.Evaluate(t.Context(), key, candidates, candidates.Len))(t).Values
			if slices.Contains(values, math.Inf(1)) {
				t.Fatalf("the losses are %v: overflowed networks do not take a real step's time", values)
			}
			check(t, optimizer.Tell(values))
			more = batch.Continues
		}
		key.Step++
	}
}

// scripts/gpu-check reads this benchmark's lines, and gives its peers the same sizes.
func BenchmarkStep(b *testing.B) {
	for _, tr := range []training{
		{"msn", "paper", 50, 2000, 0},
		{"pgpe", "paper", 50, 2000, 0},
		{"msn", "small", 50, 2000, 0},
		{"pgpe", "small", 64, 60_000, 2048},
	} {
		if !fullSize() {
			tr.population, tr.images, tr.batch = 3, 2, min(tr.batch, 1)
		}
		b.Run(tr.algorithm+"/"+tr.network, func(b *testing.B) {
			gpu := openGPU(b)
			free := must(gpu.FreeBytes())(b)
			step := tr.start(b, gpu)
			step() // the first starts the search
			for b.Loop() {
				step()
			}
			b.ReportMetric(float64(free-must(gpu.FreeBytes())(b))/1e9, "device-GB")
		})
	}
}

func TestAStepMovesNeitherWeightsNorImages(t *testing.T) {
	for _, tr := range []training{
		{"msn", "dense 10", 8, 40, 0},
		{"pgpe", "dense 10", 8, 40, 0},
		{"pgpe", "dense 10", 8, 200, 30},
	} {
		t.Run(fmt.Sprint(tr), func(t *testing.T) {
			step := tr.start(t, openStandIn(t))
			step()
			before, _ := cudatest.Traffic(t)
			step()
			// One image takes 3136 bytes, and one network ten times that.
			if after, _ := cudatest.Traffic(t); after == before || after-before > 400 {
				t.Errorf("a step moved %d bytes", after-before)
			}
		})
	}
}
