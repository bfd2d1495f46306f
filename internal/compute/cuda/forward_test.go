package cuda

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/cpu"
	"msnsweep/internal/compute/graph"
	"msnsweep/problems"
)

func randomVectors(net *compute.Network, slots int) [][]float32 {
	vectors := make([][]float32, slots)
	for slot := range vectors {
		vectors[slot] = computetest.Weights(net, uint64(slot))
	}
	return vectors
}

func meanCrossEntropy(outputs []float32, labels []int32) float64 {
	total, logits := 0.0, make([]float64, len(outputs)/len(labels))
	for i, label := range labels {
		for k := range logits {
			logits[k] = float64(outputs[i*len(logits)+k])
		}
		total += floats.LogSumExp(logits) - logits[label]
	}
	return total / float64(len(labels))
}

// holdToGraph scores the slots in reverse, so that a slot is not its place in the batch.
func holdToGraph(t *testing.T, b *backend, net *compute.Network, slots, examples int) {
	t.Helper()
	vectors, shown, order := randomVectors(net, slots), computetest.Examples(net, examples, 7), count(slots)
	slices.Reverse(order)
	got := score(t, newPool(t, b, net, shown, vectors...), net, examples, order...)
	for i, slot := range order {
		want := must(graph.Outputs(net, vectors[slot], shown.Inputs))(t)
		outputs := got.outputs[i*len(want):][:len(want)]
		requireClose(t, fmt.Sprintf("slot %d: output", slot), outputs, want)
		if loss := meanCrossEntropy(outputs, shown.Labels); !(math.Abs(got.losses[i]-loss) <= 1e-5*max(1, loss)) {
			t.Fatalf("slot %d: loss %g, but its outputs give %g", slot, got.losses[i], loss)
		}
	}
}

func TestRandomNetworksAgreeWithTheGraph(t *testing.T) { onEachArchitecture(t, testRandomNetworks) }

func testRandomNetworks(t *testing.T, b *backend) {
	first, networks := 1000*b.Major, 25
	if fullSize() {
		first, networks = 9000, 300 // on the stand-in, FP16's rounding keeps all of these within the tolerance
	}
	for seed := first; seed < first+networks; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			holdToGraph(t, b, computetest.Random(uint64(seed)), 1+seed%3, []int{1, 5, 16, 17, 70}[seed%5])
		})
	}
}

func TestNamedNetworksAgreeWithTheGraph(t *testing.T) {
	b := openGPU(t)
	holdToGraph(t, b, must(compute.Parse("small", digits))(t), 5, 20)
	holdToGraph(t, b, must(compute.Parse("paper", digits))(t), 1, 2)
}

func TestFunctionNetworksAgreeWithTheGraph(t *testing.T) {
	b := openGPU(t)
	for _, dim := range []int{1, 2, 40, 300} {
		holdToGraph(t, b, must(problems.DecoderNetwork(dim, 128))(t), 7, 1)
	}
	holdToGraph(t, b, must(problems.DecoderNetwork(2, 3))(t), maxSlots+3, 1)
}

func TestUnusualLayerListsAgreeWithTheGraph(t *testing.T) { onEachArchitecture(t, testUnusualLayers) }

func testUnusualLayers(t *testing.T, b *backend) {
	for _, layers := range []string{
		"prelu",
		"relu, prelu, prelu, maxpool 2, maxpool 1, maxpool 2, dense 3",
		"conv 3x3 17",
		"conv 3x3 5, prelu, maxpool 2, prelu",
		"conv 4x4 3 pad 3, conv 2x2 3 pad 1, maxpool 3",
		"conv 1x1 2, conv 11x11 20 pad 1, relu, prelu, dense 40",
		"conv 12x12 4, conv 1x1 3",
		"maxpool 12, conv 3x3 4 pad 2, maxpool 2, dense 16, relu",
		"dense 1",
	} {
		t.Run(layers, func(t *testing.T) {
			holdToGraph(t, b, must(compute.Parse(layers, compute.Shape{Channels: 2, Height: 12, Width: 13}))(t), 2, 19)
		})
	}
}

