package supervised

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
)

// shuffled returns 0 to n-1 in an order that depends on the seed and the round alone.
// The key is hashed, so that no optimizer's generator with the same seed runs in step.
// Stored runs depend on its text.
func shuffled(seed uint64, round, n int) []int {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, "mnist", seed, round)))).Perm(n)
}

// Pick draws a run's training examples. With one seed, a larger count keeps those of a smaller one.
func Pick(seed uint64, count, available int) []int { return shuffled(seed, -1, available)[:count] }

func sequence(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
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
	s.fill(places, number)
	return places
}

// fill writes the mini-batch of that number, among those of its own size.
func (s *sampler) fill(places []int32, number int) {
	for i := range places {
		position := number*len(places) + i
		if epoch := position / s.images; s.order == nil || s.epoch != epoch {
			s.epoch, s.order = epoch, shuffled(s.seed, epoch, s.images)
		}
		places[i] = int32(s.order[position%s.images])
	}
}
