package sweep

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"msnsweep/param"
)

// An axis is the checked values of one key.
type axis struct {
	name   string
	values []any
	// quiet keeps a setting that the whole sweep shares out of labels.
	quiet bool
}

func parseAxis(spec param.Spec, value any) (axis, error) {
	items, isList := value.([]any)
	if isList && len(items) == 0 {
		return axis{}, fmt.Errorf("%s is an empty list, so the grid is empty; want %s, or a list of such", spec.Name,
			spec.Allowed)
	}
	if !isList || spec.IsOneValue != nil && spec.IsOneValue(items) {
		items = []any{value}
	}
	a := axis{name: spec.Name, values: make([]any, len(items))}
	for i, item := range items {
		var err error
		if a.values[i], err = spec.Parse(item); err != nil {
			return axis{}, err
		}
	}
	return a, nil
}

func withoutAxis(axes []axis, name string) []axis {
	return slices.DeleteFunc(slices.Clone(axes), func(a axis) bool { return a.name == name })
}

// combinations counts the points of a grid, up to just over the limit on variants.
func combinations(axes []axis) int {
	count := 1
	for _, a := range axes {
		count = min(count*len(a.values), MaxVariants+1)
	}
	return count
}

// points yields every combination, the last axis fastest.
func points(axes []axis) iter.Seq[param.Values] {
	return func(yield func(param.Values) bool) {
		for n := range combinations(axes) {
			point := make(param.Values, len(axes))
			for _, a := range slices.Backward(axes) {
				point[a.name], n = a.values[n%len(a.values)], n/len(a.values)
			}
			if !yield(point) {
				return
			}
		}
	}
}

// label is the user's label plus the axes that vary under it, or else the name
// plus what differs from the defaults.
func label(name, custom string, axes []axis, point, defaults param.Values) string {
	words := []string{name}
	if custom != "" {
		words[0] = custom
	}
	for _, a := range axes {
		shown := !a.quiet && point[a.name] != defaults[a.name]
		if custom != "" {
			shown = len(a.values) > 1
		}
		if shown {
			words = append(words, fmt.Sprintf("%s=%v", a.name, point[a.name]))
		}
	}
	return strings.Join(words, " ")
}
