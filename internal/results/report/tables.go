package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/table"
)

// maxColumns is the most algorithms that a table sets side by side.
const maxColumns = 40

// ratioHeader names what the paper's own tables, and the CSV, call a speedup.
const ratioHeader = "ERT ratio"

const rangeMeans = "Its range leaves out those that solved nothing."

func (r *Report) problemsWith(test func(*problem) bool) []*problem {
	return slices.DeleteFunc(slices.Clone(r.problems), func(p *problem) bool { return !test(p) })
}

// problemsWhere selects problems by what all their cells share.
func (r *Report) problemsWhere(test func(*cell) bool) []*problem {
	return r.problemsWith(func(p *problem) bool { return test(p.cells[0]) })
}

func countCells(problems []*problem) (cells int) {
	for _, p := range problems {
		cells += len(p.cells)
	}
	return cells
}

func withoutEmptyColumns(t table.Table) table.Table {
	for column := len(t.Header) - 1; column > 0; column-- {
		filled := func(row table.Row) bool { return row.Kind != table.Heading && row.Cells[column] != "" }
		if slices.ContainsFunc(t.Rows, filled) {
			continue
		}
		t.Header = slices.Delete(t.Header, column, column+1)
		for i := range t.Rows {
			if row := &t.Rows[i]; row.Kind != table.Heading {
				row.Cells = slices.Delete(row.Cells, column, column+1)
				for i, strong := range row.Strong {
					if strong > column {
						row.Strong[i]--
					}
				}
			}
		}
	}
	return t
}

func (r *Report) overview(problems []*problem) table.Table {
	if len(r.study.Algorithms) > maxColumns {
		return table.Table{}
	}
	t := r.matrix(fmt.Sprintf("ERT in %s", r.cost), r.study.Algorithms)
	t.Name, t.Optional = "ert", true
	t.Header[len(t.Header)-1] = ratioHeader
	t.Caption = sentences(r.ertMeans(), r.onRatios(rangeMeans))
	for _, p := range problems {
		r.addMatrixRows(&t, p.label, p.cells)
	}
	return t
}

// matrix starts a table with a column for each algorithm.
func (r *Report) matrix(title string, algorithms []string) table.Table {
	return table.Table{
		Title:   title,
		Header:  slices.Concat([]string{"Problem"}, algorithms, []string{"Speedup"}),
		Caption: sentences(r.ertMeans(), r.onSpeedups(rangeMeans)),
	}
}

func (r *Report) addMatrixRows(t *table.Table, label string, cells []*cell) {
	erts, solved := make([]string, len(t.Header)), make([]string, len(t.Header))
	erts[0] = label
	solved[0] = "solved"
	var strong []int
	least := math.Inf(1)
	var speedups []float64
	for _, c := range cells {
		column := 1 + slices.Index(t.Header[1:], c.AlgorithmLabel)
		ert := c.figures().ert
		erts[column] = estimate(ert)
		solved[column] = c.solvedWords()
		if ert.If(stats.Point) < least && len(cells) > 1 {
			strong = []int{column}
			least = ert.Value
		}
		if ratio := c.ratio(); ratio.Bound == stats.Point && c.AlgorithmLabel != r.reference {
			speedups = append(speedups, ratio.Value)
		}
	}
	if len(speedups) > 0 {
		ends := []string{figure(slices.Min(speedups), 2), figure(slices.Max(speedups), 2)}
		erts[len(erts)-1] = strings.Join(slices.Compact(ends), "-") + "x"
	} else if len(cells) > 1 {
		erts[len(erts)-1] = none
	}
	t.Rows = append(t.Rows, table.Row{Cells: erts, Strong: strong})
	t.Add(table.Minor, solved...)
}

// list fills a table with a row for each cell, under a heading for each problem.
func list(t table.Table, problems []*problem, heading func(*problem) string, row func(*cell) []string) table.Table {
	t.Header = append([]string{"Algorithm"}, t.Header...)
	for _, p := range problems {
		t.Add(table.Heading, heading(p))
		for _, c := range p.cells {
			t.Add(table.Plain, append([]string{c.AlgorithmLabel}, row(c)...)...)
		}
	}
	return t
}

func labelOf(p *problem) string { return p.label }

