package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/table"
	"msnsweep/internal/words"
)

// maxColumns is the most algorithms that a table sets side by side.
const maxColumns = 40

// document lays out the tables. If brief, it leaves out what the published tables already cover.
func (r *Report) document(brief bool) *table.Document {
	d := r.emptyDocument()
	byCost := r.problemsWhere(func(c *cell) bool { return !c.byValue })
	functions := r.problemsWhere(func(c *cell) bool { return !c.byValue && !c.DataSet })
	tables, shown := r.publishedTables(functions)
	covered := shown == countCells(functions)
	if !covered && len(functions) > 1 {
		tables = append(tables, r.overview(functions))
	}
	tables = append(tables, r.trainingTable())
	if !brief || !covered {
		tables = append(tables, r.ertTable(byCost), r.runsTable(byCost))
	} else if len(byCost) > 0 {
		d.Notes = append(d.Notes, "msnsweep report --details adds each cell's intervals, medians and rank test.")
	}
	tables = append(tables, r.valueTable(), r.validationTable(), r.overallTable(r.overall(2)), r.faultTable())
	for _, t := range tables {
		if len(t.Rows) > 0 {
			d.Tables = append(d.Tables, withoutEmptyColumns(t))
		}
	}
	return d
}

func (r *Report) emptyDocument() *table.Document {
	d := &table.Document{Title: "Results", Intro: r.intro(), Notes: r.notes()}
	if len(r.study.Names) > 0 {
		d.Title = "Results of " + some(r.study.Names, ", ")
	}
	return d
}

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
				if row.Strong > column {
					row.Strong--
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
	t.Optional = true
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
		Caption: sentences(r.ertMeans(), r.onSpeedups("Its range leaves out those that solved nothing.")),
	}
}

func (r *Report) addMatrixRows(t *table.Table, label string, cells []*cell) {
	erts, solved := make([]string, len(t.Header)), make([]string, len(t.Header))
	erts[0] = label
	solved[0] = "solved"
	strong, least := 0, math.Inf(1)
	var speedups []float64
	for _, c := range cells {
		column := 1 + slices.Index(t.Header[1:], c.AlgorithmLabel)
		erts[column] = estimate(c.ert)
		solved[column] = c.solvedWords()
		if c.ert.If(stats.Point) < least && len(cells) > 1 {
			strong = column
			least = c.ert.Value
		}
		if c.speedup.Bound == stats.Point && c.AlgorithmLabel != r.reference {
			speedups = append(speedups, c.speedup.Value)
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
	return list(table.Table{
		Title:  fmt.Sprintf("ERT in %s and speedup, with intervals", r.cost),
		Header: []string{"Solved", "ERT", "95% interval", "Speedup", "95% interval"},
		Caption: sentences(r.ertMeans(),
			r.onSpeedups("It is a bound, after > or <, where one of the two solved no run."),
			"Intervals are from a bootstrap."),
	}, problems, labelOf, func(c *cell) []string {
		return []string{
			c.solvedWords(), estimate(c.ert), interval(c.ertInterval), c.speedupWords(r.reference),
			interval(c.speedupInterval),
		}
	})
}

func (r *Report) runsTable(problems []*problem) table.Table {
	onErrors := ""
	if slices.ContainsFunc(problems, func(p *problem) bool { return p.cells[0].HasOptimum() }) {
		onErrors = "The error is the gap between a run's best value and the optimal one."
	}
	digitsOn := digitsByLabel(problems)
	return list(table.Table{
		Title: fmt.Sprintf("Success, typical %s and rank test", r.cost),
		Header: []string{
			"Success", "Median", "Capped mean", "Median error", "Median value", "Standard error", "p", "Verdict",
		},
		Caption: sentences("The median is a lower bound unless most runs were solved. "+
			"The capped mean counts an unsolved run at what it spent.", onErrors,
			r.testMeans("solved runs by cost, then unsolved ones by best value")),
	}, problems, labelOf, func(c *cell) []string {
		p, verdict := c.testWords()
		success, distance, best := figure(100*float64(c.solved())/float64(len(c.Runs)), 2)+"%", "", ""
		if success == "100%" && c.solved() < len(c.Runs) {
			success = ">99%"
		}
		if c.HasOptimum() {
			distance = value(c.distance.median, 3)
		} else if !c.DataSet {
			best = value(c.best.median, digitsOn[c.ProblemLabel])
		}
		return []string{
			success, estimate(c.median), figure(c.costs.CappedMean(), 3), distance, best, c.noise.words(), p, verdict,
		}
	})
}

func (r *Report) valueTable() table.Table {
	problems := r.problemsWhere(func(c *cell) bool { return c.byValue })
	t := table.Table{
		Title:   "Best values",
		Header:  []string{"Runs", "Solved", "Median", "Quartiles", "Standard error", "p", "Verdict"},
		Caption: r.testMeans("runs by best value"),
	}
	if r.options.Budget != nil {
		t.Title = fmt.Sprintf("Best values within %s %s", plain(r.budget()), r.cost)
		t.Caption = sentences("Only whole steps count.",
			r.ifTargeted("A solved run stopped at its target, and solved runs tie."), t.Caption)
	}
	t.Caption = sentences("The figures are over each run's best value.", t.Caption)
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
		s, digits, runs := c.best, digitsOn[c.ProblemLabel], ""
		if c.HasOptimum() {
			s = c.distance
			digits = 3
		}
		if !c.HasTarget() {
			runs = strconv.Itoa(len(c.Runs))
		}
		p, verdict := c.testWords()
		quartiles := "[" + value(min(s.upper, s.lower), digits) + ", " + value(max(s.upper, s.lower), digits) + "]"
		return []string{runs, c.solvedWords(), value(s.median, digits), quartiles, c.noise.words(), p, verdict}
	})
}

func (r *Report) overallTable(o *overall) table.Table {
	if o == nil {
		return table.Table{}
	}
	t := table.Table{
		Title:   "Across " + words.Count(o.problems, "problem"),
		Header:  []string{"Algorithm", "Solved", "ERT", "Speedup", "95% interval", "Problems", "Rank"},
		Caption: "Rank is the average place by median best value.",
	}
	if o.problems < len(r.problems) {
		t.Title += fmt.Sprintf(" of %d: those on which every algorithm has runs", len(r.problems))
	}
	if o.targeted > 0 {
		t.Caption = sentences(fmt.Sprintf("ERT is a geometric mean in %s over %s with a target "+
			"(>: one was never solved).", r.cost, words.Count(o.targeted, "problem")),
			r.onSpeedups("It is a geometric mean over the Problems that both solved. "+
				"Rank is the average place by ERT, then by median best value."))
	}
	if !math.IsNaN(o.friedman) {
		t.Caption += fmt.Sprintf(" Friedman's test of equal ranks gives p = %s.", figure(o.friedman, 2))
	}
	for _, s := range o.algorithms {
		row := []string{s.label, fraction(s.solved, s.runs), "", "", interval(s.speedupInterval), "", ""}
		if o.targeted > 0 {
			row[2] = estimate(s.ert)
		}
		if o.targeted > 0 && s.label != r.reference {
			row[3] = estimate(s.speedup)
			row[5] = strconv.Itoa(s.shared)
		}
		if len(o.algorithms) > 1 {
			row[6] = strconv.FormatFloat(s.rank, 'f', 2, 64)
			if o.targeted > 0 {
				row[3] = cmp.Or(row[3], "ref.")
			}
		}
		t.Add(table.Plain, row...)
	}
	return t
}
