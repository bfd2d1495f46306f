// Package grid finds the axes of a sweep's grid again, from the settings in its results.
package grid

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/results/study"
	"msnsweep/param"
)

// The settings that many algorithms or problems have.
const (
	Dim            = "dim"
	Tolerance      = "tolerance"
	Population     = "population"
	MaxSteps       = "max_steps"
	MaxEvaluations = "max_evaluations"
	revision       = "revision"
)

// A Variant is an algorithm or a problem at one point of its grid.
type Variant struct {
	Name, Label string
	// Settings are written as in labels.
	Settings map[string]string
}

// Problem describes the problem of a cell.
func Problem(c *study.Cell) Variant {
	v := newVariant(c.Problem, c.ProblemLabel, c.ProblemParams)
	_, v.Settings[revision], _ = strings.Cut(c.Revision, ".")
	v.Settings[revision], _, _ = strings.Cut(v.Settings[revision], "+") // what follows depends on the algorithm
	v.Settings[Tolerance] = fmt.Sprint(c.Tolerance)
	return v
}

// Algorithm describes the algorithm of some cells. A size that differs among them is given by its rule.
func Algorithm(cells []*study.Cell) Variant {
	first := cells[0]
	v := newVariant(first.Algorithm, first.AlgorithmLabel, first.AlgorithmParams)
	v.Settings[revision], _, _ = strings.Cut(first.Revision, ".")
	v.Settings["precision"] = first.Precision
	for key, of := range map[string]func(*study.Cell) int64{
		Population:     func(c *study.Cell) int64 { return c.Population },
		MaxSteps:       func(c *study.Cell) int64 { return c.MaxSteps },
		MaxEvaluations: func(c *study.Cell) int64 { return c.MaxEvaluations },
	} {
		v.Settings[key] = fmt.Sprint(of(first))
		if slices.ContainsFunc(cells, func(c *study.Cell) bool { return of(c) != of(first) }) {
			v.Settings[key] = cmp.Or(v.inLabel(key), "by problem")
		}
	}
	return v
}

func newVariant(name, label, params string) Variant {
	v := Variant{Name: study.Printable(name), Label: label, Settings: map[string]string{}}
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(params), &fields) != nil {
		v.Settings["params"] = params
	}
	for key, raw := range fields {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = strings.TrimSuffix(string(raw), ".0")
		}
		v.Settings[study.Printable(key)] = study.Printable(text)
	}
	return v
}

// inLabel is the value that the label gives a setting, or empty.
func (v Variant) inLabel(key string) string {
	_, rest, _ := strings.Cut(v.Label, " "+key+"=")
	value, _, _ := strings.Cut(rest, " ")
	return value
}

// A setting in a label runs up to the next, as its value may be a list.
var settingInLabel = regexp.MustCompile(` [^\s=]+=`)

// LabelWithout takes some settings out of a label.
func LabelWithout(label string, keys ...string) string {
	end := len(label)
	for _, at := range slices.Backward(settingInLabel.FindAllStringIndex(label, -1)) {
		if slices.Contains(keys, label[at[0]+1:at[1]-1]) {
			label = label[:at[0]] + label[end:]
		}
		end = at[0]
	}
	return label
}

// Families gathers the items that differ in nothing but some settings, in the order of their first members.
func Families[T any](items []T, variant func(T) Variant, keys ...string) [][]T {
	return GroupBy(items, func(item T) string {
		v := variant(item)
		rest := maps.Clone(v.Settings)
		for _, key := range keys {
			delete(rest, key)
		}
		return fmt.Sprintf("%q %q", v.Name, rest)
	})
}

// GroupBy gathers the items with the same key, in the order of their first members.
func GroupBy[T any](items []T, key func(T) string) (groups [][]T) {
	places := map[string]int{}
	for _, item := range items {
		place, seen := places[key(item)]
		if !seen {
			place = len(groups)
			places[key(item)] = place
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], item)
	}
	return groups
}

// Values are those that a setting takes, each once: numbers in ascending order, and then the others.
func Values(variants []Variant, key string) []string {
	seen := map[string]bool{}
	for _, v := range variants {
		if value, has := v.Settings[key]; has {
			seen[value] = true
		}
	}
	return slices.SortedFunc(maps.Keys(seen), func(a, b string) int {
		x, notX := strconv.ParseFloat(a, 64)
		y, notY := strconv.ParseFloat(b, 64)
		switch {
		case notX == nil && notY == nil:
			return cmp.Or(cmp.Compare(x, y), strings.Compare(a, b))
		case notX == nil:
			return -1
		case notY == nil:
			return 1
		}
		return param.CompareNatural(a, b)
	})
}

// Varying are the settings that take several values among variants of one name, those with the most first.
func Varying(variants []Variant) []string {
	counts := map[string]int{}
	for _, namesakes := range GroupBy(variants, func(v Variant) string { return v.Name }) {
		keys := map[string]bool{}
		for _, v := range namesakes {
			for key := range v.Settings {
				keys[key] = true
			}
		}
		for key := range keys {
			if count := len(Values(namesakes, key)); count > 1 {
				counts[key] = max(counts[key], count)
			}
		}
	}
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a, b))
	})
}

// untuned are the settings that say which problem it is, how long runs go on or what code they are of.
var untuned = []string{Dim, "instance", Tolerance, MaxSteps, MaxEvaluations, revision, "files", "command", "variables"}

// Axes are those of the Varying settings that a grid was laid over: labels name them, and some variants
// differ in nothing else.
func Axes(variants []Variant) []string {
	return slices.DeleteFunc(Varying(variants), func(key string) bool {
		labelled := slices.ContainsFunc(variants, func(v Variant) bool { return v.inLabel(key) != "" })
		if !labelled || slices.Contains(untuned, key) {
			return true
		}
		families := Families(variants, func(v Variant) Variant { return v }, key)
		return !slices.ContainsFunc(families, func(family []Variant) bool { return len(Values(family, key)) > 1 })
	})
}
