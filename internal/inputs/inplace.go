package inputs

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"msnsweep/internal/safefile"
)

// InPlace follows the files that one process opens where they lie, and not as copies of its own. Unlike a copy,
// such a file can change under the process, by the user's hand or by the program's.
type InPlace struct {
	history *History
	version string
	// started is when the process was, in Unix nanoseconds.
	started int64
	// written holds the files that it writes, and read, by path, when each of its inputs was last changed.
	written map[string]bool
	read    map[string]int64
	// databases are inputs until they change: programs log to them too.
	databases map[string]bool
	pace      Pace
}

// NewInPlace is for a process of that version which has not started yet.
func (h *History) NewInPlace(version string) *InPlace {
	return &InPlace{
		history: h, version: version, started: time.Now().UnixNano(),
		written: map[string]bool{}, read: map[string]int64{}, databases: map[string]bool{},
	}
}

// Check records the inputs among the openings, whose paths are as a history has them. Now and then,
// and with last in any case, it also makes sure that the earlier inputs have not changed.
func (p *InPlace) Check(openings []Opening, last bool) error {
	if len(openings) > 0 {
		if err := p.takeWrites(openings); err != nil {
			return err
		}
		if err := p.takeReads(openings); err != nil {
			return err
		}
	}
	if len(p.read) == 0 || !last && !p.pace.IsDue() {
		return nil
	}
	defer p.pace.Spent(time.Now())
	files := map[string]File{}
	for path, modified := range p.read {
		if now, exists := p.modified(path); exists && now != modified {
			p.read[path] = now
			p.hashInto(files, path)
		}
	}
	return p.record(files)
}

// record adds files to the version, and takes a database that has changed out of it.
func (p *InPlace) record(files map[string]File) error {
	for path, file := range files {
		if !p.databases[path] {
			continue
		}
		delete(files, path)
		err := p.history.Add(p.version, map[string]File{path: file})
		if _, changed := errors.AsType[*ChangedError](err); changed {
			err = p.takeWrites([]Opening{{Path: path, IsWrite: true}})
		}
		if err != nil {
			return err
		}
	}
	return p.history.Add(p.version, files)
}

func (p *InPlace) takeWrites(openings []Opening) error {
	var paths []string
	for _, opening := range openings {
		if opening.IsWrite {
			p.written[opening.Path] = true
			delete(p.read, opening.Path)
			paths = append(paths, opening.Path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return p.history.addOutputs(p.version, paths)
}

// codeSuffixes mark files that programs do not write for themselves after they have read them.
var codeSuffixes = []string{".py", ".so"}

func (p *InPlace) takeReads(openings []Opening) error {
	files := map[string]File{}
	for _, opening := range openings {
		path := opening.Path
		now, exists := p.modified(path)
		if opening.IsWrite || p.written[path] || !exists {
			continue
		}
		if now != opening.Modified && slices.Contains(codeSuffixes, filepath.Ext(path)) {
			return &ChangedError{p.history.place(path)}
		}
		// A file that is younger than the process is taken for a child's work, unless it is a known input.
		if now > p.started && !p.history.has(p.version, path) {
			continue
		}
		p.read[path] = now
		p.databases[path] = opening.IsDatabase
		p.hashInto(files, path)
	}
	return p.record(files)
}

func (p *InPlace) modified(path string) (int64, bool) {
	info, err := safefile.Stat(p.history.place(path))
	if err != nil {
		return 0, false
	}
	return info.ModTime().UnixNano(), true
}

// hashInto leaves out a file that cannot be read: the process could not read it either.
func (p *InPlace) hashInto(files map[string]File, path string) {
	if file, err := Hash(p.history.place(path)); err == nil {
		files[path] = file
	}
}
