package data

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const npyMagic = "\x93NUMPY"

// An Archive is what numpy.savez writes.
type Archive struct{ files []*zip.File }

// OpenArchive lists the arrays of an .npz file.
func OpenArchive(content []byte) (*Archive, error) {
	reader, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, fmt.Errorf("it is a zip archive that is damaged or cut short (%w)", err)
	}
	files := slices.DeleteFunc(reader.File, func(f *zip.File) bool { return !strings.HasSuffix(f.Name, ".npy") })
	if len(files) == 0 {
		return nil, errors.New("it is a zip archive without NumPy arrays; unpack it, and name the table inside")
	}
	return &Archive{files}, nil
}

// Names lists the arrays.
func (a *Archive) Names() []string {
	names := make([]string, len(a.files))
	for i, file := range a.files {
		names[i] = strings.TrimSuffix(file.Name, ".npy")
	}
	return names
}

// Array reads the array that has one of the Names.
func (a *Archive) Array(name string) (*Array, error) {
	array, err := readMember(a.files[slices.Index(a.Names(), name)])
	if err != nil {
		return nil, fmt.Errorf("array %s: %w", name, err)
	}
	return array, nil
}

func readMember(file *zip.File) (*Array, error) {
	r, err := file.Open()
	if err != nil {
		return nil, damage(err)
	}
	defer r.Close()
	header, err := readNPYHeader(r)
	if err != nil {
		return nil, err
	}
	e, shape, err := parseNPYHeader(header)
	if err != nil {
		return nil, err
	}
	size, err := e.byteSize(shape)
	if err != nil {
		return nil, err
	}
	if uint64(size) > file.UncompressedSize64 {
		return nil, errCutShort
	}
	// Reading to the end is what makes zip check its sum.
	raw := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := raw.ReadFrom(io.LimitReader(r, int64(size)+1)); err != nil {
		return nil, damage(err)
	}
	array, err := newArray(e, shape, raw.Bytes())
	if err == nil && strings.Contains(header, "'fortran_order': True") {
		array.fromFortranOrder()
	}
	return array, err
}

var errNotNPY = errors.New("it is not in NumPy's format")

func readNPYHeader(r io.Reader) (string, error) {
	const longest = 1 << 20
	start := make([]byte, len(npyMagic)+2)
	if _, err := io.ReadFull(r, start); err != nil {
		return "", damage(err)
	}
	if !bytes.HasPrefix(start, []byte(npyMagic)) {
		return "", errNotNPY
	}
	length := make([]byte, 4)
	if major := start[len(npyMagic)]; major == 1 {
		length = length[:2]
	}
	if _, err := io.ReadFull(r, length); err != nil {
		return "", damage(err)
	}
	header := make([]byte, min(unsigned(length, false), longest))
	if _, err := io.ReadFull(r, header); err != nil {
		return "", damage(err)
	}
	return string(header), nil
}

var (
	npyType  = regexp.MustCompile(`'descr': *'([<>|=])([a-zA-Z])(\d*)`)
	npyShape = regexp.MustCompile(`'shape': *\(([\d, L]*)\)`)
	digits   = regexp.MustCompile(`\d+`)
)

func parseNPYHeader(header string) (e element, shape []int, err error) {
	lengths, descr := npyShape.FindStringSubmatch(header), npyType.FindStringSubmatch(header)
	if lengths == nil {
		return e, nil, errNotNPY
	}
	if descr == nil {
		return e, nil, errors.New("it holds records with named fields; save a plain array of numbers")
	}
	for _, text := range digits.FindAllString(lengths[1], -1) {
		length, _ := strconv.Atoi(text) // too many digits give the largest int, which is over the limit
		shape = append(shape, length)
	}
	size, _ := strconv.Atoi(descr[3])
	e = element{kind: descr[2][0], size: min(size, MaxValues), bigEndian: descr[1] == ">"}
	switch known := " b1 u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8 "; {
	case e.kind == 'O':
		err = errors.New("it holds pickled Python objects, which are never loaded; " +
			"save it with .astype(float), or .astype(str) for labels")
	case e.kind == 'U' && size > 0:
		e.size *= 4
	case e.kind == 'S' && size > 0:
	case !strings.Contains(known, " "+descr[2]+descr[3]+" "):
		err = fmt.Errorf("its dtype is %s%s, want booleans, integers, floats of up to 64 bits or strings",
			descr[2], descr[3])
	}
	return e, shape, err
}
