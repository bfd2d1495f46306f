package cuda

import (
	"errors"
	"fmt"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda/driver"
)

// largestHalf is the largest FP16 value.
const largestHalf = 65504

// shown is a pool's examples on the GPU.
type shown struct {
	// answers are the labels or the targets.
	inputs, answers driver.Pointer
	count           int
	// lossKernel turns outputs and answers into losses. It is empty if the last stage does that itself.
	lossKernel string
}

// A selection is how a pool works through the examples that it scores. Their numbers are in the pool.
type selection struct {
	count int
	plan  plan
	// tilings has one for each tiled stage.
	tilings   []tiling
	workspace *workspace
}

func (p *pool) Show(examples compute.Examples) error {
	count, err := examples.Count(p.net)
	if err != nil {
		return err
	}
	for i, x := range examples.Inputs {
		if x > largestHalf || x < -largestHalf {
			return fmt.Errorf("example %d has the input %g, beyond FP16's %d, so no candidate could be scored; "+
				"scale the inputs (standardize = true), or use --device cpu", i/p.net.Input.Size()+1, x, largestHalf)
		}
	}
	if err := p.freeExamples(); err != nil {
		return err
	}
	if err := p.upload(examples, count); err != nil {
		return errors.Join(fmt.Errorf("%d examples for %s: %w", count, p.stream.Name, err), p.freeExamples())
	}
	return nil
}

func (p *pool) upload(examples compute.Examples, count int) (err error) {
	p.shown.count = count
	if p.shown.inputs, err = driver.Store(p.stream, examples.Inputs); err != nil {
		return err
	}
	if err := p.uploadAnswers(examples); err != nil {
		return err
	}
	return p.Select(nil)
}

// uploadAnswers chooses the kernel that computes the loss, and stores the answers as that one reads them.
func (p *pool) uploadAnswers(examples compute.Examples) (err error) {
	switch last := p.stages[len(p.stages)-1]; {
	case len(examples.Targets) > 0:
		p.shown.lossKernel = "squaredError"
		p.shown.answers, err = driver.Store(p.stream, examples.Targets)
	case last.product == nil || tiles(last.out) > 1:
		p.shown.lossKernel = "entropy"
		p.shown.answers, err = driver.Store(p.stream, examples.Labels)
	default:
		labels := make([]uint8, len(examples.Labels))
		for i, label := range examples.Labels {
			labels[i] = uint8(label)
		}
		p.shown.answers, err = driver.Store(p.stream, labels)
	}
	return err
}

// Select moves only the numbers. The unfold kernel gathers the examples.
func (p *pool) Select(numbers []int32) error {
	numbers, err := compute.Selected(numbers, p.shown.count)
	if err != nil {
		return err
	}
	last := p.selection
	p.selection = nil
	if err := send(p.stream, p.memory, &p.numbers, numbers); err != nil {
		return err
	}
	if last != nil && last.count == len(numbers) {
		// The copy keeps the plan, and its new address tells the workspace that the examples have changed.
		p.selection = new(*last)
		return nil
	}
	p.selection, err = p.prepare(len(numbers))
	return err
}

// prepare sizes the batches to the free memory and chooses their tilings.
func (p *pool) prepare(examples int) (*selection, error) {
	budget, err := p.memory.budget()
	if err != nil {
		return nil, err
	}
	s := &selection{count: examples, plan: p.fit(p.Slots, examples, budget), workspace: &p.private}
	if s.plan.bytes > min(maxPrivateWorkspace, p.memory.margin/16) {
		s.workspace = &p.memory.shared
	}
	s.tilings = p.chooseTilings(s.plan, p.stream.SharedBytes)
	return s, nil
}

func (p program) chooseTilings(batch plan, sharedBytes int) []tiling {
	chosen := make([]tiling, len(p.stages))
	for i, s := range p.stages {
		if s.method == tiled {
			chosen[i] = chooseTiling(s.geometry(batch.slots, batch.groups, i == 0), sharedBytes)
		}
	}
	return chosen
}

// freeExamples frees the examples. No kernel is reading them: scoring ends with a wait.
func (p *pool) freeExamples() error {
	old := p.shown
	p.shown, p.selection = shown{}, nil
	inputsErr := p.stream.Free(old.inputs)
	answersErr := p.stream.Free(old.answers)
	return errors.Join(inputsErr, answersErr)
}
