// Package host keeps a pool of parameter vectors in host memory.
package host

import (
	"sync"
	"sync/atomic"

	"msnsweep/internal/compute"
	"msnsweep/search"
)

const (
	// chunk is how many weights are worked on at once. It is fixed, so that sums
	// do not depend on the number of cores, and two chunks fit in the L2 cache.
	chunk = 1 << 14
	// parallelFrom is the fewest weights in a call that repay starting goroutines.
	parallelFrom = 1 << 18
)

// Vectors implements compute.Vectors. One goroutine at a time may use it.
type Vectors struct {
	compute.Extent
	values      []float32
	fills       []compute.Fill
	seed        uint64
	chunks      int
	cores       int
	partialSums []float64
	scratch     scratch
}

// New makes that many vectors of the network's weights, all zero. The seed keys
// their noise. Work on long vectors is spread over the cores.
func New(net *compute.Network, slots int, seed uint64, cores int) *Vectors {
	return NewFilled(net.Fills(), slots, seed, cores)
}

// NewFilled is New for vectors that are not a network's: the fills describe a fresh one.
func NewFilled(fills []compute.Fill, slots int, seed uint64, cores int) *Vectors {
	dim := fills[len(fills)-1].End()
	return &Vectors{
		Extent: compute.Extent{Slots: slots, Weights: dim}, values: make([]float32, slots*dim), fills: fills,
		seed: seed, chunks: (dim + chunk - 1) / chunk, cores: cores,
	}
}

// Slot returns a vector itself, not a copy.
func (v *Vectors) Slot(i int) []float32 {
	return v.values[i*v.Weights : (i+1)*v.Weights : (i+1)*v.Weights]
}

// part returns one chunk of a slot.
func (v *Vectors) part(slot, c int) []float32 {
	return v.Slot(slot)[c*chunk : min((c+1)*chunk, v.Weights)]
}

// Read copies a slot out.
func (v *Vectors) Read(slot int, vector []float32) error {
	if err := v.CheckVector(slot, vector); err != nil {
		return err
	}
	copy(vector, v.Slot(slot))
	return nil
}

// Write copies a vector into a slot.
func (v *Vectors) Write(slot int, vector []float32) error {
	if err := v.CheckVector(slot, vector); err != nil {
		return err
	}
	copy(v.Slot(slot), vector)
	return nil
}

// Close does nothing: the memory is the garbage collector's.
func (v *Vectors) Close() error { return nil }

// Apply carries out the operations, as search.Pool describes.
func (v *Vectors) Apply(step int, ops []search.Op) error {
	if err := v.CheckOps(ops); err != nil {
		return err
	}
	// Chunks are the outer loop, so that a source is read from memory once for all its probes.
	if v.worthSpreading(len(ops)) {
		v.spread(len(ops), func(s *scratch, c, i int) { v.applyChunk(s, step, ops, i, c) })
		return nil
	}
	for c := range v.chunks {
		for i := range ops {
			v.applyChunk(&v.scratch, step, ops, i, c)
		}
	}
	return nil
}

func (v *Vectors) applyChunk(s *scratch, step int, ops []search.Op, i, c int) {
	if isPair(ops, i-1) {
		return // it is written with its Draw, which saves making the noise twice
	}
	op := &ops[i]
	noise := compute.NoiseOf(op, v.seed, step, v.Weights)
	first, target := c*chunk, v.part(op.Slot, c)
	source, other := v.part(op.Source, c), v.part(op.Other, c)
	switch op.Kind {
	case search.Initialise:
		for _, fill := range v.fills {
			if from, to := max(fill.Offset, first), min(fill.End(), first+len(target)); from < to {
				s.draw(target[from-first:to-first], from, noise.Gaussian, fill)
			}
		}
	case search.Copy:
		copy(target, source)
	case search.Perturb:
		copy(target, source)
		s.perturb(target, first, noise, float32(op.Radius))
	case search.Blend:
		copy(target, source)
		s.blend(target, other, first, noise.Selection)
	case search.Draw:
		var mirrored []float32
		if isPair(ops, i) {
			mirrored = v.part(op.Slot+1, c)
		}
		s.sample(target, mirrored, source, other, first, noise.Gaussian)
	case search.Mirror:
		s.sample(nil, target, source, other, first, noise.Gaussian)
	}
}

// isPair says that operation i is a Draw, and the next one its Mirror.
func isPair(ops []search.Op, i int) bool {
	if i < 0 || i+1 >= len(ops) || ops[i].Kind != search.Draw {
		return false
	}
	mirror := ops[i]
	mirror.Kind, mirror.Slot = search.Mirror, mirror.Slot+1
	return ops[i+1] == mirror
}

// Distances writes the Canberra distance from one slot to each of the others.
// A term that is 0/0, or has a weight that is not finite, counts 0.
func (v *Vectors) Distances(from int, to []int, distances []float64) error {
	if err := v.CheckSlots(from); err != nil {
		return err
	}
	if err := v.CheckSlots(to...); err != nil {
		return err
	}
	if n := v.chunks * len(to); n > len(v.partialSums) {
		v.partialSums = make([]float64, max(n, v.chunks*v.Slots))
	}
	if v.worthSpreading(len(to)) {
		v.spread(len(to), func(_ *scratch, c, i int) { v.measureChunk(from, to, c, i) })
	} else {
		for c := range v.chunks {
			for i := range to {
				v.measureChunk(from, to, c, i)
			}
		}
	}
	for i := range to {
		distances[i] = 0
		for _, sum := range v.partialSums[i*v.chunks:][:v.chunks] {
			distances[i] += sum
		}
	}
	return nil
}

func (v *Vectors) measureChunk(from int, to []int, c, i int) {
	v.partialSums[i*v.chunks+c] = canberra(v.part(from, c), v.part(to[i], c))
}

func (v *Vectors) worthSpreading(items int) bool {
	return v.cores > 1 && items*v.Weights >= parallelFrom
}

// spread calls work for each chunk of each item, on all cores.
func (v *Vectors) spread(items int, work func(s *scratch, c, item int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	total := v.chunks * items
	for range min(v.cores, total) {
		workers.Go(func() {
			s := new(scratch)
			for job := int(next.Add(1)) - 1; job < total; job = int(next.Add(1)) - 1 {
				work(s, job/items, job%items)
			}
		})
	}
	workers.Wait()
}
