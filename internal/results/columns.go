package results

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
)

// A columnNeed says what a file must have of a column.
type columnNeed int

const (
	// An optional column may be absent, and then reads as null.
	optional columnNeed = iota
	// Without an essential column, a report would have to make its figures up.
	essential
	// An identifying column says whose a row is. A file without it is not a result file.
	identifying
)

// A column ties a Parquet column to a field of the record type R.
type column[R any] struct {
	name string
	kind arrow.DataType
	need columnNeed
	// unbounded, if not nil, says whether records may put NaN or an infinity in it.
	// It then gets no statistics: Arrow's would be wrong.
	unbounded func(records []R) bool
	// put appends the field of every record.
	put func(builder array.Builder, records []R)
	// bind returns what copies a value of a decoded array into a record, or nil
	// if the array has another type, or nulls that the field cannot hold.
	bind func(values arrow.Array) func(i int, record *R)
}

// as returns the column with that need.
func (c column[R]) as(need columnNeed) column[R] {
	c.need = need
	return c
}

func (c column[R]) isUnboundedIn(groups iter.Seq[[]R]) bool {
	if c.unbounded == nil {
		return false
	}
	for records := range groups {
		if c.unbounded(records) {
			return true
		}
	}
	return false
}

func namesOf[R any](columns []column[R]) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return names
}

// A scalarType says how values of the Go type T are stored.
type scalarType[T any] struct {
	kind arrow.DataType
	// isNull tells the values that are stored as null, and null is what those read as. It is nil if there are none.
	isNull func(T) bool
	null   T
	// reader returns what reads the values of an array that are not null, or nil for an array of another type.
	reader func(arrow.Array) func(i int) T
}

// readerFor returns what reads any value of an array, or nil if T cannot hold them.
func (s scalarType[T]) readerFor(values arrow.Array) func(i int) T {
	if values.NullN() == 0 {
		return s.reader(values)
	}
	if s.isNull == nil {
		return nil
	}
	if values.NullN() == values.Len() { // other writers give such a column any type
		return func(int) T { return s.null }
	}
	read := s.reader(values)
	if read == nil {
		return nil
	}
	return func(i int) T {
		if values.IsNull(i) {
			return s.null
		}
		return read(i)
	}
}

func scalar[R, T any](name string, stored scalarType[T], field func(*R) *T) column[R] {
	return column[R]{
		name: name,
		kind: stored.kind,
		put: func(builder array.Builder, records []R) {
			typed := builder.(interface{ Append(T) })
			for i := range records {
				if value := *field(&records[i]); stored.isNull != nil && stored.isNull(value) {
					builder.AppendNull()
				} else {
					typed.Append(value)
				}
			}
		},
		bind: func(values arrow.Array) func(int, *R) {
			read := stored.readerFor(values)
			if read == nil {
				return nil
			}
			return func(i int, record *R) { *field(record) = read(i) }
		},
	}
}

// whole is a column of integers that has no null.
func whole[R any](name string, field func(*R) *int64) column[R] {
	return scalar(name, scalarType[int64]{kind: arrow.PrimitiveTypes.Int64, reader: readWhole}, field).as(essential)
}

// flag is a column of booleans that has no null.
func flag[R any](name string, field func(*R) *bool) column[R] {
	return scalar(name, scalarType[bool]{kind: arrow.FixedWidthTypes.Boolean, reader: readFlag}, field).as(essential)
}

// word is a column of text that has no null.
func word[R any](name string, field func(*R) *string) column[R] {
	return scalar(name, scalarType[string]{kind: arrow.BinaryTypes.String, reader: readText}, field).as(essential)
}

// zeroAsNull is a column of integers in which 0 stands for null.
func zeroAsNull[R any](name string, field func(*R) *int64) column[R] {
	isNull := func(n int64) bool { return n == 0 }
	return scalar(name, scalarType[int64]{kind: arrow.PrimitiveTypes.Int64, isNull: isNull, reader: readWhole}, field)
}

