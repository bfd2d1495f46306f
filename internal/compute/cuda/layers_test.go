package cuda

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/cpu"
)

func shapeOf(channels, height, width int) compute.Shape {
	return compute.Shape{Channels: channels, Height: height, Width: width}
}

// holdToCPU compares the engines on a mini-batch of that size, as a classifier and as a regression.
func holdToCPU(t *testing.T, b compute.Backend, net *compute.Network, slots, size int) {
	t.Helper()
	shown, order := size+3, count(slots)
	slices.Reverse(order)
	vectors, numbers := randomVectors(net, slots), randomNumbers(rand.New(rand.NewPCG(1, 2)), size, shown)
	labelled := computetest.Examples(net, shown, 7)
	gpu, reference := newPool(t, b, net, labelled, vectors...), newPool(t, cpu.New(1), net, labelled, vectors...)
	for _, examples := range []compute.Examples{labelled, computetest.Regression(net, shown, 7)} {
		for _, pool := range []compute.Pool{gpu, reference} {
			check(t, pool.Show(examples))
			check(t, pool.Select(numbers))
		}
		got, want := score(t, gpu, net, size, order...), score(t, reference, net, size, order...)
		requireClose(t, fmt.Sprintf("%v on %v: output", net, net.Input), got.outputs, want.outputs)
		requireClose(t, fmt.Sprintf("%v on %v: loss", net, net.Input), got.losses, want.losses)
	}
}

// randomTable returns a multilayer perceptron for a table with any number of columns and outputs.
func randomTable(seed uint64) *compute.Network {
	rng := rand.New(rand.NewPCG(seed, 8))
	var layers []string
	for range rng.IntN(4) {
		activation := []string{"tanh", "sigmoid", "relu", "prelu", "prelu, tanh", "sigmoid, prelu"}[rng.IntN(6)]
		layers = append(layers, fmt.Sprint("dense ", 1+rng.IntN(130)), activation)
	}
	outputs := []int{1, 2, 16, 17, 47, 300}[rng.IntN(6)]
	layers = append(layers, fmt.Sprint("dense ", outputs), []string{"", "", "tanh", "sigmoid"}[rng.IntN(4)])
	net, err := compute.Parse(strings.Join(layers, ","), shapeOf(1+rng.IntN(70), 1, 1))
	if err != nil {
		panic(err)
	}
	return net
}

func TestVariedNetworksAgreeWithTheCPU(t *testing.T) { onEachArchitecture(t, testVariedNetworks) }

func testVariedNetworks(t *testing.T, b *backend) {
	first, networks := 1000*b.Major, 24
	if fullSize() {
		first, networks = 9000, 300 // on the stand-in, FP16's rounding keeps all of these within the tolerance
	}
	for seed := first; seed < first+networks; seed++ {
		draw := computetest.Varied
		if seed%4 == 0 {
			draw = randomTable
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			holdToCPU(t, b, draw(uint64(seed)), 1+seed%3, []int{1, 5, 16, 17, 70}[seed%5])
		})
	}
}

func TestUnusualShapesAgreeWithTheCPU(t *testing.T) { onEachArchitecture(t, testUnusualShapes) }

func testUnusualShapes(t *testing.T, b *backend) {
	for layers, input := range map[string]compute.Shape{
		"tanh, sigmoid, maxpool 2, tanh, prelu":                               shapeOf(2, 5, 7),
		"conv 3x3 6, tanh, maxpool 2, prelu, conv 2x2 5, maxpool 2, sigmoid":  shapeOf(1, 13, 8),
		"conv 3x3 6, prelu, sigmoid, maxpool 3, dense 3":                      shapeOf(3, 8, 11),
		"conv 3x3 9 stride 2 pad 1, conv 3x3 32 stride 2 pad 2, dense 2":      shapeOf(37, 6, 9),
		"conv 1x1 3, conv 2x2 18 stride 5, maxpool 2, dense 2":                shapeOf(1, 12, 23),
		"conv 1x1 3, conv 9x9 4 stride 2 pad 8":                               shapeOf(1, 3, 4),
		"conv 1x1 3, conv 3x3 4 stride 256 pad 1, tanh":                       shapeOf(1, 3, 4),
		"conv 256 2 stride 100 pad 255, conv 1 3 stride 2, dense 2":           shapeOf(1, 1, 300),
		"conv 1 2, conv 256 3 stride 9 pad 20":                                shapeOf(1, 1, 240),
		"conv 5 20 pad 2, maxpool 2, conv 3 32 pad 1, conv 5 32, dense 2":     shapeOf(3, 1, 21),
		"maxpool 3, conv 4 7, sigmoid":                                        shapeOf(18, 1, 14),
		"conv 3 4, conv 3x3 32 pad 2, tanh, conv 3x3 32 stride 3 pad 1, relu": shapeOf(2, 1, 9),
		"conv 1x1 4, conv 3x3 32 pad 1, conv 2x2 3 stride 2 pad 1":            shapeOf(2, 9, 1),
		"dense 5, tanh, dense 1000":                                           shapeOf(1, 1, 1),
	} {
		t.Run(layers, func(t *testing.T) { holdToCPU(t, b, must(compute.Parse(layers, input))(t), 2, 35) })
	}
}

