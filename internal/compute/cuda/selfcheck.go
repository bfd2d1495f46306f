package cuda

import (
	"context"
	"errors"
	"fmt"
	"math"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cpu"
	"msnsweep/search"
)

// A self-check holds the GPU to the CPU engine on a run's network, through the kernels that the
// run will use. It has weights and inputs of its own: a run's may overflow, or give only zeros,
// and so prove nothing. They are the same for every run, so the vectors must have the seed 0.
const (
	checkedExamples = 3
	checkedBias     = 0.1
	// FP16 rounds each layer by about 0.0005 of its values' scale, which cancellation
	// can hide in the outputs, so there is a floor. A wrong kernel is off by the scale itself.
	checkTolerance = 0.02
	checkFloor     = 0.5
)

// A reading is values that both engines must agree on.
type reading struct {
	name   string
	values []float32
}

func (p *pool) selfCheck() error {
	reference, err := cpu.New(1).NewPool(p.net, 1, 0)
	if err != nil {
		return err
	}
	defer reference.Close()
	want, err := readPool(reference, p.net)
	if err != nil {
		return err
	}
	got, err := readPool(p, p.net)
	if err = errors.Join(err, p.freeExamples()); err != nil {
		return err
	}
	return compare(p.stream.Name, got, want)
}

func (l *launcher) selfCheck() error {
	input := make([]float32, l.net.Input.Size())
	gaussians(input, 0, 1)
	reference, err := cpu.New(1).NewDecoders(l.net, input, 1, 0)
	if err != nil {
		return err
	}
	defer reference.Close()
	want, err := readOutputs(reference, l.net, 1)
	if err != nil {
		return err
	}
	d, err := l.newDecoders(input, 1, 0)
	if err != nil {
		return err
	}
	got, err := readOutputs(d, l.net, 1)
	if err = errors.Join(err, d.Close()); err != nil {
		return err
	}
	return compare(l.stream.Name, []reading{got}, []reading{want})
}

// compare names the first value that is further off than rounding explains.
func compare(device string, got, want []reading) error {
	for k, expected := range want {
		scale := checkFloor
		for _, value := range expected.values {
			scale = max(scale, math.Abs(float64(value)))
		}
		for i, value := range got[k].values {
			if !(math.Abs(float64(value-expected.values[i])) <= checkTolerance*scale) {
				return fmt.Errorf("%s failed its self-check: %s %d is %g, but the CPU engine gives %g; "+
					"use another GPU or --device cpu", device, expected.name, i, value, expected.values[i])
			}
		}
	}
	return nil
}

// readPool scores a network on a few Gaussian inputs, as a classifier and as a regression. It overwrites slot 0.
func readPool(pool compute.Pool, net *compute.Network) ([]reading, error) {
	examples := compute.Examples{Inputs: make([]float32, checkedExamples*net.Input.Size())}
	gaussians(examples.Inputs, 0, 1)
	for i := range checkedExamples { // from the first class to the last
		examples.Labels = append(examples.Labels, int32(i*(net.Output.Size()-1)/(checkedExamples-1)))
	}
	if err := pool.Show(examples); err != nil {
		return nil, err
	}
	outputs, err := readOutputs(pool, net, checkedExamples)
	if err != nil {
		return nil, err
	}
	entropy, err := readLoss(pool, "cross-entropy")
	if err != nil {
		return nil, err
	}
	examples.Labels, examples.Targets = nil, make([]float32, len(outputs.values))
	gaussians(examples.Targets, 1, 1)
	if err := pool.Show(examples); err != nil {
		return nil, err
	}
	squaredError, err := readLoss(pool, "squared error")
	return []reading{outputs, entropy, squaredError}, err
}

func readLoss(pool compute.Pool, name string) (reading, error) {
	losses := make([]float64, 1)
	err := pool.Losses(context.Background(), []int{0}, losses)
	return reading{name, []float32{float32(losses[0])}}, err
}

// readOutputs puts a fresh network, with biases added, in slot 0 and returns its outputs.
func readOutputs(vectors compute.Decoders, net *compute.Network, examples int) (reading, error) {
	outputs := reading{"output", make([]float32, examples*net.Output.Size())}
	weights := make([]float32, net.Parameters)
	if err := vectors.Apply(0, []search.Op{{Kind: search.Initialise}}); err != nil {
		return outputs, err
	}
	if err := vectors.Read(0, weights); err != nil {
		return outputs, err
	}
	for _, layer := range net.Layers {
		gaussians(layer.Biases.Of(weights), uint32(layer.Biases.Offset), checkedBias)
	}
	if err := vectors.Write(0, weights); err != nil {
		return outputs, err
	}
	return outputs, vectors.Outputs(context.Background(), []int{0}, outputs.values)
}

func gaussians(values []float32, key uint32, deviation float32) {
	for i := range values {
		values[i] = deviation * compute.Stream{Mask: key}.Normal(uint32(i+1))
	}
}
