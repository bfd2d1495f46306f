package report

import (
	"fmt"
	"io"
	"math"
	"slices"

	"msnsweep/internal/results/table"
)

const (
	// summaryAbove is the most cells that the text shows one by one, unless it is asked for details.
	summaryAbove = 100
	// summaryRows is the most algorithms in a summary, besides the reference.
	summaryRows = 20
)

// WriteGlance writes the text format, with the command that made it, and ends with the best designs.
func (r *Report) WriteGlance(w io.Writer, command string) error {
	if err := r.writeText(w, command); err != nil {
		return err
	}
	return r.writeBest(w)
}

// writeText sums up a large study, and says what to add to a report command for the rest.
func (r *Report) writeText(w io.Writer, command string) error {
	cells, details := countCells(r.problems), r.options.Details || len(r.options.Targets) > 0
	if cells <= summaryAbove || details {
		return r.document(!details).WriteText(w)
	}
	d := r.emptyDocument()
	addTables(d, r.rankingTables(r.overall(1), summaryRows))
	if !r.isLarge {
		published, _ := r.publishedTables(r.functions())
		addTables(d, published)
	}
	if err := d.WriteText(w); err != nil {
		return err
	}
	// Outside the document, so that the command is not broken across lines.
	_, err := fmt.Fprintf(w, "\nFor the tables of all %d cells, or with --format csv a row for each:\n  %s --details\n",
		cells, command)
	return err
}

// document lays out the tables, the ranking first. If brief, it leaves out what the published tables already cover.
func (r *Report) document(brief bool) *table.Document {
	d := r.emptyDocument()
	byCost, functions := r.problemsWhere(func(c *cell) bool { return !c.byValue }), r.functions()
	published, shown := r.publishedTables(functions)
	covered := shown == countCells(functions)
	addTables(d, r.rankingTables(r.overall(2), math.MaxInt))
	addTables(d, append(published, r.trainingTable()))
	if brief && covered && len(byCost) == len(r.problems) {
		d.Notes = append(d.Notes, "msnsweep report --details adds each cell's intervals, medians and rank test.")
		addTables(d, []table.Table{r.faultTable()})
		return d
	}
	addTables(d, r.meanTables())
	if !covered && len(functions) > 1 {
		addTables(d, []table.Table{r.overview(functions)})
	}
	if !brief || slices.ContainsFunc(r.problems, r.hasBest2009) {
		addTables(d, r.targetTables())
	}
	addTables(d, []table.Table{r.ertTable(byCost), r.runsTable(byCost), r.valueTable()})
	addTables(d, []table.Table{r.validationTable(), r.faultTable()})
	return d
}

// functions are the problems that are compared by cost and are not data sets.
func (r *Report) functions() []*problem {
	return r.problemsWhere(func(c *cell) bool { return !c.byValue && !c.DataSet })
}

func (r *Report) emptyDocument() *table.Document {
	d := &table.Document{Title: "Results", Intro: r.intro(), Notes: r.notes()}
	if len(r.study.Names) > 0 {
		d.Title = "Results of " + some(r.study.Names, ", ")
	}
	return d
}

// addTables leaves out what is empty.
func addTables(d *table.Document, tables []table.Table) {
	for _, t := range tables {
		if len(t.Rows) > 0 {
			d.Tables = append(d.Tables, withoutEmptyColumns(t))
		}
	}
}
