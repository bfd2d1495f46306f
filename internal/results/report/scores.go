package report

import (
	"math"
	"slices"

	"msnsweep/internal/results/grid"
	"msnsweep/internal/results/stats"
	"msnsweep/internal/words"
)

// A gridProblem is a problem with its settings, and its cells by the algorithms' labels.
type gridProblem struct {
	grid.Variant
	cells map[string]*cell
}

// A problemSet is the problems that one tuning plot covers.
type problemSet struct {
	problems []gridProblem
	// byArea says that they are pooled by area. If not, they differ only along the plot's axes.
	byArea bool
}

// problemSets pools the benchmarks that have an optimum. The areas of others may be relative to their own runs,
// and any area ends at the smallest budget, so it cannot compare budgets.
func (p *chartMaker) problemSets(v variants, axes []gridAxis) (all []problemSet) {
	keys := keysOf(axes, true)
	overBudget := slices.ContainsFunc(keysOf(axes, false), func(key string) bool {
		return key == grid.MaxSteps || key == grid.MaxEvaluations
	})
	problems := make([]gridProblem, len(p.problems))
	for i, problem := range p.problems {
		problems[i] = gridProblem{v.problems[i], map[string]*cell{}}
		for _, c := range problem.cells {
			problems[i].cells[c.AlgorithmLabel] = c
		}
	}
	pool := problemSet{byArea: true}
	for _, family := range grid.Families(problems, func(p gridProblem) grid.Variant { return p.Variant }, withDim(keys)...) {
		set := problemSet{problems: family}
		switch {
		case !varyIn(set.variants(), axes, true):
		case !overBudget && set.anyCell().HasOptimum() && !set.anyCell().IsObjective() && p.missingTraces == nil:
			pool.problems = append(pool.problems, family...)
		default:
			all = append(all, set.parted(keys)...)
		}
	}
	if pool.problems != nil {
		all = slices.Insert(all, 0, pool)
	}
	return all
}

// withDim adds the dimension, which may follow from other settings.
func withDim(keys []string) []string { return append(slices.Clip(keys), grid.Dim) }

// parted has a set for each dimension that the labels name and that is not among the axes.
func (set problemSet) parted(keys []string) (all []problemSet) {
	for _, problems := range grid.GroupBy(set.problems, func(p gridProblem) string {
		if slices.Contains(keys, grid.Dim) {
			return ""
		}
		return p.InLabel(grid.Dim)
	}) {
		all = append(all, problemSet{problems: problems})
	}
	return all
}

func (set problemSet) variants() (all []grid.Variant) {
	for _, p := range set.problems {
		all = append(all, p.Variant)
	}
	return all
}

func (set problemSet) anyCell() *cell {
	for _, c := range set.problems[0].cells {
		return c
	}
	return nil
}

// sharedBy leaves out the problems on which one of the algorithms has no runs, unless each is shown by itself.
func (set problemSet) sharedBy(algorithms []grid.Variant) problemSet {
	if set.byArea {
		set.problems = slices.DeleteFunc(slices.Clone(set.problems), func(p gridProblem) bool {
			return slices.ContainsFunc(algorithms, func(a grid.Variant) bool { return p.cells[a.Label] == nil })
		})
	}
	return set
}

func (set problemSet) title(axes []gridAxis) string {
	if set.byArea && len(set.problems) > 1 {
		return words.Count(len(set.problems), "problem")
	}
	return grid.LabelWithout(set.problems[0].Label, keysOf(axes, true)...)
}

// measure names the set's figure, and says which way is better.
func (set problemSet) measure() (label string, lowerIsBetter bool) {
	switch c := set.anyCell(); {
	case set.byArea:
		return "area (higher is better)", false
	case c.HasOptimum():
		return "median gap to the optimal value", true
	case c.DataSet:
		return "median training loss", true
	case c.Maximize:
		return "median best value (higher is better)", false
	}
	return "median best value (lower is better)", true
}

// A score is a figure with its interval or its quartiles. All are NaN where there is none.
type score struct{ low, middle, high float64 }

var noScore = score{math.NaN(), math.NaN(), math.NaN()}

func (set problemSet) score(algorithm string, problems []gridProblem) score {
	if set.byArea {
		var area stats.MeanOfMeans
		for _, p := range problems {
			area.Add(p.cells[algorithm].areas(), len(p.cells[algorithm].Runs))
		}
		within := area.Interval()
		return score{max(0, within.Lo), area.Mean(), min(1, within.Hi)}
	}
	c := problems[0].cells[algorithm]
	if c == nil {
		return noScore
	}
	values := c.figures().best
	if c.HasOptimum() {
		values = c.figures().distance
	}
	if !isFinite(values.median) {
		return noScore
	}
	return score{min(values.upper, values.lower), values.median, max(values.upper, values.lower)}
}

// A gridPoint has a value for each axis of a plot.
type gridPoint [2]string

// at fills in a problem's or an algorithm's part of the point, if it has those settings.
func (p gridPoint) at(v grid.Variant, axes []gridAxis, ofProblem bool) (_ gridPoint, has bool) {
	for i, axis := range axes {
		if axis.ofProblem == ofProblem {
			if p[i], has = v.Settings[axis.key]; !has {
				return p, false
			}
		}
	}
	return p, true
}

// scores has, for each point, that of the best of the algorithms there.
func (set problemSet) scores(algorithms []grid.Variant, axes []gridAxis) map[gridPoint]score {
	byPoint := map[gridPoint][]gridProblem{}
	for _, p := range set.problems {
		if point, has := (gridPoint{}).at(p.Variant, axes, true); has {
			byPoint[point] = append(byPoint[point], p)
		}
	}
	_, lowerIsBetter := set.measure()
	best := map[gridPoint]score{}
	for part, problems := range byPoint {
		for _, a := range algorithms {
			point, has := part.at(a, axes, false)
			s := set.score(a.Label, problems)
			if !has || math.IsNaN(s.middle) {
				continue
			}
			if other, seen := best[point]; !seen || s.middle != other.middle && s.middle < other.middle == lowerIsBetter {
				best[point] = s
			}
		}
	}
	return best
}

func (set problemSet) valuesOf(axis gridAxis, algorithms []grid.Variant) []string {
	if axis.ofProblem {
		return grid.Values(set.variants(), axis.key)
	}
	return grid.Values(algorithms, axis.key)
}
