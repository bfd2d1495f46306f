package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"sync"

	"msnsweep/internal/results/curves"
	"msnsweep/internal/results/plots"
	"msnsweep/internal/results/study"
	"msnsweep/internal/safefile"
	"msnsweep/internal/suite"
)

// A gallery is the charts of one kind.
type gallery struct {
	// name starts the names of their files.
	name, title, caption string
	charts               []drawing
	place                place
}

// A place is a part of the page.
type place int8

const (
	afterTables place = iota
	beforeTables
	besideRanking
)

// fewProblems is the most whose convergence comes before the tables.
const fewProblems = 3

// A drawing is a chart of any kind, which is drawn on demand.
type drawing struct {
	title string
	chart interface{ Figure() *plots.Figure }
	// name, if not empty, stands for the gallery's name and the title in the name of its file.
	name string
}

func drawings(charts []plots.Chart) (all []drawing) {
	for _, chart := range charts {
		all = append(all, drawing{title: chart.Title, chart: chart})
	}
	return all
}

// named gives the files of some charts a name, and a number if there are several.
func named(name string, charts []plots.Chart) []drawing {
	all := drawings(charts)
	for i := range all {
		all[i].name = name
		if len(all) > 1 {
			all[i].name += fmt.Sprintf(" %d of %d", i+1, len(all))
		}
	}
	return all
}

// A chartMaker makes the charts of a report.
type chartMaker struct {
	*Report
	curves map[*study.Cell]*curves.Curve
	units  curves.Units
	// placements has an entry for each algorithm but the reference, and pages counts the charts that they need.
	placements map[string]placement
	pages      int
}

// A placement says which of several charts shows an algorithm, and in which style.
type placement struct{ page, style int }

// galleries reads the traces, once for the page and the files.
// With a *study.MissingTraces error the charts show the other runs.
func (r *Report) galleries() ([]gallery, error) {
	if r.charts == nil {
		r.charts = sync.OnceValues(r.makeGalleries)
	}
	all, err := r.charts()
	return slices.Clone(all), err
}

func (r *Report) makeGalleries() ([]gallery, error) {
	p := chartMaker{Report: r, units: r.chartUnits()}
	var err error
	p.curves, err = curves.Collect(r.study, p.units)
	p.placeAlgorithms()
	const bands = "A line is the median over the runs, and its band spans the quartiles. " +
		"A run that has ended keeps its last value."
	training := gallery{
		name: "training", title: "Training loss", place: beforeTables,
		caption: "The lowest loss so far on the training examples. " + bands,
	}
	convergence := gallery{name: "convergence", title: "Convergence", caption: "The best value so far. " + bands}
	if slices.ContainsFunc(r.cells(), (*cell).IsNoisy) {
		convergence.caption += " A noisy run has one value, its score, from its end on."
	}
	if len(r.problems) <= fewProblems {
		convergence.place = beforeTables
	}
	for _, problem := range r.study.Problems {
		if problem.Cells[0].DataSet {
			training.addTraining(p.convergence(problem), p.validation(problem))
		} else {
			convergence.charts = append(convergence.charts, drawings(p.convergence(problem))...)
		}
	}
	all := []gallery{
		p.pooledDistribution(), p.ranks(), training, p.tuning(), p.distributionsByDimension(), p.ranksByDimension(),
		p.distributionOfAll(), p.distributionsByGroup(), p.scaling(), convergence, p.distributionsByProblem(),
	}
	return slices.DeleteFunc(all, func(g gallery) bool { return len(g.charts) == 0 }), err
}

func (r *Report) chartUnits() curves.Units {
	units := curves.Units{Cost: r.curveCost, Training: study.Steps}
	if r.options.Budget != nil {
		units.Training = r.cost
	}
	units.COCO = units.Cost == study.Evaluations && slices.ContainsFunc(r.problems, func(p *problem) bool {
		return p.cells[0].HasOptimum() && !p.cells[0].IsObjective()
	})
	return units
}

// placeAlgorithms spreads the algorithms evenly over as few charts as can tell them apart. The reference is in each.
func (p *chartMaker) placeAlgorithms() {
	others := slices.DeleteFunc(slices.Clone(p.study.Algorithms),
		func(label string) bool { return label == p.reference })
	const free = plots.MaxSeries - 1
	p.pages = max(1, (len(others)+free-1)/free)
	size := (len(others) + p.pages - 1) / p.pages
	p.placements = map[string]placement{}
	for i, label := range others {
		p.placements[label] = placement{i / size, 1 + i%size}
	}
}

