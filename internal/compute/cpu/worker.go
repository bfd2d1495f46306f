package cpu

import "context"

// A worker is the memory with which one goroutine runs a plan.
type worker struct {
	plan    *plan
	outputs [][]float32 // by stage
	temp    []float32   // for the stage that is running
	softmax softmax

	ctx     context.Context
	weights []float32
	filters []float32 // the weights that Winograd stages use, transformed
}

func newWorker(p *plan) *worker {
	w := &worker{plan: p, temp: aligned(p.scratch), filters: aligned(p.filters)}
	for i := range p.stages {
		w.outputs = append(w.outputs, aligned(p.outputSize(i)))
	}
	return w
}

// workerSize is the number of values that newWorker allocates.
func workerSize(p *plan) int {
	size := p.scratch + p.filters
	for i := range p.stages {
		size += p.outputSize(i)
	}
	return size
}

// load selects the weights for later passes.
func (w *worker) load(weights []float32) {
	w.weights = weights
	for i := range w.plan.stages {
		if method, ok := w.plan.stages[i].method.(*winograd); ok {
			method.transformFilters(w)
		}
	}
}

func (w *worker) cancelled() bool { return w.ctx.Err() != nil }

// forward takes up to a batch of groups through the network. It returns the outputs' cells,
// group after group, which are meaningless after a cancellation.
func (w *worker) forward(inputs []float32, groups int) []float32 {
	stages, front := w.plan.stages, w.plan.front
	for group := range groups {
		in := inputs[group*stages[0].from.size:]
		for i := range front {
			out := w.outputs[i]
			if i == front-1 {
				out = out[group*stages[i].to.size:]
			}
			stages[i].method.run(call{&stages[i], w, in, out, 1})
			in = out
		}
	}
	for i := front; i < len(stages); i++ {
		if i > 0 {
			inputs = w.outputs[i-1]
		}
		stages[i].method.run(call{&stages[i], w, inputs, w.outputs[i], groups})
	}
	return w.outputs[len(stages)-1]
}
