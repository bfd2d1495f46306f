package cuda

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda/driver"
)

// A batch is some slots and some examples, with the locked workspace that they fit in.
type batch struct {
	*pool
	plan  *plan
	base  driver.Pointer
	slots []int
	// done is the number of slots that came before these.
	done                 int
	first, count, groups int
}

// lossRun is the number of examples whose losses the GPU sums. The host adds those sums in
// order, so cards that take whole runs each give the bits of one card that takes all.
const lossRun = 64

// Losses writes each slot's mean cross-entropy, or for targets its mean squared error.
func (p *pool) Losses(ctx context.Context, slots []int, losses []float64) error {
	if err := p.sumLosses(ctx, slots); err != nil {
		return err
	}
	meanLosses(losses[:len(slots)], p)
	return nil
}

// sumLosses fills p.lossSums.
func (p *pool) sumLosses(ctx context.Context, slots []int) error {
	if p.shown.count > 0 && p.shown.answers == 0 {
		return errors.New("a loss needs examples with labels or targets")
	}
	return p.eachBatch(ctx, slots, func(b *batch) error {
		total, terms, sums := p.selection.count, at(b.base, b.plan.losses), at(b.base, b.plan.sums)
		b.forwardToLosses(terms)
		if b.first+b.count < total {
			return p.stream.Wait()
		}
		runs := p.sum(sums, terms, len(b.slots), total, lossRun)
		p.lossSums = slices.Grow(p.lossSums[:b.done*runs], len(b.slots)*runs)[:(b.done+len(b.slots))*runs]
		return driver.Download(p.stream, p.lossSums[b.done*runs:], sums)
	})
}

// meanLosses adds up the lossSums of pools that took consecutive shares of the examples.
func meanLosses(losses []float64, shares ...*pool) {
	for i := range losses {
		total, examples := 0.0, 0
		for _, p := range shares {
			runs := ceilDiv(p.selection.count, lossRun)
			for _, sum := range p.lossSums[i*runs:][:runs] {
				total += sum
			}
			examples += p.selection.count
		}
		losses[i] = total / float64(examples)
	}
}

