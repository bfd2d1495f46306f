// Package compute defines a network once, as a list of layers. The CPU engine,
// the CUDA engine and the gorgonia graph are all built from that list.
package compute

import (
	"errors"
	"fmt"
	"math"
)

// Kind names what a layer does.
type Kind int

// The kinds of layer. Each behaves like PyTorch's module of the same name.
const (
	Conv    Kind = iota // zero padding
	MaxPool             // the stride equals the window; leftover rows and columns are dropped
	Dense               // reads its input flattened by channel, row, column
	PReLU               // one slope for the whole layer
	ReLU
	Tanh
	Sigmoid
)

// IsActivation says whether the kind maps each value by itself.
func (k Kind) IsActivation() bool { return k != Conv && k != MaxPool && k != Dense }

// InitialSlope is a fresh PReLU's slope.
const InitialSlope = 0.25

// A Shape is the size of one input or activation. A plain vector is Channels x 1 x 1.
type Shape struct{ Channels, Height, Width int }

// Size is the number of values.
func (s Shape) Size() int { return s.Channels * s.Height * s.Width }

// String writes the shape as "3x32x32".
func (s Shape) String() string { return fmt.Sprintf("%dx%dx%d", s.Channels, s.Height, s.Width) }

// A Layer is one stage of a network.
type Layer struct {
	Kind Kind
	// Units is a convolution's output channels or a dense layer's outputs.
	Units int
	// Kernel is the side of a convolution's kernel or of a pooling window.
	Kernel, Padding int
	// Stride is the step between a convolution's windows. New turns a convolution's 0 into 1.
	Stride int
	// Signal makes the kernel or window one row high, with padding at the sides only. Its input is one row high too.
	Signal bool

	// New fills in the rest.
	In, Out Shape
	// Weights and Biases locate the layer's parameters in the network's vector.
	// Weights are [out][in][row][column], as in PyTorch; a PReLU's is its slope.
	Weights, Biases Span
}

// A Span is a stretch of a parameter vector.
type Span struct{ Offset, Len int }

// End is the offset just after the span.
func (s Span) End() int { return s.Offset + s.Len }

// Of returns the span's part of a vector.
func (s Span) Of(vector []float32) []float32 { return vector[s.Offset:s.End()] }

// KernelHeight is the number of rows in a convolution's kernel or a pooling window. Kernel is that of columns.
func (l Layer) KernelHeight() int {
	if l.Signal {
		return 1
	}
	return l.Kernel
}

// PaddingHeight is the number of rows of zeros above a convolution's input, and below it.
func (l Layer) PaddingHeight() int {
	if l.Signal {
		return 0
	}
	return l.Padding
}

// Deviation is that of a convolution's or dense layer's fresh weights (Xavier normal).
func (l Layer) Deviation() float64 {
	fanIn, fanOut := l.Weights.Len/l.Units, l.Units
	if l.Kind == Conv {
		fanOut *= l.KernelHeight() * l.Kernel
	}
	return math.Sqrt(2 / float64(fanIn+fanOut))
}

// A Network is a checked list of layers with its parameters laid out in one vector.
type Network struct {
	Input, Output Shape
	Layers        []Layer
	// Parameters is the length of the vector.
	Parameters int
}

// New works out every layer's shapes and spans.
func New(input Shape, layers []Layer) (*Network, error) {
	net := &Network{Input: input, Output: input}
	for i, layer := range layers {
		layer.In = net.Output
		weights, biases, err := layer.resolve()
		if err != nil {
			return nil, fmt.Errorf("layer %d (%q): %w", i+1, layer, err)
		}
		layer.Weights = Span{net.Parameters, weights}
		layer.Biases = Span{layer.Weights.End(), biases}
		net.Parameters, net.Output = layer.Biases.End(), layer.Out
		net.Layers = append(net.Layers, layer)
	}
	if net.Parameters == 0 {
		return nil, errors.New("the network has no weights")
	}
	return net, nil
}

// resolve sets Out from In and counts the parameters.
func (l *Layer) resolve() (weights, biases int, err error) {
	in := l.In
	l.Out = in
	switch l.Kind {
	case Conv:
		l.Stride = max(l.Stride, 1)
		height := positions(in.Height+2*l.PaddingHeight(), l.KernelHeight(), l.Stride)
		l.Out = Shape{l.Units, height, positions(in.Width+2*l.Padding, l.Kernel, l.Stride)}
		weights, biases = l.Units*in.Channels*l.KernelHeight()*l.Kernel, l.Units
	case MaxPool:
		l.Out = Shape{in.Channels, in.Height / max(l.KernelHeight(), 1), in.Width / max(l.Kernel, 1)}
	case Dense:
		l.Out = Shape{l.Units, 1, 1}
		weights, biases = l.Units*in.Size(), l.Units
	case PReLU:
		weights = 1
	}
	switch {
	case (l.Kind == Conv || l.Kind == MaxPool) && l.Kernel < 1, l.Out.Channels < 1, l.Padding < 0:
		err = errors.New("sizes must be at least 1")
	case l.Signal && in.Height != 1:
		err = fmt.Errorf("the window must be square, because its %v input is more than one row high", in)
	case l.Out.Height < 1 || l.Out.Width < 1:
		err = fmt.Errorf("its %dx%d window does not fit its %v input (channels x height x width)",
			l.KernelHeight(), l.Kernel, in)
	}
	return weights, biases, err
}

// positions counts the places of a window along a line.
func positions(length, window, stride int) int {
	if window > length {
		return 0
	}
	return (length-window)/stride + 1
}

// FLOP counts the multiplications and additions of one input's direct forward pass.
func (n *Network) FLOP() float64 {
	total := 0.0
	for _, layer := range n.Layers {
		if layer.Kind == Conv || layer.Kind == Dense {
			total += 2 * float64(layer.Weights.Len) * float64(layer.Out.Height*layer.Out.Width)
		}
	}
	return total
}
