package mnist

import (
	"bytes"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/cpu"
	"msnsweep/param"
	"msnsweep/problems"
	"msnsweep/search"
)

func resolve(t testing.TB, given map[string]any) param.Values {
	t.Helper()
	def, err := problems.Registry.Find("mnist")
	check(t, err)
	params, err := def.Params.Resolve(given, true)
	check(t, err)
	return params
}

func open(t testing.TB, net string, images int, seed uint64, cores int) *problem {
	t.Helper()
	opened, err := newProblem(problems.Setup{
		Params: resolve(t, map[string]any{"network": net, "images": images}),
		Seed:   seed, Backend: cpu.New(cores), Cores: cores, DataDir: computetest.MNIST(t),
	})
	check(t, err)
	p := opened.(*problem)
	t.Cleanup(func() { check(t, p.Close()) })
	return p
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

func TestNetworksAreNamesOrLayers(t *testing.T) {
	layers := []any{"Conv 3x3 4", "relu", "dense 10"}
	got := resolve(t, map[string]any{"network": layers}).Text("network")
	if got != "conv 3x3 4, relu, dense 10" || !isLayerList(layers) {
		t.Errorf("%v became %q", layers, got)
	}
	for _, axis := range [][]any{
		{"paper", "Small"}, {"small"}, {layers, layers}, {"dense 10", "dense 9, relu, dense 10"},
	} {
		if isLayerList(axis) {
			t.Errorf("the axis %v was taken for one network", axis)
		}
	}
	for want, value := range map[string]any{
		"one output for each class": "conv 3x3 10",
		`"dense 10" does`:           "dense 9",
		"network has 5":             int64(5),
		"in quotes":                 []any{"relu", true},
	} {
		_, err := parseNetwork(value)
		wantError(t, err, want)
	}
}

func TestDataSetNames(t *testing.T) {
	for _, spelling := range []string{"fashion-mnist", "FashionMNIST", " fashion", "Fashion_MNIST"} {
		if name, err := parseDataSet(spelling); name != "fashion-mnist" {
			t.Errorf("%q: got %v, %v", spelling, name, err)
		}
	}
	for _, wrong := range []any{"cifar", "", "idx-12", 3.0} {
		_, err := parseDataSet(wrong)
		wantError(t, err, "want mnist, fashion-mnist")
	}
}

func TestTheDefaultsAreThePapers(t *testing.T) {
	traits, err := describe(resolve(t, nil))
	check(t, err)
	if traits.Dim != 4_702_351 || traits.Images != 2000 || *traits.Target != 0.15 {
		t.Errorf("got %+v", traits)
	}
	if withPool := traits.Memory + 51*4*int64(traits.Dim); withPool > 2.5e9 {
		t.Errorf("with MSN's pool it needs %d bytes", withPool)
	}
}

func TestTheSeedAlonePicksTheImages(t *testing.T) {
	picked := open(t, "small", 300, 7, 1).picked
	sameSeed, otherSeed := open(t, "dense 10", 100, 7, 2).picked, open(t, "small", 300, 8, 1).picked
	if !slices.Equal(picked[:100], sameSeed) || slices.Equal(picked, otherSeed) {
		t.Error("the images depend on more or less than the seed")
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(picked)))
	if len(distinct) != 300 || distinct[299] < 55_000 {
		t.Errorf("%d distinct images, up to number %d", len(distinct), slices.Max(picked))
	}
	// Results are only comparable between releases while these stay as they are.
	if want := []int{50198, 20943, 30839}; !slices.Equal(picked[:3], want) {
		t.Errorf("the first images are %v, want %v; raise the revision if that is intended", picked[:3], want)
	}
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
	if loss := p.loss(t, point); math.Abs(loss-math.Log(classes)) > 1e-6 {
		t.Errorf("its loss is %g", loss)
	}
	for bias, want := range map[float64]float64{1: 0.1135, math.NaN(): 0} { // 1135 validation images are ones
		point[p.net.Layers[0].Biases.Offset+1] = bias
		if accuracy, err := p.Accuracy(t.Context(), point); err != nil || accuracy != want {
			t.Errorf("with a bias of %g for ones: got %g, %v, want %g", bias, accuracy, err, want)
		}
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

func TestPyTorchLoadsTheWeightsAndAgrees(t *testing.T) {
	save := func(p *problem, point []float64) string {
		var file bytes.Buffer
		check(t, p.WriteWeights(&file, point))
		path := filepath.Join(t.TempDir(), "best.safetensors")
		write(t, path, file.Bytes())
		return path
	}
	p := open(t, "small", 500, 0, 2)
	point := widen(p.descend(t, 32, 150))
	accuracy, err := p.Accuracy(t.Context(), point)
	check(t, err)
	if accuracy < 0.75 {
		t.Errorf("150 updates reached an accuracy of only %g", accuracy)
	}
	var others []string
	for _, text := range []string{"dense 7, relu, dense 10", "conv 3x3 2 pad 1, maxpool 3, conv 9x9 10, prelu"} {
		other := open(t, text, 1, 0, 1)
		others = append(others, save(other, other.Space().Start.Upper))
	}
	var torch struct{ Accuracy, Loss float64 }
	request := map[string]any{
		"Data": computetest.MNIST(t), "Small": save(p, point), "Others": others, "Picked": p.picked,
	}
	computetest.Torch(t, "testdata/load.py", request, &torch)
	// Rounding may tip one image whose two best classes are level.
	if loss := p.loss(t, point); math.Abs(torch.Accuracy-accuracy) > 1.5e-4 || math.Abs(torch.Loss/loss-1) > 1e-4 {
		t.Errorf("PyTorch got %+v, and we got %g and %g", torch, accuracy, loss)
	}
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
