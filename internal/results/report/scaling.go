package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"msnsweep/internal/results/bbob2009"
	"msnsweep/internal/results/grid"
	"msnsweep/internal/results/plots"
	"msnsweep/internal/results/stats"
)

// scaling draws the ERT against the dimension, for each problem with an optimum that was run in several.
func (p *chartMaker) scaling() gallery {
	g := gallery{
		title: "ERT by dimension",
		caption: "The expected running time to the finest target; lower is better. An arrow is a lower bound: " +
			"no run reached the target, and it stands at the cost of all runs.",
	}
	problems := p.problemsWith(func(problem *problem) bool {
		return problem.cells[0].HasOptimum() && problem.cells[0].Dim > 0
	})
	hasYardstick := false
	for _, family := range grid.Families(problems, (*problem).variant, grid.Dim) {
		if len(family) < 2 {
			continue
		}
		slices.SortFunc(family, func(a, b *problem) int { return cmp.Compare(a.cells[0].Dim, b.cells[0].Dim) })
		label := grid.LabelWithout(family[0].label, grid.Dim)
		charts := p.scalingCharts(label, family)
		g.charts = append(g.charts, named("ert-by-dimension "+label, charts)...)
		hasYardstick = hasYardstick || len(charts) > 0 && charts[0].Yardstick != nil
	}
	if hasYardstick {
		g.caption += " " + bbob2009.Credit
	}
	return g
}

func (p *chartMaker) scalingCharts(label string, family []*problem) []plots.Chart {
	chart := plots.Chart{
		X: plots.Axis{Label: "dimension", Log: true}, Y: plots.Axis{Label: "ERT in " + string(p.units.Cost), Log: true},
		Marked: true,
	}
	for _, problem := range family {
		chart.X.Ticks = append(chart.X.Ticks, float64(problem.cells[0].Dim))
	}
	dims := chart.X.Ticks
	gaps := func() []float64 { return slices.Repeat([]float64{math.NaN()}, len(dims)) }
	byLabel := map[string]*plots.Series{}
	best := plots.Series{Label: bbob2009.Name, X: dims, Y: gaps()}
	var values []float64
	for i, problem := range family {
		for _, c := range problem.cells {
			runtimes := p.runtimesOf(c)
			if runtimes == nil {
				continue
			}
			series := byLabel[c.AlgorithmLabel]
			if series == nil {
				series = &plots.Series{Label: c.AlgorithmLabel, X: dims, Y: gaps()}
				byLabel[c.AlgorithmLabel] = series
			}
			if series.Y[i] = runtimes.ERT.If(stats.Point); runtimes.ERT.Bound == stats.Above {
				if series.Bounds == nil {
					series.Bounds = gaps()
				}
				series.Bounds[i] = runtimes.ERT.Value
			}
			values = append(values, runtimes.ERT.Value)
			chart.Title = fmt.Sprintf("%s, to a gap of %.3g", label, runtimes.Targets[0])
			best.Y[i] = problem.best2009(runtimes.Targets[0]) / dims[i]
		}
	}
	if p.units.COCO {
		chart.Y.Label += " / dimension"
		if slices.ContainsFunc(best.Y, isFinite) {
			chart.Yardstick = &best
			values = append(values, best.Y...)
		}
	}
	values = slices.DeleteFunc(values, func(x float64) bool { return !(x > 0) })
	if len(values) == 0 {
		return nil
	}
	chart.X.Min, chart.X.Max = dims[0], dims[len(dims)-1]
	chart.Y.Min = math.Pow(10, math.Floor(math.Log10(slices.Min(values))))
	chart.Y.Max = math.Pow(10, math.Floor(math.Log10(slices.Max(values)))+1)
	var all []plots.Series
	for _, label := range p.study.Algorithms {
		if series := byLabel[label]; series != nil {
			all = append(all, *series)
		}
	}
	return p.spread(chart, all)
}
