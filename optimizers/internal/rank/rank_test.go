package rank

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTiesKeepTheirOrderAndShareARank(t *testing.T) {
	values := []float64{math.Inf(1), 2, -1, math.Inf(1), 0}
	order, ranks := make([]int, 5), make([]float64, 5)
	Centred(ranks, order, values)
	if !slices.Equal(order, []int{2, 4, 1, 0, 3}) || !slices.Equal(ranks, []float64{-0.75, 0, 1, -0.75, 0.5}) {
		t.Errorf("order %v, ranks %v", order, ranks)
	}
}

func TestOrderIsAStableSortAtAnyLength(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for n := range 2 * mostCounted {
		values, got, want := make([]float64, n), make([]int, n), make([]int, n)
		for i := range values {
			values[i], want[i] = 1/math.Round(3*rng.NormFloat64()), i // with ties and both infinities
		}
		slices.SortStableFunc(want, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
		if Order(got, values); !slices.Equal(got, want) {
			t.Fatalf("the order of %v is %v, want %v", values, got, want)
		}
	}
}
