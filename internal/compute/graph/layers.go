package graph

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"msnsweep/internal/compute"
)

// windows gives each output position a column that holds the inputs which it reads.
func windows(x *gorgonia.Node, layer compute.Layer, batch int) *gorgonia.Node {
	gather := func(out []float32, in [][]float32) { // the padding is never written, and stays 0
		eachStretch(layer, batch, func(window, image, n int) { copy(out[window:][:n], in[0][image:]) })
	}
	scatter := func(out []float32, in [][]float32) {
		clear(out)
		eachStretch(layer, batch, func(window, image, n int) {
			sums := out[image:][:n]
			for i, value := range in[0][window:][:n] {
				sums[i] += value
			}
		})
	}
	derive := func(gradient *gorgonia.Node) gorgonia.Nodes {
		return gorgonia.Nodes{operation{name: "windows'", compute: scatter}.apply(x.Shape(), gradient)}
	}
	shape := tensor.Shape{layer.Weights.Len / layer.Units, batch * area(layer.Out)}
	return operation{name: "windows", compute: gather, derive: derive}.apply(shape, x)
}

// eachStretch visits the runs of n values that lie together both in the matrix of
// windows and in the layer's input. A dense layer has one window: the whole image.
func eachStretch(layer compute.Layer, batch int, visit func(window, image, n int)) {
	in, out := layer.In, layer.Out
	height, width, stride := layer.KernelHeight(), layer.Kernel, layer.Stride
	if layer.Kind == compute.Dense {
		height, width, stride = in.Height, in.Width, 1
	}
	for row := range in.Channels * height * width {
		channel, dy, dx := row/(height*width), row/width%height-layer.PaddingHeight(), row%width-layer.Padding
		left, right := inside(dx, stride, in.Width, out.Width)
		top, bottom := inside(dy, stride, in.Height, out.Height)
		n := right - left
		if stride > 1 {
			n = 1
		}
		for example := range batch {
			window, image := (row*batch+example)*area(out), (channel*batch+example)*area(in)
			for y := top; y < bottom; y++ {
				for x := left; x < right; x += n {
					visit(window+y*out.Width+x, image+(y*stride+dy)*in.Width+x*stride+dx, n)
				}
			}
		}
	}
}

// inside returns the range of positions i at which i*stride + shift falls on a line, and not on its padding.
func inside(shift, stride, length, positions int) (first, end int) {
	return (max(0, -shift) + stride - 1) / stride, min(positions, (max(0, length-shift)+stride-1)/stride)
}

// addBias adds one bias to each row.
func addBias(x, biases *gorgonia.Node) *gorgonia.Node {
	columns := x.Shape()[1]
	add := func(out []float32, in [][]float32) {
		for row, bias := range in[1] {
			sums := out[row*columns:][:columns]
			for i, value := range in[0][row*columns:][:columns] {
				sums[i] = value + bias
			}
		}
	}
	sumRows := func(out []float32, in [][]float32) {
		for row := range out {
			sum := 0.0
			for _, value := range in[0][row*columns:][:columns] {
				sum += float64(value)
			}
			out[row] = float32(sum)
		}
	}
	derive := func(gradient *gorgonia.Node) gorgonia.Nodes {
		return gorgonia.Nodes{gradient, operation{name: "bias'", compute: sumRows}.apply(biases.Shape(), gradient)}
	}
	return operation{name: "bias", compute: add, derive: derive}.apply(x.Shape(), x, biases)
}

// rectify multiplies the values that are not positive by the slope.
func rectify(x, slope *gorgonia.Node) *gorgonia.Node {
	// scale takes x, the slope and what is to be scaled: x again, or a gradient.
	scale := func(out []float32, in [][]float32) {
		factors := [2]float32{in[1][0], 1}
		for i, value := range in[0] {
			out[i] = in[len(in)-1][i] * factors[positive(value)]
		}
	}
	bySlope := func(out []float32, in [][]float32) {
		factors, sum := [2]float32{1, 0}, 0.0
		for i, value := range in[0] {
			sum += float64(factors[positive(value)] * value * in[1][i])
		}
		out[0] = float32(sum)
	}
	derive := func(gradient *gorgonia.Node) gorgonia.Nodes {
		return gorgonia.Nodes{
			operation{name: "rectify'", compute: scale}.apply(x.Shape(), x, slope, gradient),
			operation{name: "slope'", compute: bySlope}.apply(slope.Shape(), x, gradient),
		}
	}
	forward := func(out []float32, in [][]float32) { scale(out, append(in, in[0])) }
	return operation{name: "rectify", compute: forward, derive: derive}.apply(x.Shape(), x, slope)
}

