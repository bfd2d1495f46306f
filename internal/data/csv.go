package data

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	arrowcsv "github.com/apache/arrow/go/v17/arrow/csv"
	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"msnsweep/internal/words"
)

// ReadCSV reads a table whose separator, decimal mark and header it finds out.
func ReadCSV(content []byte, options TableOptions) (*Table, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, damage(err)
	}
	if bytes.IndexByte(text[:min(len(text), 1<<16)], 0) >= 0 {
		return nil, errors.New("it is not CSV in UTF-8, nor Parquet, .npz or IDX")
	}
	if bytes.IndexByte(text, '\n') < 0 { // Excel's "CSV (Macintosh)"
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	separator, err := findSeparator(text)
	if err != nil {
		return nil, err
	}
	if separator == ' ' {
		text = withSingleSpaces(text)
	}
	d, err := findDialect(text, separator, options)
	if err != nil {
		return nil, err
	}
	if err := checkSize(countLines(text[d.body:]), len(d.names)); err != nil {
		return nil, err
	}
	pieces := d.cut(text)
	d.readAll(pieces)
	table := &Table{Names: d.names, HasHeader: d.hasHeader, Index: d.index}
	for _, p := range pieces {
		if p.err != nil {
			return nil, d.locate(p, countLines(text[:p.start]), table.Rows)
		}
		table.Rows += p.rows
	}
	if table.Rows == 0 {
		return nil, errNoRows
	}
	for j, kind := range d.kinds {
		if kind == Skipped {
			continue
		}
		whole := builder{kind: kind}
		whole.reserve(table.Rows)
		for _, p := range pieces {
			whole.extend(&p.columns[j].Column)
			p.columns[j] = builder{}
		}
		table.Columns = append(table.Columns, whole.column(d.names[j]))
	}
	return table, nil
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

// A piece is some whole rows of a file, which one core reads.
type piece struct {
	text  []byte
	start int

	columns []builder
	rows    int
	err     error
}

// A cellError is a fault in a piece's record of that number, which is its row of that number unless some are empty.
type cellError struct {
	error
	record, row, column int
}

// cut ends each piece at a line's end that is outside quotes.
func (d *dialect) cut(text []byte) (pieces []*piece) {
	size := max(1<<20, 2048*len(d.names))
	quote := []byte(`"`)
	for start := d.body; start < len(text); {
		end := min(start+size, len(text))
		quotes := bytes.Count(text[start:end], quote)
		for line := range bytes.Lines(text[end:]) {
			end += len(line)
			quotes += bytes.Count(line, quote)
			if quotes%2 == 0 {
				break
			}
		}
		pieces = append(pieces, &piece{text: text[start:end], start: start})
		start = end
	}
	return pieces
}

// readAll reads the pieces up to the first that has a fault, and perhaps a few more.
func (d *dialect) readAll(pieces []*piece) {
	var group errgroup.Group
	var failed atomic.Bool
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, p := range pieces {
		if failed.Load() {
			break
		}
		group.Go(func() error {
			if p.err = d.read(p); p.err != nil {
				failed.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait()
}

var blankLine = regexp.MustCompile(`(?m)^[ \t]+\r?$`)

func (d *dialect) read(p *piece) error {
	err := d.parse(p)
	if errors.Is(err, csv.ErrFieldCount) && blankLine.Match(p.text) { // too rare to look for in every piece
		p.text = blankLine.ReplaceAll(p.text, nil)
		return d.parse(p)
	}
	return err
}

// parse has Arrow read every cell as text: its own conversions know no decimal commas, and do not say where they fail.
func (d *dialect) parse(p *piece) error {
	fields := make([]arrow.Field, len(d.names))
	p.columns, p.rows = make([]builder, len(d.names)), 0
	lines := countLines(p.text) + 1
	for j, name := range d.names {
		fields[j] = arrow.Field{Name: name, Type: arrow.BinaryTypes.LargeString}
		p.columns[j] = builder{kind: d.kinds[j], decimalComma: d.decimalComma}
		if d.kinds[j] != Skipped {
			p.columns[j].reserve(lines)
		}
	}
	// A header tells the reader how wide a row is. Without one it panics on a first row that is too wide.
	header := strings.NewReader(strings.Repeat(string(d.separator), len(fields)-1) + "\n")
	reader := arrowcsv.NewReader(io.MultiReader(header, bytes.NewReader(p.text)), arrow.NewSchema(fields, nil),
		arrowcsv.WithHeader(true), arrowcsv.WithComma(d.separator), arrowcsv.WithChunk(max(lines, 2)))
	defer reader.Release()
	if reader.Next() {
		if err := p.add(reader.Record()); err != nil {
			return err
		}
	}
	return reader.Err()
}

func (p *piece) add(records arrow.Record) error {
	cells := make([]*array.LargeString, records.NumCols())
	for j := range cells {
		cells[j] = records.Column(j).(*array.LargeString)
	}
	for i := range int(records.NumRows()) {
		if isEmptyRow(cells, i) {
			continue
		}
		for j := range p.columns {
			if b := &p.columns[j]; b.kind != Skipped {
				if err := b.addText(cells[j].Value(i)); err != nil {
					return cellError{err, i, p.rows, j}
				}
			}
		}
		p.rows++
	}
	return nil
}

func isEmptyRow(cells []*array.LargeString, row int) bool {
	for _, column := range cells {
		if strings.TrimSpace(column.Value(row)) != "" {
			return false
		}
	}
	return true
}

// locate words a piece's fault, which lies after so many lines and rows of the file.
func (d *dialect) locate(p *piece, lines, rows int) error {
	if cell, ok := errors.AsType[cellError](p.err); ok {
		return fmt.Errorf("line %d (row %d), column %q: %w", lines+lineOf(p.text, d.separator, cell.record),
			rows+cell.row+1, d.names[cell.column], cell.error)
	}
	syntax, ok := errors.AsType[*csv.ParseError](p.err)
	if !ok {
		return damage(p.err)
	}
	place := fmt.Sprintf("line %d (row %d)", lines+syntax.StartLine-1, rows+p.rows+1) // less the header that parse adds
	if errors.Is(syntax, csv.ErrFieldCount) {
		return fmt.Errorf("%s has %s, and the table has %d columns",
			place, words.Count(d.raggedWidth(p), "field"), len(d.names))
	}
	return fmt.Errorf("%s: %w; put a field that has quotes in quotes, and double those inside", place, syntax.Err)
}

func (d *dialect) raggedWidth(p *piece) int {
	reader := newRecordReader(p.text, d.separator)
	for {
		if cells, err := reader.Read(); err != nil || len(cells) != len(d.names) {
			return len(cells)
		}
	}
}
