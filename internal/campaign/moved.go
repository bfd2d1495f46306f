package campaign

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"msnsweep/internal/safefile"
)

// relocate points a stored manifest at the study's files as they lie now, seen from its output folder.
// The files beside the folder go before those at the recorded place, which may be the original of a copy.
func (m *Manifest) relocate(outDir string) {
	outDir, err := filepath.Abs(outDir)
	if err != nil {
		return
	}
	former := m.Source.Dir
	if former != "" && (outDir != m.OutDir || !m.hasAnyFileIn(former)) {
		m.Source.Dir = m.findStudy(outDir)
	}
	if m.Source.Dir != former {
		m.formerDir = former
	}
	for _, place := range []string{
		carried(m.Source.DataDir, former, m.Source.Dir), carried(m.Source.DataDir, m.OutDir, outDir),
	} {
		if place != m.Source.DataDir && exists(place) {
			m.Source.DataDir = place
			break
		}
	}
}

// findStudy returns the folder that now holds the sweep file and its programs, or else the recorded one.
func (m *Manifest) findStudy(outDir string) string {
	recorded := m.Source.Dir
	views := []string{outDir}
	if resolved, err := safefile.EvalSymlinks(outDir); err == nil && resolved != outDir {
		views = append(views, resolved)
	}
	for _, view := range views {
		place := carried(recorded, m.OutDir, view)
		movedWithinStudy := within(view, recorded) && !within(place, recorded)
		if place != "" && !movedWithinStudy && m.hasAnyFileIn(place) {
			return place
		}
	}
	// The output folder has moved on its own, or its manifest is too old to say where it was.
	var guesses []string
	for _, view := range views {
		guesses = append(guesses, placesAround(view, recorded)...)
	}
	if m.hasAnyFileIn(recorded) {
		guesses = append(guesses, recorded)
	} else if here, err := os.Getwd(); err == nil {
		guesses = append(guesses, here)
	}
	if i := slices.IndexFunc(guesses, m.isStudy); i >= 0 {
		return guesses[i]
	}
	return recorded
}

// placesAround lists where a study could lie that was once at recorded: in each
// folder from outDir upwards, under the last names of the recorded path.
func placesAround(outDir, recorded string) (places []string) {
	names := strings.Split(recorded, string(filepath.Separator))
	for above := outDir; above != filepath.Dir(above); above = filepath.Dir(above) {
		for first := 1; first <= len(names); first++ {
			places = append(places, filepath.Join(above, filepath.Join(names[first:]...)))
		}
	}
	return places
}

// hasAnyFileIn is evidence enough where the study is expected.
func (m *Manifest) hasAnyFileIn(dir string) bool {
	return exists(m.sweepFileIn(dir)) || m.hasProgramIn(dir)
}

// isStudy asks for more than the name of a sweep file, which other studies may have too.
func (m *Manifest) isStudy(dir string) bool {
	text, found := m.sweepTextIn(dir)
	return found && (text == m.Source.Text || m.hasProgramIn(dir))
}

func (m *Manifest) hasProgramIn(dir string) bool {
	return slices.ContainsFunc(m.programFiles(), func(name string) bool { return exists(filepath.Join(dir, name)) })
}

// programFiles are the paths, below the sweep file's folder, of users' code.
func (m *Manifest) programFiles() (names []string) {
	for name, digest := range m.Source.Digests {
		if digest != "" && filepath.IsLocal(name) {
			names = append(names, name)
		}
	}
	return names
}

// logPath is where a log lies now that was written in the output folder's recorded place.
func (c *Campaign) logPath(recorded string) string {
	if c.OutDir == "" || !within(recorded, c.OutDir) || sameFile(c.OutDir, c.Folder.Dir) {
		return recorded
	}
	return carried(recorded, c.OutDir, c.Folder.Dir)
}

// carried is where path lies if it has moved along with a folder. It is empty if any of the three is.
func carried(path, from, to string) string {
	relative, err := filepath.Rel(from, path)
	if err != nil || path == "" || from == "" || to == "" {
		return ""
	}
	return filepath.Join(to, relative)
}

func within(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

func exists(path string) bool {
	_, err := safefile.Stat(path)
	return err == nil
}

// sameFile says that two paths lead to one file or folder.
func sameFile(a, b string) bool {
	first, firstErr := safefile.Stat(a)
	second, secondErr := safefile.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
