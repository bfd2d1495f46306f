package cpu_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/cpu"
	"msnsweep/internal/compute/graph"
)

// A lesson is a network with seeded weights and examples. Its exported fields are what PyTorch is told.
type lesson struct {
	net     *compute.Network
	count   int
	Module  string
	Shape   [3]int
	Weights []float32
	compute.Examples
}

// newLesson makes a regression of every third seed.
func newLesson(net *compute.Network, count int, seed uint64) lesson {
	examples := computetest.Examples(net, count, seed)
	if seed%3 == 2 {
		examples = computetest.Regression(net, count, seed)
	}
	shape := [3]int{net.Input.Channels, net.Input.Height, net.Input.Width}
	return lesson{net, count, net.Sequential(), shape, computetest.Weights(net, seed), examples}
}

func (l lesson) differentiator(t testing.TB, cores int) (*cpu.Differentiator, []int32) {
	d, err := cpu.NewDifferentiator(l.net, l.Examples, l.count, cores)
	must(t, err)
	numbers, err := compute.Selected(nil, l.count)
	must(t, err)
	return d, numbers
}

// gradient comes after one that overflows, so that anything left over from an earlier step shows.
func (l lesson) gradient(t testing.TB, cores int) []float32 {
	d, numbers := l.differentiator(t, cores)
	gradient := slices.Repeat([]float32{float32(math.NaN())}, l.net.Parameters)
	must(t, d.Gradient(t.Context(), slices.Clone(gradient), numbers, gradient))
	must(t, d.Gradient(t.Context(), l.Weights, numbers, gradient))
	return gradient
}

// expect holds each layer's gradient, on every kind of kernel, to that of the summed loss.
func (l lesson) expect(t *testing.T, summed []float32) {
	cpu.EachTwin(t, func(t *testing.T) {
		got := l.gradient(t, 2)
		floor := 0.01 * float64(max(slices.Max(summed), -slices.Min(summed)))
		for i, layer := range l.net.Layers {
			worst, scale := 0.0, floor+1e-6
			for j := layer.Weights.Offset; j < layer.Biases.End(); j++ {
				worst = max(worst, math.Abs(float64(got[j])*float64(l.count)-float64(summed[j])))
				scale = max(scale, math.Abs(float64(summed[j])))
			}
			if !(worst < 5e-4*scale) {
				t.Errorf("%v on %d of %v: layer %d is off by %g", l.net, l.count, l.net.Input, i+1, worst/scale)
			}
		}
	})
}

func randomLesson(seed uint64) lesson {
	net := computetest.Varied(seed)
	if seed%4 == 0 {
		net = computetest.Random(seed)
	}
	return newLesson(net, []int{1, 2, 16, 19, 37}[seed%5], seed)
}

// cornerLessons have the shapes that random networks seldom or never have.
func cornerLessons(t *testing.T) (lessons []lesson) {
	image := compute.Shape{Channels: 2, Height: 11, Width: 13}
	for i, c := range []struct {
		layers string
		input  compute.Shape
		count  int
	}{
		{"small", digit, 5},
		{"dense 150, tanh, dense 300, sigmoid, dense 130, prelu, dense 1", vector(1100), 70},
		{"dense 9, tanh, dense 3", vector(4), 600},
		{"conv 3 3, tanh, dense 2", image, 290},
		{"prelu, relu, maxpool 2, prelu, dense 3", image, 3},
		{"maxpool 2, tanh, sigmoid, conv 1 1, conv 3 2 pad 2, dense 3", image, 3},
		{"conv 3 24 pad 1, conv 3 30 pad 1, prelu, maxpool 2, conv 5 32 pad 4, maxpool 3, dense 4", image, 3},
		{"conv 3 4, tanh, conv 2 5 stride 5 pad 1, prelu, conv 1 3 stride 7, dense 2", image, 3},
		{"conv 1 260, tanh, conv 3 17, sigmoid, conv 5 19 pad 1, dense 2", image, 18},
		{"conv 1 3, prelu, conv 11 4, dense 2", image, 3},
		{"conv 3 2, maxpool 9", image, 3},
		{"conv 1 4, conv 3 3", compute.Shape{Channels: 2, Height: 3, Width: 3}, 3},
	} {
		lessons = append(lessons, newLesson(parse(t, c.layers, c.input), c.count, uint64(i+1)))
	}
	// Blank images and zero biases make ties in every window, and put every PReLU at its kink.
	for _, slope := range []float32{0.25, 0, -0.5} {
		blank := newLesson(parse(t, "conv 2 3, prelu, maxpool 2, conv 2 2, maxpool 2, relu, dense 3", image), 4, 0)
		clear(blank.Inputs[:400])
		clear(blank.net.Layers[0].Biases.Of(blank.Weights))
		blank.Weights[blank.net.Layers[1].Weights.Offset] = slope
		lessons = append(lessons, blank)
	}
	return lessons
}

func TestGradientsAgreeWithTheGraph(t *testing.T) {
	lessons := cornerLessons(t)
	for seed := range uint64(200) {
		lessons = append(lessons, randomLesson(seed))
	}
	for _, l := range lessons {
		g, err := graph.New(l.net, l.count)
		must(t, err)
		want := make([]float32, l.net.Parameters)
		must(t, g.Gradient(l.Weights, l.Examples, want))
		l.expect(t, want)
	}
}

