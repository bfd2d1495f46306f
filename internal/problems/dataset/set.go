package dataset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"msnsweep/internal/compute"
	"msnsweep/internal/data"
	"msnsweep/internal/words"
)

// A set is the examples that some settings make of their files. Runs share it, and none may change it.
type set struct {
	training, validation compute.Examples
	encoding             *encoding
	encodingJSON         string
	// trainingRows has the row of each training example, among the fileRows of train.
	trainingRows              []int32
	fileRows, validationCount int
	// holdout is the share of those that was held out, and heldOut their rowMask. Both are zero if none was.
	holdout float64
	heldOut string
	// leftOut names the columns that are no inputs, although the user has not said so.
	leftOut      []string
	digests      map[string]string
	readingBytes int64
}

// A loader makes one set.
type loader struct {
	settings
	*set
	train *source
	// inherited is the encoding of the start's weights, or nil.
	inherited *encoding
}

func load(s settings) (*set, error) {
	made, err := (&loader{settings: s, set: &set{}}).load()
	if err == nil && made.readingBytes > keptBytes {
		debug.FreeOSMemory() // or the runs' memory would come on top of the reader's garbage
	}
	return made, err
}

func (l *loader) load() (*set, error) {
	if l.inheritedJSON != "" {
		l.inherited = &encoding{}
		if err := l.inherited.decode(l.inheritedJSON); err != nil {
			return nil, fmt.Errorf("start: its metadata %q is damaged: %w", encodingKey, err)
		}
	}
	delivered, err := read(l.trainPath, l.trainOptions())
	if err != nil {
		return nil, err
	}
	if delivered.train == nil || data.IsIDXTest(l.trainPath) {
		delivered = delivered.alone(delivered.test)
	}
	l.train = delivered.train
	l.digests, l.readingBytes = map[string]string{"train": delivered.digest}, delivered.bytes
	l.fileRows = l.train.rows
	if err := l.findAnswers(); err != nil {
		return nil, err
	}
	if err := l.chooseTask(); err != nil {
		return nil, named(l.train.path, err)
	}
	labels, err := l.encoding.labels(l.train)
	if err != nil {
		return nil, err
	}

	validation, validationRows := delivered.test, []int32(nil)
	l.trainingRows = allRows(l.train.rows)
	if l.validationPath == "" && (validation == nil || l.share > 0 || l.split > 0) {
		if l.train.rows < 2 {
			return nil, named(l.train.path,
				errors.New("it has one example, so none can be held out; name validation data"))
		}
		l.holdout = cmp.Or(l.share, defaultHoldout)
		l.trainingRows, validationRows = holdOut(l.train.rows, labels, l.holdout, l.split)
		if len(validationRows) == 0 {
			return nil, named(l.train.path,
				errors.New("its classes have too few examples to hold one out; name validation data"))
		}
		validation, l.heldOut = l.train, rowMask(validationRows, l.train.rows)
	}
	if err := l.fitEncoding(); err != nil {
		return nil, named(l.train.path, err)
	}
	if err := l.checkSpellings(l.train); err != nil {
		return nil, err
	}
	if l.validationPath != "" {
		if validation, err = l.readValidation(); err != nil {
			return nil, err
		}
	}
	if validationRows == nil {
		validationRows = allRows(validation.rows)
	}
	l.validationCount = len(validationRows)
	return l.set, l.encodeParts(validation, validationRows)
}

// alone is the delivery of one part. Where there were two, its digest differs from that of the whole.
func (d delivery) alone(part *source) delivery {
	if d.train != nil && d.test != nil {
		d.digest = data.Digest([]byte(d.digest))
	}
	d.train, d.test = cmp.Or(part, d.train, d.test), nil
	return d
}

func (l *loader) encodeParts(validation *source, validationRows []int32) error {
	examples := len(l.trainingRows) + len(validationRows)
	if size := l.encoding.shape().Size(); examples*size > data.MaxValues {
		return fmt.Errorf("%s: %d examples of %d inputs are over the limit of %d values; "+
			"each category of a column is an input", l.train.path, examples, size, data.MaxValues)
	}
	text, err := json.Marshal(l.encoding)
	if err != nil {
		return err
	}
	l.encodingJSON = string(text)
	if l.training, err = l.encoding.encode(l.train, l.trainingRows); err != nil {
		return err
	}
	l.validation, err = l.encoding.encode(validation, validationRows)
	return err
}

func (l *loader) csvOptions() data.TableOptions {
	options := data.TableOptions{Kinds: map[string]data.Kind{}, Header: ifGiven(l.header)}
	if l.decimal != auto {
		options.DecimalComma = new(l.decimal == ",")
	}
	return options
}

func (l *loader) trainOptions() data.TableOptions {
	if l.inherited != nil && l.inherited.Columns != nil {
		return l.optionsFor(l.inherited)
	}
	options := l.csvOptions()
	for _, name := range splitNames(l.categorical) {
		options.Kinds[name] = data.Categories
	}
	for _, name := range splitNames(l.ignore) {
		options.Kinds[name] = data.Skipped
	}
	return options
}

