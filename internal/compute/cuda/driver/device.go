package driver

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

const (
	// oldestDriver is CUDA 12.0, in the driver's notation.
	oldestDriver = 12000
	// A block gets defaultShared bytes of shared memory unless its kernel asks for more.
	defaultShared = 48 << 10
	// reservedShared leaves room for what the compiler and the driver keep in shared memory.
	reservedShared = 1 << 10
)

// A Device is one visible GPU.
type Device struct {
	Name string
	// Major and Minor are its compute capability.
	Major, Minor int
	// SharedBytes is the most shared memory that a block can have.
	SharedBytes     int
	Multiprocessors int

	api *api
	id  int32
}

// Devices starts the driver and lists the GPUs that CUDA_VISIBLE_DEVICES leaves: at least one.
func Devices() ([]Device, error) {
	a, err := load()
	if err != nil {
		return nil, err
	}
	count, err := a.start()
	if err != nil {
		return nil, err
	}
	devices := make([]Device, count)
	for i := range devices {
		if devices[i], err = a.describe(int32(i)); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

func (a *api) start() (count int32, err error) {
	var version int32
	if err := a.check("ask the NVIDIA driver for its version", a.version(&version)); err != nil {
		return 0, err
	}
	if version < oldestDriver {
		return 0, fmt.Errorf("the NVIDIA driver is too old: it offers CUDA %d.%d, want 12.0 (driver 525) or later",
			version/1000, version%1000/10)
	}
	code := a.init(0)
	if code == 0 {
		code = a.deviceCount(&count)
	}
	if code != errorNoDevice && (code != 0 || count > 0) {
		return count, a.check("start the NVIDIA driver", code)
	}
	if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
		return 0, fmt.Errorf("no CUDA device is visible (CUDA_VISIBLE_DEVICES is %q)", visible)
	}
	return 0, errors.New("no CUDA device is visible (under Slurm, a job sees only the GPUs that it asked for)")
}

func (a *api) describe(ordinal int32) (Device, error) {
	d, action := Device{api: a}, fmt.Sprintf("describe GPU %d", ordinal)
	if err := a.check(action, a.device(&d.id, ordinal)); err != nil {
		return d, err
	}
	for attribute, field := range map[int32]*int{
		attributeMajor:           &d.Major,
		attributeMinor:           &d.Minor,
		attributeSharedPerBlock:  &d.SharedBytes,
		attributeMultiprocessors: &d.Multiprocessors,
	} {
		var value int32
		if err := a.check(action, a.deviceAttribute(&value, attribute, d.id)); err != nil {
			return d, err
		}
		*field = int(value)
	}
	d.SharedBytes -= reservedShared
	var name [256]byte
	err := a.check(action, a.deviceName(&name[0], int32(len(name)), d.id))
	d.Name = unix.ByteSliceToString(name[:])
	return d, err
}

// A Context is a GPU in use, with its kernels loaded. It lasts as long as the
// process, and any goroutine may use it.
type Context struct {
	Device
	context handle
	kernels map[string]handle
}

// Open loads the named kernels from an image, which is a cubin or PTX text.
func (d Device) Open(image []byte, kernels []string) (*Context, error) {
	c := &Context{Device: d, kernels: map[string]handle{}}
	if err := d.api.check("open the GPU", d.api.retainContext(&c.context, d.id)); err != nil {
		return nil, err
	}
	image = append(image[:len(image):len(image)], 0) // PTX is a C string
	var module handle
	if err := c.call("load the kernels", func() result { return d.api.loadModule(&module, &image[0]) }); err != nil {
		return nil, err
	}
	for _, name := range kernels {
		var kernel handle
		err := c.call("load kernel "+name, func() result { return d.api.function(&kernel, module, name) })
		if err != nil {
			return nil, err
		}
		c.kernels[name] = kernel
	}
	return c, nil
}

// call runs driver functions in this context. The driver keeps the current context
// per thread, so the goroutine must not change threads meanwhile.
func (c *Context) call(action string, functions func() result) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	code := c.api.setContext(c.context)
	if code == 0 {
		code = functions()
	}
	return c.api.check(action, code)
}

// FreeBytes is the memory that neither this process nor another has taken.
func (c *Context) FreeBytes() (int, error) {
	var free, total uint64
	err := c.call("ask for the GPU's free memory", func() result { return c.api.memoryInfo(&free, &total) })
	return int(free), err
}

// Allocate returns memory that is aligned to 256 bytes and not cleared.
func (c *Context) Allocate(bytes int) (Pointer, error) {
	var address Pointer
	action := fmt.Sprintf("allocate %d bytes", bytes)
	err := c.call(action, func() result { return c.api.allocate(&address, uint64(bytes)) })
	return address, err
}

// Free gives back what Allocate returned, or does nothing for 0. No stream may still be using it.
func (c *Context) Free(address Pointer) error {
	if address == 0 {
		return nil
	}
	return c.call("free GPU memory", func() result { return c.api.free(address) })
}
