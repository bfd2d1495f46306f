package sweep

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"msnsweep/internal/suite"
	"msnsweep/param"
	"msnsweep/problems"
)

// Functions picks from the suite. It takes text, a number or a list, and its value is a []int.
var Functions = param.Spec{
	Name: "functions", Help: "which of them", Default: "1-24", Allowed: suite.Allowed(),
	Parse: func(value any) (any, error) {
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		parts := make([]string, len(items))
		for i, item := range items {
			parts[i] = fmt.Sprint(item)
		}
		return suite.Parse(strings.Join(parts, ","))
	},
}

// isSuite is false for a user's program of that name.
func (e *entry) isSuite() bool {
	function, _ := e.values["function"].(string)
	return param.Fold(e.name) == suite.Name && e.values["command"] == nil && !strings.Contains(function, ":")
}

// expandSuites replaces each table of the suite by one for each of its functions.
func expandSuites(entries []entry) (all []entry, err error) {
	for _, e := range entries {
		members := []entry{e}
		if e.isSuite() {
			if members, err = e.members(); err != nil {
				return nil, err
			}
		}
		all = append(all, members...)
	}
	return all, nil
}

func (e *entry) members() (members []entry, err error) {
	e.title = fmt.Sprintf("problem %q", suite.Name)
	first, err := problems.Registry.Find(suite.Problem(1))
	if err != nil {
		return nil, e.errorAt("name", err)
	}
	allowed := slices.Concat([]string{Functions.Name, "name", "label", Tolerance.Name},
		first.Params.Names(), Budget.Names())
	for _, key := range e.keys() {
		if !slices.Contains(allowed, key) {
			return nil, e.errorAt(key, unknownKey(key, allowed))
		}
	}
	picked, given := e.values[Functions.Name]
	if !given {
		picked = Functions.Default
	}
	functions, err := Functions.Parse(picked)
	if err != nil {
		return nil, e.errorAt(Functions.Name, err)
	}
	values := maps.Clone(e.values)
	delete(values, Functions.Name)
	for _, function := range functions.([]int) {
		member := *e
		member.name, member.values = suite.Problem(function), values
		if e.label != "" {
			member.label = fmt.Sprintf("%s f%d", e.label, function)
		}
		members = append(members, member)
	}
	return members, nil
}
