package cpu

import (
	"context"
	"math"
)

// A worker is the memory with which one goroutine runs a plan.
type worker struct {
	plan    *plan
	outputs [][]float32 // by stage
	temp    []float32   // for the stage that is running
	example []float32   // one example's outputs

	ctx     context.Context
	weights []float32
	filters []float32 // the weights that Winograd stages use, transformed
}

func newWorker(p *plan) *worker {
	outputs := p.stages[len(p.stages)-1].to.Size()
	w := &worker{plan: p, temp: aligned(p.scratch), filters: aligned(p.filters), example: aligned(outputs)}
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

// forward takes up to a batch of groups through the network. Its result is meaningless after a cancellation.
func (w *worker) forward(inputs []float32, groups int) logits {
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
	last := len(stages) - 1
	return logits{w.outputs[last], stages[last].to.Size()}
}

// logits are a batch's outputs, in cells.
type logits struct {
	cells []float32
	count int // per example
}

// read copies out one example's outputs.
func (l logits) read(example int, outputs []float32) {
	first := example/lanes*l.count*lanes + example%lanes
	for i := range l.count {
		outputs[i] = l.cells[first+i*lanes]
	}
}

// crossEntropy is NaN if any logit has overflowed.
func crossEntropy(logits []float32, label int32) float64 {
	top := logits[0]
	for _, logit := range logits {
		top = max(top, logit) + 0*logit
	}
	sum := 0.0
	for _, logit := range logits {
		sum += math.Exp(float64(logit) - float64(top))
	}
	return math.Log(sum) + (float64(top) - float64(logits[label]))
}
