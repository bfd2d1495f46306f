package programs

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"msnsweep/problems"
)

// parsed returns a value as a sweep file would give it.
func parsed(t *testing.T, text string) any {
	t.Helper()
	var table map[string]any
	if err := toml.Unmarshal([]byte("value = "+text), &table); err != nil {
		t.Fatal(err)
	}
	return table["value"]
}

func objectiveOf(t *testing.T, changes map[string]any) *objective {
	t.Helper()
	o, err := readObjective(tableOf("", changes), &Files{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestMistakesNameTheirVariable(t *testing.T) {
	for keys, want := range map[string]string{
		`range = [4, 1]`:                              "empty",
		`range = [0, 1], log = true`:                  "positive",
		`range = [1, 4], start = 5`:                   "in its range, 1 to 4",
		`range = [1, 4], integer = true, start = 1.5`: "a whole number",
		`range = [0.5, 4], integer = true`:            "whole numbers",
		`range = [1, inf]`:                            "finite",
		`range = [-1e308, 1e308]`:                     "overflows",
		`range = [1, 4], integer = "yes"`:             "true or false",
		`range = [1, 4], choices = [1]`:               "exactly one",
		`rang = [1, 4]`:                               `nearest: "range"`,
		`choices = []`:                                "not empty",
		`choices = ["a", "a"]`:                        "repeated",
		`choices = ["a", "b"], start = "c"`:           "one of its choices",
		`choices = [1, 2], log = true`:                "only to a range",
		`choices = ["mild steel", "b"]`:               "one word",
		`choices = [1, "1"]`:                          "two of its choices",
		`value = nan`:                                 "finite",
		`value = 1 }, { name = "span", value = 2`:     "name is repeated",
	} {
		table := tableOf("", map[string]any{"bounds": nil, "variables": parsed(t, `[{ name = "span", `+keys+` }]`)})
		_, _, err := Objective("f", table, &Files{Dir: t.TempDir()})
		wantError(t, err, `variable "span"`, want)
	}
}

func TestKeysThatContradictEachOther(t *testing.T) {
	for keys, want := range map[string]string{
		`variables = [{ name = "a", range = [0, 1] }]`: "place of bounds",
		`bounds = [[1, 1]]`:                            "nothing to search",
		`function = "f.py:cost"`:                       "keep one",
		`python = "python3"`:                           "for a function",
		`vectorized = true`:                            "for a function",
		`optimum = 1, target = 0`:                      "better than the optimum",
		`params = 3`:                                   "a table",
	} {
		_, _, err := Objective("f", tableOf("", parsed(t, "{"+keys+"}").(map[string]any)), &Files{Dir: t.TempDir()})
		wantError(t, err, want)
	}
}

func TestACommandReadsADesignAsWords(t *testing.T) {
	o := objectiveOf(t, map[string]any{"bounds": nil, "send_seed": true, "variables": parsed(t, `[
		{ name = "rate", range = [1e-9, 1], log = true }, { name = "cells", range = [1, 1e9], integer = true },
		{ name = "alloy", choices = ["steel", 7075, true], start = 7075.0 }, { name = "g", value = 9.81 }]`)})
	if got := string(o.appendTrial(nil, row(1e-7, 3e8, 2, 9.81), 42)); got != "1e-07 300000000 true 9.81 42\n" {
		t.Errorf("got the line %q", got)
	}
	if got := string(objectiveOf(t, nil).appendTrial([]byte("1\n"), row(2, 0.5), 42)); got != "1\n2 0.5\n" {
		t.Errorf("got the lines %q", got)
	}
}

func TestEqualBoundsFixACoordinate(t *testing.T) {
	o := objectiveOf(t, map[string]any{"bounds": parsed(t, "[[-2, 2], [1, 1], [-2, 2]]")})
	specs, _ := o.specs()
	traits, _ := o.describe(specs.Defaults(false))
	width := o.launch(problems.Setup{Params: specs.Defaults(false)}).dim
	if design := o.variables.AppendDesign(nil, row(0.7, 0.5)); traits.Dim != 2 || width != 3 ||
		!slices.Equal(design, row(0.7, 1, 0.5)) {
		t.Errorf("%d of %d coordinates are searched, and a design is %v", traits.Dim, width, design)
	}
}

func TestNumbersAreReadAsProgramsSpellThem(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for word, want := range map[string]float64{
		"1.5D+02": 150, "-.5d-1": -0.05, "1.0Q0": 1, "0.1234-100": 0.1234e-100, "1.5+120": 1.5e120, "\ufeff2": 2,
		"NA": nan, "-nan": nan, "-nan(ind)": nan, "1.#QNAN0": nan, "-1.#IND": nan, "NaN": nan,
		"Inf": inf, "+Infinity": inf, "-1.#INF00": -inf, "∞": inf, "1e999": inf,
	} {
		if got, ok := parseNumber([]byte(word)); !ok || got != want && !(math.IsNaN(got) && math.IsNaN(want)) {
			t.Errorf("%q is read as %v, %v", word, got, ok)
		}
	}
	o := objectiveOf(t, nil)
	for line, want := range map[string]string{
		"np.float64(1.5)": "float(value)", "tensor([1.5])": "float(value)", "[1.5]": "float(value)", "[1] 1.5": "cat(",
		"1,5": "decimal point", "*****": "too wide", "ans = 1.5": "fprintf", "None": "nan", "10-100": "bare number",
		"2024-01-02": "stderr", "1 2": "constraints = 1",
	} {
		wantError(t, o.parseOutputs([]byte(line), row(0)), want)
	}
}

func TestConstraintsAreCounted(t *testing.T) {
	o, outputs := objectiveOf(t, map[string]any{"constraints": 2}), row(0, 0, 0)
	if err := o.parseOutputs([]byte("1\t-2  3D0"), outputs); err != nil || !slices.Equal(outputs, row(1, -2, 3)) {
		t.Errorf("got %v, %v", outputs, err)
	}
	if err := o.parseOutputs([]byte("nan"), outputs); err != nil || !math.IsNaN(outputs[2]) {
		t.Errorf("a failed design gives %v, %v", outputs, err)
	}
	for _, line := range []string{"1", "1 2", "1 2 3 4"} {
		err := o.parseOutputs([]byte(line), outputs)
		if _, isFinal := errors.AsType[finalError](err); !isFinal {
			t.Errorf("%q gives %v, which is not final", line, err)
		}
		wantError(t, err, "constraints = 2")
	}
}
