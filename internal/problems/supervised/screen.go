package supervised

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/problems"
)

var (
	_ problems.Screener     = (*problem)(nil)
	_ problems.PoolScreener = (*pool)(nil)
)

// A screening is the part of a step's large mini-batch that is worth scoring candidates on. A trained network
// gets most examples plainly right, and those say next to nothing of which candidate is better. So examples are
// drawn in proportion to one network's error on them, and weighted to make up for that: importance sampling.
type screening struct {
	step    int
	numbers []int32
	// weights make the sum of the examples' losses an unbiased estimate of the large mini-batch's mean.
	weights []float64
}

func (p *problem) Screen(ctx context.Context, step, size, keep int, point []float64) (float64, error) {
	loss := make([]float64, 1)
	err := p.scorePoints(point, loss, func(slots []int, losses []float64) (err error) {
		losses[0], err = p.uploads.Screen(ctx, step, size, keep, slots[0])
		return err
	})
	return loss[0], err
}

func (p *pool) Screen(ctx context.Context, step, size, keep, slot int) (float64, error) {
	numbers := p.problem.samples.batch(step, size)
	meanLoss, errorSizes := 0.0, make([]float64, len(numbers))
	err := p.eachExample(ctx, numbers, []int{slot}, func(_, i int, loss, errorSize float64) {
		meanLoss += loss / float64(len(numbers))
		errorSizes[i] = errorSize
	})
	if err != nil {
		return 0, err
	}
	p.screened = &screening{step: step}
	// Systematic sampling takes an example wherever the running sum of the chances passes a whole number.
	// The examples are in random order already.
	sum := 0.5
	for i, chance := range chances(errorSizes, keep) {
		sum += chance
		if sum >= 1 {
			sum--
			p.screened.numbers = append(p.screened.numbers, numbers[i])
			p.screened.weights = append(p.screened.weights, 1/(chance*float64(len(numbers))))
		}
	}
	return meanLoss, nil
}

// chances turns sizes into probabilities that sum to keep, and are in proportion to them but for those that reach 1.
func chances(sizes []float64, keep int) []float64 {
	// Every example keeps some chance, which bounds the weights.
	const floorShare = 0.02
	floor := floorShare * floats.Sum(sizes) / float64(len(sizes))
	if !(floor > 0) || math.IsInf(floor, 0) { // the network is perfect, or has overflowed
		clear(sizes)
		floor = 1
	}
	floats.AddConst(floor, sizes)
	descending := slices.SortedFunc(slices.Values(sizes), func(a, b float64) int { return cmp.Compare(b, a) })
	left, rest := float64(min(keep, len(sizes))), floats.Sum(sizes)
	for _, size := range descending[:int(left)-1] {
		if size*left < rest {
			break
		}
		left--
		rest -= size
	}
	for i, size := range sizes {
		sizes[i] = min(size*left/rest, 1)
	}
	return sizes
}

// scoreScreened writes each slot's weighted loss on the examples that were kept.
func (p *pool) scoreScreened(ctx context.Context, slots []int, values []float64) error {
	clear(values[:len(slots)])
	return p.eachExample(ctx, p.screened.numbers, slots, func(candidate, i int, loss, _ float64) {
		values[candidate] += p.screened.weights[i] * loss
	})
}

// maxOutputs bounds the outputs that are held at once, to 16 MB, unless one slot has more.
const maxOutputs = 4 << 20

// eachExample reports what judge says of each slot on each of the numbered examples, by their places in those lists.
func (p *pool) eachExample(ctx context.Context, numbers []int32, slots []int,
	report func(candidate, example int, loss, errorSize float64),
) error {
	p.sampled = true
	if err := p.Select(numbers); err != nil {
		return err
	}
	width, candidate := p.problem.net.Output.Size(), 0
	for some := range slices.Chunk(slots, max(1, maxOutputs/(len(numbers)*width))) {
		size := len(some) * len(numbers) * width
		p.outputs = slices.Grow(p.outputs[:0], size)[:size]
		if err := p.Outputs(ctx, some, p.outputs); err != nil {
			return err
		}
		for outputs := range slices.Chunk(p.outputs, len(numbers)*width) {
			for i, number := range numbers {
				loss, errorSize := p.problem.judge(int(number), outputs[i*width:][:width])
				report(candidate, i, loss, errorSize)
			}
			candidate++
		}
	}
	p.problem.images += int64(len(slots) * len(numbers))
	return nil
}

// judge returns the loss on one training example, and the size of the error: the root of a regression's
// loss, or the probability that a classifier gives to the wrong classes.
func (p *problem) judge(number int, outputs []float32) (loss, errorSize float64) {
	if len(p.training.Targets) > 0 {
		loss = squaredError(outputs, p.training.Targets[number*len(outputs):][:len(outputs)])
		return loss, math.Sqrt(loss)
	}
	loss = crossEntropy(outputs, p.training.Labels[number])
	return loss, -math.Expm1(-loss)
}
