package optimizers

import (
	"context"
	"errors"

	"msnsweep/param"
	"msnsweep/search"
)

func init() {
	Register(Definition{
		Name:     "sgd",
		Help:     "stochastic gradient descent with momentum; a step is one mini-batch (data sets only)",
		Revision: 1,
		Params: param.Specs{
			param.Float("lr", 0.01, 1e-9, 100, "learning rate"),
			param.Float("momentum", 0.9, 0, 0.9999, "share of the last update that is kept"),
			param.Int("batch", 64, 1, 60_000, "images in a mini-batch"),
			param.Int("check_every", 10, 1, 1_000_000, "steps between measurements of the loss on all training images"),
		},
		Describe: describeSGD,
		New:      newSGD,
	})
}

var errNoGradient = errors.New("sgd needs gradients, which only a data set such as mnist gives")

func describeSGD(shape Shape) (Traits, error) {
	if !shape.Gradients {
		return Traits{}, errNoGradient
	}
	const perWeight = 3*4 + 8
	return Traits{
		StepEvaluations: 1, MinStepEvaluations: 1, Gradients: true, Sample: shape.Params.Int("batch"),
		IgnoresBudget: false, // the last step is always measured
		Memory:        perWeight * int64(shape.Dim), StepSeconds: 2e-9 * float64(shape.Dim),
	}, nil
}

// sgd is stochastic gradient descent with heavy-ball momentum, in the form of
// PyTorch's optim.SGD: v = momentum v + gradient, then w = w - lr v.
type sgd struct {
	source               search.Gradient
	rate, momentum       float32
	checkEvery, lastStep int

	updates           int
	weights, velocity []float32

	gradient []float32
	point    []float64
}

func newSGD(setup Setup) (Optimizer, error) {
	if setup.NewGradient == nil {
		return nil, errNoGradient
	}
	source, err := setup.NewGradient(setup.Params.Int("batch"))
	if err != nil {
		return nil, err
	}
	dim := setup.Space.Dim()
	return &sgd{
		source: source, rate: float32(setup.Params.Float("lr")), momentum: float32(setup.Params.Float("momentum")),
		checkEvery: setup.Params.Int("check_every"), lastStep: min(setup.MaxSteps, setup.MaxEvaluations),
		weights: source.Initial(), velocity: make([]float32, dim),
		gradient: make([]float32, dim), point: make([]float64, dim),
	}, nil
}

// Ask makes one update, and offers the new weights when a measurement is due.
func (s *sgd) Ask(ctx context.Context) (Batch, error) {
	if err := s.source.Compute(ctx, s.updates, s.weights, s.gradient); err != nil {
		return Batch{}, err
	}
	// The velocity of a weight that gets no gradient, as behind a dead ReLU, would
	// decay into denormal numbers, which are many times slower to compute with.
	const negligible = 1e-30
	for i, gradient := range s.gradient {
		velocity := s.momentum*s.velocity[i] + gradient
		if max(velocity, -velocity) < negligible {
			velocity = 0
		}
		s.velocity[i] = velocity
		s.weights[i] -= s.rate * velocity
	}
	s.updates++
	if s.updates%s.checkEvery != 0 && s.updates != s.lastStep {
		return Batch{Evaluations: 1}, nil
	}
	for i, weight := range s.weights {
		s.point[i] = float64(weight)
	}
	return Batch{Points: s.point, Evaluations: 1}, nil
}

// Tell has nothing to learn: the loss only decides when the run ends.
func (s *sgd) Tell([]float64) error { return nil }

func (s *sgd) State() []any { return []any{&s.updates, &s.weights, &s.velocity} }
