package evaluator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"msnsweep/internal/compute"
	"msnsweep/optimizers"
	"msnsweep/problems"
	"msnsweep/search"
)

// slots are candidates that lie in a pool.
type slots struct {
	// pool is nil until the optimizer asks for it.
	pool problems.Pool
	// sampler is the same pool, or nil if it has no mini-batches.
	sampler problems.PoolSampler
	// count is how many slots are the optimizer's. A problem's own pool has a spare
	// one after those, so that the incumbent need not leave the device.
	count    int
	hasSpare bool
	// dim is the length of a point, which need not be that of the pool's vectors.
	dim  int
	best *incumbent
	// batch names the latest candidates.
	batch []int
}

// OpenPool makes the run's pool: the problem's own if it has one, and else one whose vectors are decoded into points.
func (e *Evaluator) OpenPool(request *search.PoolRequest) (search.Pool, error) {
	if request == nil || e.slots.pool != nil {
		return nil, errors.New("an optimizer gets one pool, and must describe it in its Traits")
	}
	var pool problems.Pool
	var err error
	maker, hasOwn := e.problem.(problems.PoolMaker)
	if hasOwn {
		pool, err = maker.NewPool(request.Slots + 1)
	} else {
		pool, err = problems.NewDecoder(e.problem, *request, e.setup.Backend, e.setup.Seed)
	}
	if err != nil {
		return nil, err
	}
	e.slots.pool, e.slots.count, e.slots.hasSpare = pool, request.Slots, hasOwn
	e.slots.sampler, _ = pool.(problems.PoolSampler)
	return pool, nil
}

// SlotPoint writes the point that a slot stood for when it was last scored.
func (e *Evaluator) SlotPoint(slot int, point []float64) error {
	return e.slots.pool.Point(slot, point)
}

// Waited is the time so far that the pool has waited for other runs, with which it shares a device.
func (e *Evaluator) Waited() time.Duration {
	if sharer, ok := e.slots.pool.(compute.Sharer); ok {
		return sharer.Waited()
	}
	return 0
}

func (s *slots) spare() int { return s.count }

func (s *slots) check(batch *optimizers.Batch) (Candidates, error) {
	if s.pool == nil {
		return Candidates{}, errors.New("it has Slots, but the optimizer has not called NewPool")
	}
	if err := s.checkRange(batch.Slots); err != nil {
		return Candidates{}, err
	}
	if batch.Sample > 0 && s.sampler == nil {
		return Candidates{}, errNoMiniBatches
	}
	s.batch = batch.Slots
	return Candidates{Len: len(batch.Slots), form: s, sample: batch.Sample, keep: batch.Keep}, nil
}

func (s *slots) checkRange(named []int) error {
	for _, slot := range named {
		if slot < 0 || slot >= s.count {
			return fmt.Errorf("it names slot %d, and the pool has slots 0 to %d", slot, s.count-1)
		}
	}
	return nil
}

func (s *slots) score(ctx context.Context, values []float64) error {
	return s.pool.Score(ctx, s.batch[:len(values)], values)
}

func (s *slots) scoreSample(ctx context.Context, key Key, size int, values []float64) error {
	return s.sampler.ScoreSample(ctx, key.Step, size, s.batch[:len(values)], values)
}

func (s *slots) screen(ctx context.Context, key Key, size, keep int) (float64, error) {
	screener, ok := s.pool.(problems.PoolScreener)
	if !ok {
		return 0, errNoScreening
	}
	return screener.Screen(ctx, key.Step, size, keep, s.batch[0])
}

func (s *slots) keep(i int) error {
	if !s.hasSpare {
		return s.readBest(s.batch[i])
	}
	s.best.inPool = true
	const anyStep = 0 // a copy draws no noise
	return s.pool.Apply(anyStep, []search.Op{{Kind: search.Copy, Slot: s.spare(), Source: s.batch[i]}})
}

func (s *slots) readBest(slot int) error {
	s.best.point = slices.Grow(s.best.point[:0], s.dim)[:s.dim]
	return s.pool.Point(slot, s.best.point)
}
