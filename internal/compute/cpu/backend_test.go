package cpu_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/cpu"
	"msnsweep/internal/compute/graph"
)

var digit = compute.Shape{Channels: 1, Height: 28, Width: 28}

func vector(size int) compute.Shape { return compute.Shape{Channels: size, Height: 1, Width: 1} }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t testing.TB, layers string, input compute.Shape) *compute.Network {
	t.Helper()
	net, err := compute.Parse(layers, input)
	must(t, err)
	return net
}

// A trial is a pool of seeded weights that has been shown seeded examples.
type trial struct {
	compute.Pool
	net      *compute.Network
	examples compute.Examples
}

func newTrial(t testing.TB, net *compute.Network, slots, examples, cores int) trial {
	t.Helper()
	pool, err := cpu.New(cores).NewPool(net, slots, 0)
	must(t, err)
	c := trial{pool, net, computetest.Examples(net, examples, 1)}
	for slot := range slots {
		must(t, c.Write(slot, computetest.Weights(net, uint64(slot))))
	}
	must(t, c.Show(c.examples))
	return c
}

func (c trial) outputs(t testing.TB, slots ...int) []float32 {
	t.Helper()
	outputs := make([]float32, len(slots)*len(c.examples.Inputs)/c.net.Input.Size()*c.net.Output.Size())
	must(t, c.Outputs(t.Context(), slots, outputs))
	return outputs
}

func (c trial) losses(t testing.TB, slots ...int) []float64 {
	t.Helper()
	losses := make([]float64, len(slots))
	must(t, c.Losses(t.Context(), slots, losses))
	return losses
}

// checkAgainstGraph holds both twins to the gorgonia graph, relative to the largest output.
func checkAgainstGraph(t *testing.T, net *compute.Network, weights []float32, examples int) {
	c := newTrial(t, net, 1, examples, 2)
	must(t, c.Write(0, weights))
	want, err := graph.Outputs(net, weights, c.examples.Inputs)
	must(t, err)
	cpu.EachTwin(t, func(t *testing.T) {
		var worst, scale float64
		for i, got := range c.outputs(t, 0) {
			worst, scale = max(worst, math.Abs(float64(got-want[i]))), max(scale, math.Abs(float64(want[i])))
		}
		t.Logf("relative error %.2g", worst/scale)
		if !(worst <= 1e-4*scale) {
			t.Errorf("%v on %d inputs of %v: outputs of up to %g are off by %g", net, examples, net.Input, scale, worst)
		}
	})
}

func TestRandomNetworksAgreeWithTheGraph(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			net := computetest.Random(seed)
			if seed >= 120 {
				net = computetest.Varied(seed)
			}
			examples := []int{1, 3, 17, 70}[seed%4]
			if net.FLOP() > 1e6 {
				examples = min(examples, 3)
			}
			checkAgainstGraph(t, net, computetest.Weights(net, seed), examples)
		})
	}
}

func TestUnusualOrdersAgreeWithTheGraph(t *testing.T) {
	for _, layers := range []string{
		"prelu, maxpool 2, dense 3",
		"maxpool 2, maxpool 3, prelu, prelu, relu, dense 3",
		"conv 3x3 7, prelu, maxpool 3, prelu",
		"conv 2x2 4 pad 1, maxpool 5",
		"dense 4, prelu, prelu, dense 5, prelu",
		"conv 1x1 8, dense 13",
		"conv 5x5 7, prelu, maxpool 2",
		"conv 3x3 24 pad 1, conv 3x3 25 pad 1, prelu, maxpool 2, conv 5x5 19 pad 2, prelu, maxpool 2",
		"conv 3x3 24 pad 2, conv 5x5 25 pad 1, prelu, maxpool 3, conv 3x3 31 pad 2, maxpool 3, relu",
		"conv 1x1 20, conv 3x3 20, prelu, maxpool 4",
		"tanh, sigmoid, maxpool 2, conv 2x2 5 stride 4 pad 1, prelu, tanh",
		"conv 3x3 20 stride 2 pad 2, sigmoid, conv 3x3 20 pad 1, tanh, maxpool 2, prelu",
	} {
		for _, slope := range []float32{-0.7, 1.3} {
			t.Run(fmt.Sprint(layers, slope), func(t *testing.T) {
				net := parse(t, layers, compute.Shape{Channels: 1, Height: 13, Width: 17})
				weights := computetest.Weights(net, 1)
				for _, layer := range net.Layers {
					if layer.Kind == compute.PReLU {
						weights[layer.Weights.Offset] = slope
					}
				}
				checkAgainstGraph(t, net, weights, 18)
			})
		}
	}
}

