package param

import (
	"fmt"
	"maps"
	"slices"
)

// Edition numbers the present defaults. An output folder keeps the edition that it
// was started in. The first change of a default after a release raises it.
const Edition = 3

// A formerDefault is a default that held up to and including an edition.
type formerDefault struct {
	edition    int
	forWeights bool
	value      any
}

// Was returns the spec with the default that it had up to and including an edition.
func (s Spec) Was(edition int, value any) Spec {
	return s.withFormer(formerDefault{edition: edition, value: value})
}

// WasForWeights is Was for the default that ForWeights gives.
func (s Spec) WasForWeights(edition int, value any) Spec {
	return s.withFormer(formerDefault{edition: edition, forWeights: true, value: value})
}

func (s Spec) withFormer(former formerDefault) Spec {
	if former.edition < 1 || former.edition >= Edition {
		panic(fmt.Sprintf("param: %s has a former default in edition %d, want 1 to %d",
			s.Name, former.edition, Edition-1))
	}
	former.value = s.mustParse(former.value)
	s.former = append(slices.Clone(s.former), former)
	// The latest come first, so that each earlier one overrides them.
	slices.SortStableFunc(s.former, func(a, b formerDefault) int { return b.edition - a.edition })
	return s
}

// In returns the specs with the defaults of an edition.
func (specs Specs) In(edition int) Specs {
	then := slices.Clone(specs)
	for i := range then {
		spec := &then[i]
		for _, former := range spec.former {
			switch {
			case former.edition < edition:
			case former.forWeights:
				spec.WeightsDefault = former.value
			default:
				spec.Default = former.value
			}
		}
	}
	return then
}

// AsBefore returns the spec of a parameter that was added after runs had been stored.
// At this value all behaves as it did without the parameter, and those runs keep their identity.
func (s Spec) AsBefore(value any) Spec {
	s.asBefore = s.mustParse(value)
	return s
}

// Identifying returns the values that go into a run's identity and its row: all but paths and those as before.
func (specs Specs) Identifying(values Values) Values {
	identifying := maps.Clone(values)
	for _, spec := range specs {
		if spec.IsPath || spec.asBefore != nil && values[spec.Name] == spec.asBefore {
			delete(identifying, spec.Name)
		}
	}
	return identifying
}

// Restore is the inverse of Identifying, for values as JSON gave them.
func (specs Specs) Restore(stored map[string]any) (Values, error) {
	values, err := specs.Resolve(stored, false)
	if err != nil {
		return nil, err
	}
	for _, spec := range specs {
		if _, present := stored[spec.Name]; !present && spec.asBefore != nil {
			values[spec.Name] = spec.asBefore
		}
	}
	return values, nil
}
