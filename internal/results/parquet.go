package results

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"

	"msnsweep/internal/safefile"
)

// FormatVersion is that of the result files that this release writes.
const FormatVersion = 1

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

// encode builds a whole file in memory, because Arrow's writer hides write errors.
func encode[R any](columns []column[R], records []R, notes Notes) (data []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("encoding Parquet: %v", cause)
		}
	}()
	notesJSON, err := json.Marshal(notes)
	if err != nil {
		return nil, err
	}
	options := []parquet.WriterProperty{
		parquet.WithCreatedBy(createdBy),
		parquet.WithCompression(compress.Codecs.Snappy),
		parquet.WithDictionaryDefault(false),
		parquet.WithDictionaryPageSizeLimit(1 << 30),
	}
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = arrow.Field{Name: c.name, Type: c.kind, Nullable: true}
		options = append(options, parquet.WithDictionaryFor(c.name, c.kind.ID() == arrow.STRING))
	}
	footer := arrow.NewMetadata(
		[]string{formatKey, notesKey, checksumKey},
		[]string{strconv.Itoa(FormatVersion), string(notesJSON), checksumMark + "00000000"})

	var out bytes.Buffer
	writer, err := pqarrow.NewFileWriter(arrow.NewSchema(fields, &footer), &out, parquet.NewWriterProperties(options...), pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	if len(records) > 0 {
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
	sum, place := checksum(out.Bytes())
	copy(place, sum)
	return out.Bytes(), nil
}

// A table is an opened Parquet file whose columns are decoded on demand.
type table struct {
	path  string
	rows  int
	notes Notes
	crc   uint32
	// rewritten says that another program wrote the file.
	rewritten bool
	reader    *pqarrow.FileReader
}

// withTable checks a file and hands it to use. Arrow can panic on damage, at any point.
func withTable(path string, use func(*table) error) (err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = safefile.Damaged(path, cause)
		}
	}()
	// Checked before parsing, since a corrupt footer can ask for any amount of memory.
	if sum, stored := checksum(data); isOurs(data) && sum != string(stored) {
		return safefile.Damaged(path, "its checksum does not match")
	}
	source, err := file.NewParquetReader(bytes.NewReader(data))
	if err != nil {
		return safefile.Damaged(path, "cut short, or no Parquet file")
	}
	t := &table{path: path, rows: int(source.NumRows()), crc: crc32.Checksum(data, castagnoli), rewritten: !isOurs(data)}
	footer := source.MetaData().KeyValueMetadata()
	if stored := footer.FindValue(formatKey); stored != nil {
		if format, _ := strconv.Atoi(*stored); format > FormatVersion {
			return &safefile.NewerError{Path: path, Format: format, Known: FormatVersion}
		}
	}
	if stored := footer.FindValue(notesKey); stored != nil {
		_ = json.Unmarshal([]byte(*stored), &t.notes) // notes only order a report
	}
	// Without another writer's Arrow schema, a Parquet type always decodes the same way.
	source.MetaData().FileMetaData.KeyValueMetadata = nil
	props := pqarrow.ArrowReadProperties{}
	for i := range source.MetaData().Schema.NumColumns() {
		props.SetReadDict(i, source.MetaData().Schema.Column(i).PhysicalType() == parquet.Types.ByteArray)
	}
	if t.reader, err = pqarrow.NewFileReader(source, props, memory.DefaultAllocator); err != nil {
		return t.foreign(err)
	}
	return use(t)
}

// isOurs looks for the writer's name, which lies near the end of the footer.
func isOurs(data []byte) bool {
	return bytes.Contains(data[max(0, len(data)-512):], []byte(createdBy))
}

func (t *table) foreign(cause error) error {
	return &safefile.DamagedError{Path: t.path, Cause: fmt.Errorf("is not an msnsweep result file: %w", cause)}
}

// require refuses a file that lacks any of the columns.
func require[R any](t *table, columns []column[R]) error {
	var missing []string
	for _, c := range columns {
		if t.index(c.name) < 0 {
			missing = append(missing, c.name)
		}
	}
	if len(missing) > 0 {
		return t.foreign(fmt.Errorf("it lacks the columns %s", strings.Join(missing[:min(len(missing), 4)], ", ")))
	}
	return nil
}

func (t *table) index(name string) int {
	return t.reader.ParquetReader().MetaData().Schema.Root().FieldIndexByName(name)
}

// decode fills the records from the given rows of some columns; nil means every row.
func decode[R any](t *table, columns []column[R], rows []int, records []R) error {
	needed := t.rows
	if len(rows) > 0 {
		needed = rows[len(rows)-1] + 1
	}
	for _, c := range columns {
		chunks, err := t.read(c.name, needed)
		if err != nil {
			return safefile.Damaged(t.path, err)
		}
		if err := c.fill(chunks, rows, records); err != nil {
			return t.foreign(err)
		}
	}
	return nil
}

// read decodes the first n rows of a column.
func (t *table) read(name string, n int) (chunks []arrow.Array, err error) {
	footer := t.reader.ParquetReader().MetaData()
	leaves := map[int]bool{}
	for leaf := range footer.Schema.NumColumns() {
		leaves[leaf] = true
	}
	got := 0
	for group := 0; group < len(footer.RowGroups) && got < n; group++ {
		take := min(footer.RowGroups[group].NumRows, int64(n-got))
		if take == 0 {
			continue
		}
		reader, err := t.reader.GetFieldReader(context.Background(), t.index(name), leaves, []int{group})
		if err != nil {
			return nil, err
		}
		values, err := reader.NextBatch(take)
		if err != nil {
			return nil, err
		}
		chunks, got = append(chunks, values.Chunks()...), got+values.Len()
	}
	// Arrow's reader drops read errors, so the count is the proof.
	if got != n {
		return nil, fmt.Errorf("column %s has %d of %d rows", name, got, n)
	}
	return chunks, nil
}
