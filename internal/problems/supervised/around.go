package supervised

import (
	"context"
	"errors"
	"math"
	"slices"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cpu"
	"msnsweep/search"
)

// This file makes every optimizer search around the weights of a start.

// centreOn makes the start the space's guess, and narrows the range of fresh weights to a spread around it.
func (p *problem) centreOn(start []float32) (err error) {
	p.start = start
	spread := p.Params.Float("spread")
	if spread == 0 {
		if spread, err = p.measureSpread(); err != nil {
			return err
		}
	}
	box := p.space.Start
	p.space.Guess = make([]float64, len(start))
	for i, weight := range start {
		centre, reach := float64(weight), float64(spread*(box.Upper[i]-box.Lower[i]))/2
		p.space.Guess[i] = centre
		box.Lower[i], box.Upper[i] = max(centre-reach, -weightLimit), min(centre+reach, weightLimit)
	}
	return nil
}

// deviations are those of a uniform draw from a multiple of the start box.
func (p *problem) deviations(factor float64) []float32 {
	box := p.space.Start
	deviations := make([]float32, box.Dim())
	for i := range deviations {
		deviations[i] = float32(factor * (box.Upper[i] - box.Lower[i]) / math.Sqrt(12))
	}
	return deviations
}

const (
	// tolerableRise is by how much of the start's loss a first candidate may be worse, on average.
	tolerableRise = 0.2
	leastSpread   = 1.0 / 1024
	// probes is how many candidates are tried at each spread, on at most probeExamples.
	probes, probeExamples = 4, 512
)

// measureSpread halves the range of fresh weights until a draw from it keeps most of what the start has learnt.
// No fixed share would do: a well trained network is spoilt by noise that an untrained one needs.
// It runs on the CPU whatever the run's device, and draws the same for every seed.
func (p *problem) measureSpread() (spread float64, err error) {
	const startSlot, deviationSlot = probes, probes + 1
	networks, err := cpu.New(max(p.Cores, 1)).NewPool(p.net, probes+2, 0)
	if err != nil {
		return 0, err
	}
	defer networks.Close()
	var sample compute.Examples
	sample.Gather(p.training, (&sampler{images: p.samples.images}).batch(0, probeExamples), p.net.Input.Size())
	if err := errors.Join(networks.Show(sample), networks.Write(startSlot, p.start)); err != nil {
		return 0, err
	}
	// Mirrored pairs cancel the slope, and leave the curvature.
	ops := make([]search.Op, probes)
	for slot := range ops {
		ops[slot] = search.Op{Kind: search.Draw, Slot: slot, Source: startSlot, Other: deviationSlot}
		if slot%2 == 1 {
			ops[slot].Kind = search.Mirror
		}
	}
	losses := make([]float64, probes+1)
	for spread = 1; spread > leastSpread; spread /= 2 {
		if err := networks.Write(deviationSlot, p.deviations(spread)); err != nil {
			return 0, err
		}
		if err := networks.Apply(1, ops); err != nil {
			return 0, err
		}
		if err := networks.Losses(context.Background(), sequence(probes+1), losses); err != nil {
			return 0, err
		}
		sum := 0.0
		for _, loss := range losses[:probes] {
			sum += loss
		}
		if sum/probes <= (1+tolerableRise)*losses[startSlot] {
			break
		}
	}
	return spread, nil
}

// startSlots is how many slots a startedPool takes beside the optimizer's.
const startSlots = 2

// A startedPool initialises its first slot to the start, and the others around it.
type startedPool struct {
	compute.Pool
	// The start is in slot `start`, and its deviations in the next.
	start int
}

func (p *problem) newStartedPool(slots int) (compute.Pool, error) {
	networks, err := p.newPool(slots+startSlots, p.training)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(networks.Write(slots, p.start), networks.Write(slots+1, p.deviations(1))); err != nil {
		return nil, errors.Join(err, networks.Close())
	}
	return startedPool{networks, slots}, nil
}

func (s startedPool) Apply(step int, ops []search.Op) error {
	ops = slices.Clone(ops)
	for i, op := range ops {
		switch {
		case op.Kind != search.Initialise:
		case op.Slot == 0:
			ops[i] = search.Op{Kind: search.Copy, Slot: op.Slot, Source: s.start}
		default:
			ops[i] = search.Op{Kind: search.Draw, Slot: op.Slot, Source: s.start, Other: s.start + 1}
		}
	}
	return s.Pool.Apply(step, ops)
}
