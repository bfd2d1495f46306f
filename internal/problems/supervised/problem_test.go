package supervised

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cpu"
	"msnsweep/problems"
	"msnsweep/search"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pictures returns the same random images on every call, with the classes 0 to 9 in turn.
func pictures(net *compute.Network, count int) compute.Examples {
	rng := rand.New(rand.NewPCG(1, 2))
	examples := compute.Examples{Inputs: make([]float32, count*net.Input.Size()), Labels: make([]int32, count)}
	for i := range examples.Inputs {
		examples.Inputs[i] = rng.Float32()
	}
	for i := range examples.Labels {
		examples.Labels[i] = int32(i % 10)
	}
	return examples
}

func openTask(t testing.TB, task Task, seed uint64, cores int) *problem {
	t.Helper()
	opened, err := New(problems.Setup{Seed: seed, Backend: cpu.New(cores), Cores: cores}, task)
	check(t, err)
	p := opened.(*problem)
	t.Cleanup(func() { check(t, p.Close()) })
	return p
}

func open(t testing.TB, layers string, images int, seed uint64, cores int) *problem {
	t.Helper()
	net, err := compute.Parse(layers, compute.Shape{Channels: 1, Height: 28, Width: 28})
	check(t, err)
	return openTask(t, Task{Net: net, Training: pictures(net, images), Validation: pictures(net, 12)}, seed, cores)
}

func widen(weights []float32) []float64 {
	point := make([]float64, len(weights))
	for i, weight := range weights {
		point[i] = float64(weight)
	}
	return point
}

func (p *problem) loss(t testing.TB, point []float64) float64 {
	values := make([]float64, 1)
	check(t, p.Evaluate(t.Context(), point, values))
	return values[0]
}

// descend does plain gradient descent.
func (p *problem) descend(t testing.TB, batch, updates int) []float32 {
	source, err := p.NewGradient(batch)
	check(t, err)
	weights, gradient := source.Initial(), make([]float32, p.net.Parameters)
	for update := range updates {
		check(t, source.Compute(t.Context(), update, weights, gradient))
		for i, g := range gradient {
			weights[i] -= 0.1 * g
		}
	}
	return weights
}

func TestAnEpochShowsEveryImageOnce(t *testing.T) {
	const images, size = 10, 4
	fresh := func() *sampler { return &sampler{images: images, seed: 1} }
	var seen []int32
	for s, number := fresh(), 0; number < 5; number++ {
		places := s.batch(number, size)
		if resumed := fresh().batch(number, size); !slices.Equal(places, resumed) {
			t.Errorf("batch %d is %v, but %v after a restart", number, places, resumed)
		}
		seen = append(seen, places...)
	}
	if slices.Equal(seen[:images], seen[images:]) {
		t.Error("two epochs had the same order")
	}
	for _, epoch := range [][]int32{seen[:images], seen[images:], fresh().batch(3, 1000)} {
		slices.Sort(epoch)
		if !slices.Equal(epoch, []int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}) {
			t.Errorf("an epoch showed %v", epoch)
		}
	}
}

func TestTheStartIsTheRangeOfFreshWeights(t *testing.T) {
	p := open(t, "small", 1, 0, 1)
	space := p.Space()
	for _, fill := range p.net.Fills() {
		for i := fill.Offset; i < fill.End(); i++ {
			lower, upper := space.Start.Lower[i], space.Start.Upper[i]
			if !(space.Lower[i] < -100 && lower < upper && space.Upper[i] > 100) ||
				math.Abs((lower+upper)/2-float64(fill.Mean)) > 1e-9 ||
				fill.Deviation > 0 && math.Abs((upper-lower)/math.Sqrt(12)-float64(fill.Deviation)) > 1e-6 {
				t.Fatalf("weight %d starts in [%g, %g], and is drawn from %+v", i, lower, upper, fill)
			}
		}
	}
}

