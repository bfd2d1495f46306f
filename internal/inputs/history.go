package inputs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"msnsweep/internal/safefile"
)

const (
	entryFormat = 1
	// entryFile lies in a numbered directory. Unlike a file, a directory is never replaced by a rename.
	entryFile = "entry.json"
)

// Program names a program in an output folder, given the command and the digest of files that its identity has.
func Program(command, files string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %s", command, files)))
}

// An entry is one addition to a history. Entries are numbered and never changed, so all hosts see one order.
type entry struct {
	// Version is the one that the entry is about. The first has an empty name.
	Version string `json:"version"`
	// Taken makes it the version that is tried first.
	Taken bool `json:"taken,omitempty"`
	// Inputs are by their paths from the sweep's folder, or absolute.
	Inputs map[string]File `json:"inputs,omitempty"`
	// Outputs are files that the program was seen to write. They are no inputs of any version.
	Outputs []string `json:"outputs,omitempty"`
	// Confirmed marks the command for which a stored value has been reproduced.
	Confirmed int64 `json:"confirmed,omitempty"`
}

// A History is the versions of one program's code in an output folder.
type History struct {
	// dir holds the entries, and source is the sweep's folder.
	dir, source string
	// ignored are the user's patterns for files and folders that are no inputs.
	ignored map[string]bool

	mutex sync.Mutex
	// last is the number of the latest entry that has been read.
	last   int
	inputs map[string]map[string]File
	// order has the versions, the one that was taken last in front.
	order     []string
	outputs   map[string]bool
	confirmed map[int64]bool
}

// ReadHistory reads what versionsDir has of a program whose sweep is in source. It writes nothing.
func ReadHistory(versionsDir, program, source string, ignored map[string]bool) (*History, error) {
	if resolved, err := safefile.EvalSymlinks(source); err == nil {
		source = resolved // it is from there that ".." leads up
	}
	h := &History{
		dir: filepath.Join(versionsDir, program), source: source, ignored: ignored, order: []string{""},
		inputs: map[string]map[string]File{}, outputs: map[string]bool{}, confirmed: map[int64]bool{},
	}
	return h, h.refresh()
}

// refresh reads the entries that others have added.
func (h *History) refresh() error {
	names, err := safefile.List(h.dir, "")
	if err != nil {
		return err
	}
	for _, name := range names {
		number, err := strconv.Atoi(name)
		if err != nil || number <= h.last {
			continue
		}
		var e entry
		err = safefile.ReadJSON(filepath.Join(h.dir, name, entryFile), entryFormat, &e)
		if safefile.IsDamaged(err) {
			return fmt.Errorf("%w; it tells which code the stored runs are of: restore it, or remove it to go on", err)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		h.apply(e)
		h.last = number
	}
	return nil
}

func (h *History) apply(e entry) {
	if h.inputs[e.Version] == nil {
		h.inputs[e.Version] = map[string]File{}
	}
	maps.Copy(h.inputs[e.Version], e.Inputs)
	for _, path := range e.Outputs {
		h.outputs[path] = true
	}
	if e.Taken {
		others := slices.DeleteFunc(h.order, func(version string) bool { return version == e.Version })
		h.order = slices.Insert(others, 0, e.Version)
	}
	if e.Confirmed != 0 {
		h.confirmed[e.Confirmed] = true
	}
}

// update appends what propose makes of the latest state, unless that is nil. If another host is quicker, it asks again.
func (h *History) update(propose func() (*entry, error)) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for {
		if err := h.refresh(); err != nil {
			return err
		}
		e, err := propose()
		if e == nil || err != nil {
			return err
		}
		if err := h.append(*e); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

func (h *History) append(e entry) error {
	draft := filepath.Join(h.dir, "."+safefile.Unique())
	defer os.RemoveAll(draft)
	if err := safefile.WriteJSON(filepath.Join(draft, entryFile), entryFormat, e); err != nil {
		return err
	}
	if err := os.Rename(draft, filepath.Join(h.dir, fmt.Sprintf("%08d", h.last+1))); err != nil {
		return err
	}
	h.apply(e)
	h.last++
	return nil
}

// isExcluded says that a file is no input, whatever a version has recorded of it.
func (h *History) isExcluded(path string) bool {
	for pattern := range h.ignored {
		for above := path; above != filepath.Dir(above); above = filepath.Dir(above) {
			if matches, _ := filepath.Match(pattern, above); matches {
				return true
			}
		}
	}
	return h.outputs[path]
}

// place is where an input lies now.
func (h *History) place(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(h.source, path)
}

// A ChangedError says that a file is not the one that a run's version of the code has.
type ChangedError struct{ Path string }

func (e *ChangedError) Error() string {
	return e.Path + " has changed since the sweep was started or planned: " +
		"put it back, or run or plan the sweep again to make new runs"
}

// Add records files that a process has read. It fails if the version has one of them with another content.
func (h *History) Add(version string, files map[string]File) error {
	propose := func() (*entry, error) {
		unknown := map[string]File{}
		for _, path := range slices.Sorted(maps.Keys(files)) {
			recorded, isKnown := h.inputs[version][path]
			switch {
			case h.isExcluded(path):
			case !isKnown:
				unknown[path] = files[path]
			case recorded.Digest != files[path].Digest:
				return nil, &ChangedError{h.place(path)}
			}
		}
		if len(unknown) == 0 {
			return nil, nil
		}
		return &entry{Version: version, Inputs: unknown}, nil
	}
	h.mutex.Lock()
	news, err := propose()
	h.mutex.Unlock()
	if news == nil && err == nil {
		return nil // as for most processes, which are spared the disk
	}
	return h.update(propose)
}

// has says that a file is among a version's inputs, as far as this host has heard.
func (h *History) has(version, path string) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	_, isKnown := h.inputs[version][path]
	return isKnown
}

// addOutputs takes files that the program writes out of the inputs.
func (h *History) addOutputs(version string, paths []string) error {
	return h.update(func() (*entry, error) {
		recorded := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
			_, isKnown := h.inputs[version][path]
			return !isKnown || h.outputs[path]
		})
		if len(recorded) == 0 {
			return nil, nil
		}
		return &entry{Version: version, Outputs: recorded}, nil
	})
}
