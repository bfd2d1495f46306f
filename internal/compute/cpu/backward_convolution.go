package cpu

import (
	"slices"

	"msnsweep/internal/compute"
)

// A correlation takes so many places and taps at once that its deltas and its sums stay in the L1 cache.
const blockPlaces, blockTaps = 64, 8 * blockSide

// A convolutionLink gets its input's deltas by convolving its output's with the weights turned round.
type convolutionLink struct {
	layer  compute.Layer
	stage  stage
	deltas layout
	// taps are the weights' offsets in the input, filled up to whole blocks. places pairs each delta with its window.
	taps   []int
	places []place
	// tiled, if not nil, stands in for the direct correlation.
	tiled *tiledCorrelation
	// deltaTaps are the offsets of one channel's deltas.
	deltaTaps []int
	// weights and biases locate their gradients among a group's partial sums.
	weights, biases compute.Span

	// The way back is a Winograd stage if reversed has a method, and is otherwise taken in phases. Either reads
	// the weights in the given order, from where rearranged says. The first link with parameters has no way back.
	reversed   stage
	phases     []phase
	order      []int32
	rearranged compute.Span
	inputDelta layout
}

// A phase is the inputs that lie whole strides away from (y, x). The same weights reach all of them.
type phase struct {
	y, x int
	// weights is the offset of its rearranged weights, which lie by input channel and tap.
	weights int
	// taps run over the kernel's rows that reach it. The first of those reads the row `top` of the deltas,
	// and each later one the next.
	taps      []int
	top, rows int
}

func (p *backPlan) newConvolutionLink(layer compute.Layer) *convolutionLink {
	c := &convolutionLink{layer: layer, stage: p.newStage(layer), deltas: tight(layer.Out)}
	if p.first >= 0 {
		c.rearranged = compute.Span{Offset: p.rearranged, Len: layer.Weights.Len}
		p.rearranged = c.rearranged.End()
		c.order = make([]int32, 0, layer.Weights.Len)
		if turned, ok := c.turned(); ok {
			c.planWinograd(p.newStage(turned))
		} else {
			c.planPhases()
		}
	}
	c.weights, c.biases = p.addSummand(layer.Weights), p.addSummand(layer.Biases)
	c.planCorrelation()
	if c.tiled = newTiledCorrelation(c.stage.method, c.deltas); c.tiled != nil {
		p.scratch = max(p.scratch, c.tiled.scratch())
	}
	p.scratch = max(p.scratch, layer.Units*lanes)
	p.convolutions = append(p.convolutions, c)
	return c
}

// turned returns the convolution from the output's deltas to the input's, if Winograd's method suits it.
func (c *convolutionLink) turned() (compute.Layer, bool) {
	turned := c.layer
	turned.In, turned.Out, turned.Units = c.layer.Out, c.layer.In, c.layer.In.Channels
	turned.Padding = c.layer.Kernel - 1 - c.layer.Padding
	turned.Weights, turned.Biases = c.rearranged, compute.Span{}
	return turned, turned.Padding >= 0 && newWinograd(turned, 1, 1) != nil
}

// weightIndex locates a weight among the layer's.
func (c *convolutionLink) weightIndex(unit, channel, y, x int) int32 {
	l := &c.layer
	return int32(((unit*l.In.Channels+channel)*l.KernelHeight()+y)*l.Kernel + x)
}

func (c *convolutionLink) planWinograd(reversed stage) {
	c.reversed, c.deltas = reversed, reversed.from
	side := c.layer.Kernel
	for channel := range c.layer.In.Channels {
		for unit := range c.layer.Units {
			for tap := side*side - 1; tap >= 0; tap-- {
				c.order = append(c.order, c.weightIndex(unit, channel, tap/side, tap%side))
			}
		}
	}
}

func (c *convolutionLink) planPhases() {
	l, stride := &c.layer, c.layer.Stride
	// extent is the border before a line of deltas, and the length that covers every window which reaches an input.
	extent := func(inputs, outputs, kernel, padding int) (before, length int) {
		before = max(kernel-1-padding, 0) / stride
		return before, before + max(outputs, (inputs-1+padding)/stride+1)
	}
	above, height := extent(l.In.Height, l.Out.Height, l.KernelHeight(), l.PaddingHeight())
	left, width := extent(l.In.Width, l.Out.Width, l.Kernel, l.Padding)
	c.deltas = bordered(l.Out, above, left, height, width)
	for y := range min(stride, l.In.Height) {
		for x := range min(stride, l.In.Width) {
			c.addPhase(y, x)
		}
	}
}

// reaching lists, from last to first, the places in a kernel that ever lie on a position of the padded input.
func reaching(position, kernel, stride int) (places []int) {
	for k := position % stride; k < kernel; k += stride {
		places = append(places, k)
	}
	slices.Reverse(places)
	return places
}

func (c *convolutionLink) addPhase(y, x int) {
	l, stride := &c.layer, c.layer.Stride
	paddedY, paddedX := y+l.PaddingHeight(), x+l.Padding
	rows, columns := reaching(paddedY, l.KernelHeight(), stride), reaching(paddedX, l.Kernel, stride)
	if len(rows) == 0 || len(columns) == 0 {
		return // the stride skips these inputs, and their deltas stay 0
	}
	p := phase{y: y, x: x, weights: len(c.order), top: (paddedY - rows[0]) / stride, rows: len(rows)}
	for channel := range l.In.Channels {
		for _, row := range rows {
			for unit := range l.Units {
				for _, column := range columns {
					c.order = append(c.order, c.weightIndex(unit, channel, row, column))
					if channel == 0 {
						p.taps = append(p.taps, c.deltas.at(unit, (paddedY-row)/stride, (paddedX-column)/stride))
					}
				}
			}
		}
	}
	c.phases = append(c.phases, p)
}