func TestPointsAndPoolsGetTheSameLoss(t *testing.T) {
	const images, count = 20, 70 // more points than are uploaded at once
	p := open(t, "maxpool 2, conv 3x3 2, prelu, dense 10", images, 3, 2)
	networks, err := p.NewPool(count)
	check(t, err)
	defer networks.Close()
	dim := p.net.Parameters
	points, scored, evaluated := make([]float64, count*dim), make([]float64, count), make([]float64, count)
	for slot := range count {
		check(t, networks.Apply(1, []search.Op{{Kind: search.Initialise, Slot: slot}}))
		check(t, networks.Point(slot, points[slot*dim:][:dim]))
	}
	check(t, networks.Score(t.Context(), sequence(count), scored))
	check(t, p.EvaluateSample(t.Context(), 0, 5, points, evaluated))
	if slices.Equal(scored, evaluated) {
		t.Error("a sample gave the losses of all the images")
	}
	check(t, p.EvaluateSample(t.Context(), 3, 5, points, evaluated))
	check(t, networks.(problems.PoolSampler).ScoreSample(t.Context(), 3, 5, sequence(count), scored))
	if !slices.Equal(scored, evaluated) {
		t.Errorf("on a sample the pool got %v, and its points %v", scored, evaluated)
	}
	check(t, networks.Score(t.Context(), sequence(count), scored))
	check(t, p.Evaluate(t.Context(), points, evaluated))
	if !slices.Equal(scored, evaluated) || scored[0] == scored[count-1] {
		t.Errorf("the pool got %v, and its points %v", scored, evaluated)
	}
	if want := int64(count * (3*images + 3*5)); p.Images() != want {
		t.Errorf("%d images were counted, want %d", p.Images(), want)
	}
	if !slices.Equal(widen(p.descend(t, 1, 0)), points[:dim]) {
		t.Error("SGD starts from other weights than a pool's first")
	}
}

func TestABlankNetworkGuesses(t *testing.T) {
	p := open(t, "dense 10", 50, 0, 1)
	point := make([]float64, p.net.Parameters)
	if loss := p.loss(t, point); math.Abs(loss-math.Log(10)) > 1e-6 {
		t.Errorf("its loss is %g", loss)
	}
	bias := &point[p.net.Layers[0].Biases.Offset+1] // 2 of the 12 validation images are ones
	*bias = 1
	loss, accuracy, err := p.Validate(t.Context(), point)
	if want := math.Log(9+math.E) - 1.0/6; err != nil || accuracy != 1.0/6 || math.Abs(loss-want) > 1e-9 {
		t.Errorf("a bias for ones gave %g and %g (%v), want %g and 1/6", loss, accuracy, err, want)
	}
	*bias = math.NaN()
	if _, accuracy, err := p.Validate(t.Context(), point); err != nil || accuracy != 0 {
		t.Errorf("NaN gave an accuracy of %g (%v)", accuracy, err)
	}
}

func TestTheGradientIsThatOfTheMeanLoss(t *testing.T) {
	const images = 75 // two whole shards and a part
	p := open(t, "small", images, 1, 2)
	source, err := p.NewGradient(1000)
	check(t, err)
	weights, gradient := source.Initial(), make([]float32, p.net.Parameters)
	check(t, source.Compute(t.Context(), 0, weights, gradient))
	if p.Images() != images {
		t.Errorf("%d images were counted", p.Images())
	}
	const step = 1e-3
	ahead, behind, squared := widen(weights), widen(weights), 0.0
	for i, g := range widen(gradient) {
		ahead[i], behind[i], squared = ahead[i]+step*g, behind[i]-step*g, squared+g*g
	}
	if slope := (p.loss(t, ahead) - p.loss(t, behind)) / (2 * step); !(math.Abs(slope/squared-1) < 0.03) {
		t.Errorf("the loss rises by %g along the gradient, want %g", slope, squared)
	}
}

func TestDescentDependsOnNeitherCoresNorOtherRuns(t *testing.T) {
	alone := open(t, "small", 200, 1, 1).descend(t, 110, 4)
	var group sync.WaitGroup
	for cores := 1; cores <= 5; cores++ {
		p := open(t, "small", 200, 1, cores)
		group.Go(func() {
			if !slices.Equal(p.descend(t, 110, 4), alone) {
				t.Errorf("%d cores gave other weights", cores)
			}
		})
	}
	group.Wait()
}

func BenchmarkGradient(b *testing.B) {
	for _, name := range []string{"small", "paper"} {
		b.Run(name, func(b *testing.B) {
			source, err := open(b, name, 2000, 0, 1).NewGradient(64)
			check(b, err)
			weights := source.Initial()
			gradient := make([]float32, len(weights))
			for update := 0; b.Loop(); update++ {
				check(b, source.Compute(b.Context(), update, weights, gradient))
			}
		})
	}
}
