package sweep

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"msnsweep/internal/selection"
	"msnsweep/internal/suite"
	"msnsweep/optimizers"
	"msnsweep/param"
	"msnsweep/problems"
)

// A picker makes the algorithms or the problems of a sweep, as --algorithms or --problems selects them.
type picker[V any] struct {
	kind    string
	builtIn []string
	// build makes the variants of some tables, and names tells what a user may call one.
	build func([]entry) ([]V, error)
	names func(V) []string
}

func (l loader) algorithms() ([]*Algorithm, error) {
	p := picker[*Algorithm]{"algorithm", optimizers.Registry.Names(), l.algorithmsOf, (*Algorithm).names}
	entries, err := l.entries(p.kind, p.builtIn)
	if err != nil {
		return nil, err
	}
	return p.pick(l, entries)
}

func (l loader) problems() ([]*Problem, error) {
	build := func(entries []entry) ([]*Problem, error) {
		entries, err := expandSuites(entries)
		if err != nil {
			return nil, err
		}
		return l.problemsOf(entries)
	}
	p := picker[*Problem]{"problem", append(problems.Registry.Names(), suite.Name), build, (*Problem).names}
	entries, err := l.entries(p.kind, p.builtIn)
	if err != nil {
		return nil, err
	}
	if entries, err = expandSuites(entries); err != nil {
		return nil, err
	}
	all, err := p.pick(l, entries)
	if err != nil {
		return nil, err
	}
	filter := selection.Filter{Dims: l.Flags["dims"], Functions: l.Flags["functions"]}
	keeps, err := filter.Shapes(func(yield func(selection.Shape) bool) {
		for _, problem := range all {
			if !yield(problem.shape()) {
				return
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(problem *Problem) bool { return !keeps(problem.shape()) }), nil
}

func (p *Problem) shape() selection.Shape {
	return selection.Shape{Name: p.Def.Name, Dim: p.Traits.Dim}
}

// names are its labels, with and without what a report adds to tell it from others.
func (p *Problem) names() []string {
	names := selection.ProblemNames(p.Label, p.shape())
	return append(names, fmt.Sprintf("%s tolerance=%v", p.Label, p.Tolerance))
}

// names are its labels on all kinds of problem, with and without what a report adds to tell it from others.
func (a *Algorithm) names() (names []string) {
	for _, kind := range []problemKind{{}, {weights: true}, {design: true}} {
		names = append(names, a.label(kind, false))
		if a.binding != "" {
			names = append(names, a.label(kind, true))
		}
	}
	names = slices.Compact(names)
	for _, i := range []int{evaluationsAt, stepsAt, populationAt} { // as reports order them
		value := a.settings[i].value
		if value == nil {
			value = Budget[i].Default
		}
		for _, name := range names {
			names = append(names, fmt.Sprint(name, " ", Budget[i].Name, "=", value))
		}
	}
	return names
}

// pick keeps the order of the flag. A built-in name that the file lacks joins with its defaults.
func (p picker[V]) pick(l loader, entries []entry) ([]V, error) {
	list, given := l.Flags[p.kind+"s"]
	if !given {
		if len(entries) == 0 {
			return nil, fmt.Errorf("%s: the grid is empty: add a table [[%s]] whose name is one of %s",
				l.top.file, p.kind, strings.Join(p.builtIn, ", "))
		}
		return p.build(entries)
	}
	tables := p.tablesByName(entries)
	var variants []V
	places := map[string][]int{}
	isKnown := func(name string) bool { return tables[name] != nil || places[name] != nil }
	names, unknown := selection.Split(list, isKnown)
	allowed := slices.SortedFunc(maps.Keys(tables), param.CompareNatural)
	if unknown != "" {
		// Only now are the tables read that were not asked for: their files may be missing.
		var err error
		if variants, err = p.build(entries); err != nil {
			return nil, err
		}
		var labels []string
		for i, variant := range variants {
			own := p.names(variant)
			if tables[param.Fold(own[0])] == nil {
				labels = append(labels, own[0])
			}
			for _, name := range own {
				places[param.Fold(name)] = append(places[param.Fold(name)], i)
			}
		}
		if names, unknown = selection.Split(list, isKnown); unknown != "" {
			allowed = append(allowed, selection.Some(labels)...)
			return nil, flagError(p.kind+"s", param.Unknown(p.kind, unknown, allowed))
		}
	}
	if len(names) == 0 {
		return nil, flagError(p.kind+"s",
			fmt.Errorf("the list is empty, and so is the grid; allowed: %s", strings.Join(allowed, ", ")))
	}
	var chosen []V
	for _, name := range names {
		built, err := p.build(tables[name])
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, built...)
		if tables[name] == nil {
			for _, i := range slices.Compact(places[name]) {
				chosen = append(chosen, variants[i])
			}
		}
	}
	return chosen, nil
}

// tablesByName has the tables that each folded name or label stands for, those of absent built-ins too.
func (p picker[V]) tablesByName(entries []entry) map[string][]entry {
	tables := map[string][]entry{}
	for _, e := range entries {
		names := []string{param.Fold(e.name), param.Fold(cmp.Or(e.label, e.name))}
		if p.kind == "problem" && suite.Function(names[0]) > 0 {
			label, _ := e.values["label"].(string) // the whole suite's
			names = append(names, param.Fold(cmp.Or(label, suite.Name)), suite.Name)
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			tables[name] = append(tables[name], e)
		}
	}
	for _, name := range p.builtIn {
		if tables[name] == nil {
			tables[name] = []entry{{table: table{file: "--" + p.kind + "s"}, name: name}}
		}
	}
	return tables
}
