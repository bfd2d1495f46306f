package safefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// The pause before another try doubles from the first to the last, which makes about 5 seconds in all.
const firstStalePause, lastStalePause = 5 * time.Millisecond, 3 * time.Second

// Retry calls read until its error is not ESTALE, or has been for some seconds. A shared file system gives that
// error when another machine has replaced or removed a file, and when a server comes back. Only a new look-up of
// the path helps, so read must start from the path. A file that has gone then gives fs.ErrNotExist.
func Retry[T any](read func() (T, error)) (T, error) {
	for pause := firstStalePause; ; pause *= 2 {
		value, err := read()
		if !errors.Is(err, syscall.ESTALE) || pause > lastStalePause {
			return value, err
		}
		time.Sleep(pause)
	}
}

// ReadFile is os.ReadFile under Retry.
func ReadFile(path string) ([]byte, error) {
	return Retry(func() ([]byte, error) { return os.ReadFile(path) })
}

// ReadDir is os.ReadDir under Retry.
func ReadDir(dir string) ([]fs.DirEntry, error) {
	return Retry(func() ([]fs.DirEntry, error) { return os.ReadDir(dir) })
}

// ReadDirUpTo is ReadDir for a folder that may be huge. It gives at most n entries, in no order.
func ReadDirUpTo(dir string, n int) ([]fs.DirEntry, error) {
	return Retry(func() ([]fs.DirEntry, error) {
		folder, err := os.Open(dir)
		if err != nil {
			return nil, err
		}
		defer folder.Close()
		entries, err := folder.ReadDir(n)
		if err == io.EOF {
			return nil, nil
		}
		return entries, err
	})
}

// Stat is os.Stat under Retry.
func Stat(path string) (fs.FileInfo, error) {
	return Retry(func() (fs.FileInfo, error) { return os.Stat(path) })
}

// Lstat is os.Lstat under Retry.
func Lstat(path string) (fs.FileInfo, error) {
	return Retry(func() (fs.FileInfo, error) { return os.Lstat(path) })
}

// Readlink is os.Readlink under Retry.
func Readlink(path string) (string, error) {
	return Retry(func() (string, error) { return os.Readlink(path) })
}

// EvalSymlinks is filepath.EvalSymlinks under Retry.
func EvalSymlinks(path string) (string, error) {
	return Retry(func() (string, error) { return filepath.EvalSymlinks(path) })
}

// WalkDir is fs.WalkDir under Retry. The paths that it visits are relative to root.
func WalkDir(root string, visit fs.WalkDirFunc) error { return fs.WalkDir(tree(root), ".", visit) }

// A tree is a folder as a file system, for walking.
type tree string

func (t tree) path(name string) string                    { return filepath.Join(string(t), name) }
func (t tree) Open(name string) (fs.File, error)          { return os.Open(t.path(name)) }
func (t tree) Stat(name string) (fs.FileInfo, error)      { return Stat(t.path(name)) }
func (t tree) ReadDir(name string) ([]fs.DirEntry, error) { return ReadDir(t.path(name)) }

// MkdirAll is os.MkdirAll under Retry.
func MkdirAll(dir string) error {
	_, err := Retry(func() (any, error) {
		err := os.MkdirAll(dir, 0o777)
		if errors.Is(err, fs.ErrExist) { // also what a stale look at an existing folder comes to
			if info, statErr := Stat(dir); statErr == nil && info.IsDir() {
				return nil, nil
			}
		}
		return nil, err
	})
	return err
}

// A File is open for reading, and opens its path again when its handle has gone stale.
type File struct {
	file *os.File
	info fs.FileInfo
	// offset is where Read goes on.
	offset int64
}

// Open opens a regular file that is too large to read whole.
func Open(path string) (*File, error) {
	return Retry(func() (*File, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		info, err := file.Stat()
		if err != nil {
			file.Close()
			return nil, err
		}
		return &File{file: file, info: info}, nil
	})
}

// Name is the path that it was opened by.
func (f *File) Name() string { return f.file.Name() }

// Info describes the file as it was opened.
func (f *File) Info() fs.FileInfo { return f.info }

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

func (f *File) Read(p []byte) (int, error) {
	n, err := f.ReadAt(p, f.offset)
	f.offset += int64(n)
	return n, err
}

// errReplaced is the error of a read whose file has given way to another. The two must not be pieced together.
var errReplaced = errors.New("it was replaced while it was read")

// ReadAt is not for several goroutines at once.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	isStale := false
	return Retry(func() (int, error) {
		if isStale {
			if err := f.reopen(); err != nil {
				return 0, err
			}
		}
		isStale = true
		return f.file.ReadAt(p, offset)
	})
}

func (f *File) reopen() error {
	again, err := Open(f.Name())
	if err != nil {
		return err
	}
	if again.info.Size() != f.info.Size() || !again.info.ModTime().Equal(f.info.ModTime()) {
		again.Close()
		return &fs.PathError{Op: "read", Path: f.Name(), Err: errReplaced}
	}
	f.file.Close()
	f.file = again.file
	return nil
}
