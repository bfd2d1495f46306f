package optimizers

import "context"

func init() {
	registerBuiltIn(onMiniBatches(Definition{
		Name: "random", Help: "uniform random search", Revision: 1,
		Describe: func(shape Shape) (Traits, error) { return linearTraits(shape, shape.Population, 1), nil },
		New:      func(setup Setup) (Optimizer, error) { return &randomSearch{newSearcher(setup, "random")}, nil },
	}, nil))
}

// randomSearch draws every point uniformly from the start box, or after a first step near a guess from the whole box.
type randomSearch struct{ searcher }

func (r *randomSearch) Ask(context.Context) (Batch, error) {
	r.scatter(r.points)
	return r.offer(r.points), nil
}

func (r *randomSearch) Tell([]float64) error { return nil }

func (r *randomSearch) State() []any { return r.state() }
