package report

import (
	"cmp"
	"fmt"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/results/study"
	"msnsweep/internal/results/table"
)

// figureFor is the entry of a published list for a cell's algorithm, if the list is that long.
func figureFor(c *cell, published *results.PublishedTable, list []string) string {
	if column := columnOf(c, published); column < len(list) {
		return study.Printable(list[column])
	}
	return ""
}

func titleOf(published *results.PublishedTable, otherwise string) string {
	return study.Printable(published.Name + ". " + cmp.Or(published.Title, otherwise))
}

// publishedTables returns those of the published tables on functions that any cell belongs in, and counts such cells.
func (r *Report) publishedTables(functions []*problem) (tables []table.Table, shown int) {
	inTable := map[*cell]bool{}
	var first *results.PublishedTable
	for i := range r.options.Published {
		published := &r.options.Published[i]
		var rows [][]*cell
		for _, p := range functions {
			if cells, _ := r.match(p, published); len(cells) > 0 {
				rows = append(rows, cells)
			}
		}
		if len(rows) == 0 {
			continue
		}
		for _, c := range slices.Concat(rows...) {
			inTable[c] = true
		}
		t := r.publishedMatrix(published, rows)
		if first == nil {
			first = published
		} else if first.Note == published.Note {
			t.Caption = sentences("As "+study.Printable(first.Name)+".", r.onSpeedups(""))
		}
		tables = append(tables, t)
	}
	return tables, len(inTable)
}

// publishedMatrix sets the published figures under those of each row of cells.
func (r *Report) publishedMatrix(published *results.PublishedTable, rows [][]*cell) table.Table {
	present := map[string]bool{}
	for _, c := range slices.Concat(rows...) {
		present[c.AlgorithmLabel] = true
	}
	algorithms := slices.DeleteFunc(slices.Clone(r.study.Algorithms),
		func(label string) bool { return !present[label] })
	t := r.matrix(titleOf(published, "ERT in "+published.Cost), algorithms)
	t.Name, t.Caption = published.Name, sentences(t.Caption, study.Printable(published.Note))
	for _, cells := range rows {
		r.addMatrixRows(&t, cells[0].ProblemLabel, cells)
		figures := published.Rows[cells[0].problemName()]
		row := make([]string, len(t.Header))
		row[0] = study.Printable(published.Source)
		for _, c := range cells {
			row[1+slices.Index(algorithms, c.AlgorithmLabel)] = figureFor(c, published, figures.Figures)
			if columnOf(c, published) == 0 && c.AlgorithmLabel == r.reference && len(cells) > 1 {
				row[len(row)-1] = study.Printable(figures.SpeedupRange)
			}
		}
		t.Add(table.Minor, row...)
	}
	return t
}

// trainingTable has every data set. It takes its name from the first published table that has one of them.
func (r *Report) trainingTable() table.Table {
	dataSets := r.problemsWhere(func(c *cell) bool { return c.DataSet && !c.byValue })
	t := table.Table{
		Name: "training", Title: fmt.Sprintf("Training a network: ERT in %s to the target loss", r.cost),
		Header: []string{
			"Algorithm", "Solved", "ERT", "Images", "Loss", "Validation loss", "Validation accuracy (%)", ratioHeader,
		},
		Caption: sentences(r.ertMeans(),
			"A step is a generation, or one mini-batch of SGD, so images show the work done.",
			"Images and validation figures are means over the runs, and the loss is their median best."),
	}
	if published := r.publishedOn(dataSets); published != nil {
		t.Title = titleOf(published, t.Title)
		t.Header[len(t.Header)-1] = "Speedup"
		t.Caption = sentences(t.Caption, r.onSpeedups(""), study.Printable(published.Note))
	} else {
		t.Caption = sentences(t.Caption, r.onRatios(""))
	}
	for _, p := range dataSets {
		t.Add(table.Heading, fmt.Sprintf("%s, to a loss of %v", p.label, p.cells[0].Runs[0].Target))
		publishedRows := r.publishedTraining(p)
		for _, c := range p.cells {
			f := c.figures()
			validationLoss, accuracy := c.validationWords()
			t.Add(table.Plain, c.AlgorithmLabel, c.solvedWords(), estimate(f.ert), figure(f.mean.images, 3),
				value(f.best.median, 3), validationLoss, accuracy, c.ratioWords())
			for _, row := range publishedRows[c] {
				t.Add(table.Minor, row...)
			}
		}
	}
	return t
}

// publishedOn returns the first published table that has a row for any of the problems, or nil.
func (r *Report) publishedOn(problems []*problem) *results.PublishedTable {
	for i, published := range r.options.Published {
		for _, p := range problems {
			if _, hasRow := published.Rows[p.cells[0].problemName()]; hasRow {
				return &r.options.Published[i]
			}
		}
	}
	return nil
}

// publishedTraining returns the rows that go under each of a data set's cells in the training table.
func (r *Report) publishedTraining(p *problem) map[*cell][][]string {
	rows := map[*cell][][]string{}
	for i := range r.options.Published {
		published := &r.options.Published[i]
		figures := published.Rows[p.cells[0].problemName()]
		standIns, _ := r.match(p, published)
		if !slices.Contains(standIns, p.reference) || columnOf(p.reference, published) != 0 {
			figures.Speedups = nil // ours are relative to another algorithm
		}
		for _, c := range standIns {
			rows[c] = append(rows[c], []string{
				study.Printable(published.Source), "", figureFor(c, published, figures.Figures), "", "", "",
				figureFor(c, published, figures.Accuracies), figureFor(c, published, figures.Speedups),
			})
		}
	}
	return rows
}
