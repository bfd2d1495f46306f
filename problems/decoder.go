package problems

import (
	"context"
	"math"
	"time"

	"msnsweep/internal/compute"
	"msnsweep/internal/random"
	"msnsweep/search"
)

// NewDecoder returns a pool whose vectors stand for points of a function.
//
// With hidden units a vector is the weights of a D-Hidden-D network with ReLU.
// All networks get one input, the origin, which the seed draws from the box; the
// output, clipped to the box, is the point. With none, a vector is the point
// itself in units that make the box [-1, 1], and the backend is not used.
func NewDecoder(p Problem, request search.PoolRequest, backend compute.Backend, seed uint64) (Pool, error) {
	if request.Hidden == 0 {
		return newPointPool(p, request, seed), nil
	}
	box := p.Space().Box
	size := request.Slots * box.Dim()
	d := &decoder{
		problem: p, box: box, scaled: request.Scaled,
		outputs: make([]float32, size), batch: make([]float64, size), points: make([]float64, size),
		finite: make([]int, 0, request.Slots), values: make([]float64, request.Slots),
	}
	net, err := DecoderNetwork(box.Dim(), request.Hidden)
	if err != nil {
		return nil, err
	}
	if d.Decoders, err = backend.NewDecoders(net, d.origin(seed), request.Slots, seed); err != nil {
		return nil, err
	}
	return d, nil
}

// DecoderNetwork is the network that turns an origin into a point of that dimension.
func DecoderNetwork(dim, hidden int) (*compute.Network, error) {
	return compute.New(compute.Shape{Channels: dim, Height: 1, Width: 1}, []compute.Layer{
		{Kind: compute.Dense, Units: hidden}, {Kind: compute.ReLU}, {Kind: compute.Dense, Units: dim},
	})
}

type decoder struct {
	compute.Decoders
	problem Problem
	box     search.Box
	scaled  bool
	// points holds what each slot stood for when it was last scored.
	points []float64

	// One call's outputs, and the points, positions and values of the finite ones.
	outputs []float32
	batch   []float64
	finite  []int
	values  []float64
}

func (d *decoder) origin(seed uint64) []float32 {
	rng := random.New(seed, "origin")
	origin := make([]float32, d.box.Dim())
	for i := range origin {
		x := 2*rng.Float64() - 1
		if !d.scaled {
			x = toBox(d.box, i, x)
		}
		origin[i] = float32(x)
	}
	return origin
}

// Score evaluates the slots' points in one batch. A network that overflowed has
// no point: it scores NaN, which ranks last whichever way the problem is optimised.
func (d *decoder) Score(ctx context.Context, slots []int, values []float64) error {
	dim := d.box.Dim()
	if err := d.Outputs(ctx, slots, d.outputs[:len(slots)*dim]); err != nil {
		return err
	}
	d.finite = d.finite[:0]
	for i, slot := range slots {
		values[i] = math.NaN()
		point := d.points[slot*dim:][:dim]
		if finite := d.decode(point, d.outputs[i*dim:][:dim]); finite {
			copy(d.batch[len(d.finite)*dim:], point)
			d.finite = append(d.finite, i)
		}
	}
	n := len(d.finite)
	if n == 0 {
		return nil
	}
	if err := d.problem.Evaluate(ctx, d.batch[:n*dim], d.values[:n]); err != nil {
		return err
	}
	for k, i := range d.finite {
		values[i] = d.values[k]
	}
	return nil
}

// decode turns an output into a point of the box and says whether it was finite.
func (d *decoder) decode(point []float64, output []float32) (finite bool) {
	finite = true
	for i, y := range output {
		point[i] = float64(y)
		finite = finite && math.Abs(point[i]) <= math.MaxFloat32
		if d.scaled {
			point[i] = toBox(d.box, i, min(max(point[i], -1), 1))
		}
	}
	d.box.Clip(point)
	return finite
}

// Apply lets a copy keep its source's point, since a copy is not scored again.
func (d *decoder) Apply(step int, ops []search.Op) error {
	dim := d.box.Dim()
	for _, op := range ops {
		if op.Kind == search.Copy {
			copy(d.points[op.Slot*dim:][:dim], d.points[op.Source*dim:])
		}
	}
	return d.Decoders.Apply(step, ops)
}

func (d *decoder) Point(slot int, point []float64) error {
	copy(point, d.points[slot*d.box.Dim():][:d.box.Dim()])
	return nil
}

func (d *decoder) Confine(window search.Box) { d.box = window }

func (d *decoder) Waited() time.Duration {
	if sharer, ok := d.Decoders.(compute.Sharer); ok {
		return sharer.Waited()
	}
	return 0
}
