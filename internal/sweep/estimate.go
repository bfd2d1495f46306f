package sweep

// Rough rates, for packing and for default limits only. No result depends on them.
const (
	runSeconds = 20e-6
	// poolSeconds is perturbing, measuring and decoding one weight of a pool on a core.
	poolSeconds = 3e-9
	// gradientCost is a gradient's cost in forward passes of the fast engine.
	gradientCost = 10
	// gpuSpeed is how many cores a GPU is worth on networks, on the low side.
	gpuSpeed       = 200
	gpuStepSeconds = 500e-6
)

// estimate returns the time and host memory of a run that spends its whole budget.
func estimate(c *Cell, d *Details) (seconds float64, memory int64) {
	problem := c.Problem.Traits
	evaluation := problem.Seconds
	if d.Traits.Sample > 0 && problem.Images > 0 {
		evaluation *= float64(d.Traits.Sample) / float64(problem.Images)
	}
	memory = problem.Memory + d.Traits.Memory + 8*int64(problem.Dim)
	if d.Traits.Gradients {
		evaluation, memory = evaluation*gradientCost, memory+problem.GradientMemory
	}

	pooling := 0.0
	if pool := d.Traits.Pool; pool != nil {
		weights := problem.Dim
		if !problem.Weights && pool.Hidden > 0 {
			weights += pool.Hidden * (2*problem.Dim + 1)
		}
		pooling = poolSeconds * float64(weights)
		if !c.GPU {
			memory += 4 * int64(pool.Slots+1) * int64(weights)
		}
	}
	step := d.Traits.StepSeconds
	if c.GPU {
		step, pooling = step+gpuStepSeconds, pooling/gpuSpeed
		if problem.UsesBackend {
			evaluation /= gpuSpeed
		}
	}
	return runSeconds + step*float64(d.Steps) + (evaluation+pooling)*float64(d.Evaluations), memory
}