// number stores NaN and the infinities as null: Arrow's statistics for them are wrong. Null reads as NaN.
func number[R any](name string, field func(*R) *float64) column[R] {
	isNull := func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
	return scalar(name, scalarType[float64]{
		kind: arrow.PrimitiveTypes.Float64, isNull: isNull, null: math.NaN(), reader: readNumber,
	}, field)
}

// numberWhere is a column of any numbers, which is null in the records that it does not apply to. Null reads as 0.
func numberWhere[R any](name string, applies func(*R) bool, field func(*R) *float64) column[R] {
	c := scalar(name, scalarType[float64]{
		kind: arrow.PrimitiveTypes.Float64, isNull: func(float64) bool { return false }, reader: readNumber,
	}, field)
	c.unbounded = func(records []R) bool {
		for i := range records {
			if applies(&records[i]) {
				return true
			}
		}
		return false
	}
	c.put = func(builder array.Builder, records []R) {
		for i := range records {
			if record := &records[i]; applies(record) {
				builder.(*array.Float64Builder).Append(*field(record))
			} else {
				builder.AppendNull()
			}
		}
	}
	return c
}

// text stores the empty string as null.
func text[R any](name string, field func(*R) *string) column[R] {
	isNull := func(s string) bool { return s == "" }
	return scalar(name, scalarType[string]{kind: arrow.BinaryTypes.String, isNull: isNull, reader: readText}, field)
}

// point is a column of lists of numbers, in which a nil slice stands for null.
func point[R any](name string, field func(*R) *[]float64) column[R] {
	return column[R]{
		name:      name,
		kind:      arrow.ListOf(arrow.PrimitiveTypes.Float64),
		unbounded: func([]R) bool { return true },
		put: func(builder array.Builder, records []R) {
			list := builder.(*array.ListBuilder)
			for i := range records {
				x := *field(&records[i])
				list.Append(x != nil)
				list.ValueBuilder().(*array.Float64Builder).AppendValues(x, nil)
			}
		},
		bind: func(values arrow.Array) func(int, *R) {
			if values.NullN() == values.Len() {
				return func(_ int, record *R) { *field(record) = nil }
			}
			list, ok := values.(*array.List)
			if !ok {
				return nil
			}
			elements, ok := list.ListValues().(*array.Float64)
			if !ok {
				return nil
			}
			all := slices.Clone(elements.Float64Values())
			return func(i int, record *R) {
				if start, end := list.ValueOffsets(i); list.IsValid(i) {
					*field(record) = all[start:end:end]
				}
			}
		},
	}
}

func readWhole(values arrow.Array) func(int) int64 {
	switch typed := values.(type) {
	case *array.Int64:
		return typed.Value
	case *array.Int32:
		return func(i int) int64 { return int64(typed.Value(i)) }
	}
	return nil
}

func readFlag(values arrow.Array) func(int) bool {
	if typed, ok := values.(*array.Boolean); ok {
		return typed.Value
	}
	return nil
}

func readNumber(values arrow.Array) func(int) float64 {
	if typed, ok := values.(*array.Float64); ok {
		return typed.Value
	}
	return nil
}

// readText expects a dictionary, which is how decode asks for text: each
// distinct string is then made once.
func readText(values arrow.Array) func(int) string {
	coded, ok := values.(*array.Dictionary)
	if !ok {
		return nil
	}
	words, ok := coded.Dictionary().(*array.String)
	if !ok {
		return nil
	}
	distinct := make([]string, words.Len())
	for i := range distinct {
		distinct[i] = strings.Clone(words.Value(i))
	}
	return func(i int) string { return distinct[coded.GetValueIndex(i)] }
}

// fill copies the given rows of a decoded column into the records, or every row
// when rows is nil.
func (c column[R]) fill(chunks []arrow.Array, rows []int, records []R) error {
	start, next := 0, 0
	for _, chunk := range chunks {
		set := c.bind(chunk)
		if set == nil {
			return fmt.Errorf("its column %s holds nulls or is not of type %s", c.name, c.kind)
		}
		end := start + chunk.Len()
		if rows == nil {
			for i := range chunk.Len() {
				set(i, &records[start+i])
			}
		}
		for ; next < len(rows) && rows[next] < end; next++ {
			set(rows[next]-start, &records[next])
		}
		start = end
	}
	return nil
}
