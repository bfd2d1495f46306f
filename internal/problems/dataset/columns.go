package dataset

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"msnsweep/internal/compute"
	"msnsweep/internal/data"
)

const (
	// leastIDs is how many rows it takes to tell ids from categories.
	leastIDs = 20
	// maxCategories is the most that a column may have unless the user asks for them.
	maxCategories = 1000
)

var idName = regexp.MustCompile(
	`^(?i:id|index|idx|row|row_?names?|level_0|no\.?|nr\.?|#|\.\.\.1)$|[ _.-](?i:id)$|[a-z]I[dD]$`)

// holdsIDs says that a column only names its rows. A network could learn those by heart, and
// where rows are sorted by class, their numbers would give the validation labels away.
func holdsIDs(column *data.Column) bool {
	switch {
	case column.Len() < leastIDs:
		return false
	case column.IsText():
		return len(column.Words) == column.Len()
	case !idName.MatchString(column.Name) || !allWhole(column.Numbers):
		return false
	}
	return len(slices.Compact(slices.Sorted(slices.Values(column.Numbers)))) == column.Len()
}

// holdsRowNames knows what R's read.csv makes of the row names that write.csv has saved.
// In a regression, or as the only input, X may well be a quantity.
func (l *loader) holdsRowNames(column *data.Column) bool {
	columns := l.train.table.Columns
	if column != columns[0] || column.Name != "X" || column.IsText() || l.encoding.Classes == nil || len(columns) < 3 {
		return false
	}
	for i, number := range column.Numbers {
		if number != float64(i+1) {
			return false
		}
	}
	return column.Len() >= leastIDs
}

func (l *loader) fitColumns() (compute.Shape, error) {
	shape := compute.Shape{Height: 1, Width: 1}
	categorical := splitNames(l.categorical)
	l.leftOut = l.train.table.Index
	for _, column := range l.train.table.Columns {
		asked := slices.Contains(categorical, column.Name)
		in := input{Name: column.Name}
		switch distinct := len(column.Words); {
		case slices.Contains(l.train.answers, column):
			continue
		case !asked && (holdsIDs(column) || l.holdsRowNames(column)):
			l.leftOut = append(l.leftOut, column.Name)
			continue
		case !asked && (distinct > maxCategories || distinct >= leastIDs && 2*distinct > column.Len()):
			return shape, fmt.Errorf("column %q has %d different texts in %d rows, such as %.40q, "+
				"which are hardly categories; "+
				"list it under `ignore`, or if they are, under `categorical`",
				column.Name, distinct, column.Len(), column.Words[0])
		case column.IsText():
			in.Categories = categoriesIn(column, l.trainingRows)
		default:
			s, err := l.fitScaling(column)
			if err != nil {
				return shape, err
			}
			in.Mean, in.Scale = &s.Mean, &s.Scale
		}
		l.encoding.Columns = append(l.encoding.Columns, in)
		shape.Channels += in.width()
	}
	if shape.Channels == 0 {
		return shape, errors.New("it has no column to predict from")
	}
	return shape, nil
}

// categoriesIn returns the words of some rows, sorted.
func categoriesIn(column *data.Column, rows []int32) (categories []string) {
	seen := make([]bool, len(column.Words))
	for _, row := range rows {
		if code := column.Codes[row]; !seen[code] {
			seen[code] = true
			categories = append(categories, column.Words[code])
		}
	}
	slices.Sort(categories)
	return categories
}

// A filler writes a column's inputs for some rows, stride values apart.
type filler func(rows []int32, inputs []float32, stride int) error

func (in input) filler(column *data.Column) filler {
	if in.Categories == nil {
		return func(rows []int32, inputs []float32, stride int) error {
			return scaleColumn(column, scaling{*in.Mean, *in.Scale}, rows, inputs, stride)
		}
	}
	byName, byCode := places(in.Categories), make([]int, len(column.Words))
	for code, word := range column.Words {
		byCode[code] = -1 // a category that training has not seen leaves all inputs at 0
		if place, known := byName[word]; known {
			byCode[code] = int(place)
		}
	}
	return func(rows []int32, inputs []float32, stride int) error {
		for i, row := range rows {
			if place := byCode[column.Codes[row]]; place >= 0 {
				inputs[i*stride+place] = 1
			}
		}
		return nil
	}
}

func (e *encoding) encodeColumns(s *source, rows []int32) ([]float32, error) {
	byName := map[string]*data.Column{}
	for _, column := range s.table.Columns {
		byName[column.Name] = column
	}
	fillers := make([]filler, len(e.Columns))
	for j, in := range e.Columns {
		if byName[in.Name] == nil {
			return nil, s.noColumn(in.Name, "for the network's input")
		}
		fillers[j] = in.filler(byName[in.Name])
	}
	size := e.shape().Size()
	inputs := make([]float32, len(rows)*size)
	const block = 256 // rows whose inputs stay in the cache while every column writes to them
	for first := 0; first < len(rows); first += block {
		some, offset := rows[first:min(first+block, len(rows))], first*size
		for j, fill := range fillers {
			if err := fill(some, inputs[offset:], size); err != nil {
				return nil, named(s.path, err)
			}
			offset += e.Columns[j].width()
		}
	}
	return inputs, nil
}
