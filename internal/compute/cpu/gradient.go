package cpu

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"msnsweep/internal/compute"
)

// A Differentiator computes the gradient of a network's loss on mini-batches, by backpropagation.
// It is used by one goroutine at a time.
//
// A mini-batch goes in rounds. Workers take its groups through the network and back, and each group leaves a record
// of its own. Then they add up the records, each worker for other parameters. So the cores change no sum's order.
type Differentiator struct {
	plan       *backPlan
	examples   compute.Examples
	batch      int
	roundSize  int // in examples
	taskGroups int
	workers    []*gradientWorker

	// All workers read these forms of the weights.
	filters, rearranged []float32
	// partials has a row for each group of a round. record has a row for each input and delta of a dense layer,
	// and a column for each example.
	partials, record []float32
	recordRow        int
	sums             []sumBlock

	// The call in progress.
	round    []int32
	gradient []float32
	// kept is 0 in the first round, which overwrites the gradient, and then 1.
	kept float32

	// The tasks in progress.
	perform  func(d *Differentiator, w *gradientWorker, task int)
	tasks    int
	nextTask atomic.Int64
	running  sync.WaitGroup
}

// A sumBlock is a part of a matrix product that adds up a round's records.
type sumBlock struct {
	// a and b lack their depth, which is so many values for each group.
	a, b     matrix
	perGroup int
	// offset and stride locate the whole product in the gradient.
	offset, stride           int
	top, left, height, width int
}

// NewDifferentiator prepares for mini-batches of that many of the examples, on up to that many goroutines.
// It keeps the examples' slices.
func NewDifferentiator(net *compute.Network, examples compute.Examples, batch, cores int) (*Differentiator, error) {
	if _, err := examples.Count(net); err != nil {
		return nil, err
	}
	if len(examples.Labels) == 0 && len(examples.Targets) == 0 {
		return nil, errors.New("cpu: a gradient needs examples with labels or targets")
	}
	if batch < 1 {
		return nil, fmt.Errorf("cpu: a mini-batch has %d examples, want at least 1", batch)
	}
	p := newBackPlan(net)
	groups := min(ceilDiv(batch, lanes), p.roundGroups())
	d := &Differentiator{
		plan: p, examples: examples, batch: batch, roundSize: groups * lanes,
		filters: aligned(p.filters), rearranged: aligned(p.rearranged), partials: aligned(groups * p.partials),
		record: aligned(p.recorded * oddCells(groups)), recordRow: oddCells(groups),
	}
	var workers int
	workers, d.taskGroups = p.share(groups, cores)
	for range workers {
		d.workers = append(d.workers, newGradientWorker(d))
	}
	d.planSums()
	return d, nil
}

// share returns how many workers a round repays, and how many groups each takes at once.
func (p *backPlan) share(groups, cores int) (workers, taskGroups int) {
	// A gradient is three times the work of a loss, but its workers also wait for each other and exchange records.
	shares := p.net.FLOP() * float64(groups*lanes) / minShare
	workers = max(1, min(cores, groups, int(shares)))
	turns := ceilDiv(groups, workers*p.taskGroups())
	taskGroups = ceilDiv(groups, workers*turns)
	return min(workers, ceilDiv(groups, taskGroups)), taskGroups
}

// GradientMemory is the most bytes that a Differentiator holds, whatever its mini-batch and its cores.
func GradientMemory(net *compute.Network) int64 {
	p := newBackPlan(net)
	most, working := p.roundGroups(), 0
	// Go rounds each buffer up, by half a page on average.
	slack := 1024 * (2*len(p.links) + 2)
	for cores := 1; cores <= most; cores++ {
		workers, taskGroups := p.share(most, cores)
		working = max(working, workers*(p.scratch+slack+taskGroups*p.tapeSize()))
	}
	bytes := 4 * (working + p.filters + p.rearranged + most*p.partials + p.recorded*oddCells(most))
	for _, c := range p.convolutions {
		bytes += c.tableBytes()
	}
	return int64(bytes + bytes/32) // the lists of blocks and links
}