func TestConvolutionsMayFollowADenseLayer(t *testing.T) {
	net, err := compute.New(vector(5), []compute.Layer{
		{Kind: compute.Dense, Units: 30}, {Kind: compute.MaxPool, Kernel: 1},
		{Kind: compute.Conv, Units: 30, Kernel: 5, Padding: 4}, {Kind: compute.Conv, Units: 3, Kernel: 2},
		{Kind: compute.PReLU}, {Kind: compute.MaxPool, Kernel: 2}, {Kind: compute.MaxPool, Kernel: 2},
	})
	must(t, err)
	checkAgainstGraph(t, net, computetest.Weights(net, 1), 35)
}

func TestNamedNetworksAgreeWithTheGraph(t *testing.T) {
	for name, examples := range map[string]int{"small": 70, "paper": 3} {
		t.Run(name, func(t *testing.T) {
			net := parse(t, name, digit)
			checkAgainstGraph(t, net, computetest.Weights(net, 1), examples)
		})
	}
}

func TestOneExampleAgreesWithTheGraph(t *testing.T) {
	for _, dim := range []int{1, 2, 3, 7, 8, 9, 16, 31, 1000} {
		t.Run(fmt.Sprint(dim), func(t *testing.T) {
			for _, hidden := range []string{
				"dense 128, relu", "dense 23, prelu", "dense 19, tanh", "dense 48, sigmoid",
			} {
				net := parse(t, fmt.Sprint(hidden, ", dense ", dim), vector(dim))
				checkAgainstGraph(t, net, computetest.Weights(net, 1), 1)
			}
		})
	}
}

func TestTheLossIsTheMeanCrossEntropy(t *testing.T) {
	for _, examples := range []int{1, 131} {
		c := newTrial(t, parse(t, "dense 9, prelu, dense 5", vector(6)), 3, examples, 1)
		for i, got := range c.losses(t, 2, 0) {
			want, logits := 0.0, c.outputs(t, 2-2*i)
			for example, label := range c.examples.Labels {
				sum := 0.0
				for _, logit := range logits[5*example:][:5] {
					sum += math.Exp(float64(logit))
				}
				want -= math.Log(math.Exp(float64(logits[5*example+int(label)]))/sum) / float64(examples)
			}
			if !(math.Abs(got-want) < 1e-12) {
				t.Errorf("%d examples: loss %v, want %v", examples, got, want)
			}
		}
	}
}

func TestResultsDependOnWeightsAndExamplesAlone(t *testing.T) {
	for _, layers := range []string{"small", "dense 60, tanh, dense 10"} {
		checkIndependence(t, parse(t, layers, digit))
	}
}

func checkIndependence(t *testing.T, net *compute.Network) {
	alone := newTrial(t, net, 3, 150, 1)
	wantLosses := slices.Concat(alone.losses(t, 2), alone.losses(t, 0), alone.losses(t, 1))
	wantOutputs := slices.Concat(alone.outputs(t, 1), alone.outputs(t, 2))
	for _, cores := range []int{1, 2, 7} {
		c := newTrial(t, net, 3, 150, cores)
		// Neither earlier examples nor earlier weights may leave a trace.
		must(t, c.Show(compute.Examples{Inputs: slices.Repeat([]float32{float32(math.NaN())}, 200*digit.Size())}))
		must(t, c.Write(2, computetest.Weights(net, 9)))
		must(t, c.Outputs(t.Context(), []int{2}, make([]float32, 2000)))
		must(t, c.Write(2, computetest.Weights(net, 2)))
		must(t, c.Show(c.examples))
		if got := c.losses(t, 2, 0, 1); !slices.Equal(got, wantLosses) {
			t.Errorf("%d cores: losses %v, want %v", cores, got, wantLosses)
		}
		if !slices.Equal(c.outputs(t, 1, 2), wantOutputs) {
			t.Errorf("%d cores: the outputs differ", cores)
		}
	}
}

