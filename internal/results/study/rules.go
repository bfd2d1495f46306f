package study

import (
	"fmt"
	"slices"
	"strings"
)

// setting gives the population or a cap as the sweep had it: a rule that holds across problems, or the number.
// It is empty for no such cap.
func setting(rules, key string, number int64) string {
	if number == 0 {
		return ""
	}
	for word := range strings.FieldsSeq(rules) {
		if value, found := strings.CutPrefix(word, key+"="); found {
			return value
		}
	}
	return fmt.Sprint(number)
}

// capWords gives the cell's caps as a label does.
func (c *Cell) capWords() string {
	var caps []string
	if steps := setting(c.Rules, "max_steps", c.MaxSteps); steps != "" {
		caps = append(caps, "max_steps="+steps)
	}
	if evaluations := setting(c.Rules, "max_evaluations", c.MaxEvaluations); evaluations != "" {
		caps = append(caps, "max_evaluations="+evaluations)
	}
	return strings.Join(caps, " ")
}

// unlessRuled is the number of a setting that no rule gives, and else its sign.
func unlessRuled(rules, key string, number int64) int64 {
	if strings.Contains(rules, key) {
		return min(number, 1)
	}
	return number
}

// withAliases adds a copy of a cell for each further algorithm that a rule has led to it, so that none has a gap.
func (s *Study) withAliases(cells []*Cell, planned []Planned, counts func(*Planned) bool) []*Cell {
	aliases := map[string][]int{}
	for i := range planned {
		p := &planned[i]
		isSame := func(j int) bool { return planned[j].Rules == p.Rules }
		if p.IsAlias && counts(p) && !slices.ContainsFunc(aliases[p.CellID], isSame) {
			aliases[p.CellID] = append(aliases[p.CellID], i)
		}
	}
	for _, cell := range cells {
		for _, i := range aliases[cell.CellID] {
			if planned[i].Rules == cell.Rules {
				continue
			}
			alias := *cell
			alias.Runs = slices.Clone(cell.Runs)
			alias.planned = i
			s.editAlgorithm(&alias, func(a *algorithmSettings) {
				a.AlgorithmLabel, a.Rules = planned[i].AlgorithmLabel, planned[i].Rules
			})
			cells = append(cells, &alias)
		}
	}
	return cells
}
