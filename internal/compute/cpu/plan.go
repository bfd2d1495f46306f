package cpu

import "msnsweep/internal/compute"

// batchGroups is how many groups share one pass over a dense layer's weights.
const batchGroups = 4

// batchSize is the number of examples in one task.
const batchSize = batchGroups * lanes

// A layout places a group's cells by channel, row and column, inside a border of zeros that is never written.
type layout struct {
	compute.Shape
	row, channel, size int // strides of a row, a channel and a whole group
	origin             int // offset of the first cell inside the border
}

// bordered lays out a shape with so many zeros above it and to its left, in planes of the given size.
func bordered(shape compute.Shape, above, left, height, width int) layout {
	row := width * lanes
	return layout{shape, row, height * row, shape.Channels * height * row, above*row + left*lanes}
}

func tight(shape compute.Shape) layout { return bordered(shape, 0, 0, shape.Height, shape.Width) }

func (l *layout) at(channel, y, x int) int { return l.origin + channel*l.channel + y*l.row + x*lanes }

// A method computes a stage's sums and hands them to the stage to finish.
type method interface {
	// input is the layout that it reads.
	input() layout
	// scratch is how many values it needs while it runs.
	scratch() int
	run(c call)
}

// A call is one stage's work on some groups.
type call struct {
	*stage
	*worker
	in, out []float32
	groups  int
}

// A stage is a convolution or dense layer fused with the pooling and the activation that follow it. Any of the three
// may be absent.
type stage struct {
	method   method
	from, to layout
	biases   compute.Span
	// window and windowRows are the width and the height of the pooling.
	window, windowRows int
	// activation is nil if there is none. If early, it comes before the pooling.
	activation *compute.Layer
	early      bool
}

// A plan is a network cut into stages.
type plan struct {
	stages []stage
	// The first `front` stages take one group at a time, so that their large activations stay in cache. The rest,
	// from the first dense layer on, take a whole batch.
	front   int
	scratch int
	// filters is the size of all stages' transformed weights.
	filters int
}

func newPlan(net *compute.Network) *plan {
	p := &plan{}
	for layers := net.Layers; len(layers) > 0; {
		if layers[0].Kind != compute.Dense && p.front == len(p.stages) {
			p.front++
		}
		var s stage
		s, layers = nextStage(layers)
		if w, ok := s.method.(*winograd); ok {
			w.filters.Offset = p.filters
			p.filters = w.filters.End()
		}
		p.stages = append(p.stages, s)
		p.scratch = max(p.scratch, s.method.scratch())
	}
	next := tight(net.Output)
	for i := len(p.stages) - 1; i >= 0; i-- {
		s := &p.stages[i]
		s.from, s.to = s.method.input(), next
		next = s.from
	}
	return p
}

// nextStage fuses as many leading layers as it can, and returns the rest.
func nextStage(layers []compute.Layer) (stage, []compute.Layer) {
	head := layers[0]
	s := stage{window: 1, windowRows: 1, biases: head.Biases}
	if head.Kind == compute.Conv || head.Kind == compute.Dense {
		layers = layers[1:]
	}
	for ; len(layers) > 0; layers = layers[1:] {
		next := &layers[0]
		if next.Kind.IsActivation() && s.activation == nil {
			s.activation = next
		} else if next.Kind == compute.MaxPool && s.window == 1 {
			s.window, s.windowRows, s.early = next.Kernel, next.KernelHeight(), s.activation != nil
		} else {
			break
		}
	}
	switch head.Kind {
	case compute.Conv:
		if w := newWinograd(head, s.window, s.windowRows); w != nil {
			s.method = w
		} else {
			s.method = newDirect(head, s.windowRows)
		}
	case compute.Dense:
		s.method = &dense{head}
	default:
		s.method = passThrough{head.In}
	}
	return s, layers
}

// outputSize is the number of values in the buffer that stage i writes.
func (p *plan) outputSize(i int) int {
	if i+1 < p.front {
		return p.stages[i].to.size
	}
	return batchGroups * p.stages[i].to.size
}

// curve returns the stage's activation under these weights.
func (s *stage) curve(weights []float32) (curve, float32) {
	if s.activation == nil {
		return rectifier, 1
	}
	switch s.activation.Kind {
	case compute.Tanh:
		return tanh, 1
	case compute.Sigmoid:
		return sigmoid, 1
	case compute.ReLU:
		return rectifier, 0
	}
	return rectifier, weights[s.activation.Weights.Offset]
}

// A block is a box of sums that starts at (channel, y, x) of a stage's result before pooling. y and x are multiples of
// the window.
type block struct {
	sums                     []float32
	channelStride, rowStride int
	group, channel, y, x     int
	channels, rows, columns  int
}

// emit finishes a block into the stage's output, dropping what overhangs it. It may overwrite the sums.
func (c *call) emit(b *block) {
	y, x, rows, columns := b.y, b.x, b.rows, b.columns
	if c.window > 1 {
		y, x, rows, columns = y/c.windowRows, x/c.window, rows/c.windowRows, columns/c.window
	}
	f := finishing{
		channels: b.channels, rows: min(rows, c.to.Height-y), columns: min(columns, c.to.Width-x),
		src: b.sums, srcChannel: b.channelStride, srcRow: b.rowStride,
		dst: c.out[b.group*c.to.size+c.to.at(b.channel, y, x):], dstChannel: c.to.channel, dstRow: c.to.row,
		dstColumn: lanes,
	}
	c.finish(&f, b.channel)
}

// finish gives a finishing the stage's pooling, its activation and its biases from one channel on, and runs it.
func (c *call) finish(f *finishing, channel int) {
	f.window, f.windowRows = c.window, c.windowRows
	f.curve, f.slope = c.curve(c.weights)
	if c.biases.Len > 0 {
		f.bias = c.biases.Of(c.weights)[channel:]
	}
	if c.early && f.slope < 0 {
		// Only a rising activation can wait until after the pooling.
		first := *f
		first.dst, first.dstChannel, first.dstRow, first.dstColumn = f.src, f.srcChannel, f.srcRow, lanes
		first.rows, first.columns, first.window, first.windowRows = f.rows*f.windowRows, f.columns*f.window, 1, 1
		finish(&first)
		f.bias, f.slope = nil, 1
	}
	finish(f)
}
