// Package cpu evaluates pools of networks on the processor, in float32.
//
// Sixteen examples travel through a network side by side, one in each SIMD lane, and weights are broadcast from where
// they lie. So no channel count wastes a lane, and an example's result does not depend on its neighbours or on the
// goroutine that computes it. A network is cut into stages (plan.go), each a convolution or dense layer fused with its
// pooling and activation; convolutions with enough channels use Winograd's method (winograd.go, tiles.go).
// All arithmetic is in a few kernels (kernels.go), which have AVX-512, AVX2 and plain Go forms. The first two give
// the same bits.
package cpu

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/host"
)

// minShare is the least work, in FLOP, that repays waking another goroutine.
const minShare = 8e6

// valueCost is about the time, in FLOP, that a layer or the loss spends on a value besides multiplying.
const valueCost = 64

// New returns a backend whose pools each spread a call over that many goroutines.
func New(cores int) compute.Backend { return backend{max(cores, 1)} }

type backend struct{ cores int }

func (backend) Device() string { return "cpu" }

func (b backend) NewPool(net *compute.Network, slots int, seed uint64) (compute.Pool, error) {
	if slots < 1 {
		return nil, fmt.Errorf("cpu: a pool has %d slots, want at least 1", slots)
	}
	plan := newPlan(net)
	return &pool{
		Vectors: host.New(net, slots, seed, b.cores),
		net:     net, cores: b.cores, plan: plan, single: newSingle(plan),
	}, nil
}

func (b backend) NewDecoders(net *compute.Network, input []float32, slots int, seed uint64) (compute.Decoders, error) {
	return compute.PooledDecoders{Backend: b}.NewDecoders(net, input, slots, seed)
}

