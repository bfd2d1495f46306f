package dataset

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"msnsweep/internal/data"
	"msnsweep/internal/safefile"
)

// A source is examples as they were read: a table, or arrays.
type source struct {
	path string
	rows int
	// table or x holds the inputs. The columns of answers are what to predict.
	table   *data.Table
	x       *data.Array
	answers []*data.Column
	// labelled says that the answers are classes unless the user says otherwise.
	labelled bool
}

// A delivery is what a path holds. Either part may be nil.
type delivery struct {
	train, test *source
	digest      string
	// bytes is about the most memory that reading it took.
	bytes int64
}

func named(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}

// read tells a file's format by its content. What is no file may still name a set of IDX files.
func read(path string, options data.TableOptions) (d delivery, err error) {
	if info, err := safefile.Stat(path); err != nil || info.IsDir() {
		d, idxErr := readIDX(path)
		if !errors.Is(idxErr, data.ErrNoIDX) {
			return d, idxErr
		}
		if err == nil {
			return d, fmt.Errorf("%w; for a table or an .npz file, name the file and not its folder", idxErr)
		}
	}
	content, err := data.ReadFile(path)
	if err != nil {
		return d, named(path, err)
	}
	format, err := data.FormatOf(content)
	switch {
	case err != nil:
		return d, named(path, err)
	case format == data.IDX:
		return readIDX(path)
	}
	digest, size := make(chan string, 1), int64(len(content))
	go func() { digest <- data.Digest(content) }()
	if format == data.NPZ {
		d, err = readNPZ(path, content)
	} else {
		d, err = readTable(path, content, format, options)
	}
	d.digest = <-digest
	d.bytes += 2 * size // unpacking or decoding it makes a copy
	return d, named(path, err)
}

func readTable(path string, content []byte, format data.Format, options data.TableOptions) (delivery, error) {
	reader := data.ReadCSV
	if format == data.Parquet {
		reader = data.ReadParquet
	}
	table, err := reader(content, options)
	if err != nil {
		return delivery{}, err
	}
	// A cell takes 8 bytes in its piece of the file, and again in its column. A word takes a map's entry in both.
	const perCell, perWord = 16, 128
	d := delivery{train: &source{path: path, rows: table.Rows, table: table}}
	for _, column := range table.Columns {
		d.bytes += perCell*int64(table.Rows) + perWord*int64(len(column.Words))
	}
	return d, nil
}

func arraySource(path string, x, y *data.Array) (s *source, err error) {
	switch {
	case x.IsText():
		return nil, errors.New("x holds strings, want numbers; give a table as CSV or Parquet")
	case len(x.Shape) < 1 || len(x.Shape) > 4 || x.Len() == 0:
		return nil, fmt.Errorf("x has the shape %v, want N, N x values, N x H x W, N x C x H x W or N x H x W x C",
			x.Shape)
	case len(y.Shape) < 1 || len(y.Shape) > 2 || y.Len() == 0:
		return nil, fmt.Errorf("y has the shape %v, want N or N x outputs", y.Shape)
	case x.Shape[0] != y.Shape[0]:
		return nil, fmt.Errorf("x has %d examples, and y has %d", x.Shape[0], y.Shape[0])
	case x.Shape[0] > data.MaxRows:
		return nil, fmt.Errorf("x has %d examples, and the limit is %d", x.Shape[0], data.MaxRows)
	}
	s = &source{path: path, rows: x.Shape[0], x: x}
	s.answers, err = y.Columns("y")
	return s, err
}

func readIDX(path string) (d delivery, err error) {
	files, err := data.FindIDX(path)
	if err != nil {
		return d, named(path, err)
	}
	var contents [][]byte
	for _, pair := range []data.IDXPair{files.Train, files.Test} {
		if pair.Images == "" {
			continue
		}
		var arrays []*data.Array
		for _, file := range []string{pair.Images, pair.Labels} {
			content, err := data.ReadFile(file)
			if err != nil {
				return d, named(file, err)
			}
			array, err := data.DecodeIDX(content)
			if err != nil {
				return d, named(file, err)
			}
			arrays, contents = append(arrays, array), append(contents, content)
			d.bytes += 2 * int64(len(content))
		}
		part, err := arraySource(pair.Images, arrays[0], arrays[1])
		if err != nil {
			return d, fmt.Errorf("%s as x and %s as y: %w", pair.Images, filepath.Base(pair.Labels), err)
		}
		part.labelled = arrays[1].IsBytes()
		if strings.HasPrefix(filepath.Base(pair.Labels), "qmnist-") { // a digit is followed by its writer and so on
			part.answers, part.labelled = part.answers[:1], true
		}
		if pair == files.Train {
			d.train = part
		} else {
			d.test = part
		}
	}
	d.digest = data.Digest(contents...)
	return d, nil
}

// column returns the table's column of that name, which it must have.
func (s *source) column(name, purpose string) (*data.Column, error) {
	if i := slices.IndexFunc(s.table.Columns, func(c *data.Column) bool { return c.Name == name }); i >= 0 {
		return s.table.Columns[i], nil
	}
	return nil, s.noColumn(name, purpose)
}

func (s *source) noColumn(name, purpose string) error {
	if !s.table.HasHeader {
		return fmt.Errorf("%s has no column %q %s: it has no header, so its columns are called 1 to %d",
			s.path, name, purpose, len(s.table.Names))
	}
	return fmt.Errorf("%s has no column %q %s; its columns are %s", s.path, name, purpose, listed(s.table.Names))
}

// listed quotes names, but only the first and last of many.
func listed(names []string) string {
	const most = 30
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = fmt.Sprintf("%.40q", name)
	}
	if len(names) > most {
		quoted = slices.Replace(quoted, most-5, len(names)-5, fmt.Sprintf("%d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
