package sweep

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"msnsweep/internal/programs"
	"msnsweep/optimizers"
	"msnsweep/param"
	"msnsweep/problems"
)

// An Algorithm is an optimizer with one point of its grid.
type Algorithm struct {
	Def                                  *optimizers.Definition
	Population, MaxSteps, MaxEvaluations int

	entry *entry
	axes  []axis
	given param.Values
}

// Params resolves the parameters, whose defaults may differ for a network's weights.
func (a *Algorithm) Params(weights bool) param.Values {
	return resolve(a.Def.Params, a.given, weights)
}

// Label is the algorithm's name in tables.
func (a *Algorithm) Label(weights bool) string {
	return label(a.Def.Name, a.entry.label, a.axes, a.given, a.Def.Params.Defaults(weights))
}

// A Problem is a problem with one point of its grid.
type Problem struct {
	Def    *problems.Definition
	Params param.Values
	Traits problems.Traits
	Label  string
	// Tolerance is NaN where the problem has a target of its own.
	Tolerance float64

	paramsJSON string
}

func resolve(specs param.Specs, given param.Values, weights bool) param.Values {
	values := specs.Defaults(weights)
	for name := range values {
		if value, ok := given[name]; ok {
			values[name] = value
		}
	}
	return values
}

// canonical writes parameters with sorted keys and the shortest exact numbers.
func canonical(params param.Values) (string, error) {
	data, err := json.Marshal(params)
	return string(data), err
}

func newAlgorithm(e *entry, def *optimizers.Definition, axes []axis, point param.Values) *Algorithm {
	budget := resolve(Budget, point, false)
	a := &Algorithm{def, budget.Int("population"), budget.Int("max_steps"), budget.Int("max_evaluations"), e, axes, point}
	if _, capped := point["max_steps"]; !capped && a.MaxEvaluations > 0 {
		a.MaxSteps = a.MaxEvaluations // the default cap must not cut short a budget given in evaluations
	}
	return a
}

func (l loader) algorithms() (all []*Algorithm, err error) {
	params := func(def *optimizers.Definition) (param.Specs, map[string]any) { return def.Params, nil }
	k := kind[*optimizers.Definition]{&optimizers.Registry, programs.Optimizer, params, Budget}
	err = k.each(l, func(e *entry, def *optimizers.Definition, axes []axis, point param.Values) error {
		all = append(all, newAlgorithm(e, def, axes, point))
		return nil
	})
	return all, err
}

func newProblem(def *problems.Definition, point param.Values) (p *Problem, err error) {
	p = &Problem{Def: def, Params: resolve(def.Params, point, false)}
	p.Tolerance = resolve(param.Specs{Tolerance}, point, false).Float("tolerance")
	if p.paramsJSON, err = canonical(p.Params); err != nil {
		return nil, err
	}
	if p.Traits, err = def.Describe(p.Params); p.Traits.Target != nil {
		p.Tolerance = math.NaN()
	}
	return p, err
}

func (l loader) problems() (all []*Problem, err error) {
	params := func(def *problems.Definition) (param.Specs, map[string]any) {
		if _, known := l.FromData[def.Name]; !known && def.FromData != nil && l.DataDir != "" {
			l.FromData[def.Name] = def.FromData(l.DataDir)
		}
		return def.Params, l.FromData[def.Name]
	}
	k := kind[*problems.Definition]{&problems.Registry, programs.Objective, params, param.Specs{Tolerance}}
	err = k.each(l, func(e *entry, def *problems.Definition, axes []axis, point param.Values) error {
		p, err := newProblem(def, point)
		if err != nil {
			return err
		}
		if p.Traits.Target != nil {
			if _, given := e.values["tolerance"]; given {
				return fmt.Errorf("it is solved at its target, %v; a tolerance does not apply", *p.Traits.Target)
			}
			axes = slices.DeleteFunc(slices.Clone(axes), func(a axis) bool { return a.name == "tolerance" })
		}
		p.Label = label(def.Name, e.label, axes, point, def.Params.Defaults(false))
		all = append(all, p)
		return nil
	})
	return all, err
}
