package problems_test

import (
	"context"
	"fmt"
	"log"

	"msnsweep/problems"
)

// A problem is found by its name, built from its parameters, and scores points that lie one after another.
func Example() {
	def, err := problems.Registry.Find("rosenbrock")
	if err != nil {
		log.Fatal(err)
	}
	params, err := def.Params.Resolve(map[string]any{"dim": 3}, false)
	if err != nil {
		log.Fatal(err)
	}
	problem, err := def.New(problems.Setup{Params: params})
	if err != nil {
		log.Fatal(err)
	}

	points := []float64{0, 0, 0, 1, 1, 1}
	values := make([]float64, 2)
	if err := problem.Evaluate(context.Background(), points, values); err != nil {
		log.Fatal(err)
	}
	optimum, known := problem.Optimum()
	fmt.Println(values, optimum, known)
	// Output: [2 0] 0 true
}
