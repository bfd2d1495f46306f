package mnist

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"msnsweep/internal/data"
)

const (
	side    = 28
	pixels  = side * side
	classes = 10
	// maxItems is the most images or labels that a file may hold.
	maxItems = 500_000
)

// A part is one of a data set's four files.
type part struct {
	name   string
	images bool
}

var parts = [...]part{
	{"train-images-idx3-ubyte", true}, {"train-labels-idx1-ubyte", false},
	{"t10k-images-idx3-ubyte", true}, {"t10k-labels-idx1-ubyte", false},
}

// contents are what an IDX file holds.
type contents struct {
	// values are pixels or labels.
	values []byte
	// sum is the SHA-256 of the uncompressed file, in hexadecimal.
	sum string
}

// decode reads the unpacked content of an IDX file.
func (p part) decode(content []byte) (contents, error) {
	kind, dimensions := "labels", 1
	if p.images {
		kind, dimensions = "images", 3
	}
	array, err := data.DecodeIDX(content)
	switch {
	case errors.Is(err, data.ErrNotIDX), err == nil && (!array.IsBytes() || len(array.Shape) != dimensions):
		return contents{}, fmt.Errorf("it is not an IDX file of %s", kind)
	case err != nil:
		return contents{}, err
	case p.images && (array.Shape[1] != side || array.Shape[2] != side):
		return contents{}, fmt.Errorf("its images are %s, want %dx%d; %s",
			data.ShapeText(array.Shape[1:]), side, side, useDataset)
	case array.Shape[0] < 1 || array.Shape[0] > maxItems:
		return contents{}, fmt.Errorf("it holds %d %s, want 1 to %d; %s", array.Shape[0], kind, maxItems, useDataset)
	case !p.images && slices.Max(array.Bytes) >= classes:
		return contents{}, fmt.Errorf("it has the label %d, want 0 to %d; %s",
			slices.Max(array.Bytes), classes-1, useDataset)
	}
	return contents{array.Bytes, fmt.Sprintf("%x", sha256.Sum256(content))}, nil
}

const useDataset = `the problem "dataset" takes any, with the files' folder as its train`
