package search

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A variableTable is a Variable in a sweep file's terms.
type variableTable struct {
	Name    string    `json:"name,omitempty"`
	Range   []float64 `json:"range,omitempty"`
	Integer bool      `json:"integer,omitempty"`
	Log     bool      `json:"log,omitempty"`
	Choices []scalar  `json:"choices,omitempty"`
	Value   *scalar   `json:"value,omitempty"`
	Start   *scalar   `json:"start,omitempty"`
}

// A scalar is a string, a boolean, an int or a float64, and keeps its type in JSON: 1.0 is not 1.
type scalar struct{ value any }

func (s scalar) MarshalJSON() ([]byte, error) {
	text, err := json.Marshal(s.value)
	if _, isFloat := s.value.(float64); isFloat && !bytes.ContainsAny(text, ".e") {
		text = append(text, ".0"...)
	}
	return text, err
}

func (s *scalar) UnmarshalJSON(text []byte) error {
	var whole int
	if json.Unmarshal(text, &whole) == nil {
		s.value = whole
		return nil
	}
	if strings.ContainsRune("[{", rune(text[0])) {
		return fmt.Errorf("%s is no string, number or boolean", text)
	}
	return json.Unmarshal(text, &s.value)
}

// MarshalJSON writes the variables as a list of tables like those of a sweep file. Runs' identities hold this text.
func (vs Variables) MarshalJSON() ([]byte, error) {
	tables := make([]variableTable, len(vs))
	for i := range vs {
		tables[i] = vs[i].table()
	}
	return json.Marshal(tables)
}

func (v *Variable) table() variableTable {
	t := variableTable{Name: v.Name}
	if v.Fixed() {
		t.Value = &scalar{v.Typed(v.Lower)}
		return t
	}
	if v.Start != nil {
		t.Start = &scalar{v.Typed(*v.Start)}
	}
	if v.Choices == nil {
		t.Range, t.Integer, t.Log = []float64{v.Lower, v.Upper}, v.Integer, v.Log
	}
	for _, choice := range v.Choices {
		t.Choices = append(t.Choices, scalar{choice})
	}
	return t
}

// UnmarshalJSON reads what MarshalJSON wrote, or a string that holds it, as a row's problem_params does.
func (vs *Variables) UnmarshalJSON(text []byte) error {
	var inner string
	if json.Unmarshal(text, &inner) == nil && inner != "" {
		text = []byte(inner)
	}
	var tables []variableTable
	if err := json.Unmarshal(text, &tables); err != nil {
		return err
	}
	*vs = nil
	for _, t := range tables {
		v, err := t.variable()
		if err != nil {
			return err
		}
		*vs = append(*vs, v)
	}
	return nil
}

func (t *variableTable) variable() (Variable, error) {
	v := Variable{Name: t.Name, Integer: t.Integer, Log: t.Log}
	switch {
	case t.Value != nil:
		return FixedVariable(t.Name, t.Value.value), nil
	case len(t.Range) == 2:
		v.Lower, v.Upper = t.Range[0], t.Range[1]
	case len(t.Choices) > 0:
		for _, choice := range t.Choices {
			v.Choices = append(v.Choices, choice.value)
		}
		v.Upper = float64(len(v.Choices) - 1)
	default:
		return v, fmt.Errorf("variable %q has no range, choices or value", t.Name)
	}
	if t.Start != nil {
		start, ok := v.Untyped(t.Start.value)
		if !ok {
			return v, fmt.Errorf("variable %q cannot start at %v", t.Name, t.Start.value)
		}
		v.Start = &start
	}
	return v, nil
}

// FixedVariable returns the variable that always has this string, boolean, int or float64.
func FixedVariable(name string, value any) Variable {
	switch x := value.(type) {
	case float64:
		return Variable{Name: name, Lower: x, Upper: x}
	case int:
		return Variable{Name: name, Lower: float64(x), Upper: float64(x), Integer: true}
	}
	return Variable{Name: name, Choices: []any{value}}
}

// Untyped is the inverse of Typed. It says whether the variable can have that value.
func (v *Variable) Untyped(typed any) (float64, bool) {
	if v.Choices != nil {
		i := slices.Index(v.Choices, typed)
		return float64(i), i >= 0
	}
	x, isNumber := typed.(float64)
	if whole, isInt := typed.(int); isInt {
		x, isNumber = float64(whole), true
	}
	return x, isNumber && v.Lower <= x && x <= v.Upper && (!v.Integer || x == float64(int(x)))
}
