package optimizers

import (
	"bytes"
	"context"
	"math"
	"slices"
	"testing"

	"msnsweep/search"
)

// A driftingBowl has the gradient w - update, so that it shows which mini-batch was asked for.
type driftingBowl struct{}

func (driftingBowl) Initial() []float32 { return []float32{8} }

func (driftingBowl) Compute(_ context.Context, update int, weights, gradient []float32) error {
	gradient[0] = weights[0] - float32(update)
	return nil
}

func sgdOnBowl(t *testing.T, checkEvery, maxSteps int) Optimizer {
	def, err := Registry.Find("sgd")
	if err != nil {
		t.Fatal(err)
	}
	params, err := def.Params.Resolve(map[string]any{"lr": 0.25, "momentum": 0.5, "check_every": checkEvery}, true)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := def.Describe(Shape{Params: params, Dim: 1, Population: 50}); err == nil {
		t.Error("sgd accepted a function")
	}
	optimizer, err := def.New(Setup{
		Space: search.NewSpace([]float64{-10}, []float64{10}), Params: params, MaxSteps: maxSteps,
		MaxEvaluations: maxSteps,
		Weights:        true, NewGradient: func(int) (search.Gradient, error) { return driftingBowl{}, nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	return optimizer
}

// offeredWeights returns each step's weight, or +Inf where it offered none.
func offeredWeights(t *testing.T, optimizer Optimizer, steps int) (weights []float64) {
	for range steps {
		batch, err := optimizer.Ask(t.Context())
		if err != nil || batch.Evaluations != 1 || optimizer.Tell(batch.Points) != nil {
			t.Fatalf("got %+v, %v", batch, err)
		}
		weights = append(weights, append(batch.Points, math.Inf(1))[0])
	}
	return weights
}

func TestSGDFollowsTheMomentumRule(t *testing.T) {
	// The velocities are 8, 4 + 5 and 4.5 + 1.75.
	if got, want := offeredWeights(t, sgdOnBowl(t, 1, 9), 3), []float64{6, 3.75, 2.1875}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSGDOffersItsWeightsWhenDueAndAtTheEnd(t *testing.T) {
	all, none := offeredWeights(t, sgdOnBowl(t, 1, 7), 7), math.Inf(1)
	if got, want := offeredWeights(t, sgdOnBowl(t, 3, 7), 7), []float64{none, none, all[2], none, none, all[5],
		all[6]}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSGDResumesExactly(t *testing.T) {
	first, second := sgdOnBowl(t, 2, 9), sgdOnBowl(t, 2, 9)
	offeredWeights(t, first, 3)
	var state bytes.Buffer
	if err := search.SaveState(&state, first.(Resumable).State()); err != nil {
		t.Fatal(err)
	}
	if err := search.RestoreState(&state, second.(Resumable).State()); err != nil {
		t.Fatal(err)
	}
	if got, want := offeredWeights(t, second, 6), offeredWeights(t, first, 6); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
