package cuda

import (
	"errors"
	"fmt"
	"slices"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda/driver"
	"msnsweep/search"
)

// maxParameters keeps positions in a vector within the kernels' 32-bit integers.
const maxParameters = 1 << 30

// A pool keeps its vectors on the GPU in FP32, so that its operations match the
// host's to the bit. They are rounded to FP16 each time that they are scored.
type pool struct {
	program
	net           *compute.Network
	memory        *memory
	stream        *driver.Stream
	seed          uint64
	slots, stride int

	vectors, fills driver.Pointer
	// orders holds each stage's order. Sums come back through results, after parts if they are long.
	orders         []driver.Pointer
	parts, results driver.Pointer
	// tables lists all of those but the vectors, for Close.
	tables []driver.Pointer

	shown   *shown
	private workspace
}

// NewPool makes a pool of zero vectors, once the network has passed the self-check on this GPU.
func (b *backend) NewPool(net *compute.Network, slots int, seed uint64) (compute.Pool, error) {
	if slots < 1 || net.Parameters > maxParameters {
		return nil, fmt.Errorf("a pool of %d networks of %d weights: want at least 1 of at most %d", slots, net.Parameters, maxParameters)
	}
	p := &pool{
		program: compile(net), net: net, memory: b.memory,
		slots: slots, stride: ceilDiv(net.Parameters, 4) * 4, // kernels move 4 weights at once
	}
	var err error
	if p.stream, err = b.NewStream(); err != nil {
		return nil, err
	}
	if p.vectors, err = b.memory.admit(slots, p.slotBytes()); err != nil {
		return nil, errors.Join(err, p.stream.Close())
	}
	if err = p.makeTables(); err == nil {
		err = p.selfCheck()
	}
	if err != nil {
		_ = p.Close() // it could only repeat err
		return nil, err
	}
	p.seed = seed
	p.stream.Clear(p.vectors, slots*p.slotBytes())
	return p, nil
}

func (p *pool) makeTables() (err error) {
	keep := func(address driver.Pointer, failure error) driver.Pointer {
		if p.tables = append(p.tables, address); err == nil {
			err = failure
		}
		return address
	}
	var fills []fill
	for _, f := range p.net.Fills() {
		fills = append(fills, fill{uint32(f.End()), f.Mean, f.Deviation})
	}
	p.fills = keep(driver.Store(p.stream, fills))
	for _, s := range p.stages {
		p.orders = append(p.orders, keep(driver.Store(p.stream, s.order())))
	}
	p.parts = keep(p.stream.Allocate(p.slotsAtOnce() * p.distanceRuns() * doubleBytes))
	p.results = keep(p.stream.Allocate(p.slotsAtOnce() * doubleBytes))
	return err
}

// Close gives the pool's memory back. A second call does nothing.
func (p *pool) Close() error {
	if p.slots == 0 {
		return nil
	}
	errs := []error{p.stream.Close(), p.forget(), p.private.free(p.stream.Context)}
	for _, table := range p.tables {
		errs = append(errs, p.stream.Free(table))
	}
	errs = append(errs, p.memory.release(p.vectors))
	p.slots = 0 // so every slot is refused from now on
	return errors.Join(errs...)
}

func (p *pool) Dim() int          { return p.net.Parameters }
func (p *pool) slotBytes() int    { return p.stride * floatBytes }
func (p *pool) slotsAtOnce() int  { return min(p.slots, maxSlots) }
func (p *pool) distanceRuns() int { return ceilDiv(p.stride, distanceRun) }

// checkSlots keeps kernels within the pool: a stray access would end every run on the GPU.
func (p *pool) checkSlots(slots ...int) error {
	if i := slices.IndexFunc(slots, func(slot int) bool { return slot < 0 || slot >= p.slots }); i >= 0 {
		return fmt.Errorf("slot %d is not in a pool of %d", slots[i], p.slots)
	}
	return nil
}

func (p *pool) locate(slot int, vector []float32) (driver.Pointer, error) {
	if len(vector) != p.Dim() {
		return 0, fmt.Errorf("the vector has %d weights, want %d", len(vector), p.Dim())
	}
	return at(p.vectors, slot*p.slotBytes()), p.checkSlots(slot)
}

func (p *pool) Read(slot int, vector []float32) error {
	address, err := p.locate(slot, vector)
	if err != nil {
		return err
	}
	return driver.Download(p.stream, vector, address)
}

func (p *pool) Write(slot int, vector []float32) error {
	address, err := p.locate(slot, vector)
	if err != nil {
		return err
	}
	return driver.Upload(p.stream, address, vector)
}

// Apply only queues its work, so a fault of the GPU shows in the next call that reads a result.
func (p *pool) Apply(step int, ops []search.Op) error {
	for batch := range slices.Chunk(ops, maxOperations) {
		parameter := operations{
			vectors: p.vectors, fills: p.fills, dim: int32(p.Dim()), stride: int32(p.stride),
			minusLog2: compute.MinusLog2, quantileRatio: compute.QuantileRatio, count: int32(len(batch)),
		}
		for i, op := range batch {
			if err := p.checkSlots(op.Slot, op.Source, op.Other); err != nil {
				return err
			}
			parameter.operations[i] = operation{
				int32(op.Kind), int32(op.Slot), int32(op.Source), int32(op.Other),
				float32(op.Radius), compute.NewNoise(p.seed, step, op.Slot, op.Fraction, p.Dim()),
			}
		}
		driver.Launch(p.stream, "apply", grid(len(batch)*ceilDiv(p.stride, 4*threads), 1), &parameter)
	}
	return p.stream.Err()
}

func (p *pool) Distances(from int, to []int, results []float64) error {
	if err := errors.Join(p.checkSlots(from), p.checkSlots(to...)); err != nil {
		return err
	}
	runs := p.distanceRuns()
	for batch := range slices.Chunk(to, p.slotsAtOnce()) {
		driver.Launch(p.stream, "distance", summingGrid(len(batch)*runs), &distances{
			vectors: p.vectors, parts: p.parts, slots: slotList(batch),
			stride: int32(p.stride), runs: int32(runs), from: int32(from), count: int32(len(batch)),
		})
		if err := p.sum(results[:len(batch)], p.parts, runs); err != nil {
			return err
		}
		results = results[len(batch):]
	}
	return nil
}

// sum adds up rows of that many terms on the GPU, and fetches the sums.
func (p *pool) sum(sums []float64, terms driver.Pointer, count int) error {
	if count > 1 {
		driver.Launch(p.stream, "sum", summingGrid(len(sums)), &summation{terms, p.results, uint64(count)})
		terms = p.results
	}
	return driver.Download(p.stream, sums, terms)
}

func grid(x, y int) driver.Grid { return driver.Grid{X: x, Y: y, Threads: threads} }

func summingGrid(sums int) driver.Grid {
	return driver.Grid{X: sums, Y: 1, Threads: threads, Shared: maxWarps * doubleBytes}
}
