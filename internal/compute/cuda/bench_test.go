package cuda

import (
	"flag"
	"math"
	"slices"
	"testing"

	"msnsweep/internal/compute/computetest"
	_ "msnsweep/internal/problems/mnist"
	"msnsweep/optimizers"
	"msnsweep/problems"
	"msnsweep/search"
)

var dataDir = flag.String("data", "", "the folder of MNIST for benchmarks, where there is no Go to find it")

// BenchmarkStep times whole steps of MSN on MNIST, as a run takes them. scripts/gpu-check reads its lines.
func BenchmarkStep(b *testing.B) {
	population, images := 3, 16
	if fullSize() {
		population, images = 50, 2000
	}
	if *dataDir == "" {
		*dataDir = computetest.MNIST(b)
	}
	for _, name := range []string{"paper", "small"} {
		b.Run(name, func(b *testing.B) {
			gpu, mnist := openGPU(b), must(problems.Registry.Find("mnist"))(b)
			free := must(gpu.FreeBytes())(b)
			params := must(mnist.Params.Resolve(map[string]any{"network": name, "images": int64(images)}, true))(b)
			problem := must(mnist.New(problems.Setup{Params: params, Backend: gpu, DataDir: *dataDir}))(b)
			pool := must(problem.(problems.PoolMaker).NewPool(population))(b)
			defer pool.Close()

			step := stepper(b, problem.Space(), pool, population)
			step() // the first only initialises
			for b.Loop() {
				step()
			}
			b.ReportMetric(float64(free-must(gpu.FreeBytes())(b))/1e9, "device-GB")
		})
	}
}

func stepper(b *testing.B, space search.Space, pool problems.Pool, population int) func() {
	definition := must(optimizers.Registry.Find("msn"))(b)
	msn := must(definition.New(optimizers.Setup{
		Space: space, Params: definition.Params.Defaults(true), Population: population, Weights: true,
		NewPool: func() (search.Pool, error) { return pool, nil },
	}))(b)
	values := make([]float64, population)
	return func() {
		slots := must(msn.Ask(b.Context()))(b).Slots
		check(b, pool.Score(b.Context(), slots, values[:len(slots)]))
		if slices.ContainsFunc(values, math.IsNaN) {
			b.Fatalf("the losses are %v: overflowed networks do not take a real step's time", values)
		}
		check(b, msn.Tell(values[:len(slots)]))
	}
}
