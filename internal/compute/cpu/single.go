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
	cells   []float32 // the outputs, filled up to whole cells
}

// newSingle returns nil unless every stage is a dense layer.
func newSingle(p *plan) *single {
	s := &single{}
	for i := range p.stages {
		d, ok := p.stages[i].method.(*dense)
		if !ok {
			return nil
		}
		cells := aligned(roundUp(d.layer.Units, lanes))
		s.steps = append(s.steps, singleStep{&p.stages[i], d.layer.Weights, cells})
	}
	return s
}

// forward's result is valid until the next call.
func (s *single) forward(weights, input []float32) []float32 {
	for i := range s.steps {
		step := &s.steps[i]
		curve, slope := step.curve(weights)
		output := step.cells[:step.biases.Len]
		apply(&affine{step.weights.Of(weights), step.biases.Of(weights), input, output, slope})
		if curve != rectifier {
			finish(&finishing{
				src: step.cells, dst: step.cells, curve: curve, window: 1, windowRows: 1,
				channels: 1, rows: 1, columns: len(step.cells) / lanes, dstColumn: lanes,
			})
		}
		input = output
	}
	return input
}
