package programs

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"msnsweep/internal/inputs"
	"msnsweep/internal/safefile"
)

// Files says where a sweep's programs are and what they held when it was first read.
type Files struct {
	// Dir is the sweep file's absolute folder.
	Dir string
	// Digests holds a SHA-256 by path, relative to Dir unless it was given as an absolute
	// path outside it. A folder's path ends in a slash; an argument that names no file
	// has an empty digest. An entry is trusted until a program is checked or started.
	Digests map[string]string
	// Guessed holds the digests of the files that release 0.1.0 may have taken for code, as it did the first
	// argument that names a file. Such a file counts for as long as it has that content.
	Guessed map[string]string
	// Versions holds the version of each program's code, by its inputs.Program. The first is empty.
	Versions map[string]string
	// Ignored holds, as keys, the patterns for files that make no new version of any program.
	Ignored map[string]bool
}

// key gives the form of a path that survives moving Dir.
func (f *Files) key(path string) string { return keyIn(f.Dir, path) }

func keyIn(dir, path string) string {
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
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
	if info, err := safefile.Stat(resolve(f.Dir, key)); err != nil || !info.Mode().IsRegular() {
		f.set(key, "")
		return false, nil
	}
	_, err := f.add(argument)
	return true, err
}

// ignore takes the value of a table's ignore_files.
func (f *Files) ignore(value any) error {
	patterns, ok := words(value)
	for _, pattern := range patterns {
		_, err := filepath.Match(pattern, "")
		ok = ok && err == nil
	}
	if !ok && value != nil {
		return refuse("ignore_files", value, `a list of paths or patterns such as ["licence.dat", "notes/*.txt"]`)
	}
	if f.Ignored == nil {
		f.Ignored = map[string]bool{}
	}
	for _, pattern := range patterns {
		f.Ignored[f.key(pattern)] = true
	}
	return nil
}

// wasGuessed says that an argument names a file that stored runs have in their identity.
func (f *Files) wasGuessed(argument string) bool {
	key := f.key(argument)
	if f.Guessed[key] == "" {
		return false
	}
	found, err := f.addArgument(argument)
	return found && err == nil && f.Digests[key] == f.Guessed[key]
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
	if info, err := safefile.Stat(path); err == nil && info.IsDir() {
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
	info, err := safefile.Stat(path)
	switch {
	case err != nil:
		return "", err
	case info.Mode().IsRegular():
		file, err := inputs.Hash(path)
		return file.Digest, err
	case !info.IsDir():
		return "", &fs.PathError{Op: "hash", Path: path, Err: fs.ErrInvalid}
	}
	entries, err := safefile.ReadDir(path)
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