// At a study's real size blocks race each other and batches split, as they cannot on the stand-in.
func TestWholePoolsAgreeWithTheCPUAndRepeat(t *testing.T) {
	slots, examples, names := 3, 70, []string{"small"}
	if fullSize() {
		slots, examples, names = 50, 2000, []string{"small", "paper"}
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			net := must(compute.Parse(name, digits))(t)
			vectors, shown := randomVectors(net, slots), computetest.Examples(net, examples, 1)
			pool := newPool(t, openGPU(t), net, shown, vectors...)
			got := score(t, pool, net, examples, count(slots)...)
			if !reflect.DeepEqual(got, score(t, pool, net, examples, count(slots)...)) {
				t.Error("a second pass gave other results")
			}
			for _, slot := range []int{0, slots / 2, slots - 1} {
				want := score(t, newPool(t, cpu.New(8), net, shown, vectors[slot]), net, examples, 0)
				requireClose(t, "output", got.outputs[slot*len(want.outputs):], want.outputs)
				requireClose(t, "loss", got.losses[slot:], want.losses)
			}
		})
	}
}

func TestResultsDependOnNeitherBatchesNorTilings(t *testing.T) { onEachArchitecture(t, testTilings) }

func testTilings(t *testing.T, b *backend) {
	for layers, input := range map[string]compute.Shape{
		"conv 2x2 18, prelu, conv 3x3 40 pad 1, maxpool 2, relu, dense 20, dense 4": shapeOf(1, 7, 6),
		"conv 1x1 3, conv 4x4 20 stride 2 pad 1, tanh, maxpool 2, dense 4":          shapeOf(1, 5, 9),
		"conv 2 18 stride 2, conv 5 20 stride 3 pad 2, sigmoid, conv 2 3":           shapeOf(1, 1, 29),
	} {
		requireTilingsAgree(t, b, must(compute.Parse(layers, input))(t))
	}
}

func requireTilingsAgree(t *testing.T, b *backend, net *compute.Network) {
	const slots, examples = 3, 37
	p := newPool(t, b, net, computetest.Examples(net, examples, 1), randomVectors(net, slots)...).(*pool)
	want := score(t, p, net, examples, count(slots)...)
	candidates, tried := slices.Collect(tilings(maxWarps, 3)), 0
	for i, candidate := range candidates {
		if !fullSize() && i%17 != b.Major {
			continue
		}
		p.selection.plan, p.selection.workspace.unfolded = p.layOut(1+tried%3, 1+tried/3%3, examples), batchOf{}
		for k, s := range p.stages {
			if _, grid := candidate.describe(s.geometry(slots, 1, k == 0)); grid.Shared <= p.stream.SharedBytes {
				p.selection.tilings[k] = candidate
			}
		}
		tried++
		if !reflect.DeepEqual(score(t, p, net, examples, count(slots)...), want) {
			t.Fatalf("%v: batches of %d slots and %d groups with tilings %v give other results",
				net, p.selection.plan.slots, p.selection.plan.groups, p.selection.tilings)
		}
	}
}

// The tilings of a full study take more shared memory and longer rounds than a few examples would choose.
func TestAStudysTilingsChangeNoResult(t *testing.T) {
	for _, name := range []string{"small", "paper"} {
		net := must(compute.Parse(name, digits))(t)
		p := newPool(t, openGPU(t), net, computetest.Examples(net, 2, 1), randomVectors(net, 1)...).(*pool)
		want, got := make([]float32, 2*net.Output.Size()), make([]float32, 2*net.Output.Size())
		check(t, p.Outputs(t.Context(), []int{0}, want))
		p.selection.tilings = p.chooseTilings(p.fit(51, 2000, maxWorkspace), p.stream.SharedBytes)
		check(t, p.Outputs(t.Context(), []int{0}, got))
		if !slices.Equal(got, want) {
			t.Errorf("%s with tilings %v gives %v, want %v", name, p.selection.tilings, got, want)
		}
	}
}

func TestOverflowAndNaNSpoilTheirOwnSlotOnly(t *testing.T) { onEachArchitecture(t, testOverflow) }

