package programs

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ledgerSize is how many numbers the ledger holds. Their bytes are a whole number of pages.
const ledgerSize = 1 << 14

// A sharedMemory is a launcher's ledger, followed by room for one block of numbers.
// Only one side uses the room at a time, and either may grow it.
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
	m := &sharedMemory{file: file}
	var stat unix.Stat_t
	if err = os.NewSyscallError("fstat", unix.Fstat(int(file.Fd()), &stat)); err == nil {
		_, err = m.room(0)
	}
	if err != nil {
		m.close()
		return nil, err
	}
	m.inode = stat.Ino
	return m, nil
}

// ledger holds how many designs of a request have been answered, and then their outputs. An answer
// costs no system call there, and still outlives a crash. It is valid until the next call of room.
func (m *sharedMemory) ledger() []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(&m.mapped[0])), ledgerSize)
}

// room returns so many bytes, valid until the next call.
func (m *sharedMemory) room(size int) ([]byte, error) {
	const start = 8 * ledgerSize
	if end := start + size; end > len(m.mapped) {
		info, err := m.file.Stat()
		if err == nil && info.Size() < int64(end) {
			err = m.file.Truncate(int64(end))
		}
		if err != nil {
			return nil, err
		}
		larger, err := unix.Mmap(int(m.file.Fd()), 0, end, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		if err != nil {
			return nil, os.NewSyscallError("mmap", err)
		}
		m.unmap()
		m.mapped = larger
	}
	return m.mapped[start:][:size], nil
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
