// Package supervised is the problem of fitting a network to examples, whatever data set they come from.
// A point is the network's weights. Its value is the mean cross-entropy on the training examples,
// or in a regression the mean squared error.
package supervised

import (
	"fmt"
	"slices"
	"strings"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cpu"
	"msnsweep/param"
	"msnsweep/problems"
)

// flopPerSecond is about what the CPU engine does on one core.
const flopPerSecond = 80e9

// A Task is what one run learns. Other runs may share its slices, so none is ever changed.
type Task struct {
	Net                  *compute.Network
	Training, Validation compute.Examples
	// Metadata goes into the file of weights, to say how raw data becomes the network's input.
	Metadata map[string]string
	// Start, if not nil, is the weights to search around. The parameters then include StartSpecs.
	Start []float32
	// Keep is held on to until the run ends.
	Keep any
}

// Traits describes the task of a network and so many examples. Its Memory includes the examples.
// The parameters include StartSpecs.
func Traits(net *compute.Network, training, validation int, params param.Values) problems.Traits {
	// perWeight covers the space's four limits, the vector that is uploaded and its copy for validation.
	const perWeight = 4*8 + 4 + 4
	// An example has a label or targets, and places in the order of an epoch and in a selection.
	perExample := int64(4*(net.Input.Size()+net.Output.Size()) + 8 + 4)
	// A back end may keep a rearranged copy of the examples and of the weights.
	held := 2*perExample*int64(training+validation) + int64(net.Parameters)*int64(perWeight+2*4*uploadSlots(net))
	if params.Text("start") != "" {
		// The file, the vector, the guess, and the slots that a pool and the measuring of the spread take.
		held += int64(net.Parameters) * (8 + 4 + 8 + 4*(startSlots+probes+2))
	}
	return problems.Traits{
		Dim: net.Parameters, Images: training,
		Weights: true, UsesBackend: true, Gradients: true, Validates: true, Parallel: true, SharesCores: true,
		Seconds: float64(training) * net.FLOP() / flopPerSecond,
		Memory:  held, CoreMemory: cpu.Scratch(net, 0, 1),
		GradientMemory: cpu.GradientMemory(net), ReferenceGradientMemory: referenceMemory(net),
	}
}

// LayerText joins the value of a `network` key into the text that compute.Parse reads.
func LayerText(value any) (string, error) {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	texts := make([]string, len(items))
	for i, item := range items {
		text, isText := item.(string)
		if !isText {
			return "", fmt.Errorf(`network has %s, want a name or layers in quotes, such as "small" or "dense 10"`,
				param.Format(item))
		}
		texts[i] = text
	}
	return strings.Join(texts, ", "), nil
}

// IsLayerList tells one network's layers from a grid axis, whose items are names,
// lists, or strings of several layers.
func IsLayerList(list []any) bool {
	return !slices.ContainsFunc(list, func(item any) bool {
		text, isText := item.(string)
		return !isText || compute.IsWhole(text)
	})
}
