package compute

import "fmt"

// Count returns the number of examples, or says why they do not suit the network.
func (e Examples) Count(net *Network) (int, error) {
	size, classes := net.Input.Size(), net.Output.Size()
	count := len(e.Inputs) / size
	if count == 0 || count*size != len(e.Inputs) {
		return 0, fmt.Errorf("%d input values, want a whole number of examples of %d", len(e.Inputs), size)
	}
	if len(e.Labels) != 0 && len(e.Labels) != count {
		return 0, fmt.Errorf("%d labels for %d examples", len(e.Labels), count)
	}
	for _, label := range e.Labels {
		if int(label) >= classes {
			return 0, fmt.Errorf("an example has label %d, but the network has only %d outputs", label, classes)
		}
	}
	return count, nil
}
