package study

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/search"
)

const (
	variablesKey = "variables"
	// maxNamedVariables is the most variables that a label names. Beyond that it has the digest of them all.
	maxNamedVariables = 3
)

// Variables returns those of the cell's problem, or nil if it has plain coordinates.
func (c *Cell) Variables() search.Variables { return variablesIn(c.ProblemParams) }

func variablesIn(params string) search.Variables {
	var keys map[string]json.RawMessage // a struct would also take a user's parameter "Variables"
	var variables search.Variables
	if json.Unmarshal([]byte(params), &keys) != nil || json.Unmarshal(keys[variablesKey], &variables) != nil {
		return nil
	}
	return variables
}

// nameVariables adds to the labels of some problems the variables in which they differ, if those are few.
func nameVariables(group []*variant, suffixes []string) bool {
	settings := make([]map[string]string, len(group))
	orders := make([][]string, len(group))
	for i, v := range group {
		variables := variablesIn(v.params)
		if !results.HasNames(variables) {
			return false
		}
		settings[i] = map[string]string{}
		for _, variable := range variables {
			settings[i][variable.Name] = Printable(variable.Name + "=" + abridged(Definition(&variable)))
			orders[i] = append(orders[i], variable.Name)
		}
	}
	names := differingKeys(settings)
	if len(names) > maxNamedVariables {
		return false
	}
	words := make([]string, len(group))
	for _, name := range names {
		appendWords(words, settings, name)
	}
	// The same words must mean the same variables, in the same order.
	first := map[string]int{}
	for i := range group {
		j, seen := first[words[i]]
		if !seen {
			first[words[i]] = i
		} else if !slices.Equal(orders[i], orders[j]) {
			return false
		}
	}
	for i := range suffixes {
		suffixes[i] += words[i]
	}
	return len(names) > 0
}

// Definition gives all that a sweep file says of a variable but its name, in few letters.
func Definition(v *search.Variable) string { return domain(v) + marks(v) }

// domain gives a variable's range, its choices or its one value.
func domain(v *search.Variable) string {
	if v.Choices == nil && !v.Fixed() {
		return fmt.Sprintf("%v..%v", v.Typed(v.Lower), v.Typed(v.Upper))
	}
	var values []string
	for value := v.Lower; len(values) <= int(v.Upper-v.Lower); value++ {
		values = append(values, fmt.Sprint(v.Typed(value)))
	}
	return strings.Join(values, "|")
}

// marks are the rest of a variable's definition.
func marks(v *search.Variable) (words string) {
	if v.Integer && !v.Fixed() {
		words += ",integer"
	}
	if v.Log {
		words += ",log"
	}
	if v.Start != nil {
		words += fmt.Sprintf(",start=%v", v.Typed(*v.Start))
	}
	return words
}
