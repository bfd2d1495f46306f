package mnist

import (
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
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

// decode reads an IDX file. Its first bytes say whether it is gzipped, and not its
// name, which browsers often keep when they unpack a download.
func (p part) decode(file io.Reader) (contents, error) {
	buffered := bufio.NewReader(file)
	var plain io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return contents{}, damage(err)
		}
		plain = unzipped
	}
	hash := sha256.New()
	plain = io.TeeReader(plain, hash)
	size, err := p.readHeader(plain)
	if err != nil {
		return contents{}, err
	}
	values := make([]byte, size)
	if _, err := io.ReadFull(plain, values); err != nil {
		return contents{}, damage(err)
	}
	// Reading past the end is also what makes gzip check its own sum.
	switch _, err := io.ReadFull(plain, make([]byte, 1)); {
	case err == nil:
		return contents{}, errors.New("it is longer than its header says")
	case !errors.Is(err, io.EOF):
		return contents{}, damage(err)
	case !p.images && slices.Max(values) >= classes:
		return contents{}, fmt.Errorf("it has the label %d, want 0 to %d", slices.Max(values), classes-1)
	}
	return contents{values, hex.EncodeToString(hash.Sum(nil))}, nil
}

// readHeader returns how many bytes of values follow.
func (p part) readHeader(r io.Reader) (int, error) {
	const unsignedBytes = 0x800 // the magic number, less the number of dimensions
	kind, header, each := "labels", make([]uint32, 2), 1
	if p.images {
		kind, header, each = "images", make([]uint32, 4), pixels
	}
	if err := binary.Read(r, binary.BigEndian, header); err != nil {
		return 0, damage(err)
	}
	switch {
	case int(header[0]) != unsignedBytes+len(header)-1:
		return 0, fmt.Errorf("it is not an IDX file of %s", kind)
	case p.images && (header[2] != side || header[3] != side):
		return 0, fmt.Errorf("its images are %dx%d, want %dx%d", header[2], header[3], side, side)
	case header[1] < 1 || header[1] > maxItems:
		return 0, fmt.Errorf("it holds %d %s, want 1 to %d", header[1], kind, maxItems)
	}
	return int(header[1]) * each, nil
}

func damage(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is cut short")
	}
	return fmt.Errorf("it cannot be read (%w)", err)
}
