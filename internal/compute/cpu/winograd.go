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
	passChannels = 8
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

// newWinograd returns nil if the direct method is faster, the filters too large, the kernel strided or not square,
// or pooling windows would straddle tiles. The two methods round differently, so stored runs rely on this choice.
func newWinograd(layer compute.Layer, window, windowRows int) *winograd {
	side, in, out := points+1-layer.Kernel, layer.In.Channels, layer.Units
	if side != 4 && side != 6 || side%window != 0 || in*out > maxPairs {
		return nil
	}
	if layer.Stride > 1 || layer.Signal || window != windowRows {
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
func (w *winograd) stripStride() int  { return oddCells(w.tiles * w.layer.In.Channels * points) }
func (w *winograd) halfStride() int   { return oddCells(w.tiles * w.layer.Units * w.side) }
func (w *winograd) inputStride() int  { return oddCells(w.tiles * w.layer.In.Channels) }
func (w *winograd) outputStride() int { return oddCells(w.tiles * maxRows) }

// input covers every tile, even where it overhangs the padding.
func (w *winograd) input() layout {
	in, padding := w.layer.In, w.layer.Padding
	extent := func(size, tiles int) int { return max(size+padding, (tiles-1)*w.side+points) }
	return bordered(in, padding, padding, extent(in.Height, w.down), extent(in.Width, w.across))
}

func (w *winograd) scratch() int {
	buffers := points * (w.stripStride() + w.inputStride() + w.outputStride() + w.halfStride())
	return max(gemmSpaceSize, buffers+passChannels*w.side*w.side*lanes)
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
