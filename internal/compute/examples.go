package compute

import (
	"errors"
	"fmt"
)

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
	if len(e.Labels) != 0 && len(e.Targets) != 0 {
		return 0, errors.New("the examples have both labels and targets")
	}
	if len(e.Targets) != 0 && len(e.Targets) != count*classes {
		return 0, fmt.Errorf("%d targets for %d examples and %d outputs", len(e.Targets), count, classes)
	}
	for _, label := range e.Labels {
		if label < 0 || int(label) >= classes {
			return 0, fmt.Errorf("an example has label %d, but the network has only %d outputs", label, classes)
		}
	}
	return count, nil
}

// Selected resolves what Pool.Select was given, for a pool that was shown so many examples.
func Selected(numbers []int32, shown int) ([]int32, error) {
	if shown == 0 {
		return nil, ErrNoExamples
	}
	if numbers == nil {
		numbers = make([]int32, shown)
		for i := range numbers {
			numbers[i] = int32(i)
		}
	}
	if len(numbers) == 0 {
		return nil, errors.New("no example is selected")
	}
	for _, number := range numbers {
		if number < 0 || int(number) >= shown {
			return nil, fmt.Errorf("example %d is not among the %d that were shown", number, shown)
		}
	}
	return numbers, nil
}

// ErrNoExamples says that a pool was used before Show.
var ErrNoExamples = errors.New("the pool has been shown no examples")

// Gather replaces the examples with the numbered ones of a set, reusing their memory. An input has size values.
func (e *Examples) Gather(set Examples, numbers []int32, size int) {
	e.Inputs, e.Labels, e.Targets = e.Inputs[:0], e.Labels[:0], e.Targets[:0]
	outputs := len(set.Targets) / max(len(set.Inputs)/size, 1)
	for _, number := range numbers {
		e.Inputs = append(e.Inputs, set.Inputs[int(number)*size:][:size]...)
		e.Targets = append(e.Targets, set.Targets[int(number)*outputs:][:outputs]...)
		if len(set.Labels) > 0 {
			e.Labels = append(e.Labels, set.Labels[number])
		}
	}
}
