package supervised

import (
	"context"
	"errors"
	"math"
	"slices"

	"msnsweep/internal/compute"
	"msnsweep/problems"
	"msnsweep/search"
)

// weightLimit is far beyond any trained weight, and well within FP16's range.
const weightLimit = 1000

// The runner finds these by assertion, so a changed signature would go unnoticed.
var (
	_ problems.Sampler        = (*problem)(nil)
	_ problems.Differentiable = (*problem)(nil)
	_ problems.ImageCounter   = (*problem)(nil)
	_ problems.Validator      = (*problem)(nil)
	_ problems.WeightsWriter  = (*problem)(nil)
	_ problems.PoolMaker      = (*problem)(nil)
	_ problems.PoolSampler    = (*pool)(nil)
)

// A problem is one run's network and examples.
type problem struct {
	problems.Setup
	net                  *compute.Network
	training, validation compute.Examples
	metadata             map[string]string
	samples              sampler
	// images counts the training examples that have been put through a network.
	images int64
	space  search.Space
	// start is the weights that the search begins at, or nil for fresh ones.
	start []float32
	kept  any

	// uploads is where points are scored. It is made on first use, since an optimizer with a pool has none.
	uploads   *pool
	vector    []float32
	validator validator
}

// New returns the problem of one run.
func New(setup problems.Setup, task Task) (problems.Problem, error) {
	net := task.Net
	count, err := task.Training.Count(net)
	if err != nil {
		return nil, err
	}
	p := &problem{
		Setup: setup, net: net, training: task.Training, validation: task.Validation,
		metadata: task.Metadata, kept: task.Keep,
		samples: sampler{images: count, seed: setup.Seed},
		space:   newSpace(net), vector: make([]float32, net.Parameters),
	}
	if task.Start != nil {
		err = p.centreOn(task.Start)
	}
	return p, err
}

// newSpace starts each weight in the interval whose uniform distribution has the
// deviation of a fresh weight. Biases and slopes, which start at one value, get a
// range too, or an optimizer that scales its steps to it would never move them.
func newSpace(net *compute.Network) search.Space {
	const slopeRange = 0.1
	n := net.Parameters
	box := search.Box{Lower: slices.Repeat([]float64{-weightLimit}, n), Upper: slices.Repeat([]float64{weightLimit}, n)}
	start := search.Box{Lower: make([]float64, n), Upper: make([]float64, n)}
	for _, layer := range net.Layers {
		centre, reach := compute.InitialSlope, slopeRange
		if layer.Biases.Len > 0 {
			centre, reach = 0, math.Sqrt(3)*layer.Deviation()
		}
		for i := layer.Weights.Offset; i < layer.Biases.End(); i++ {
			start.Lower[i], start.Upper[i] = centre-reach, centre+reach
		}
	}
	return search.Space{Box: box, Start: start}
}

func (p *problem) Space() search.Space { return p.space }

// Optimum is unknown: a network need not be able to reach a loss of 0.
func (p *problem) Optimum() (float64, bool) { return 0, false }

func (p *problem) Images() int64 { return p.images }

func (p *problem) Close() error {
	var uploadsErr, validatorErr error
	if p.uploads != nil {
		uploadsErr = p.uploads.Close()
	}
	if p.validator.single != nil {
		validatorErr = p.validator.single.Close()
	}
	return errors.Join(uploadsErr, validatorErr)
}

// uploadSlots is how many points are scored at once: a usual population, or 64 MB.
func uploadSlots(net *compute.Network) int { return max(1, min(64, 16<<20/net.Parameters)) }

func (p *problem) Evaluate(ctx context.Context, points, values []float64) error {
	return p.scorePoints(points, values, func(slots []int, losses []float64) error {
		return p.uploads.Score(ctx, slots, losses)
	})
}

func (p *problem) EvaluateSample(ctx context.Context, step, size int, points, values []float64) error {
	return p.scorePoints(points, values, func(slots []int, losses []float64) error {
		return p.uploads.ScoreSample(ctx, step, size, slots, losses)
	})
}

// scorePoints writes as many points to p.uploads as fit, and scores those, until none is left.
func (p *problem) scorePoints(points, values []float64, score func(slots []int, losses []float64) error) (err error) {
	if p.uploads == nil {
		if p.uploads, err = p.newTrainingPool(uploadSlots(p.net)); err != nil {
			return err
		}
	}
	for losses := range slices.Chunk(values, uploadSlots(p.net)) {
		slots := sequence(len(losses))
		for _, slot := range slots {
			if err := p.uploads.Write(slot, p.narrow(points)); err != nil {
				return err
			}
			points = points[p.net.Parameters:]
		}
		if err := score(slots, losses); err != nil {
			return err
		}
	}
	return nil
}

// narrow returns the first point as float32 weights, valid until the next call.
func (p *problem) narrow(points []float64) []float32 {
	for i, x := range points[:len(p.vector)] {
		p.vector[i] = float32(x)
	}
	return p.vector
}
