package programs

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A sharedMemory carries large vectors to and from a launcher. Only one side uses it at a time, and either may grow it.
type sharedMemory struct {
	file   *os.File
	inode  uint64
	mapped []byte
}

func newSharedMemory() (*sharedMemory, error) {
	file, err := newMemoryFile()
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		file.Close()
		return nil, os.NewSyscallError("fstat", err)
	}
	return &sharedMemory{file: file, inode: stat.Ino}, nil
}

// first returns so many bytes, valid until the next call.
func (m *sharedMemory) first(size int) ([]byte, error) {
	if size <= len(m.mapped) {
		return m.mapped[:size], nil
	}
	m.unmap()
	info, err := m.file.Stat()
	if err == nil && info.Size() < int64(size) {
		err = m.file.Truncate(int64(size))
	}
	if err != nil {
		return nil, err
	}
	m.mapped, err = unix.Mmap(int(m.file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return m.mapped, os.NewSyscallError("mmap", err)
}

func (m *sharedMemory) unmap() {
	if m.mapped != nil {
		_ = unix.Munmap(m.mapped) // it fails only for what was never mapped
		m.mapped = nil
	}
}

func (m *sharedMemory) close() {
	m.unmap()
	m.file.Close()
}

// bytesOf returns the memory of numbers.
func bytesOf(numbers []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(numbers))), 8*len(numbers))
}
