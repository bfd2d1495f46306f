package descent

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// follow returns the weights and the averages after some steps on random gradients, and then some on none.
func follow(noisy, quiet int, apply func(step int, weights, first, second, gradient []float32)) []float32 {
	const n = 43
	rng := rand.New(rand.NewPCG(1, 2))
	state, gradient := make([]float32, 3*n), make([]float32, n)
	for step := 1; step <= noisy+quiet; step++ {
		clear(gradient)
		for i := 0; i < n && step <= noisy; i++ {
			gradient[i] = float32(rng.NormFloat64() * math.Pow10(-i%12))
		}
		apply(step, state[:n], state[n:2*n], state[2*n:], gradient)
	}
	return state
}

// The momentum is a power of two, and so is its rate, so that fusing a product with a sum changes nothing.
var rules = map[string]func(step int, weights, first, second, gradient []float32){
	"momentum": func(_ int, weights, velocity, _, gradient []float32) {
		MomentumStep{Momentum: 0.5, Rate: 0.25}.Apply(weights, velocity, gradient)
	},
	"adam": func(step int, weights, moment1, moment2, gradient []float32) {
		adam := AdamStep{AdamRates: NewAdamRates[float32](0.4, 0.3, Epsilon, step), Keep: 0.6, Rate: 0.01}
		adam.Apply(weights, moment1, moment2, gradient)
	},
}

func TestKernelsGiveTheBitsOfTheirTwins(t *testing.T) {
	original := accelerated
	defer func() { accelerated = original }()
	for name, rule := range rules {
		for _, quiet := range []int{0, 90} {
			accelerated = original
			got := follow(30, quiet, rule)
			accelerated = false
			if want := follow(30, quiet, rule); !slices.Equal(got, want) {
				t.Errorf("%s: got %v, want %v", name, got, want)
			}
		}
	}
}

func TestNothingDecaysIntoSubnormalNumbers(t *testing.T) {
	for name, rule := range rules {
		for quiet := 100; quiet < 300; quiet += 20 {
			for _, x := range follow(5, quiet, rule) {
				if x != 0 && math.Abs(float64(x)) < 0x1p-126 {
					t.Fatalf("%s left %g", name, x)
				}
			}
		}
	}
}
