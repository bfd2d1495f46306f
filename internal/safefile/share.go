package safefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Share gives a file a second name, or where the file system cannot, a copy. A name that is taken stays as it is.
func Share(from, to string) error {
	source, err := Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := MkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	if err := os.Link(from, to); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return Stream(to, 0o666, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}
