package cpu_test

import (
	"math"
	"slices"
	"testing"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/cpu"
)

func TestTheRegressionLossIsTheMeanSquaredError(t *testing.T) {
	for _, layers := range []string{"dense 9, tanh, dense 1", "dense 9, sigmoid, dense 5"} {
		c := newTrial(t, parse(t, layers, vector(6)), 2, 131, 2)
		shown, outputs := computetest.Regression(c.net, 131, 1), c.net.Output.Size()
		must(t, c.Show(shown))
		all := c.outputs(t, 1)
		for _, numbers := range [][]int32{{7}, {130, 2, 2, 64}, slices.Repeat([]int32{5, 99, 3}, 30)} {
			want := 0.0
			for _, number := range numbers {
				for i := int(number) * outputs; i < int(number+1)*outputs; i++ {
					want += math.Pow(float64(all[i]-shown.Targets[i]), 2) / float64(len(numbers)*outputs)
				}
			}
			must(t, c.Select(numbers))
			if got := c.losses(t, 1)[0]; !(math.Abs(got/want-1) < 1e-5) {
				t.Errorf("%s on %d examples: loss %v, want %v", layers, len(numbers), got, want)
			}
		}
	}
}

func TestLossesAgreeWithPyTorch(t *testing.T) {
	type question struct {
		Module  string
		Shape   [3]int
		Weights []float32
		compute.Examples
	}
	var questions []question
	var losses []float64
	for seed := range uint64(40) {
		net, count := computetest.Varied(1000+seed), []int{1, 5, 21}[seed%3]
		c := newTrial(t, net, 1, count, 2)
		if seed%2 == 0 {
			c.examples = computetest.Regression(net, count, seed)
			must(t, c.Show(c.examples))
		}
		shape := [3]int{net.Input.Channels, net.Input.Height, net.Input.Width}
		questions = append(questions, question{net.Sequential(), shape, computetest.Weights(net, 0), c.examples})
		losses = append(losses, c.losses(t, 0)...)
	}
	var torch []struct{ Loss float64 }
	computetest.Torch(t, "../graph/testdata/differentiate.py", questions, &torch)
	for i, got := range losses {
		if !(math.Abs(got/torch[i].Loss-1) < 1e-4) {
			t.Errorf("%s on %v: loss %v, want %v", questions[i].Module, questions[i].Shape, got, torch[i].Loss)
		}
	}
}

// identity returns a pool whose outputs are its inputs, put through the layers.
func identity(t *testing.T, layers string, examples compute.Examples) trial {
	c := newTrial(t, parse(t, "prelu, "+layers, vector(len(examples.Inputs)/len(examples.Labels))), 1, 1, 1)
	c.examples = examples
	must(t, c.Write(0, []float32{1}))
	must(t, c.Show(examples))
	return c
}

func TestCrossEntropyHoldsForManyClassesAndWideLogits(t *testing.T) {
	const classes = 1000
	net := parse(t, "prelu", vector(classes))
	cpu.EachTwin(t, func(t *testing.T) {
		for _, scale := range []float32{0, 1e-3, 1, 30, 1e3, 1e37} {
			examples, want := computetest.Examples(net, 19, 1), 0.0
			for i := range examples.Inputs {
				examples.Inputs[i] *= scale
			}
			for i, label := range examples.Labels {
				logits := examples.Inputs[i*classes:][:classes]
				top, sum := float64(slices.Max(logits)), 0.0
				for _, logit := range logits {
					sum += math.Exp(float64(logit) - top)
				}
				want += (math.Log(sum) + top - float64(logits[label])) / 19
			}
			if got := identity(t, "", examples).losses(t, 0)[0]; !(math.Abs(got/want-1) < 1e-13) {
				t.Errorf("logits of about %g: loss %v, want %v", scale, got, want)
			}
		}
	})
}

func TestTanhAndSigmoidAreAccurate(t *testing.T) {
	inputs := []float32{0}
	for x := 1e-30; x < 1e38; x *= 1.001 {
		inputs = append(inputs, float32(x), float32(-x))
	}
	examples := compute.Examples{Inputs: inputs, Labels: make([]int32, len(inputs))}
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	cpu.EachTwin(t, func(t *testing.T) {
		for name, c := range map[string]struct {
			exact func(float64) float64
			floor float64
		}{"tanh": {math.Tanh, 0}, "sigmoid": {sigmoid, 1e-26}} {
			for i, got := range identity(t, name, examples).outputs(t, 0) {
				want := c.exact(float64(inputs[i]))
				if !(math.Abs(float64(got)-want) <= 2.5e-7*math.Abs(want)+c.floor) || got > 1 || got < -1 {
					t.Fatalf("%s(%v) is %v, want %v", name, inputs[i], got, want)
				}
			}
		}
	})
}
