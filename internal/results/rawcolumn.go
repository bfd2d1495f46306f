package results

import (
	"fmt"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"
)

// A rawColumn is a column as Parquet stores it: physical values and their levels. Copied in
// that form, a column of any type comes through unchanged, also one that Arrow cannot write.
type rawColumn struct {
	// node is the column's type, made optional so that a row can lack it.
	node schema.Node
	// leaves has an entry for each primitive part of the type, in order.
	leaves []rawLeaf
}

// A rawRow is one row of a rawColumn. The zero value is null.
type rawRow struct {
	column *rawColumn
	row    int
}

// A rawLeaf holds one primitive part of a column, for all rows.
type rawLeaf interface {
	// read appends a chunk that has so many levels. shift is added to each definition level.
	read(chunk file.ColumnChunkReader, levels int64, shift int16) error
	// write writes this part, number `leaf`, of rows whose columns all have this one's type.
	write(chunk file.ColumnChunkWriter, leaf int, rows []rawRow) error
	rows() int
	isNull(row int) bool
}

// A typedLeaf is a rawLeaf whose physical values are of type T.
type typedLeaf[T any] struct {
	// values has an element for each level that is fully defined.
	values                 []T
	definition, repetition []int16
	// starts has, for each row, the places of its first level and its first value.
	starts []rowStart
}

type rowStart struct{ level, value int }

func newLeaf(kind parquet.Type) rawLeaf {
	switch kind {
	case parquet.Types.Boolean:
		return &typedLeaf[bool]{}
	case parquet.Types.Int32:
		return &typedLeaf[int32]{}
	case parquet.Types.Int64:
		return &typedLeaf[int64]{}
	case parquet.Types.Int96:
		return &typedLeaf[parquet.Int96]{}
	case parquet.Types.Float:
		return &typedLeaf[float32]{}
	case parquet.Types.Double:
		return &typedLeaf[float64]{}
	case parquet.Types.FixedLenByteArray:
		return &typedLeaf[parquet.FixedLenByteArray]{}
	}
	return &typedLeaf[parquet.ByteArray]{}
}

func (l *typedLeaf[T]) rows() int { return len(l.starts) }

func (l *typedLeaf[T]) isNull(row int) bool { return l.definition[l.starts[row].level] == 0 }

func (l *typedLeaf[T]) read(chunk file.ColumnChunkReader, levels int64, shift int16) error {
	values := make([]T, levels)
	definition := make([]int16, levels)
	repetition := make([]int16, levels)
	reader := chunk.(interface {
		ReadBatch(int64, []T, []int16, []int16) (int64, int, error)
	})
	got, defined, err := reader.ReadBatch(levels, values, definition, repetition)
	if err != nil {
		return err
	}
	next := rowStart{level: len(l.definition), value: len(l.values)}
	for i := range definition {
		if repetition[i] == 0 {
			l.starts = append(l.starts, next)
		}
		if definition[i] == chunk.Descriptor().MaxDefinitionLevel() {
			next.value++
		}
		next.level++
		definition[i] += shift
	}
	l.values = append(l.values, values[:defined]...)
	l.definition = append(l.definition, definition...)
	l.repetition = append(l.repetition, repetition...)
	// Arrow's reader drops read errors, so the counts are the proof.
	if got != levels || next.value != len(l.values) {
		return fmt.Errorf("only %d of its %d entries can be read", got, levels)
	}
	return nil
}

// appendRow copies a row of another leaf.
func (l *typedLeaf[T]) appendRow(from *typedLeaf[T], row int) {
	start := from.starts[row]
	end := rowStart{level: len(from.definition), value: len(from.values)}
	if row+1 < len(from.starts) {
		end = from.starts[row+1]
	}
	l.values = append(l.values, from.values[start.value:end.value]...)
	l.definition = append(l.definition, from.definition[start.level:end.level]...)
	l.repetition = append(l.repetition, from.repetition[start.level:end.level]...)
}

