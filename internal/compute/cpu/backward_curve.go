package cpu

import "msnsweep/internal/compute"

// A curveLink is a pooling, an activation, or both.
type curveLink struct {
	stage stage
	// gradients and inputDelta are the layouts of its output's and its input's deltas.
	gradients, inputDelta layout
	// slope locates a PReLU's gradient among a group's partial sums.
	slope compute.Span
}

func (p *backPlan) newCurveLink(s stage, output compute.Shape) *curveLink {
	c := &curveLink{stage: s, gradients: tight(output)}
	c.stage.from = s.method.input()
	if s.activation != nil && s.activation.Kind == compute.PReLU {
		c.slope = p.addSummand(s.activation.Weights)
	}
	p.scratch = max(p.scratch, s.method.scratch())
	return c
}

func (c *curveLink) input() layout { return c.stage.from }
func (c *curveLink) delta() layout { return c.gradients }

func (c *curveLink) connect(output, inputDelta layout) { c.stage.to, c.inputDelta = output, inputDelta }

// coversInput is false if the pooling drops rows or columns. Their deltas are never written, and must stay 0.
func (c *curveLink) coversInput() bool {
	s := &c.stage
	return s.from.Height%s.windowRows == 0 && s.from.Width%s.window == 0
}

func (c *curveLink) forward(w *gradientWorker, t *tape) {
	s := &c.stage
	pass := call{s, &w.worker, t.input, t.output, w.groups}
	if _, slope := s.curve(w.weights); s.early && slope < 0 {
		s.method.run(pass) // on a copy, because finishing with a falling rectifier overwrites the sums
		return
	}
	for group := range w.groups {
		f := finishing{
			channels: s.to.Channels, rows: s.to.Height, columns: s.to.Width,
			src: t.input[group*s.from.size:], srcChannel: s.from.channel, srcRow: s.from.row,
			dst: t.output[group*s.to.size+s.to.origin:], dstChannel: s.to.channel, dstRow: s.to.row, dstColumn: lanes,
		}
		if s.to == s.from { // all is one row
			f.channels, f.rows, f.columns = 1, 1, s.to.Size()
		}
		pass.finish(&f, 0)
	}
}

func (c *curveLink) backward(w *gradientWorker, t *tape) {
	s, to := &c.stage, &c.inputDelta
	r := reversal{
		rows: c.gradients.Height, columns: c.gradients.Width, srcRow: s.from.row, dstRow: to.row,
		window: s.window, windowRows: s.windowRows, rankSlope: 1,
	}
	r.curve, r.slope = s.curve(w.weights)
	if s.early {
		r.rankSlope = r.slope
	}
	channels := to.Channels
	if *to == c.gradients { // all is one row
		channels, r.rows, r.columns = 1, 1, to.Size()
	}
	for group := range w.groups {
		r.bySlope = cell{}
		for channel := range channels {
			r.src = t.input[group*s.from.size+channel*s.from.channel:]
			r.gradients = t.outputDelta[group*c.gradients.size+channel*c.gradients.channel:]
			r.dst = t.inputDelta[group*to.size+to.at(channel, 0, 0):]
			reverse(&r)
		}
		totalAll(c.slope.Of(w.partials(group)), r.bySlope[:])
	}
}
