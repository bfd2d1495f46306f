package search

import (
	"math"
	"testing"
)

func TestPenalizedRanksByViolationAndThenByValue(t *testing.T) {
	// From the best to the worst, as value and violation.
	ranked := [][2]float64{{-1e300, 0}, {5, 0}, {1e300, 0}, {9, 1e-25}, {3, 2e-25}, {1, 1e100}, {0, math.Inf(1)}}
	for i, worse := range ranked[1:] {
		if better := ranked[i]; Penalized(better[0], better[1]) >= Penalized(worse[0], worse[1]) {
			t.Errorf("%v does not beat %v", better, worse)
		}
	}
}

func TestTheStartBoxReachesAnIntegersNeighbours(t *testing.T) {
	variables := Variables{{Lower: 0, Upper: 2, Integer: true, Start: new(1.0)}}
	if start := variables.Space().Start; start.Lower[0] > 0 || start.Upper[0] < 2 {
		t.Errorf("got %v", start)
	}
}
