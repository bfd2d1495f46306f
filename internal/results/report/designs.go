package report

import (
	"fmt"
	"io"
	"math"
	"slices"

	"msnsweep/internal/results/designs"
	"msnsweep/internal/results/plots"
	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/study"
	"msnsweep/internal/results/table"
	"msnsweep/internal/words"
	"msnsweep/search"
)

const (
	// A glance ends with the best designs of so many problems, and a page has those of so many.
	glanceDesigns, pageDesigns = 10, 200
	// maxSampled is the most problems whose values are drawn against their variables.
	maxSampled = 20
)

// designProblems returns the first of the problems whose best design is wanted, and counts the rest.
func (r *Report) designProblems(most int, test func(*study.Problem) bool) (first []*study.Problem, more int) {
	for _, p := range r.study.Problems {
		if designs.IsDesignProblem(p) && test(p) {
			first = append(first, p)
		}
	}
	return first[:min(most, len(first))], max(0, len(first)-most)
}

// writeBest writes the best designs of the latest sweep's problems.
func (r *Report) writeBest(w io.Writer) error {
	problems, more := r.designProblems(glanceDesigns, func(p *study.Problem) bool {
		return !r.hasPlan || slices.ContainsFunc(p.Cells, (*study.Cell).IsPlanned)
	})
	best, err := designs.Find(r.study, problems)
	if err != nil || len(best) == 0 {
		return err
	}
	fmt.Fprintln(w)
	if err := designs.WriteText(w, best); err != nil || more == 0 {
		return err
	}
	_, err = fmt.Fprintf(w, "\nmsnsweep best also has the designs of %s.\n", words.Count(more, "more problem"))
	return err
}

// designs returns the best designs, and the charts of values against variables.
// There are none once runs are cut short, since the designs are those of whole runs.
func (r *Report) designs() ([]*designs.Best, []gallery, error) {
	if r.options.Budget != nil || r.options.Tolerance != nil {
		return nil, nil, nil
	}
	problems, _ := r.designProblems(pageDesigns, func(*study.Problem) bool { return true })
	best, err := designs.Find(r.study, problems)
	if err != nil {
		return nil, nil, err
	}
	galleries, err := r.variableGalleries(best)
	return best, galleries, err
}

func designTables(all []*designs.Best) (tables []table.Table) {
	for _, best := range all {
		t := table.Table{
			Title: best.Cell.ProblemLabel + ": " + best.Headline(), Caption: best.Origin(),
			Header: []string{"Name", "Value"},
		}
		for _, line := range best.Lines() {
			t.Add(table.Plain, line.Name, line.Value)
		}
		tables = append(tables, t)
	}
	return tables
}

// variableGalleries has a gallery for each problem with logged evaluations or designs of its own.
func (r *Report) variableGalleries(best []*designs.Best) ([]gallery, error) {
	problems := slices.DeleteFunc(slices.Clone(r.study.Problems), func(p *study.Problem) bool {
		return p.Cells[0].DataSet
	})
	slices.SortStableFunc(problems, func(a, b *study.Problem) int { return priority(a) - priority(b) })
	samples, unread, err := designs.Samples(r.study, problems[:min(len(problems), maxSampled)])
	var galleries []gallery
	for _, sample := range samples {
		var own *designs.Best
		if i := slices.IndexFunc(best, func(b *designs.Best) bool {
			return b.Cell.ProblemLabel == sample.Problem.Label
		}); i >= 0 && best[i].Feasible() {
			own = best[i]
		}
		g := variableGallery(sample, own)
		if len(unread) > 0 {
			g.caption += " Left out: " + study.Printable(unread[0].Error()) + "."
		}
		galleries = append(galleries, g)
	}
	return galleries, err
}

func priority(p *study.Problem) int {
	if designs.IsDesignProblem(p) {
		return 0
	}
	return 1
}

