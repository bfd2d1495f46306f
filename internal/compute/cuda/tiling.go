package cuda

import (
	"iter"
	"math"

	"msnsweep/internal/compute/cuda/driver"
)

// A geometry is a stage's product on one batch, as the convolve kernels see it.
type geometry struct {
	pictures, height, width, blocks int
	kernel                          kernel
	// strideDown is the kernel's stride, unless the rows are groups.
	strideDown int
	// outHeight and outWidth count pixels after pooling.
	outHeight, outWidth, window int
	quadHeight, quadWidth       int
	// A family is the columns that share an input.
	families, columns int
}

func (s *stage) geometry(slots, groups int, sharedInput bool) geometry {
	g := geometry{
		pictures: groups, height: s.in.Height, width: s.in.Width, blocks: blocks(s.in), kernel: s.kernel,
		outHeight: s.out.Height, outWidth: s.out.Width, window: s.window, quadHeight: 2, quadWidth: 2,
		families: slots, columns: s.columns(), strideDown: s.kernel.stride,
	}
	switch {
	case s.dense():
		g.pictures, g.height, g.width, g.blocks = 1, groups, s.depth(), 1
		g.kernel, g.outHeight, g.quadHeight, g.quadWidth = kernel{height: 1, width: g.width, stride: 1}, groups, quad, 1
	case s.rowwise():
		// One row would leave half of each quad idle.
		g.pictures, g.height, g.outHeight, g.strideDown = 1, groups, groups, 1
	}
	if sharedInput {
		g.families, g.columns = 1, slots*g.columns
	}
	return g
}

// A tiling is how a product is cut into blocks of threads. It changes the speed, never a result.
type tiling struct {
	// down, across and deep count a block's warps along y, x and the columns.
	down, across, deep int
	// warpColumns is 1, 2 or 4; steps is the kernel columns in a round.
	warpColumns, steps int
}

func (t tiling) warps() int { return t.down * t.across * t.deep }

// describe fills in the kernel's parameter, but for its pointers and its sink.
func (t tiling) describe(g geometry) (convolution, driver.Grid) {
	height, width, columns := t.down*g.quadHeight, t.across*g.quadWidth, t.deep*t.warpColumns
	down, across := ceilDiv(g.outHeight*g.window, height), ceilDiv(g.outWidth*g.window, width)
	runs := ceilDiv(g.columns, columns)
	rounds := g.kernel.height * g.blocks * ceilDiv(g.kernel.width, t.steps)
	pitch := min(g.kernel.stride, t.steps)
	c := convolution{
		familyTiles: int32(g.pictures * g.height * g.blocks * g.width), familyColumns: int32(g.columns),
		height: int32(g.height), width: int32(g.width), blocks: int32(g.blocks),
		kernelHeight: int32(g.kernel.height), kernelWidth: int32(g.kernel.width), padding: int32(g.kernel.padding),
		outHeight: int32(g.outHeight), pooled: int32(g.window - 1), square: int32(g.quadWidth - 1),
		patchHeight: int32(height), patchWidth: int32(width), blockColumns: int32(columns),
		patchesDown: int32(down), patchesAcross: int32(across), columnRuns: int32(runs),
		steps: int32(t.steps), rounds: int32(rounds),
		inputTiles: newRectangle(height, (width-1)*pitch+t.steps), weightTiles: newRectangle(columns, t.steps),
		strides:       strides{int32(g.strideDown), int32(g.kernel.stride), int32(pitch), reciprocal(pitch)},
		paddingHeight: int32(g.kernel.paddingHeight),
	}
	c.bufferedTiles = min(c.rounds, buffers) * (c.inputTiles.tiles + c.weightTiles.tiles)
	for w := range t.warps() {
		c.places[w] = place{
			y:      int32(w / t.deep / t.across * g.quadHeight),
			x:      int32(w / t.deep % t.across * g.quadWidth),
			column: int32(w % t.deep * t.warpColumns),
		}
	}
	return c, driver.Grid{
		X: g.pictures * down * across * runs, Y: g.families, Threads: t.warps() * lanes,
		Shared: int(c.bufferedTiles)*tileBytes + t.warps()*sumBytes,
	}
}

func newRectangle(height, width int) rectangle {
	return rectangle{int32(height * width), int32(width), reciprocal(width)}
}

// reciprocal lets a kernel divide by a product and a shift. That is exact while dividend x divisor is below 65536.
func reciprocal(divisor int) int32 { return int32(ceilDiv(1<<16, divisor)) }

// Estimated clock cycles of one H100 multiprocessor, from its data-sheet rates.
const (
	productCycles = 3.25 // one tile by another
	readCycles    = 4    // a tile from shared memory to registers
	fetchCycles   = 21   // a tile from the L2 cache, while all multiprocessors fetch
	roundCycles   = 100
	warpCycles    = 60 // to start and finish a warp
)

const (
	maxSteps = 7
	// Products shallower than this many tiles get half-size blocks: two then share a
	// multiprocessor, and one multiplies while the other starts or finishes.
	deepProduct = 64
)

// chooseTiling returns the cheapest tiling that lets 8 warps share the GPU's shared memory.
func chooseTiling(g geometry, sharedBytes int) tiling {
	warps := maxWarps
	if g.kernel.height*g.blocks*g.kernel.width < deepProduct {
		warps /= 2
	}
	best, lowest := tiling{1, 1, 1, 1, 1}, math.Inf(1)
	for t := range tilings(warps, min(g.kernel.width, maxSteps)) {
		c, grid := t.describe(g)
		step := max(productCycles*quad*float64(t.warpColumns), readCycles*float64(quad+t.warpColumns))
		fetched := float64(c.inputTiles.tiles + c.weightTiles.tiles)
		round := step*float64(t.steps*t.warps()) + fetchCycles*fetched + roundCycles
		cost := float64(grid.X) * (round*float64(c.rounds) + warpCycles*float64(t.warps()))
		if cost < lowest && grid.Shared <= sharedBytes*t.warps()/maxWarps {
			best, lowest = t, cost
		}
	}
	return best
}

// tilings yields those whose warps are a power of two, which load a multiprocessor's four tensor cores evenly.
func tilings(warps, steps int) iter.Seq[tiling] {
	return func(yield func(tiling) bool) {
		for down := 1; down <= warps; down *= 2 {
			for across := 1; down*across <= warps; across *= 2 {
				for deep := 1; down*across*deep <= warps; deep *= 2 {
					for i := range 3 * steps {
						if !yield(tiling{down, across, deep, 1 << (i % 3), 1 + i/3}) {
							return
						}
					}
				}
			}
		}
	}
}
