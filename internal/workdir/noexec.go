package workdir

import (
	"bytes"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"msnsweep/internal/safefile"
)

// forbidsExecution says that a folder is on a file system that was mounted with noexec.
func forbidsExecution(dir string) bool {
	probe, err := os.CreateTemp(dir, ".probe")
	if err != nil {
		return false // making the mirror fails too, and says why
	}
	defer os.Remove(probe.Name())
	defer probe.Close()
	return probe.Chmod(0o700) == nil && unix.Access(probe.Name(), unix.X_OK) == unix.EACCES
}

// isExecuted tells the files that a program may execute or load, by their content: on some file systems every
// file has the permission. A Python file counts only as the command itself, since Python only reads the others.
func isExecuted(path, command string) bool {
	file, err := safefile.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 4))
	if string(head) == "\x7fELF" {
		return true
	}
	if filepath.Ext(path) == ".py" && filepath.Base(path) != filepath.Base(command) {
		return false
	}
	return bytes.HasPrefix(head, []byte("#!")) && unix.Access(path, unix.X_OK) == nil
}
