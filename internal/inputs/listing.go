package inputs

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"msnsweep/internal/safefile"
)

// A program that lists a folder and reads a file in it depends on which others of that kind there are.
// That input has a path such as data/*.csv.

// Listing returns the input for the files among names that end as path does. names are those in its folder.
func Listing(path string, names []string) (string, File) {
	suffix := filepath.Ext(path)
	sum := sha256.New()
	for _, name := range slices.Sorted(slices.Values(names)) {
		if filepath.Ext(name) == suffix && !strings.HasPrefix(name, ".") && name != "__pycache__" {
			fmt.Fprintf(sum, "%q\n", name)
		}
	}
	return filepath.Join(filepath.Dir(path), "*"+suffix), File{Digest: fmt.Sprintf("%x", sum.Sum(nil))}
}

func isListing(path string) bool { return filepath.Base(path) == "*"+filepath.Ext(path) }

func readListing(path string) (File, error) {
	entries, err := safefile.ReadDir(filepath.Dir(path))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	_, listing := Listing(path, names)
	return listing, err
}
