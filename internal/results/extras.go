package results

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/flight"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/metadata"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
	"github.com/apache/arrow/go/v17/parquet/schema"
)

// arrowSchemaKey is where Arrow's writers keep what Parquet's types cannot say, such as a time zone.
const arrowSchemaKey = "ARROW:schema"

// These footer keys describe one file's content, and would be false of a merged one.
var perFileKeys = []string{formatKey, notesKey, checksumKey, arrowSchemaKey, "pandas"}

// extras are the columns and footer keys that this release does not know, gathered from
// files of one kind. A user or a later release has added them, and compaction keeps them.
type extras struct {
	columns []*extraColumn
	footer  map[string]string
}

// A rowKey identifies a row in any file. The counts are 0 in runs files.
type rowKey struct {
	runID             string
	step, evaluations int64
}

// An extraColumn holds the values that some files have under one name and type.
type extraColumn struct {
	// field has the name, and the type as Arrow's readers are to see it.
	field arrow.Field
	// model is the column of one of those files, and signature says which others can join it.
	model     *rawColumn
	signature string
	// values has the rows that are not null.
	values map[rowKey]rawRow
}

// gather takes what a file has beyond the known columns. keysOf identifies its rows.
func (e *extras) gather(t *table, known []string, keysOf func(*table) ([]rowKey, error)) error {
	e.gatherFooter(t.footer)
	root := t.source.MetaData().Schema.Root()
	var keys []rowKey
	var filled []*extraColumn
	for place := range root.NumFields() {
		name := root.Field(place).Name()
		if slices.Contains(known, name) {
			continue
		}
		if keys == nil {
			var err error
			if keys, err = keysOf(t); err != nil {
				return err
			}
		}
		column, err := readExtraColumn(t, place, keys)
		if err != nil {
			return t.unusable("has a column %s that msnsweep cannot copy (%v)", name, err)
		}
		filled = append(filled, e.join(column, filled))
	}
	return nil
}

// variantName is the n-th name to try, from 1, for a column or key whose name is taken by something else.
func variantName(name string, n int) string {
	if n == 1 {
		return name
	}
	return name + "_" + strconv.Itoa(n)
}

func (e *extras) gatherFooter(footer metadata.KeyValueMetadata) {
	if e.footer == nil {
		e.footer = map[string]string{}
	}
	for _, pair := range footer {
		if slices.Contains(perFileKeys, pair.Key) {
			continue
		}
		for n := 1; ; n++ {
			key := variantName(pair.Key, n)
			if value, taken := e.footer[key]; !taken || value == pair.GetValue() {
				e.footer[key] = pair.GetValue()
				break
			}
		}
	}
}

func readExtraColumn(t *table, place int, keys []rowKey) (*extraColumn, error) {
	raw, err := readRawColumn(t.source, place)
	if err != nil {
		return nil, err
	}
	layout := schema.NewSchema(rootOf(raw.node))
	inferred, err := pqarrow.FromParquet(layout, &pqarrow.ArrowReadProperties{}, nil)
	if err != nil {
		return nil, err
	}
	column := &extraColumn{field: inferred.Field(0), model: raw, values: map[rowKey]rawRow{}}
	column.signature = column.field.Type.String()
	for i := range layout.NumColumns() {
		leaf := layout.Column(i)
		column.signature += fmt.Sprint(" ", leaf.PhysicalType(), leaf.MaxDefinitionLevel(), leaf.MaxRepetitionLevel())
	}
	// pyarrow cannot read a null in a list of fixed size, so that becomes a plain list.
	stored, ok := storedField(t.footer, column.field.Name)
	if ok && !strings.Contains(stored.Type.String(), "fixed_size_list") {
		column.field = stored
		column.field.Nullable = true
	}
	// Parquet stores a duration as a bare number, whatever its unit.
	if kind := column.field.Type.String(); strings.Contains(kind, "duration") {
		column.signature += " " + kind
	}
	for row, key := range keys {
		if _, twice := column.values[key]; !twice && !raw.isNull(row) {
			column.values[key] = rawRow{raw, row}
		}
	}
	return column, nil
}

// storedField looks a column up in the Arrow schema of a footer, if it has one that can be read.
func storedField(footer metadata.KeyValueMetadata, name string) (arrow.Field, bool) {
	text := footer.FindValue(arrowSchemaKey)
	if text == nil {
		return arrow.Field{}, false
	}
	data, err := base64.StdEncoding.DecodeString(*text)
	if err != nil {
		return arrow.Field{}, false
	}
	stored, err := flight.DeserializeSchema(data, memory.DefaultAllocator)
	if err != nil || !stored.HasField(name) {
		return arrow.Field{}, false
	}
	return stored.Field(stored.FieldIndices(name)[0]), true
}

