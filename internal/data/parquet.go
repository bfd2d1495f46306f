package data

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
)

// ReadParquet reads a table whose columns are numbers, booleans or strings.
func ReadParquet(content []byte, options TableOptions) (table *Table, err error) {
	defer func() { // Arrow's reader can panic on a damaged file
		if cause := recover(); cause != nil {
			table, err = nil, damage(fmt.Errorf("%v", cause))
		}
	}()
	parquet, err := file.NewParquetReader(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("it is a Parquet file that is damaged or cut short (%w)", err)
	}
	reader, err := pqarrow.NewFileReader(parquet, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		return nil, damage(err)
	}
	table = &Table{HasHeader: true, Rows: int(parquet.NumRows())}
	fields := reader.Manifest.Fields
	for _, field := range fields {
		table.Names = append(table.Names, field.Field.Name)
	}
	if table.Rows <= 0 {
		return nil, errNoRows
	}
	if err := checkSize(table.Rows, len(fields)); err != nil {
		return nil, err
	}
	if err := checkNames(table.Names); err != nil {
		return nil, err
	}
	index := indexColumns(parquet)
	for j, name := range table.Names {
		kind := options.kind(name)
		if kind == Guessed && (pandasIndex.MatchString(name) || slices.Contains(index, any(name))) {
			table.Index = append(table.Index, name)
		} else if kind != Skipped {
			column, err := readParquetColumn(reader, j, kind)
			if err != nil {
				return nil, err
			}
			table.Columns = append(table.Columns, column)
		}
	}
	return table, nil
}

// indexColumns has the names of the columns that pandas has made of a frame's index.
func indexColumns(parquet *file.Reader) []any {
	var pandas struct {
		Index []any `json:"index_columns"`
	}
	if text := parquet.MetaData().KeyValueMetadata().FindValue("pandas"); text != nil {
		_ = json.Unmarshal([]byte(*text), &pandas) // without it, an index is a column like any other
	}
	return pandas.Index
}

func readParquetColumn(reader *pqarrow.FileReader, j int, kind Kind) (*Column, error) {
	field, rows := reader.Manifest.Fields[j], int(reader.ParquetReader().NumRows())
	name := field.Field.Name
	unusable := fmt.Errorf("column %q holds %s, want numbers, booleans or strings; "+
		"convert it, or list it under `ignore`",
		name, field.Field.Type)
	if len(field.Children) > 0 {
		return nil, unusable
	}
	b := builder{kind: kind}
	for group := range reader.ParquetReader().NumRowGroups() {
		leaf := map[int]bool{field.ColIndex: true}
		column, err := reader.GetFieldReader(context.Background(), j, leaf, []int{group})
		if err != nil {
			return nil, damage(err)
		}
		chunks, err := column.NextBatch(min(reader.ParquetReader().RowGroup(group).NumRows(), int64(rows)))
		if err != nil {
			return nil, damage(err)
		}
		for _, chunk := range chunks.Chunks() {
			cells, ok := cellsOf(chunk)
			if !ok {
				return nil, unusable
			}
			if err := b.addCells(cells, rows); err != nil {
				return nil, fmt.Errorf("row %d, column %q: %w", b.Len()+1, name, err)
			}
		}
	}
	if b.Len() != rows { // the reader drops some errors
		return nil, fmt.Errorf("it is damaged: column %q has %d of the file's %d rows", name, b.Len(), rows)
	}
	return b.column(name), nil
}

// arrowCells are an array's values as either numbers or text.
type arrowCells struct {
	arrow.Array
	number func(i int) float64
	text   func(i int) string
}

func numberCells[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64](
	values []T,
) func(int) float64 {
	return func(i int) float64 { return float64(values[i]) }
}

func cellsOf(values arrow.Array) (cells arrowCells, ok bool) {
	cells.Array = values
	switch a := values.(type) {
	case *array.Float64:
		cells.number = numberCells(a.Float64Values())
	case *array.Float32:
		cells.number = numberCells(a.Float32Values())
	case *array.Float16:
		cells.number = func(i int) float64 { return half(a.Value(i).Uint16()) }
	case *array.Int8:
		cells.number = numberCells(a.Int8Values())
	case *array.Int16:
		cells.number = numberCells(a.Int16Values())
	case *array.Int32:
		cells.number = numberCells(a.Int32Values())
	case *array.Int64:
		cells.number = numberCells(a.Int64Values())
	case *array.Uint8:
		cells.number = numberCells(a.Uint8Values())
	case *array.Uint16:
		cells.number = numberCells(a.Uint16Values())
	case *array.Uint32:
		cells.number = numberCells(a.Uint32Values())
	case *array.Uint64:
		cells.number = numberCells(a.Uint64Values())
	case *array.Decimal128:
		cells.number = func(i int) float64 { return a.Value(i).ToFloat64(a.DataType().(*arrow.Decimal128Type).Scale) }
	case *array.Boolean: // as pandas writes them in a CSV file
		names := map[bool]string{false: "False", true: "True"}
		cells.text = func(i int) string { return names[a.Value(i)] }
	case *array.String:
		cells.text = a.Value
	case *array.LargeString:
		cells.text = a.Value
	case *array.Binary:
		cells.text = a.ValueString
	case *array.Dictionary:
		entries, ok := cellsOf(a.Dictionary())
		if entries.number != nil {
			cells.number = func(i int) float64 { return entries.number(a.GetValueIndex(i)) }
		} else {
			cells.text = func(i int) string { return entries.text(a.GetValueIndex(i)) }
		}
		return cells, ok
	default:
		return cells, false
	}
	return cells, true
}

// addCells adds some of a column of so many rows. The first cells settle its kind.
func (b *builder) addCells(cells arrowCells, rows int) (err error) {
	if b.Len() == 0 && cells.Len() > 0 {
		if b.kind == Guessed {
			b.kind = cells.guessKind()
		}
		b.reserve(rows)
	}
	for i := 0; i < cells.Len() && err == nil; i++ {
		switch {
		case cells.IsNull(i):
			err = b.addMissing()
		case cells.number != nil:
			err = b.addNumber(cells.number(i))
		default:
			err = b.addText(cells.text(i))
		}
	}
	return err
}

// guessKind looks into strings too: pandas keeps a column of numbers as such if one has a typo.
func (c arrowCells) guessKind() Kind {
	if c.number != nil {
		return Numbers
	}
	var sample []string
	for i := range min(c.Len(), sampleRows) {
		if c.IsValid(i) {
			sample = append(sample, c.text(i))
		}
	}
	return guessKind(sample)
}
