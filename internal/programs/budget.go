package programs

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxSearchedBytes bounds the files of a program that are read whenever its sweep is loaded.
const maxSearchedBytes = 4 << 20

// mayReadBudget says whether an optimizer's search may depend on the budget in its briefing. It cannot if
// the program's own files take the briefing apart, as "bounds" shows, and name neither cap. Any doubt is a yes:
// that costs a replay, where a wrong no would give a short run's row for a long one.
func (c *command) mayReadBudget() bool {
	text := []byte(strings.Join(c.argv, " "))
	for path := range c.digests {
		var err error
		if text, err = appendFiles(text, resolve(c.dir, path)); err != nil {
			return true
		}
	}
	names := func(key string) bool { return bytes.Contains(text, []byte(key)) }
	return !names("bounds") || names("max_steps") || names("max_evaluations") || c.verify() != nil
}

// appendFiles appends a file, or the files in a folder that are part of its digest.
func appendFiles(text []byte, path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		if !info.Mode().IsRegular() || int64(len(text))+info.Size() > maxSearchedBytes {
			return nil, fs.ErrInvalid
		}
		content, err := os.ReadFile(path)
		return append(text, content...), err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err == nil && isProgramFile(entry.Name()) {
			text, err = appendFiles(text, filepath.Join(path, entry.Name()))
		}
	}
	return text, err
}
