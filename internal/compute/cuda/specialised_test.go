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
)

func openHopper(t *testing.T) *backend {
	t.Helper()
	b := openGPU(t)
	if b.image != hopperImage {
		t.Skip("needs compute capability 9.0")
	}
	return b
}

// randomWide returns a network whose layers suit first.cu and hopper.cu, in pictures that their patches do not fit.
func randomWide(seed uint64) *compute.Network {
	rng := rand.New(rand.NewPCG(seed, 7))
	pick := func(options ...string) string { return options[rng.IntN(len(options))] }
	for {
		layers := []string{pick("conv 3x3 20", "conv 5x5 7 pad 2", "conv 1x1 40")}
		// Every 18 seeds meet each window with each width.
		window := []string{"3x3 %d", "3x3 %d pad 1", "3x3 %d pad 2", "5x5 %d", "5x5 %d pad 2", "5x5 %d pad 4"}[seed%6]
		layers = append(layers, pick("prelu", "relu", "prelu, maxpool 2", "maxpool 2, prelu"))
		layers = append(layers, "conv "+fmt.Sprintf(window, []int{90, 64, 128}[seed/6%3]))
		layers = append(layers, pick("prelu", "prelu, maxpool 2, prelu"), pick("dense 30", "dense 64", "dense 120"))
		input := compute.Shape{Channels: 1, Height: 3 + rng.IntN(9), Width: 3 + rng.IntN(9)}
		if net, err := compute.Parse(strings.Join(layers, ",")+", prelu, dense 5", input); err == nil {
			return net
		}
	}
}

func TestEveryWideKernelAgreesWithTheGraph(t *testing.T) {
	b, networks := openHopper(t), 18
	if fullSize() {
		networks = 200
	}
	untried := slices.Clone(wideKernelNames)
	for seed := range networks {
		net := randomWide(uint64(seed))
		compiled := compile(net)
		compiled.specialise(true)
		for _, s := range compiled.stages {
			if s.method == wide {
				untried = slices.DeleteFunc(untried, func(name string) bool { return name == s.wideKernel() })
			}
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) { holdToGraph(t, b, net, 1+seed%2, []int{3, 17}[seed/2%2]) })
	}
	if len(untried) > 0 {
		t.Errorf("no network used %v", untried)
	}
}

func TestTheNamedNetworksUseTheFastKernels(t *testing.T) {
	for name, want := range map[string][]method{
		"paper": {streamed, wide, wide, wide, wide, tiled},
		"small": {streamed, wide, wide, tiled},
	} {
		compiled := compile(must(compute.Parse(name, digits))(t))
		compiled.specialise(true)
		for i, s := range compiled.stages {
			if s.method != want[i] {
				t.Errorf("stage %d of %s has method %d, want %d", i, name, s.method, want[i])
			}
		}
	}
}

func TestPatchShapesAndBatchesChangeNoResult(t *testing.T) {
	const slots, examples = 2, 70
	net := must(compute.Parse("conv 2x2 18, conv 3x3 128 pad 1, prelu, maxpool 2, dense 128, relu, dense 4",
		compute.Shape{Channels: 1, Height: 5, Width: 4}))(t)
	p := newPool(t, openHopper(t), net, computetest.Examples(net, examples, 1), randomVectors(net, slots)...).(*pool)
	want := score(t, p, net, examples, count(slots)...)
	convolutions, denses := convolutionPatches, densePatches
	defer func() { convolutionPatches, densePatches = convolutions, denses }()
	for i := range convolutions {
		convolutionPatches, densePatches = convolutions[i:][:1], denses[i%len(denses):][:1]
		p.selection.plan, p.selection.workspace.unfolded = p.layOut(1+i%2, 2+i, examples), batchOf{}
		if !reflect.DeepEqual(score(t, p, net, examples, count(slots)...), want) {
			t.Errorf("the shapes %v and %v give other results", convolutionPatches, densePatches)
		}
	}
}

func TestTheStreamedFirstLayerEqualsTheTiledOne(t *testing.T) {
	onEachArchitecture(t, testStreamedFirst)
}

func testStreamedFirst(t *testing.T, b *backend) {
	firstStages := []string{
		"conv 3x3 20", "conv 4x4 5 pad 2, prelu, maxpool 2, prelu", "conv 2x2 33, maxpool 2",
		"conv 3x3 20 stride 2, tanh", "conv 2x2 5, sigmoid, maxpool 2",
	}
	for _, first := range firstStages {
		net := must(compute.Parse(first+", dense 3", compute.Shape{Channels: 2, Height: 7, Width: 8}))(t)
		p := newPool(t, b, net, computetest.Examples(net, 19, 1), randomVectors(net, 3)...).(*pool)
		if p.stages[0].method != streamed {
			t.Fatalf("%s is not streamed", first)
		}
		want := score(t, p, net, 19, 2, 0, 1)
		p.stages[0].method = tiled
		p.selection.tilings = p.chooseTilings(p.selection.plan, p.stream.SharedBytes)
		if !reflect.DeepEqual(score(t, p, net, 19, 2, 0, 1), want) {
			t.Errorf("%s: the two kernels differ", first)
		}
	}
}

func TestOverflowInAWideLayerSpoilsItsOwnSlotOnly(t *testing.T) {
	net := must(compute.Parse("conv 1x1 1, conv 3x3 32 pad 1, relu, maxpool 2, dense 32, relu, dense 2",
		compute.Shape{Channels: 1, Height: 4, Width: 4}))(t)
	shown := compute.Examples{Inputs: slices.Repeat([]float32{0.5}, 16), Labels: []int32{1}}
	shown.Inputs[0] = 100
	sound := slices.Repeat([]float32{0.1}, net.Parameters)
	vectors := [][]float32{sound}
	for _, layer := range []compute.Layer{net.Layers[1], net.Layers[4]} {
		for _, value := range []float32{-1e6, float32(math.NaN()), float32(math.Inf(-1))} {
			weight, bias := slices.Clone(sound), slices.Clone(sound)
			weight[layer.Weights.Offset], bias[layer.Biases.Offset] = value, value*1e38
			vectors = append(vectors, weight, bias)
		}
	}
	got := score(t, newPool(t, openHopper(t), net, shown, vectors...), net, 1, count(len(vectors))...)
	for slot, loss := range got.losses {
		if math.IsNaN(loss) != (slot > 0) {
			t.Errorf("slot %d has the loss %g", slot, loss)
		}
	}
}
