package dataset

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/compute"
	"msnsweep/internal/data"
	"msnsweep/internal/problems/supervised"
	"msnsweep/param"
)

// auto is the value of a parameter that the data settles.
const auto = "auto"

// The values of `task`.
const (
	classify = "classify"
	regress  = "regress"
)

const (
	defaultHoldout = 0.2
	noTarget       = "none"
)

// A parameter that is not given stays out of identities, which hold what it has come to instead.
var specs = slices.Concat(param.Specs{
	param.Path("train", "the training data: CSV, Parquet, .npz with arrays x and y, or a folder of IDX files"),
	validationSpec(),
	optional(param.Float("holdout", 0, 0.001, 0.9,
		"the share of train that is held out for validation; auto is a fifth"),
		auto),
	param.Int("split", 0, 0, math.MaxInt32, "picks the rows that are held out, whatever the seed").AsBefore(0),
	namesSpec("column", "what to predict in a table, by default its last column"),
	param.Choice("task", []string{auto, classify, regress}, "needed only where the column leaves it open"),
	{
		Name: "network", Help: "the network whose weights are searched; auto is a small one that fits the data",
		Default: auto, Allowed: `a list of layers such as ["dense 32", "tanh", "dense 3"]`,
		Parse:      func(value any) (any, error) { return supervised.LayerText(value) },
		IsOneValue: supervised.IsLayerList,
	},
	optional(param.Float("target", 0, 0, 1e30, "the training loss that solves a run"), noTarget),
	optional(param.Int("examples", 0, 1, data.MaxRows, "how many training examples the seed picks"), "all"),
	namesSpec("ignore", "columns to leave out"),
	namesSpec("categorical", "columns to take as categories, whatever they hold"),
	optional(param.Bool("standardize", false, "give numbers mean 0 and deviation 1; auto does so in tables"), auto),
	param.Spec{
		Name: "shape", Help: "the shape that the network sees an example in", Default: auto,
		Allowed: shapeAllowed, Parse: parseShape, IsOneValue: isNumberList,
	}.AsBefore(auto),
	param.Choice("channels", []string{auto, "first", "last"}, "where images or signals have them").AsBefore(auto),
	optional(param.Bool("header", false, "whether a CSV file names its columns"), auto),
	param.Choice("decimal", []string{auto, ".", ","}, "a CSV file's decimal mark").AsBefore(auto),
}, supervised.StartSpecs)

// optional makes a word the default of a spec.
func optional(spec param.Spec, word string) param.Spec {
	spec.Default = word
	return spec.Or(word).AsBefore(word)
}

func validationSpec() param.Spec {
	spec := param.Path("validation", "data that only judges the weights; by default train's own test set, or held out")
	parse := spec.Parse
	spec.Parse = func(value any) (any, error) {
		if share, isNumber := param.Number(value); isNumber {
			return nil, fmt.Errorf("validation names a file; to hold out a share of train, write holdout = %v", share)
		}
		return parse(value)
	}
	return spec
}

// namesSpec declares one or several names of columns. Its value is a line of CSV.
func namesSpec(name, help string) param.Spec {
	const allowed = "a column's name, or a list of names"
	parse := func(value any) (any, error) {
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		var names []string
		for _, item := range items {
			switch item.(type) {
			case string, int64: // a file without a header has its columns numbered
				names = append(names, strings.TrimSpace(fmt.Sprint(item)))
			default:
				return nil, fmt.Errorf("%s has %s, want %s", name, param.Format(item), allowed)
			}
		}
		return joinNames(names), nil
	}
	isOneValue := func(list []any) bool {
		_, isNested := list[0].([]any)
		return !isNested
	}
	spec := param.Spec{Name: name, Help: help, Allowed: allowed, Default: "", Parse: parse, IsOneValue: isOneValue}
	return spec.AsBefore("")
}

func joinNames(names []string) string {
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{names}) // a Builder cannot fail
	return strings.TrimSuffix(line.String(), "\n")
}

func splitNames(line string) []string {
	names, _ := csv.NewReader(strings.NewReader(line)).Read() // it is empty, or what joinNames wrote
	return names
}

const shapeAllowed = "[channels, height, width], [height, width] or [values]"

var shapeText = regexp.MustCompile(`^[1-9]\d{0,7}(x[1-9]\d{0,7}){0,2}$`)

func isNumberList(list []any) bool {
	_, isNumber := param.Number(list[0])
	return isNumber
}

func parseShape(value any) (any, error) {
	text := param.Fold(fmt.Sprint(value))
	text = strings.ReplaceAll(strings.Trim(text, "[]"), " ", "x")
	if text != auto && !shapeText.MatchString(text) {
		return nil, fmt.Errorf("shape is %s, want %s", param.Format(value), shapeAllowed)
	}
	return text, nil
}

// shapeOf reads what parseShape has returned.
func shapeOf(text string) compute.Shape {
	var sizes []int
	for size := range strings.SplitSeq(text, "x") {
		number, _ := strconv.Atoi(size)
		sizes = append(sizes, number)
	}
	switch {
	case len(sizes) == 1:
		return compute.Shape{Channels: sizes[0], Height: 1, Width: 1}
	case len(sizes) == 2:
		return compute.Shape{Channels: 1, Height: sizes[0], Width: sizes[1]}
	}
	return compute.Shape{Channels: sizes[0], Height: sizes[1], Width: sizes[2]}
}

// settings are all that decides what examples are made of the files. They are comparable, to key the cache.
type settings struct {
	trainPath, validationPath string
	// share is holdout if that was given, and else 0.
	share                        float64
	split                        int
	column, ignore, categorical  string
	task, shape, channels        string
	standardize, header, decimal any
	// outputs is how many the user's network has, or 0 if the data is to say.
	outputs int
	// inheritedJSON is the encoding that the start's weights were trained with, or empty.
	inheritedJSON string
}

func settingsOf(params param.Values) (settings, error) {
	s := settings{
		trainPath: params.Text("train"), validationPath: params.Text("validation"), split: params.Int("split"),
		column: params.Text("column"), ignore: params.Text("ignore"), categorical: params.Text("categorical"),
		task: params.Text("task"), shape: params.Text("shape"), channels: params.Text("channels"),
		standardize: params["standardize"], header: params["header"], decimal: params["decimal"],
	}
	s.share, _ = params["holdout"].(float64)
	switch {
	case s.trainPath == "":
		return s, errNoTrain
	case s.validationPath != "" && (s.share > 0 || s.split > 0):
		return s, errors.New("holdout and split take rows from train, and so cannot go with validation")
	}
	return s, nil
}

var errNoTrain = errors.New(`it needs data; add a line such as train = "train.csv"`)

// ifGiven is the value of an optional switch, or nil.
func ifGiven(value any) *bool {
	if on, given := value.(bool); given {
		return &on
	}
	return nil
}
