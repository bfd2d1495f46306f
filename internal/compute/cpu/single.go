package cpu

import "msnsweep/internal/compute"

// single evaluates dense layers on one example, where a group would leave all but one lane empty. It vectorises along
// the rows of weights, where they lie.
type single struct {
	steps []singleStep
}

type singleStep struct {
	*stage
	weights compute.Span
	output  []float32
}

// newSingle returns nil unless every stage is a dense layer.
func newSingle(p *plan) *single {
	s := &single{}
	for i := range p.stages {
		d, ok := p.stages[i].method.(*dense)
		if !ok {
			return nil
		}
		s.steps = append(s.steps, singleStep{&p.stages[i], d.layer.Weights, aligned(d.layer.Units)})
	}
	return s
}

// forward's result is valid until the next call.
func (s *single) forward(weights, input []float32) []float32 {
	for i := range s.steps {
		step := &s.steps[i]
		apply(&affine{step.weights.Of(weights), step.biases.Of(weights), input, step.output, step.slope(weights)})
		input = step.output
	}
	return input
}
