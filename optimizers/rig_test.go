package optimizers_test

import (
	"cmp"
	"context"
	"math"
	"slices"
	"testing"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cpu"
	"msnsweep/internal/compute/host"
	"msnsweep/optimizers"
	"msnsweep/problems"
	"msnsweep/search"
)

type settings = map[string]any

// A plan describes a run. Zero fields take small defaults.
type plan struct {
	name              string
	given             settings
	space             search.Space
	f                 func(x []float64) float64
	seed              uint64
	population, steps int
	dataSet           bool
	// evaluations is a cap that ends the run within its last step, or 0.
	evaluations int
	// design takes the defaults for a user's design problem. g gives its constraints, if the space has any.
	design bool
	g      func(x []float64) []float64
}

func cube(dim int, lower, upper float64) search.Space {
	return search.NewSpace(slices.Repeat([]float64{lower}, dim), slices.Repeat([]float64{upper}, dim))
}

func sphere(x []float64) (sum float64) {
	for _, v := range x {
		sum += v * v
	}
	return sum
}

func rastrigin(x []float64) (sum float64) {
	for _, v := range x {
		sum += v*v + 10 - 10*math.Cos(2*math.Pi*v)
	}
	return sum
}

func flat([]float64) float64 { return 1 }

// describe fills in the plan's defaults and asks the optimizer whether it takes the run.
func (p *plan) describe(t testing.TB) (*optimizers.Definition, optimizers.Shape, optimizers.Traits, error) {
	t.Helper()
	if p.space.Dim() == 0 {
		p.space = cube(3, -5, 5)
	}
	if p.f == nil {
		p.f = sphere
	}
	if p.population == 0 {
		p.population = 20
	}
	if p.steps == 0 {
		p.steps = 100
	}
	def, err := optimizers.Registry.Find(p.name)
	check(t, err)
	params, err := def.Params.Resolve(p.given, p.dataSet)
	check(t, err)
	for name, value := range def.ForDesigns {
		if p.design && p.given[name] == nil {
			params[name] = value
		}
	}
	shape := optimizers.Shape{
		Params: params, Dim: p.space.Dim(), Population: p.population,
		Weights: p.dataSet, MiniBatches: p.dataSet, Gradients: p.dataSet, Simulator: p.design,
	}
	traits, err := def.Describe(shape)
	return def, shape, traits, err
}

func check(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

// A rig drives an optimizer as the runner does, but clips nothing. It is also the problem.
type rig struct {
	plan
	t         testing.TB
	traits    optimizers.Traits
	optimizer optimizers.Optimizer
	pool      problems.Pool

	// points and batches are those of the last step.
	points  []float64
	batches []optimizers.Batch
	values  []float64
	outputs [][]float64
	best    float64
}

func (p plan) start(t testing.TB) *rig {
	t.Helper()
	def, shape, traits, err := p.describe(t)
	check(t, err)
	r := &rig{plan: p, t: t, traits: traits, best: math.Inf(1)}
	r.optimizer, err = def.New(optimizers.Setup{
		Space: p.space, Params: shape.Params, Seed: p.seed, Population: p.population, Weights: p.dataSet,
		MaxSteps: p.steps, MaxEvaluations: cmp.Or(p.evaluations, p.steps*max(p.population, traits.StepEvaluations)),
		NewPool: func() (_ search.Pool, err error) {
			if p.dataSet {
				fills := []compute.Fill{{Span: compute.Span{Len: p.space.Dim()}, Deviation: 0.05}}
				r.pool = weightsPool{host.NewFilled(fills, traits.Pool.Slots, p.seed, 1), r}
				return r.pool, nil
			}
			r.pool, err = problems.NewDecoder(r, *traits.Pool, cpu.New(1), p.seed)
			return r.pool, err
		},
	})
	check(t, err)
	return r
}

// A weightsPool's vectors are the rig's points, as a data set's are its weights.
type weightsPool struct {
	*host.Vectors
	rig *rig
}

func (p weightsPool) Point(slot int, point []float64) error {
	for j, weight := range p.Slot(slot) {
		point[j] = float64(weight)
	}
	return nil
}

func (p weightsPool) Score(ctx context.Context, slots []int, values []float64) error {
	points := make([]float64, len(slots)*p.Dim())
	for i, slot := range slots {
		check(p.rig.t, p.Point(slot, points[i*p.Dim():]))
	}
	return p.rig.Evaluate(ctx, points, values)
}

func (r *rig) Space() search.Space      { return r.space }
func (r *rig) Optimum() (float64, bool) { return 0, false }

func (r *rig) Evaluate(_ context.Context, points, values []float64) error {
	r.points = append(r.points, points...)
	r.outputs = r.outputs[:0]
	for i := range values {
		x := points[i*r.space.Dim():][:r.space.Dim()]
		if r.space.Variables != nil {
			x = r.space.Variables.AppendDesign(nil, x)
		}
		values[i] = r.f(x)
		if r.space.Constraints > 0 {
			outputs := append([]float64{values[i]}, r.g(x)...)
			r.outputs = append(r.outputs, outputs)
			values[i] = search.Penalized(values[i], search.Violation(outputs[1:]))
		}
	}
	return nil
}

// step returns the points of one step, valid until the next.
func (r *rig) step() []float64 {
	ctx := context.Background()
	r.points, r.batches = r.points[:0], r.batches[:0]
	for more := true; more; {
		batch, err := r.optimizer.Ask(ctx)
		check(r.t, err)
		r.batches, more = append(r.batches, batch), batch.Continues
		n := len(batch.Slots) + len(batch.Points)/r.space.Dim()
		r.values = slices.Grow(r.values[:0], n)[:n]
		if batch.Slots != nil {
			check(r.t, r.pool.Score(ctx, batch.Slots, r.values))
		} else {
			check(r.t, r.Evaluate(ctx, batch.Points, r.values))
		}
		for i, value := range r.values {
			if math.IsNaN(value) || math.IsInf(value, 0) {
				r.values[i] = math.Inf(1)
			}
			r.best = min(r.best, r.values[i])
		}
		if learner, ok := r.optimizer.(optimizers.ConstraintLearner); ok && r.space.Constraints > 0 {
			learner.TellConstraints(r.outputs)
		}
		check(r.t, r.optimizer.Tell(r.values))
	}
	return r.points
}

// run does that many steps and returns the best value so far.
func (r *rig) run(steps int) float64 {
	for range steps {
		r.step()
	}
	return r.best
}

// rows does a step and returns a copy of its points, one by one.
func (r *rig) rows() [][]float64 {
	return slices.Collect(slices.Chunk(slices.Clone(r.step()), r.space.Dim()))
}

// median is the median best value of whole runs on so many seeds.
func (p plan) median(t testing.TB, seeds int) float64 {
	bests := make([]float64, seeds)
	for seed := range bests {
		p.seed = uint64(seed)
		r := p.start(t)
		bests[seed] = r.run(r.steps)
	}
	slices.Sort(bests)
	return bests[seeds/2]
}
