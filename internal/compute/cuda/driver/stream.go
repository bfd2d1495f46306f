package driver

import (
	"runtime"
	"unsafe"
)

// A Stream is a queue of work for one goroutine at a time. Its first error sticks:
// later work is dropped, and every call that waits returns that error.
type Stream struct {
	*Context
	stream handle
	err    error
	// inUse pins the host memory that queued copies may use until the next wait.
	inUse runtime.Pinner
}

// NewStream returns a queue that runs independently of all others.
func (c *Context) NewStream() (*Stream, error) {
	s := &Stream{Context: c}
	return s, c.call("create a stream", func() result { return c.api.createStream(&s.stream, streamNonBlocking) })
}

func (s *Stream) enqueue(action string, functions func() result) {
	if s.err == nil {
		s.err = s.call(action, functions)
	}
}

// Err is the first error so far, without waiting.
func (s *Stream) Err() error { return s.err }

// Wait returns once the queue is empty, even after an error.
func (s *Stream) Wait() error {
	err := s.call("run the kernels", func() result { return s.api.synchronize(s.stream) })
	s.inUse.Unpin()
	if s.err == nil {
		s.err = err
	}
	return s.err
}

// Close waits for the queue and destroys it.
func (s *Stream) Close() error {
	waited := s.Wait()
	destroyed := s.call("destroy a stream", func() result { return s.api.destroyStream(s.stream) })
	if waited != nil {
		return waited
	}
	return destroyed
}

// Clear queues the zeroing of memory.
func (s *Stream) Clear(address Pointer, bytes int) {
	s.enqueue("clear GPU memory", func() result { return s.api.fill(address, 0, uint64(bytes), s.stream) })
}

// StartUpload queues a copy to the GPU. The values must not change until the next wait.
func StartUpload[T any](s *Stream, to Pointer, values []T) {
	transfer(s, "copy to the GPU", values, func(host unsafe.Pointer, bytes uint64) result {
		return s.api.upload(to, host, bytes, s.stream)
	})
}

// Upload copies values to the GPU after the work already queued, and waits.
func Upload[T any](s *Stream, to Pointer, values []T) error {
	StartUpload(s, to, values)
	return s.Wait()
}

// Download copies values from the GPU after the work already queued, and waits.
func Download[T any](s *Stream, values []T, from Pointer) error {
	transfer(s, "copy from the GPU", values, func(host unsafe.Pointer, bytes uint64) result {
		return s.api.download(host, from, bytes, s.stream)
	})
	return s.Wait()
}

func transfer[T any](s *Stream, action string, values []T, start func(unsafe.Pointer, uint64) result) {
	if len(values) == 0 {
		return
	}
	s.inUse.Pin(&values[0])
	s.enqueue(action, func() result {
		return start(unsafe.Pointer(&values[0]), uint64(len(values))*uint64(unsafe.Sizeof(values[0])))
	})
}

// A Grid is the size of a launch: X by Y blocks, each of so many threads and bytes of shared memory.
type Grid struct{ X, Y, Threads, Shared int }

// Launch queues a kernel whose only parameter is a struct laid out like T.
func Launch[T any](s *Stream, kernel string, grid Grid, parameter *T) {
	size := unsafe.Sizeof(*parameter)
	extra := struct {
		pointerKey uintptr
		pointer    *T
		sizeKey    uintptr
		size       *uintptr
		end        uintptr
	}{launchBufferPointer, parameter, launchBufferSize, &size, 0}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(parameter)
	pinner.Pin(&size)
	s.enqueue("launch "+kernel, func() result {
		function := s.kernels[kernel]
		if grid.Shared > defaultShared-reservedShared {
			// Always the most, since streams share the setting.
			if code := s.api.functionAttribute(function, functionDynamicShared, int32(s.SharedBytes)); code != 0 {
				return code
			}
		}
		return s.api.launch(function, uint32(grid.X), uint32(grid.Y), 1, uint32(grid.Threads), 1, 1,
			uint32(grid.Shared), s.stream, nil, unsafe.Pointer(&extra))
	})
}

// Store returns new memory with a copy of the values, or 0 for none. The caller frees it even after an error.
func Store[T any](s *Stream, values []T) (Pointer, error) {
	if len(values) == 0 {
		return 0, nil
	}
	address, err := s.Allocate(len(values) * int(unsafe.Sizeof(values[0])))
	if err != nil {
		return 0, err
	}
	return address, Upload(s, address, values)
}
