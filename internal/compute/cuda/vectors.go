package cuda

import (
	"fmt"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda/driver"
	"msnsweep/search"
)

// maxParameters keeps positions in a vector within the kernels' 32-bit integers.
const maxParameters = 1 << 30

// vectors are the slots of a pool, or of decoders, in a GPU's memory.
type vectors struct {
	compute.Extent
	address driver.Pointer
	layout  layout
	seed    uint64
}

// newVectors admits that many slots, and spare ones after them that no operation can name. They are not cleared.
func (m *memory) newVectors(net *compute.Network, slots, spare int) (v vectors, err error) {
	if slots < 1 || net.Parameters > maxParameters {
		return v, fmt.Errorf("a pool of %d networks of %d weights: want at least 1 of at most %d",
			slots, net.Parameters, maxParameters)
	}
	v = vectors{Extent: compute.Extent{Slots: slots, Weights: net.Parameters}, layout: layoutOf(net)}
	v.address, err = m.admit(slots+spare, v.slotBytes())
	return v, err
}

// layoutOf leaves the fills out.
func layoutOf(net *compute.Network) layout {
	stride := ceilDiv(net.Parameters, 4) * 4 // kernels move 4 weights at once
	return layout{dim: int32(net.Parameters), stride: int32(stride), quantile: normalQuantile}
}

func storeFills(stream *driver.Stream, net *compute.Network) (driver.Pointer, error) {
	var fills []fill
	for _, f := range net.Fills() {
		fills = append(fills, fill{uint32(f.End()), f.Mean, f.Deviation})
	}
	return driver.Store(stream, fills)
}

func (v *vectors) slotBytes() int            { return int(v.layout.stride) * floatBytes }
func (v *vectors) slot(i int) driver.Pointer { return at(v.address, i*v.slotBytes()) }

func (v *vectors) read(stream *driver.Stream, slot int, vector []float32) error {
	if err := v.CheckVector(slot, vector); err != nil {
		return err
	}
	return driver.Download(stream, vector, v.slot(slot))
}

func (v *vectors) write(stream *driver.Stream, slot int, vector []float32) error {
	if err := v.CheckVector(slot, vector); err != nil {
		return err
	}
	return driver.Upload(stream, v.slot(slot), vector)
}

// appendOperations adds checked operations in the kernels' form.
func (v *vectors) appendOperations(to []operation, step int, ops []search.Op) []operation {
	for i := range ops {
		op := &ops[i]
		to = append(to, operation{
			kind: int32(op.Kind), slot: int32(op.Slot), source: int32(op.Source), other: int32(op.Other),
			radius: float32(op.Radius), noise: compute.NoiseOf(op, v.seed, step, v.Weights),
		})
	}
	return to
}
