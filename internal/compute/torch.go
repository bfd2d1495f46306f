package compute

import (
	"fmt"
	"strings"
)

// A Module is one entry of the network written as PyTorch's nn.Sequential.
type Module struct {
	Python string
	// Layer is the zero value in an nn.Flatten.
	Layer Layer
}

// Modules lists the layers, with an nn.Flatten before the first dense layer or else
// at the end. A module's index is the prefix of its names in the state_dict.
func (n *Network) Modules() []Module {
	var modules []Module
	flat := false
	for _, l := range n.Layers {
		if l.Kind == Dense && !flat {
			modules, flat = append(modules, Module{Python: "nn.Flatten()"}), true
		}
		modules = append(modules, Module{l.python(), l})
	}
	if !flat {
		modules = append(modules, Module{Python: "nn.Flatten()"})
	}
	return modules
}

var activationModules = map[Kind]string{PReLU: "PReLU", ReLU: "ReLU", Tanh: "Tanh", Sigmoid: "Sigmoid"}

func (l Layer) python() string {
	pair := func(height, width int) string {
		if height == width {
			return fmt.Sprint(width)
		}
		return fmt.Sprintf("(%d, %d)", height, width)
	}
	window := pair(l.KernelHeight(), l.Kernel)
	switch l.Kind {
	case Conv:
		options := "padding=" + pair(l.PaddingHeight(), l.Padding)
		if l.Stride > 1 {
			options = fmt.Sprintf("stride=%d, %s", l.Stride, options)
		}
		return fmt.Sprintf("nn.Conv2d(%d, %d, %s, %s)", l.In.Channels, l.Units, window, options)
	case MaxPool:
		return fmt.Sprintf("nn.MaxPool2d(%s)", window)
	case Dense:
		return fmt.Sprintf("nn.Linear(%d, %d)", l.In.Size(), l.Units)
	}
	return "nn." + activationModules[l.Kind] + "()"
}

// Sequential writes the network as a Python expression over torch.nn, imported as nn.
func (n *Network) Sequential() string {
	var calls []string
	for _, module := range n.Modules() {
		calls = append(calls, module.Python)
	}
	return "nn.Sequential(" + strings.Join(calls, ", ") + ")"
}
