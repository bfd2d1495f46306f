package dataset

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/csv"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
)

func BenchmarkMillionRows(b *testing.B) {
	const rows, columns = 1_000_000, 20
	var fields []arrow.Field
	var text []byte
	for j := range columns {
		fields = append(fields, arrow.Field{Name: fmt.Sprint("x", j), Type: arrow.PrimitiveTypes.Float64})
		text = fmt.Appendf(text, "x%d,", j)
	}
	schema := arrow.NewSchema(append(fields, arrow.Field{Name: "class", Type: arrow.BinaryTypes.String}), nil)
	text = append(text, "class\n"...)
	rng := rand.New(rand.NewPCG(1, 2))
	for range rows {
		for range columns {
			text = append(strconv.AppendFloat(text, rng.NormFloat64(), 'f', 5, 64), ',')
		}
		text = append(text, 'a'+byte(rng.IntN(5)), '\n')
	}
	readWithArrow := func() arrow.Record {
		reader := csv.NewReader(bytes.NewReader(text), schema, csv.WithHeader(true), csv.WithChunk(rows))
		reader.Next()
		check(b, reader.Err())
		return reader.Record()
	}
	var packed bytes.Buffer
	whole := array.NewTableFromRecords(schema, []arrow.Record{readWithArrow()})
	plain := parquet.NewWriterProperties(parquet.WithDictionaryDefault(false))
	check(b, pqarrow.WriteTable(whole, &packed, rows, plain, pqarrow.DefaultWriterProps()))

	b.Run("arrow", func(b *testing.B) {
		for b.Loop() {
			readWithArrow()
		}
	})
	for name, content := range map[string][]byte{"csv": text, "parquet": packed.Bytes()} {
		s, err := settingsOf(resolve(b, keys{"train": file(b, string(content))}))
		check(b, err)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := load(s)
				check(b, err)
			}
		})
	}
}
