package cuda

import (
	"slices"

	"msnsweep/internal/compute"
)

// A stage is the layers that one launch computes: a product (a convolution or a
// dense layer), an activation, a pooling, another activation and a curve, any of them absent.
type stage struct {
	product *compute.Layer
	// before and after are the positions of the slopes around the pooling, or noActivation or rectifier.
	before, after int
	// window is the pooling's width. Its height differs only on a signal, which no product pools.
	window, windowHeight int
	curve                int32
	// in is the input as it lies in tiles, and kernel the part of it that an output sees.
	in, out compute.Shape
	kernel  kernel
	method  method
	// span is the columns whose weight tiles alternate: 1, or those of one warpgroup product.
	span int
}

// A method is the family of kernels that computes a stage. The network and the card alone
// decide it, because methods round differently and no batch size may change a result.
type method int

const (
	tiled    method = iota // convolve.cu, which takes any product
	streamed               // first.cu
	wide                   // hopper.cu
	poolOnly               // pool.cu
)

// A kernel is a window and its moves. The padding is that at the sides.
type kernel struct{ height, width, padding, paddingHeight, stride int }

// pointwise is the kernel that sees one pixel.
var pointwise = kernel{height: 1, width: 1, stride: 1}

// plain says that the kernel has no stride, and the same padding all round.
func (k kernel) plain() bool { return k.stride == 1 && k.padding == k.paddingHeight }

// A program is a network as the kernels see it.
type program struct {
	// unfolded is the window of the examples that becomes the first stage's channels.
	unfolded kernel
	stages   []stage
}

func compile(net *compute.Network) program {
	layers := slices.DeleteFunc(slices.Clone(net.Layers), func(l compute.Layer) bool {
		return l.Kind == compute.MaxPool && l.Kernel == 1
	})
	var stages []stage
	for len(layers) > 0 {
		stages = append(stages, takeStage(&layers))
	}
	first := &stages[0]
	unfolded := first.kernel
	if l := first.product; l != nil {
		first.in = compute.Shape{Channels: l.Weights.Len / l.Units, Height: l.Out.Height, Width: l.Out.Width}
		first.kernel = pointwise
	}
	return program{unfolded, stages}
}

// specialise gives the stages that suit them to faster kernels. Those write only tiles, and so take no last stage.
func (p *program) specialise(hasWarpgroups bool) {
	for i := 0; i < len(p.stages)-1; i++ {
		switch s := &p.stages[i]; {
		case s.product == nil:
		case i == 0 && s.canStream():
			s.method = streamed
		case i > 0 && hasWarpgroups && s.wideSpan() > 0:
			s.method, s.span = wide, s.wideSpan()
			if s.curve != noCurve { // hopper.cu has none, so it takes a pass of its own
				pass := emptyStage(s.out)
				pass.curve, s.curve = s.curve, noCurve
				p.stages = slices.Insert(p.stages, i+1, pass)
			}
		}
	}
}

// emptyStage passes its input on.
func emptyStage(in compute.Shape) stage {
	return stage{
		in: in, out: in, kernel: pointwise, method: poolOnly, span: 1,
		before: noActivation, after: noActivation, window: 1, windowHeight: 1,
	}
}

// takeStage removes as many layers as fit one stage: at least one.
func takeStage(layers *[]compute.Layer) stage {
	s := emptyStage((*layers)[0].In)
	take := func(kinds ...compute.Kind) *compute.Layer {
		if len(*layers) == 0 || !slices.Contains(kinds, (*layers)[0].Kind) {
			return nil
		}
		l := &(*layers)[0]
		*layers, s.out = (*layers)[1:], l.Out
		return l
	}
	s.product = take(compute.Conv, compute.Dense)
	if s.dense() {
		s.method, s.kernel = tiled, kernel{height: s.in.Height, width: s.in.Width, stride: 1}
	} else if l := s.product; l != nil {
		s.method, s.kernel = tiled, kernel{l.KernelHeight(), l.Kernel, l.Padding, l.PaddingHeight(), l.Stride}
	}
	s.before = slope(take(compute.PReLU, compute.ReLU))
	// A curve keeps the order of values, so it can wait until a pooling that follows it is done.
	s.curve = curveOf(take(compute.Tanh, compute.Sigmoid))
	// A warp holds 2 x 2 pixels of a convolution, so that is the one window it can pool.
	if len(*layers) == 0 || s.product != nil && (*layers)[0].KernelHeight() != 2 {
		return s
	}
	if l := take(compute.MaxPool); l != nil {
		s.window, s.windowHeight = l.Kernel, l.KernelHeight()
		if s.curve == noCurve {
			s.after = slope(take(compute.PReLU, compute.ReLU))
			s.curve = curveOf(take(compute.Tanh, compute.Sigmoid))
		}
	}
	return s
}

func curveOf(activation *compute.Layer) int32 {
	switch {
	case activation == nil:
		return noCurve
	case activation.Kind == compute.Tanh:
		return tanhCurve
	}
	return sigmoidCurve
}

func slope(activation *compute.Layer) int {
	switch {
	case activation == nil:
		return noActivation
	case activation.Kind == compute.ReLU:
		return rectifier
	}
	return activation.Weights.Offset
}

func (s *stage) dense() bool { return s.product != nil && s.product.Kind == compute.Dense }

// rowwise says that the stage makes a signal of a signal, with no row of padding in between.
func (s *stage) rowwise() bool { return s.in.Height == 1 && s.kernel.paddingHeight == 0 }

// columns is the number of columns, each with its own biases and slopes, that a slot has.
func (s *stage) columns() int {
	if s.product == nil {
		return 1
	}
	return blocks(s.out)
}

// depth is the number of weight tiles in a column.
func (s *stage) depth() int {
	if s.product == nil {
		return 0
	}
	return s.kernel.height * blocks(s.in) * s.kernel.width
}

// order gives, for each input of a column's tiles, its place among one output's
// weights, or -1 for the channels that only fill up a block.
func (s *stage) order() []int32 {
	order := make([]int32, s.depth()*side)
	for i := range order {
		tile := i / side
		x, block, y := tile%s.kernel.width, tile/s.kernel.width%blocks(s.in), tile/s.kernel.width/blocks(s.in)
		order[i] = -1
		if channel := block*side + i%side; channel < s.in.Channels {
			order[i] = int32((channel*s.kernel.height+y)*s.kernel.width + x)
		}
	}
	return order
}

// blocks is the number of tiles that one pixel's channels take.
func blocks(shape compute.Shape) int { return ceilDiv(shape.Channels, side) }

// tiles is the number of tiles that one group of examples takes.
func tiles(shape compute.Shape) int { return shape.Height * blocks(shape) * shape.Width }
