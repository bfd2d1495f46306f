// Package safefile writes files that appear whole or not at all, on shared file
// systems too, and without locks.
package safefile

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// unfinished ends the temporary name of a file that is being written.
const unfinished = ".unfinished"

// temporaryName matches such names, and none of a user's.
var temporaryName = regexp.MustCompile(`^\.\d{8}T\d{6}-[a-z2-7]{8}\` + unfinished + `$`)

// Unique returns a file name that no other attempt has. Names sort by time.
func Unique() string {
	return time.Now().UTC().Format("20060102T150405") + "-" + strings.ToLower(rand.Text()[:8])
}

// Stream lets fill write a file under a name of this attempt's own, then syncs
// and renames it. It makes the folder if need be.
func Stream(path string, mode fs.FileMode, fill func(io.Writer) error) error {
	if err := stream(path, mode, fill); err != nil {
		var cause *fs.PathError
		if errors.As(err, &cause) {
			err = cause.Err // its path is the temporary one
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func stream(path string, mode fs.FileMode, fill func(io.Writer) error) error {
	dir := filepath.Dir(path)
	if err := MkdirAll(dir); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, "."+Unique()+unfinished), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := fillAndClose(file, fill); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	// Syncing the folder orders the rename before later removals. Some network
	// file systems refuse it, and need none.
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync()
		folder.Close()
	}
	return nil
}

func fillAndClose(file *os.File, fill func(io.Writer) error) error {
	defer file.Close() // after an error
	buffered := bufio.NewWriter(file)
	if err := fill(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return file.Close()
}

// Write is Stream for bytes at hand.
func Write(path string, data []byte) error {
	return Stream(path, 0o666, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// A NewerError refuses a file that a later release wrote.
type NewerError struct {
	Path          string
	Format, Known int
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s has format version %d, and this msnsweep reads up to %d: upgrade msnsweep",
		e.Path, e.Format, e.Known)
}

// A DamagedError says that a file was read but its content is unusable.
type DamagedError struct {
	Path  string
	Cause error
}

func (e *DamagedError) Error() string { return e.Path + " " + e.Cause.Error() }
func (e *DamagedError) Unwrap() error { return e.Cause }

// Damaged returns the error for a file that is cut or corrupt.
func Damaged(path string, cause any) error {
	return &DamagedError{path, fmt.Errorf("is damaged (%v)", cause)}
}

// IsDamaged tells damage from a file that could not be read at all.
func IsDamaged(err error) bool {
	_, ok := errors.AsType[*DamagedError](err)
	return ok
}

// An envelope is the outside of every JSON file.
type envelope[T any] struct {
	Format  int `json:"format"`
	Content T   `json:"content"`
}

// WriteJSON stores content together with its format version.
func WriteJSON(path string, format int, content any) error {
	data, err := json.Marshal(envelope[any]{format, content})
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return Write(path, append(data, '\n'))
}

// ReadJSON reads what WriteJSON stored, up to the given format version.
func ReadJSON(path string, format int, content any) error {
	data, err := ReadFile(path)
	if err != nil {
		return err
	}
	var stored envelope[json.RawMessage]
	if err := json.Unmarshal(data, &stored); err != nil {
		return Damaged(path, err)
	}
	if stored.Format > format {
		return &NewerError{path, stored.Format, format}
	}
	if err := json.Unmarshal(stored.Content, content); err != nil {
		return Damaged(path, err)
	}
	return nil
}

// List returns the sorted names in a folder that end in suffix, hidden files
// aside. A missing folder is an empty one.
func List(dir, suffix string) ([]string, error) {
	entries, err := ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, suffix) && !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	return names, err
}

// Remove deletes a file that another process may have deleted first.
func Remove(path string) error {
	_, err := Retry(func() (any, error) { return nil, os.Remove(path) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// RemoveAbandoned deletes what killed writers left in a folder. An hour without
// a change tells them from writers that still live.
func RemoveAbandoned(dir string) {
	entries, _ := ReadDir(dir)
	for _, entry := range entries {
		if !temporaryName.MatchString(entry.Name()) {
			continue
		}
		if info, err := Retry(entry.Info); err == nil && time.Since(info.ModTime()) > time.Hour {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
