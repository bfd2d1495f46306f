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

const (
	checkedExamples = 3
	checkedBias     = 0.1
	// FP16 rounds each layer by about 0.0005 of its values' scale, which cancellation
	// can hide in the outputs, so there is a floor. A wrong kernel is off by the scale itself.
	checkTolerance = 0.02
	checkFloor     = 0.5
)

// selfCheck holds the GPU to the CPU engine on this network. It uses weights and
// inputs of its own: a run's may overflow, or give only zeros, and so prove nothing.
// They are the same for every run, so the pool must not have its seed yet.
func (p *pool) selfCheck() error {
	reference, err := cpu.New(1).NewPool(p.net, 1, 0)
	if err != nil {
		return err
	}
	defer reference.Close()
	want, err := sample(reference, p.net)
	if err != nil {
		return err
	}
	got, err := sample(p, p.net)
	if err = errors.Join(err, p.forget()); err != nil {
		return err
	}
	for _, part := range []struct {
		name      string
		got, want []float32
	}{{"output", got.outputs, want.outputs}, {"loss", got.losses, want.losses}} {
		if i := mismatch(part.got, part.want); i >= 0 {
			return fmt.Errorf("%s failed its self-check: %s %d is %g, but the CPU engine gives %g; "+
				"use another GPU or --device cpu", p.stream.Name, part.name, i, part.got[i], part.want[i])
		}
	}
	return nil
}

// mismatch returns the first value that is further off than rounding explains, or -1.
func mismatch(got, want []float32) int {
	scale := checkFloor
	for _, value := range want {
		scale = max(scale, math.Abs(float64(value)))
	}
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= checkTolerance*scale) {
			return i
		}
	}
	return -1
}

type sampled struct{ outputs, losses []float32 }

// sample scores a fresh network, with biases added, on a few Gaussian inputs. It overwrites slot 0.
func sample(pool compute.Pool, net *compute.Network) (sampled, error) {
	weights, slots := make([]float32, net.Parameters), []int{0}
	if err := pool.Apply(0, []search.Op{{Kind: search.Initialise}}); err != nil {
		return sampled{}, err
	}
	if err := pool.Read(0, weights); err != nil {
		return sampled{}, err
	}
	for _, layer := range net.Layers {
		gaussians(layer.Biases.Of(weights), uint32(layer.Biases.Offset), checkedBias)
	}
	examples := compute.Examples{Inputs: make([]float32, checkedExamples*net.Input.Size())}
	gaussians(examples.Inputs, 0, 1)
	for i := range checkedExamples {
		examples.Labels = append(examples.Labels, uint8(i%net.Output.Size()))
	}
	if err := errors.Join(pool.Write(0, weights), pool.Show(examples)); err != nil {
		return sampled{}, err
	}
	outputs, losses := make([]float32, checkedExamples*net.Output.Size()), make([]float64, 1)
	if err := pool.Outputs(context.Background(), slots, outputs); err != nil {
		return sampled{}, err
	}
	err := pool.Losses(context.Background(), slots, losses)
	return sampled{outputs, []float32{float32(losses[0])}}, err
}

func gaussians(values []float32, key uint32, deviation float32) {
	for i := range values {
		values[i] = deviation * compute.Stream{Mask: key}.Normal(uint32(i+1))
	}
}