func TestGradientsAgreeWithPyTorch(t *testing.T) {
	lessons := cornerLessons(t)
	for seed := range uint64(40) {
		lessons = append(lessons, randomLesson(1000+seed))
	}
	var torch []struct{ Gradient []float32 }
	computetest.Torch(t, "../graph/testdata/differentiate.py", lessons, &torch)
	for i, l := range lessons {
		l.expect(t, torch[i].Gradient)
	}
}

func TestAGradientDependsOnNeitherCoresNorVectorWidth(t *testing.T) {
	lessons := []lesson{
		newLesson(parse(t, "small", digit), 300, 0),
		newLesson(parse(t, "dense 300, tanh, dense 200, sigmoid, dense 7", vector(90)), 300, 2),
	}
	for seed := range uint64(12) {
		lessons = append(lessons, newLesson(computetest.Varied(seed), 150, seed))
	}
	for _, l := range lessons {
		want := l.gradient(t, 1)
		expectSame := func(t *testing.T, cores int) {
			if !slices.Equal(l.gradient(t, cores), want) {
				t.Errorf("%v: %d cores gave another gradient", l.net, cores)
			}
		}
		for _, cores := range []int{2, 5, 64} {
			expectSame(t, cores)
		}
		cpu.EachAssembly(t, func(t *testing.T) { expectSame(t, 3) })
	}
}

func TestAGradientTakesTheNumberedExamples(t *testing.T) {
	for seed := range uint64(3) {
		all := newLesson(computetest.Varied(seed), 30, seed)
		some, numbers := all, []int32{29, 3, 3, 0, 17}
		some.count, some.Examples = len(numbers), compute.Examples{}
		some.Gather(all.Examples, numbers, all.net.Input.Size())
		d, err := cpu.NewDifferentiator(all.net, all.Examples, len(numbers), 1)
		must(t, err)
		got := make([]float32, all.net.Parameters)
		must(t, d.Gradient(t.Context(), all.Weights, numbers, got))
		if !slices.Equal(got, some.gradient(t, 1)) {
			t.Errorf("%v: the gradient is not that of the examples %v", all.net, numbers)
		}
		for _, wrong := range [][]int32{nil, {1, 2}, {0, 1, 2, 3, 30}} {
			if d.Gradient(t.Context(), all.Weights, wrong, got) == nil {
				t.Errorf("the examples %v were accepted", wrong)
			}
		}
	}
}

func TestACancelledGradientSaysSoAndSpoilsNoOther(t *testing.T) {
	l := newLesson(parse(t, "small", digit), 40, 0)
	d, numbers := l.differentiator(t, 2)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	got := make([]float32, l.net.Parameters)
	if err := d.Gradient(ctx, l.Weights, numbers, got); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	must(t, d.Gradient(t.Context(), l.Weights, numbers, got))
	if !slices.Equal(got, l.gradient(t, 2)) {
		t.Error("the next gradient changed")
	}
}

func TestAGradientAllocatesNothing(t *testing.T) {
	for _, l := range cornerLessons(t) {
		d, numbers := l.differentiator(t, 2)
		gradient := make([]float32, l.net.Parameters)
		step := func() { must(t, d.Gradient(t.Context(), l.Weights, numbers, gradient)) }
		if allocations := testing.AllocsPerRun(20, step); allocations > 0 {
			t.Errorf("%v: %g allocations", l.net, allocations)
		}
	}
}

func TestGradientMemoryIsWhatTheLargestDifferentiatorHolds(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the first only ages what sync.Pools hold
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	networks := []string{"small", "paper", "dense 500, relu, dense 10", "conv 7 9 stride 2, conv 4 9, dense 2"}
	for _, layers := range networks {
		l, most := newLesson(parse(t, layers, digit), 256, 0), int64(0)
		for _, cores := range []int{1, 3, 5, 7, 64} {
			before := heap()
			d, _ := l.differentiator(t, cores)
			most = max(most, heap()-before)
			runtime.KeepAlive(d)
		}
		if estimate := cpu.GradientMemory(l.net); most > estimate || most < estimate*8/10 {
			t.Errorf("%s holds %d bytes, and the estimate is %d", layers, most, estimate)
		}
	}
}

func BenchmarkGradient(b *testing.B) {
	colour := compute.Shape{Channels: 3, Height: 32, Width: 32}
	for _, c := range []struct {
		name, layers string
		input        compute.Shape
	}{
		{"small", "small", digit},
		{"paper", "paper", digit},
		{"table", "dense 256, relu, dense 256, relu, dense 7", vector(54)},
		{"wide", "dense 384, relu, dense 192, relu, dense 26", vector(617)},
		{"cnn", "conv 3 24 pad 1, relu, maxpool 2, conv 3 48 pad 1, relu, maxpool 2, dense 96, dense 10", colour},
		{"strided", "conv 3 32 stride 2 pad 1, tanh, conv 3 64 stride 2 pad 1, tanh, dense 10", colour},
	} {
		for _, batch := range []int{32, 64, 512} {
			b.Run(fmt.Sprint(c.name, "/", batch), func(b *testing.B) {
				l := newLesson(parse(b, c.layers, c.input), batch, 0)
				d, numbers := l.differentiator(b, runtime.GOMAXPROCS(0))
				gradient := make([]float32, l.net.Parameters)
				must(b, d.Gradient(b.Context(), l.Weights, numbers, gradient))
				for b.Loop() {
					must(b, d.Gradient(b.Context(), l.Weights, numbers, gradient))
				}
				b.ReportMetric(3*l.net.FLOP()*float64(batch*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
			})
		}
	}
}