func TestACurveFollowsAWideLayerOnlyWhereThatPays(t *testing.T) {
	net := must(compute.Parse("conv 1x1 20, tanh, conv 3x3 64 pad 1, sigmoid, maxpool 2, conv 3x3 32 stride 2 pad 1, "+
		"dense 64, tanh, dense 3", shapeOf(1, 7, 8)))(t)
	b := openHopper(t)
	p := must(b.newPool(net, 1, 0))(t)
	defer p.Close()
	var got []method
	for _, s := range p.stages {
		got = append(got, s.method)
	}
	if want := []method{streamed, wide, poolOnly, tiled, tiled, tiled}; !slices.Equal(got, want) {
		t.Errorf("the methods are %v, want %v", got, want)
	}
	holdToCPU(t, b, net, 2, 19)
	holdToCPU(t, b, must(compute.Parse("dense 512, relu, dense 32, tanh, dense 2", shapeOf(3, 1, 1)))(t), 2, 19)
}

func TestCurvesAreAccurateAndSaturateBeyondFP16(t *testing.T) {
	inputs := []float32{0, 0.0009765625, -0.25, 1, -3, 9, -20, 100, 60000, -60000}
	for name, curve := range map[string]func(float64) float64{
		"tanh":    math.Tanh,
		"sigmoid": func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
	} {
		net := must(compute.Parse("dense 1, "+name, shapeOf(1, 1, 1)))(t)
		pool := newPool(t, openGPU(t), net, compute.Examples{Inputs: inputs}, []float32{2, 0})
		outputs := make([]float32, len(inputs))
		check(t, pool.Outputs(t.Context(), []int{0}, outputs))
		for i, x := range inputs {
			if want := curve(2 * float64(x)); !(math.Abs(float64(outputs[i])-want) <= 3e-7) {
				t.Errorf("%s(%g) is %g, want %g", name, 2*x, outputs[i], want)
			}
		}
	}
}

func TestACurveHidesNoOverflow(t *testing.T) { onEachArchitecture(t, testCurvedOverflow) }

func testCurvedOverflow(t *testing.T, b *backend) {
	for _, layers := range []string{
		"conv 1x1 1, prelu, tanh, maxpool 2, dense 1",
		"conv 1x1 1, prelu, maxpool 3, sigmoid, dense 1",
		"dense 1, prelu, sigmoid, dense 1",
	} {
		net := must(compute.Parse(layers, shapeOf(1, 4, 4)))(t)
		shown := compute.Examples{Inputs: slices.Repeat([]float32{-8}, 16), Targets: []float32{1}}
		sound := slices.Repeat([]float32{0.5}, net.Parameters)
		weight, bias, slope := slices.Clone(sound), slices.Clone(sound), slices.Clone(sound)
		weight[0] = 1e6
		bias[net.Layers[0].Biases.Offset] = float32(math.Inf(1))
		slope[net.Layers[1].Weights.Offset] = -3e38
		got := score(t, newPool(t, b, net, shown, sound, weight, bias, slope), net, 1, count(4)...)
		for slot, loss := range got.losses {
			if math.IsNaN(loss) != (slot > 0) {
				t.Errorf("%s: slot %d has the loss %g", layers, slot, loss)
			}
		}
	}
}

func TestARegressionsOutputsAndTargetsMayExceedFP16(t *testing.T) {
	net := must(compute.Parse("dense 2", shapeOf(1, 1, 1)))(t)
	shown := compute.Examples{Inputs: []float32{1024}, Targets: []float32{1<<20 + 4, 0.5}}
	got := score(t, newPool(t, openGPU(t), net, shown, []float32{1024, 0, 1, 0}, []float32{0, 0, 0, 0x1p100}),
		net, 1, 0, 1)
	if want := []float64{(3*3 + 0.5*0.5) / 2, 0x1p199}; !slices.Equal(got.losses, want) {
		t.Errorf("the losses are %v, want %v", got.losses, want)
	}
}

func TestTheLastOfManyClassesIsScored(t *testing.T) {
	net := must(compute.Parse(fmt.Sprint("dense ", compute.MaxUnits), shapeOf(1, 1, 1)))(t)
	vector := make([]float32, net.Parameters)
	vector[len(vector)-1] = 40
	shown := compute.Examples{Inputs: []float32{0, 0}, Labels: []int32{compute.MaxUnits - 1, 255}}
	if got := score(t, newPool(t, openGPU(t), net, shown, vector), net, 2, 0); math.Abs(got.losses[0]-20) > 1e-5 {
		t.Errorf("the loss is %g, want the mean of 0 and 40", got.losses[0])
	}
}

func TestATeamScoresARegressionAsOneCardDoes(t *testing.T) {
	net := must(compute.Parse("conv 3 5 stride 2, tanh, conv 3 4 pad 1, maxpool 2, sigmoid, dense 3",
		shapeOf(2, 1, 13)))(t)
	shown, vectors := computetest.Regression(net, 300, 1), randomVectors(net, 2)
	one := newPool(t, openGPU(t), net, shown, vectors...)
	team := newPool(t, must(Teams(openCards(t, 3), 3))(t)[0], net, shown, vectors...)
	for _, size := range []int{300, 2*lossRun + 1, 5} {
		numbers := randomNumbers(rand.New(rand.NewPCG(1, 3)), size, 300)
		check(t, one.Select(numbers))
		check(t, team.Select(numbers))
		if !reflect.DeepEqual(score(t, team, net, size, 1, 0), score(t, one, net, size, 1, 0)) {
			t.Errorf("three cards score %d examples otherwise than one", size)
		}
	}
}
