package workdir

import (
	"errors"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"msnsweep/internal/safefile"
)

// A stamp changes when a file is written or replaced.
type stamp struct {
	Inode uint64 `json:"inode"`
	Size  int64  `json:"size"`
	// Modified is in Unix nanoseconds.
	Modified int64       `json:"modified"`
	Mode     fs.FileMode `json:"mode"`
}

func stampOf(info fs.FileInfo) stamp {
	return stamp{info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano(), info.Mode()}
}

// isRewriteOf says that the same file has been written to since.
func (s stamp) isRewriteOf(earlier stamp) bool {
	return s.Inode == earlier.Inode && (s.Size != earlier.Size || s.Modified != earlier.Modified)
}

// stampAt does not follow a link. It gives the zero stamp where there is nothing.
func stampAt(path string) stamp {
	info, err := safefile.Lstat(path)
	if err != nil {
		return stamp{}
	}
	return stampOf(info)
}

// unlock lets us list, empty and move a folder that a program has made read-only. It leaves anything else alone.
func unlock(path string) {
	if mode := stampAt(path).Mode; mode.IsDir() && mode&0o700 != 0o700 {
		_ = os.Chmod(path, mode|0o700) // what needs it fails in turn
	}
}

// RemoveAll removes a folder that a program has worked in, as far as it can.
func RemoveAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		unlock(path)
		return nil
	})
	os.RemoveAll(dir)
}

// copyFile makes a new file with the mode and the time of another, which make and Python go by.
// A tap sees the content. Without one, a file system that can share blocks between files does so.
func copyFile(from, to string, tap hash.Hash) error {
	_, err := safefile.Retry(func() (any, error) { return nil, copyFileOnce(from, to, tap) })
	return err
}

func copyFileOnce(from, to string, tap hash.Hash) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if info.Mode()&0o111 != 0 {
		// A child that is forked now would hold the file open for writing, and so keep it from being executed.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o400)
	if err != nil {
		return err
	}
	var content io.Reader = source
	if tap != nil {
		tap.Reset()
		content = io.TeeReader(source, tap)
	}
	_, err = io.Copy(target, content)
	if err := errors.Join(err, target.Close()); err != nil {
		os.Remove(to)
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}
