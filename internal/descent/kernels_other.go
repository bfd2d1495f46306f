//go:build !amd64

package descent

// These are never called: only amd64 is accelerated.
var (
	momentumKernel func(weights, velocity, gradient []float32, momentum, rate, negligible float32)
	adamKernel     func(weights, moment1, moment2, gradient []float32,
		forget1, forget2, unbias1, unbias2, epsilon, keep, rate, negligible float32)
)
