package sweep

import (
	"fmt"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/rule"
	"msnsweep/optimizers"
	"msnsweep/param"
)

// The places of Budget's keys.
const (
	populationAt = iota
	stepsAt
	evaluationsAt
)

// auto is the population that the algorithm's own convention gives.
const auto rule.Rule = "auto"

// orRule lets a whole number be given as a rule of the dimension too. Its value is then a rule.Rule.
func orRule(spec param.Spec) param.Spec {
	parseNumber := spec.Parse
	spec.Allowed += ", or " + rule.Example
	if spec.Name == populationKey {
		spec.Allowed += `, or "auto"`
	}
	spec.Parse = func(value any) (any, error) {
		text, isText := value.(string)
		if !isText {
			return parseNumber(value)
		}
		if spec.Name == populationKey && param.Fold(text) == string(auto) {
			return auto, nil
		}
		r, err := rule.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("%s is %.60q, want %s: %w", spec.Name, text, spec.Allowed, err)
		}
		if r.IsConstant() {
			return parseNumber(r.At(0))
		}
		return r, nil
	}
	return spec
}

// A setting is the value of one of Budget's keys for an algorithm.
type setting struct {
	// value is an int or a rule.Rule, or nil if the key is not given.
	value any
	// firm says that it comes from a flag, the algorithm's table or a list, and so wins over a problem's.
	firm bool
}

// settingsAt reads Budget's keys, in its order, at a point of an algorithm's grid.
func (l loader) settingsAt(axes []axis, point param.Values) (settings [3]setting) {
	for i, spec := range Budget {
		_, firm := l.Flags[spec.Name]
		for _, a := range axes {
			firm = firm || a.name == spec.Name && !a.quiet
		}
		settings[i] = setting{point[spec.Name], firm}
	}
	return settings
}

// sizes are an algorithm's population and caps on one problem.
type sizes struct {
	population int
	// budget holds the caps as the sweep has them. A cell may lack one that a flag overrules.
	budget results.Budget
	// rules names the settings that depend on the problem, as rows do.
	rules string
}

func (c *Cell) sizes() (sizes, error) {
	var r resolution
	if err := r.renew(c.Algorithm, c.Problem); err != nil {
		return sizes{}, err
	}
	return r.sizesOn(c.Problem)
}

func (r *resolution) sizesOn(p *Problem) (sizes, error) {
	var counts [3]int
	var rules []string
	for i, s := range r.algorithm.settings {
		value := s.value
		own, fromProblem := p.settings[Budget[i].Name]
		if fromProblem = fromProblem && !s.firm; fromProblem {
			value = own
		}
		formula, isRule := value.(rule.Rule)
		if isRule || fromProblem {
			rules = append(rules, fmt.Sprint(Budget[i].Name, "=", value))
		}
		counts[i], _ = value.(int)
		if isRule {
			var err error
			if counts[i], err = r.workOut(Budget[i], formula, p); err != nil {
				return sizes{}, err
			}
		}
	}
	s := sizes{
		population: counts[populationAt], rules: strings.Join(rules, " "),
		budget: results.Budget{Steps: int64(counts[stepsAt]), Evaluations: int64(counts[evaluationsAt])},
	}
	if s.population == 0 {
		s.population = Budget[populationAt].Default.(int)
	}
	if s.budget == (results.Budget{}) { // the default on steps holds only where there is no cap
		s.budget.Steps = int64(Budget[stepsAt].Default.(int))
	}
	return s, nil
}

// A ruleAt is a rule for a key in one dimension.
type ruleAt struct {
	key  string
	rule rule.Rule
	dim  int
}

// workOut gives 0 for a convention that the algorithm lacks.
func (r *resolution) workOut(spec param.Spec, formula rule.Rule, p *Problem) (int, error) {
	dim := p.Traits.Dim
	if formula == auto {
		if convention := r.algorithm.Def.Population; convention != nil {
			return convention(optimizers.Shape{Params: r.params, Dim: dim, Weights: p.Traits.Weights}), nil
		}
		return 0, nil
	}
	key := ruleAt{spec.Name, formula, dim}
	if count, known := r.counts[key]; known {
		return count, nil
	}
	value := formula.At(dim)
	count, err := spec.Parse(value)
	if err == nil && count == 0 { // which would lift the cap on evaluations
		err = fmt.Errorf("%s is 0, want at least 1", spec.Name)
	}
	if err != nil {
		return 0, fmt.Errorf("by the rule %q at dim = %d, %w", formula, dim, err)
	}
	if r.counts == nil {
		r.counts = map[ruleAt]int{}
	}
	r.counts[key] = count.(int)
	return count.(int), nil
}

// problemSettings reads Budget's keys in a problem's table.
func problemSettings(e *entry) (settings param.Values, err error) {
	for _, spec := range Budget {
		value, given := e.values[spec.Name]
		if !given {
			continue
		}
		if _, isList := value.([]any); isList {
			return nil, e.errorAt(spec.Name, fmt.Errorf(
				"%s has one value under a problem; a list belongs at the top or under an algorithm", spec.Name))
		}
		settings = filled(settings)
		if settings[spec.Name], err = spec.Parse(value); err != nil {
			return nil, e.errorAt(spec.Name, err)
		}
	}
	return settings, nil
}
