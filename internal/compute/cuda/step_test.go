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
	"msnsweep/internal/problems/supervised"
	"msnsweep/optimizers"
	"msnsweep/problems"
	"msnsweep/search"
)

var dataDir = flag.String("data", "", "the folder of MNIST for benchmarks, where there is no Go to find it")

// madeUp are the networks that train on made-up examples, in place of MNIST's. scripts/gpu-check has them for PyTorch.
var madeUp = map[string]struct {
	layers     string
	input      compute.Shape
	regression bool
}{
	"colour": {
		"conv 3x3 32 pad 1, tanh, conv 3x3 64 stride 2 pad 1, tanh, conv 3x3 64 pad 1, tanh, maxpool 2, dense 100",
		shapeOf(3, 32, 32), false,
	},
	"signal": {
		"conv 7 16 stride 2 pad 3, relu, maxpool 2, conv 5 32 stride 2 pad 2, sigmoid, dense 6",
		shapeOf(3, 1, 128), false,
	},
	"table": {"dense 64, tanh, dense 64, tanh, dense 1", shapeOf(13, 1, 1), true},
}

// A training is an algorithm on a network. With a batch it takes mini-batches from the images.
type training struct {
	algorithm, network        string
	population, images, batch int
}

func (tr training) newProblem(t testing.TB, gpu compute.Backend) (problems.Problem, problems.Setup) {
	setup := problems.Setup{Backend: gpu}
	if task, isMadeUp := madeUp[tr.network]; isMadeUp {
		net := must(compute.Parse(task.layers, task.input))(t)
		examples := computetest.Examples(net, tr.images, 1)
		if task.regression { // the target is the first input, so there is something to learn
			examples.Labels = nil
			for input := range slices.Chunk(examples.Inputs, net.Input.Size()) {
				examples.Targets = append(examples.Targets, input[0])
			}
		}
		return must(supervised.New(setup, supervised.Task{Net: net, Training: examples}))(t), setup
	}
	if *dataDir == "" {
		*dataDir = computetest.MNIST(t)
	}
	mnist := must(problems.Registry.Find("mnist"))(t)
	setup.DataDir = *dataDir
	setup.Params = must(mnist.Params.Resolve(map[string]any{"network": tr.network, "images": tr.images}, true))(t)
	return must(mnist.New(setup))(t), setup
}

// start returns the function that takes a whole step, as a run does, and gives the step's lowest loss.
func (tr training) start(t testing.TB, gpu compute.Backend) (step func() float64) {
	problem, setup := tr.newProblem(t, gpu)
	algorithm := must(optimizers.Registry.Find(tr.algorithm))(t)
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
	return func() float64 {
		lowest := math.Inf(1)
		for more := true; more; {
			batch := must(optimizer.Ask(t.Context()))(t)
			candidates := must(scorer.Check(&batch))(t)
			values := must(scorer.Evaluate(t.Context(), key, candidates, candidates.Len))(t).Values
			if slices.Contains(values, math.Inf(1)) {
				t.Fatalf("the losses are %v: overflowed networks do not take a real step's time", values)
			}
			lowest = min(lowest, slices.Min(values))
			check(t, optimizer.Tell(values))
			more = batch.Continues
		}
		key.Step++
		return lowest
	}
}

// scripts/gpu-check reads this benchmark's lines, and gives its peers the same sizes.
func BenchmarkStep(b *testing.B) {
	for _, tr := range []training{
		{"msn", "paper", 50, 2000, 0},
		{"pgpe", "paper", 50, 2000, 0},
		{"msn", "small", 50, 2000, 0},
		{"pgpe", "small", 64, 60_000, 2048},
		{"openes", "small", 64, 60_000, 2048},
		{"snes", "small", 64, 60_000, 2048},
		{"sep-cmaes", "small", 64, 60_000, 2048},
		{"ga", "small", 64, 60_000, 2048},
		{"openes", "colour", 64, 10_000, 512},
		{"openes", "signal", 64, 10_000, 2048},
		{"openes", "table", 256, 100_000, 8192},
	} {
		if !fullSize() {
			tr.population, tr.images, tr.batch = 4, 2, min(tr.batch, 1)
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

func TestEveryStrategyLearnsARegressionOnMiniBatches(t *testing.T) {
	for _, algorithm := range []string{"openes", "snes", "sep-cmaes", "ga", "pgpe", "msn"} {
		t.Run(algorithm, func(t *testing.T) {
			step := training{algorithm, "table", 16, 40, 32}.start(t, openGPU(t))
			first, lowest := step(), math.Inf(1)
			for range 25 {
				lowest = min(lowest, step())
			}
			if !(lowest < 0.7*first) {
				t.Errorf("the loss went from %g to %g", first, lowest)
			}
		})
	}
}

func TestAStepMovesNeitherWeightsNorImages(t *testing.T) {
	for _, tr := range []training{
		{"msn", "dense 10", 8, 40, 0},
		{"pgpe", "dense 10", 8, 40, 0},
		{"pgpe", "dense 10", 8, 200, 30},
		{"openes", "dense 10", 8, 200, 30},
		{"snes", "dense 10", 8, 200, 30},
		{"sep-cmaes", "dense 10", 8, 200, 30},
		{"ga", "dense 10", 8, 200, 30},
		{"msn", "dense 10", 8, 200, 30},
	} {
		t.Run(fmt.Sprint(tr), func(t *testing.T) {
			step := tr.start(t, openStandIn(t))
			step()
			before, _ := cudatest.Traffic(t)
			step()
			// One image takes 3136 bytes, and one network ten times that.
			if after, _ := cudatest.Traffic(t); after == before || after-before > 1000 {
				t.Errorf("a step moved %d bytes", after-before)
			}
		})
	}
}