// variableGallery draws a sample's values against each variable. best may be nil.
func variableGallery(sample *designs.Sample, best *designs.Best) gallery {
	label, points := sample.Problem.Label, sample.Points()
	g := gallery{name: "variable", title: "Value by variable: " + label, caption: sampleCaption(sample, len(points))}
	y := valueAxis(points, sample.Problem.Cells[0].Maximize)
	for i, v := range sample.Variables {
		name := study.Printable(v.Name)
		if name == "" {
			name = fmt.Sprintf("x[%d]", sample.Places[i])
		}
		chart := plots.Scatter{Title: label + ": " + name, X: variableAxis(&v, points, i), Y: y}
		chart.X.Label = name
		for _, choice := range v.Choices {
			chart.X.Categories = append(chart.X.Categories, study.Printable(fmt.Sprint(choice)))
		}
		for n, p := range points {
			dot := plots.Dot{X: p.X[i], Y: p.Value}
			if v.Choices != nil {
				dot.X += spreadAside(n)
			}
			if p.Feasible {
				chart.Feasible = append(chart.Feasible, dot)
			} else {
				chart.Infeasible = append(chart.Infeasible, dot)
			}
		}
		if best != nil && sample.Places[i] < len(best.Row.BestX) {
			chart.Best = []plots.Dot{{X: best.Row.BestX[sample.Places[i]], Y: best.Row.BestValue}}
		}
		g.charts = append(g.charts, drawing{title: chart.Title, chart: chart})
	}
	return g
}

// spreadAside moves the n-th dot of a category sideways, evenly by the golden ratio, so that they hide few others.
func spreadAside(n int) float64 { return 0.6 * (math.Mod(float64(n)*math.Phi, 1) - 0.5) }

func sampleCaption(sample *designs.Sample, shown int) string {
	caption := "The best design of each run; no evaluations were logged (see log_evaluations)."
	if sample.Logged {
		caption = "The logged evaluations of all runs that gave a value."
	}
	if shown < sample.Total {
		caption += fmt.Sprintf(" Of %d, %d are shown: the best, and a random share of all.", sample.Total, shown)
	}
	if sample.Omitted > 0 {
		caption += fmt.Sprintf(" The last %s are left out.", words.Count(sample.Omitted, "variable"))
	}
	return caption + " Values far beyond the rest are drawn at the edge."
}

// variableAxis spans a variable's range, or where that is not known the values at place i of the points.
func variableAxis(v *search.Variable, points []designs.Point, i int) plots.Axis {
	switch {
	case v.Choices != nil:
		return plots.Axis{Min: v.Lower - 0.5, Max: v.Upper + 0.5}
	case !math.IsNaN(v.Lower):
		return plots.Axis{Min: v.Lower, Max: v.Upper, Log: v.Log, Whole: v.Integer}
	}
	axis := plots.Axis{Min: math.Inf(1), Max: math.Inf(-1)}
	for _, p := range points {
		axis.Min, axis.Max = min(axis.Min, p.X[i]), max(axis.Max, p.X[i])
	}
	return axis
}

// valueAxis is logarithmic for positive values over two decades or more.
// Otherwise it leaves out the far end of the bad values, where one penalty would flatten all the rest.
func valueAxis(points []designs.Point, maximize bool) plots.Axis {
	values := make([]float64, len(points))
	for i, p := range points {
		values[i] = p.Value
	}
	slices.Sort(values)
	axis := plots.Axis{Label: "value", Min: values[0], Max: values[len(values)-1]}
	low, high := stats.Quantile(values, 0.05), stats.Quantile(values, 0.95)
	axis.Log = axis.Min > 0 && high >= 100*axis.Min
	switch {
	case axis.Log || low == high:
	case maximize:
		axis.Min = max(axis.Min, low-(axis.Max-low))
	default:
		axis.Max = min(axis.Max, high+(high-axis.Min))
	}
	return axis
}
