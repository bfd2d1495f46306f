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
		python := "nn.ReLU()"
		switch l.Kind {
		case Conv:
			python = fmt.Sprintf("nn.Conv2d(%d, %d, %d, padding=%d)", l.In.Channels, l.Units, l.Kernel, l.Padding)
		case MaxPool:
			python = fmt.Sprintf("nn.MaxPool2d(%d)", l.Kernel)
		case PReLU:
			python = "nn.PReLU()"
		case Dense:
			python = fmt.Sprintf("nn.Linear(%d, %d)", l.In.Size(), l.Units)
			if !flat {
				modules, flat = append(modules, Module{Python: "nn.Flatten()"}), true
			}
		}
		modules = append(modules, Module{python, l})
	}
	if !flat {
		modules = append(modules, Module{Python: "nn.Flatten()"})
	}
	return modules
}

// Sequential writes the network as a Python expression over torch.nn, imported as nn.
func (n *Network) Sequential() string {
	var calls []string
	for _, module := range n.Modules() {
		calls = append(calls, module.Python)
	}
	return "nn.Sequential(" + strings.Join(calls, ", ") + ")"
}