// Outputs writes the last layer's values, by slot, then example, then output.
func (p *pool) Outputs(ctx context.Context, slots []int, outputs []float32) error {
	return p.eachBatch(ctx, slots, func(b *batch) error {
		values := b.forwardToValues()
		size := p.net.Output.Size()
		if b.count == p.selection.count {
			return driver.Download(p.stream, outputs[b.done*b.count*size:][:len(b.slots)*b.count*size], values)
		}
		for i := range b.slots {
			part := outputs[((b.done+i)*p.selection.count+b.first)*size:][:b.count*size]
			if err := driver.Download(p.stream, part, at(values, i*len(part)*floatBytes)); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachBatch calls work with the weights packed and the examples unfolded. Work must wait for the stream.
func (p *pool) eachBatch(ctx context.Context, slots []int, work func(*batch) error) error {
	v := p.selection
	if v == nil {
		return compute.ErrNoExamples
	}
	if err := p.CheckSlots(slots...); err != nil {
		return err
	}
	v.workspace.Lock()
	defer v.workspace.Unlock()
	if err := p.memory.grow(v.workspace, v.plan.bytes); err != nil {
		return fmt.Errorf("a batch takes %s of %s: %w", megabytes(v.plan.bytes), p.stream.Name, err)
	}
	b := batch{pool: p, plan: &v.plan, base: v.workspace.address}
	for b.slots = range slices.Chunk(slots, v.plan.slots) {
		for b.first = 0; b.first < v.count; b.first += b.count {
			if err := ctx.Err(); err != nil {
				return err
			}
			p.memory.touch()
			b.count = min(v.plan.groups*side, v.count-b.first)
			b.groups = ceilDiv(b.count, side)
			if b.first == 0 {
				b.pack()
			}
			b.unfold()
			if err := work(&b); err != nil {
				return err
			}
		}
		b.done += len(b.slots)
	}
	return nil
}

func (b *batch) pack() {
	for i, s := range b.stages {
		runs := max(1, ceilDiv(s.depth(), maxWarps))
		parameter := packing{
			vectors: b.address, order: b.orders[i], stride: b.layout.stride, slots: slotList(b.slots),
			before: int32(s.before), after: int32(s.after),
			blocks: int32(s.columns()), depth: int32(s.depth()), runs: int32(runs), span: int32(s.span),
		}
		parameter.weights, parameter.biases, parameter.slopes = b.parameters(i)
		if l := s.product; l != nil {
			parameter.weightsAt, parameter.biasesAt = int32(l.Weights.Offset), int32(l.Biases.Offset)
			parameter.units, parameter.fanIn = int32(l.Units), int32(l.Weights.Len/l.Units)
		}
		driver.Launch(b.stream, "pack", grid(s.columns()*runs, len(b.slots)), &parameter)
	}
}

func (b *batch) unfold() {
	want := batchOf{b.selection, b.first}
	if b.selection.workspace.unfolded == want {
		return
	}
	b.selection.workspace.unfolded = want
	in, out := b.net.Input, b.stages[0].in
	count := b.groups * tiles(out)
	name := "unfold"
	if !b.unfolded.plain() {
		name = "generalUnfold"
	}
	driver.Launch(b.stream, name, grid(ceilDiv(count, maxWarps), 1), &unfolding{
		inputs: b.shown.inputs, numbers: b.exampleNumbers(), output: b.base, tiles: int32(count),
		examples: int32(b.count), channels: int32(in.Channels), height: int32(in.Height), width: int32(in.Width),
		kernelHeight: int32(b.unfolded.height), kernelWidth: int32(b.unfolded.width),
		padding: int32(b.unfolded.padding), paddingHeight: int32(b.unfolded.paddingHeight),
		stride:    int32(b.unfolded.stride),
		outHeight: int32(out.Height), outWidth: int32(out.Width), outBlocks: int32(blocks(out)),
	})
}

func (b *batch) exampleNumbers() driver.Pointer { return at(b.numbers.address, b.first*intBytes) }

func (b *batch) sink(kind int32, data driver.Pointer, slotStride int, shape compute.Shape) sink {
	return sink{
		kind: kind, data: data, slotStride: int32(slotStride), examples: int32(b.count),
		channels: int32(shape.Channels), blocks: int32(blocks(shape)),
		height: int32(shape.Height), width: int32(shape.Width),
	}
}

func (b *batch) forwardToValues() driver.Pointer {
	values := at(b.base, b.plan.values)
	b.forward(b.sink(toValues, values, b.count*b.net.Output.Size(), b.net.Output))
	return values
}

// forwardToLosses writes the batch's part of a table of losses by slot and example.
func (b *batch) forwardToLosses(table driver.Pointer) {
	losses := b.sink(toLosses, at(table, b.first*doubleBytes), b.selection.count, b.net.Output)
	losses.answers, losses.numbers = b.shown.answers, b.exampleNumbers()
	if b.shown.lossKernel == "" {
		b.forward(losses)
		return
	}
	outputs := b.forwardToValues()
	blocks := grid(ceilDiv(b.count, threads), len(b.slots))
	driver.Launch(b.stream, b.shown.lossKernel, blocks, &scoring{losses, outputs})
}

func (b *batch) forward(last sink) {
	input := b.base
	for i, s := range b.stages {
		to := last
		if i < len(b.stages)-1 {
			to = b.sink(toTiles, at(b.base, b.plan.activations[i%2]), b.groups*tiles(s.out), s.out)
		}
		switch s.method {
		case tiled:
			b.convolve(i, input, to)
		case streamed:
			b.streamFirst(input, to)
		case wide:
			b.multiplyWide(i, input, to)
		case poolOnly:
			b.maxPool(i, input, to)
		}
		input = to.data
	}
}

// parameters returns where pack puts a stage's.
func (b *batch) parameters(i int) (weights, biases, slopes driver.Pointer) {
	packed := b.plan.packed[i]
	return at(b.base, packed.weights), at(b.base, packed.biases), at(b.base, packed.slopes)
}

// These are by a warp's columns.
var (
	convolveKernels = [...]string{1: "convolve1", 2: "convolve2", 4: "convolve4"}
	generalKernels  = [...]string{1: "general1", 2: "general2", 4: "general4"}
)

func (b *batch) convolve(i int, input driver.Pointer, to sink) {
	s, tiling := &b.stages[i], b.selection.tilings[i]
	c, grid := tiling.describe(s.geometry(len(b.slots), b.groups, i == 0))
	c.sink, c.input, c.curve = to, input, s.curve
	c.weights, c.biases, c.slopes = b.parameters(i)
	kernels := convolveKernels
	if s.curve != noCurve || !s.kernel.plain() {
		kernels = generalKernels
	}
	driver.Launch(b.stream, kernels[tiling.warpColumns], grid, &c)
}

func (b *batch) maxPool(i int, input driver.Pointer, to sink) {
	s := &b.stages[i]
	count := b.groups * tiles(s.out)
	parameter := pooling{
		sink: to, input: input, slopes: at(b.base, b.plan.packed[i].slopes),
		height: int32(s.in.Height), width: int32(s.in.Width), tiles: int32(count),
		windowHeight: int32(s.windowHeight), windowWidth: int32(s.window), curve: s.curve,
	}
	if i > 0 {
		parameter.slotTiles = int32(b.groups * tiles(s.in))
	}
	driver.Launch(b.stream, "pool", grid(ceilDiv(count, maxWarps), len(b.slots)), &parameter)
}
