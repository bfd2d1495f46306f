package cuda

import (
	"fmt"

	"msnsweep/internal/compute/cuda/driver"
)

// minCurvedProducts is the tile products behind an output tile from which hopper.cu should save more time than a
// separate pass for a curve takes. It is an estimate from the H200's product and memory rates.
const minCurvedProducts = 32

// wideSpan is the number of columns in one of the stage's warpgroup products, or 0 if hopper.cu cannot compute it.
func (s *stage) wideSpan() int {
	if s.curve != noCurve && s.depth()*s.window*s.windowHeight < minCurvedProducts {
		return 0
	}
	k := s.kernel
	hasKernel := k.plain() && k.height == k.width && (k.width == 3 || k.width == 5)
	if s.dense() {
		hasKernel = s.depth()%denseSteps == 0
	}
	for _, span := range []int{4, 2} {
		if hasKernel && s.columns()%span == 0 {
			return span
		}
	}
	return 0
}

func (s *stage) wideKernel() string {
	switch {
	case s.dense():
		return fmt.Sprintf("wideDenseBy%d", s.span)
	case s.kernel.padding > 0:
		return fmt.Sprintf("wide%dPaddedBy%d", s.kernel.width, s.span)
	}
	return fmt.Sprintf("wide%dBy%d", s.kernel.width, s.span)
}

// A patchShape deals out a block's 8 multiplying warps: to quads down and across, and to spans
// of columns. A warpgroup shares one span. The shape changes the speed, never a result.
type patchShape struct{ down, across, spans int }

var (
	convolutionPatches = []patchShape{{2, 4, 1}, {4, 2, 1}, {2, 2, 2}}
	densePatches       = []patchShape{{8, 1, 1}, {4, 1, 2}}
)

// Two buffers let a fetch overlap the products, and more than four gain nothing.
const minWideBuffers, usualWideBuffers = 2, 4

// describe fills in the kernel's parameter, but for its pointers and its output's stride.
func (shape patchShape) describe(s *stage, g geometry, sharedBytes int) wideLayer {
	height, width := shape.down*g.quadHeight, shape.across*g.quadWidth
	inputRows, inputWidth := height+g.kernel.height-1, width+g.kernel.width-1
	taps, rounds := g.kernel.height*g.kernel.width, g.blocks
	if s.dense() {
		inputWidth, taps, rounds = denseSteps, denseSteps, g.width/denseSteps
	}
	bufferTiles := inputRows*inputWidth + shape.spans*s.span*taps
	down, across := ceilDiv(g.outHeight*g.window, height), ceilDiv(g.outWidth*g.window, width)
	runs := g.columns / (shape.spans * s.span)
	layer := wideLayer{
		inSlotTiles: int32(g.pictures * g.height * g.blocks * g.width),
		columns:     int32(g.columns), depth: int32(s.depth()),
		height: int32(g.height), width: int32(g.width), blocks: int32(g.blocks), padding: int32(g.kernel.padding),
		outHeight: int32(g.outHeight), outWidth: int32(g.outWidth), pooled: int32(g.window - 1),
		patchHeight: int32(height), patchWidth: int32(width), patchSpans: int32(shape.spans),
		patchesDown: int32(down), patchesAcross: int32(across), columnRuns: int32(runs), pictures: int32(g.pictures),
		patches: int32(g.families * g.pictures * down * across * runs), rounds: int32(rounds),
		buffers:   int32(min(usualWideBuffers, (sharedBytes-ringBytes)/(bufferTiles*tileBytes))),
		inputRows: int32(inputRows), inputWidth: int32(inputWidth), bufferTiles: int32(bufferTiles),
	}
	quads := shape.down * shape.across
	for w := range layer.places {
		layer.places[w] = place{
			y:      int32(w % quads / shape.across * g.quadHeight),
			x:      int32(w % shape.across * g.quadWidth),
			column: int32(w / quads * s.span),
		}
	}
	return layer
}

// ringBytes holds the two barriers of each buffer.
const ringBytes = 2 * maxBuffers * barrierBytes

// bestWideLayer takes the shape that wastes the fewest products, and then the one that fetches the least.
// The first shape of each list fits every stage.
func bestWideLayer(s *stage, g geometry, sharedBytes int) wideLayer {
	shapes := convolutionPatches
	if s.dense() {
		shapes = densePatches
	}
	best := shapes[0].describe(s, g, sharedBytes)
	for _, shape := range shapes[1:] {
		other := shape.describe(s, g, sharedBytes)
		fits := g.columns%(shape.spans*s.span) == 0 && other.buffers >= minWideBuffers
		fetchesLess := other.patches == best.patches && other.bufferTiles < best.bufferTiles
		if fits && (other.patches < best.patches || fetchesLess) {
			best = other
		}
	}
	return best
}

func (b *batch) multiplyWide(i int, input driver.Pointer, to sink) {
	s := &b.stages[i]
	layer := bestWideLayer(s, s.geometry(len(b.slots), b.groups, false), b.stream.SharedBytes)
	layer.output, layer.outSlotTiles, layer.input = to.data, to.slotStride, input
	layer.weights, layer.biases, layer.slopes = b.parameters(i)
	driver.Launch(b.stream, s.wideKernel(), driver.Grid{
		X: min(b.stream.Multiprocessors, int(layer.patches)), Y: 1, Threads: hopperThreads,
		Shared: int(layer.buffers*layer.bufferTiles)*tileBytes + ringBytes,
	}, &layer)
}
