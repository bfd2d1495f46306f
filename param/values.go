package param

import (
	"maps"
	"slices"
)

// Values holds canonical parameter values by name. The getters panic on a name
// or type that was not declared: that is a bug in the caller, not wrong input.
type Values map[string]any

// Float returns a parameter declared with Float.
func (v Values) Float(name string) float64 { return v[name].(float64) }

// Int returns a parameter declared with Int.
func (v Values) Int(name string) int { return v[name].(int) }

// Bool returns a parameter declared with Bool.
func (v Values) Bool(name string) bool { return v[name].(bool) }

// Text returns a parameter declared with Choice, or any other whose values are strings.
func (v Values) Text(name string) string { return v[name].(string) }

// Specs are all the parameters of one optimizer or problem.
type Specs []Spec

// Names lists the parameters in the order of their declaration.
func (specs Specs) Names() []string {
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	return names
}

// Find returns the spec of that name, in any letter case.
func (specs Specs) Find(name string) (Spec, error) {
	names := specs.Names()
	for _, spelling := range []string{name, Fold(name)} { // those of a user's program keep their case
		if i := slices.Index(names, spelling); i >= 0 {
			return specs[i], nil
		}
	}
	return Spec{}, Unknown("parameter", name, names)
}

// Defaults returns every parameter's default, for a network's weights or for any other search.
func (specs Specs) Defaults(weights bool) Values {
	values := make(Values, len(specs))
	for _, spec := range specs {
		values[spec.Name] = spec.Default
		if weights && spec.WeightsDefault != nil {
			values[spec.Name] = spec.WeightsDefault
		}
	}
	return values
}

// Resolve checks the given values and fills in the defaults.
func (specs Specs) Resolve(given map[string]any, weights bool) (Values, error) {
	values := specs.Defaults(weights)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		spec, err := specs.Find(name)
		if err != nil {
			return nil, err
		}
		if values[spec.Name], err = spec.Parse(given[name]); err != nil {
			return nil, err
		}
	}
	return values, nil
}
