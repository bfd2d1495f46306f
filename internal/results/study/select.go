package study

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"msnsweep/internal/selection"
	"msnsweep/internal/suite"
	"msnsweep/param"
)

// names returns what a user may call a cell's algorithm or problem, most exact first.
type names func(*Cell) []string

func algorithmNames(c *Cell) []string {
	return []string{c.AlgorithmLabel, c.PlainLabel(), c.GivenLabel, c.Algorithm, tableLabel(c.GivenLabel)}
}

func problemNames(c *Cell) []string {
	return append([]string{c.ProblemLabel}, givenProblemNames(c.givenProblem, c.shape())...)
}

// givenProblemNames end with the label of the problem's table, which for a suite's lacks the function.
func givenProblemNames(label string, shape selection.Shape) []string {
	table := tableLabel(label)
	ofSuite := strings.TrimSuffix(table, fmt.Sprint(" f", suite.Function(shape.Name)))
	return append(selection.ProblemNames(label, shape), table, ofSuite)
}

var settingsInLabel = regexp.MustCompile(` [^\s=]+=.*`)

// tableLabel is the label that a sweep's table gave to all the points of its grid.
func tableLabel(label string) string { return settingsInLabel.ReplaceAllString(label, "") }

func (c *Cell) shape() selection.Shape { return selection.Shape{Name: c.Problem, Dim: int(c.Dim)} }

// Select keeps the cells that a filter selects. The algorithm labelled `keep` stays in any case.
func (s *Study) Select(filter selection.Filter, keep string) error {
	if filter == (selection.Filter{}) {
		return nil
	}
	hasAlgorithm, err := s.filter("algorithm", filter.Algorithms, algorithmNames)
	if err != nil {
		return err
	}
	hasProblem, err := s.filter("problem", filter.Problems, problemNames)
	if err != nil {
		return err
	}
	hasShape, err := filter.Shapes(func(yield func(selection.Shape) bool) {
		for _, problem := range s.Problems {
			if !yield(problem.Cells[0].shape()) {
				return
			}
		}
	})
	if err != nil {
		return &InputError{err}
	}
	shapes := map[string]selection.Shape{}
	for _, problem := range s.Problems {
		shapes[problem.Cells[0].givenProblem] = problem.Cells[0].shape()
	}
	left := map[string]bool{}
	s.Problems = slices.DeleteFunc(s.Problems, func(p *Problem) bool {
		p.Cells = slices.DeleteFunc(p.Cells, func(c *Cell) bool {
			return !hasShape(c.shape()) || !hasProblem(problemNames(c)) ||
				!hasAlgorithm(algorithmNames(c)) && c.AlgorithmLabel != keep
		})
		for _, cell := range p.Cells {
			left[cell.AlgorithmLabel] = true
		}
		return len(p.Cells) == 0
	})
	s.Algorithms = slices.DeleteFunc(s.Algorithms, func(label string) bool { return !left[label] })
	s.Absent = slices.DeleteFunc(s.Absent, func(p Absent) bool {
		shape, known := shapes[p.ProblemLabel]
		if !known {
			shape.Name = plannedName(p.ProblemLabel)
		}
		return !hasShape(shape) || !hasProblem(givenProblemNames(p.ProblemLabel, shape)) ||
			!hasAlgorithm([]string{p.AlgorithmLabel, plannedName(p.AlgorithmLabel), tableLabel(p.AlgorithmLabel)})
	})
	if len(left) == 0 {
		return Refuse("none of these algorithms has finished a run on any of these problems")
	}
	return nil
}

// plannedName guesses the name of what has no row yet: a default label starts with it.
func plannedName(label string) string {
	name, _, _ := strings.Cut(label, " ")
	return name
}

func (s *Study) filter(what, list string, namesOf names) (func([]string) bool, error) {
	if list == "" {
		return func([]string) bool { return true }, nil
	}
	known, wanted := map[string]bool{}, map[string]bool{}
	for _, cell := range s.Cells() {
		for _, name := range namesOf(cell) {
			known[param.Fold(name)] = true
		}
	}
	names, unknown := selection.Split(list, func(name string) bool { return known[name] })
	if unknown != "" || len(names) == 0 {
		return nil, s.unknown(what, unknown, namesOf)
	}
	for _, name := range names {
		wanted[name] = true
	}
	return func(names []string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return wanted[param.Fold(name)] })
	}, nil
}

// Algorithm returns the label of the one algorithm that goes by that label or name.
func (s *Study) Algorithm(name string) (string, error) {
	return s.one("algorithm", name, algorithmNames)
}

// Cell returns the cell of one algorithm on one problem. A name may be empty where there is no choice.
func (s *Study) Cell(algorithm, problem string) (*Cell, error) {
	algorithm, err := s.Algorithm(algorithm)
	if err != nil {
		return nil, err
	}
	if problem, err = s.one("problem", problem, problemNames); err != nil {
		return nil, err
	}
	for _, cell := range s.Cells() {
		if cell.AlgorithmLabel == algorithm && cell.ProblemLabel == problem {
			return cell, nil
		}
	}
	return nil, Refuse("%q has finished no run on %q", algorithm, problem)
}

func (s *Study) one(what, name string, namesOf names) (string, error) {
	tests := []func([]string) bool{func(names []string) bool { return name == "" || names[0] == name }}
	const mostNames = 8
	for i := range mostNames {
		tests = append(tests, func(names []string) bool {
			return i < len(names) && param.Fold(names[i]) == param.Fold(name)
		})
	}
	for _, test := range tests {
		switch found := s.labels(namesOf, test); {
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1:
			return "", Refuse("name one %s of these: %s", what, strings.Join(selection.Some(found), "; "))
		}
	}
	return "", s.unknown(what, name, namesOf)
}

func (s *Study) labels(namesOf names, test func([]string) bool) []string {
	found := map[string]bool{}
	for _, cell := range s.Cells() {
		if names := namesOf(cell); test(names) {
			found[names[0]] = true
		}
	}
	return slices.SortedFunc(maps.Keys(found), param.CompareNatural)
}

func (s *Study) unknown(what, name string, namesOf names) error {
	labels := s.labels(namesOf, func([]string) bool { return true })
	if len(labels) > selection.MaxListed {
		return Refuse("unknown %s %q; the results have %d, such as %q", what, name, len(labels), labels[0])
	}
	return &InputError{param.Unknown(what, name, labels)}
}
