package supervised

import (
	"context"
	"errors"

	"msnsweep/internal/compute"
	"msnsweep/problems"
)

// A pool is networks that are scored on the run's training images, or on mini-batches of them.
// The images stay with the networks, so a mini-batch is only a list of numbers.
type pool struct {
	compute.Pool
	problem *problem
	// sampled says that a mini-batch is selected.
	sampled bool
	// screened is the latest result of Screen, or nil, and outputs is scratch space for it.
	screened *screening
	outputs  []float32
}

func (p *problem) NewPool(slots int) (problems.Pool, error) {
	if p.start == nil {
		return p.newTrainingPool(slots)
	}
	networks, err := p.newStartedPool(slots)
	return &pool{Pool: networks, problem: p}, err
}

func (p *problem) newTrainingPool(slots int) (*pool, error) {
	networks, err := p.newPool(slots, p.training)
	if err != nil {
		return nil, err
	}
	return &pool{Pool: networks, problem: p}, nil
}

func (p *problem) newPool(slots int, examples compute.Examples) (compute.Pool, error) {
	networks, err := p.Backend.NewPool(p.net, slots, p.Seed)
	if err != nil {
		return nil, err
	}
	if err := networks.Show(examples); err != nil {
		return nil, errors.Join(err, networks.Close())
	}
	return networks, nil
}

func (p *pool) Score(ctx context.Context, slots []int, values []float64) error {
	if p.sampled {
		if err := p.Select(nil); err != nil {
			return err
		}
		p.sampled = false
	}
	return p.score(ctx, p.problem.samples.images, slots, values)
}

func (p *pool) ScoreSample(ctx context.Context, step, size int, slots []int, values []float64) error {
	if p.screened != nil && p.screened.step == step {
		return p.scoreScreened(ctx, slots, values)
	}
	numbers := p.problem.samples.batch(step, size)
	p.sampled = true
	if err := p.Select(numbers); err != nil {
		return err
	}
	return p.score(ctx, len(numbers), slots, values)
}

func (p *pool) score(ctx context.Context, images int, slots []int, values []float64) error {
	if err := p.Losses(ctx, slots, values); err != nil {
		return err
	}
	p.problem.images += int64(len(slots) * images)
	return nil
}

func (p *pool) Point(slot int, point []float64) error {
	if err := p.Read(slot, p.problem.vector); err != nil {
		return err
	}
	for i, weight := range p.problem.vector {
		point[i] = float64(weight)
	}
	return nil
}
