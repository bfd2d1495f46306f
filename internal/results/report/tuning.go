package report

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/results/grid"
	"msnsweep/internal/results/plots"
)

// tuning draws how the algorithms did over the axes of the grid.
func (p *chartMaker) tuning() gallery {
	g := gallery{
		title: "Tuning", place: beforeTables,
		caption: "Benchmarks with a known optimum are pooled by their mean area, " +
			"with its 95% interval over the seeds. " +
			"Any other has the median of its runs' best values, with their quartiles. Where an algorithm has " +
			"further axes, the best of their settings is shown. In a heat map the best tile is the brightest, " +
			"and has a frame. The best of many owes something to luck: try it again on other seeds.",
	}
	v := p.variants()
	var wanted []tuningPlot
	if len(p.options.Axes) == 0 {
		wanted = v.usualPlots()
	} else if axes, err := v.parse(p.options.Axes); err == nil { // Build has refused any others
		wanted = []tuningPlot{{axes, v.subjects(axes)}}
	}
	for _, plot := range wanted {
		for _, set := range p.problemSets(v, plot.axes) {
			g.charts = append(g.charts, p.drawTuning(plot, set)...)
		}
	}
	return g
}

func (p *chartMaker) drawTuning(plot tuningPlot, set problemSet) (all []drawing) {
	axes := plot.axes
	over := strings.Join(slices.Concat(keysOf(axes, false), keysOf(axes, true)), " ")
	if len(axes) == 1 && axes[0].ofProblem {
		chart, series := set.curves(plot.subjects, axes[0])
		chart.Title = set.title(axes)
		return named("tuning-curve "+over+" on "+chart.Title, p.spread(chart, series))
	}
	for _, subject := range plot.subjects {
		set := set.sharedBy(subject, axes)
		if len(set.problems) == 0 || !varyIn(subject, axes, false) || len(set.scores(subject, axes)) == 0 {
			continue
		}
		varying := grid.Varying(subject)
		who := subject[0].Name
		labelOf := func(v grid.Variant) string { return grid.LabelWithout(v.Label, varying...) }
		if len(grid.GroupBy(subject, labelOf)) == 1 {
			who = labelOf(subject[0])
		}
		title, name := who+" on "+set.title(axes), who+" "+over+" on "+set.title(axes)
		if others := slices.DeleteFunc(varying, func(key string) bool {
			return slices.Contains(axes, gridAxis{key, false})
		}); len(others) > 0 {
			title += ", at the best " + some(others, ", ")
		}
		if len(axes) == 2 {
			all = append(all, drawing{title, set.heatMap(title, subject, axes), "tuning-map " + name})
			continue
		}
		chart, series := set.curves([][]grid.Variant{subject}, axes[0])
		series[0].Label = ""
		chart.Title, chart.Series = title, series
		all = append(all, drawing{title, chart, "tuning-curve " + name})
	}
	return all
}

func (set problemSet) heatMap(title string, algorithms []grid.Variant, axes []gridAxis) plots.HeatMap {
	scores := set.scores(algorithms, axes)
	heat := plots.HeatMap{
		Title: title,
		X:     plots.Axis{Label: axes[0].key, Categories: set.valuesOf(axes[0], algorithms)},
		Y:     plots.Axis{Label: axes[1].key, Categories: set.valuesOf(axes[1], algorithms)},
	}
	for _, y := range heat.Y.Categories {
		row := slices.Repeat([]float64{math.NaN()}, len(heat.X.Categories))
		for i, x := range heat.X.Categories {
			if s, has := scores[gridPoint{x, y}]; has {
				row[i] = s.middle
			}
		}
		heat.Values = append(heat.Values, row)
	}
	heat.Z = set.scoreAxis(slices.Concat(heat.Values...))
	_, heat.LowerIsBetter = set.measure()
	return heat
}

// curves has a series for each subject that has any score, under the label of its first algorithm.
func (set problemSet) curves(subjects [][]grid.Variant, axis gridAxis) (chart plots.Chart, all []plots.Series) {
	values := set.valuesOf(axis, slices.Concat(subjects...))
	x, places := settingAxis(axis.key, values)
	var shown []float64
	for _, subject := range subjects {
		scores := set.scores(subject, []gridAxis{axis})
		series := plots.Series{Label: subject[0].Label, X: places}
		for _, value := range values {
			s, has := scores[gridPoint{value}]
			if !has {
				s = noScore
			}
			series.Low = append(series.Low, s.low)
			series.Y = append(series.Y, s.middle)
			series.High = append(series.High, s.high)
		}
		if len(scores) > 0 {
			all = append(all, series)
			shown = append(shown, slices.Concat(series.Low, series.Y, series.High)...)
		}
	}
	if all == nil {
		return chart, nil
	}
	return plots.Chart{X: x, Y: set.scoreAxis(shown), Marked: true}, all
}

// scoreAxis spans some scores, of which at least one is finite.
func (set problemSet) scoreAxis(scores []float64) plots.Axis {
	scores = slices.DeleteFunc(scores, func(x float64) bool { return !isFinite(x) })
	axis := plots.Axis{Min: slices.Min(scores), Max: slices.Max(scores)}
	axis.Label, _ = set.measure()
	axis.Log = !set.byArea && axis.Min > 0 && axis.Max >= 100*axis.Min
	return axis
}

// settingAxis places a setting's values on the scale, linear or logarithmic, that spreads them more evenly.
// Words stand side by side, and so do numbers that either scale would crowd, such as 0 among powers of ten.
func settingAxis(key string, values []string) (axis plots.Axis, places []float64) {
	const mostTicks, crowded = 10, 0.02
	var logs []float64
	for _, value := range values {
		if x, err := strconv.ParseFloat(value, 64); err == nil && isFinite(x) {
			places = append(places, x)
			logs = append(logs, math.Log(x))
		}
	}
	if len(places) == len(values) {
		axis = plots.Axis{Label: key, Min: places[0], Max: places[len(places)-1]}
		closest := leastStep(places)
		if axis.Log = axis.Min > 0 && axis.Max >= 4*axis.Min && leastStep(logs) > closest; axis.Log {
			closest = leastStep(logs)
		}
		if len(values) > mostTicks {
			return axis, places
		}
		if closest >= crowded {
			axis.Ticks = places
			return axis, places
		}
	}
	places = make([]float64, len(values))
	for i := range places {
		places[i] = float64(i)
	}
	return plots.Axis{Label: key, Min: -0.5, Max: float64(len(values)) - 0.5, Categories: values}, places
}

// leastStep is the smallest gap between ascending numbers, as a share of their span.
func leastStep(numbers []float64) float64 {
	least := 1.0
	for i := 1; i < len(numbers); i++ {
		least = min(least, (numbers[i]-numbers[i-1])/(numbers[len(numbers)-1]-numbers[0]))
	}
	return least
}
