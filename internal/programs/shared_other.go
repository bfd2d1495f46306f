//go:build !linux

package programs

import "os"

// newMemoryFile returns an empty file that has no name, and so goes with the last process that holds it.
func newMemoryFile() (*os.File, error) {
	file, err := os.CreateTemp("", "msnsweep")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
