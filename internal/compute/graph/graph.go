// Package graph builds a network as a gorgonia graph. It is the reference that the CPU and CUDA
// engines are tested against, and gives sgd its gradients in folders of release 0.1.0.
//
// An activation is a matrix with a row for each channel, and its columns run over
// examples, then rows, then columns of the image. In that layout a convolution or
// dense layer is one matrix product of its weights, as PyTorch stores them, and
// its input's windows, and nothing is ever transposed in memory.
package graph

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"msnsweep/internal/compute"
)

// A Graph runs one network on a fixed number of examples at a time. It is used by one goroutine.
type Graph struct {
	net   *compute.Network
	batch int
	// The graph's leaves are views of these.
	weights, inputs []float32
	// examples are the current ones.
	examples compute.Examples

	expression *gorgonia.ExprGraph
	machine    gorgonia.VM
	outputs    *gorgonia.Node
	// parameters and gradients are the nodes of spans.
	spans                 []compute.Span
	parameters, gradients gorgonia.Nodes
}

// Outputs returns the last layer's values for inputs that lie one after another.
func Outputs(net *compute.Network, weights, inputs []float32) ([]float32, error) {
	const batch = 16
	in, out := net.Input.Size(), net.Output.Size()
	if len(weights) != net.Parameters || len(inputs)%in != 0 {
		return nil, fmt.Errorf("graph: got %d weights and %d input values, want %d and a multiple of %d",
			len(weights), len(inputs), net.Parameters, in)
	}
	count := len(inputs) / in
	outputs := make([]float32, count*out)
	if count == 0 {
		return outputs, nil
	}
	g := forward(net, min(batch, count))
	g.machine = gorgonia.NewTapeMachine(g.expression)
	defer g.machine.Close()
	copy(g.weights, weights)
	for next := 0; next < count; next += g.batch {
		first := min(next, count-g.batch) // the last batch overlaps the one before it
		if err := g.run(inputs[first*in:][:g.batch*in]); err != nil {
			return nil, err
		}
		swapAxes(outputs[first*out:], values(g.outputs.Value()), net.Output.Channels, g.batch, area(net.Output))
	}
	return outputs, nil
}

// New builds the graph that differentiates a network's loss on up to `batch` examples.
func New(net *compute.Network, batch int) (*Graph, error) {
	if area(net.Output) != 1 {
		return nil, fmt.Errorf("graph: the output is %dx%d, want a plain vector",
			net.Output.Height, net.Output.Width)
	}
	g := forward(net, batch)
	seed := lossGradient(g.outputs, &g.examples)
	var err error
	g.gradients, err = gorgonia.Backpropagate(gorgonia.Nodes{g.outputs}, gorgonia.Nodes{seed}, g.parameters)
	if err != nil {
		return nil, fmt.Errorf("graph: %w", err)
	}
	g.machine = gorgonia.NewTapeMachine(g.expression)
	return g, nil
}

// Gradient writes the gradient of the examples' summed loss: the cross-entropy, or for Targets
// the squared error's mean over the outputs.
func (g *Graph) Gradient(weights []float32, examples compute.Examples, gradient []float32) error {
	if count := len(examples.Inputs) / g.net.Input.Size(); count > g.batch {
		return fmt.Errorf("graph: got %d examples, want at most %d", count, g.batch)
	}
	copy(g.weights, weights)
	g.examples = examples
	if err := g.run(examples.Inputs); err != nil {
		return err
	}
	for i, span := range g.spans {
		copy(span.Of(gradient), values(g.gradients[i].Value()))
	}
	return nil
}

// Memory estimates the bytes that New's graph holds.
func Memory(net *compute.Network, batch int) int64 {
	perExample := net.Input.Size()
	for _, layer := range net.Layers {
		perExample += 2*layer.WindowValues() + 3*layer.Out.Size()
	}
	return 4 * (2*int64(net.Parameters) + int64(batch)*int64(perExample))
}

func (g *Graph) run(inputs []float32) error {
	if missing := len(g.inputs) - len(inputs); missing > 0 {
		inputs = slices.Concat(inputs, make([]float32, missing))
	}
	swapAxes(g.inputs, inputs, g.batch, g.net.Input.Channels, area(g.net.Input))
	g.machine.Reset()
	if err := g.machine.RunAll(); err != nil {
		return fmt.Errorf("graph: %w", err)
	}
	return nil
}

// forward builds the nodes from the inputs to the outputs. compute.New has checked
// the shapes, so a node that gorgonia refuses is a bug here, and panics.
func forward(net *compute.Network, batch int) *Graph {
	g := &Graph{
		net: net, batch: batch, expression: gorgonia.NewGraph(),
		weights: make([]float32, net.Parameters), inputs: make([]float32, batch*net.Input.Size()),
	}
	x := g.leaf("inputs", g.inputs, net.Input.Channels)
	for _, layer := range net.Layers {
		switch layer.Kind {
		case compute.Conv, compute.Dense:
			product := gorgonia.Must(gorgonia.Mul(g.parameter(layer.Weights, layer.Units), windows(x, layer, batch)))
			x = addBias(product, g.parameter(layer.Biases, layer.Units))
		case compute.MaxPool:
			x = maxPool(x, layer, batch)
		case compute.PReLU:
			x = rectify(x, g.parameter(layer.Weights, 1))
		case compute.ReLU:
			x = rectify(x, g.leaf("zero", []float32{0}, 1))
		case compute.Tanh:
			x = squash(x, math.Tanh, func(y float64) float64 { return 1 - y*y })
		case compute.Sigmoid:
			x = squash(x, sigmoid, func(y float64) float64 { return y * (1 - y) })
		}
	}
	g.outputs = x
	return g
}

func (g *Graph) parameter(span compute.Span, rows int) *gorgonia.Node {
	node := g.leaf(fmt.Sprint("weights", span), span.Of(g.weights), rows)
	g.spans, g.parameters = append(g.spans, span), append(g.parameters, node)
	return node
}

func (g *Graph) leaf(name string, backing []float32, rows int) *gorgonia.Node {
	value := tensor.New(tensor.WithShape(rows, len(backing)/rows), tensor.WithBacking(backing))
	return gorgonia.NewMatrix(g.expression, tensor.Float32,
		gorgonia.WithName(name), gorgonia.WithShape(rows, len(backing)/rows), gorgonia.WithValue(value))
}

// swapAxes turns [rows][columns][cell] into [columns][rows][cell].
func swapAxes(to, from []float32, rows, columns, cell int) {
	for row := range rows {
		for column := range columns {
			copy(to[(column*rows+row)*cell:][:cell], from[(row*columns+column)*cell:])
		}
	}
}

func area(shape compute.Shape) int { return shape.Height * shape.Width }
