package compute

import (
	"context"
	"errors"
	"time"

	"msnsweep/search"
)

// A Backend is a device that evaluates networks. It serves many runs at once.
type Backend interface {
	// Device is "cpu" or the GPU's name.
	Device() string
	// NewPool makes room for that many copies of the network. The seed keys their noise.
	NewPool(net *Network, slots int, seed uint64) (Pool, error)
	// NewDecoders is NewPool for a network of dense layers that only ever sees one input.
	// Every backend computes those in float32, and in the same order.
	NewDecoders(net *Network, input []float32, slots int, seed uint64) (Decoders, error)
}

// Vectors is a search.Pool whose slots can be read and written from the host.
type Vectors interface {
	search.Pool
	// Read copies a slot out. Writing it back restores the slot exactly.
	Read(slot int, vector []float32) error
	Write(slot int, vector []float32) error
	Close() error
}

// Decoders are vectors that each give one output.
type Decoders interface {
	Vectors
	// Outputs writes the last layer's values, by slot, then output.
	Outputs(ctx context.Context, slots []int, outputs []float32) error
}

// PooledDecoders is a Backend whose decoders are ordinary pools, and so have those pools' precision.
type PooledDecoders struct{ Backend }

// NewDecoders shows a pool the one input.
func (b PooledDecoders) NewDecoders(net *Network, input []float32, slots int, seed uint64) (Decoders, error) {
	pool, err := b.NewPool(net, slots, seed)
	if err != nil {
		return nil, err
	}
	if err := pool.Show(Examples{Inputs: input}); err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return pool, nil
}

// A Sharer is vectors whose device serves other runs in the same launches.
type Sharer interface {
	// Waited is the time that its calls have spent on those runs, and that is no part of its own run's cost.
	Waited() time.Duration
}

// Examples are inputs, stored one after another, and what the network should make of them, if that is known.
type Examples struct {
	Inputs []float32
	// Labels has each example's class.
	Labels []int32
	// Targets stands in place of Labels in a regression. It has a value for each example and output, by example.
	Targets []float32
}

// A Pool is many copies of one network that all see the same examples. It is
// used by one goroutine at a time. A slot's results depend on its weights and the
// examples alone: not on the other slots, nor on the number of cores.
type Pool interface {
	Vectors
	search.GaussianPool
	// Show gives the pool its examples, and selects them all. The pool may keep the slices.
	Show(examples Examples) error
	// Select narrows later calls to the examples with these numbers, in that order. Nil selects all.
	Select(numbers []int32) error
	// Losses writes each slot's mean cross-entropy, or for Targets the squared error's mean over examples and outputs.
	// An overflow gives NaN or +Inf.
	Losses(ctx context.Context, slots []int, losses []float64) error
	// Outputs writes the last layer's values, by slot, then example, then output.
	Outputs(ctx context.Context, slots []int, outputs []float32) error
}
