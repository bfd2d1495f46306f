package results

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/metadata"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"

	"msnsweep/internal/safefile"
)

// A table is an opened Parquet file whose columns are decoded on demand.
type table struct {
	path  string
	rows  int
	notes Notes
	// crc covers the whole file.
	crc uint32
	// rewritten says that another program wrote the file.
	rewritten bool
	footer    metadata.KeyValueMetadata
	// leftOut is why reports leave the batch out, if a reader that takes its rows anyway has looked.
	leftOut error
	// firstGroup is the row group in which its rows begin. It is 0 but in a part of a file.
	firstGroup int
	// source gives the values as they are stored, and reader as Arrow arrays.
	source *file.Reader
	reader *pqarrow.FileReader
}

// withTable checks a file and hands it to use. Arrow can panic on damage, at any point.
func withTable(path string, use func(*table) error) (err error) {
	data, err := safefile.ReadFile(path)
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
	t := &table{
		path: path, rows: int(source.NumRows()), crc: crc32.Checksum(data, castagnoli), rewritten: !isOurs(data),
		footer: source.MetaData().KeyValueMetadata(), source: source,
	}
	if stored := t.footer.FindValue(formatKey); stored != nil {
		if format, _ := strconv.Atoi(*stored); format > newestFormat {
			return &safefile.NewerError{Path: path, Format: format, Known: newestFormat}
		}
	}
	if stored := t.footer.FindValue(notesKey); stored != nil {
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

// The writer's name lies within the last tailBytes of a file.
const tailBytes = 512

// isOurs looks for the writer's name.
func isOurs(data []byte) bool {
	return bytes.Contains(data[max(0, len(data)-tailBytes):], []byte(createdBy))
}

// isRewritten says that a file can be read, and that another program wrote it. It reads only the end.
func isRewritten(path string) bool {
	stored, err := safefile.Open(path)
	if err != nil {
		return false
	}
	defer stored.Close()
	start := stored.Info().Size() - tailBytes
	if start < 0 {
		return true // none of ours is that short
	}
	tail, err := io.ReadAll(io.NewSectionReader(stored, start, tailBytes))
	return err == nil && !isOurs(tail)
}

func (t *table) foreign(cause error) error {
	return &safefile.DamagedError{Path: t.path, Cause: fmt.Errorf("is not an msnsweep result file: %w", cause)}
}

// requireKeys refuses a file that lacks any of the columns which say whose its rows are.
func requireKeys[R any](t *table, columns []column[R]) error {
	var absent []string
	for _, c := range columns {
		if c.need == identifying && t.index(c.name) < 0 {
			absent = append(absent, c.name)
		}
	}
	if len(absent) > 0 {
		return t.foreign(fmt.Errorf("it lacks the columns %s", strings.Join(absent, ", ")))
	}
	return nil
}

// index is the place of a top-level column, or negative if it is absent.
func (t *table) index(name string) int {
	return t.source.MetaData().Schema.Root().FieldIndexByName(name)
}

// decode fills the records from the given rows of some columns; nil means every row.
// An absent column reads as null.
func decode[R any](t *table, columns []column[R], rows []int, records []R) error {
	needed := t.rows
	if len(rows) > 0 {
		needed = rows[len(rows)-1] + 1
	}
	for _, c := range columns {
		if t.index(c.name) < 0 && c.need != optional {
			return t.lacks(c.name)
		}
		chunks, err := t.read(c.name, needed)
		if err != nil {
			return safefile.Damaged(t.path, err)
		}
		err = c.fill(chunks, rows, records)
		if err != nil && c.need == identifying {
			return t.foreign(err)
		}
		if err != nil {
			return t.unreportable(fmt.Sprintf("cannot be reported: %v", err))
		}
	}
	return nil
}

// groups returns a table for each of the file's row groups.
func (t *table) groups() (parts []*table) {
	for i, group := range t.source.MetaData().RowGroups {
		part := *t
		part.firstGroup, part.rows = i, int(group.NumRows)
		parts = append(parts, &part)
	}
	return parts
}

// isAllNull says that the footer shows a column to have no value. It trusts only our own counts.
func (t *table) isAllNull(name string) bool {
	footer := t.source.MetaData()
	leaf := footer.Schema.ColumnIndexByName(name)
	if t.rewritten || leaf < 0 || len(footer.RowGroups) != 1 {
		return false
	}
	stats := footer.RowGroups[0].Columns[leaf].MetaData.Statistics
	return stats != nil && stats.GetNullCount() == int64(t.rows)
}

// read decodes the first n rows of a column.
func (t *table) read(name string, n int) (chunks []arrow.Array, err error) {
	if t.index(name) < 0 {
		return []arrow.Array{array.NewNull(n)}, nil
	}
	footer := t.source.MetaData()
	leaves := map[int]bool{}
	for leaf := range footer.Schema.NumColumns() {
		leaves[leaf] = true
	}
	got := 0
	for group := t.firstGroup; group < len(footer.RowGroups) && got < n; group++ {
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
		chunks = append(chunks, values.Chunks()...)
		got += values.Len()
	}
	// Arrow's reader drops read errors, so the count is the proof.
	if got != n {
		return nil, fmt.Errorf("column %s has %d of %d rows", name, got, n)
	}
	return chunks, nil
}
