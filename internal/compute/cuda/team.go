package cuda

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"msnsweep/internal/compute"
	"msnsweep/search"
)

// Teams groups the cards that Open returned, so that each pool is spread over size of them.
// Only cards of one kind work together, since kinds round differently. Those left over are not used.
func Teams(cards []compute.Backend, size int) ([]compute.Backend, error) {
	if size <= 1 {
		return cards, nil
	}
	var teams []compute.Backend
	waiting, most := map[string][]*backend{}, 0
	for _, card := range cards {
		b := card.(*backend)
		kind := fmt.Sprint(b.Major, b.Minor, b.image)
		waiting[kind] = append(waiting[kind], b)
		most = max(most, len(waiting[kind]))
		if len(waiting[kind]) == size {
			teams = append(teams, &team{cards: waiting[kind]})
			delete(waiting, kind)
		}
	}
	if len(teams) == 0 {
		return nil, fmt.Errorf("a run is to have %d GPUs of one kind, but no more than %d can be seen", size, most)
	}
	return teams, nil
}

// A team is several cards that serve as one.
type team struct {
	cards []*backend
	// decoders counts those made, which go to the cards in turn: their one input cannot be split.
	decoders atomic.Uint64
}

func (t *team) Device() string { return fmt.Sprintf("%d x %s", len(t.cards), t.cards[0].Name) }

func (t *team) NewDecoders(net *compute.Network, input []float32, slots int, seed uint64) (compute.Decoders, error) {
	turn := t.decoders.Add(1) % uint64(len(t.cards))
	return t.cards[turn].NewDecoders(net, input, slots, seed)
}

func (t *team) NewPool(net *compute.Network, slots int, seed uint64) (compute.Pool, error) {
	p := &teamPool{}
	for _, card := range t.cards {
		replica, err := card.newPool(net, slots, seed)
		if err != nil {
			return nil, errors.Join(err, p.Close())
		}
		p.replicas = append(p.replicas, replica)
	}
	return p, nil
}

// A teamPool keeps a replica of the pool on each card. All do the same operations with the same
// noise, so they stay equal with no transfer. Each scores its share of the selected examples.
type teamPool struct {
	replicas []*pool
	// busy are the first replicas, as many as have a share.
	busy []*pool
}

// onEach works on all the pools at once.
func onEach(pools []*pool, work func(i int, p *pool) error) error {
	errs := make([]error, len(pools))
	var group sync.WaitGroup
	for i, p := range pools {
		group.Go(func() { errs[i] = work(i, p) })
	}
	group.Wait()
	return errors.Join(slices.CompactFunc(errs, sameError)...)
}

func sameError(a, b error) bool { return a != nil && b != nil && a.Error() == b.Error() }

// share returns the bounds of part i, when n things are cut into at most so many even parts of whole units.
func share(i, parts, n, unit int) (from, to int) {
	units := ceilDiv(n, unit)
	parts = min(parts, units)
	if i >= parts {
		return n, n
	}
	return i * units / parts * unit, min(n, (i+1)*units/parts*unit)
}

func (t *teamPool) Dim() int { return t.replicas[0].Dim() }

func (t *teamPool) Close() error {
	return onEach(t.replicas, func(_ int, p *pool) error { return p.Close() })
}

func (t *teamPool) Read(slot int, vector []float32) error { return t.replicas[0].Read(slot, vector) }

func (t *teamPool) Write(slot int, vector []float32) error {
	return onEach(t.replicas, func(_ int, p *pool) error { return p.Write(slot, vector) })
}

func (t *teamPool) Apply(step int, ops []search.Op) error {
	return onEach(t.replicas, func(_ int, p *pool) error { return p.Apply(step, ops) })
}

func (t *teamPool) Learn(step int, g search.Gaussian, drawn []int, update *search.Update) error {
	return onEach(t.replicas, func(_ int, p *pool) error { return p.Learn(step, g, drawn, update) })
}

func (t *teamPool) SquaredNorm(slot int) (float64, error) { return t.replicas[0].SquaredNorm(slot) }

// Distances shares out the slots.
func (t *teamPool) Distances(from int, to []int, distances []float64) error {
	distances = distances[:len(to)] // a panic here fails one run, and in a replica's goroutine the process
	return onEach(t.replicas, func(i int, p *pool) error {
		first, end := share(i, len(t.replicas), len(to), 1)
		return p.Distances(from, to[first:end], distances[first:end])
	})
}

// Show gives every card all the examples, so that any mini-batch can be split evenly.
func (t *teamPool) Show(examples compute.Examples) error {
	t.busy = nil
	if err := onEach(t.replicas, func(_ int, p *pool) error { return p.Show(examples) }); err != nil {
		return err
	}
	return t.Select(nil)
}

func (t *teamPool) Select(numbers []int32) error {
	numbers, err := compute.Selected(numbers, t.replicas[0].shown.count)
	if err != nil {
		return err
	}
	t.busy = t.replicas[:min(len(t.replicas), ceilDiv(len(numbers), lossRun))]
	return onEach(t.busy, func(i int, p *pool) error {
		first, end := share(i, len(t.busy), len(numbers), lossRun)
		return p.Select(numbers[first:end])
	})
}

func (t *teamPool) Losses(ctx context.Context, slots []int, losses []float64) error {
	if t.busy == nil {
		return compute.ErrNoExamples
	}
	if err := onEach(t.busy, func(_ int, p *pool) error { return p.sumLosses(ctx, slots) }); err != nil {
		return err
	}
	meanLosses(losses[:len(slots)], t.busy...)
	return nil
}

func (t *teamPool) Outputs(ctx context.Context, slots []int, outputs []float32) error {
	if t.busy == nil {
		return compute.ErrNoExamples
	}
	shares := make([][]float32, len(t.busy))
	err := onEach(t.busy, func(i int, p *pool) error {
		if p.selection == nil {
			return compute.ErrNoExamples
		}
		shares[i] = make([]float32, len(slots)*p.selection.count*p.net.Output.Size())
		return p.Outputs(ctx, slots, shares[i])
	})
	if err != nil {
		return err
	}
	for slot := range slots {
		for _, values := range shares {
			size := len(values) / len(slots)
			copy(outputs[:size], values[slot*size:])
			outputs = outputs[size:]
		}
	}
	return nil
}
