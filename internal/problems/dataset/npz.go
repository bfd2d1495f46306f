package dataset

import (
	"fmt"
	"slices"
	"strings"

	"msnsweep/internal/data"
)

// What archives call their inputs and answers, the likelier first.
var (
	inputWords  = []string{"x", "images", "features", "inputs", "data"}
	answerWords = []string{"y", "labels", "targets", "target"}
)

func readNPZ(path string, content []byte) (d delivery, err error) {
	archive, err := data.OpenArchive(content)
	if err != nil {
		return d, err
	}
	if d.train, err = readPair(path, archive, "", "train"); err != nil {
		return d, err
	}
	if d.test, err = readPair(path, archive, "val", "valid", "validation", "test"); err != nil {
		return d, err
	}
	if d.train == nil && d.test == nil {
		return d, fmt.Errorf("its arrays are %s; it needs x and y, as numpy.savez(path, x=x, y=y) writes them",
			listed(archive.Names()))
	}
	for _, part := range []*source{d.train, d.test} {
		if part != nil {
			d.bytes += 2*int64(len(part.x.Bytes)) + 16*int64(part.rows*len(part.answers))
		}
	}
	return d, nil
}

// readPair returns the inputs and answers of the first of some parts that the archive has, or nil.
func readPair(path string, archive *data.Archive, parts ...string) (*source, error) {
	for _, part := range parts {
		xName, yName := arrayName(archive, inputWords, part), arrayName(archive, answerWords, part)
		if xName == "" || yName == "" {
			continue
		}
		x, err := archive.Array(xName)
		if err != nil {
			return nil, err
		}
		y, err := archive.Array(yName)
		if err != nil {
			return nil, err
		}
		return arraySource(path, x, y)
	}
	return nil, nil
}

// arrayName finds a word with a part's name before or after it, as in x_train and train_images, or returns "".
func arrayName(archive *data.Archive, words []string, part string) string {
	names := archive.Names()
	for _, word := range words {
		i := slices.IndexFunc(names, func(name string) bool {
			name = strings.ReplaceAll(strings.ToLower(name), "_", "")
			return name == word+part || name == part+word
		})
		if i >= 0 {
			return names[i]
		}
	}
	return ""
}
