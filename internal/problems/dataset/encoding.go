package dataset

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"msnsweep/internal/compute"
	"msnsweep/internal/data"
)

// encodingKey is the encoding's name in the metadata of saved weights.
const encodingKey = "encoding"

// An encoding turns raw data into a network's inputs and outputs. It is saved with the weights as JSON.
type encoding struct {
	// Columns are a table's inputs, in order. X stands in their place for an array.
	Columns []input        `json:"columns,omitempty"`
	X       *arrayEncoding `json:"x,omitempty"`
	// Shape is that of one example as the network takes it: channels, height and width.
	Shape [3]int `json:"shape"`

	// Predicted names the columns of a table that the outputs stand for.
	Predicted []string `json:"predicted,omitempty"`
	// Classes has the class of each output. In a regression, Targets has each output's scaling.
	Classes []string  `json:"classes,omitempty"`
	Targets []scaling `json:"targets,omitempty"`
	// TextLabels says that the classes were read as text, and OneHot that each has a column.
	TextLabels bool `json:"text_labels,omitempty"`
	OneHot     bool `json:"one_hot,omitempty"`
}

// An input is a column of numbers, with its scaling, or of text, which gives an input for each of its categories.
type input struct {
	Name       string   `json:"name"`
	Mean       *float64 `json:"mean,omitempty"`
	Scale      *float64 `json:"scale,omitempty"`
	Categories []string `json:"categories,omitempty"`
}

func (in input) width() int { return max(1, len(in.Categories)) }

// A scaling turns x into (x - Mean) / Scale.
type scaling struct {
	Mean  float64 `json:"mean"`
	Scale float64 `json:"scale"`
}

func (s scaling) apply(x float64) float32 { return float32((x - s.Mean) / s.Scale) }

func (e *encoding) task() string {
	if e.Classes != nil {
		return classify
	}
	return regress
}

func (e *encoding) shape() compute.Shape {
	return compute.Shape{Channels: e.Shape[0], Height: e.Shape[1], Width: e.Shape[2]}
}

func (e *encoding) outputs() int { return len(e.Classes) + len(e.Targets) }

// moments sum up numbers relative to the first, so that a large offset costs no digits and a constant has no variance.
type moments struct {
	count, first, sum, squares float64
}

func (m *moments) add(x float64) {
	if m.count == 0 {
		m.first = x
	}
	x -= m.first
	m.count++
	m.sum += x
	m.squares += float64(x * x) // the conversion keeps it from being fused, so that all processors agree
}

var errHuge = errors.New("its numbers are too large to standardise")

// scaling divides by the deviation of the population, as scikit-learn does, and a constant by 1.
func (m *moments) scaling() (scaling, error) {
	offset := m.sum / m.count
	s := scaling{Mean: m.first + offset, Scale: math.Sqrt(max(0, m.squares/m.count-float64(offset*offset)))}
	if math.IsInf(m.squares, 0) {
		return s, errHuge
	}
	if s.Scale <= 1e-14*math.Abs(s.Mean) { // no more than rounding
		s.Scale = 1
	}
	return s, nil
}

func (l *loader) standardizes() bool {
	if given := ifGiven(l.standardize); given != nil {
		return *given
	}
	return l.train.table != nil
}

func (l *loader) fitScaling(column *data.Column) (scaling, error) {
	if !l.standardizes() {
		return scaling{Scale: 1}, nil
	}
	var m moments
	for _, row := range l.trainingRows {
		m.add(column.Numbers[row])
	}
	s, err := m.scaling()
	if err != nil {
		err = fmt.Errorf("column %q: %w", column.Name, err)
	}
	return s, err
}

// fitEncoding completes the encoding from the training rows alone, unless it came with the start's weights.
func (l *loader) fitEncoding() error {
	if l.inherited != nil {
		if l.shape != auto && shapeOf(l.shape) != l.encoding.shape() {
			return fmt.Errorf("shape is %s, but the weights of start take %v", l.shape, l.encoding.shape())
		}
		return nil
	}
	e := l.encoding
	if e.Classes == nil {
		for _, column := range l.train.answers {
			s, err := l.fitScaling(column)
			if err != nil {
				return err
			}
			e.Targets = append(e.Targets, s)
		}
	}
	fit := l.fitColumns
	if l.train.table == nil {
		fit = l.fitArray
	}
	shape, err := fit()
	if err != nil {
		return err
	}
	if l.shape != auto {
		given := shapeOf(l.shape)
		if float64(given.Channels*given.Height)*float64(given.Width) != float64(shape.Size()) {
			return fmt.Errorf("shape is %s, but an example has %d inputs", l.shape, shape.Size())
		}
		shape = given
	}
	e.Shape = [3]int{shape.Channels, shape.Height, shape.Width}
	return nil
}

// encode returns the examples in some rows of a source.
func (e *encoding) encode(s *source, rows []int32) (examples compute.Examples, err error) {
	labels, err := e.labels(s)
	if err != nil {
		return examples, err
	}
	if labels != nil {
		examples.Labels = make([]int32, len(rows))
		for i, row := range rows {
			examples.Labels[i] = labels[row]
		}
	} else {
		examples.Targets = make([]float32, len(rows)*len(e.Targets))
		for j, target := range e.Targets {
			if err := scaleColumn(s.answers[j], target, rows, examples.Targets[j:], len(e.Targets)); err != nil {
				return examples, named(s.path, err)
			}
		}
	}
	if s.table != nil {
		examples.Inputs, err = e.encodeColumns(s, rows)
	} else {
		examples.Inputs, err = e.encodeArray(s, rows)
	}
	return examples, err
}

// scaleColumn writes some rows of a column, stride values apart.
func scaleColumn(column *data.Column, s scaling, rows []int32, values []float32, stride int) error {
	for i, row := range rows {
		value := s.apply(column.Numbers[row])
		if !isFinite(value) {
			return fmt.Errorf("row %d, column %q: %v is too large for a network",
				row+1, column.Name, column.Numbers[row])
		}
		values[i*stride] = value
	}
	return nil
}

func isFinite(x float32) bool { return x-x == 0 }

// decode reads an encoding, and refuses one that does not hang together.
func (e *encoding) decode(text string) error {
	if err := json.Unmarshal([]byte(text), e); err != nil {
		return err
	}
	inputs := 0
	for _, column := range e.Columns {
		if (column.Mean == nil || column.Scale == nil) && len(column.Categories) == 0 {
			return fmt.Errorf("column %q needs a scaling or categories", column.Name)
		}
		inputs += column.width()
	}
	switch {
	case (e.X == nil) == (e.Columns == nil), e.X != nil && len(e.X.Scalings) == 0,
		(len(e.Classes) == 0) == (len(e.Targets) == 0):
		return errors.New("it lacks inputs or outputs")
	case slices.Min(e.Shape[:]) < 1, e.X == nil && (inputs != e.shape().Size() || len(e.Predicted) == 0):
		return errors.New("its columns do not fit its shape")
	}
	return nil
}