func (c *convolutionLink) planCorrelation() {
	l, from := &c.layer, &c.stage.from
	for channel := range l.In.Channels {
		for tap := range l.KernelHeight() * l.Kernel {
			c.taps = append(c.taps, from.at(channel, tap/l.Kernel, tap%l.Kernel)-from.origin)
		}
	}
	c.taps = append(c.taps, make([]int, roundUp(len(c.taps), blockSide)-len(c.taps))...)
	for y := range l.Out.Height {
		for x := range l.Out.Width {
			c.places = append(c.places, place{c.deltas.at(0, y, x), (y*from.row + x*lanes) * l.Stride})
			c.deltaTaps = append(c.deltaTaps, c.deltas.at(0, y, x))
		}
	}
}

// tableBytes is the size of the link's lists of offsets.
func (c *convolutionLink) tableBytes() int {
	words := 2*cap(c.taps) + 2*cap(c.places) + cap(c.deltaTaps) // a direct stage has the taps too
	for _, p := range c.phases {
		words += cap(p.taps)
	}
	return 8*words + 4*len(c.order)
}

func (c *convolutionLink) input() layout { return c.stage.from }
func (c *convolutionLink) delta() layout { return c.deltas }

func (c *convolutionLink) connect(output, inputDelta layout) {
	c.stage.to, c.reversed.to, c.inputDelta = output, inputDelta, inputDelta
}

// prepareForward and prepareBackward derive from the weights what all workers will read.
func (c *convolutionLink) prepareForward(w *gradientWorker) {
	if method, ok := c.stage.method.(*winograd); ok {
		method.transformFilters(&w.worker)
	}
}

func (c *convolutionLink) prepareBackward(w *gradientWorker) {
	weights, rearranged := c.layer.Weights.Of(w.weights), c.rearranged.Of(w.reversed.weights)
	for i, index := range c.order {
		rearranged[i] = weights[index]
	}
	if method, ok := c.reversed.method.(*winograd); ok {
		method.transformFilters(&w.reversed)
	}
}

func (c *convolutionLink) forward(w *gradientWorker, t *tape) {
	c.stage.method.run(call{&c.stage, &w.worker, t.input, t.output, w.groups})
}

func (c *convolutionLink) backward(w *gradientWorker, t *tape) {
	for group := range w.groups {
		deltas, partials := t.outputDelta[group*c.deltas.size:], w.partials(group)
		c.byBiases(w, c.biases.Of(partials), deltas)
		if inputs := t.input[group*c.stage.from.size:]; c.tiled != nil {
			c.tiled.byWeights(w, c.weights.Of(partials), deltas, inputs)
		} else {
			c.byWeights(w, c.weights.Of(partials), deltas, inputs)
		}
		for i := range c.phases {
			c.byInputs(w, &c.phases[i], t.inputDelta[group*c.inputDelta.size:], deltas)
		}
	}
	if c.reversed.method != nil {
		c.reversed.method.run(call{&c.reversed, &w.reversed, t.outputDelta, t.inputDelta, w.groups})
	}
}

// ones turn a product into a sum.
var ones = slices.Repeat([]float32{1}, panelDepth)

func (c *convolutionLink) byBiases(w *gradientWorker, gradient, deltas []float32) {
	p := product{
		a: ones, b: deltas, c: w.temp, rows: 1, columns: len(gradient), bColumn: c.deltas.channel, cColumn: lanes,
	}
	for p.taps = range slices.Chunk(c.deltaTaps, len(ones)) {
		multiply(&p)
		p.accumulate = true
	}
	totalAll(gradient, w.temp)
}

func (c *convolutionLink) byWeights(w *gradientWorker, gradient, deltas, inputs []float32) {
	units := c.layer.Units
	depth := len(gradient) / units
	job := correlation{b: inputs, c: w.temp, aRow: c.deltas.channel, cRow: blockTaps * lanes}
	for unit := 0; unit < units && !w.cancelled(); unit += job.rows {
		// Blocks are even, since a thin one leaves the FMA units idle.
		job.a, job.rows = deltas[unit*job.aRow:], ceilDiv(units-unit, ceilDiv(units-unit, blockSide))
		for tap := 0; tap < depth; tap += blockTaps {
			job.taps, job.accumulate = c.taps[tap:min(tap+blockTaps, len(c.taps))], false
			for job.places = range slices.Chunk(c.places, blockPlaces) {
				correlate(&job)
				job.accumulate = true
			}
			for row := range job.rows {
				totalAll(gradient[(unit+row)*depth+tap:][:min(blockTaps, depth-tap)], job.c[row*job.cRow:])
			}
		}
	}
}

func (c *convolutionLink) byInputs(w *gradientWorker, phase *phase, inputDeltas, deltas []float32) {
	to, stride := &c.inputDelta, c.layer.Stride
	weights, perRow := c.rearranged.Of(w.reversed.weights)[phase.weights:], len(phase.taps)/phase.rows
	p := product{
		rows: to.Channels, aRow: len(phase.taps), cRow: to.channel,
		columns: ceilDiv(to.Width-phase.x, stride), bColumn: lanes, cColumn: stride * lanes,
	}
	for row := 0; phase.y+row*stride < to.Height && !w.cancelled(); row++ {
		// The kernel's rows that would read the border are left out.
		first, end := max(0, -phase.top-row), min(phase.rows, c.deltas.Height-phase.top-row)
		if first < end {
			p.a, p.taps = weights[first*perRow:], phase.taps[first*perRow:end*perRow]
			p.b, p.c = deltas[row*c.deltas.row:], inputDeltas[to.at(0, phase.y+row*stride, phase.x):]
			multiplyAll(&p)
		}
	}
}
