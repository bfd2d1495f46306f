package results

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
	"github.com/apache/arrow/go/v17/parquet/schema"
)

// The format versions of result files.
const (
	firstFormat = 1
	// secondFormat allows a null in max_steps, which readers of the first format take for damage, and
	// rows with constraints or noise, whose best_x and best_value they would misread and strip of their columns.
	// It also allows exact counts: they would keep one entry of such a trace for each step.
	secondFormat = 2
	newestFormat = secondFormat
)

const (
	formatKey   = "msnsweep.format"
	notesKey    = "msnsweep.notes"
	checksumKey = "msnsweep.checksum"
	// The checksum covers the whole file but for the eight digits after this mark.
	checksumMark = "crc32c:"
	// createdBy tells our files from rewritten ones, which may keep a stale checksum.
	createdBy = "msnsweep version 1.0.0"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum returns the file's checksum and the place where it belongs.
func checksum(data []byte) (sum string, place []byte) {
	at := bytes.LastIndex(data, []byte(checksumMark)) + len(checksumMark)
	if at < len(checksumMark) || at+8 > len(data) {
		return "missing", nil
	}
	crc := crc32.Update(crc32.Checksum(data[:at], castagnoli), castagnoli, data[at+8:])
	return fmt.Sprintf("%08x", crc), data[at : at+8]
}

// sealed writes a file's checksum into it.
func sealed(data []byte) []byte {
	sum, place := checksum(data)
	copy(place, sum)
	return data
}

// recoverEncoding, when deferred, turns a panic of Arrow's writer into an error.
func recoverEncoding(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("encoding Parquet: %v", cause)
	}
}

// writerProperties are those of our files. Text alone is coded with a dictionary.
func writerProperties(layout *schema.Schema, more ...parquet.WriterProperty) *parquet.WriterProperties {
	options := []parquet.WriterProperty{
		parquet.WithCreatedBy(createdBy),
		parquet.WithCompression(compress.Codecs.Snappy),
		parquet.WithDictionaryDefault(false),
		parquet.WithDictionaryPageSizeLimit(1 << 30),
	}
	for i := range layout.NumColumns() {
		leaf := layout.Column(i)
		isText := leaf.LogicalType().Equals(schema.StringLogicalType{})
		options = append(options, parquet.WithDictionaryFor(leaf.Path(), isText))
	}
	return parquet.NewWriterProperties(append(options, more...)...)
}

// encode builds a whole file in memory, because Arrow's writer hides write errors.
func encode[R any](columns []column[R], records []R, format int, notes Notes) ([]byte, error) {
	return encodeGroups(columns, slices.Values([][]R{records}), format, notes)
}

// encodeGroups makes a row group of each list of records, and holds only one of them at a time.
func encodeGroups[R any](columns []column[R], groups iter.Seq[[]R], format int, notes Notes) (data []byte, err error) {
	defer recoverEncoding(&err)
	notesJSON, err := json.Marshal(notes)
	if err != nil {
		return nil, err
	}
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = arrow.Field{Name: c.name, Type: c.kind, Nullable: true}
	}
	footer := arrow.NewMetadata(
		[]string{formatKey, notesKey, checksumKey},
		[]string{strconv.Itoa(format), string(notesJSON), checksumMark + "00000000"})
	arrowSchema := arrow.NewSchema(fields, &footer)
	layout, err := pqarrow.ToParquet(arrowSchema, nil, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}

	var exceptions []parquet.WriterProperty
	for i, c := range columns {
		if c.isUnboundedIn(groups) {
			exceptions = append(exceptions, parquet.WithStatsFor(layout.Column(i).Path(), false))
		}
	}
	properties := writerProperties(layout, exceptions...)

	var out bytes.Buffer
	writer, err := pqarrow.NewFileWriter(arrowSchema, &out, properties, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	for records := range groups {
		if len(records) == 0 {
			continue
		}
		writer.NewRowGroup()
		for _, c := range columns {
			builder := array.NewBuilder(memory.DefaultAllocator, c.kind)
			builder.Reserve(len(records))
			c.put(builder, records)
			if err := writer.WriteColumnData(builder.NewArray()); err != nil {
				return nil, err
			}
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return sealed(out.Bytes()), nil
}
