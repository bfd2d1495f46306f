package programs

import (
	"os"

	"golang.org/x/sys/unix"
)

// newMemoryFile returns an empty file that has no name, and so goes with the last process that holds it.
func newMemoryFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("msnsweep", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "shared memory"), nil
}
