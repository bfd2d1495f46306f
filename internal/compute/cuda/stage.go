package cuda

import (
	"slices"

	"msnsweep/internal/compute"
)

// A stage is the layers that one launch computes: a product (a convolution or a
// dense layer), an activation, a pooling and another activation, any of them absent.
type stage struct {
	product *compute.Layer
	// before and after are the positions of the slopes around the pooling, or noActivation or rectifier.
	before, after int
	window        int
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

type kernel struct{ height, width, padding int }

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
		first.kernel = kernel{1, 1, 0}
	}
	return program{unfolded, stages}
}

// specialise gives the stages that suit them to faster kernels. Those write only tiles, and so take no last stage.
func (p program) specialise(hasWarpgroups bool) {
	for i := range p.stages[:len(p.stages)-1] {
		switch s := &p.stages[i]; {
		case s.product == nil:
		case i == 0 && s.canStream():
			s.method = streamed
		case i > 0 && hasWarpgroups && s.wideSpan() > 0:
			s.method, s.span = wide, s.wideSpan()
		}
	}
}

// takeStage removes as many layers as fit one stage: at least one.
func takeStage(layers *[]compute.Layer) stage {
	s := stage{in: (*layers)[0].In, window: 1, kernel: kernel{1, 1, 0}, after: noActivation, span: 1}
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
		s.kernel = kernel{s.in.Height, s.in.Width, 0}
	} else if l := s.product; l != nil {
		s.kernel = kernel{l.Kernel, l.Kernel, l.Padding}
	} else {
		s.method = poolOnly
	}
	s.before = slope(take(compute.PReLU, compute.ReLU))
	// A warp holds 2 x 2 pixels of a convolution, so that is the one window it can pool.
	if len(*layers) > 0 && (s.product == nil || (*layers)[0].Kernel == 2) {
		if l := take(compute.MaxPool); l != nil {
			s.window = l.Kernel
			s.after = slope(take(compute.PReLU, compute.ReLU))
		}
	}
	return s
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
