package optimizers

import (
	"slices"

	"msnsweep/internal/descent"
	"msnsweep/param"
)

func init() {
	registerBuiltIn(Definition{
		Name:     "sgd",
		Help:     "stochastic gradient descent with momentum; a step is one mini-batch (data sets only)",
		Revision: 1,
		Params:   slices.Concat(sgdParams, descentParams(10)),
		Describe: describeSGD,
		New:      newSGD,
	})
}

var sgdParams = param.Specs{
	param.Float("lr", 0.01, 1e-9, 100, "learning rate"),
	param.Float("momentum", 0.9, 0, 0.9999, "share of the last update that is kept"),
	param.Choice("gradients", []string{"engine", "gorgonia"},
		"what computes them; gorgonia is several times slower, and rounds as release 0.1.0 did").
		AsBefore("gorgonia").Was(1, "gorgonia"),
}

func describeSGD(shape Shape) (Traits, error) {
	traits, err := describeDescent("sgd", shape, 1)
	traits.ReferenceGradients = shape.Params.Text("gradients") == "gorgonia"
	return traits, err
}

// sgd is stochastic gradient descent with heavy-ball momentum, in the form of PyTorch's optim.SGD.
type sgd struct {
	descender
	step     descent.MomentumStep
	velocity []float32
}

func newSGD(setup Setup) (_ Optimizer, err error) {
	p := setup.Params
	s := &sgd{
		step:     descent.MomentumStep{Momentum: float32(p.Float("momentum")), Rate: float32(p.Float("lr"))},
		velocity: make([]float32, setup.Space.Dim()),
	}
	s.descender, err = newDescender("sgd", setup, s.move)
	return s, err
}

func (s *sgd) move(first, end int) {
	s.step.Apply(s.weights[first:end], s.velocity[first:end], s.gradient[first:end])
}

func (s *sgd) State() []any { return []any{&s.updates, &s.weights, &s.velocity} }
