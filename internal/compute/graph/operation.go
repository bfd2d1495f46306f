package graph

import (
	"fmt"
	"hash"
	"hash/fnv"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// An operation is a gorgonia.Op from matrices to a matrix, which it allocates once.
//
// Layers are such operations around gorgonia's matrix product. Its own Conv2d and
// MaxPool2D want another layout, which costs transpositions on every call, and its
// Rectify has another gradient at 0 than PyTorch's: the value of a blank pixel.
type operation struct {
	name string
	// compute overwrites all of out.
	compute func(out []float32, in [][]float32)
	// derive returns each input's gradient, given the output's. It is nil in
	// operations that are themselves part of a gradient.
	derive func(gradient *gorgonia.Node) gorgonia.Nodes

	arity int
	out   *tensor.Dense
}

// apply adds the operation to its inputs' graph.
func (op operation) apply(shape tensor.Shape, inputs ...*gorgonia.Node) *gorgonia.Node {
	op.arity = len(inputs)
	op.out = tensor.New(tensor.Of(tensor.Float32), tensor.WithShape(shape...))
	return gorgonia.Must(gorgonia.ApplyOp(&op, inputs...))
}

func values(value gorgonia.Value) []float32 { return value.(*tensor.Dense).Float32s() }

func (op *operation) Do(inputs ...gorgonia.Value) (gorgonia.Value, error) {
	in := make([][]float32, len(inputs))
	for i, input := range inputs {
		in[i] = values(input)
	}
	op.compute(values(op.out), in)
	return op.out, nil
}

func (op *operation) SymDiff(_ gorgonia.Nodes, _, gradient *gorgonia.Node) (gorgonia.Nodes, error) {
	return op.derive(gradient), nil
}

func (op *operation) DiffWRT(inputs int) []bool {
	return slices.Repeat([]bool{op.derive != nil}, inputs)
}

func (op *operation) Type() hm.Type {
	matrix := gorgonia.TensorType{Dims: 2, Of: tensor.Float32}
	return hm.NewFnType(slices.Repeat([]hm.Type{matrix}, op.arity+1)...)
}

func (op *operation) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return op.out.Shape().Clone(), nil
}

// WriteHash tells every operation from every other, because gorgonia merges nodes that hash alike.
func (op *operation) WriteHash(h hash.Hash) { fmt.Fprintf(h, "%p", op) }

func (op *operation) Hashcode() uint32 {
	h := fnv.New32a()
	op.WriteHash(h)
	return h.Sum32()
}

func (op *operation) Arity() int           { return op.arity }
func (op *operation) ReturnsPtr() bool     { return false }
func (op *operation) CallsExtern() bool    { return false }
func (op *operation) OverwritesInput() int { return -1 }
func (op *operation) String() string       { return op.name }
