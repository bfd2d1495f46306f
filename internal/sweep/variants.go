package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"msnsweep/internal/programs"
	"msnsweep/optimizers"
	"msnsweep/param"
	"msnsweep/problems"
)

// An Algorithm is an optimizer with one point of its grid.
type Algorithm struct {
	Def *optimizers.Definition
	// settings holds Budget's keys.
	settings [3]setting
	// clipped says that its points are clipped to the box even where the problem has values outside it.
	clipped bool
	// binding is the key of the cap that overrules the other, or empty.
	binding string

	entry *entry
	// given holds its value on each of the axes, and so all that the sweep sets.
	axes  []axis
	given param.Values
}

// Params resolves the parameters, whose defaults may differ for a network's weights.
func (a *Algorithm) Params(weights bool) param.Values {
	return resolve(a.entry.specs, a.given, weights)
}

// label is the algorithm's name in tables, on that kind of problem. overruled leaves out the cap that a flag overrules.
func (a *Algorithm) label(on problemKind, overruled bool) string {
	axes := a.axes
	if overruled {
		axes = withoutAxis(axes, otherCap(a.binding))
	}
	return label(a.Def.Name, a.entry.label, axes, a.given, a.defaults(on))
}

// A Problem is a problem with one point of its grid.
type Problem struct {
	Def    *problems.Definition
	Params param.Values
	Traits problems.Traits
	Label  string
	// Tolerance is NaN where the problem has a target of its own, or is a data set.
	Tolerance float64
	// Summary tells what has been made of its files, or is empty.
	Summary string

	// settings are the keys of Budget in its table.
	settings param.Values
	// paramsJSON is the part of Params that identifies runs.
	paramsJSON string
	// formerDefaults names those of Params that are the default of an earlier edition.
	formerDefaults []string
}

// Target is the value that solves the problem where it has that optimum. NaN stands for none.
func (p *Problem) Target(optimum float64) float64 {
	switch {
	case p.Traits.Target != nil:
		return *p.Traits.Target
	case p.Traits.Maximize:
		return optimum - p.Tolerance
	}
	return optimum + p.Tolerance
}

func resolve(specs param.Specs, given param.Values, weights bool) param.Values {
	return override(specs.Defaults(weights), given)
}

// override replaces those of the values that are given, and returns them.
func override(values, given param.Values) param.Values {
	for name := range values {
		if value, ok := given[name]; ok {
			values[name] = value
		}
	}
	return values
}

// canonical writes the parameters that identify a run, with sorted keys and the shortest exact numbers.
func canonical(specs param.Specs, params param.Values) (string, error) {
	data, err := json.Marshal(specs.Identifying(params))
	return string(data), err
}

func (l loader) algorithmsOf(entries []entry) (all []*Algorithm, err error) {
	k := kind[*optimizers.Definition]{
		registry: &optimizers.Registry, program: programs.Optimizer, shared: Budget, freeKeys: true,
		params: func(def *optimizers.Definition) (param.Specs, map[string]any) { return def.Params, nil },
	}
	err = k.each(l, entries, func(e *entry, def *optimizers.Definition, axes []axis, point param.Values) error {
		all = append(all, &Algorithm{
			Def: def, settings: l.settingsAt(axes, point), clipped: def.AlwaysClipped || l.Edition <= 1,
			binding: l.Binding, entry: e, axes: axes, given: point,
		})
		return nil
	})
	return all, err
}

// newProblem takes from specs the defaults that point lacks.
func (l loader) newProblem(def *problems.Definition, specs param.Specs, point param.Values) (p *Problem, err error) {
	p = &Problem{Def: def, Params: resolve(specs, point, false)}
	p.formerDefaults = differing(p.Params, resolve(def.Params, point, false))
	p.Tolerance = resolve(param.Specs{Tolerance}, point, false).Float("tolerance")
	if p.paramsJSON, err = canonical(specs, p.Params); err != nil {
		return nil, err
	}
	if err := l.inspect(p, specs); err != nil {
		return nil, err
	}
	if p.Traits, err = def.Describe(p.Params); err != nil {
		return nil, err
	}
	if p.Traits.Target != nil || p.Traits.UsesBackend {
		p.Tolerance = math.NaN()
	}
	return p, nil
}

// defaultTolerance withholds the paper's tolerance from a user's objective, whose scale we do not know:
// only the optimum itself solves it.
func (p *Problem) defaultTolerance(edition int) {
	if !p.Traits.Simulator || p.Traits.Target != nil || p.Params["optimum"] == nil {
		return
	}
	if edition <= 1 {
		p.formerDefaults = append(p.formerDefaults, "tolerance")
		return
	}
	p.Tolerance = 0
}

// problemParams returns a problem's parameters, and the values that its data folder implies.
func (l loader) problemParams(def *problems.Definition) (param.Specs, map[string]any) {
	if _, known := l.FromData[def.Name]; !known && def.FromData != nil && l.DataDir != "" {
		l.FromData[def.Name] = def.FromData(l.DataDir)
	}
	return def.Params, l.FromData[def.Name]
}

func (l loader) problemsOf(entries []entry) (all []*Problem, err error) {
	k := kind[*problems.Definition]{
		registry: &problems.Registry, program: programs.Objective, shared: param.Specs{Tolerance},
		params: l.problemParams, hasSettings: true,
	}
	err = k.each(l, entries, func(e *entry, def *problems.Definition, axes []axis, point param.Values) error {
		p, err := l.newProblem(def, e.specs, point)
		if err != nil {
			return err
		}
		if _, given := point["tolerance"]; !given {
			p.defaultTolerance(l.Edition)
		}
		if math.IsNaN(p.Tolerance) {
			if _, given := e.values["tolerance"]; given && p.Traits.Target == nil {
				return errors.New("its least loss is not known, so a tolerance does not apply; set a target")
			} else if given {
				return fmt.Errorf("it is solved at its target, %v; a tolerance does not apply", *p.Traits.Target)
			}
			axes = withoutAxis(axes, "tolerance")
		}
		p.settings = e.settings
		p.Label = label(def.Name, e.label, axes, point, e.specs.Defaults(false))
		all = append(all, p)
		return nil
	})
	return all, err
}
