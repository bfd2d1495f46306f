package programs

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"msnsweep/param"
	"msnsweep/problems"
	"msnsweep/search"
)

// largestWhole keeps the halves between whole numbers exact in a float64.
const largestWhole = 1 << 51

var variableKeys = []string{"name", "range", "integer", "log", "choices", "value", "start"}

func readBounds(value any) ([][2]float64, error) {
	list, _ := value.([]any)
	if pair, err := readRange(value); err == nil {
		return nil, refuse("bounds", value, fmt.Sprintf("a list of pairs: write [[%v, %v]]", pair[0], pair[1]))
	}
	if len(list) == 0 || len(list) > problems.MaxDim {
		return nil, refuse("bounds", value, "pairs such as [[-5, 5], [0, 1]], or variables in its place")
	}
	bounds := make([][2]float64, len(list))
	for i, entry := range list {
		var err error
		if bounds[i], err = readRange(entry); err != nil {
			return nil, &KeyError{"bounds", fmt.Errorf("entry %d of bounds %w", i+1, err)}
		}
	}
	return bounds, nil
}

// readRange reads a pair of limits, which may be equal. Its error lacks a subject.
func readRange(value any) (limits [2]float64, err error) {
	pair, _ := value.([]any)
	ok := len(pair) == 2
	for i := 0; ok && i < 2; i++ {
		limits[i], ok = finite(pair[i])
	}
	switch {
	case !ok:
		return limits, fmt.Errorf("is %.200s, want a pair [lower, upper] of finite numbers", param.Format(value))
	case limits[0] > limits[1]:
		return limits, fmt.Errorf("is %v, which is empty; the lower limit comes first", pair)
	case math.IsInf(limits[1]-limits[0], 0):
		return limits, fmt.Errorf("is %v, whose width overflows a 64-bit float; "+
			"give limits of the size that the answer can have", pair)
	}
	return limits, nil
}

// unnamedVariables returns a variable for each pair of bounds if any pair is equal, and else none.
func unnamedVariables(bounds [][2]float64) (variables search.Variables) {
	if !slices.ContainsFunc(bounds, func(pair [2]float64) bool { return pair[0] == pair[1] }) {
		return nil
	}
	for _, pair := range bounds {
		variables = append(variables, search.Variable{Lower: pair[0], Upper: pair[1]})
	}
	return variables
}

// readVariables reads named variables. With asWords their choices must fit on a command's line.
func readVariables(value any, asWords bool) (search.Variables, error) {
	const example = `{ name = "span", range = [1, 4] }`
	list, _ := value.([]any)
	if len(list) == 0 {
		return nil, refuse("variables", value, "a list of tables such as ["+example+"]")
	}
	variables := make(search.Variables, len(list))
	taken := map[string]bool{}
	for i, entry := range list {
		written, _ := entry.(map[string]any)
		table := map[string]any{}
		for key, value := range written {
			table[param.Fold(key)] = value
		}
		name, _ := table["name"].(string)
		var err error
		switch {
		case strings.TrimSpace(name) == "":
			err = fmt.Errorf("variable %d has no name; want a table such as %s", i+1, example)
			return nil, &KeyError{"variables", err}
		case taken[name]:
			err = errors.New("the name is repeated")
		case len(table) < len(written):
			err = errors.New("a key is written in two letter cases; keep one")
		default:
			variables[i], err = readVariable(name, table)
		}
		if err == nil && asWords {
			err = checkWords(variables[i].Choices)
		}
		if err != nil {
			return nil, &KeyError{"variables", fmt.Errorf("variable %q: %v", name, err)}
		}
		taken[name] = true
	}
	return variables, nil
}

