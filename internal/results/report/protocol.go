package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/results/study"
	"msnsweep/param"
)

// problemName is the key of a cell's published row. A program's name may have capitals.
func (c *cell) problemName() string { return param.Fold(c.Problem) }

// columnOf is the place of a cell's algorithm in a published table, or negative.
func columnOf(c *cell, published *results.PublishedTable) int {
	return slices.Index(published.Algorithms, param.Fold(c.Algorithm))
}

// departure says how a cell departs from a published table's protocol, or is empty.
func departure(c *cell, published *results.PublishedTable) string {
	settings := map[string]any{}
	if json.Unmarshal([]byte(c.ProblemParams), &settings) != nil || settings == nil {
		return "has parameters that cannot be read"
	}
	settings["dim"] = float64(c.Dim)
	settings["tolerance"] = c.Tolerance
	settings["population"] = float64(c.Population)
	other := published.Populations[param.Fold(c.Algorithm)]
	if other == results.AnyPopulation || other > 0 && other == c.Population {
		settings["population"] = published.Protocol["population"]
	}
	settings["max_steps"] = float64(c.MaxSteps)
	settings["max_evaluations"] = float64(c.MaxEvaluations)
	for _, key := range slices.Sorted(maps.Keys(published.Protocol)) {
		if want := published.Protocol[key]; !reflect.DeepEqual(settings[key], want) {
			return fmt.Sprintf("did not run with the protocol's %s=%s", key, asJSON(want))
		}
	}
	// A cap that comes before the protocol's makes another protocol.
	steps, _ := published.Protocol["max_steps"].(float64)
	evaluations, _ := published.Protocol["max_evaluations"].(float64)
	stated := results.Budget{Steps: int64(steps), Evaluations: int64(evaluations)}
	if stated != (results.Budget{}) && stated != c.Budget() && c.Reach(c.Budget()) < c.Reach(stated) {
		return "has another cap that comes before the protocol's " + stated.String()
	}
	return ""
}

// asJSON writes a whole number in full, though JSON has made it a float.
func asJSON(setting any) string {
	text, _ := json.Marshal(setting) // it was decoded from JSON
	return string(text)
}

// obstacle says why a cell does not stand for one of a published table's algorithms, or is empty. Those do that
// go by the algorithm's own name, and a baseline's only variant, since papers rarely give their baselines' settings.
func obstacle(c *cell, variants int, published *results.PublishedTable) string {
	switch {
	case c.byValue:
		return "is compared by its best values"
	case c.GivenLabel != c.Algorithm && (columnOf(c, published) == 0 || variants > 1):
		return "counts as a variant of " + c.Algorithm
	}
	return departure(c, published)
}

// match returns the cells of a problem that stand for a published table's algorithms,
// and why the first of those algorithms' other cells does not.
func (r *Report) match(p *problem, published *results.PublishedTable) (standIns []*cell, whyNot string) {
	if _, hasRow := published.Rows[p.cells[0].problemName()]; !hasRow || string(r.cost) != published.Cost {
		return nil, ""
	}
	variants := map[string]int{}
	for _, c := range p.cells {
		variants[c.Algorithm]++
	}
	for _, c := range p.cells {
		if columnOf(c, published) < 0 {
			continue
		}
		if why := obstacle(c, variants[c.Algorithm], published); why == "" {
			standIns = append(standIns, c)
		} else if whyNot == "" {
			whyNot = c.name() + " " + why
		}
	}
	return standIns, whyNot
}

// publishedNotes say why figures of the user's own tables are not shown. The presets' tables are
// offered to every report, and would fill the notes.
func (r *Report) publishedNotes() (notes []string) {
	for i := range r.options.Published {
		if published := &r.options.Published[i]; published.Own && r.options.Budget == nil {
			notes = append(notes, study.Printable(r.publishedNote(published)))
		}
	}
	return withoutEmpty(notes...)
}

func (r *Report) publishedNote(published *results.PublishedTable) string {
	if string(r.cost) != published.Cost {
		return fmt.Sprintf("The figures of %s are not shown: they need --cost %s.", published.Name, published.Cost)
	}
	shown := map[string]bool{}
	reasons := map[string]string{}
	for _, p := range r.problems {
		name := p.cells[0].problemName()
		if standIns, whyNot := r.match(p, published); len(standIns) > 0 {
			shown[name] = true
		} else if whyNot != "" {
			reasons[name] = cmp.Or(reasons[name], whyNot)
		}
	}
	maps.DeleteFunc(reasons, func(name, _ string) bool { return shown[name] })
	if names := slices.Sorted(maps.Keys(reasons)); len(names) > 0 {
		return fmt.Sprintf("The figures of %s are not shown for %s: %s.",
			published.Name, some(names, ", "), reasons[names[0]])
	}
	if len(shown) == 0 {
		return fmt.Sprintf("The figures of %s are not shown: "+
			"no cell here has one of its algorithms on one of its problems.", published.Name)
	}
	return ""
}
