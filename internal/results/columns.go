package results

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
)

// A column ties a Parquet column to a field of the record type R.
type column[R any] struct {
	name string
	kind arrow.DataType
	// put appends the field of every record.
	put func(builder array.Builder, records []R)
	// bind returns what copies a value of a decoded array into a record, or nil
	// if the array has another type.
	bind func(values arrow.Array) func(i int, record *R)
}

func scalar[R, T any](name string, kind arrow.DataType, field func(*R) *T, isNull func(T) bool, reader func(arrow.Array) func(int) T) column[R] {
	return column[R]{
		name: name,
		kind: kind,
		put: func(builder array.Builder, records []R) {
			typed := builder.(interface{ Append(T) })
			for i := range records {
				if value := *field(&records[i]); isNull != nil && isNull(value) {
					builder.AppendNull()
				} else {
					typed.Append(value)
				}
			}
		},
		bind: func(values arrow.Array) func(int, *R) {
			read := reader(values)
			if read == nil || isNull == nil && values.NullN() > 0 {
				return nil
			}
			return func(i int, record *R) { *field(record) = read(i) }
		},
	}
}

func whole[R any](name string, field func(*R) *int64) column[R] {
	return scalar(name, arrow.PrimitiveTypes.Int64, field, nil, readWhole)
}

// number stores NaN and the infinities as null: Arrow's statistics for them are wrong.
func number[R any](name string, field func(*R) *float64) column[R] {
	isNull := func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
	return scalar(name, arrow.PrimitiveTypes.Float64, field, isNull, readNumber)
}

// text stores the empty string as null.
func text[R any](name string, field func(*R) *string) column[R] {
	return scalar(name, arrow.BinaryTypes.String, field, func(s string) bool { return s == "" }, readText)
}

func flag[R any](name string, field func(*R) *bool) column[R] {
	return scalar(name, arrow.FixedWidthTypes.Boolean, field, nil, func(values arrow.Array) func(int) bool {
		if typed, ok := values.(*array.Boolean); ok {
			return typed.Value
		}
		return nil
	})
}

func point[R any](name string, field func(*R) *[]float64) column[R] {
	return column[R]{
		name: name,
		kind: arrow.ListOf(arrow.PrimitiveTypes.Float64),
		put: func(builder array.Builder, records []R) {
			list := builder.(*array.ListBuilder)
			for i := range records {
				x := *field(&records[i])
				list.Append(x != nil)
				list.ValueBuilder().(*array.Float64Builder).AppendValues(x, nil)
			}
		},
		bind: func(values arrow.Array) func(int, *R) {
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

func readNumber(values arrow.Array) func(int) float64 {
	typed, ok := values.(*array.Float64)
	switch {
	case !ok:
		return nil
	case typed.NullN() == 0:
		return typed.Value
	}
	return func(i int) float64 {
		if typed.IsNull(i) {
			return math.NaN()
		}
		return typed.Value(i)
	}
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
	return func(i int) string {
		if coded.IsNull(i) {
			return ""
		}
		return distinct[coded.GetValueIndex(i)]
	}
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
