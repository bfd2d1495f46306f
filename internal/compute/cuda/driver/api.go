// Package driver calls NVIDIA's driver, which it loads at run time: no cgo, no toolkit.
package driver

import (
	"fmt"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

const library = "libcuda.so.1"

// Constants of cuda.h.
const (
	errorOutOfMemory = 2
	errorStubLibrary = 34
	errorNoDevice    = 100

	attributeMultiprocessors = 16
	attributeMajor           = 75
	attributeMinor           = 76
	attributeSharedPerBlock  = 97 // CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN

	functionDynamicShared = 8 // CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
	streamNonBlocking     = 1

	launchBufferPointer = 1
	launchBufferSize    = 2
)

type (
	result int32   // CUresult
	handle uintptr // a context, module, function or stream
)

// A Pointer is an address in a GPU's memory.
type Pointer uint64

// api holds the driver's functions. All of them are in every CUDA 12 and 13 driver.
type api struct {
	version     func(version *int32) result
	init        func(flags uint32) result
	errorString func(code result, text *unsafe.Pointer) result

	deviceCount     func(count *int32) result
	device          func(device *int32, ordinal int32) result
	deviceName      func(name *byte, size, device int32) result
	deviceAttribute func(value *int32, attribute, device int32) result
	retainContext   func(context *handle, device int32) result
	setContext      func(context handle) result

	loadModule        func(module *handle, image *byte) result
	function          func(function *handle, module handle, name string) result
	functionAttribute func(function handle, attribute, value int32) result
	launch            func(function handle, gridX, gridY, gridZ, blockX, blockY, blockZ, shared uint32,
		stream handle, parameters, extra unsafe.Pointer) result

	memoryInfo func(free, total *uint64) result
	allocate   func(address *Pointer, bytes uint64) result
	free       func(address Pointer) result
	upload     func(to Pointer, from unsafe.Pointer, bytes uint64, stream handle) result
	download   func(to unsafe.Pointer, from Pointer, bytes uint64, stream handle) result
	fill       func(to Pointer, value uint8, bytes uint64, stream handle) result

	createStream  func(stream *handle, flags uint32) result
	destroyStream func(stream handle) result
	synchronize   func(stream handle) result
}

func load() (*api, error) {
	lib, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, fmt.Errorf("no %s: this machine has no NVIDIA driver, or it is not on the library path (%w)",
			library, err)
	}
	a := &api{}
	for name, field := range map[string]any{
		"cuDriverGetVersion":       &a.version,
		"cuInit":                   &a.init,
		"cuGetErrorString":         &a.errorString,
		"cuDeviceGetCount":         &a.deviceCount,
		"cuDeviceGet":              &a.device,
		"cuDeviceGetName":          &a.deviceName,
		"cuDeviceGetAttribute":     &a.deviceAttribute,
		"cuDevicePrimaryCtxRetain": &a.retainContext,
		"cuCtxSetCurrent":          &a.setContext,
		"cuModuleLoadData":         &a.loadModule,
		"cuModuleGetFunction":      &a.function,
		"cuFuncSetAttribute":       &a.functionAttribute,
		"cuLaunchKernel":           &a.launch,
		"cuMemGetInfo_v2":          &a.memoryInfo,
		"cuMemAlloc_v2":            &a.allocate,
		"cuMemFree_v2":             &a.free,
		"cuMemcpyHtoDAsync_v2":     &a.upload,
		"cuMemcpyDtoHAsync_v2":     &a.download,
		"cuMemsetD8Async":          &a.fill,
		"cuStreamCreate":           &a.createStream,
		"cuStreamDestroy_v2":       &a.destroyStream,
		"cuStreamSynchronize":      &a.synchronize,
	} {
		symbol, err := purego.Dlsym(lib, name)
		if err != nil {
			return nil, fmt.Errorf("the NVIDIA driver is too old: its %s lacks %s", library, name)
		}
		purego.RegisterFunc(field, symbol)
	}
	return a, nil
}

// check turns a result into an error that says what was being done.
func (a *api) check(action string, code result) error {
	switch code {
	case 0:
		return nil
	case errorOutOfMemory:
		return fmt.Errorf("%s: the GPU is out of memory", action)
	case errorStubLibrary:
		return fmt.Errorf("%s: the %s on the library path is a toolkit's stub, not the driver's", action, library)
	}
	var text unsafe.Pointer
	a.errorString(code, &text) // leaves nil, an empty text, for a code that it does not know
	return fmt.Errorf("%s: CUDA error %d: %s", action, code, unix.BytePtrToString((*byte)(text)))
}
