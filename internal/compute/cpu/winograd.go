package cpu

import (
	"math"

	"msnsweep/internal/compute"
)

// Winograd's convolution (Lavin and Gray, arXiv 1509.09308) turns an 8x8 tile of input into 6x6 sums of a 3x3 kernel,
// or 4x4 sums of a 5x5 one, with 64 multiplications for each pair of channels instead of 324 or 400:
//
//	sums = A' [(G filter G') * (B' tile B)] A
//
// It evaluates polynomials at these nodes and at infinity. Pairs of opposite and reciprocal powers of two keep both the
// rounding error and the number of additions low.
var nodes = [points - 1]float64{0, 1, -1, 2, -2, 0.5, -0.5}

// points is the side of a tile, before and after its transform.
const points = 8

// transforms holds B' and the two A', each under its number of rows. A row of B' lists the coefficients of a polynomial
// that is zero at every node but its own.
var transforms = [points + 1][]float32{
	4: outputTransform(4),
	6: outputTransform(6),
	points: {
		1, 0, -5.25, 0, 5.25, 0, -1, 0,
		0, 1, 1, -4.25, -4.25, 1, 1, 0,
		0, -1, 1, 4.25, -4.25, -1, 1, 0,
		0, 2, 1, -10, -5, 8, 4, 0,
		0, -2, 1, 10, -5, -8, 4, 0,
		0, 2, 4, -2.5, -5, 0.5, 1, 0,
		0, -2, 4, 2.5, -5, -0.5, 1, 0,
		0, -1, 0, 5.25, 0, -5.25, 0, 1,
	},
}

// power is a node's i-th power among n. At infinity only the highest counts.
func power(node, i, n int) float64 {
	switch {
	case node < len(nodes):
		return math.Pow(nodes[node], float64(i))
	case i == n-1:
		return 1
	}
	return 0
}

func outputTransform(rows int) []float32 {
	matrix := make([]float32, rows*points)
	for i := range matrix {
		matrix[i] = float32(power(i%points, i/points, rows))
	}
	return matrix
}

// filterTransform takes a flattened filter to the 64 points in one product. It is the Kronecker square of G.
func filterTransform(kernel int) []float32 {
	g := func(node, i int) float64 {
		own := 0.0
		for k, coefficient := range transforms[points][node*points:][:points] {
			own += float64(coefficient) * power(node, k, points)
		}
		return power(node, i, kernel) / own
	}
	var matrix []float32
	for point := range points * points {
		for tap := range kernel * kernel {
			matrix = append(matrix, float32(g(point/points, tap/kernel)*g(point%points, tap%kernel)))
		}
	}
	return matrix
}

const (
	// maxTiles is how many tiles share one pass over the filters.
	maxTiles = 4
	// passChannels is how many channels are transformed at once.
	passChannels = 4
	// transformCost is the time to transform one channel of a tile, in multiplications.
	transformCost = 400
	// maxPairs of channels keeps a layer's transformed filters, which every worker holds, to 64 MiB.
	maxPairs = 512 * 512
)

type winograd struct {
	layer        compute.Layer
	side         int // of a tile's sums
	across, down int // tiles
	tiles        int // that are taken at once
	transform    []float32
	filters      compute.Span // in a worker's filters: by point, output channel, input channel
}

// newWinograd returns nil if the direct method is faster, the filters too large,
// or pooling windows would straddle tiles.
func newWinograd(layer compute.Layer, window int) *winograd {
	side, in, out := points+1-layer.Kernel, layer.In.Channels, layer.Units
	if side != 4 && side != 6 || side%window != 0 || in*out > maxPairs {
		return nil
	}
	height, width := layer.Out.Height/window*window, layer.Out.Width/window*window
	w := &winograd{layer: layer, side: side, across: ceilDiv(width, side), down: ceilDiv(height, side)}
	if w.across*w.down*(points*points*in*out+transformCost*(in+out)) >= height*width*layer.Weights.Len {
		return nil
	}
	w.tiles, w.transform = min(maxTiles, w.across*w.down), filterTransform(layer.Kernel)
	w.filters.Len = points * points * w.filterStride()
	return w
}

// oddCells rounds up the strides from one point to the next, so that a line's cells do not compete for one cache set.
func oddCells(n int) int { return (n | 1) * lanes }

func (w *winograd) filterStride() int {
	return oddCells(ceilDiv(w.layer.Units*w.layer.In.Channels, lanes))
}
func (w *winograd) inputStride() int  { return oddCells(w.tiles * w.layer.In.Channels) }
func (w *winograd) outputStride() int { return oddCells(w.tiles * w.layer.Units) }

