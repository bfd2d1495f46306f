package dataset

import (
	"fmt"
	"slices"
	"strings"

	"msnsweep/internal/compute"
	"msnsweep/internal/words"
	"msnsweep/param"
)

// outputsOf returns the size of a network's last dense layer, or 0. It is known before the
// input's shape, and may settle whether a column holds classes.
func outputsOf(layers string) int {
	anyImage := compute.Shape{Channels: 1, Height: 28, Width: 28}
	items := strings.FieldsFunc(layers, func(r rune) bool { return strings.ContainsRune(compute.Separators, r) })
	for _, item := range slices.Backward(items) {
		input := compute.Shape{Channels: 1, Height: 1, Width: 1}
		if compute.IsWhole(item) {
			input = anyImage
		}
		if net, err := compute.Parse(item, input); err == nil && net.Layers[len(net.Layers)-1].Kind == compute.Dense {
			return net.Output.Size()
		}
	}
	return 0
}

// defaultLayers is one hidden layer, after convolutions that halve an image or a signal until it is small.
func defaultLayers(input compute.Shape, outputs int) string {
	const smallSide, mostConvolutions, mostChannels = 8, 3, 32
	var layers []string
	side, window := min(input.Height, input.Width), "3x3"
	if input.Height == 1 {
		side, window = input.Width, "3"
	}
	for channels := 8; side >= smallSide && len(layers) < mostConvolutions; side /= 2 {
		layers = append(layers, fmt.Sprintf("conv %s %d pad 1, maxpool 2, relu", window, channels))
		channels = min(2*channels, mostChannels)
	}
	hidden := "dense 32, tanh"
	if len(layers) > 0 {
		hidden = "dense 32, relu"
	}
	return strings.Join(append(layers, hidden, fmt.Sprint("dense ", outputs)), ", ")
}

func (s *set) fitNetwork(layers string) (*compute.Network, error) {
	input, outputs := s.encoding.shape(), s.encoding.outputs()
	if param.Fold(layers) == auto {
		layers = defaultLayers(input, outputs)
	}
	net, err := compute.Parse(layers, input)
	if err != nil {
		if size := input.Size(); size == input.Channels && strings.Contains(err.Error(), "does not fit") {
			err = fmt.Errorf("%w; an example is a row of %d values, "+
				"unless `shape` makes it an image, or as [1, 1, %[2]d] a signal", err, size)
		}
		return nil, fmt.Errorf("network: %w", err)
	}
	if net.Output == (compute.Shape{Channels: outputs, Height: 1, Width: 1}) {
		return net, nil
	}
	last := len(net.Layers) - 1
	for last > 0 && net.Layers[last].Kind.IsActivation() {
		last--
	}
	need := fmt.Sprintf("a regression of %s needs %d", words.Count(outputs, "value"), outputs)
	if classes := s.encoding.Classes; classes != nil {
		need = fmt.Sprintf("there are %d classes (%s)", outputs, listed(classes))
	}
	advice := fmt.Sprintf(`end it in "dense %d"`, outputs)
	if e := s.encoding; e.Classes != nil && !e.TextLabels && !e.OneHot {
		advice += `, or set task = "regress" with one output`
	}
	return nil, fmt.Errorf("network: layer %d (%q) gives %s, but %s; %s",
		last+1, net.Layers[last], words.Count(net.Output.Size(), "output"), need, advice)
}
