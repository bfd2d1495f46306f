package cuda

import (
	"context"
	"errors"
	"fmt"
	"time"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda/driver"
	"msnsweep/search"
)

// decoders are one run's. They hold their operations back until a result is
// wanted, and then hand all of it to the launcher, which serves many runs at once.
type decoders struct {
	// The vectors have a spare slot, which holds the input.
	vectors
	launcher *launcher
	request  request
	// waited is the time in submit, less the run's shares of the launches.
	waited time.Duration
}

// NewDecoders makes zero vectors, once the network has passed the self-check on this GPU.
func (b *backend) NewDecoders(net *compute.Network, input []float32, slots int, seed uint64) (compute.Decoders, error) {
	l, err := b.joinLauncher(net)
	if err != nil {
		return nil, err
	}
	d, err := l.newDecoders(input, slots, seed)
	if err != nil {
		return nil, errors.Join(err, b.leaveLauncher(l))
	}
	return &member{d, b}, nil
}

// A member is decoders that keep their launcher going.
type member struct {
	*decoders
	backend *backend
}

// Close leaves the launcher too. A second call does nothing.
func (m *member) Close() error {
	if m.Slots == 0 {
		return nil
	}
	// The memory goes first: a run that waits for it may hold the lock that leaving takes.
	closeErr := m.decoders.Close()
	leaveErr := m.backend.leaveLauncher(m.launcher)
	return errors.Join(closeErr, leaveErr)
}

func (l *launcher) newDecoders(input []float32, slots int, seed uint64) (*decoders, error) {
	if len(input) != l.net.Input.Size() {
		return nil, fmt.Errorf("the input has %d values, want %d", len(input), l.net.Input.Size())
	}
	v, err := l.memory.newVectors(l.net, slots, 1)
	if err != nil {
		return nil, err
	}
	v.seed = seed
	d := &decoders{vectors: v, launcher: l, request: request{vectors: v.address, done: make(chan error, 1)}}
	err = d.transfer(func(stream *driver.Stream) error {
		stream.Clear(d.address, slots*d.slotBytes())
		return driver.Upload(stream, d.input(), input)
	})
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.waited = 0
	return d, nil
}

func (d *decoders) input() driver.Pointer { return d.slot(d.Slots) }

// Close frees the vectors. No kernel is using them: every request ends with a wait.
func (d *decoders) Close() error {
	d.Slots = 0 // so every slot is refused from now on
	return d.launcher.memory.release(d.address)
}

func (d *decoders) Waited() time.Duration { return d.waited }

func (d *decoders) Apply(step int, ops []search.Op) error {
	if err := d.CheckOps(ops); err != nil {
		return err
	}
	r := &d.request
	r.operations = d.appendOperations(r.operations, step, ops)
	r.roundEnds = append(r.roundEnds, int32(len(r.operations)))
	return nil
}

func (d *decoders) Outputs(ctx context.Context, slots []int, outputs []float32) error {
	if err := errors.Join(ctx.Err(), d.CheckSlots(slots...)); err != nil {
		return err
	}
	r := &d.request
	for _, slot := range slots {
		r.networks = append(r.networks, pair{d.slot(slot), d.input()})
	}
	r.outputs = outputs[:len(slots)*d.launcher.net.Output.Size()]
	return d.submit()
}

func (d *decoders) Distances(from int, to []int, distances []float64) error {
	if err := errors.Join(d.CheckSlots(from), d.CheckSlots(to...)); err != nil {
		return err
	}
	r := &d.request
	for _, slot := range to {
		r.pairs = append(r.pairs, pair{d.slot(from), d.slot(slot)})
	}
	r.distances = distances[:len(to)]
	return d.submit()
}

func (d *decoders) Read(slot int, vector []float32) error {
	return d.transfer(func(stream *driver.Stream) error { return d.read(stream, slot, vector) })
}

func (d *decoders) Write(slot int, vector []float32) error {
	return d.transfer(func(stream *driver.Stream) error { return d.write(stream, slot, vector) })
}

func (d *decoders) transfer(copying func(*driver.Stream) error) error {
	d.request.transfer = copying
	return d.submit()
}

// submit waits until the launcher has served the request, and empties it.
func (d *decoders) submit() error {
	r, start := &d.request, time.Now()
	d.launcher.requests <- r
	err := <-r.done
	d.waited += time.Since(start) - r.share
	r.reset()
	return err
}
