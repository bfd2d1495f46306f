package design

import (
	"slices"
)

// A batch is the designs of one Evaluate. Its slices are used again for the next.
type batch struct {
	evaluations []Evaluation
	// observed tells those that Observe has seen.
	observed []bool
	// trials are those that have not been paid for, asked their places in evaluations, and keys their keys.
	trials Trials
	asked  []int
	keys   []designKey
	// firstPlace finds the first of the asked designs that has a key, which later ones share their outputs with.
	firstPlace map[designKey]int
	// designs and outputs hold the numbers of all the evaluations.
	designs, outputs []float64
}

// prepare makes the batch of those points, and answers what it can from the cache.
func (p *Problem) prepare(points []float64) {
	b := &p.batch
	dim, width, outputs := p.spec.Space.Dim(), p.spec.Width(), 1+p.spec.Constraints
	count := len(points) / dim
	b.reset(count, outputs)
	if p.Observe != nil && b.trials.Answered == nil {
		b.trials.Answered = p.observeTrial
	}

	designs := points
	if p.spec.Variables != nil {
		for point := range slices.Chunk(points, dim) {
			b.designs = p.spec.Variables.AppendDesign(b.designs, point)
		}
		designs = b.designs
	}
	for i := range count {
		number := p.count + int64(i) + 1
		b.evaluations = append(b.evaluations, Evaluation{
			Number: number, Seed: p.seed(searchSeeds, number, 0),
			Design: designs[i*width:][:width:width], Outputs: b.outputs[i*outputs:][:outputs:outputs],
		})
		if p.noisy || !p.isPaid(i) {
			b.ask(i)
		}
	}
}

func (b *batch) reset(count, outputs int) {
	b.evaluations, b.asked, b.keys, b.designs = b.evaluations[:0], b.asked[:0], b.keys[:0], b.designs[:0]
	b.outputs = slices.Grow(b.outputs[:0], count*outputs)[:count*outputs]
	b.observed = slices.Grow(b.observed[:0], count)[:count]
	clear(b.observed)
	t := &b.trials
	t.Designs, t.Seeds, t.Outputs, t.Faults = t.Designs[:0], t.Seeds[:0], t.Outputs[:0], t.Faults[:0]
	if b.firstPlace == nil {
		b.firstPlace = map[designKey]int{}
	}
	clear(b.firstPlace)
}

func (b *batch) ask(i int) {
	evaluation, t := &b.evaluations[i], &b.trials
	b.asked = append(b.asked, i)
	t.Designs = append(t.Designs, evaluation.Design)
	t.Seeds = append(t.Seeds, evaluation.Seed)
	t.Outputs = append(t.Outputs, evaluation.Outputs)
	t.Faults = append(t.Faults, "")
}

// isPaid gives evaluation i the outputs of an earlier one of its design. If there is none, it notes i's key.
func (p *Problem) isPaid(i int) bool {
	b := &p.batch
	evaluation := &b.evaluations[i]
	key := keyOf(evaluation.Design)
	if outputs, cached := p.cache.find(key); cached {
		copy(evaluation.Outputs, outputs)
		return true
	}
	if first, twice := b.firstPlace[key]; twice {
		evaluation.Outputs = b.evaluations[first].Outputs
		return true
	}
	b.firstPlace[key] = i
	b.keys = append(b.keys, key)
	return false
}

func (p *Problem) observeTrial(trial int) {
	i := p.batch.asked[trial]
	p.batch.observed[i] = true
	p.Observe(p.batch.evaluations[i], true)
}

// takeAnswers keeps what the simulator has said of the batch's trials.
func (p *Problem) takeAnswers() {
	b := &p.batch
	for trial, key := range b.keys {
		p.cache.add(key, b.trials.Outputs[trial])
	}
	for trial, fault := range b.trials.Faults {
		if fault != "" {
			p.noteFailure(b.trials.Designs[trial], fault)
		}
	}
}
