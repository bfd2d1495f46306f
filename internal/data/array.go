package data

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// An Array is numbers or strings as a file holds them, with the last index running fastest.
type Array struct {
	Shape   []int
	element element
	Bytes   []byte
}

// An element is how an array stores a value.
type element struct {
	// kind is NumPy's letter: b, u, i, f, S or U. It is B for bfloat16.
	kind      byte
	size      int
	bigEndian bool
}

// byteSize is the size of an array, if that is within the limits.
func (e element) byteSize(shape []int) (int, error) {
	values := 1.0
	for _, length := range shape {
		if length < 0 {
			return 0, errors.New("it has a negative size")
		}
		values *= float64(length)
	}
	if values > MaxValues {
		return 0, fmt.Errorf("it has %s values, and the limit is %d", ShapeText(shape), MaxValues)
	}
	if values*float64(e.size) > MaxBytes {
		return 0, errTooLarge
	}
	return int(values) * e.size, nil
}

func newArray(e element, shape []int, raw []byte) (*Array, error) {
	size, err := e.byteSize(shape)
	switch {
	case err != nil:
		return nil, err
	case len(raw) < size:
		return nil, errCutShort
	case len(raw) > size:
		return nil, errors.New("it is longer than its header says")
	}
	return &Array{Shape: shape, element: e, Bytes: raw}, nil
}

// ShapeText writes a shape as "60000x28x28".
func ShapeText(shape []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", "x")
}

// Len counts the values.
func (a *Array) Len() int { return len(a.Bytes) / a.element.size }

// IsText says that the values are strings.
func (a *Array) IsText() bool { return a.element.kind == 'S' || a.element.kind == 'U' }

// IsBytes says that the values are unsigned bytes.
func (a *Array) IsBytes() bool { return a.element.kind == 'u' && a.element.size == 1 }

// Read fills numbers with the values from number first on.
func (a *Array) Read(first int, numbers []float64) {
	e := a.element
	raw := a.Bytes[first*e.size:]
	if a.IsBytes() {
		for i := range numbers {
			numbers[i] = float64(raw[i])
		}
		return
	}
	for i := range numbers {
		numbers[i] = e.number(unsigned(raw[i*e.size:][:e.size], e.bigEndian))
	}
}

func unsigned(raw []byte, bigEndian bool) (bits uint64) {
	if len(raw) == 4 && !bigEndian { // float32, the usual large array
		return uint64(binary.LittleEndian.Uint32(raw))
	}
	for i, b := range raw {
		if bigEndian {
			i = len(raw) - 1 - i
		}
		bits |= uint64(b) << (8 * i)
	}
	return bits
}

func (e element) number(bits uint64) float64 {
	switch {
	case e.kind == 'f' && e.size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	case e.kind == 'f' && e.size == 8:
		return math.Float64frombits(bits)
	case e.kind == 'f':
		return half(uint16(bits))
	case e.kind == 'B':
		return float64(math.Float32frombits(uint32(bits) << 16))
	case e.kind == 'i':
		unused := 64 - 8*e.size
		return float64(int64(bits<<unused) >> unused)
	}
	return float64(bits)
}

// half decodes IEEE 754's binary16. Arrow's own type misreads its subnormal numbers.
func half(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	magnitude := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		magnitude = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		magnitude = math.Inf(1)
	case exponent == 0x1f:
		return math.NaN()
	}
	if bits>>15 == 1 {
		return -magnitude
	}
	return magnitude
}

func (a *Array) text(i int) string {
	raw := a.Bytes[i*a.element.size:][:a.element.size]
	if a.element.kind == 'S' {
		return strings.TrimRight(string(raw), "\x00")
	}
	var letters []rune
	for letter := range slices.Chunk(raw, 4) {
		letters = append(letters, rune(unsigned(letter, a.element.bigEndian)))
	}
	return strings.TrimRight(string(letters), "\x00")
}

// Columns returns an array of one or two dimensions as the columns of a table.
func (a *Array) Columns(name string) ([]*Column, error) {
	rows := a.Shape[0]
	width := a.Len() / rows
	if width > MaxColumns {
		return nil, fmt.Errorf("%s has %d values for each example, and the limit is %d", name, width, MaxColumns)
	}
	columns := make([]*Column, width)
	number := make([]float64, 1)
	for j := range columns {
		b := builder{kind: Numbers}
		if a.IsText() {
			b.kind = Categories
		}
		for row := range rows {
			var err error
			if a.IsText() {
				err = b.addText(a.text(row*width + j))
			} else {
				a.Read(row*width+j, number)
				err = b.addNumber(number[0])
			}
			if err != nil {
				return nil, fmt.Errorf("%s[%d]: %w", name, row, err)
			}
		}
		b.Name = name
		if width > 1 {
			b.Name = fmt.Sprintf("%s[:, %d]", name, j)
		}
		columns[j] = b.column(b.Name)
	}
	return columns, nil
}

// fromFortranOrder rearranges an array whose first index runs fastest.
func (a *Array) fromFortranOrder() {
	size := a.element.size
	strides, index := make([]int, len(a.Shape)), make([]int, len(a.Shape))
	stride := size
	for axis, length := range a.Shape {
		strides[axis] = stride
		stride *= length
	}
	ordered := make([]byte, 0, len(a.Bytes))
	for from := 0; len(ordered) < len(a.Bytes); {
		ordered = append(ordered, a.Bytes[from:][:size]...)
		for axis := len(index) - 1; axis >= 0; axis-- {
			index[axis]++
			from += strides[axis]
			if index[axis] < a.Shape[axis] {
				break
			}
			from -= index[axis] * strides[axis]
			index[axis] = 0
		}
	}
	a.Bytes = ordered
}
