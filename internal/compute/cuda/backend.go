// Package cuda evaluates pools of networks on NVIDIA GPUs, with FP16 operands and FP32 sums.
//
// A network is compiled into stages (stage.go), one launch each. A plan (plan.go) sizes
// batches to the memory, and forward.go launches the kernels of kernels/ through package
// driver: those of first.go and hopper.go where they fit, and else those of tiling.go.
// A team (team.go) spreads one pool over several cards. Decoders (decoders.go) are
// so small that many runs share each launch (launcher.go).
package cuda

import (
	"compress/gzip"
	"embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda/driver"
)

// images holds the kernels as scripts/build-kernels compiled them.
//
//go:embed build/*.gz
var images embed.FS

// The major compute capabilities of the first tensor cores, and of the cards with warpgroup products.
const oldestCard, hopperCard = 7, 9

// The images. Machine code runs on the cards of one major compute capability; for later ones the driver compiles PTX.
const hopperImage, portableImage = "sm_90a.cubin", "later.ptx"

var machineCode = map[int]string{7: "sm_70.cubin", 8: "sm_80.cubin", hopperCard: hopperImage}

// A backend is one card.
type backend struct {
	*driver.Context
	// image names the kernels that it has loaded.
	image  string
	memory *memory

	// launchers has one for each decoder network in use.
	launchers map[string]*launcher
	mutex     sync.Mutex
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
		return nil, fmt.Errorf(
			"the card is too old: its compute capability is %d.%d, want %d.0 (V100, Titan V) or later",
			device.Major, device.Minor, oldestCard)
	}
	var failures []error
	for _, image := range []string{machineCode[device.Major], portableImage} {
		if image == "" {
			continue
		}
		context, err := load(device, image)
		if err == nil {
			memory, err := newMemory(context)
			return &backend{Context: context, image: image, memory: memory, launchers: map[string]*launcher{}}, err
		}
		failures = append(failures, fmt.Errorf("%s: %w", image, err))
	}
	return nil, errors.Join(failures...)
}

func load(device driver.Device, name string) (*driver.Context, error) {
	image, err := kernelImage(name)
	if err != nil {
		return nil, err
	}
	return device.Open(image, kernelsOf(name))
}

func kernelsOf(image string) []string {
	if image == hopperImage {
		return slices.Concat(kernelNames, wideKernelNames)
	}
	return kernelNames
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

func (b *backend) Device() string { return b.Name }