// Scratch is the most bytes that a pool needs beside its vectors and the caller's copy of the examples.
func Scratch(net *compute.Network, examples, cores int) int64 {
	plan := newPlan(net)
	if examples == 1 && newSingle(plan) != nil {
		return 4 * int64(workerSize(plan)/batchSize) // one example's share
	}
	packed := int64(ceilDiv(examples, lanes)) * int64(plan.stages[0].from.size)
	return 4 * (packed + int64(max(cores, 1))*int64(workerSize(plan)))
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

type pool struct {
	*host.Vectors
	net     *compute.Network
	cores   int
	plan    *plan
	single  *single
	workers []*worker // made when first needed

	// examples are the selected ones: all that were shown, or those in gathered.
	shown, gathered, examples compute.Examples
	count                     int
	packed                    []float32 // the inputs in groups, laid out for the first stage

	// The call in progress. A task is one slot on one batch.
	request  request
	nextTask atomic.Int64
	sums     []float64 // of losses, by slot, then batch
}

// A request asks for outputs, or for losses if outputs is nil.
type request struct {
	slots   []int
	outputs []float32
}

func (p *pool) Show(examples compute.Examples) error {
	if _, err := examples.Count(p.net); err != nil {
		return err
	}
	p.shown = examples
	p.use(examples)
	return nil
}

func (p *pool) Select(numbers []int32) error {
	size := p.net.Input.Size()
	if _, err := compute.Selected(numbers, len(p.shown.Inputs)/size); err != nil {
		return err
	}
	if numbers == nil {
		p.use(p.shown)
		return nil
	}
	p.gathered.Gather(p.shown, numbers, size)
	p.use(p.gathered)
	return nil
}

func (p *pool) use(examples compute.Examples) {
	p.examples, p.count = examples, len(examples.Inputs)/p.net.Input.Size()
	if !p.isSingle() {
		p.pack()
	}
}

func (p *pool) isSingle() bool { return p.count == 1 && p.single != nil }

// pack puts each example in its lane.
func (p *pool) pack() {
	to, inputs := p.plan.stages[0].from, p.examples.Inputs
	if size := ceilDiv(p.count, lanes) * to.size; size > len(p.packed) {
		p.packed = aligned(size)
	}
	for first := 0; first < p.count; first += lanes {
		to.pack(p.packed[first/lanes*to.size:], inputs[first*to.Size():], min(lanes, p.count-first))
	}
}

// pack fills the first lanes of a group with inputs that lie one after another.
func (l *layout) pack(group, inputs []float32, count int) {
	width := l.Width
	if l.size == l.Size()*lanes { // without a border, all is one row
		width = l.Size()
	}
	for row := range l.Size() / width {
		src, dst := inputs[row*width:], group[l.at(row/l.Height, row%l.Height, 0):]
		transposeAll(transposition{src, dst, count, width, l.Size(), lanes})
	}
}

func (p *pool) Losses(ctx context.Context, slots []int, losses []float64) error {
	if len(p.examples.Labels) == 0 && len(p.examples.Targets) == 0 {
		return errors.New("cpu: a loss needs examples with labels or targets")
	}
	if len(losses) < len(slots) {
		return fmt.Errorf("cpu: room for %d losses, want %d", len(losses), len(slots))
	}
	batches := ceilDiv(p.count, batchSize)
	p.sums = append(p.sums[:0], make([]float64, len(slots)*batches)...)
	if err := p.serve(ctx, request{slots: slots}); err != nil {
		return err
	}
	for i := range slots {
		total := 0.0
		for _, sum := range p.sums[i*batches:][:batches] {
			total += sum
		}
		losses[i] = total / float64(p.count)
	}
	return nil
}

func (p *pool) Outputs(ctx context.Context, slots []int, outputs []float32) error {
	if p.count == 0 {
		return compute.ErrNoExamples
	}
	if want := len(slots) * p.count * p.net.Output.Size(); len(outputs) < want {
		return fmt.Errorf("cpu: room for %d outputs, want %d", len(outputs), want)
	}
	return p.serve(ctx, request{slots, outputs})
}

func (p *pool) serve(ctx context.Context, r request) error {
	if err := p.CheckSlots(r.slots...); err != nil {
		return err
	}
	p.request = r
	if p.isSingle() {
		for i := 0; i < len(r.slots) && ctx.Err() == nil; i++ {
			outputs := p.single.forward(p.Slot(r.slots[i]), p.examples.Inputs)
			if r.outputs != nil {
				copy(r.outputs[i*len(outputs):], outputs)
			} else {
				p.sums[i] = p.singleLoss(outputs)
			}
		}
	} else {
		p.spread(ctx)
	}
	return ctx.Err()
}

// spread runs the request's tasks on as many goroutines as they repay.
func (p *pool) spread(ctx context.Context) {
	slots := len(p.request.slots)
	cost := p.net.FLOP()
	for i := range p.net.Layers {
		cost += valueCost * float64(p.net.Layers[i].Out.Size())
	}
	shares := cost * float64(slots*max(p.count, lanes)) / minShare
	workers := max(1, min(p.cores, slots*ceilDiv(p.count, batchSize), int(shares)))
	for len(p.workers) < workers {
		p.workers = append(p.workers, newWorker(p.plan))
	}
	p.nextTask.Store(0)
	if workers == 1 {
		p.work(ctx, p.workers[0], 1)
		return
	}
	var group sync.WaitGroup
	for _, w := range p.workers[:workers] {
		group.Go(func() { p.work(ctx, w, workers) })
	}
	group.Wait()
}

// work takes tasks until none is left. It takes many at first, so that it seldom loads other weights or meets
// another worker, and fewer towards the end, so that all workers finish together.
func (p *pool) work(ctx context.Context, w *worker, workers int) {
	w.ctx = ctx
	batches, loaded := ceilDiv(p.count, batchSize), -1
	slots := len(p.request.slots)
	tasks := slots * batches
	// Dense layers read each value few times, so the larger of a slot and a batch stays in cache from task to task.
	byBatch := p.plan.front == 0 && p.net.Parameters < batchSize*p.net.Input.Size()
	for {
		share := max(1, (tasks-int(p.nextTask.Load()))/(4*workers))
		end := int(p.nextTask.Add(int64(share)))
		for task := end - share; task < end; task++ {
			if task >= tasks || w.cancelled() {
				return
			}
			i, batch := task/batches, task%batches
			if byBatch {
				i, batch = task%slots, task/slots
			}
			if i != loaded {
				w.load(p.Slot(p.request.slots[i]))
				loaded = i
			}
			p.perform(w, i*batches+batch, i, batch*batchSize)
		}
	}
}

// perform puts the batch that starts at an example through the request's i-th slot, which the worker has loaded.
// Its losses go to one of the sums.
func (p *pool) perform(w *worker, sum, i, first int) {
	end, size := min(first+batchSize, p.count), p.net.Output.Size()
	cells := w.forward(p.packed[first/lanes*p.plan.stages[0].from.size:], ceilDiv(end-first, lanes))
	for ; first < end; first, cells = first+lanes, cells[size*lanes:] {
		count := min(lanes, end-first)
		if p.request.outputs != nil {
			transposeAll(transposition{cells, p.request.outputs[(i*p.count+first)*size:], size, count, lanes, size})
		} else {
			p.sums[sum] = p.addLosses(p.sums[sum], &w.softmax, cells, first, count)
		}
	}
}
