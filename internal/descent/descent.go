// Package descent is the arithmetic by which weights follow a gradient: with momentum, or by Adam's rule.
// Evolution strategies apply that rule to their estimate of the gradient.
package descent

import "golang.org/x/sys/cpu"

//go:generate go run msnsweep/scripts/asm/descent -out kernels_amd64.s -stubs kernels_amd64.go -pkg descent

// accelerated is a variable so that tests can run the plain Go loops, which give the same bits.
var accelerated = cpu.X86.HasAVX2

// vectorised is how many of n values go to a kernel, which takes whole vectors.
func vectorised(n int) int {
	if !accelerated {
		return 0
	}
	const lanes = 8
	return n - n%lanes
}

// negligible values become 0. The averages of a weight that gets no gradient, as behind a dead ReLU,
// would otherwise decay into subnormal numbers, which are many times slower to compute with.
const negligible = 1e-30

func flush(x float32) float32 {
	if max(x, -x) < negligible {
		return 0
	}
	return x
}

// A MomentumStep is that of PyTorch's optim.SGD: v = Momentum v + gradient, then w = w - Rate v.
type MomentumStep struct{ Momentum, Rate float32 }

// Apply updates the weights and the velocity. All three vectors have one length.
func (s MomentumStep) Apply(weights, velocity, gradient []float32) {
	n := len(weights)
	velocity, gradient = velocity[:n], gradient[:n]
	done := vectorised(n)
	if done > 0 {
		momentumKernel(weights[:done], velocity, gradient, s.Momentum, s.Rate, negligible)
	}
	for i := done; i < n; i++ {
		velocity[i] = flush(s.Momentum*velocity[i] + gradient[i])
		weights[i] -= s.Rate * velocity[i]
	}
}