func (r *Report) ertTable(problems []*problem) table.Table {
	b := bootstrap{resampler: &r.resampler}
	return list(table.Table{
		Name: "ert-intervals", Title: fmt.Sprintf("ERT in %s, with intervals", r.cost),
		Header: []string{"Solved", "ERT", "95% interval", ratioHeader, "95% interval"},
		Caption: sentences(r.ertMeans(),
			r.onRatios("It is a bound, after > or <, where one of the two solved no run."),
			"Intervals are from a bootstrap."),
	}, problems, labelOf, func(c *cell) []string {
		ert, ratio := b.intervals(c)
		return []string{c.solvedWords(), estimate(c.figures().ert), interval(ert), c.ratioWords(), interval(ratio)}
	})
}

func (r *Report) runsTable(problems []*problem) table.Table {
	onErrors := ""
	if slices.ContainsFunc(problems, func(p *problem) bool { return p.cells[0].HasOptimum() }) {
		onErrors = "The error is the gap between a run's best value and the optimal one."
	}
	digitsOn := digitsByLabel(problems)
	return list(table.Table{
		Name: "success", Title: fmt.Sprintf("Success, typical %s and rank test", r.cost),
		Header: []string{
			"Success", "Median", "Capped mean", "Median error", "Median value", "Standard error", "p", "Verdict",
		},
		Caption: sentences("The median is a lower bound unless most runs were solved. "+
			"The capped mean counts an unsolved run at what it spent.", onErrors,
			r.testMeans("solved runs by cost, then unsolved ones by best value")),
	}, problems, labelOf, func(c *cell) []string {
		f := c.figures()
		p, verdict := c.testWords()
		success, distance, best := figure(100*float64(c.solved())/float64(len(c.Runs)), 2)+"%", "", ""
		if success == "100%" && c.solved() < len(c.Runs) {
			success = ">99%"
		}
		if c.HasOptimum() {
			distance = value(f.distance.median, 3)
		} else if !c.DataSet {
			best = value(f.best.median, digitsOn[c.ProblemLabel])
		}
		return []string{
			success, estimate(f.median), figure(f.costs.CappedMean(), 3), distance, best, f.noise.words(), p, verdict,
		}
	})
}

func (r *Report) valueTable() table.Table {
	problems := r.problemsWhere(func(c *cell) bool { return c.byValue })
	what := "best value"
	switch known := len(r.problemsWhere(func(c *cell) bool { return c.byValue && c.HasOptimum() })); {
	case known == len(problems):
		what = "error"
	case known > 0:
		what = "best value or error"
	}
	t := table.Table{
		Name:    "medians",
		Title:   "Median " + what,
		Header:  []string{"Runs", "Solved", "Median", "Quartiles", "Standard error", "p", "Verdict"},
		Caption: r.testMeans("runs by best value"),
	}
	if r.options.Budget != nil {
		budget := budgetWords(problems, func(p *problem) (float64, float64) { return p.horizon, p.horizon })
		t.Title += fmt.Sprintf(" within %s %s", budget, r.cost)
		t.Caption = sentences(r.ifTargeted("A solved run stopped at its target, and solved runs tie."), t.Caption)
	}
	t.Caption = sentences("The figures are over each run's "+what+".", t.Caption)
	digitsOn := digitsByLabel(problems)
	return list(t, problems, func(p *problem) string {
		switch c := p.cells[0]; {
		case c.HasOptimum():
			return p.label + " (error: the gap to the optimal value)"
		case c.DataSet:
			return p.label + " (training loss; lower is better)"
		case c.Maximize:
			return p.label + " (higher is better)"
		}
		return p.label + " (lower is better)"
	}, func(c *cell) []string {
		f := c.figures()
		s, digits, runs := f.best, digitsOn[c.ProblemLabel], ""
		if c.HasOptimum() {
			s = f.distance
			digits = 3
		}
		if !c.HasTarget() {
			runs = strconv.Itoa(len(c.Runs))
		}
		p, verdict := c.testWords()
		quartiles := "[" + value(min(s.upper, s.lower), digits) + ", " + value(max(s.upper, s.lower), digits) + "]"
		return []string{runs, c.solvedWords(), value(s.median, digits), quartiles, f.noise.words(), p, verdict}
	})
}
