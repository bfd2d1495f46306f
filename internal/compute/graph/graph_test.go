package graph_test

import (
	"math"
	"slices"
	"sync"
	"testing"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/graph"
)

type trial struct {
	net     *compute.Network
	Module  string
	Shape   [3]int
	Weights []float32
	compute.Examples
}

func newTrial(net *compute.Network, examples int, seed uint64) trial {
	return trial{
		net, net.Sequential(), [3]int{net.Input.Channels, net.Input.Height, net.Input.Width},
		computetest.Weights(net, seed), computetest.Examples(net, examples, seed),
	}
}

func parse(t testing.TB, text string, input compute.Shape) *compute.Network {
	t.Helper()
	net, err := compute.Parse(text, input)
	if err != nil {
		t.Fatal(err)
	}
	return net
}

// gradient runs the graph twice, so that anything left over from a first batch shows.
func (c trial) gradient(t testing.TB) []float32 {
	gradient := make([]float32, c.net.Parameters)
	room := len(c.Inputs)/c.net.Input.Size() + len(c.net.Layers)%2 // half of the graphs are not filled
	g, err := graph.New(c.net, room)
	if err == nil {
		err = g.Gradient(computetest.Weights(c.net, 999), computetest.Examples(c.net, room, 999), gradient)
	}
	if err == nil {
		err = g.Gradient(c.Weights, c.Examples, gradient)
	}
	if err != nil {
		t.Errorf("%v: %v", c.net, err)
	}
	return gradient
}

func (c trial) loss(t *testing.T, weights []float32) float64 {
	outputs, err := graph.Outputs(c.net, weights, c.Inputs)
	if err != nil {
		t.Fatal(err)
	}
	classes, total := c.net.Output.Size(), 0.0
	for i, label := range c.Labels {
		sum := 0.0
		for _, logit := range outputs[i*classes:][:classes] {
			sum += math.Exp(float64(logit))
		}
		total += math.Log(sum) - float64(outputs[i*classes+int(label)])
	}
	return total
}

func relativeError(got, want []float32) float64 {
	worst, scale := 0.0, 1e-3
	for i := range want {
		worst, scale = max(worst, math.Abs(float64(got[i]-want[i]))), max(scale, math.Abs(float64(want[i])))
	}
	return worst / scale
}

func TestOutputsAndGradientsAgreeWithPyTorch(t *testing.T) {
	// Blank images and zero biases make ties in every window and put every PReLU at its kink.
	blank := newTrial(parse(t, "small", compute.Shape{Channels: 1, Height: 28, Width: 28}), 3, 0)
	clear(blank.Inputs[:1200])
	for _, layer := range blank.net.Layers {
		clear(layer.Biases.Of(blank.Weights))
	}
	trials := []trial{blank}
	for _, text := range []string{
		"dense 1, dense 1, prelu, dense 2",
		"relu, prelu, relu, conv 1 1, conv 3 1 pad 2, dense 3",
	} {
		net := parse(t, text, compute.Shape{Channels: 1, Height: 1, Width: 1})
		trials = append(trials, newTrial(net, 1, 1), newTrial(net, 2, 2))
	}
	for seed := range uint64(60) {
		trials = append(trials, newTrial(computetest.Random(seed), []int{1, 2, 5, 19}[seed%4], seed))
	}
	for seed := range uint64(120) {
		c := newTrial(computetest.Varied(seed), []int{1, 2, 5, 19}[seed%4], seed)
		if seed%3 == 0 {
			c.Examples = computetest.Regression(c.net, len(c.Labels), seed)
		}
		trials = append(trials, c)
	}
	var torch []struct{ Outputs, Gradient []float32 }
	computetest.Torch(t, "testdata/differentiate.py", trials, &torch)
	for i, c := range trials {
		outputs, err := graph.Outputs(c.net, c.Weights, c.Inputs)
		if err != nil {
			t.Fatalf("%v: %v", c.net, err)
		}
		if e := relativeError(outputs, torch[i].Outputs); !(e < 1e-5) {
			t.Errorf("%v on %v: the outputs are off by %g", c.net, c.Shape, e)
		}
		if e := relativeError(c.gradient(t), torch[i].Gradient); !(e < 1e-4) {
			t.Errorf("%v on %v: the gradient is off by %g", c.net, c.Shape, e)
		}
	}
}

func TestTheGradientIsTheSlopeOfTheLoss(t *testing.T) {
	for seed := range uint64(30) {
		c := newTrial(computetest.Random(seed), 4, seed)
		gradient, squared := c.gradient(t), 0.0
		for _, g := range gradient {
			squared += float64(g * g)
		}
		const rise = 4e-4
		lossAt := func(step float64) float64 {
			moved := slices.Clone(c.Weights)
			for i, g := range gradient {
				moved[i] += float32(step/squared) * g
			}
			return c.loss(t, moved)
		}
		if slope := (lossAt(rise) - lossAt(-rise)) / (2 * rise); !(math.Abs(slope-1) < 0.03) {
			t.Errorf("%v: the loss rises %g times as fast as its gradient says", c.net, slope)
		}
	}
}

// Gorgonia recycles shapes and nodes through pools that all graphs share.
func TestConcurrentGraphsDoNotDisturbEachOther(t *testing.T) {
	var group sync.WaitGroup
	for seed := range uint64(8) {
		c := newTrial(computetest.Random(seed), 1+int(seed)/2, seed)
		alone := c.gradient(t)
		group.Go(func() {
			for range 10 {
				if !slices.Equal(c.gradient(t), alone) {
					t.Errorf("%v: the gradient changed", c.net)
				}
			}
		})
	}
	group.Wait()
}

func TestOutputsThatAreImagesKeepTheirLayout(t *testing.T) {
	net := parse(t, "conv 1x1 2, maxpool 2", compute.Shape{Channels: 1, Height: 2, Width: 5})
	outputs, err := graph.Outputs(net, []float32{1, -1, 0, 100}, []float32{
		1, 2, 3, 4, 99, 5, 6, 7, 8, 99,
		10, 20, 30, 40, 99, 50, 60, 70, 80, 99,
	})
	if want := []float32{6, 8, 99, 97, 60, 80, 90, 70}; err != nil || !slices.Equal(outputs, want) {
		t.Errorf("got %v, %v, want %v", outputs, err, want)
	}
	if _, err := graph.New(net, 1); err == nil {
		t.Error("a network without classes got a loss")
	}
}
