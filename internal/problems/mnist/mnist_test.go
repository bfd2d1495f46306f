package mnist

import (
	"bytes"
	"io"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/cpu"
	"msnsweep/internal/problems/supervised"
	"msnsweep/param"
	"msnsweep/problems"
)

func resolve(t testing.TB, given map[string]any) param.Values {
	t.Helper()
	def, err := problems.Registry.Find("mnist")
	check(t, err)
	params, err := def.Params.Resolve(given, true)
	check(t, err)
	return params
}

func open(t testing.TB, net string, images int) problems.Problem {
	t.Helper()
	p, err := newProblem(problems.Setup{
		Params:  resolve(t, map[string]any{"network": net, "images": images}),
		Backend: cpu.New(2), Cores: 2, DataDir: computetest.MNIST(t),
	})
	check(t, err)
	t.Cleanup(func() { check(t, p.(io.Closer).Close()) })
	return p
}

// descend does plain gradient descent.
func descend(t testing.TB, p problems.Problem, batch, updates int) []float64 {
	source, err := p.(problems.Differentiable).NewGradient(batch)
	check(t, err)
	weights := source.Initial()
	gradient, point := make([]float32, len(weights)), make([]float64, len(weights))
	for update := range updates {
		check(t, source.Compute(t.Context(), update, weights, gradient))
		for i, g := range gradient {
			weights[i] -= 0.1 * g
			point[i] = float64(weights[i])
		}
	}
	return point
}

func TestNetworksAreNamesOrLayers(t *testing.T) {
	layers := []any{"Conv 3x3 4", "relu", "dense 10"}
	got := resolve(t, map[string]any{"network": layers}).Text("network")
	if got != "conv 3x3 4, relu, dense 10" || !supervised.IsLayerList(layers) {
		t.Errorf("%v became %q", layers, got)
	}
	for _, axis := range [][]any{
		{"paper", "Small"}, {"small"}, {layers, layers}, {"dense 10", "dense 9, relu, dense 10"},
	} {
		if supervised.IsLayerList(axis) {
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
	picked := supervised.Pick(7, 300, 60_000)
	sameSeed, otherSeed := supervised.Pick(7, 100, 60_000), supervised.Pick(8, 300, 60_000)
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

func TestPyTorchLoadsTheWeightsAndAgrees(t *testing.T) {
	save := func(p problems.Problem, point []float64) string {
		var file bytes.Buffer
		check(t, p.(problems.WeightsWriter).WriteWeights(&file, point))
		path := filepath.Join(t.TempDir(), "best.safetensors")
		write(t, path, file.Bytes())
		return path
	}
	p := open(t, "small", 500)
	point := descend(t, p, 32, 150)
	_, accuracy, err := p.(problems.Validator).Validate(t.Context(), point)
	check(t, err)
	if accuracy < 0.75 {
		t.Errorf("150 updates reached an accuracy of only %g", accuracy)
	}
	var others []string
	for _, text := range []string{"dense 7, relu, dense 10", "conv 3x3 2 pad 1, maxpool 3, conv 9x9 10, prelu"} {
		other := open(t, text, 1)
		others = append(others, save(other, other.Space().Start.Upper))
	}
	var torch struct{ Accuracy, Loss float64 }
	request := map[string]any{
		"Data": computetest.MNIST(t), "Small": save(p, point), "Others": others,
		"Picked": supervised.Pick(0, 500, 60_000),
	}
	computetest.Torch(t, "testdata/load.py", request, &torch)
	loss := make([]float64, 1)
	check(t, p.Evaluate(t.Context(), point, loss))
	// Rounding may tip one image whose two best classes are level.
	if math.Abs(torch.Accuracy-accuracy) > 1.5e-4 || math.Abs(torch.Loss/loss[0]-1) > 1e-4 {
		t.Errorf("PyTorch got %+v, and we got %g and %g", torch, accuracy, loss)
	}
}

func TestAStartIsTheGuessUntilItsFileChanges(t *testing.T) {
	fresh, path := open(t, "dense 10", 10), filepath.Join(t.TempDir(), "start.safetensors")
	save := func(point []float64) {
		var file bytes.Buffer
		check(t, fresh.(problems.WeightsWriter).WriteWeights(&file, point))
		write(t, path, file.Bytes())
	}
	weights := descend(t, fresh, 10, 3)
	save(weights)
	params := resolve(t, map[string]any{"network": "dense 10", "images": 10, "start": path})
	inspection, err := inspect(params)
	check(t, err)
	params[problems.FindingsKey] = inspection.Findings
	setup := problems.Setup{Params: params, Backend: cpu.New(1), Cores: 1, DataDir: computetest.MNIST(t)}
	started, err := newProblem(setup)
	check(t, err)
	if !slices.Equal(started.Space().Guess, weights) {
		t.Error("the guess is not the saved weights")
	}
	save(fresh.Space().Start.Upper)
	_, err = newProblem(setup)
	wantError(t, err, path+" has changed")
}
