package study

import (
	"maps"
	"slices"
	"strings"

	"msnsweep/param"
)

// maxListed is the most labels that a message lists.
const maxListed = 40

// names returns what a user may call a cell's algorithm or problem, most exact first.
type names func(*Cell) [3]string

func algorithmNames(c *Cell) [3]string {
	return [...]string{c.AlgorithmLabel, c.GivenLabel, c.Algorithm}
}
func problemNames(c *Cell) [3]string { return [...]string{c.ProblemLabel, c.givenProblem, c.Problem} }

// Select keeps the cells of some algorithms and problems. Each entry is a list, with
// commas between, of labels or names; an empty slice selects all. The algorithm
// labelled `keep` stays in any case.
func (s *Study) Select(algorithms, problems []string, keep string) error {
	if len(algorithms)+len(problems) == 0 {
		return nil
	}
	hasAlgorithm, err := s.filter("algorithm", algorithms, algorithmNames)
	if err != nil {
		return err
	}
	hasProblem, err := s.filter("problem", problems, problemNames)
	if err != nil {
		return err
	}
	left := map[string]bool{}
	s.Problems = slices.DeleteFunc(s.Problems, func(p *Problem) bool {
		p.Cells = slices.DeleteFunc(p.Cells, func(c *Cell) bool {
			return !hasProblem(problemNames(c)) || !hasAlgorithm(algorithmNames(c)) && c.AlgorithmLabel != keep
		})
		for _, cell := range p.Cells {
			left[cell.AlgorithmLabel] = true
		}
		return len(p.Cells) == 0
	})
	s.Algorithms = slices.DeleteFunc(s.Algorithms, func(label string) bool { return !left[label] })
	s.Absent = slices.DeleteFunc(s.Absent, func(p Absent) bool {
		return !hasAlgorithm(plannedNames(p.AlgorithmLabel)) || !hasProblem(plannedNames(p.ProblemLabel))
	})
	if len(left) == 0 {
		return Refuse("none of these algorithms has finished a run on any of these problems")
	}
	return nil
}

// plannedNames guesses the name of what has no row yet: a default label starts with it.
func plannedNames(label string) [3]string {
	name, _, _ := strings.Cut(label, " ")
	return [...]string{label, label, name}
}

func (s *Study) filter(what string, lists []string, namesOf names) (func([3]string) bool, error) {
	known, wanted := map[string]bool{}, map[string]bool{}
	for _, cell := range s.Cells() {
		for _, name := range namesOf(cell) {
			known[param.Fold(name)] = true
		}
	}
	for _, list := range lists {
		// A label may hold commas, so the longest run of parts that is a label goes first.
		for parts := strings.Split(list, ","); len(parts) > 0; {
			n := len(parts)
			for n > 1 && !known[param.Fold(strings.Join(parts[:n], ","))] {
				n--
			}
			name := strings.Join(parts[:n], ",")
			parts = parts[n:]
			if !known[param.Fold(name)] {
				return nil, s.unknown(what, name, namesOf)
			}
			wanted[param.Fold(name)] = true
		}
	}
	return func(names [3]string) bool {
		return len(lists) == 0 || slices.ContainsFunc(names[:], func(name string) bool {
			return wanted[param.Fold(name)]
		})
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
	tests := []func([3]string) bool{func(names [3]string) bool { return name == "" || names[0] == name }}
	for i := range 3 {
		tests = append(tests, func(names [3]string) bool { return param.Fold(names[i]) == param.Fold(name) })
	}
	for _, test := range tests {
		switch found := s.labels(namesOf, test); {
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1:
			return "", Refuse("name one %s of these: %s", what, strings.Join(found[:min(len(found), maxListed)], "; "))
		}
	}
	return "", s.unknown(what, name, namesOf)
}

func (s *Study) labels(namesOf names, test func([3]string) bool) []string {
	found := map[string]bool{}
	for _, cell := range s.Cells() {
		if names := namesOf(cell); test(names) {
			found[names[0]] = true
		}
	}
	return slices.SortedFunc(maps.Keys(found), param.CompareNatural)
}

func (s *Study) unknown(what, name string, namesOf names) error {
	labels := s.labels(namesOf, func([3]string) bool { return true })
	if len(labels) > maxListed {
		return Refuse("unknown %s %q; the results have %d, such as %q", what, name, len(labels), labels[0])
	}
	return &InputError{param.Unknown(what, name, labels)}
}