// optionsFor reads the columns that an encoding needs, as what it needs them, and no others.
func (l *loader) optionsFor(e *encoding) data.TableOptions {
	options := l.csvOptions()
	options.Others = data.Skipped
	kindOf := func(categories []string) data.Kind {
		switch {
		case categories == nil:
			return data.Numbers
		case slices.ContainsFunc(categories, data.IsMissing):
			return data.Categories
		}
		return data.Text
	}
	for _, column := range e.Columns {
		options.Kinds[column.Name] = kindOf(column.Categories)
	}
	for _, name := range e.Predicted {
		options.Kinds[name] = data.Numbers
		if e.TextLabels {
			options.Kinds[name] = kindOf(e.Classes)
		}
	}
	for _, name := range splitNames(l.categorical) {
		if options.Kinds[name] == data.Text {
			options.Kinds[name] = data.Categories
		}
	}
	return options
}

func (l *loader) readValidation() (*source, error) {
	options := l.optionsFor(l.encoding)
	if l.train.table != nil {
		options.Header = &l.train.table.HasHeader
	}
	delivered, err := read(l.validationPath, options)
	if err != nil {
		return nil, err
	}
	if data.IsIDXTraining(l.validationPath) {
		delivered = delivered.alone(delivered.train)
	}
	l.digests["validation"] = delivered.digest
	l.readingBytes += delivered.bytes
	validation := cmp.Or(delivered.test, delivered.train)
	switch table := validation.table; {
	case (table == nil) != (l.train.table == nil):
		return nil, errors.New("train and validation must both be tables, or both arrays")
	case table == nil:
		return validation, nil
	case !l.train.table.HasHeader && len(table.Names) != len(l.train.table.Names):
		return nil, fmt.Errorf("%s has %d columns and %s has %d; without a header they are matched by place",
			validation.path, len(table.Names), l.train.path, len(l.train.table.Names))
	}
	if err := l.checkSpellings(validation); err != nil {
		return nil, err
	}
	return validation, validation.setAnswers(l.encoding.Predicted)
}

// findAnswers checks the columns that the user has named, and finds those to predict.
func (l *loader) findAnswers() error {
	table := l.train.table
	if l.inherited != nil && (l.inherited.Columns == nil) != (table == nil) {
		return errors.New("the weights of start and the data of train must both be of a table, or both of arrays")
	}
	if table == nil {
		if l.column+l.ignore+l.categorical != "" {
			return fmt.Errorf("column, ignore and categorical are for tables, and %s holds arrays", l.trainPath)
		}
		return nil
	}
	for _, name := range splitNames(l.ignore) {
		if !slices.Contains(table.Names, name) {
			return l.train.noColumn(name, "to ignore")
		}
	}
	for _, name := range splitNames(l.categorical) {
		if !slices.Contains(table.Names, name) {
			return l.train.noColumn(name, "to take as categorical")
		}
	}
	names := splitNames(l.column)
	switch {
	case l.inherited != nil && names != nil && !slices.Equal(names, l.inherited.Predicted):
		return fmt.Errorf("column is %s, but the weights of start predict %s",
			listed(names), listed(l.inherited.Predicted))
	case l.inherited != nil:
		names = l.inherited.Predicted
	case names == nil && len(table.Columns) > 0:
		names = []string{table.Columns[len(table.Columns)-1].Name}
	case names == nil:
		return fmt.Errorf("%s: all its columns are ignored", l.trainPath)
	}
	for i, name := range names {
		if slices.Contains(names[:i], name) || slices.Contains(splitNames(l.ignore), name) {
			return fmt.Errorf("column %q is listed twice, under column or ignore", name)
		}
	}
	return l.train.setAnswers(names)
}

func (s *source) setAnswers(names []string) error {
	for _, name := range names {
		column, err := s.column(name, "to predict")
		if err != nil {
			return err
		}
		s.answers = append(s.answers, column)
	}
	return nil
}

// summary tells the user what has been made of the data.
func (j *job) summary(name string) string {
	e := j.encoding
	inputs := "inputs of " + e.shape().String()
	if shape := e.shape(); shape.Size() == shape.Channels {
		inputs = words.Count(shape.Size(), "input")
	}
	parts := []string{fmt.Sprintf("%d examples for training and %d for validation",
		len(j.trainingRows), j.validationCount)}
	what := "y"
	if e.Predicted != nil {
		what = listed(e.Predicted)
	}
	switch {
	case e.Classes != nil:
		parts = append(parts, fmt.Sprintf("%s, %d classes of %s", inputs, len(e.Classes), what))
	case len(e.Targets) == 1 && e.Targets[0].Scale != 1:
		variance := e.Targets[0].Scale * e.Targets[0].Scale
		parts = append(parts, fmt.Sprintf("%s, regression of %s, whose variance of %.4g is a loss of 1",
			inputs, what, variance))
	default:
		parts = append(parts, fmt.Sprintf("%s, regression of %s", inputs, what))
	}
	parts = append(parts, fmt.Sprintf("%s in %q", words.Count(j.net.Parameters, "weight"), j.net))
	if len(j.leftOut) > 0 {
		parts = append(parts, "left out as row labels: "+listed(j.leftOut))
	}
	return name + ": " + strings.Join(parts, "; ")
}
