// Package sweep reads and checks sweep files, expands their grid, identifies
// runs and shares them out among tasks.
package sweep

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"msnsweep/internal/programs"
	"msnsweep/internal/safefile"
	"msnsweep/param"
	"msnsweep/problems"
)

// A Source is all that a sweep is made from. Plans store it, and the same
// binary always makes the same runs of it.
type Source struct {
	// File is the name shown in messages: a path, or a preset's name.
	File string `json:"file"`
	Text string `json:"text"`
	// Dir is the absolute folder that users' programs are relative to.
	Dir string `json:"dir"`
	// Flags are the command-line settings that override the file, by key.
	Flags map[string]string `json:"flags,omitempty"`
	// Binding is the key of the cap that the latest such flag gave alone, or empty.
	// The other cap does not apply where it would end a run sooner.
	Binding string `json:"binding,omitempty"`
	// Edition is that of the defaults that the sweep takes. 0 is the first.
	Edition int `json:"edition,omitempty"`
	// DataDir is the absolute folder of the user's data sets, or empty for the cache folder.
	DataDir string `json:"data_dir,omitempty"`
	// Versions holds the version of each program whose code is not the output folder's first.
	Versions map[string]string `json:"versions,omitempty"`

	// Load fills in the rest from the disk, unless an earlier Load has.

	// Digests identify users' program files.
	Digests map[string]string `json:"digests,omitempty"`
	// Guessed holds the Digests with which release 0.1.0 left the output folder; see programs.Files.
	// It is nil only in what that release stored.
	Guessed map[string]string `json:"guessed"`
	// Ignored holds the patterns of all the sweep's ignore_files. Every Load finds them anew.
	Ignored map[string]bool `json:"-"`
	// FromData holds, by problem, the parameters that follow from DataDir.
	FromData map[string]map[string]any `json:"from_data,omitempty"`
	// Inspections holds, by problem and parameters, what their files held.
	Inspections map[string]problems.Inspection `json:"inspections,omitempty"`
}

// Guesses returns Guessed, also of a source that release 0.1.0 stored.
func (s *Source) Guesses() map[string]string {
	if s.Guessed == nil {
		return filled(s.Digests)
	}
	return s.Guessed
}

// files returns the user's files, and makes the source keep all that is found out about them.
func (s *Source) files() *programs.Files {
	s.Guessed, s.Digests, s.Ignored = s.Guesses(), filled(s.Digests), map[string]bool{}
	return &programs.Files{Dir: s.Dir, Digests: s.Digests, Guessed: s.Guessed, Versions: s.Versions, Ignored: s.Ignored}
}

//go:embed presets/*.toml
var presetFiles embed.FS

// Presets holds the text of each built-in sweep. Its first line describes it.
var Presets = func() *param.Registry[string] {
	presets := &param.Registry[string]{What: "preset"}
	entries, _ := presetFiles.ReadDir("presets")
	for _, entry := range entries {
		text, _ := presetFiles.ReadFile("presets/" + entry.Name())
		presets.Add(strings.TrimSuffix(entry.Name(), ".toml"), string(text))
	}
	return presets
}()

// Open returns the sweep file at that path, or else the preset of that name.
func Open(name string) (Source, error) {
	text, err := readText(name)
	if err == nil {
		dir, err := filepath.Abs(filepath.Dir(name))
		return Source{File: name, Text: text, Dir: dir, Edition: param.Edition}, err
	}
	text, notPreset := Presets.Find(name)
	switch {
	case notPreset == nil:
		return Source{File: param.Fold(name), Text: text, Edition: param.Edition}, nil
	case errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(name, "./"):
		return Source{}, fmt.Errorf("no file %s, and %w", name, notPreset)
	}
	return Source{}, err
}

func readText(path string) (string, error) {
	return safefile.Retry(func() (string, error) { return readTextOnce(path) })
}

func readTextOnce(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, MaxFileBytes+1))
	if len(data) > MaxFileBytes {
		return "", fmt.Errorf("%s is larger than %d MB, the limit for a sweep file", path, MaxFileBytes>>20)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}
