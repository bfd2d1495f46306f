package sweep

import "math"

// Rough rates, for packing and for default limits only. No result depends on them.
const (
	runSeconds = 20e-6
	// poolSeconds is perturbing, measuring and decoding one weight of a pool on a core.
	poolSeconds = 3e-9
	// These are a gradient's costs in forward passes of the fast engine.
	gradientCost, referenceGradientCost = 4, 10
	// gpuSpeed is how many cores a GPU is worth on networks, on the low side.
	gpuSpeed = 500
	// launchSeconds is what a step's launches and waits take. Runs that share launches share it.
	launchSeconds = 200e-6
	// uploadSeconds is rounding one weight of a point and copying it to a GPU.
	uploadSeconds = 2e-9
)

// decodedBytes is what the host holds for a coordinate of a slot that stands for a
// function's point: the point twice in float64, and the network's output twice in float32.
const decodedBytes = 24

const (
	// improvementBytes is the most that an entry of a trace takes, while the trace grows, is stored or is read.
	improvementBytes = 100
	// Any evaluation may improve a run. But a cap of more than this, or of more than
	// traceSeconds of them, stands for "until it is solved", and is not paid for in full.
	mostImprovements, traceSeconds = 20_000_000, 30 * 24 * 3600
)

// MaxSharers is the most runs that share a GPU's launches.
const MaxSharers = 256

const (
	// sharedWeights is about the size of the pools that fill one launch.
	sharedWeights = 32 << 20
	// cheapStep is the most seconds that a step of such a run may spend on its function. The cores
	// take turns on hundreds of runs, and a step that was interrupted would count the others' time.
	cheapStep = 1e-3
)

// An Estimate is what a cell's run takes if it spends its whole budget.
type Estimate struct {
	// Seconds is its time on one core or one GPU.
	Seconds float64
	// memory is the bytes that it holds on the host, but for what each core adds.
	memory int64
	// TraceMemory is the part of that which it needs only if nearly every step improves it.
	TraceMemory int64
	// Sharers is how many such runs a GPU serves at once: at least 1.
	Sharers int32
	// HostBound says that it keeps its GPU waiting, while the host makes and uploads its candidates.
	HostBound bool
}

// WallSeconds is the time from a run's start to its end. One that shares launches
// is charged only a part of each in Seconds, but waits for the whole.
func (c *Cell) WallSeconds() float64 {
	return c.Seconds + launchSeconds*(1-1/float64(c.Sharers))*float64(c.Effective().Steps)
}

func estimate(c *Cell, d *Details) Estimate {
	problem, pool := c.Problem.Traits, d.Traits.Pool
	e := Estimate{memory: problem.Memory + d.Traits.Memory + 8*int64(problem.Dim), Sharers: 1}
	// These are the seconds of one evaluation, and of one step beside its evaluations.
	scoring, pooling, uploading, step := problem.Seconds, 0.0, 0.0, d.Traits.StepSeconds
	if d.Traits.Sample > 0 && problem.Images > 0 {
		scoring *= float64(min(d.Traits.Sample, problem.Images)) / float64(problem.Images)
	}
	if d.Traits.CheckEvery > 0 {
		step += problem.Seconds / float64(d.Traits.CheckEvery)
	}
	if d.Traits.ReferenceGradients {
		scoring *= referenceGradientCost
		e.memory += max(problem.GradientMemory, problem.ReferenceGradientMemory)
	} else if d.Traits.Gradients {
		scoring *= gradientCost
		e.memory += problem.GradientMemory
	}
	weights := problem.Dim
	if pool != nil {
		weights += pool.Hidden * (2*problem.Dim + 1)
		pooling = poolSeconds * float64(weights)
		if !problem.UsesBackend {
			e.memory += decodedBytes * int64(pool.Slots) * int64(problem.Dim)
		}
	}

	population := float64(d.Traits.StepEvaluations)
	e.memory += problem.PointMemory * int64(d.Traits.StepEvaluations)
	switch {
	case !c.GPU && pool != nil:
		e.memory += 4 * int64(pool.Slots+1) * int64(weights)
	case c.ScoresOnGPU():
		scoring /= gpuSpeed
		if pool == nil {
			uploading = uploadSeconds * float64(weights)
			e.HostBound = step+population*uploading > population*scoring
		}
	case c.GPU && !c.FP16 && !problem.Parallel && 0 < scoring && population*scoring < cheapStep:
		e.Sharers = int32(min(max(sharedWeights/(pool.Slots*weights), 1), MaxSharers))
	}
	if c.GPU {
		step += launchSeconds / float64(e.Sharers)
		pooling /= gpuSpeed
	}
	e.Seconds = runSeconds + step*float64(d.Steps) + (scoring+pooling+uploading)*float64(d.Evaluations)
	mayImprove := float64(d.Evaluations)
	if d.Traits.Independent || pool != nil {
		// Of n values in random order, at most 1 + ln n are expected to beat all before them.
		mayImprove = min(mayImprove, float64(d.Steps)*(1+math.Log(population)))
	}
	improvements := min(mayImprove*min(1, traceSeconds/e.Seconds), mostImprovements)
	e.TraceMemory = improvementBytes * int64(improvements)
	e.memory += e.TraceMemory
	return e
}
