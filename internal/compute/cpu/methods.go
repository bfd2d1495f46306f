package cpu

import "msnsweep/internal/compute"

// direct convolves by the definition, a strip of one pooling window's height at a time.
type direct struct {
	layer  compute.Layer
	window int
	taps   []int
}

func newDirect(layer compute.Layer, window int) *direct {
	d := &direct{layer: layer, window: window}
	in := d.input()
	for channel := range in.Channels {
		for y := range layer.Kernel {
			for x := range layer.Kernel {
				d.taps = append(d.taps, in.at(channel, y, x)-in.origin)
			}
		}
	}
	return d
}

func (d *direct) input() layout {
	in, padding := d.layer.In, d.layer.Padding
	return bordered(in, padding, in.Height+2*padding, in.Width+2*padding)
}

func (d *direct) scratch() int { return maxRows * d.window * d.layer.Out.Width * lanes }

func (d *direct) run(c call) {
	weights, width := d.layer.Weights.Of(c.weights), c.to.Width*d.window
	b := block{
		sums: c.temp, channelStride: d.window * width * lanes, rowStride: width * lanes,
		rows: d.window, columns: width,
	}
	p := product{taps: d.taps, columns: width, aRow: len(d.taps), bColumn: lanes, cRow: b.channelStride, cColumn: lanes}
	for b.group = range c.groups {
		for b.y = 0; b.y < c.to.Height*d.window; b.y += d.window {
			for b.channel = 0; b.channel < d.layer.Units && !c.cancelled(); b.channel += b.channels {
				b.channels = blockRows(d.layer.Units - b.channel)
				p.a, p.rows = weights[b.channel*p.aRow:], b.channels
				for y := range d.window {
					p.b, p.c = c.in[b.group*c.from.size+(b.y+y)*c.from.row:], b.sums[y*b.rowStride:]
					multiply(&p)
				}
				c.emit(b)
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
func (w *worker) multiplyDeep(p product, depth int) {
	for a, b, k := p.a, p.b, 0; k < depth && !w.cancelled(); k += denseDepth {
		p.a, p.b, p.taps, p.accumulate = a[k:], b[k*lanes:], consecutive[:min(denseDepth, depth-k)], k > 0
		multiplyAll(p)
	}
}

type dense struct{ layer compute.Layer }

func (d *dense) input() layout { return tight(d.layer.In) }

func (d *dense) scratch() int { return batchGroups * d.layer.Units * lanes }

func (d *dense) run(c call) {
	units, depth := d.layer.Units, d.layer.In.Size()
	c.multiplyDeep(product{
		a: d.layer.Weights.Of(c.weights), b: c.in, c: c.temp, rows: units, columns: c.groups,
		aRow: depth, bColumn: c.from.size, cRow: lanes, cColumn: units * lanes,
	}, depth)
	for group := range c.groups {
		sums := c.temp[group*units*lanes:]
		c.emit(block{sums: sums, channelStride: lanes, group: group, channels: units, rows: 1, columns: 1})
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
			c.emit(b)
		}
	}
}
