package campaign

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"msnsweep/internal/inputs"
	"msnsweep/internal/safefile"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
)

// sweepFileIn is the path that the sweep file has if the study is in dir.
func (m *Manifest) sweepFileIn(dir string) string {
	return filepath.Join(dir, filepath.Base(m.Source.File))
}

// sweepTextIn reads that file. A preset has none, nor has a sweep that came through a pipe.
func (m *Manifest) sweepTextIn(dir string) (text string, found bool) {
	path := m.sweepFileIn(dir)
	isStream := slices.Contains([]string{"/dev", "/dev/fd", "/proc/self/fd"}, dir)
	if info, err := safefile.Stat(path); dir == "" || isStream || err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	source, err := sweep.Open(path)
	return source.Text, err == nil
}

// origin names the sweep's file as the user would type it here, or its preset.
func (m *Manifest) origin() string {
	if m.Source.Dir == "" {
		return m.Source.File
	}
	path := m.sweepFileIn(m.Source.Dir)
	if here, err := os.Getwd(); err == nil && within(path, here) {
		path, _ = filepath.Rel(here, path)
	}
	return path
}

// flagWords spells the flags that were laid over the sweep file.
func (m *Manifest) flagWords() (words []string) {
	for _, key := range slices.Sorted(maps.Keys(m.Source.Flags)) {
		words = append(words, "--"+strings.ReplaceAll(key, "_", "-"), m.Source.Flags[key])
	}
	return words
}

// Changes tells how a stored sweep's files differ from when it was started, and what to type about it.
// program is how the user calls msnsweep, and dir the output folder.
func (m *Manifest) Changes(program, dir string) (notes []string) {
	if m.formerDir != "" && len(m.programFiles()) > 0 {
		notes = append(notes, fmt.Sprintf("the study has moved from %s; its files are taken from %s",
			m.formerDir, m.Source.Dir))
	}
	switch text, found := m.sweepTextIn(m.Source.Dir); {
	case found && text != m.Source.Text:
		notes = append(notes, fmt.Sprintf(
			"%s has changed since it was started in %s, which keeps it as it was. For the file as it is now:\n  %s",
			m.origin(), dir, m.commandFor(program, asArgument(m.origin()), dir)))
	case len(m.programFiles()) > 0 && !m.hasAnyFileIn(m.Source.Dir):
		file := filepath.Join("NEW_PLACE", filepath.Base(m.Source.File))
		notes = append(notes, fmt.Sprintf("the study is no longer in %s. If it has moved:\n  %s",
			m.Source.Dir, m.commandFor(program, file, dir)))
	}
	return notes
}

// codeChanges tells if the user's programs are no longer those that the sweep was started with.
func (c *Campaign) codeChanges(resume string) []string {
	changed := c.changedCode()
	if len(changed) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s changed since the sweep was started, and these are the runs of the former code. "+
		"For those of the code as it is now:\n  %s", someOf(changed), resume)}
}

// changedCode names such files, among those that the sweep names and those that its programs were seen to read.
// What cannot be read is left out: it only informs.
func (c *Campaign) changedCode() (paths []string) {
	found := c.programs()
	if len(found) == 0 {
		return nil
	}
	afresh := c.Source
	afresh.Digests = nil
	if now, err := sweep.Load(afresh, slurm.Keys); err == nil {
		for name, digest := range now.Source.Digests {
			if former := c.Source.Digests[name]; former != "" && former != digest {
				paths = append(paths, name)
			}
		}
	}
	for id, p := range found {
		history, err := c.history(id)
		if err != nil {
			continue
		}
		if changed, ok := errors.AsType[*inputs.ChangedError](history.Verify(p.version)); ok {
			paths = append(paths, changed.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// commandFor starts a sweep file in a folder in the way that this sweep was started.
func (m *Manifest) commandFor(program, file, dir string) string {
	arguments := append([]string{file, "--out", dir}, m.flagWords()...)
	if m.Source.DataDir != "" {
		arguments = append(arguments, "--data", m.Source.DataDir)
	}
	if m.Planned {
		for _, key := range slices.Sorted(maps.Keys(m.SlurmFlags)) {
			arguments = append(arguments, "--"+strings.ReplaceAll(key, "_", "-"), fmt.Sprint(m.SlurmFlags[key]))
		}
	}
	return m.startCommand(program, arguments...)
}

const intoSbatch = " | sbatch"

// startCommand is `run`, or for a sweep that was meant for Slurm, `plan` into sbatch.
func (m *Manifest) startCommand(program string, arguments ...string) string {
	if m.Planned {
		return shellescape.QuoteCommand(append([]string{program, "plan"}, arguments...)) + intoSbatch
	}
	return shellescape.QuoteCommand(append([]string{program, "run"}, arguments...))
}

// asArgument keeps a path from being taken for a preset's name or for a flag.
func asArgument(path string) string {
	if !strings.ContainsAny(path, "/.") || strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}
