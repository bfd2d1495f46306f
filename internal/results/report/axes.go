package report

import (
	"slices"
	"strings"

	"msnsweep/internal/results/grid"
	"msnsweep/internal/results/study"
	"msnsweep/param"
)

// problemPrefix names a problem's setting where an algorithm has one of the same name.
const problemPrefix = "problem."

// A gridAxis is a setting of the algorithms or of the problems.
type gridAxis struct {
	key       string
	ofProblem bool
}

// variants are a report's algorithms and problems as points of its grid, in the report's order.
type variants struct{ algorithms, problems []grid.Variant }

func (p *problem) variant() grid.Variant { return grid.Problem(p.cells[0].Cell) }

func (r *Report) variants() (v variants) {
	columns := map[string][]*study.Cell{}
	for _, p := range r.problems {
		v.problems = append(v.problems, p.variant())
		for _, c := range p.cells {
			columns[c.AlgorithmLabel] = append(columns[c.AlgorithmLabel], c.Cell)
		}
	}
	for _, label := range r.study.Algorithms {
		if cells := columns[label]; cells != nil {
			v.algorithms = append(v.algorithms, grid.Algorithm(cells))
		}
	}
	return v
}

// checkAxes refuses what the tuning plots cannot be drawn over, before any output is written.
func (r *Report) checkAxes() error {
	if len(r.options.Axes) == 0 {
		return nil
	}
	_, err := r.variants().parse(r.options.Axes)
	return err
}

// parse finds the settings that a user has named.
func (v variants) parse(names []string) (axes []gridAxis, err error) {
	if len(names) > 2 {
		return nil, study.Refuse("axes: %d are given, want one for a curve or two for a heat map", len(names))
	}
	known := map[string]gridAxis{}
	allowed := grid.Varying(v.algorithms)
	for _, key := range allowed {
		known[key] = gridAxis{key, false}
	}
	for _, key := range grid.Varying(v.problems) {
		name := problemPrefix + key
		known[name] = gridAxis{key, true}
		if _, taken := known[key]; !taken {
			name = key
			known[name] = gridAxis{key, true}
		}
		allowed = append(allowed, name)
	}
	for _, name := range names {
		axis, found := known[strings.TrimSpace(name)]
		if !found {
			axis, found = known[param.Fold(name)]
		}
		if !found {
			return nil, study.Refuse("axes: %w", param.Unknown("setting with several values", name, allowed))
		}
		if slices.Contains(axes, axis) {
			return nil, study.Refuse("axes: %q is given twice", name)
		}
		axes = append(axes, axis)
	}
	if !slices.ContainsFunc(v.subjects(axes), func(s []grid.Variant) bool { return varyIn(s, axes, false) }) {
		return nil, study.Refuse("axes: no one algorithm varies in both %s", strings.Join(names, " and "))
	}
	families := grid.Families(v.problems, func(p grid.Variant) grid.Variant { return p }, keysOf(axes, true)...)
	if !slices.ContainsFunc(families, func(family []grid.Variant) bool { return varyIn(family, axes, true) }) {
		return nil, study.Refuse("axes: no problems differ in just %s", strings.Join(keysOf(axes, true), " and "))
	}
	return axes, nil
}

// keysOf are those of the problems' axes, or of the algorithms'.
func keysOf(axes []gridAxis, ofProblem bool) (keys []string) {
	for _, axis := range axes {
		if axis.ofProblem == ofProblem {
			keys = append(keys, axis.key)
		}
	}
	return keys
}

// varyIn says that some problems, or some algorithms, take several values on each of their axes.
func varyIn(all []grid.Variant, axes []gridAxis, ofProblem bool) bool {
	return !slices.ContainsFunc(keysOf(axes, ofProblem), func(key string) bool {
		return len(grid.Values(all, key)) < 2
	})
}

// subjects are what the plots over some axes are each about: the variants of one algorithm if that is tuned,
// and else each by itself.
func (v variants) subjects(axes []gridAxis) [][]grid.Variant {
	if keysOf(axes, false) == nil {
		return slices.Collect(slices.Chunk(v.algorithms, 1))
	}
	return v.namesakes()
}

func (v variants) namesakes() [][]grid.Variant {
	return grid.GroupBy(v.algorithms, func(a grid.Variant) string {
		return a.Name + "\n" + a.Settings["command"] + "\n" + a.Settings["function"]
	})
}

// A tuningPlot is some axes, and what is drawn over them.
type tuningPlot struct {
	axes     []gridAxis
	subjects [][]grid.Variant
}

// usualPlots are a curve over each axis, and a heat map over each algorithm's two with the most values.
// One with a single axis takes the problems' first as its second.
func (v variants) usualPlots() (all []tuningPlot) {
	var ofProblems []gridAxis
	for _, key := range grid.Axes(v.problems) {
		ofProblems = append(ofProblems, gridAxis{key, true})
	}
	for _, subject := range v.namesakes() {
		var own []gridAxis
		for _, key := range grid.Axes(subject) {
			own = append(own, gridAxis{key, false})
		}
		subjects := [][]grid.Variant{subject}
		if both := slices.Concat(own, ofProblems); own != nil && len(both) > 1 {
			all = append(all, tuningPlot{both[:2], subjects})
		}
		for axis := range slices.Chunk(own, 1) {
			all = append(all, tuningPlot{axis, subjects})
		}
	}
	for axis := range slices.Chunk(ofProblems, 1) {
		all = append(all, tuningPlot{axis, v.subjects(axis)})
	}
	return all
}
