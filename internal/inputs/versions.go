package inputs

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"syscall"
)

// now gives what a recorded input is on disk. One with an absolute path may exist only
// on the compute nodes, or have moved with the study: its absence tells nothing.
func (h *History) now(path string, recorded File) (file File, err error) {
	if isListing(path) {
		file, err = readListing(h.place(path))
	} else {
		file, err = rehash(h.place(path), recorded)
	}
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrInvalid) && !errors.Is(err, syscall.ENOTDIR) {
		return file, err
	}
	if filepath.IsAbs(path) {
		return recorded, nil
	}
	return File{}, nil
}

// compare returns, as they are on disk, the inputs of a version that have changed, and those with just a new stamp.
func (h *History) compare(version string) (changed, restamped map[string]File, err error) {
	changed, restamped = map[string]File{}, map[string]File{}
	for path, recorded := range h.inputs[version] {
		if h.isExcluded(path) {
			continue
		}
		switch file, err := h.now(path, recorded); {
		case err != nil:
			return nil, nil, err
		case file.Digest != recorded.Digest:
			changed[path] = file
		case file.Stamp != recorded.Stamp && file.Stamp != "":
			restamped[path] = file
		}
	}
	return changed, restamped, nil
}

// Verify fails if an input of the version has changed.
func (h *History) Verify(version string) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	changed, _, err := h.compare(version)
	if len(changed) > 0 {
		return &ChangedError{h.place(slices.Sorted(maps.Keys(changed))[0])}
	}
	return err
}

// A Choice is the version that the files on disk are of.
type Choice struct {
	Version string
	// IsNew says that no earlier version fits.
	IsNew bool
	// Changed names the files in which the disk differs from the version that was taken before.
	Changed []string
}

// Choose takes the latest version whose inputs all match the disk, or else starts a new one. It passes over the
// versions in refuted, which holds for each the value that it gave in place of a stored one.
func (h *History) Choose(refuted map[string]float64) (choice Choice, err error) {
	err = h.update(func() (*entry, error) {
		choice = Choice{}
		differing := map[string]File{}
		for i, version := range h.order {
			changed, restamped, err := h.compare(version)
			if err != nil {
				return nil, err
			}
			if i == 0 {
				choice.Changed = slices.Sorted(maps.Keys(changed))
			}
			maps.Copy(differing, changed)
			if _, isRefuted := refuted[version]; isRefuted || len(changed) > 0 {
				continue
			}
			choice.Version = version
			if i == 0 && len(restamped) == 0 {
				return nil, nil
			}
			return &entry{Version: version, Taken: true, Inputs: restamped}, nil
		}
		choice.Version, choice.IsNew = h.newName(choice.Changed, differing, refuted), true
		return &entry{Version: choice.Version, Taken: true, Inputs: differing}, nil
	})
	return choice, err
}

// newName follows from the change alone, so that copies of a study agree on it. It fits in a table's label.
func (h *History) newName(changed []string, differing map[string]File, refuted map[string]float64) string {
	cause := "rescored"
	if len(changed) > 0 {
		cause = filepath.Base(changed[0])
	}
	sum := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(differing)) {
		fmt.Fprintf(sum, "%q %s\n", path, differing[path].Digest)
	}
	fmt.Fprintln(sum, refuted) // in the order of its keys
	for {
		name := fmt.Sprintf("%.15s@%.4x", cause, sum.Sum(nil))
		if !slices.Contains(h.order, name) {
			return name
		}
		fmt.Fprintln(sum, name)
	}
}

// IsUnrecorded says that a version matches any disk for want of a record, though the program reads files.
// So it is with runs of release 0.1.0, once a later version has followed them.
func (h *History) IsUnrecorded(version string) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	hasInputs := func(version string) bool { return len(h.inputs[version]) > 0 }
	return !hasInputs(version) && slices.ContainsFunc(h.order, hasInputs)
}

// IsConfirmed says that a stored value has been reproduced for the command that was started then.
func (h *History) IsConfirmed(started int64) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.confirmed[started]
}

// Confirm spares the other tasks of that command the evaluation.
func (h *History) Confirm(version string, started int64) error {
	return h.update(func() (*entry, error) {
		if h.confirmed[started] {
			return nil, nil
		}
		return &entry{Version: version, Confirmed: started}, nil
	})
}

// Identify finds the program and its version in the parameters of an algorithm or a problem.
// The program is empty for a built-in one.
func Identify(params map[string]any) (program, version string) {
	command, _ := params["command"].(string)
	files, isProgram := params["files"].(string)
	if !isProgram {
		return "", ""
	}
	version, _ = params["code"].(string)
	return Program(command, files), version
}

// Conflict names a file in which two output folders differ, though their rows have these same parameters, in JSON.
// It is empty if there is none. Such rows are of different code, and must not be pooled.
func Conflict(versionsDirA, versionsDirB, paramsJSON string) (string, error) {
	var params map[string]any
	_ = json.Unmarshal([]byte(paramsJSON), &params) // what is no JSON is no program
	program, version := Identify(params)
	if program == "" {
		return "", nil
	}
	a, err := ReadHistory(versionsDirA, program, "", nil)
	if err != nil {
		return "", err
	}
	b, err := ReadHistory(versionsDirB, program, "", nil)
	if err != nil {
		return "", err
	}
	for _, path := range slices.Sorted(maps.Keys(a.inputs[version])) {
		theirs, both := b.inputs[version][path]
		if both && theirs.Digest != a.inputs[version][path].Digest && !a.outputs[path] && !b.outputs[path] {
			return path, nil
		}
	}
	return "", nil
}
