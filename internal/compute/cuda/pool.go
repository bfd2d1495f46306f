package cuda

import (
	"errors"
	"slices"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda/driver"
	"msnsweep/internal/gaussian"
	"msnsweep/search"
)

// A pool keeps its vectors on the GPU in FP32, so that its operations match the
// host's to the bit. They are rounded to FP16 each time that they are scored.
type pool struct {
	vectors
	program
	net    *compute.Network
	memory *memory
	stream *driver.Stream

	// orders holds each stage's order. Distances come back through results, after parts.
	orders         []driver.Pointer
	parts, results driver.Pointer

	shown     shown
	selection *selection
	// numbers holds those of the selected examples, and directions those of the last Learn.
	numbers, directions workspace
	private             workspace
	// lossSums has, by slot, the sum of each lossRun examples' losses.
	lossSums []float64
}

// NewPool makes a pool of zero vectors, once the network has passed the self-check on this GPU.
func (b *backend) NewPool(net *compute.Network, slots int, seed uint64) (compute.Pool, error) {
	p, err := b.newPool(net, slots, seed)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (b *backend) newPool(net *compute.Network, slots int, seed uint64) (*pool, error) {
	p := &pool{program: compile(net), net: net, memory: b.memory}
	p.specialise(b.image == hopperImage)
	var err error
	if p.stream, err = b.NewStream(); err != nil {
		return nil, err
	}
	if p.vectors, err = b.memory.newVectors(net, slots, 0); err != nil {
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
	p.stream.Clear(p.address, slots*p.slotBytes())
	return p, nil
}

func (p *pool) makeTables() (err error) {
	if p.layout.fills, err = storeFills(p.stream, p.net); err != nil {
		return err
	}
	p.orders = make([]driver.Pointer, len(p.stages))
	for i, s := range p.stages {
		if p.orders[i], err = driver.Store(p.stream, s.order()); err != nil {
			return err
		}
	}
	if p.parts, err = p.stream.Allocate(p.slotsAtOnce() * p.distanceRuns() * doubleBytes); err != nil {
		return err
	}
	p.results, err = p.stream.Allocate(p.slotsAtOnce() * doubleBytes)
	return err
}

// Close gives the pool's memory back. A second call does nothing.
func (p *pool) Close() error {
	if p.Slots == 0 {
		return nil
	}
	errs := []error{p.stream.Close()}
	errs = append(errs, p.freeExamples())
	for _, own := range []*workspace{&p.numbers, &p.directions, &p.private} {
		errs = append(errs, own.free(p.stream.Context))
	}
	for _, table := range append(p.orders, p.layout.fills, p.parts, p.results) {
		errs = append(errs, p.stream.Free(table))
	}
	errs = append(errs, p.memory.release(p.address))
	p.Slots = 0 // so every slot is refused from now on
	return errors.Join(errs...)
}

func (p *pool) slotsAtOnce() int  { return min(p.Slots, maxSlots) }
func (p *pool) distanceRuns() int { return ceilDiv(int(p.layout.stride), distanceRun) }

func (p *pool) Read(slot int, vector []float32) error  { return p.read(p.stream, slot, vector) }
func (p *pool) Write(slot int, vector []float32) error { return p.write(p.stream, slot, vector) }

// Apply only queues its work, so a fault of the GPU shows in the next call that reads a result.
func (p *pool) Apply(step int, ops []search.Op) error {
	if err := p.CheckOps(ops); err != nil {
		return err
	}
	blocks := ceilDiv(int(p.layout.stride), 4*threads)
	for batch := range slices.Chunk(ops, maxOperations) {
		parameter := operations{vectors: p.address, layout: p.layout, count: int32(len(batch))}
		p.appendOperations(parameter.operations[:0], step, batch)
		driver.Launch(p.stream, "apply", grid(len(batch)*blocks, 1), &parameter)
	}
	return p.stream.Err()
}

// Learn, like Apply, only queues its kernel.
func (p *pool) Learn(step int, g search.Gaussian, drawn []int, update *search.Update) error {
	if err := p.CheckLearning(g, drawn, update); err != nil {
		return err
	}
	directions := make([]direction, len(drawn))
	for k, slot := range drawn {
		noise := compute.NewNoise(p.seed, step, slot, 1, p.Weights).Gaussian
		directions[k] = direction{noise, float32(update.MeanWeights[k]), float32(update.DeviationWeights[k])}
	}
	if err := send(p.stream, p.memory, &p.directions, directions); err != nil {
		return err
	}
	parameter := learning{
		mean: p.slot(g.Mean), deviation: p.slot(g.Deviation), directions: p.directions.address,
		stepPath: p.slot(g.StepPath), covariancePath: p.slot(g.CovariancePath),
		dim: p.layout.dim, count: int32(len(drawn)), quantile: normalQuantile,
		rates: gaussian.RatesOf[float32](update), limit: float32(g.Limit),
	}
	if update.AdamStep > 0 {
		parameter.moment1, parameter.moment2, parameter.unit = p.slot(g.Moment1), p.slot(g.Moment2), p.slot(g.Unit)
	}
	driver.Launch(p.stream, "learn", grid(ceilDiv(p.Weights, threads), 1), &parameter)
	return p.stream.Err()
}

func (p *pool) SquaredNorm(slot int) (float64, error) {
	if err := p.CheckSlots(slot); err != nil {
		return 0, err
	}
	runs := p.distanceRuns()
	driver.Launch(p.stream, "squares", grid(ceilDiv(runs, maxWarps), 1), &squares{
		vector: p.slot(slot), parts: p.parts, dim: p.layout.dim, runs: int32(runs),
	})
	p.sum(p.results, p.parts, 1, runs, runs)
	sum := make([]float64, 1)
	err := driver.Download(p.stream, sum, p.results)
	return sum[0], err
}

func (p *pool) Distances(from int, to []int, results []float64) error {
	if err := errors.Join(p.CheckSlots(from), p.CheckSlots(to...)); err != nil {
		return err
	}
	runs := p.distanceRuns()
	for batch := range slices.Chunk(to, p.slotsAtOnce()) {
		blocks := driver.Grid{X: len(batch) * runs, Y: 1, Threads: threads, Shared: maxWarps * doubleBytes}
		driver.Launch(p.stream, "distance", blocks, &distances{
			vectors: p.address, parts: p.parts, slots: slotList(batch),
			stride: p.layout.stride, runs: int32(runs), from: int32(from), count: int32(len(batch)),
		})
		p.sum(p.results, p.parts, len(batch), runs, runs)
		if err := driver.Download(p.stream, results[:len(batch)], p.results); err != nil {
			return err
		}
		results = results[len(batch):]
	}
	return nil
}

// sum cuts rows of terms into runs and sums each. It returns the number of runs in a row.
func (p *pool) sum(sums, terms driver.Pointer, rows, rowTerms, runTerms int) int {
	runs := ceilDiv(rowTerms, runTerms)
	driver.Launch(p.stream, "sum", grid(ceilDiv(rows*runs, maxWarps), 1), &summation{
		terms: terms, sums: sums,
		rowTerms: int32(rowTerms), runTerms: int32(runTerms), runs: int32(runs), count: int32(rows * runs),
	})
	return runs
}

func grid(x, y int) driver.Grid { return driver.Grid{X: x, Y: y, Threads: threads} }
