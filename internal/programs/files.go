package programs

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Files says where a sweep's programs are and what they held when it was first read.
type Files struct {
	// Dir is the sweep file's absolute folder.
	Dir string
	// Digests holds a SHA-256 by path, relative to Dir unless it was given as an absolute
	// path outside it. A folder's path ends in a slash; an argument that names no file
	// has an empty digest. An entry is trusted until a program is checked or started.
	Digests map[string]string
}

// key gives the form of a path that survives moving Dir.
func (f *Files) key(path string) string {
	if relative, err := filepath.Rel(f.Dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return filepath.Clean(path)
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// addArgument records the file that an argument names, and tells whether it names one.
func (f *Files) addArgument(argument string) (bool, error) {
	key := f.key(argument)
	if digest, known := f.Digests[key]; known {
		return digest != "", nil
	}
	if info, err := os.Stat(resolve(f.Dir, key)); err != nil || !info.Mode().IsRegular() {
		f.set(key, "")
		return false, nil
	}
	_, err := f.add(argument)
	return true, err
}

// add records a file or folder that must exist, and returns its key.
func (f *Files) add(path string) (string, error) {
	key := f.key(path)
	for _, known := range []string{key, key + "/"} {
		if f.Digests[known] != "" {
			return known, nil
		}
	}
	path = resolve(f.Dir, key)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if inner, err := filepath.Rel(path, f.Dir); err == nil && filepath.IsLocal(inner) {
			return "", fmt.Errorf("%q holds the sweep itself; name the program's own files or folders", key)
		}
		key += "/"
	}
	digest, err := digestOf(path)
	if err == nil {
		f.set(key, digest)
	}
	return key, err
}

func (f *Files) set(key, digest string) {
	if f.Digests == nil {
		f.Digests = map[string]string{}
	}
	f.Digests[key] = digest
}

// isProgramFile leaves out what editors and Python write into a folder without anyone changing the program.
func isProgramFile(name string) bool { return name != "__pycache__" && !strings.HasPrefix(name, ".") }

// digestOf hashes a file, or a folder's names and files.
func digestOf(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case info.Mode().IsRegular():
		return digestOfFile(path)
	case !info.IsDir():
		return "", &fs.PathError{Op: "hash", Path: path, Err: fs.ErrInvalid}
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	for _, entry := range entries {
		if name := entry.Name(); isProgramFile(name) {
			digest, err := digestOf(filepath.Join(path, name))
			if err != nil {
				return "", err
			}
			fmt.Fprintf(sum, "%q %s\n", name, digest)
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// A fileVersion changes whenever a file is written or replaced.
type fileVersion struct {
	path    string
	inode   uint64
	size    int64
	changed unix.Timespec
}

// knownDigests maps a fileVersion to its digest, so that large files are not read for every run.
var knownDigests sync.Map

func digestOfFile(path string) (string, error) {
	// A file written within this time may be written again under the same time stamp.
	const stampResolution = 2 * time.Second
	// On NFS only opening a file is sure to refresh its attributes.
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return "", &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	version := fileVersion{path, stat.Ino, stat.Size, stat.Ctim}
	if digest, known := knownDigests.Load(version); known {
		return digest.(string), nil
	}
	settled := time.Since(time.Unix(stat.Ctim.Unix())) > stampResolution
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return "", err
	}
	digest := hex.EncodeToString(sum.Sum(nil))
	if settled {
		knownDigests.Store(version, digest)
	}
	return digest, nil
}
