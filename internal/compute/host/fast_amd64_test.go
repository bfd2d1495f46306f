package host

import (
	"slices"
	"testing"

	"msnsweep/search"
)

func TestPlainGoAgreesWithAssembly(t *testing.T) {
	net := dense(t, 101, 203)
	fast := checkOperations(t, New(net, 5, 3, 1), 0.3)
	defer func(was bool) { vectorised = was }(vectorised)
	vectorised = false
	if plain := checkOperations(t, New(net, 5, 3, 1), 0.3); !slices.Equal(fast, plain) {
		t.Errorf("distances are %v in assembly and %v in Go", fast, plain)
	}
	t.Run("definition", TestOperationsFollowTheirDefinition)
	t.Run("undefined terms", TestCanberraSkipsUndefinedTerms)
}

func TestPlainGoLearnsAsAssemblyDoes(t *testing.T) {
	learnt := func() []float32 {
		v := New(dense(t, 31, 53), 2, 3, 1)
		if err := v.Write(1, slices.Repeat([]float32{0.1}, v.Weights)); err != nil {
			t.Fatal(err)
		}
		update := &search.Update{
			MeanWeights: []float64{0.3, 0, -0.7}, DeviationWeights: []float64{0.1, 0, 0.2},
			MeanRate: 1, DeviationRate: 0.3,
		}
		if err := v.Learn(1, search.Gaussian{Deviation: 1, Limit: 10}, []int{0, 1, 2}, update); err != nil {
			t.Fatal(err)
		}
		return v.values
	}
	fast := learnt()
	defer func(was bool) { vectorised = was }(vectorised)
	vectorised = false
	if !slices.Equal(fast, learnt()) || slices.Contains(fast, 0) {
		t.Error("the distributions differ, or have not moved")
	}
}
