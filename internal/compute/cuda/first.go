package cuda

import "msnsweep/internal/compute/cuda/driver"

// These are by the number of tiles that an unfolded window takes.
var (
	firstKernels       = [...]string{1: "first1", 2: "first2"}
	curvedFirstKernels = [...]string{1: "curvedFirst1", 2: "curvedFirst2"}
)

// canStream says that first.cu can compute the stage, if it is a network's first.
func (s *stage) canStream() bool { return !s.dense() && s.depth() < len(firstKernels) }

func (b *batch) streamFirst(input driver.Pointer, to sink) {
	s := &b.stages[0]
	down, across := ceilDiv(s.out.Height*s.window, 2), ceilDiv(s.out.Width*s.window, 2)
	quads := b.groups * down * across
	parameter := firstLayer{
		output: to.data, input: input,
		slotTiles: to.slotStride, slots: int32(len(b.slots)), blocks: int32(s.columns()),
		height: int32(s.in.Height), width: int32(s.in.Width), outHeight: to.height, outWidth: to.width,
		quadsDown: int32(down), quadsAcross: int32(across), quads: int32(quads), pooled: int32(s.window - 1),
		curve: s.curve,
	}
	parameter.weights, parameter.biases, parameter.slopes = b.parameters(0)
	blocks := driver.Grid{
		X: ceilDiv(quads, firstWarps), Y: 1, Threads: firstWarps * lanes, Shared: firstWarps * sumBytes,
	}
	kernels := firstKernels
	if s.curve != noCurve {
		kernels = curvedFirstKernels
	}
	driver.Launch(b.stream, kernels[s.depth()], blocks, &parameter)
}
