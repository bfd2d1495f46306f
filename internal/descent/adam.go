package descent

import "math"

// The defaults of Kingma and Ba (2015).
const Beta1, Beta2, Epsilon = 0.9, 0.999, 1e-8

// A Float is the precision that weights are kept in.
type Float interface{ float32 | float64 }

// AdamRates are the factors of one of Adam's steps. The GPU's kernel learn.cu mirrors the struct.
type AdamRates[T Float] struct {
	// The moments forget these shares of themselves in a step, and are unbiased by these factors.
	Forget1, Forget2, Unbias1, Unbias2, Epsilon T
}

// NewAdamRates returns the factors of a step, counted from 1. The shares to forget are 1 - beta1 and 1 - beta2.
func NewAdamRates[T Float](forget1, forget2, epsilon float64, step int) AdamRates[T] {
	unbias := func(forget float64) T { return T(1 / (1 - math.Pow(1-forget, float64(step)))) }
	return AdamRates[T]{T(forget1), T(forget2), unbias(forget1), unbias(forget2), T(epsilon)}
}

// Follow updates one coordinate's moments, and returns its step at a learning rate of 1.
// Every product is rounded before it is added, so that all processors agree to the bit.
func (r *AdamRates[T]) Follow(moment1, moment2 *T, gradient T) T {
	*moment1 += T(r.Forget1 * (gradient - *moment1))
	*moment2 += T(r.Forget2 * (T(gradient*gradient) - *moment2))
	return *moment1 * r.Unbias1 / (T(math.Sqrt(float64(*moment2*r.Unbias2))) + r.Epsilon)
}

// An AdamStep keeps a share of each weight, and moves it against its gradient's moments.
type AdamStep struct {
	AdamRates[float32]
	Keep, Rate float32
}

// Apply updates the weights and the moments. All four vectors have one length.
func (s *AdamStep) Apply(weights, moment1, moment2, gradient []float32) {
	n := len(weights)
	moment1, moment2, gradient = moment1[:n], moment2[:n], gradient[:n]
	done := vectorised(n)
	if done > 0 {
		adamKernel(weights[:done], moment1, moment2, gradient,
			s.Forget1, s.Forget2, s.Unbias1, s.Unbias2, s.Epsilon, s.Keep, s.Rate, negligible)
	}
	for i := done; i < n; i++ {
		step := s.Follow(&moment1[i], &moment2[i], gradient[i])
		weights[i] = flush(float32(s.Keep*weights[i]) - float32(s.Rate*step))
		moment1[i] = flush(moment1[i])
		moment2[i] = flush(moment2[i])
	}
}
