package report

import (
	"fmt"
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
	var poolable []problemSet
	for _, family := range grid.Families(problems, func(p gridProblem) grid.Variant { return p.Variant }, keys...) {
		set := problemSet{problems: family}
		switch c := set.anyCell(); {
		case !varyIn(set.variants(), axes, true):
		case !overBudget && c.HasOptimum() && !c.IsObjective() && p.missingTraces == nil:
			poolable = append(poolable, set)
		default:
			all = append(all, set)
		}
	}
	// Each point of a pool must stand for the same families.
	var pools []problemSet
	for _, sets := range grid.GroupBy(poolable, func(set problemSet) string { return set.coverage(axes) }) {
		pool := problemSet{byArea: true}
		for _, set := range sets {
			pool.problems = append(pool.problems, set.problems...)
		}
		pools = append(pools, pool)
	}
	return append(pools, all...)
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

// sharedBy leaves out of a pool the problems on which one of the algorithms has no runs.
// Along an axis of the problems that would make the points unlike, so there it has a gap instead.
func (set problemSet) sharedBy(algorithms []grid.Variant, axes []gridAxis) problemSet {
	if set.byArea && keysOf(axes, true) == nil {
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
	if slices.ContainsFunc(problems, func(p gridProblem) bool { return p.cells[algorithm] == nil }) {
		return noScore
	}
	if set.byArea {
		var area stats.MeanOfMeans
		for _, p := range problems {
			area.Add(p.cells[algorithm].areas(), len(p.cells[algorithm].Runs))
		}
		within := area.Interval()
		return score{max(0, within.Lo), area.Mean(), min(1, within.Hi)}
	}
	c := problems[0].cells[algorithm]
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

func (set problemSet) byPoint(axes []gridAxis) map[gridPoint][]gridProblem {
	byPoint := map[gridPoint][]gridProblem{}
	for _, p := range set.problems {
		if point, has := (gridPoint{}).at(p.Variant, axes, true); has {
			byPoint[point] = append(byPoint[point], p)
		}
	}
	return byPoint
}

// coverage is the same for sets that have problems at the same points.
func (set problemSet) coverage(axes []gridAxis) string {
	var points []string
	for point := range set.byPoint(axes) {
		points = append(points, fmt.Sprintf("%q", point))
	}
	slices.Sort(points)
	return fmt.Sprint(points)
}

// scores has, for each point, that of the best of the algorithms there.
func (set problemSet) scores(algorithms []grid.Variant, axes []gridAxis) map[gridPoint]score {
	_, lowerIsBetter := set.measure()
	best := map[gridPoint]score{}
	for part, problems := range set.byPoint(axes) {
		for _, a := range algorithms {
			point, has := part.at(a, axes, false)
			s := set.score(a.Label, problems)
			if !has || math.IsNaN(s.middle) {
				continue
			}
			other, seen := best[point]
			if !seen || lowerIsBetter && s.middle < other.middle || !lowerIsBetter && s.middle > other.middle {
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
