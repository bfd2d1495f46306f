package optimizers

import (
	"fmt"
	"slices"

	"msnsweep/internal/descent"
	"msnsweep/param"
)

func init() {
	registerBuiltIn(Definition{
		Name:     "adam",
		Help:     "gradient descent with adaptive moments; a step is one mini-batch (data sets only)",
		Revision: 1,
		Params:   slices.Concat(adamParams, descentParams(0)),
		Describe: describeAdam,
		New:      newAdam,
	})
}

var adamParams = param.Specs{
	param.Float("lr", 0.001, 1e-9, 100, "learning rate"),
	param.Float("beta1", descent.Beta1, 0, 0.9999, "share of the gradient's average that a step keeps"),
	param.Float("beta2", descent.Beta2, 0, 0.999999, "share of the squared gradient's average that a step keeps"),
	param.Float("epsilon", descent.Epsilon, 1e-12, 1, "what is added to the root of that average"),
	param.Float("weight_decay", 0, 0, 1000,
		"as in AdamW: a step shrinks the weights by this share of its learning rate"),
	decayParam, scheduleParam,
}

func describeAdam(shape Shape) (Traits, error) {
	if shrinkage := shape.Params.Float("lr") * shape.Params.Float("weight_decay"); shrinkage >= 1 {
		return Traits{}, fmt.Errorf("lr times weight_decay is %g, want less than 1: a step would erase the weights",
			shrinkage)
	}
	return describeDescent("adam", shape, 2)
}

// adam is the method of Kingma and Ba (2015) with the decoupled weight decay of Loshchilov and Hutter (2019),
// in the form of PyTorch's optim.AdamW. Without weight decay that is optim.Adam.
type adam struct {
	descender
	rate, weightDecay     float64
	beta1, beta2, epsilon float64
	schedule              schedule

	moment1, moment2 []float32
}

func newAdam(setup Setup) (_ Optimizer, err error) {
	p, dim := setup.Params, setup.Space.Dim()
	a := &adam{
		rate: p.Float("lr"), weightDecay: p.Float("weight_decay"),
		schedule: newSchedule(p, min(setup.MaxSteps, setup.MaxEvaluations)),
		beta1:    p.Float("beta1"), beta2: p.Float("beta2"), epsilon: p.Float("epsilon"),
		moment1: make([]float32, dim), moment2: make([]float32, dim),
	}
	a.descender, err = newDescender("adam", setup, a.move)
	return a, err
}

func (a *adam) move(first, end int) {
	rate := a.rate * a.schedule.left(a.updates-1) // the first step has the whole rate, as in PyTorch
	step := descent.AdamStep{
		AdamRates: descent.NewAdamRates[float32](1-a.beta1, 1-a.beta2, a.epsilon, a.updates),
		Keep:      float32(1 - rate*a.weightDecay), Rate: float32(rate),
	}
	step.Apply(a.weights[first:end], a.moment1[first:end], a.moment2[first:end], a.gradient[first:end])
}

func (a *adam) State() []any { return []any{&a.updates, &a.weights, &a.moment1, &a.moment2} }