func readVariable(name string, table map[string]any) (v search.Variable, err error) {
	kinds := 0
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if !slices.Contains(variableKeys, key) {
			return v, param.Unknown("key", key, variableKeys)
		}
		if key == "range" || key == "choices" || key == "value" {
			kinds++
		}
	}
	switch {
	case kinds != 1:
		err = errors.New("give it exactly one of range, choices and value")
	case table["range"] != nil:
		v, err = readRangeVariable(table)
	case table["integer"] == true || table["log"] == true:
		err = errors.New("integer and log apply only to a range")
	case table["choices"] != nil:
		v, err = readChoices(table["choices"])
	default:
		value, ok := scalar(table["value"])
		if whole, isInt := value.(int); !ok || isInt && max(whole, -whole) > largestWhole {
			return v, refuse("value", table["value"], scalarAllowed+"; write a very long whole number in quotes")
		}
		v = search.FixedVariable(name, value)
	}
	v.Name = name
	if err == nil && table["start"] != nil {
		v.Start, err = readStart(&v, table["start"])
	}
	return v, err
}

func readRangeVariable(table map[string]any) (v search.Variable, err error) {
	limits, err := readRange(table["range"])
	if err != nil {
		return v, fmt.Errorf("its range %w", err)
	}
	v.Lower, v.Upper = limits[0], limits[1]
	if v.Integer, err = optional[bool](table, param.Bool("integer", false, "")); err != nil {
		return v, err
	}
	if v.Log, err = optional[bool](table, param.Bool("log", false, "")); err != nil {
		return v, err
	}
	isWhole := func(x float64) bool { return x == math.Trunc(x) && math.Abs(x) <= largestWhole }
	switch lower, upper := v.Limits(); {
	case v.Integer && (!isWhole(v.Lower) || !isWhole(v.Upper)):
		err = fmt.Errorf("its range is %v, but integer needs whole numbers up to %d", table["range"], largestWhole)
	case v.Log && v.Lower <= 0:
		err = fmt.Errorf("its range is %v, but log needs positive limits", table["range"])
	case !v.Fixed() && lower == upper:
		err = fmt.Errorf("its range is %v, too narrow for log", table["range"])
	}
	return v, err
}

func readChoices(value any) (v search.Variable, err error) {
	list, _ := value.([]any)
	if len(list) == 0 {
		return v, refuse("choices", value, `a list that is not empty, such as ["steel", "7075"]`)
	}
	taken := map[any]bool{}
	for _, entry := range list {
		choice, ok := scalar(entry)
		switch {
		case !ok:
			return v, refuse("a choice", entry, scalarAllowed)
		case taken[choice]:
			return v, fmt.Errorf("the choice %s is repeated", param.Format(choice))
		}
		taken[choice] = true
		v.Choices = append(v.Choices, choice)
	}
	v.Upper = float64(len(list) - 1)
	return v, nil
}

func readStart(v *search.Variable, written any) (*float64, error) {
	typed, _ := scalar(written)
	// A start of 1 also names the choice 1.0, and the other way round.
	spellings := []any{typed}
	if x, isNumber := param.Number(typed); isNumber {
		spellings = append(spellings, x, wholeAsInt(x))
	}
	for _, spelling := range spellings {
		if start, ok := v.Untyped(spelling); ok {
			return &start, nil
		}
	}
	switch {
	case v.Choices != nil:
		return nil, refuse("start", written, fmt.Sprintf("one of its choices, %.200s", fmt.Sprint(v.Choices)))
	case v.Integer:
		return nil, refuse("start", written, fmt.Sprintf("a whole number in its range, %.0f to %.0f", v.Lower, v.Upper))
	}
	return nil, refuse("start", written, fmt.Sprintf("a number in its range, %v to %v", v.Lower, v.Upper))
}

// checkWords makes sure that a command can tell the choices apart, and each from the next variable.
func checkWords(choices []any) error {
	taken := map[string]bool{}
	for _, choice := range choices {
		word := fmt.Sprint(choice)
		switch {
		case word == "" || strings.ContainsFunc(word, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }):
			return fmt.Errorf("a command reads each choice as one word, which %q is not; "+
				"write it without spaces, or use a function", word)
		case taken[word]:
			return fmt.Errorf("a command would read two of its choices as %s", word)
		}
		taken[word] = true
	}
	return nil
}
