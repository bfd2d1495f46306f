package optimizers_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"slices"

	"msnsweep/optimizers"
	"msnsweep/search"
)

// A built-in optimizer can be driven by hand, with no sweep around it.
func Example() {
	def, err := optimizers.Registry.Find("cmaes")
	if err != nil {
		log.Fatal(err)
	}
	const population, steps = 10, 50
	optimizer, err := def.New(optimizers.Setup{
		Space:  search.NewSpace([]float64{-5, -5}, []float64{5, 5}),
		Params: def.Params.Defaults(false), Seed: 1, Population: population,
		MaxSteps: steps, MaxEvaluations: steps * population,
	})
	if err != nil {
		log.Fatal(err)
	}

	lowest, best := math.Inf(1), []float64(nil)
	for range steps {
		batch, err := optimizer.Ask(context.Background())
		if err != nil {
			log.Fatal(err)
		}
		var values []float64
		for x := range slices.Chunk(batch.Points, 2) {
			value := math.Hypot(x[0]-1, x[1]+2)
			values = append(values, value)
			if value < lowest {
				lowest, best = value, slices.Clone(x)
			}
		}
		if err := optimizer.Tell(values); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%.2f\n", best)
	// Output: [1.00 -2.00]
}
