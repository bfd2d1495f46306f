package search

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestVariablesKeepTheirTypesInJSON(t *testing.T) {
	variables := Variables{
		{Name: "rate", Lower: 1e-6, Upper: 1, Log: true, Start: new(1.0)},
		{Name: "ribs", Lower: 2, Upper: 12, Integer: true, Start: new(3.0)},
		{Name: "share", Upper: 3, Choices: []any{1, 1.0, "1", false}, Start: new(3.0)},
		FixedVariable("alloy", "steel"), FixedVariable("", 0.0), FixedVariable("layers", 0),
	}
	const want = `[{"name":"rate","range":[0.000001,1],"log":true,"start":1.0},` +
		`{"name":"ribs","range":[2,12],"integer":true,"start":3},` +
		`{"name":"share","choices":[1,1.0,"1",false],"start":false},` +
		`{"name":"alloy","value":"steel"},{"value":0.0},{"name":"layers","value":0}]`
	text, err := json.Marshal(variables)
	if err != nil || string(text) != want {
		t.Fatalf("got %s, %v, want %s", text, err, want)
	}
	quoted, _ := json.Marshal(want)
	for _, form := range [][]byte{text, quoted} {
		var read Variables
		if err := json.Unmarshal(form, &read); err != nil || !reflect.DeepEqual(read, variables) {
			t.Errorf("%s was read as %+v, %v", form, read, err)
		}
	}
	for _, damaged := range []string{`[{"name":"a"}]`, `[{"range":[0,1],"start":2}]`, `[{"choices":[[1]]}]`, `7`} {
		if err := json.Unmarshal([]byte(damaged), new(Variables)); err == nil {
			t.Errorf("%s was accepted", damaged)
		}
	}
}
