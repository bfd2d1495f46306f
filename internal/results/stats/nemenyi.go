package stats

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"
)

// CriticalDifference is that of Nemenyi's test, which follows Friedman's: two of so many algorithms
// differ at the level Alpha if their average ranks over the problems are further apart. It is NaN for one algorithm.
func CriticalDifference(algorithms, problems int) float64 {
	if algorithms < 2 {
		return math.NaN()
	}
	k := float64(algorithms)
	return rangeQuantile(1-Alpha, k) * math.Sqrt(k*(k+1)/(12*float64(problems)))
}

// rangeQuantile is of the range of k standard normal values: the studentized range with infinite degrees of freedom.
func rangeQuantile(p, k float64) float64 {
	// No least value lies further from 0 than reach, in any study that fits in memory.
	const reach, nodes, halvings = 9, 400, 48
	least, weights := make([]float64, nodes), make([]float64, nodes)
	quad.Legendre{}.FixedLocations(least, weights, -reach, reach)
	normal := distuv.UnitNormal
	chanceWithin := func(width float64) (chance float64) {
		for i, x := range least {
			chance += weights[i] * k * normal.Prob(x) * math.Pow(normal.CDF(x+width)-normal.CDF(x), k-1)
		}
		return chance
	}
	low, high := 0.0, 2.0*reach
	for range halvings {
		if middle := (low + high) / 2; chanceWithin(middle) < p {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}
