// Package rank orders values without allocating, and weighs their ranks.
package rank

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/vec"
)

// Order fills order with the indices of values, lowest value first. Equal values
// keep the order of their indices. No value may be NaN.
func Order(order []int, values []float64) {
	if len(order) <= mostCounted && orderByCounting(order, values[:len(order)]) {
		return
	}
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		switch {
		case values[a] < values[b]:
			return -1
		case values[a] > values[b]:
			return 1
		}
		return a - b
	})
}

// mostCounted is how many values are still ordered sooner by comparing all pairs, which mispredicts no branch.
const mostCounted = 128

func orderByCounting(order []int, values []float64) bool {
	var lower [mostCounted]int
	var ties [mostCounted]uint8
	if !vec.CountLower(lower[:], values) {
		return false
	}
	for i, place := range lower[:len(values)] {
		order[place+int(ties[place])] = i
		ties[place]++
	}
	return true
}

// Centred writes each value's rank on a scale from 1 for the lowest to -1 for the
// highest. Equal values share their mean rank. order is scratch space.
func Centred(ranks []float64, order []int, values []float64) {
	Order(order, values)
	for first := 0; first < len(order); {
		last := first
		for last+1 < len(order) && values[order[last+1]] == values[order[first]] {
			last++
		}
		for _, i := range order[first : last+1] {
			ranks[i] = 1 - float64(first+last)/float64(len(order)-1)
		}
		first = last + 1
	}
}

// Logarithmic returns weights for n ranks that sum to 1. That of rank k, from 1 for the
// lowest value, is in proportion to ln(mu + 1) - ln k, or is 0 where that is negative.
func Logarithmic(n int, mu float64) []float64 {
	weights := make([]float64, n)
	for i := range weights {
		weights[i] = max(0, math.Log((mu+1)/float64(i+1)))
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return weights
}
