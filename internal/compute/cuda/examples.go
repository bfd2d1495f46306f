package cuda

import (
	"errors"
	"fmt"
	"slices"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda/driver"
)

// largestHalf is the largest FP16 value.
const largestHalf = 65504

// shown is a pool's examples on the GPU, and how to work through them.
type shown struct {
	inputs, labels driver.Pointer
	count          int
	plan           plan
	// tilings has one for each stage with a product.
	tilings   []tiling
	workspace *workspace
}

func (p *pool) Show(examples compute.Examples) error {
	count, err := examples.Count(p.net)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(examples.Inputs, func(x float32) bool { return x > largestHalf || x < -largestHalf }); i >= 0 {
		return fmt.Errorf("the network has the input %g, beyond FP16's %d, so no candidate could be scored; "+
			"set scaled = true, or use --device cpu", examples.Inputs[i], largestHalf)
	}
	if err := p.forget(); err != nil {
		return err
	}
	p.shown = &shown{count: count, workspace: &p.private}
	if err = p.upload(examples); err == nil {
		err = p.prepare()
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%d examples for %s: %w", count, p.stream.Name, err), p.forget())
	}
	return nil
}

func (p *pool) upload(examples compute.Examples) (err error) {
	if p.shown.inputs, err = driver.Store(p.stream, examples.Inputs); err == nil {
		p.shown.labels, err = driver.Store(p.stream, examples.Labels)
	}
	return err
}

// prepare sizes the batches to the free memory and chooses their tilings.
func (p *pool) prepare() error {
	budget, err := p.memory.budget()
	if err != nil {
		return err
	}
	v := p.shown
	v.plan = p.fit(p.slots, v.count, budget)
	if v.plan.bytes > min(maxPrivateWorkspace, p.memory.margin/16) {
		v.workspace = &p.memory.shared
	}
	v.tilings = p.chooseTilings(v.plan, p.stream.SharedBytes)
	return nil
}

func (p program) chooseTilings(batch plan, sharedBytes int) []tiling {
	chosen := make([]tiling, len(p.stages))
	for i, s := range p.stages {
		if s.product != nil {
			chosen[i] = chooseTiling(s.geometry(batch.slots, batch.groups, i == 0), sharedBytes)
		}
	}
	return chosen
}

// forget frees the examples. No kernel is reading them: scoring ends with a wait.
func (p *pool) forget() error {
	v := p.shown
	if v == nil {
		return nil
	}
	p.shown = nil
	return errors.Join(p.stream.Free(v.inputs), p.stream.Free(v.labels))
}
