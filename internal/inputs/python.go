package inputs

import (
	"bytes"
	_ "embed" // for the hook
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/safefile"
)

//go:embed sitecustomize.py
var hook []byte

// InstallHook puts in a folder the module that makes every Python report the files that it opens.
func InstallHook(dir string) error {
	if err := safefile.MkdirAll(dir); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "sitecustomize.py"), hook, 0o666)
}

// An Opening is a file that Python has opened.
type Opening struct {
	Path    string
	IsWrite bool
	// IsDatabase says that it may be read or written from here on, unseen.
	IsDatabase bool
	// Modified is when a file that is read had last been changed by then, in Unix nanoseconds.
	Modified int64
}

// Openings are the reports of the Pythons among one process and its children.
type Openings struct {
	file *os.File
	// unparsed has been read from the file, and ends in the middle of a report.
	unparsed []byte
	buffer   [4096]byte
}

// NewOpenings makes the file for the reports. The hook leaves out all files in its folder.
func NewOpenings(dir string) (*Openings, error) {
	file, err := os.Create(filepath.Join(dir, ".opened"))
	return &Openings{file: file}, err
}

// Env is for a process whose Pythons look for modules in these folders, the hook's first. study is the sweep's
// folder, and mirror that in which they may replace a link to a large file by a copy before they write, or empty.
func (o *Openings) Env(modules []string, study, mirror string) []string {
	modules = slices.Concat(modules, filepath.SplitList(os.Getenv("PYTHONPATH")))
	return []string{
		"PYTHONPATH=" + strings.Join(modules, string(os.PathListSeparator)),
		"MSNSWEEP_OPENED=" + o.file.Name(), "MSNSWEEP_STUDY=" + study, "MSNSWEEP_MIRROR=" + mirror,
	}
}

// Take returns the openings since the last call.
func (o *Openings) Take() (openings []Opening, err error) {
	for {
		size, err := o.file.Read(o.buffer[:])
		if err == io.EOF {
			break
		}
		if err != nil {
			return nil, err
		}
		o.unparsed = append(o.unparsed, o.buffer[:size]...)
	}
	for {
		report, rest, whole := bytes.Cut(o.unparsed, []byte{0})
		if !whole {
			return openings, nil
		}
		o.unparsed = rest
		if head, path, ok := bytes.Cut(report, []byte{' '}); ok && len(head) > 0 {
			modified, _ := strconv.ParseInt(string(head[1:]), 10, 64) // the hook writes a number
			openings = append(openings, Opening{
				Path: string(path), IsWrite: head[0] == 'w', IsDatabase: head[0] == 'd', Modified: modified,
			})
		}
	}
}

// Close ends the listening.
func (o *Openings) Close() error { return o.file.Close() }
