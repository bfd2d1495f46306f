package mnist

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"

	"msnsweep/internal/compute"
)

// shuffled returns 0 to n-1 in an order that depends on the seed and the round alone.
// The key is hashed, so that no optimizer's generator with the same seed runs in step.
func shuffled(seed uint64, round, n int) []int {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, "mnist", seed, round)))).Perm(n)
}

// pick draws a run's training images. With one seed, a larger count keeps the images of a smaller one.
func pick(seed uint64, count, available int) []int { return shuffled(seed, -1, available)[:count] }

func sequence(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// brightness scales pixels to [0, 1], as torchvision's ToTensor does.
var brightness = func() (table [256]float32) {
	for pixel := range table {
		table[pixel] = float32(pixel) / 255
	}
	return table
}()

// gather replaces the examples with the numbered images, reusing their memory.
func (s split) gather(numbers []int, examples *compute.Examples) {
	examples.Inputs = slices.Grow(examples.Inputs[:0], len(numbers)*pixels)[:len(numbers)*pixels]
	examples.Labels = examples.Labels[:0]
	for i, number := range numbers {
		image := examples.Inputs[i*pixels:][:pixels]
		for j, pixel := range s.pixels[number*pixels:][:pixels] {
			image[j] = brightness[pixel]
		}
		examples.Labels = append(examples.Labels, s.labels[number])
	}
}

// A sampler cuts mini-batches from an endless series of epochs, each of which is
// all of the run's images in a new order. It has no state that a checkpoint needs.
type sampler struct {
	from   split
	picked []int
	seed   uint64

	epoch    int
	order    []int
	examples compute.Examples
}

// batch returns the mini-batch of that number, valid until the next call. It is
// never larger than the run's images.
func (s *sampler) batch(number, size int) compute.Examples {
	n := len(s.picked)
	numbers := make([]int, min(size, n))
	for i := range numbers {
		position := number*len(numbers) + i
		if s.order == nil || s.epoch != position/n {
			s.epoch, s.order = position/n, shuffled(s.seed, position/n, n)
		}
		numbers[i] = s.picked[s.order[position%n]]
	}
	s.from.gather(numbers, &s.examples)
	return s.examples
}
