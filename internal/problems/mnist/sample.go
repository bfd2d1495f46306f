package mnist

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"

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

// gather returns the numbered images.
func (s split) gather(numbers []int) compute.Examples {
	examples := compute.Examples{Inputs: make([]float32, len(numbers)*pixels), Labels: make([]int32, len(numbers))}
	for i, number := range numbers {
		image := examples.Inputs[i*pixels:][:pixels]
		for j, pixel := range s.pixels[number*pixels:][:pixels] {
			image[j] = brightness[pixel]
		}
		examples.Labels[i] = int32(s.labels[number])
	}
	return examples
}

// A sampler cuts mini-batches from an endless series of epochs, each of which is
// all of the run's images in a new order. It has no state that a checkpoint needs.
type sampler struct {
	images int
	seed   uint64

	epoch int
	order []int
}

// batch returns the places, among the run's images, of the mini-batch of that number. It is never larger than all.
func (s *sampler) batch(number, size int) []int32 {
	places := make([]int32, min(size, s.images))
	for i := range places {
		position := number*len(places) + i
		if epoch := position / s.images; s.order == nil || s.epoch != epoch {
			s.epoch, s.order = epoch, shuffled(s.seed, epoch, s.images)
		}
		places[i] = int32(s.order[position%s.images])
	}
	return places
}