// join adds one file's column to those of the same name and type, and returns the joint column.
// Under another type it gets another name. It joins none of those that the same file has filled.
func (e *extras) join(column *extraColumn, filled []*extraColumn) *extraColumn {
	name := column.field.Name
	for n := 1; ; n++ {
		column.field.Name = variantName(name, n)
		i := slices.IndexFunc(e.columns, func(c *extraColumn) bool { return c.field.Name == column.field.Name })
		if i < 0 {
			e.columns = append(e.columns, column)
			return column
		}
		joint := e.columns[i]
		switch {
		case slices.Contains(filled, joint):
			continue
		case len(joint.values) == 0: // writers give any type to a column of nulls
			*joint = *column
			return joint
		case len(column.values) == 0 || column.signature == joint.signature:
			// Of a run that is stored twice, the first value counts.
			for key, value := range column.values {
				if _, twice := joint.values[key]; !twice {
					joint.values[key] = value
				}
			}
			return joint
		}
	}
}

// graft returns a file that encode has made, with the extras added. keys identifies its rows.
func (e *extras) graft(data []byte, keys func() []rowKey) (grafted []byte, err error) {
	if len(e.columns)+len(e.footer) == 0 {
		return data, nil
	}
	defer recoverEncoding(&err)
	source, err := file.NewParquetReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	footer, err := e.footerFor(source.MetaData())
	if err != nil {
		return nil, err
	}
	root := source.MetaData().Schema.Root()
	own := make([]*rawColumn, root.NumFields())
	var nodes []schema.Node
	for place := range own {
		if own[place], err = readRawColumn(source, place); err != nil {
			return nil, err
		}
		nodes = append(nodes, own[place].node)
	}
	for _, column := range e.columns {
		node := column.model.node
		nodes = append(nodes, copyNode(node, column.field.Name, node.RepetitionType()))
	}

	var out bytes.Buffer
	layout := rootOf(nodes...)
	// Arrow gets the statistics of some types wrong, and readers would skip rows by them.
	properties := writerProperties(schema.NewSchema(layout), parquet.WithStats(false))
	writer := file.NewParquetWriter(&out, layout, file.WithWriterProps(properties), file.WithWriteMetadata(footer))
	if source.NumRows() > 0 {
		if err := e.writeRows(writer.AppendRowGroup(), own, keys()); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return sealed(out.Bytes()), nil
}

// writeRows fills a row group with our own columns, whole, and then the extra values for those keys.
func (e *extras) writeRows(group file.SerialRowGroupWriter, own []*rawColumn, keys []rowKey) error {
	rows := make([]rawRow, len(keys))
	for _, column := range own {
		for i := range rows {
			rows[i] = rawRow{column, i}
		}
		if err := column.write(group, rows); err != nil {
			return err
		}
	}
	for _, column := range e.columns {
		for i, key := range keys {
			rows[i] = column.values[key]
		}
		if err := column.model.write(group, rows); err != nil {
			return err
		}
	}
	return group.Close()
}

// footerFor adds the extra keys to those of one of our own files.
func (e *extras) footerFor(own *metadata.FileMetaData) (metadata.KeyValueMetadata, error) {
	known, err := pqarrow.FromParquet(own.Schema, &pqarrow.ArrowReadProperties{}, nil)
	if err != nil {
		return nil, err
	}
	fields := known.Fields()
	for _, column := range e.columns {
		fields = append(fields, column.field)
	}
	keys := slices.Sorted(maps.Keys(e.footer))
	values := make([]string, len(keys))
	for i, key := range keys {
		values[i] = e.footer[key]
	}
	// Arrow's readers show the keys of the stored schema, not those of the footer.
	shown := arrow.NewMetadata(keys, values)
	stored := flight.SerializeSchema(arrow.NewSchema(fields, &shown), memory.DefaultAllocator)
	keys = append(keys, arrowSchemaKey)
	values = append(values, base64.StdEncoding.EncodeToString(stored))

	var footer metadata.KeyValueMetadata
	for i := range keys {
		if err := footer.Append(keys[i], values[i]); err != nil {
			return nil, err
		}
	}
	// Our own keys come last: the checksum is found from the end.
	return append(footer, own.KeyValueMetadata()...), nil
}
