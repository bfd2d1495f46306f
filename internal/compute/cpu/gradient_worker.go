package cpu

// A gradientWorker is the memory with which one goroutine takes groups through a network and back.
type gradientWorker struct {
	// worker runs the stages of the way forward, and reversed those of the way back, on the rearranged weights.
	worker
	reversed worker
	owner    *Differentiator
	tapes    []tape // by link
	// The task in hand is so many of the round's groups, from the first on.
	first, groups int
	// run is what its goroutine does. It is made once, so that starting that allocates nothing.
	run func()
}

func newGradientWorker(d *Differentiator) *gradientWorker {
	p := d.plan
	shared := worker{temp: aligned(p.scratch), filters: d.filters}
	w := &gradientWorker{worker: shared, reversed: shared, owner: d, tapes: make([]tape, len(p.links))}
	w.reversed.weights = d.rearranged
	w.run = func() {
		defer d.running.Done()
		d.work(w)
	}
	for i := range p.values {
		values := aligned(d.taskGroups * p.values[i].size)
		deltas := values
		if i == len(p.links) || !p.inPlace(i) {
			deltas = aligned(d.taskGroups * p.deltas[i].size)
		}
		if i > 0 {
			w.tapes[i-1].output, w.tapes[i-1].outputDelta = values, deltas
		}
		if i < len(p.links) {
			w.tapes[i].input, w.tapes[i].inputDelta = values, deltas
		}
	}
	return w
}

// propagate takes some of the round's groups through the network and back.
func (w *gradientWorker) propagate(first, groups int) {
	p := w.owner.plan
	w.first, w.groups = first, groups
	for group := range groups {
		w.pack(group)
	}
	for i, l := range p.links {
		l.forward(w, &w.tapes[i])
	}
	for group := range groups {
		w.startBack(group)
	}
	for i := len(p.links) - 1; i >= p.first; i-- {
		p.links[i].backward(w, &w.tapes[i])
	}
}

// numbers lists the examples in one of the task's groups.
func (w *gradientWorker) numbers(group int) []int32 {
	rest := w.owner.round[(w.first+group)*lanes:]
	return rest[:min(lanes, len(rest))]
}

// pack puts each of a group's examples in its lane. Spare lanes repeat the last one,
// since what an earlier task left there might overflow.
func (w *gradientWorker) pack(group int) {
	to, numbers := &w.owner.plan.values[0], w.numbers(group)
	size := to.Size()
	for lane := range lanes {
		number := int(numbers[min(lane, len(numbers)-1)])
		copy(w.temp[lane*size:][:size], w.owner.examples.Inputs[number*size:])
	}
	to.pack(w.tapes[0].input[group*to.size:], w.temp, lanes)
}

// startBack writes the deltas of a group's outputs. Those of spare lanes are 0.
func (w *gradientWorker) startBack(group int) {
	d, last, numbers := w.owner, &w.tapes[len(w.tapes)-1], w.numbers(group)
	size := d.plan.net.Output.Size()
	outputs, deltas := last.output[group*size*lanes:], last.outputDelta[group*size*lanes:][:size*lanes]
	share := 1 / float32(d.batch)
	if len(d.examples.Labels) > 0 {
		distribute(&distribution{outputs, deltas, size, share})
		for lane, number := range numbers {
			deltas[int(d.examples.Labels[number])*lanes+lane] -= share
		}
	} else {
		factor := 2 * share / float32(size)
		for lane, number := range numbers {
			for i, target := range d.examples.Targets[int(number)*size:][:size] {
				deltas[i*lanes+lane] = factor * (outputs[i*lanes+lane] - target)
			}
		}
	}
	for i := 0; i < size && len(numbers) < lanes; i++ {
		clear(cellAt(deltas, i*lanes)[len(numbers):])
	}
}

// partials is the row of partial sums of one of the task's groups.
func (w *gradientWorker) partials(group int) []float32 {
	return w.owner.partials[(w.first+group)*w.owner.plan.partials:]
}

// record copies the task's cells, so many for each group, to the rows of the record from one on.
func (w *gradientWorker) record(row int, cells []float32, count int) {
	d := w.owner
	finish(&finishing{
		slope: 1, window: 1, windowRows: 1, channels: w.groups, rows: 1, columns: count,
		src: cells, srcChannel: count * lanes,
		dst: d.record[row*d.recordRow+w.first*lanes:], dstChannel: lanes, dstColumn: d.recordRow,
	})
}
