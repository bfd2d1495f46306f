// Package computetest gives tests seeded random networks and the real MNIST files.
package computetest

import (
	"math/rand/v2"

	"msnsweep/internal/compute"
)

// Random returns a small network of awkward sizes. It has inputs of 1 to 3
// channels that need not be square, any order of convolutions, poolings and
// activations, and at the end a dense layer of 2 to 12 outputs.
func Random(seed uint64) *compute.Network {
	rng := rand.New(rand.NewPCG(seed, 1))
	between := func(lo, hi int) int { return lo + rng.IntN(hi-lo+1) }
	for {
		var layers []compute.Layer
		activate := func() {
			if kind := []compute.Kind{compute.PReLU, compute.PReLU, compute.ReLU, -1}[rng.IntN(4)]; kind >= 0 {
				layers = append(layers, compute.Layer{Kind: kind})
			}
		}
		for range between(0, 4) {
			layer := compute.Layer{Kind: compute.MaxPool, Kernel: between(1, 3)}
			if rng.IntN(3) > 0 {
				kernel := between(1, 5)
				units := between(1, 35)
				padding := rng.IntN(kernel) * rng.IntN(2)
				layer = compute.Layer{Kind: compute.Conv, Units: units, Kernel: kernel, Padding: padding}
			}
			layers = append(layers, layer)
			activate()
		}
		for range between(0, 2) {
			layers = append(layers, compute.Layer{Kind: compute.Dense, Units: between(1, 70)})
			activate()
		}
		layers = append(layers, compute.Layer{Kind: compute.Dense, Units: between(2, 12)})
		input := compute.Shape{Channels: between(1, 3), Height: between(1, 19), Width: between(1, 19)}
		if net, err := compute.New(input, layers); err == nil { // else a window did not fit
			return net
		}
	}
}

// Varied returns a network like Random's that also has tanh, sigmoid and strides. One in four takes a signal.
func Varied(seed uint64) *compute.Network {
	rng := rand.New(rand.NewPCG(seed, 4))
	signal := rng.IntN(4) == 0
	for {
		plain := Random(rng.Uint64())
		input := compute.Shape{Channels: plain.Input.Channels, Height: 1 + rng.IntN(24), Width: 1 + rng.IntN(24)}
		if signal {
			input.Height, input.Width = 1, 1+rng.IntN(90)
		}
		for i := range plain.Layers {
			layer := &plain.Layers[i]
			layer.Signal = signal && layer.Kernel > 1
			if layer.Kind == compute.Conv {
				layer.Stride = []int{1, 2, 2, 3}[rng.IntN(4)]
			} else if layer.Kind.IsActivation() {
				layer.Kind = []compute.Kind{compute.Tanh, compute.Sigmoid, layer.Kind}[rng.IntN(3)]
			}
		}
		if net, err := compute.New(input, plain.Layers); err == nil {
			return net
		}
	}
}

// Weights returns weights of the usual scale, with biases that are not zero and
// slopes from -0.5 to 1.5, so that no shortcut which needs fresh weights passes.
func Weights(net *compute.Network, seed uint64) []float32 {
	rng := rand.New(rand.NewPCG(seed, 2))
	weights := make([]float32, net.Parameters)
	fill := func(span compute.Span, deviation float64) {
		for i := span.Offset; i < span.End(); i++ {
			weights[i] = float32(deviation * rng.NormFloat64())
		}
	}
	for _, layer := range net.Layers {
		switch layer.Kind {
		case compute.Conv, compute.Dense:
			fill(layer.Weights, layer.Deviation())
			fill(layer.Biases, 0.1)
		case compute.PReLU:
			weights[layer.Weights.Offset] = 2*rng.Float32() - 0.5
		}
	}
	return weights
}

// Examples returns standard normal inputs with random labels.
func Examples(net *compute.Network, count int, seed uint64) compute.Examples {
	rng := rand.New(rand.NewPCG(seed, 3))
	examples := compute.Examples{Inputs: make([]float32, count*net.Input.Size()), Labels: make([]int32, count)}
	for i := range examples.Inputs {
		examples.Inputs[i] = float32(rng.NormFloat64())
	}
	for i := range examples.Labels {
		examples.Labels[i] = int32(rng.IntN(net.Output.Size()))
	}
	return examples
}

// Regression returns the inputs of Examples with standard normal targets.
func Regression(net *compute.Network, count int, seed uint64) compute.Examples {
	rng := rand.New(rand.NewPCG(seed, 5))
	targets := make([]float32, count*net.Output.Size())
	for i := range targets {
		targets[i] = float32(rng.NormFloat64())
	}
	return compute.Examples{Inputs: Examples(net, count, seed).Inputs, Targets: targets}
}
