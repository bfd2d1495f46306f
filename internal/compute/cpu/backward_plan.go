package cpu

import "msnsweep/internal/compute"

// A link is a convolution, a dense layer, or the pooling and activation between two of those. Unlike a stage it fuses
// nothing with its sums, because the way back needs them. A delta is the loss's gradient by a value.
type link interface {
	// input is the layout of the values that it reads, and delta that of its output's deltas.
	input() layout
	delta() layout
	// connect gives it the layouts of what it writes: its output, and its input's deltas.
	connect(output, inputDelta layout)
	forward(w *gradientWorker, t *tape)
	// backward records the gradient by its parameters, and writes its input's deltas if the tape has room for them.
	backward(w *gradientWorker, t *tape)
}

// A tape is a link's buffers in one worker, each with room for all the groups of a task.
type tape struct{ input, output, inputDelta, outputDelta []float32 }

// A summand is a span of parameters whose gradient each group leaves in its row of partial sums.
type summand struct {
	compute.Span
	offset int // in that row
}

// A backPlan is a network cut into links.
type backPlan struct {
	net   *compute.Network
	links []link
	// first is the first link with parameters, where the way back ends.
	first int
	// values and deltas are the layouts at each link's input, and at the network's output.
	// Deltas that nobody needs have no size.
	values, deltas []layout

	convolutions []*convolutionLink
	denses       []*denseLink
	summands     []summand
	// These count values: in a group's row of partial sums, in the weights that are rearranged for the way back,
	// in the transformed filters and in a worker's scratch.
	partials, rearranged, filters, scratch int
	// recorded is how many inputs and outputs the dense layers have.
	recorded int
}

func newBackPlan(net *compute.Network) *backPlan {
	p := &backPlan{net: net, first: -1, scratch: max(gemmSpaceSize, lanes*net.Input.Size())}
	for layers := net.Layers; len(layers) > 0; {
		layers = p.addLink(layers)
	}
	p.partials = oddCells(ceilDiv(p.partials, lanes))
	p.deltas = []layout{tight(net.Input)}
	for _, l := range p.links {
		p.values, p.deltas = append(p.values, l.input()), append(p.deltas, l.delta())
	}
	p.values = append(p.values, tight(net.Output))
	clear(p.deltas[:p.first])
	if _, isCurve := p.links[p.first].(*curveLink); !isCurve {
		p.deltas[p.first] = layout{}
	}
	for i, l := range p.links {
		l.connect(p.values[i+1], p.deltas[i])
	}
	return p
}

// addLink takes as many leading layers as it can, and returns the rest.
func (p *backPlan) addLink(layers []compute.Layer) []compute.Layer {
	head, rest := layers[0], layers[1:]
	switch head.Kind {
	case compute.Conv:
		p.links = append(p.links, p.newConvolutionLink(head))
		if len(rest) == 0 || rest[0].Kind == compute.Conv || rest[0].Kind == compute.Dense {
			// Only a curve writes deltas with a border, which the convolution needs.
			identity := compute.Layer{Kind: compute.MaxPool, Kernel: 1, In: head.Out, Out: head.Out}
			p.addLink([]compute.Layer{identity})
		}
	case compute.Dense:
		p.links = append(p.links, p.newDenseLink(head))
	default:
		var s stage
		s, rest = nextStage(layers)
		p.links = append(p.links, p.newCurveLink(s, layers[len(layers)-len(rest)-1].Out))
	}
	return rest
}

// addSummand makes room for some parameters of the link that is being built.
func (p *backPlan) addSummand(span compute.Span) compute.Span {
	if p.first < 0 {
		p.first = len(p.links)
	}
	partial := compute.Span{Offset: p.partials, Len: span.Len}
	p.summands = append(p.summands, summand{span, partial.Offset})
	p.partials = partial.End()
	return partial
}

// newStage returns the stage that computes a layer's sums and nothing else.
func (p *backPlan) newStage(layer compute.Layer) stage {
	s, _ := nextStage([]compute.Layer{layer})
	s.from = s.method.input()
	if w, ok := s.method.(*winograd); ok {
		w.filters.Offset = p.filters
		p.filters = w.filters.End()
	}
	p.scratch = max(p.scratch, s.method.scratch())
	return s
}

// inPlace says whether a link's input deltas can overwrite its input, which keeps both in the cache.
func (p *backPlan) inPlace(i int) bool {
	curve, isCurve := p.links[i].(*curveLink)
	return isCurve && p.deltas[i] == p.values[i] && curve.coversInput()
}

// tapeSize is the number of values that a worker holds for each group of a task.
func (p *backPlan) tapeSize() int {
	size := 0
	for i := range p.values {
		size += p.values[i].size
		if i == len(p.links) || !p.inPlace(i) {
			size += p.deltas[i].size
		}
	}
	return size
}

// recordSize is the number of values that a group leaves for the sum over the groups.
func (p *backPlan) recordSize() int { return p.partials + p.recorded*lanes }

// taskGroups is the most groups that a worker takes through the network together. Several share one pass over the
// dense layers' weights, but one alone keeps more of its images in the cache.
func (p *backPlan) taskGroups() int {
	weights, images := 0, 1
	for _, d := range p.denses {
		weights += d.layer.Weights.Len
	}
	for _, c := range p.convolutions {
		images += c.layer.Out.Size() * lanes
	}
	return min(max(ceilDiv(weights, images), 1), batchGroups)
}

// roundGroups is the most groups whose records are held at once. A larger mini-batch takes several rounds.
// It depends on the network alone, since it decides the order of the sums.
func (p *backPlan) roundGroups() int {
	const budget = 32 << 20 // values
	fit := budget / (p.tapeSize() + p.recordSize())
	return min(max(fit/batchGroups, 1)*batchGroups, panelDepth/lanes)
}
