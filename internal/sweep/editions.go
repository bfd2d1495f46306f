package sweep

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"msnsweep/param"
)

// FormerDefaults names the parameters that the present edition of defaults would set otherwise, as "msn (lr, step)".
func (s *Sweep) FormerDefaults() (list []string) {
	byOwner := map[string][]string{}
	add := func(owner string, names []string) {
		for _, name := range names {
			if !slices.Contains(byOwner[owner], name) {
				byOwner[owner] = append(byOwner[owner], name)
			}
		}
	}
	kinds, anyUnbounded := map[bool]bool{}, false
	for _, p := range s.Problems {
		add(p.Def.Name, p.formerDefaults)
		kinds[p.Traits.Weights] = true
		anyUnbounded = anyUnbounded || p.Traits.Unbounded
	}
	for _, a := range s.Algorithms {
		if anyUnbounded && a.clipped && !a.Def.AlwaysClipped {
			add(a.Def.Name, []string{"its points are clipped to BBOB's box"})
		}
		for weights := range kinds {
			add(a.Def.Name, differing(a.Params(weights), resolve(a.Def.Params, a.given, weights)))
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		slices.Sort(byOwner[owner])
		list = append(list, fmt.Sprintf("%s (%s)", owner, strings.Join(byOwner[owner], ", ")))
	}
	return list
}

// differing names the parameters that have another value in b than in a.
func differing(a, b param.Values) (names []string) {
	for name, value := range a {
		if b[name] != value {
			names = append(names, name)
		}
	}
	return names
}
