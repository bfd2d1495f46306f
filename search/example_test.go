package search_test

import (
	"bytes"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"msnsweep/search"
)

func ExampleBox_Clip() {
	space := search.NewSpace([]float64{0, -1}, []float64{10, 1})
	points := []float64{12, 0.5, math.NaN(), -3}
	space.Clip(points)
	fmt.Println(points)
	// Output: [10 0.5 0 -1]
}

// The fields are what an optimizer's State returns.
func ExampleSaveState() {
	generator, centre := rand.NewPCG(1, 2), []float64{3, 4}
	fields := []any{generator, &centre}
	var checkpoint bytes.Buffer
	if err := search.SaveState(&checkpoint, fields); err != nil {
		log.Fatal(err)
	}
	next := generator.Uint64()
	clear(centre)

	if err := search.RestoreState(&checkpoint, fields); err != nil {
		log.Fatal(err)
	}
	fmt.Println(centre, generator.Uint64() == next)
	// Output: [3 4] true
}
