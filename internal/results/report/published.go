package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/results/study"
	"msnsweep/internal/results/table"
)

// follows says that a cell ran under a published table's protocol.
func follows(c *cell, published *results.PublishedTable) bool {
	var settings map[string]any
	if json.Unmarshal([]byte(c.ProblemParams), &settings) != nil || settings == nil {
		return false
	}
	settings["dim"] = float64(c.Dim)
	settings["tolerance"] = c.Tolerance
	settings["population"] = float64(c.Population)
	other := published.Populations[c.Algorithm]
	if other == results.AnyPopulation || other > 0 && other == c.Population {
		settings["population"] = published.Protocol["population"]
	}
	// A cap on evaluations that comes first is another protocol.
	if c.MaxEvaluations == 0 || c.MaxEvaluations >= c.MaxSteps*c.Population {
		settings["max_steps"] = float64(c.MaxSteps)
	}
	for key, want := range published.Protocol {
		if !reflect.DeepEqual(settings[key], want) {
			return false
		}
	}
	return true
}

// standIns returns the cells of a problem that stand for a published table's algorithms: those that go by
// the algorithm's own name, and a baseline's only variant, since papers rarely give their baselines' settings.
func (r *Report) standIns(p *problem, published *results.PublishedTable) (cells []*cell) {
	_, hasRow := published.Rows[p.cells[0].Problem]
	if !hasRow || string(r.cost) != published.Cost || p.cells[0].byValue {
		return nil
	}
	variants := map[string]int{}
	for _, c := range p.cells {
		variants[c.Algorithm]++
	}
	for _, c := range p.cells {
		column := slices.Index(published.Algorithms, c.Algorithm)
		plain := c.GivenLabel == c.Algorithm || column > 0 && variants[c.Algorithm] == 1
		if column >= 0 && plain && follows(c, published) {
			cells = append(cells, c)
		}
	}
	return cells
}

// figureFor is the entry of a published list for a cell's algorithm, if the list is that long.
func figureFor(c *cell, published *results.PublishedTable, list []string) string {
	if column := slices.Index(published.Algorithms, c.Algorithm); column < len(list) {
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
			if cells := r.standIns(p, published); len(cells) > 0 {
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
	t.Caption = sentences(t.Caption, study.Printable(published.Note))
	for _, cells := range rows {
		r.addMatrixRows(&t, cells[0].ProblemLabel, cells)
		figures := published.Rows[cells[0].Problem]
		row := make([]string, len(t.Header))
		row[0] = study.Printable(published.Source)
		for _, c := range cells {
			row[1+slices.Index(algorithms, c.AlgorithmLabel)] = figureFor(c, published, figures.Figures)
			if c.Algorithm == published.Algorithms[0] && c.AlgorithmLabel == r.reference && len(cells) > 1 {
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
		Title:  fmt.Sprintf("Training a network: ERT in %s to the target loss", r.cost),
		Header: []string{"Algorithm", "Solved", "ERT", "Images", "Loss", "Validation accuracy (%)", "Speedup"},
		Caption: sentences(r.ertMeans(),
			"A step is a generation, or one mini-batch of SGD, so images show the work done.",
			"Images and accuracy are means over the runs, and the loss is their median best.", r.onSpeedups("")),
	}
	if published := r.publishedOn(dataSets); published != nil {
		t.Title = titleOf(published, t.Title)
		t.Caption = sentences(t.Caption, study.Printable(published.Note))
	}
	for _, p := range dataSets {
		t.Add(table.Heading, fmt.Sprintf("%s, to a loss of %v", p.label, p.cells[0].Runs[0].Target))
		publishedRows := r.publishedTraining(p)
		for _, c := range p.cells {
			t.Add(table.Plain, c.AlgorithmLabel, c.solvedWords(), estimate(c.ert), figure(c.mean.images, 3),
				value(c.best.median, 3), figure(100*c.mean.accuracy, 3), c.speedupWords(r.reference))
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
			if _, hasRow := published.Rows[p.cells[0].Problem]; hasRow {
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
		figures := published.Rows[p.cells[0].Problem]
		standIns := r.standIns(p, published)
		if !slices.Contains(standIns, p.reference) || p.reference.Algorithm != published.Algorithms[0] {
			figures.Speedups = nil // ours are relative to another algorithm
		}
		for _, c := range standIns {
			rows[c] = append(rows[c], []string{
				study.Printable(published.Source), "", figureFor(c, published, figures.Figures), "", "",
				figureFor(c, published, figures.Accuracies), figureFor(c, published, figures.Speedups),
			})
		}
	}
	return rows
}
