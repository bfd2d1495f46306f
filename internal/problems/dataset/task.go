package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"msnsweep/internal/compute"
	"msnsweep/internal/data"
)

// fewClasses is the most whole numbers that are taken for classes when nothing else says so.
const fewClasses = 20

// chooseTask begins the encoding with what is predicted. Classes come from the whole of
// train, which tells no more than the training part does: each keeps an example there.
func (l *loader) chooseTask() error {
	if l.inherited != nil {
		l.encoding = l.inherited
		if l.task != auto && l.task != l.encoding.task() {
			return fmt.Errorf("task is %q, but the weights of start were trained to %s", l.task, l.encoding.task())
		}
		return nil
	}
	answers := l.train.answers
	e := &encoding{}
	l.encoding = e
	for _, column := range answers {
		if l.train.table != nil {
			e.Predicted = append(e.Predicted, column.Name)
		}
		if column.IsText() && (l.task == regress || len(answers) > 1) {
			return fmt.Errorf("column %q holds text such as %.40q, and a regression needs numbers",
				column.Name, column.Words[0])
		}
	}
	switch first := answers[0]; {
	case l.column == "" && !first.IsText() && holdsIDs(first):
		return fmt.Errorf("its last column, %q, only numbers the rows; name the one to predict with `column`",
			first.Name)
	case l.task == regress:
		return nil
	case len(answers) > 1 && firstNotOneHot(answers) < 0:
		e.OneHot = true
		for _, column := range answers {
			e.Classes = append(e.Classes, column.Name)
		}
		return nil
	case len(answers) > 1 && l.task == classify:
		return notOneHot(firstNotOneHot(answers))
	case len(answers) > 1:
		return nil
	case first.IsText():
		e.Classes, e.TextLabels = slices.Sorted(slices.Values(first.Words)), true
	default:
		if l.task == auto && !allWhole(first.Numbers) {
			return nil
		}
		values := slices.Compact(slices.Sorted(slices.Values(first.Numbers)))
		if isClasses, err := l.areClasses(values); err != nil || !isClasses {
			return err
		}
		e.Classes = l.numberedClasses(values)
	}
	return l.checkClasses()
}

func (l *loader) checkClasses() error {
	classes, name := len(l.encoding.Classes), l.train.answers[0].Name
	switch {
	case classes < 2:
		return fmt.Errorf("column %q is %q in every row, so there is nothing to learn; "+
			"name the one to predict with `column`", name, l.encoding.Classes[0])
	case classes > compute.MaxUnits:
		return fmt.Errorf("column %q has %d classes, and the limit is %d", name, classes, compute.MaxUnits)
	case classes == l.train.rows && classes >= leastIDs && l.task == auto:
		return fmt.Errorf("column %q is different in every row, so it holds no classes; "+
			"name the one to predict with `column`", name)
	}
	return nil
}

func allWhole(values []float64) bool {
	return !slices.ContainsFunc(values, func(x float64) bool { return x != math.Trunc(x) })
}

// areClasses tells labels from amounts by the distinct whole numbers in a column, which are sorted.
func (l *loader) areClasses(values []float64) (bool, error) {
	count, lowest, highest := len(values), values[0], values[len(values)-1]
	numbered := (lowest == 0 || lowest == 1) && highest-lowest == float64(count-1)
	likeLabels := numbered && 2*count <= l.train.rows
	switch {
	case l.task == classify, l.train.labelled, l.outputs > 1, count <= 2:
		return true, nil
	case likeLabels && (count <= fewClasses || l.train.table == nil) && l.outputs == 0:
		return true, nil
	case l.outputs == 1 && (!numbered || count > fewClasses), !likeLabels && count > max(fewClasses, l.train.rows/5):
		return false, nil
	}
	return false, fmt.Errorf(`column %q holds %d different whole numbers, from %v to %v, `+
		`which may be classes or amounts; set task = "classify", with %d outputs, or task = "regress", with 1`,
		l.train.answers[0].Name, count, lowest, highest, count)
}

// numberedClasses gives each label an output, in order. If the network has just enough outputs
// for labels to be their numbers, as PyTorch takes them, they are, even if some never occur.
func (l *loader) numberedClasses(values []float64) (classes []string) {
	areIndexes := values[0] >= 0 && values[len(values)-1] == float64(l.outputs-1)
	if areIndexes && allWhole(values) {
		values = make([]float64, l.outputs)
		for i := range values {
			values[i] = float64(i)
		}
	}
	for _, value := range values {
		classes = append(classes, data.NumberText(value))
	}
	return classes
}

// hotColumn returns the one column that is 1 in a row where the others are 0, or else -1.
func hotColumn(columns []*data.Column, row int) int {
	hot := -1
	for j, column := range columns {
		switch x := column.Numbers[row]; {
		case x == 1 && hot < 0:
			hot = j
		case x != 0:
			return -1
		}
	}
	return hot
}

func firstNotOneHot(columns []*data.Column) int {
	for row := range columns[0].Len() {
		if hotColumn(columns, row) < 0 {
			return row
		}
	}
	return -1
}

func notOneHot(row int) error {
	return fmt.Errorf("row %d is not one-hot: of several columns that give a class, one is 1 and the others are 0",
		row+1)
}

// labels returns the class of every row, or nil in a regression.
func (e *encoding) labels(s *source) ([]int32, error) {
	if err := e.checkAnswers(s); err != nil || e.Classes == nil {
		return nil, named(s.path, err)
	}
	labels := make([]int32, s.rows)
	if e.OneHot {
		for row := range labels {
			if labels[row] = int32(hotColumn(s.answers, row)); labels[row] < 0 {
				return nil, named(s.path, notOneHot(row))
			}
		}
		return labels, nil
	}
	column, byName := s.answers[0].AsText(), places(e.Classes)
	for row, code := range column.Codes {
		label, known := byName[column.Words[code]]
		if !known {
			return nil, fmt.Errorf("%s: row %d, column %q: the class %.40q "+
				"is not among those that the network learns: %s",
				s.path, row+1, column.Name, column.Words[code], listed(e.Classes))
		}
		labels[row] = label
	}
	return labels, nil
}

// checkAnswers holds validation arrays, or data for a start's weights, to the form that the encoding was made for.
func (e *encoding) checkAnswers(s *source) error {
	want := 1
	switch {
	case e.OneHot:
		want = len(e.Classes)
	case e.Classes == nil && e.Targets == nil: // they are yet to be fitted to this source
		return nil
	case e.Classes == nil:
		want = len(e.Targets)
	}
	if len(s.answers) != want {
		return fmt.Errorf("y has %d values for each example, want %d as in training", len(s.answers), want)
	}
	if s.answers[0].IsText() && (e.OneHot || e.Classes == nil) {
		return errors.New("y holds strings, want numbers as in training")
	}
	return nil
}

func places(names []string) map[string]int32 {
	byName := make(map[string]int32, len(names))
	for i, name := range names {
		byName[name] = int32(i)
	}
	return byName
}
