package design

import (
	"context"
	"math"
	"slices"

	"msnsweep/search"
)

// A Problem is a simulator as the runner sees it, for one run.
type Problem struct {
	spec      Spec
	simulator Simulator
}

// New returns the problem of the run with that seed. Closing it closes the simulator.
func New(spec Spec, simulator Simulator, _ uint64) *Problem {
	return &Problem{spec: spec, simulator: simulator}
}

// Space is what optimizers search.
func (p *Problem) Space() search.Space { return p.spec.Space }

// Optimum is the best possible value, if the user gave it.
func (p *Problem) Optimum() (float64, bool) { return p.spec.Optimum, !math.IsNaN(p.spec.Optimum) }

// Evaluate scores the designs that the points stand for.
func (p *Problem) Evaluate(ctx context.Context, points, values []float64) error {
	t := &Trials{Seeds: make([]uint32, len(values)), Faults: make([]string, len(values))}
	for point := range slices.Chunk(points, p.spec.Space.Dim()) {
		if p.spec.Variables != nil {
			point = p.spec.Variables.AppendDesign(nil, point)
		}
		t.Designs = append(t.Designs, point)
		t.Outputs = append(t.Outputs, make([]float64, 1+p.spec.Constraints))
	}
	err := p.simulator.Simulate(ctx, t)
	for i := range values {
		values[i] = t.Outputs[i][0]
	}
	return err
}

// Close ends the simulator.
func (p *Problem) Close() error { return p.simulator.Close() }
