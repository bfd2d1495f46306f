package optimizers

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"msnsweep/param"
	"msnsweep/search"
)

// descentParams are those of every optimizer that follows gradients.
func descentParams(checkEvery int) param.Specs {
	return param.Specs{
		param.Int("batch", 64, 0, 1<<20, "examples in a mini-batch; 0 takes all"),
		param.Int("check_every", checkEvery, 0, 1_000_000,
			"steps between measurements of the loss on all training examples; 0 is an epoch"),
	}
}

// descentBatch is the number of examples in a step.
func descentBatch(p param.Values, examples int) int {
	if batch := p.Int("batch"); batch > 0 {
		return batch
	}
	return max(1, examples)
}

// checkPeriod is the number of steps from one measurement to the next.
func checkPeriod(p param.Values, examples int) int {
	if steps := p.Int("check_every"); steps > 0 {
		return steps
	}
	batch := descentBatch(p, examples)
	return max(1, (examples+batch-1)/batch)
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
		StepEvaluations: 1, MinStepEvaluations: 1, Gradients: true, Sample: descentBatch(shape.Params, shape.Examples),
		CheckEvery:    checkPeriod(shape.Params, shape.Examples),
		IgnoresBudget: false, // the last step is always measured
		Memory:        perWeight * int64(shape.Dim), StepSeconds: 1e-9 * float64(shape.Dim),
	}, nil
}

// A descender is the loop of an optimizer whose step is one update on one mini-batch.
type descender struct {
	source search.Gradient
	// update moves a stretch of the weights by their gradient. updates already counts the step.
	update func(first, end int)
	// shares each update a stretch of their own.
	shares               []func()
	running              *sync.WaitGroup
	checkEvery, lastStep int

	updates int
	weights []float32

	gradient []float32
	point    []float64
}

func newDescender(name string, setup Setup, update func(first, end int)) (descender, error) {
	if setup.NewGradient == nil {
		return descender{}, errNoGradient(name)
	}
	source, err := setup.NewGradient(descentBatch(setup.Params, setup.Examples))
	if err != nil {
		return descender{}, err
	}
	dim := setup.Space.Dim()
	d := descender{
		source: source, update: update, running: &sync.WaitGroup{},
		checkEvery: checkPeriod(setup.Params, setup.Examples), lastStep: min(setup.MaxSteps, setup.MaxEvaluations),
		weights: source.Initial(), gradient: make([]float32, dim), point: make([]float64, dim),
	}
	if setup.Space.Guess != nil { // which takes one of the evaluations, if those are capped
		d.lastStep--
	}
	// A goroutine is repaid by this many weights, and a few use up the memory's bandwidth.
	const leastShare, mostShares = 100_000, 8
	// Shares are whole cache lines. So the same weights are left over from whole vectors, whatever the cores.
	const line = 16
	shares := min(runtime.GOMAXPROCS(0), dim/leastShare, mostShares)
	boundary := func(share int) int { return min(dim, share*(dim/shares/line+1)*line) }
	for i := range shares {
		d.shares = append(d.shares, func() {
			defer d.running.Done()
			update(boundary(i), boundary(i+1))
		})
	}
	return d, nil
}

func (d *descender) updateAll() {
	if len(d.shares) < 2 {
		d.update(0, len(d.weights))
		return
	}
	d.running.Add(len(d.shares))
	for _, share := range d.shares {
		go share()
	}
	d.running.Wait()
}

// Ask makes one update, and offers the new weights when a measurement is due.
func (d *descender) Ask(ctx context.Context) (Batch, error) {
	if err := d.source.Compute(ctx, d.updates, d.weights, d.gradient); err != nil {
		return Batch{}, err
	}
	d.updates++
	d.updateAll()
	if d.updates%d.checkEvery != 0 && d.updates < d.lastStep {
		return Batch{Evaluations: 1}, nil
	}
	for i, weight := range d.weights {
		d.point[i] = float64(weight)
	}
	return Batch{Points: d.point, Evaluations: 1}, nil
}

// Tell has nothing to learn: the loss only decides when the run ends.
func (d *descender) Tell([]float64) error { return nil }