func testOverflow(t *testing.T, b *backend) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for _, layers := range []string{
		"conv 1x1 1, conv 1x1 1, relu, maxpool 2, dense 2",
		"conv 1x1 1, maxpool 3, relu, dense 20",
	} {
		net := must(compute.Parse(layers, compute.Shape{Channels: 1, Height: 4, Width: 4}))(t)
		// Only the first pixel is large, so a pooling or ReLU that drops NaN would hide the damage.
		shown := compute.Examples{Inputs: slices.Repeat([]float32{0.5}, 16), Labels: []int32{1}}
		shown.Inputs[0] = 100
		sound := slices.Repeat([]float32{0.5}, net.Parameters)
		vectors := [][]float32{sound}
		for _, first := range [][]float32{{1000}, {-1000}, {-1e6}, {nan}, {inf}, {1, -inf}, {1, nan}} {
			vectors = append(vectors, slices.Concat(first, sound[len(first):]))
		}
		got := score(t, newPool(t, b, net, shown, vectors...), net, 1, count(len(vectors))...)
		requireClose(t, "output", got.outputs, must(graph.Outputs(net, sound, shown.Inputs))(t))
		for slot := 1; slot < len(vectors); slot++ {
			loss, output := got.losses[slot], got.outputs[slot*net.Output.Size()]
			if !math.IsNaN(loss) || !math.IsNaN(float64(output)) {
				t.Errorf("%s from %v: loss %g and output %g, want NaN", layers, vectors[slot][:2], loss, output)
			}
		}
	}
}

func TestTheLastLayerKeepsFP32(t *testing.T) {
	net := must(compute.Parse("dense 2", compute.Shape{Channels: 1, Height: 1, Width: 1}))(t)
	shown := compute.Examples{Inputs: []float32{1024}, Labels: []int32{1}}
	got := score(t, newPool(t, openGPU(t), net, shown, []float32{1024, 0, 1, 420.9687}), net, 1, 0)
	if math.Abs(float64(got.outputs[1])-420.9687) > 1e-4 || got.outputs[0] != 1<<20+1 ||
		math.Abs(got.losses[0]-1048156) > 1 {
		t.Errorf("got %v", got)
	}
}

func TestPoolsThatShareTheWorkspaceKeepTheirOwnExamples(t *testing.T) {
	b, net := openGPU(t), computetest.Random(3)
	b.memory.margin = 0 // no workspace is then small enough to be private
	weights := computetest.Weights(net, 0)
	first, second := computetest.Examples(net, 4, 1), computetest.Examples(net, 4, 2)
	one, other := newPool(t, b, net, first, weights), newPool(t, b, net, second, weights)
	wantFirst, wantSecond := score(t, one, net, 4, 0), score(t, other, net, 4, 0)
	if reflect.DeepEqual(wantFirst, wantSecond) || !reflect.DeepEqual(score(t, one, net, 4, 0), wantFirst) {
		t.Error("a pool saw another's examples")
	}
	check(t, one.Show(second))
	if !reflect.DeepEqual(score(t, one, net, 4, 0), wantSecond) {
		t.Error("a pool saw its old examples")
	}
}

func TestBadCallsAreRefusedBeforeAnyKernelRuns(t *testing.T) {
	net := must(problems.DecoderNetwork(2, 4))(t)
	pool, ctx, losses := must(openGPU(t).NewPool(net, 2, 0))(t), t.Context(), make([]float64, 1)
	wantError(t, pool.Losses(ctx, []int{0}, losses), "no examples")
	wantError(t, pool.Show(compute.Examples{Inputs: make([]float32, 3)}), "examples of 2")
	wantError(t, pool.Show(compute.Examples{Inputs: make([]float32, 2), Labels: []int32{2}}), "label 2")
	wantError(t, pool.Show(compute.Examples{Inputs: []float32{512, -70000}}), "input -70000, beyond FP16's 65504")
	check(t, pool.Show(compute.Examples{Inputs: []float32{512, -65504}}))
	wantError(t, pool.Losses(ctx, []int{0}, losses), "labels")
	wantError(t, pool.Outputs(ctx, []int{2}, make([]float32, 2)), "slot 2")
	wantError(t, pool.Distances(0, []int{-1}, losses), "slot -1")
	wantError(t, pool.Write(0, make([]float32, 1)), "1 weights")

	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	if err := pool.Outputs(cancelled, []int{0}, make([]float32, 2)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v from a cancelled call", err)
	}
	check(t, pool.Close())
	check(t, pool.Close())
	wantError(t, pool.Read(0, make([]float32, net.Parameters)), "slot 0")
}