// input covers every tile, even where it overhangs the padding.
func (w *winograd) input() layout {
	in, padding := w.layer.In, w.layer.Padding
	extent := func(size, tiles int) int { return max(size+padding, (tiles-1)*w.side+points) }
	return bordered(in, padding, extent(in.Height, w.down), extent(in.Width, w.across))
}

func (w *winograd) scratch() int {
	return max(gemmSpaceSize, points*points*(w.inputStride()+w.outputStride()+2*passChannels*lanes))
}

// transformFilters prepares a worker for its weights.
func (w *winograd) transformFilters(to *worker) {
	taps, pairs := w.layer.Kernel*w.layer.Kernel, w.layer.Units*w.layer.In.Channels
	g := gemm{
		a: matrix{w.transform, taps, false}, b: matrix{w.layer.Weights.Of(to.weights), taps, true},
		c: matrix{w.filters.Of(to.filters), w.filterStride(), false}, depth: taps, alpha: 1,
	}
	space := newGemmSpace(to.temp)
	for left := 0; left < pairs; left += panelWidth {
		g.block(&space, 0, left, points*points, min(panelWidth, pairs-left))
	}
}

func (w *winograd) run(c call) {
	in, out := w.layer.In.Channels, w.layer.Units
	// Both are laid out by point, tile and channel.
	inputs := c.temp
	outputs := inputs[points*points*w.inputStride():]
	temp := outputs[points*points*w.outputStride():]
	total := c.groups * w.across * w.down
	for first := 0; first < total && !c.cancelled(); first += w.tiles {
		tiles := min(w.tiles, total-first)
		for t := range tiles {
			w.transformInput(&c, first+t, inputs[t*in*lanes:], temp)
		}
		p := product{rows: out, columns: tiles, aRow: in, bColumn: in * lanes, cRow: lanes, cColumn: out * lanes}
		for point := range points * points {
			p.a = c.filters[w.filters.Offset+point*w.filterStride():]
			p.b, p.c = inputs[point*w.inputStride():], outputs[point*w.outputStride():]
			c.multiplyDeep(p, in)
		}
		for t := range tiles {
			w.transformOutput(&c, first+t, outputs[t*out*lanes:], temp)
		}
	}
}

// locate finds a tile's group and corner.
func (w *winograd) locate(tile int) (group, y, x int) {
	return tile / (w.across * w.down), tile / w.across % w.down * w.side, tile % w.across * w.side
}

const (
	tileRow  = points * lanes
	tileSize = points * tileRow
)

// transformInput takes one tile of every channel to the points, a few channels at a time so that temp stays in L1.
func (w *winograd) transformInput(c *call, tile int, inputs, temp []float32) {
	group, y, x := w.locate(tile)
	corner := c.in[group*c.from.size+y*c.from.row+x*lanes:]
	columns := pass{
		dst: temp, results: points, srcCell: c.from.row, dstCell: tileRow,
		srcOuter: c.from.channel, dstOuter: tileSize, inner: points, srcInner: lanes, dstInner: lanes,
	}
	rows := pass{
		src: temp, results: points, srcCell: lanes, dstCell: w.inputStride(),
		outer: points, srcOuter: tileRow, dstOuter: points * w.inputStride(), srcInner: tileSize, dstInner: lanes,
	}
	for channel := 0; channel < c.from.Channels; channel += passChannels {
		count := min(passChannels, c.from.Channels-channel)
		columns.src, columns.outer = corner[channel*c.from.channel:], count
		transform(&columns)
		rows.dst, rows.inner = inputs[channel*lanes:], count
		transform(&rows)
	}
}

// transformOutput takes one tile's products back to sums, and finishes them.
func (w *winograd) transformOutput(c *call, tile int, outputs, temp []float32) {
	sums := temp[passChannels*tileSize:]
	b := block{sums: sums, channelStride: tileSize, rowStride: tileRow, rows: w.side, columns: w.side}
	b.group, b.y, b.x = w.locate(tile)
	rows := pass{
		dst: temp, results: w.side, srcCell: w.outputStride(), dstCell: lanes,
		outer: points, srcOuter: points * w.outputStride(), dstOuter: tileRow, srcInner: lanes, dstInner: tileSize,
	}
	columns := pass{
		src: temp, dst: b.sums, results: w.side, srcCell: tileRow, dstCell: tileRow,
		srcOuter: tileSize, dstOuter: tileSize, inner: w.side, srcInner: lanes, dstInner: lanes,
	}
	for ; b.channel < w.layer.Units; b.channel += passChannels {
		b.channels = min(passChannels, w.layer.Units-b.channel)
		rows.src, rows.inner = outputs[b.channel*lanes:], b.channels
		transform(&rows)
		columns.outer = b.channels
		transform(&columns)
		c.emit(b)
	}
}
