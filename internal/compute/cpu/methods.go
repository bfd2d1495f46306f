package cpu

import "msnsweep/internal/compute"

// direct convolves by the definition, a strip of one pooling window's height at a time.
type direct struct {
	layer compute.Layer
	rows  int // of a strip
	taps  []int
}

func newDirect(layer compute.Layer, rows int) *direct {
	d := &direct{layer: layer, rows: rows}
	in := d.input()
	for channel := range in.Channels {
		for y := range layer.KernelHeight() {
			for x := range layer.Kernel {
				d.taps = append(d.taps, in.at(channel, y, x)-in.origin)
			}
		}
	}
	return d
}

func (d *direct) input() layout {
	in, above, left := d.layer.In, d.layer.PaddingHeight(), d.layer.Padding
	return bordered(in, above, left, in.Height+2*above, in.Width+2*left)
}

func (d *direct) scratch() int { return maxRows * d.rows * d.layer.Out.Width * lanes }

func (d *direct) run(c call) {
	weights, width := d.layer.Weights.Of(c.weights), c.to.Width*c.window
	b := block{
		sums: c.temp, channelStride: d.rows * width * lanes, rowStride: width * lanes,
		rows: d.rows, columns: width,
	}
	p := product{
		c: b.sums, taps: d.taps, aRow: len(d.taps), cRow: b.channelStride,
		columns: width, bColumn: d.layer.Stride * lanes, cColumn: lanes,
		planes: d.rows, bPlane: d.layer.Stride * c.from.row, cPlane: b.rowStride,
	}
	for b.group = range c.groups {
		for b.y = 0; b.y < c.to.Height*d.rows && !c.cancelled(); b.y += d.rows {
			p.b = c.in[b.group*c.from.size+b.y*p.bPlane:]
			for b.channel = 0; b.channel < d.layer.Units; b.channel += b.channels {
				b.channels = blockRows(d.layer.Units - b.channel)
				p.a, p.rows = weights[b.channel*p.aRow:], b.channels
				multiply(&p)
				c.emit(&b)
			}
		}
	}
}

// denseDepth is how many inputs a dense layer takes in one pass, so that a batch's share of them stays in the L2 cache.
const denseDepth = 1024

// consecutive is the taps of cells that lie one after another.
var consecutive = func() (taps [denseDepth]int) {
	for k := range taps {
		taps[k] = k * lanes
	}
	return taps
}()

// multiplyDeep computes a product over `depth` consecutive cells.
func (w *worker) multiplyDeep(p *product, depth int) {
	a, b := p.a, p.b
	for k := 0; k < depth && !w.cancelled(); k += denseDepth {
		p.a, p.b, p.taps, p.accumulate = a[k:], b[k*lanes:], consecutive[:min(denseDepth, depth-k)], k > 0
		multiplyAll(p)
	}
	p.a, p.b = a, b
}

// denseUnits is how many of a dense layer's outputs are finished at once, while their sums are in the L1 cache.
const denseUnits = 8 * maxRows

// dense takes a batch's groups as the columns of its product.
type dense struct{ layer compute.Layer }

func (d *dense) input() layout { return tight(d.layer.In) }

// unitsAtOnce is all of them in a layer so deep that it takes its inputs in several passes.
func (d *dense) unitsAtOnce() int {
	if d.layer.In.Size() > denseDepth {
		return d.layer.Units
	}
	return min(denseUnits, d.layer.Units)
}

func (d *dense) scratch() int { return d.unitsAtOnce() * batchSize }

func (d *dense) run(c call) {
	weights, depth := d.layer.Weights.Of(c.weights), d.layer.In.Size()
	p := product{
		b: c.in, c: c.temp, columns: c.groups, aRow: depth, bColumn: c.from.size, cRow: batchSize, cColumn: lanes,
	}
	for unit := 0; unit < d.layer.Units; unit += p.rows {
		p.a, p.rows = weights[unit*depth:], min(d.unitsAtOnce(), d.layer.Units-unit)
		c.multiplyDeep(&p, depth)
		c.finish(&finishing{
			src: c.temp, srcChannel: batchSize, channels: p.rows, rows: 1, columns: c.groups,
			dst: c.out[c.to.at(unit, 0, 0):], dstChannel: c.to.channel, dstColumn: c.to.size,
		}, unit)
	}
}

// passThrough serves a pooling or an activation that has no layer to fuse with.
type passThrough struct{ shape compute.Shape }

func (p passThrough) input() layout { return tight(p.shape) }

func (p passThrough) scratch() int { return p.input().channel }

func (p passThrough) run(c call) {
	// emit may overwrite its sums, and the first stage's input is shared by all workers, so it gets a copy.
	b := block{sums: c.temp, rowStride: c.from.row, channels: 1, rows: p.shape.Height, columns: p.shape.Width}
	for b.group = range c.groups {
		for b.channel = range p.shape.Channels {
			copy(b.sums, c.in[b.group*c.from.size+b.channel*c.from.channel:][:c.from.channel])
			c.emit(&b)
		}
	}
}
