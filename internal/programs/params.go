package programs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"msnsweep/param"
)

const (
	scalarAllowed = "a finite number, a string, true or false"
	// paramPrefix sets a user's parameter apart from a key of ours that has its name.
	paramPrefix = "params."
)

// userParams are the table params: parameters that only the user's program understands.
type userParams struct {
	// written holds the values, or lists of them, by their keys in a run's identity.
	written map[string]any
	// wholeAsInt makes 1.0 the same as 1.
	wholeAsInt bool
}

func readParams(table map[string]any, ourKeys []string) (p userParams, err error) {
	params, ok := table["params"].(map[string]any)
	if !ok && table["params"] != nil {
		return p, refuse("params", table["params"], "a table such as { load = [1.0, 2.5] }")
	}
	p.written = map[string]any{}
	for name, value := range params {
		if slices.Contains(ourKeys, name) || strings.HasPrefix(name, paramPrefix) {
			name = paramPrefix + name
		}
		p.written[name] = value
	}
	return p, nil
}

// specs have no defaults, so labels always show them.
func (p userParams) specs() (specs param.Specs) {
	const allowed = scalarAllowed + ", or a list or table of such"
	for _, key := range slices.Sorted(maps.Keys(p.written)) {
		specs = append(specs, param.Spec{
			Name: key, Help: "passed to the program", Allowed: allowed,
			Parse: func(value any) (any, error) {
				if parsed, ok := p.parse(value); ok {
					return parsed, nil
				}
				return nil, refuse(key, value, allowed)
			},
		})
	}
	return specs
}

// A float is a number that was not written as a whole one. It stays so in JSON: to Python, 1.0 is not 1.
type float float64

func (x float) MarshalJSON() ([]byte, error) {
	text, err := json.Marshal(float64(x))
	if !bytes.ContainsAny(text, ".e") {
		text = append(text, ".0"...)
	}
	return text, err
}

// A compound is a list or a table as JSON, so that values can be compared.
type compound string

func (p userParams) parse(value any) (parsed any, ok bool) {
	var parts any
	switch written := value.(type) {
	case []any:
		list := make([]any, len(written))
		for i, item := range written {
			if item, ok = p.parse(item); !ok {
				return nil, false
			}
			list[i] = unpacked(item)
		}
		parts = list
	case map[string]any:
		table := map[string]any{}
		for key, item := range written {
			if item, ok = p.parse(item); !ok {
				return nil, false
			}
			table[key] = unpacked(item)
		}
		parts = table
	default:
		parsed, ok = scalar(value)
		x, isFloat := parsed.(float64)
		switch {
		case isFloat && p.wholeAsInt:
			return wholeAsInt(x), ok
		case isFloat:
			return float(x), ok
		}
		return parsed, ok
	}
	text, err := json.Marshal(parts)
	return compound(text), err == nil
}

func unpacked(value any) any {
	if text, ok := value.(compound); ok {
		return json.RawMessage(text)
	}
	return value
}

// encode gives one run's parameters as the program gets them.
func (p userParams) encode(values param.Values) json.RawMessage {
	params := map[string]any{}
	for key := range p.written {
		params[strings.TrimPrefix(key, paramPrefix)] = unpacked(values[key])
	}
	text, err := json.Marshal(params)
	if err != nil {
		panic(fmt.Sprintf("programs: parsed parameters have no JSON form: %v", err))
	}
	return text
}

// scalar returns a string, a boolean, an int or a finite float64.
func scalar(value any) (any, bool) {
	switch v := value.(type) {
	case bool, string, int:
		return v, true
	case int64:
		return int(v), true
	}
	if x, ok := finite(value); ok {
		return x, true
	}
	return nil, false
}

func wholeAsInt(x float64) any {
	if x == math.Trunc(x) && math.Abs(x) <= 1<<53 {
		return int(x)
	}
	return x
}
