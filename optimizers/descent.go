package optimizers

import (
	"context"
	"fmt"

	"msnsweep/param"
	"msnsweep/search"
)

// descentParams are those of every optimizer that follows gradients.
var descentParams = param.Specs{
	param.Int("batch", 64, 1, 60_000, "examples in a mini-batch"),
	param.Int("check_every", 10, 1, 1_000_000, "steps between measurements of the loss on all training examples"),
}

func errNoGradient(name string) error {
	return fmt.Errorf("%s needs gradients, which only a network on a data set (mnist or dataset) gives", name)
}

// describeDescent describes an optimizer that keeps so many averages of each weight's gradient.
func describeDescent(name string, shape Shape, averages int) (Traits, error) {
	if !shape.Gradients {
		return Traits{}, errNoGradient(name)
	}
	perWeight := int64(4*(averages+2) + 8) // with the weight, its gradient and the point
	return Traits{
		StepEvaluations: 1, MinStepEvaluations: 1, Gradients: true, Sample: shape.Params.Int("batch"),
		IgnoresBudget: false, // the last step is always measured
		Memory:        perWeight * int64(shape.Dim), StepSeconds: 1e-9 * float64(shape.Dim),
	}, nil
}

// A descender is the loop of an optimizer whose step is one update on one mini-batch.
type descender struct {
	source search.Gradient
	// update moves the weights by the gradient. updates already counts it.
	update               func()
	checkEvery, lastStep int

	updates int
	weights []float32

	gradient []float32
	point    []float64
}

func newDescender(name string, setup Setup, update func()) (descender, error) {
	if setup.NewGradient == nil {
		return descender{}, errNoGradient(name)
	}
	source, err := setup.NewGradient(setup.Params.Int("batch"))
	if err != nil {
		return descender{}, err
	}
	dim := setup.Space.Dim()
	return descender{
		source: source, update: update,
		checkEvery: setup.Params.Int("check_every"), lastStep: min(setup.MaxSteps, setup.MaxEvaluations),
		weights: source.Initial(), gradient: make([]float32, dim), point: make([]float64, dim),
	}, nil
}

// Ask makes one update, and offers the new weights when a measurement is due.
func (d *descender) Ask(ctx context.Context) (Batch, error) {
	if err := d.source.Compute(ctx, d.updates, d.weights, d.gradient); err != nil {
		return Batch{}, err
	}
	d.updates++
	d.update()
	if d.updates%d.checkEvery != 0 && d.updates != d.lastStep {
		return Batch{Evaluations: 1}, nil
	}
	for i, weight := range d.weights {
		d.point[i] = float64(weight)
	}
	return Batch{Points: d.point, Evaluations: 1}, nil
}

// Tell has nothing to learn: the loss only decides when the run ends.
func (d *descender) Tell([]float64) error { return nil }
