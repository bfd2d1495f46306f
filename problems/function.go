package problems

import (
	"context"
	"slices"

	"msnsweep/param"
	"msnsweep/search"
)

// A function is a formula in a box, with a known optimum.
type function struct {
	name, help     string
	minDim, maxDim int
	// axes describes the coordinates; the last entry stands for all further ones.
	axes []axis
	// optimumPerAxis times the dimension is the lowest value in the box.
	optimumPerAxis float64
	// lowerOutside says that the formula falls below the optimum beyond the box.
	lowerOutside bool
	// formula writes a value for each point of x. It has 3 len(x) numbers of scratch.
	formula func(values, x, scratch []float64)
	// together, if not 0, is how many points the formula works on at once.
	together int
}

// An axis is one coordinate's limits, and where the optimum lies between them.
type axis struct{ lower, upper, best float64 }

func (f *function) axis(i int) axis { return f.axes[min(i, len(f.axes)-1)] }

// blockSize is how many coordinates are worked on at a time, to stay in the first-level cache.
const blockSize = 1024

func init() {
	for i := range functions {
		f := &functions[i]
		Register(Definition{
			Name: f.name, Help: f.help, Revision: 1,
			Params:   param.Specs{f.dimSpec(), param.Bool("shift", false, "move the optimum by the seed")},
			Describe: f.describe,
			New:      func(setup Setup) (Problem, error) { return f.instantiate(setup), nil },
		})
	}
}

func (f *function) dimSpec() param.Spec {
	return param.Int("dim", 2, f.minDim, f.maxDim, "number of coordinates")
}

func (f *function) describe(params param.Values) (Traits, error) {
	dim := params.Int("dim")
	block := max(dim*max(f.together, 1), blockSize)
	return Traits{Dim: dim, Seconds: 3e-9 * float64(dim+1), Memory: 80 * int64(block)}, nil
}

// A functionProblem is a function in one dimension and under one seed.
type functionProblem struct {
	*function
	space search.Space
	// shift is nil when the optimum is where it was published.
	shift   shift
	scratch []float64
}

func (f *function) instantiate(setup Setup) *functionProblem {
	dim := setup.Params.Int("dim")
	lower, upper := make([]float64, dim), make([]float64, dim)
	for i := range dim {
		lower[i], upper[i] = f.axis(i).lower, f.axis(i).upper
	}
	p := &functionProblem{function: f, space: search.NewSpace(lower, upper)}
	if setup.Params.Bool("shift") {
		p.shift = newShift(f, dim, setup.Seed)
	}
	return p
}

func (p *functionProblem) Space() search.Space { return p.space }

func (p *functionProblem) Optimum() (float64, bool) {
	return p.optimumPerAxis * float64(p.space.Dim()), true
}

func (p *functionProblem) Evaluate(_ context.Context, points, values []float64) error {
	dim, together := p.space.Dim(), max(p.together, 1)
	for len(values) > 0 {
		n := len(values)
		if n*dim > blockSize {
			n = min(n, max(1, blockSize/(dim*together))*together)
		}
		x := points[:n*dim]
		p.scratch = slices.Grow(p.scratch[:0], 4*len(x))[:4*len(x)]
		if p.shift != nil {
			moved := p.scratch[3*len(x):]
			p.shift.undo(moved, x)
			x = moved
		}
		p.formula(values[:n], x, p.scratch)
		points, values = points[len(x):], values[n:]
	}
	return nil
}
