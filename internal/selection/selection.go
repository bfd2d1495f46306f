// Package selection is the one way in which commands pick algorithms and problems:
// by label or name, by dimension, and by BBOB function or group.
package selection

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/suite"
	"msnsweep/param"
)

// RoundedMark ends the label of an algorithm whose counts are rounded, where it stands beside exact ones.
const RoundedMark = " (rounded)"

// MaxListed is the most labels that a message lists.
const MaxListed = 40

// A Filter holds lists as they were typed, with commas between. An empty one selects all.
type Filter struct{ Algorithms, Problems, Dims, Functions string }

// A Shape is what Dims and Functions go by: a problem's name, and its dimension.
type Shape struct {
	Name string
	Dim  int
}

// Split cuts a list into folded names, or returns the first part that is none. A label
// may hold commas, so the longest run of parts that is known goes first.
func Split(list string, isKnown func(folded string) bool) (names []string, unknown string) {
	for parts := strings.Split(list, ","); len(parts) > 0; {
		n := len(parts)
		for n > 1 && !isKnown(fold(parts[:n], isKnown)) {
			n--
		}
		if name := fold(parts[:n], isKnown); isKnown(name) {
			names = append(names, name)
		} else if name != "" {
			return nil, strings.TrimSpace(parts[0])
		}
		parts = parts[n:]
	}
	return names, ""
}

// fold joins parts into a name, without a RoundedMark that a report has added.
func fold(parts []string, isKnown func(string) bool) string {
	name := param.Fold(strings.Join(parts, ","))
	if isKnown(name) {
		return name
	}
	return strings.TrimSuffix(name, RoundedMark)
}

// ProblemNames returns a problem's label, and what else selects it: the label
// with a default dimension spelt out, its name, and its suite.
func ProblemNames(label string, shape Shape) []string {
	names := []string{label, shape.Name}
	if !strings.Contains(label, " dim=") {
		dim := fmt.Sprint(" dim=", shape.Dim)
		names = append(names, label+dim)
		if rest, found := strings.CutPrefix(label, shape.Name+" "); found {
			names = append(names, shape.Name+dim+" "+rest)
		}
	}
	if suite.Function(shape.Name) > 0 {
		names = append(names, suite.Name)
	}
	return names
}

// Some shortens a list of labels for a message.
func Some(labels []string) []string { return labels[:min(len(labels), MaxListed)] }

// Shapes returns the test of Dims and Functions. It refuses a dimension that
// none of the problems at hand has, and a filter that keeps none of them.
func (f Filter) Shapes(atHand iter.Seq[Shape]) (keeps func(Shape) bool, err error) {
	var dims, functions []int
	if f.Dims != "" {
		if dims, err = parseDims(f.Dims, atHand); err != nil {
			return nil, fmt.Errorf("--dims: %w", err)
		}
	}
	if f.Functions != "" {
		if functions, err = suite.Parse(f.Functions); err != nil {
			return nil, fmt.Errorf("--functions: %w", err)
		}
	}
	keeps = func(shape Shape) bool {
		return (dims == nil || slices.Contains(dims, shape.Dim)) &&
			(functions == nil || slices.Contains(functions, suite.Function(shape.Name)))
	}
	for shape := range atHand {
		if keeps(shape) {
			return keeps, nil
		}
	}
	switch {
	case functions == nil:
		return keeps, nil
	case dims == nil:
		return nil, fmt.Errorf("--functions: no problem here is one of the BBOB functions %s", f.Functions)
	}
	return nil, fmt.Errorf("no problem here is one of the BBOB functions %s in dimension %s", f.Functions, f.Dims)
}

// parseDims returns the dimensions at hand that a list of numbers and ranges names.
func parseDims(list string, atHand iter.Seq[Shape]) (dims []int, err error) {
	found := map[int]bool{}
	for shape := range atHand {
		found[shape.Dim] = true
	}
	present := slices.Sorted(maps.Keys(found))
	for part := range strings.SplitSeq(list, ",") {
		if part = strings.TrimSpace(part); part == "" {
			continue
		}
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(from))
		last, lastErr := strconv.Atoi(strings.TrimSpace(to))
		if firstErr != nil || lastErr != nil || first > last {
			return nil, fmt.Errorf("it has %q, want dimensions or rising ranges, as in 2,5 or 10-40", part)
		}
		named := slices.DeleteFunc(slices.Clone(present), func(dim int) bool { return dim < first || dim > last })
		if len(named) == 0 {
			return nil, fmt.Errorf("no problem here has dimension %s; they have %v",
				part, present[:min(len(present), MaxListed)])
		}
		dims = append(dims, named...)
	}
	if dims == nil {
		return nil, errors.New("the list is empty")
	}
	return dims, nil
}
