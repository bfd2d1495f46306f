// Package cuda evaluates pools of networks on NVIDIA GPUs, with FP16 operands and FP32 sums.
//
// A network is compiled into stages (stage.go), one launch each. A plan (plan.go)
// sizes batches to the memory, a tiling (tiling.go) cuts a stage into blocks of
// threads, and forward.go launches the kernels of kernels/ through package driver.
package cuda

import (
	"compress/gzip"
	"embed"
	"errors"
	"fmt"
	"io"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda/driver"
)

// images holds the kernels as scripts/build-kernels compiled them.
//
//go:embed build/*.gz
var images embed.FS

// The major compute capabilities of the first tensor cores, and of the last machine code in images.
const oldestCard, newestCubin = 7, 9

type backend struct {
	*driver.Context
	memory *memory
}

// Open returns a Backend for each usable GPU, or an error that names what is missing.
func Open() ([]compute.Backend, error) {
	devices, err := driver.Devices()
	if err != nil {
		return nil, err
	}
	var backends []compute.Backend
	var failures []error
	for i, device := range devices {
		if b, err := open(device); err != nil {
			failures = append(failures, fmt.Errorf("GPU %d (%s): %w", i, device.Name, err))
		} else {
			backends = append(backends, b)
		}
	}
	if len(backends) == 0 {
		return nil, errors.Join(failures...)
	}
	return backends, nil
}

func open(device driver.Device) (*backend, error) {
	if device.Major < oldestCard {
		return nil, fmt.Errorf("the card is too old: its compute capability is %d.%d, want %d.0 (V100, Titan V) or later",
			device.Major, device.Minor, oldestCard)
	}
	var failures []error
	// Machine code runs on the cards of one major compute capability. For later ones the driver compiles the PTX.
	for _, name := range []string{fmt.Sprintf("sm_%d0.cubin", min(device.Major, newestCubin)), "later.ptx"} {
		context, err := load(device, name)
		if err == nil {
			memory, err := newMemory(context)
			return &backend{context, memory}, err
		}
		failures = append(failures, fmt.Errorf("%s: %w", name, err))
	}
	return nil, errors.Join(failures...)
}

func load(device driver.Device, name string) (*driver.Context, error) {
	image, err := kernelImage(name)
	if err != nil {
		return nil, err
	}
	return device.Open(image, kernelNames)
}

func kernelImage(name string) ([]byte, error) {
	file, err := images.Open("build/" + name + ".gz")
	if err != nil {
		return nil, err
	}
	reader, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

func (b *backend) Device() string    { return b.Name }
func (b *backend) Precision() string { return "fp16" }
