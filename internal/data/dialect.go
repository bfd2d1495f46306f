package data

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The first rows of a CSV file decide how all of it is read: this many, or as many as have sampleCells.
const (
	sampleRows  = 2000
	sampleCells = 200_000
)

// A dialect is how one CSV file is written.
type dialect struct {
	separator    rune
	decimalComma bool
	hasHeader    bool
	names        []string
	kinds        []Kind
	index        []string
	// body is the offset of the first row of data.
	body int
}

// A record is one row of the sample.
type record struct {
	cells []string
	// line counts from 1. The record lies between the offsets start and end.
	line, start, end int
}

func (r record) filled() (count int) {
	for _, cell := range r.cells {
		if cell != "" {
			count++
		}
	}
	return count
}

func newRecordReader(text []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	return reader
}

// readSample returns the first rows that are not empty.
func readSample(text []byte, separator rune, rows int) (sample []record) {
	reader := newRecordReader(text, separator)
	reader.LazyQuotes = true // a title may have any; the data is read strictly later
	for cellCount := 0; len(sample) < rows && (cellCount < sampleCells || len(sample) < 10); {
		start := int(reader.InputOffset())
		cells, err := reader.Read()
		if err != nil {
			break
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		line, _ := reader.FieldPos(0)
		if r := (record{cells, line, start, int(reader.InputOffset())}); r.filled() > 0 {
			sample = append(sample, r)
			cellCount += len(cells)
		}
	}
	return sample
}

// usualWidth is the number of cells that most rows have, and how many have it.
func usualWidth(sample []record) (width, rows int) {
	counts := map[int]int{}
	for _, r := range sample {
		counts[len(r.cells)]++
		if count := counts[len(r.cells)]; count > rows || count == rows && width == 1 {
			width, rows = len(r.cells), count
		}
	}
	return width, rows
}

// findSeparator takes the one that cuts the most rows alike. A comma loses ties, since it may be a decimal mark.
func findSeparator(text []byte) (rune, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return 0, errNoRows
	}
	const rows = 100
	best, bestRows := rune(0), 0
	for _, separator := range "\t;|, " {
		width, alike := usualWidth(readSample(text, separator, rows))
		if width > 1 && alike > bestRows && (separator != ' ' || best == 0) {
			best, bestRows = separator, alike
		}
	}
	if best == 0 {
		return 0, errors.New("it has only one column; " +
			"columns are separated by commas, semicolons, tabs, bars or spaces")
	}
	return best, nil
}

// withSingleSpaces undoes the alignment of columns: outside quotes, it keeps one space between cells and no other.
func withSingleSpaces(text []byte) []byte {
	kept := make([]byte, 0, len(text))
	quoted, inLine, gap := false, false, false
	for _, c := range text {
		if c == ' ' && !quoted {
			gap = inLine
			continue
		}
		inLine = c != '\n' && c != '\r'
		if gap && inLine {
			kept = append(kept, ' ')
		}
		kept, gap = append(kept, c), false
		quoted = quoted != (c == '"')
	}
	return kept
}

func findDialect(text []byte, separator rune, options TableOptions) (d dialect, err error) {
	d.separator = separator
	sample := readSample(text, d.separator, sampleRows)
	width, _ := usualWidth(sample)
	if err := checkSize(0, width); err != nil {
		return d, err
	}
	if options.Header == nil || *options.Header {
		sample = fromHeader(sample, width)
	}
	sample = withoutTitles(sample, width)
	columns := transpose(sample[1:], width)
	first := widened(sample[0], columns)
	if len(first.cells) != width {
		return d, fmt.Errorf("line %d has %d fields, and most lines have %d; "+
			"mend it, or if it is a title, delete it", first.line, len(first.cells), width)
	}
	if options.Header != nil {
		d.hasHeader = *options.Header
	} else if d.hasHeader, err = isHeader(first, columns); err != nil {
		return d, err
	}
	d.body, d.names = first.end, slices.Clone(first.cells)
	if !d.hasHeader {
		d.body, columns = first.start, transpose(sample, width)
		clear(d.names)
	}
	d.nameColumns(columns, options)
	if err := checkNames(d.names); err != nil {
		return d, err
	}
	if options.DecimalComma != nil {
		d.decimalComma = *options.DecimalComma
	} else {
		d.decimalComma = d.hasDecimalCommas(columns)
	}
	return d, nil
}

// transpose leaves out ragged rows, which are named when the data is read.
func transpose(sample []record, width int) [][]string {
	columns := make([][]string, width)
	for _, r := range sample {
		if len(r.cells) != width {
			continue
		}
		for j, cell := range r.cells {
			columns[j] = append(columns[j], cell)
		}
	}
	return columns
}

var pandasIndex = regexp.MustCompile(`^(Unnamed: 0(\.\d+)?|__index_level_\d+__)$`)

// nameColumns settles each column's name and kind.
func (d *dialect) nameColumns(columns [][]string, options TableOptions) {
	d.names[0] = strings.TrimPrefix(d.names[0], "# ") // numpy.savetxt
	d.kinds = make([]Kind, len(columns))
	for j, cells := range columns {
		unnamed := d.names[j] == ""
		if unnamed {
			d.names[j] = strconv.Itoa(j + 1)
		}
		kind := options.kind(d.names[j])
		switch {
		case unnamed && d.hasHeader && j == 0:
			d.names[j], kind = "Unnamed: 0", Skipped // its name in pandas
			d.index = append(d.index, d.names[j])
		case kind != Guessed:
		case pandasIndex.MatchString(d.names[j]):
			kind = Skipped
			d.index = append(d.index, d.names[j])
		case unnamed && isEmpty(cells): // a separator at the end of each line
			kind = Skipped
		default:
			kind = guessKind(cells)
		}
		d.kinds[j] = kind
	}
}

var (
	commaNumber = regexp.MustCompile(`^[-+]?\d*,\d+(?:[eE][-+]?\d+)?$`)
	thousands   = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}$`)
)

// hasDecimalCommas looks for a comma that cannot separate thousands. Without one, any other is refused.
func (d *dialect) hasDecimalCommas(columns [][]string) bool {
	commas, points := 0, 0
	for j, cells := range columns {
		if d.kinds[j] != Numbers {
			continue
		}
		for _, cell := range cells {
			if strings.Contains(cell, ".") {
				points++
			} else if commaNumber.MatchString(cell) && !thousands.MatchString(cell) {
				commas++
			}
		}
	}
	return commas > points
}

// lineOf returns the line, counted from 1, on which a record of some text begins.
func lineOf(text []byte, separator rune, number int) int {
	reader := newRecordReader(text, separator)
	for range number + 1 {
		if _, err := reader.Read(); err == io.EOF {
			return 1
		}
	}
	line, _ := reader.FieldPos(0)
	return line
}