// spread deals series out to copies of a chart.
func (p *chartMaker) spread(chart plots.Chart, all []plots.Series) (charts []plots.Chart) {
	var reference []plots.Series
	pages := map[int][]plots.Series{}
	for _, series := range all {
		if at, placed := p.placements[series.Label]; placed {
			series.Style = at.style
			pages[at.page] = append(pages[at.page], series)
		} else {
			reference = append(reference, series)
		}
	}
	if len(pages) == 0 && len(reference) > 0 {
		pages[0] = nil
	}
	for i, page := range slices.Sorted(maps.Keys(pages)) {
		charts = append(charts, chart)
		charts[i].Series = slices.Concat(reference, pages[page])
		if len(pages) > 1 {
			charts[i].Title += fmt.Sprintf(" (%d of %d)", i+1, len(pages))
		}
	}
	return charts
}

func (p *chartMaker) convergence(problem *study.Problem) []plots.Chart {
	first := problem.Cells[0]
	chart := plots.Chart{
		Title: chartTitle(first),
		X:     plots.Axis{Label: string(p.units.Cost), Log: true},
		Y:     plots.Axis{Label: "best value"},
	}
	var all []plots.Series
	for _, cell := range problem.Cells {
		if curve := p.curves[cell]; curve != nil {
			series := plots.Series{
				Label: cell.AlgorithmLabel, X: curve.Costs, Y: curve.Median, Low: curve.Low, High: curve.High,
			}
			if cell.Maximize && !cell.HasOptimum() {
				series.Y = negated(curve.Median)
				series.Low = negated(curve.High)
				series.High = negated(curve.Low)
			}
			all = append(all, series)
		}
	}
	chart.Y.Log = first.HasOptimum()
	if !fitAxes(&chart, all) {
		return nil
	}
	switch target := first.Runs[0].Target; {
	case first.DataSet:
		chart.X = plots.Axis{Label: string(p.units.Training), Max: chart.X.Max}
		chart.Y.Label = "training loss"
		chart.Y.Min = 0
		if first.HasTarget() {
			chart.Target = &target
		}
	case first.HasOptimum():
		chart.Y.Label = "gap to the optimal value"
		if gap := first.TargetGap(); gap > 0 {
			chart.Target = &gap
			// Runs stop at the target, so how far below it they fell means nothing.
			chart.Y.Min = gap
			chart.Y.Max = max(chart.Y.Max, 2*gap)
		}
	case first.HasTarget():
		chart.Target = &target
		chart.Y.Min, chart.Y.Max = min(chart.Y.Min, target), max(chart.Y.Max, target)
	}
	return p.spread(chart, all)
}

// chartTitle names a cell's problem. A BBOB function's label lacks the default dimension, which a plot must state.
func chartTitle(c *study.Cell) string {
	if suite.Function(c.ProblemLabel) > 0 {
		return fmt.Sprintf("%s dim=%d", c.ProblemLabel, c.Dim)
	}
	return c.ProblemLabel
}

func negated(values []float64) []float64 {
	out := make([]float64, len(values))
	for i, x := range values {
		out[i] = -x
	}
	return out
}

// fitAxes sets the ranges to what the series cover, and reports whether there is anything to see.
func fitAxes(chart *plots.Chart, all []plots.Series) bool {
	x, y := &chart.X, &chart.Y
	x.Min = math.Inf(1)
	x.Max = 0
	y.Min = math.Inf(1)
	y.Max = math.Inf(-1)
	for _, s := range all {
		for i := range s.Y {
			if !isFinite(s.Y[i]) {
				continue
			}
			x.Min = min(x.Min, s.X[i])
			x.Max = max(x.Max, s.X[i])
			for _, value := range [...]float64{s.Low[i], s.Y[i], s.High[i]} {
				if isFinite(value) && (value > 0 || !y.Log) {
					y.Min = min(y.Min, value)
					y.Max = max(y.Max, value)
				}
			}
		}
	}
	return y.Min <= y.Max
}

// WritePlots writes every chart into a folder, in each of the formats, and returns the number of files.
func (r *Report) WritePlots(dir string, formats []string) (int, error) {
	galleries, err := r.galleries()
	if err != nil {
		return 0, err
	}
	_, byVariable, err := r.designs()
	if err != nil {
		return 0, err
	}
	if err := safefile.MkdirAll(dir); err != nil {
		return 0, err
	}
	var charts []drawing
	var names []string
	var namer study.FileNames
	for _, g := range append(galleries, byVariable...) {
		for _, chart := range g.charts {
			names = append(names, namer.For(cmp.Or(chart.name, g.name+" "+chart.title)))
			charts = append(charts, chart)
		}
	}
	failures := make([]error, len(charts))
	inParallel(len(charts), func(i int) {
		figure := charts[i].chart.Figure()
		for _, format := range formats {
			failures[i] = figure.Save(filepath.Join(dir, names[i]+"."+format), format)
			if failures[i] != nil {
				return
			}
		}
	})
	return len(charts) * len(formats), cmp.Or(failures...)
}
