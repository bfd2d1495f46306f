package cpu

import "msnsweep/internal/compute"

// The way back transposes a dense layer's weights in blocks of so many inputs and units, which fit the L1 cache.
const blockInputs, blockUnits = 16 * maxRows, 64

// A denseLink leaves its inputs and deltas in the record. Their product over a whole round is its weights' gradient.
type denseLink struct {
	layer compute.Layer
	stage stage
	// biases locates their gradient among a group's partial sums.
	biases compute.Span
	// inputs and deltas are the first rows of those in the record.
	inputs, deltas int
}

func (p *backPlan) newDenseLink(layer compute.Layer) *denseLink {
	d := &denseLink{
		layer: layer, stage: p.newStage(layer), biases: p.addSummand(layer.Biases),
		inputs: p.recorded, deltas: p.recorded + layer.In.Size(),
	}
	p.recorded = d.deltas + layer.Units
	p.denses = append(p.denses, d)
	return d
}

func (d *denseLink) input() layout { return d.stage.from }
func (d *denseLink) delta() layout { return tight(d.layer.Out) }

func (d *denseLink) connect(output, _ layout) { d.stage.to = output }

func (d *denseLink) forward(w *gradientWorker, t *tape) {
	d.stage.method.run(call{&d.stage, &w.worker, t.input, t.output, w.groups})
}

func (d *denseLink) backward(w *gradientWorker, t *tape) {
	inputs, units := d.layer.In.Size(), d.layer.Units
	w.record(d.inputs, t.input, inputs)
	w.record(d.deltas, t.outputDelta, units)
	for group := range w.groups {
		totalAll(d.biases.Of(w.partials(group)), t.outputDelta[group*units*lanes:])
	}
	if len(t.inputDelta) == 0 {
		return
	}
	weights := d.layer.Weights.Of(w.weights)
	p := product{
		a: w.temp, aRow: blockUnits, columns: w.groups, bColumn: units * lanes, cRow: lanes, cColumn: inputs * lanes,
	}
	for unit := 0; unit < units && !w.cancelled(); unit += blockUnits {
		p.b, p.taps, p.accumulate = t.outputDelta[unit*lanes:], consecutive[:min(blockUnits, units-unit)], unit > 0
		for input := 0; input < inputs; input += blockInputs {
			p.c, p.rows = t.inputDelta[input*lanes:], min(blockInputs, inputs-input)
			transposeAll(transposition{weights[unit*inputs+input:], w.temp, len(p.taps), p.rows, inputs, blockUnits})
			multiplyAll(&p)
		}
	}
}
