package workdir

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"msnsweep/internal/safefile"
)

const (
	// A mirror's root holds its tree, and an index from which a later job can tell what a killed process wrote.
	treeDir, indexFile = "in", "index.json"
	// pythonCache is not taken from the user, so that Python reads the sources. A mirror keeps the one made in it.
	pythonCache = "__pycache__"
)

// A mirror is a private likeness of the user's folders. It serves one process after another.
type mirror struct {
	// Job is the name of its job.
	Job string `json:"job"`
	// Top and Home are those of its layout.
	Top     string  `json:"top"`
	Home    string  `json:"home"`
	Entries []entry `json:"entries"`

	root string
	// places holds the index of each entry by its path.
	places map[string]int
	store  store
	// usage is nil for the mirror of a job that has gone.
	usage *usage
}

// newMirror makes one in a folder that is not there yet.
func newMirror(root, job string, l *layout, large store) (*mirror, error) {
	m := &mirror{Job: job, Top: l.top, Home: l.home, Entries: slices.Clone(l.entries), root: root, store: large}
	m.index()
	m.usage = newUsage(m)
	// The copies are no longer behind the permissions of the user's folders.
	if err := os.Mkdir(root, 0o700); err != nil {
		return nil, err
	}
	all := make([]int, len(m.Entries))
	for i := range all {
		all[i] = i
	}
	if err := m.restore(all); err != nil {
		m.remove()
		return nil, err
	}
	return m, nil
}

func readMirror(root string) (*mirror, error) {
	m := &mirror{root: root}
	data, err := safefile.ReadFile(filepath.Join(root, indexFile))
	if err == nil {
		err = json.Unmarshal(data, m)
	}
	m.index()
	return m, err
}

func (m *mirror) index() {
	m.places = make(map[string]int, len(m.Entries))
	for i, e := range m.Entries {
		m.places[e.Path] = i
	}
}

// at is the place of a path in the mirror, and original that of the user's own.
func (m *mirror) at(path string) string       { return filepath.Join(m.root, treeDir, path) }
func (m *mirror) original(path string) string { return filepath.Join(m.Top, path) }

// fromHome gives a path as the process would write it.
func (m *mirror) fromHome(path string) string {
	relative, _ := filepath.Rel(m.Home, path) // neither leaves the top
	return relative
}

func (m *mirror) moveTo(root string) error {
	err := os.Rename(m.root, root)
	if err == nil {
		m.root = root
	}
	return err
}

func (m *mirror) remove() {
	if m.usage != nil {
		m.usage.unwatch()
	}
	RemoveAll(m.root)
}

// restore places the entries with these indices. Each folder comes before what it holds.
func (m *mirror) restore(indices []int) error {
	folders := map[int]bool{}
	reindex := false
	for _, i := range indices {
		e := &m.Entries[i]
		if err := m.place(e); err != nil {
			return err
		}
		folders[m.places[filepath.Dir(e.Path)]] = true
		if e.Kind == folder {
			folders[i] = true
		}
		reindex = reindex || e.Kind != folder || e.Stamp == stamp{}
	}
	// With a time in the past, a folder shows any change, however coarse the file system's clock is.
	past := time.Now().Add(-time.Minute)
	for i := range folders {
		e := &m.Entries[i]
		if err := os.Chtimes(m.at(e.Path), past, past); err != nil {
			return err
		}
		e.Stamp = stampAt(m.at(e.Path))
		m.usage.watch(e.Path)
	}
	if !reindex {
		return nil
	}
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(m.root, indexFile), data, 0o666)
}

// place expects nothing to be where a file or a link goes.
func (m *mirror) place(e *entry) error {
	path, original := m.at(e.Path), m.original(e.Path)
	if e.Kind == folder {
		return safefile.MkdirAll(path)
	}
	if (e.Kind == shared || e.huge) && m.store.isWritten(original) {
		e.Kind, e.huge = copied, false
	}
	if e.Kind != linked || e.huge {
		e.original = stampAt(original)
	}
	switch e.Kind {
	case copied:
		sum := sha256.New()
		err := copyFile(original, path, sum)
		// A link behaves as a file does that has gone or may not be read.
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			e.Stamp, e.digest = stampAt(path), hex.EncodeToString(sum.Sum(nil))
			return err
		}
	case shared:
		var err error
		if e.Stamp, err = m.store.link(original, e.original, path); err == nil {
			return nil
		}
		e.huge = true // for the quota, or for a file system without hard links
	}
	e.Kind = linked
	return os.Symlink(e.Target, path)
}

// changes returns the paths that a process has made or changed, and the entries that are no longer as they were placed.
func (m *mirror) changes() (written []string, stale []int) {
	// Nothing is looked up in a lost folder: a link in its place could lead to the user's own files.
	touched, lost := map[string]bool{}, map[string]bool{}
	for i := range m.Entries {
		e := &m.Entries[i]
		above := filepath.Dir(e.Path)
		if lost[above] {
			lost[e.Path] = true
			stale = append(stale, i)
			continue
		}
		if e.Kind == linked && (!touched[above] || m.isLinkIntact(e)) {
			continue
		}
		now := stampAt(m.at(e.Path))
		if e.Kind != linked && now == e.Stamp {
			continue
		}
		stale = append(stale, i)
		if e.Kind == folder && now.Mode.IsDir() {
			unlock(m.at(e.Path))
			touched[e.Path] = true
			written = append(written, m.newcomers(e.Path)...)
			continue
		}
		lost[e.Path] = true
		if now != (stamp{}) {
			written = append(written, e.Path)
		}
	}
	return written, stale
}

func (m *mirror) isLinkIntact(e *entry) bool {
	target, _ := safefile.Readlink(m.at(e.Path))
	return target == e.Target
}

// newcomers lists what a folder holds besides its entries.
func (m *mirror) newcomers(dir string) (paths []string) {
	listing, _ := safefile.ReadDir(m.at(dir)) // it has just been seen and unlocked
	for _, listed := range listing {
		path := filepath.Join(dir, listed.Name())
		if _, known := m.places[path]; !known && listed.Name() != pythonCache {
			paths = append(paths, path)
		}
	}
	return paths
}