func TestOverflowSurfacesInTheLoss(t *testing.T) {
	inf := float32(math.Inf(1))
	cpu.EachTwin(t, func(t *testing.T) {
		for _, layers := range []string{
			"conv 1x1 1, relu, maxpool 2, dense 2",
			"maxpool 3, relu, dense 2",
			"conv 5x5 10 pad 2, maxpool 2, conv 3x3 30 pad 2, relu, dense 2",
			"dense 5, relu, dense 2",
			"dense 5, tanh, dense 2",
			"conv 2x2 3 stride 2, sigmoid, dense 2",
		} {
			c := newTrial(t, parse(t, layers, compute.Shape{Channels: 1, Height: 6, Width: 6}), 1, 1, 1)
			for _, bad := range []float32{inf - inf, inf, -inf} {
				for i, good := range c.examples.Inputs {
					c.examples.Inputs[i] = bad
					must(t, c.Show(c.examples))
					if loss := c.losses(t, 0)[0]; loss < math.Inf(1) {
						t.Fatalf("%s: input %d is %v, and the loss %v", layers, i, bad, loss)
					}
					c.examples.Inputs[i] = good
				}
			}
		}
	})
}

// lateCancel is a context that is cancelled once it has been asked so many times.
type lateCancel struct {
	context.Context
	patience atomic.Int64
}

func (c *lateCancel) Err() error {
	if c.patience.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancellationIsHeardInsideABatch(t *testing.T) {
	c := newTrial(t, parse(t, "small", digit), 1, 16, 2)
	want := c.losses(t, 0)
	ctx := &lateCancel{Context: t.Context()}
	ctx.patience.Store(4)
	if err := c.Losses(ctx, []int{0}, make([]float64, 1)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	if got := c.losses(t, 0); !slices.Equal(got, want) {
		t.Errorf("after a cancellation the loss is %v, want %v", got, want)
	}
}

func TestWrongCallsAreRefused(t *testing.T) {
	net := parse(t, "dense 3", vector(2))
	pool, err := cpu.New(1).NewPool(net, 2, 0)
	must(t, err)
	refused := func(want string, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
	ctx, inputs := t.Context(), make([]float32, 4)
	refused("no examples", pool.Outputs(ctx, []int{0}, make([]float32, 6)))
	refused("whole number", pool.Show(compute.Examples{Inputs: inputs[:3]}))
	refused("1 labels for 2", pool.Show(compute.Examples{Inputs: inputs, Labels: []int32{0}}))
	refused("label 3", pool.Show(compute.Examples{Inputs: inputs, Labels: []int32{0, 3}}))
	must(t, pool.Show(compute.Examples{Inputs: inputs}))
	refused("labels", pool.Losses(ctx, []int{0}, make([]float64, 1)))
	refused("room for 5", pool.Outputs(ctx, []int{0}, make([]float32, 5)))
	refused("slot 2", pool.Outputs(ctx, []int{2}, make([]float32, 6)))
}

func TestSmallCallsDoNotAllocate(t *testing.T) {
	for _, examples := range []int{1, 20} {
		c := newTrial(t, parse(t, "dense 128, relu, dense 2", vector(2)), 2, examples, 4)
		ctx, slots, outputs, losses := t.Context(), []int{0, 1}, make([]float32, 4*examples), make([]float64, 2)
		if n := testing.AllocsPerRun(10, func() {
			must(t, c.Outputs(ctx, slots, outputs))
			must(t, c.Losses(ctx, slots, losses))
		}); n > 0 {
			t.Errorf("%d examples: %v allocations a step", examples, n)
		}
	}
}

func TestScratchIsWhatAPoolAllocates(t *testing.T) {
	net := parse(t, "paper", digit)
	pool, err := cpu.New(2).NewPool(net, 2, 0)
	must(t, err)
	examples := computetest.Examples(net, 16, 1)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(t, pool.Show(examples))
	must(t, pool.Losses(t.Context(), []int{0, 1}, make([]float64, 2)))
	runtime.ReadMemStats(&after)
	used, estimate := float64(after.TotalAlloc-before.TotalAlloc), float64(cpu.Scratch(net, 16, 2))
	if math.Abs(used/estimate-1) > 0.1 {
		t.Errorf("allocated %.0f bytes, estimated %.0f", used, estimate)
	}
}
