package report

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"msnsweep/internal/outputs"
	"msnsweep/internal/results/study"
	"msnsweep/internal/results/table"
	"msnsweep/internal/safefile"
)

// indexFile is the document that inputs all the tables.
const indexFile = "all-tables"

// WriteTables writes each table into a folder as a LaTeX file, and returns their number.
// It writes nothing if that would replace a file of the user's.
func (r *Report) WriteTables(dir string) (int, error) {
	var namer study.FileNames
	var names []string
	files := map[string][]byte{}
	index := namer.For(indexFile)
	for _, t := range r.document(false).Tables {
		t.Name = namer.For(cmp.Or(t.Name, t.Title))
		names = append(names, t.Name)
		files[t.Name] = t.LaTeXFloat()
	}
	files[index] = table.LaTeXIndex(names)
	pathOf := func(name string) string { return filepath.Join(dir, name+".tex") }
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := outputs.Check(pathOf(name)); err != nil {
			return 0, err
		}
	}
	if err := safefile.MkdirAll(dir); err != nil {
		return 0, err
	}
	for name, content := range files {
		if err := os.WriteFile(pathOf(name), content, 0o666); err != nil {
			return 0, err
		}
	}
	return len(names), nil
}
