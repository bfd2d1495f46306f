// Package data reads the files that users keep data in: CSV and Parquet tables, NumPy's and IDX arrays, and
// safetensors. It knows nothing of networks. Its errors do not name the file, which the caller does.
package data

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"msnsweep/internal/safefile"
)

// The limits on what is read.
const (
	// MaxBytes holds for a file, and for what it unpacks to.
	MaxBytes   = 4 << 30
	MaxRows    = 50_000_000
	MaxColumns = 100_000
	// MaxValues holds for the cells of a table and the elements of an array.
	MaxValues = 1 << 30
)

var errTooLarge = fmt.Errorf("it holds more than %d GiB, which is the limit", MaxBytes>>30)

// ReadFile returns a file's content, unpacked if it is gzipped.
func ReadFile(path string) ([]byte, error) {
	info, err := safefile.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errors.New("there is no such file")
	case err != nil:
		return nil, errors.Unwrap(err) // the wrapper only repeats the path
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > MaxBytes:
		return nil, errTooLarge
	}
	content, err := safefile.ReadFile(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	return Unpack(content)
}

// Unpack undoes gzip. The first bytes say whether to, and not the name, which
// browsers often keep when they unpack a download.
func Unpack(content []byte) ([]byte, error) {
	if !bytes.HasPrefix(content, []byte("\x1f\x8b")) {
		return content, nil
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, damage(err)
	}
	plain, err := io.ReadAll(io.LimitReader(unzipped, MaxBytes+1))
	if err != nil {
		return nil, damage(err)
	}
	if len(plain) > MaxBytes {
		return nil, errTooLarge
	}
	return plain, nil
}

// Digest is the fingerprint by which identities know some content.
func Digest(contents ...[]byte) string {
	hash := sha256.New()
	for _, content := range contents {
		hash.Write(content)
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

var errCutShort = errors.New("it is cut short")

func damage(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return fmt.Errorf("it cannot be read (%w)", err)
}

// A Format is a way to store data.
type Format int

// The formats.
const (
	CSV Format = iota
	Parquet
	NPZ
	IDX
)

// FormatOf tells a file's format by its first bytes, and names those that are common but not read.
func FormatOf(content []byte) (Format, error) {
	begins := func(magic string) bool { return bytes.HasPrefix(content, []byte(magic)) }
	head := content[:min(len(content), 4096)]
	switch {
	case len(content) == 0:
		return 0, errors.New("it is empty")
	case begins("PAR1"):
		return Parquet, nil
	case begins("\xd0\xcf\x11\xe0"), begins("PK") && bytes.Contains(head, []byte(".xml")):
		return 0, errors.New("it is a spreadsheet; save the sheet as CSV")
	case begins("PK\x03\x04"), begins("PK\x05\x06"):
		return NPZ, nil
	case begins(npyMagic):
		return 0, errors.New("it holds one array; save two with numpy.savez(path, x=x, y=y)")
	case begins("\x00\x00"):
		return IDX, nil
	}
	return CSV, nil
}