func (d *Differentiator) planSums() {
	const blockHeight = 5 * stripRows
	split := func(block sumBlock, height int) {
		for block.left = 0; block.left < block.stride; block.left += panelWidth {
			for block.top = 0; block.top < height; block.top += blockHeight {
				block.height, block.width = min(blockHeight, height-block.top), min(panelWidth, block.stride-block.left)
				d.sums = append(d.sums, block)
			}
		}
	}
	for _, l := range d.plan.denses {
		split(sumBlock{
			a:        matrix{d.record[l.deltas*d.recordRow:], d.recordRow, false},
			b:        matrix{d.record[l.inputs*d.recordRow:], d.recordRow, true},
			perGroup: lanes, offset: l.layer.Weights.Offset, stride: l.layer.In.Size(),
		}, l.layer.Units)
	}
	for _, s := range d.plan.summands {
		split(sumBlock{
			a: matrix{ones, len(ones), false}, b: matrix{d.partials[s.offset:], d.plan.partials, false},
			perGroup: 1, offset: s.Offset, stride: s.Len,
		}, 1)
	}
}

// Gradient writes the gradient of the mean loss of the examples with these numbers: of the cross-entropy,
// or for Targets of the squared error's mean over the outputs. It allocates nothing.
func (d *Differentiator) Gradient(ctx context.Context, weights []float32, numbers []int32, gradient []float32) error {
	net := d.plan.net
	if len(numbers) != d.batch || len(weights) != net.Parameters || len(gradient) != net.Parameters {
		return fmt.Errorf("cpu: got %d examples, %d weights and room for %d, want %d examples and %d weights",
			len(numbers), len(weights), len(gradient), d.batch, net.Parameters)
	}
	if _, err := compute.Selected(numbers, len(d.examples.Inputs)/net.Input.Size()); err != nil {
		return err
	}
	for _, w := range d.workers {
		w.ctx, w.reversed.ctx, w.weights = ctx, ctx, weights
	}
	d.gradient, d.kept = gradient, 0
	// Preparing a value takes about as long as this many FLOP.
	const preparing = 64
	d.spread((*Differentiator).prepare, 2*len(d.plan.convolutions), preparing*(d.plan.filters+d.plan.rearranged))
	for d.round = range slices.Chunk(numbers, d.roundSize) {
		groups := ceilDiv(len(d.round), lanes)
		d.spread((*Differentiator).propagate, ceilDiv(groups, d.taskGroups), len(d.workers)*minShare)
		d.spread((*Differentiator).sum, len(d.sums), 2*groups*lanes*net.Parameters)
		d.kept = 1
	}
	return ctx.Err()
}

// spread performs tasks on as many workers as their FLOP repay.
func (d *Differentiator) spread(perform func(*Differentiator, *gradientWorker, int), tasks, flop int) {
	d.perform, d.tasks = perform, tasks
	d.nextTask.Store(0)
	workers := min(len(d.workers), tasks, flop/minShare)
	if workers <= 1 {
		d.work(d.workers[0])
		return
	}
	d.running.Add(workers)
	for _, w := range d.workers[:workers] {
		go w.run()
	}
	d.running.Wait()
}

func (d *Differentiator) work(w *gradientWorker) {
	for !w.cancelled() {
		task := int(d.nextTask.Add(1) - 1)
		if task >= d.tasks {
			return
		}
		d.perform(d, w, task)
	}
}

// prepare begins with the last convolutions, which are usually the largest.
func (d *Differentiator) prepare(w *gradientWorker, task int) {
	c := d.plan.convolutions[len(d.plan.convolutions)-1-task/2]
	if task%2 == 0 {
		c.prepareBackward(w)
	} else {
		c.prepareForward(w)
	}
}

func (d *Differentiator) propagate(w *gradientWorker, task int) {
	first := task * d.taskGroups
	w.propagate(first, min(d.taskGroups, ceilDiv(len(d.round), lanes)-first))
}

func (d *Differentiator) sum(w *gradientWorker, task int) {
	s, space := &d.sums[task], newGemmSpace(w.temp)
	g := gemm{
		a: s.a, b: s.b, c: matrix{d.gradient[s.offset:], s.stride, false},
		depth: s.perGroup * ceilDiv(len(d.round), lanes), alpha: 1, beta: d.kept,
	}
	g.block(&space, s.top, s.left, s.height, s.width)
}