func (*typedLeaf[T]) write(chunk file.ColumnChunkWriter, leaf int, rows []rawRow) error {
	var gathered typedLeaf[T]
	for _, r := range rows {
		if r.column == nil {
			gathered.definition = append(gathered.definition, 0)
			gathered.repetition = append(gathered.repetition, 0)
		} else {
			gathered.appendRow(r.column.leaves[leaf].(*typedLeaf[T]), r.row)
		}
	}
	writer := chunk.(interface {
		WriteBatch([]T, []int16, []int16) (int64, error)
	})
	// Never nil: the writer would take that for "all values are defined".
	values := append([]T{}, gathered.values...)
	_, err := writer.WriteBatch(values, gathered.definition, gathered.repetition)
	return err
}

// readRawColumn reads the top-level column at that place. Arrow can panic on an encoding that it does not know.
func readRawColumn(source *file.Reader, place int) (column *rawColumn, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	layout := source.MetaData().Schema
	stored := layout.Root().Field(place)
	repetition := stored.RepetitionType()
	var shift int16
	if repetition == parquet.Repetitions.Required {
		repetition = parquet.Repetitions.Optional
		shift = 1
	}
	column = &rawColumn{node: copyNode(stored, stored.Name(), repetition)}
	for i := range layout.NumColumns() {
		if layout.ColumnRoot(i) != stored {
			continue
		}
		leaf, err := readRawLeaf(source, i, shift)
		if err != nil {
			return nil, err
		}
		column.leaves = append(column.leaves, leaf)
	}
	return column, nil
}

func readRawLeaf(source *file.Reader, index int, shift int16) (rawLeaf, error) {
	leaf := newLeaf(source.MetaData().Schema.Column(index).PhysicalType())
	for i := range source.NumRowGroups() {
		group := source.RowGroup(i)
		if group.NumRows() == 0 {
			continue
		}
		info, err := group.MetaData().ColumnChunk(index)
		if err != nil {
			return nil, err
		}
		chunk, err := group.Column(index)
		if err != nil {
			return nil, err
		}
		if err := leaf.read(chunk, info.NumValues(), shift); err != nil {
			return nil, err
		}
	}
	if int64(leaf.rows()) != source.NumRows() {
		return nil, fmt.Errorf("it has %d of %d rows", leaf.rows(), source.NumRows())
	}
	return leaf, nil
}

func (c *rawColumn) isNull(row int) bool { return c.leaves[0].isNull(row) }

// write adds a column of c's type to a row group. The rows may be from any columns of that type.
func (c *rawColumn) write(group file.SerialRowGroupWriter, rows []rawRow) error {
	for i, leaf := range c.leaves {
		chunk, err := group.NextColumn()
		if err != nil {
			return err
		}
		if err := leaf.write(chunk, i, rows); err != nil {
			return err
		}
		if err := chunk.Close(); err != nil {
			return err
		}
	}
	return nil
}

// copyNode copies a type for use in another schema. Like Arrow, it panics on one that is not valid.
func copyNode(node schema.Node, name string, repetition parquet.Repetition) schema.Node {
	const noID = -1
	group, isGroup := node.(*schema.GroupNode)
	if !isGroup {
		p := node.(*schema.PrimitiveNode)
		return schema.MustPrimitive(
			schema.NewPrimitiveNodeLogical(name, repetition, p.LogicalType(), p.PhysicalType(), p.TypeLength(), noID))
	}
	children := make(schema.FieldList, group.NumFields())
	for i := range children {
		child := group.Field(i)
		children[i] = copyNode(child, child.Name(), child.RepetitionType())
	}
	if group.LogicalType().IsNone() {
		return schema.MustGroup(schema.NewGroupNode(name, repetition, children, noID))
	}
	return schema.MustGroup(schema.NewGroupNodeLogical(name, repetition, children, group.LogicalType(), noID))
}

// rootOf is the root of a schema with those top-level columns.
func rootOf(columns ...schema.Node) *schema.GroupNode {
	return schema.MustGroup(schema.NewGroupNode("schema", parquet.Repetitions.Required, columns, -1))
}
