package data

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Table is the columns that were read of a file. No cell is missing.
type Table struct {
	// Names are those of all the file's columns, read or not. Without a header they are "1", "2" and so on.
	Names     []string
	HasHeader bool
	Columns   []*Column
	Rows      int
	// Index names the columns that were left out as the row labels of pandas or R.
	Index []string
}

// A Column is finite numbers, or text.
type Column struct {
	Name    string
	Numbers []float64
	// Codes has, for each row of text, the place of its word in Words.
	Codes []int32
	Words []string
}

// IsText says that the column has Codes and Words.
func (c *Column) IsText() bool { return c.Words != nil }

// Len counts the rows.
func (c *Column) Len() int { return len(c.Numbers) + len(c.Codes) }

// AsText returns the column with its numbers, if it has any, written as words.
func (c *Column) AsText() *Column {
	if c.IsText() {
		return c
	}
	text := &Column{Name: c.Name, Codes: make([]int32, len(c.Numbers))}
	codes := map[float64]int32{}
	for row, x := range c.Numbers {
		code, known := codes[x]
		if !known {
			code = int32(len(text.Words))
			codes[x] = code
			text.Words = append(text.Words, NumberText(x))
		}
		text.Codes[row] = code
	}
	return text
}

// A Kind says how a column is read.
type Kind int

// The kinds of column.
const (
	// Guessed is Numbers if most of the first cells look like numbers, and else Text.
	Guessed Kind = iota
	Skipped
	Numbers
	// Text refuses cells that stand for a missing value. Categories takes every cell as it is.
	Text
	Categories
)

// TableOptions say how to read a table.
type TableOptions struct {
	// Kinds has the kind of the named columns, and Others that of the rest.
	Kinds  map[string]Kind
	Others Kind
	// Header says whether a CSV file names its columns, and DecimalComma whether it writes a half as 0,5.
	// Where they are nil, the file must show it.
	Header, DecimalComma *bool
}

func (o TableOptions) kind(name string) Kind {
	if kind, named := o.Kinds[name]; named {
		return kind
	}
	return o.Others
}

// checkSize refuses a table before its cells are read.
func checkSize(rows, columns int) error {
	if rows > MaxRows || columns > MaxColumns || rows*columns > MaxValues {
		return fmt.Errorf("it has %d rows and %d columns; the limits are %d rows, %d columns and %d cells",
			rows, columns, MaxRows, MaxColumns, MaxValues)
	}
	return nil
}

var errNoRows = errors.New("it has no rows of data")

func checkNames(names []string) error {
	places := make(map[string]int, len(names))
	for i, name := range names {
		if !utf8.ValidString(name) {
			return fmt.Errorf("the name of column %d: %w", i+1, notUTF8(name))
		}
		if earlier, taken := places[name]; taken {
			return fmt.Errorf("columns %d and %d are both called %q; rename one", earlier+1, i+1, name)
		}
		places[name] = i
	}
	return nil
}

func notUTF8(text string) error {
	return fmt.Errorf(`%.40q is not in UTF-8; save the file in that encoding, in Excel as "CSV UTF-8"`, text)
}

// IsMissing says that a cell is how some program writes a missing value. "None" and "-" are often true categories.
func IsMissing(cell string) bool {
	switch cell {
	case "", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", `\N`:
		return true
	}
	return false
}

// numberLike matches numbers, and what people write for them: "$1,200", "12 %", "(3.5)", "5.1 cm".
var numberLike = regexp.MustCompile(
	`^[-+−(<>~']?\p{Sc}?[ \x{a0}]?-?[.,]?\d[\d.,'’_ \x{a0}\x{202f}]*(?:[eEdD][-+]?\d+)?` +
		`(?:[-)%\p{Sc}]|[ \x{a0}]\S{1,4})?$`)

// guessKind goes by the majority, so that a typo does not turn numbers into categories.
func guessKind(cells []string) Kind {
	lead := 0
	for _, cell := range cells {
		switch cell = strings.TrimSpace(cell); {
		case numberLike.MatchString(cell):
			lead++
		case !IsMissing(cell):
			lead--
		}
	}
	if lead > 0 {
		return Numbers
	}
	return Text
}

// A builder adds cells to a column of a known kind.
type builder struct {
	Column
	kind         Kind
	decimalComma bool
	codes        map[string]int32
}

var errMissing = errors.New("the value is missing; fill it in, delete the row, or list the column under `ignore`")

func (b *builder) addMissing() error {
	if b.kind == Categories {
		return b.addText("")
	}
	return errMissing
}

func (b *builder) addNumber(x float64) error {
	switch {
	case math.IsNaN(x):
		return b.addMissing()
	case b.kind != Numbers:
		return b.addText(NumberText(x))
	case math.IsInf(x, 0):
		return errors.New("the value is infinite")
	}
	b.Numbers = append(b.Numbers, x)
	return nil
}

// NumberText is a number as the name of a category or class.
func NumberText(x float64) string { return strconv.FormatFloat(x+0, 'f', -1, 64) }

func (b *builder) addText(cell string) error {
	cell = strings.TrimSpace(cell)
	if b.kind == Numbers {
		return b.parseNumber(cell)
	}
	code, known := b.codes[cell]
	if !known {
		if !utf8.ValidString(cell) {
			return notUTF8(cell)
		}
		if b.kind == Text && IsMissing(cell) {
			return fmt.Errorf("%w (if %q is a category, list the column under `categorical`)", errMissing, cell)
		}
		code = b.addWord(strings.Clone(cell))
	}
	b.Codes = append(b.Codes, code)
	return nil
}

func (b *builder) addWord(word string) int32 {
	if b.codes == nil {
		b.codes = map[string]int32{}
	}
	code := int32(len(b.Words))
	b.codes[word] = code
	b.Words = append(b.Words, word)
	return code
}

func (b *builder) parseNumber(cell string) error {
	text := cell
	if b.decimalComma {
		if strings.Contains(cell, ".") {
			return fmt.Errorf("%.40q has a point, but the file has decimal commas; "+
				"write numbers in one way, without thousands separators", cell)
		}
		text = strings.Replace(cell, ",", ".", 1)
	}
	x, err := strconv.ParseFloat(text, 64)
	switch {
	case err == nil, errors.Is(err, strconv.ErrRange):
		return b.addNumber(x)
	case IsMissing(cell):
		return errMissing
	case !b.decimalComma && commaNumber.MatchString(cell):
		return fmt.Errorf(`%.40q is not a number; remove thousands separators, or set decimal = ","`, cell)
	}
	return fmt.Errorf("%.40q is not a plain number, in a column of numbers; "+
		"correct it, or list the column under `categorical` or `ignore`", cell)
}

// extend adds the rows of a column of the same kind.
func (b *builder) extend(more *Column) {
	b.Numbers = append(b.Numbers, more.Numbers...)
	codes := make([]int32, len(more.Words))
	for i, word := range more.Words {
		code, known := b.codes[word]
		if !known {
			code = b.addWord(word)
		}
		codes[i] = code
	}
	for _, code := range more.Codes {
		b.Codes = append(b.Codes, codes[code])
	}
}

// reserve makes room for so many rows.
func (b *builder) reserve(rows int) {
	if b.kind == Numbers {
		b.Numbers = make([]float64, 0, rows)
	} else {
		b.Codes = make([]int32, 0, rows)
	}
}

// column returns what has been built, without the builder's map.
func (b *builder) column(name string) *Column {
	built := b.Column
	built.Name = name
	return &built
}
