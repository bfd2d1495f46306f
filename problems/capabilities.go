package problems

import (
	"context"
	"io"

	"msnsweep/internal/compute"
	"msnsweep/search"
)

// A Problem may implement any of the interfaces below. Each stands alone.

// A Sampler can score points on a mini-batch of its data. Its Traits give Images.
type Sampler interface {
	// EvaluateSample is Evaluate on `size` training images drawn by the seed and the step.
	EvaluateSample(ctx context.Context, step, size int, points, values []float64) error
}

// A Screener is a Sampler that can narrow a step's mini-batch to the examples that tell candidates apart.
type Screener interface {
	// Screen returns a point's value on the step's mini-batch of that size, and keeps so many of its examples,
	// mostly those that the point gets wrong. For the rest of the step EvaluateSample estimates values from those.
	Screen(ctx context.Context, step, size, keep int, point []float64) (float64, error)
}

// A Differentiable problem gives gradients on mini-batches. Its Traits say Gradients.
type Differentiable interface {
	NewGradient(batch int) (search.Gradient, error)
}

// A ReferenceDifferentiable problem can also give those gradients by a slower method, which rounds otherwise.
type ReferenceDifferentiable interface {
	NewReferenceGradient(batch int) (search.Gradient, error)
}

// An ImageCounter measures its work in images.
type ImageCounter interface {
	// Images counts the training images put through a network so far.
	Images() int64
}

// A Validator judges a run's best point on data that the search has not seen. Its Traits say Validates.
type Validator interface {
	// Validate returns the loss on the validation examples, and the share of them that the
	// weights classify rightly. That is NaN in a regression.
	Validate(ctx context.Context, weights []float64) (loss, accuracy float64, err error)
	// ValidationCost is about what a call takes, in the images of an ImageCounter.
	ValidationCost() float64
}

// A WeightsWriter has its best point stored in a file of its own, and not in the run's row.
type WeightsWriter interface {
	// WriteWeights writes a safetensors file with PyTorch's names and layouts.
	WriteWeights(w io.Writer, weights []float64) error
}

// A PoolMaker keeps points where it scores them: a vector of its pool is a point.
// Any other problem is searched through the pool of NewDecoder.
type PoolMaker interface {
	NewPool(slots int) (Pool, error)
}

// A Pool is a search.Pool whose vectors can be scored on a problem and saved.
type Pool interface {
	compute.Vectors
	// Score writes the problem's value for each of the slots.
	Score(ctx context.Context, slots []int, values []float64) error
	// Point writes the point of the problem's space that a slot stood for when it was last scored.
	Point(slot int, point []float64) error
}

// A PoolSampler is a Pool whose slots can be scored on a mini-batch.
type PoolSampler interface {
	// ScoreSample is Score on the images that EvaluateSample draws for that step and size.
	ScoreSample(ctx context.Context, step, size int, slots []int, values []float64) error
}

// A PoolScreener is to a PoolSampler what a Screener is to a Sampler.
type PoolScreener interface {
	Screen(ctx context.Context, step, size, keep, slot int) (float64, error)
}