// squash applies a function whose slope follows from its value.
func squash(x *gorgonia.Node, function, slopeAt func(float64) float64) *gorgonia.Node {
	forward := func(out []float32, in [][]float32) {
		for i, value := range in[0] {
			out[i] = float32(function(float64(value)))
		}
	}
	backward := func(out []float32, in [][]float32) {
		for i, value := range in[0] {
			out[i] = in[1][i] * float32(slopeAt(function(float64(value))))
		}
	}
	derive := func(gradient *gorgonia.Node) gorgonia.Nodes {
		return gorgonia.Nodes{operation{name: "squash'", compute: backward}.apply(x.Shape(), x, gradient)}
	}
	return operation{name: "squash", compute: forward, derive: derive}.apply(x.Shape(), x)
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// positive is 1 or 0. It compiles without a branch, which signs would mispredict half the time.
func positive(value float32) int {
	if value > 0 {
		return 1
	}
	return 0
}

// maxPool keeps the largest value of each window. Of equal ones the first gets the gradient.
func maxPool(x *gorgonia.Node, layer compute.Layer, batch int) *gorgonia.Node {
	in, out, height, width := layer.In, layer.Out, layer.KernelHeight(), layer.Kernel
	winners := make([]int, batch*out.Size())
	pool := func(largest []float32, inputs [][]float32) {
		i := 0
		for plane := range in.Channels * batch {
			for y := range out.Height {
				for x := range out.Width {
					winners[i] = argMax(inputs[0], plane*area(in)+y*height*in.Width+x*width, height, width, in.Width)
					largest[i] = inputs[0][winners[i]]
					i++
				}
			}
		}
	}
	route := func(spread []float32, inputs [][]float32) {
		clear(spread)
		for i, winner := range winners {
			spread[winner] = inputs[0][i]
		}
	}
	derive := func(gradient *gorgonia.Node) gorgonia.Nodes {
		return gorgonia.Nodes{operation{name: "maxpool'", compute: route}.apply(x.Shape(), gradient)}
	}
	maxPool := operation{name: "maxpool", compute: pool, derive: derive}
	return maxPool.apply(tensor.Shape{in.Channels, batch * area(out)}, x)
}

func argMax(image []float32, corner, height, width, stride int) int {
	best := corner
	for row := corner; row < corner+height*stride; row += stride {
		for i := row; i < row+width; i++ {
			best += (i - best) * positive(image[i]-image[best])
		}
	}
	return best
}

// lossGradient is the summed loss's gradient by the outputs: softmax less the true class, or
// a multiple of the error. Columns without a label or targets are padding, and get none.
func lossGradient(outputs *gorgonia.Node, examples *compute.Examples) *gorgonia.Node {
	batch, scores := outputs.Shape()[1], make([]float64, outputs.Shape()[0])
	compute := func(out []float32, in [][]float32) {
		clear(out)
		for i, target := range examples.Targets {
			place := i%len(scores)*batch + i/len(scores)
			out[place] = 2 * (in[0][place] - target) / float32(len(scores))
		}
		for example, label := range examples.Labels {
			for class := range scores {
				scores[class] = float64(in[0][class*batch+example])
			}
			normaliser := floats.LogSumExp(scores)
			for class, score := range scores {
				excess := math.Exp(score - normaliser)
				if class == int(label) {
					excess--
				}
				out[class*batch+example] = float32(excess)
			}
		}
	}
	return operation{name: "loss'", compute: compute}.apply(outputs.Shape(), outputs)
}
