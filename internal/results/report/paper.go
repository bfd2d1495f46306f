package report

import (
	"encoding/json"
	"fmt"
	"slices"

	"msnsweep/internal/results/study"
	"msnsweep/internal/results/table"
)

// The protocol of Optimizing Deep Neural Networks with Multiple Search Neuroevolution, arXiv 1901.05988.
const (
	paperDim        = 2
	paperPopulation = 50
	paperSteps      = 5000
	paperTolerance  = 0.06
	paperImages     = 2000
	paperLoss       = 0.15
)

// paperAlgorithms are the columns of its Table I.
var paperAlgorithms = []string{"msn", "es", "pso", "de", "sa", "fem", "pgpe", "random"}

// libraryPopulation is the size of a generation in the paper's libraries, where that is not its stated population.
var libraryPopulation = map[string]int64{"sa": 1, "fem": 1, "pgpe": 2}

// A publishedRow is a function's mean steps, in the order of paperAlgorithms, and its speedup range.
type publishedRow struct {
	steps   []string
	speedup string
}

var publishedTables = []struct {
	title string
	rows  map[string]publishedRow
}{
	{"Table I. ERT in steps on the common functions", map[string]publishedRow{
		"ackley":     {[]string{"17", "36", "117", "659", "5000+", "287", "152", "4149"}, "2.1-244x"},
		"rastrigin":  {[]string{"49", "2020", "418", "632", "2368", "2389", "421", "3074"}, "8.5-63x"},
		"rosenbrock": {[]string{"20", "67", "730", "2415", "2398"}, "3.3-120x"},
		"schwefel":   {[]string{"113", "2019", "492", "2310", "5000+"}, "4.3-20x"},
	}},
	{"Table II. ERT in steps on the special functions", map[string]publishedRow{
		"bukin6":    {steps: []string{"28"}},
		"easom":     {steps: []string{"9"}},
		"eggholder": {steps: []string{"170"}},
	}},
}

// publishedTraining is its Table III. It prints the speedup, 320 over 2333, as -7.3X.
var publishedTraining = map[string]struct{ steps, accuracy, speedup string }{
	"msn": {"2333", "90", "ref."},
	"sgd": {"320", "90", "0.137"},
}

// paperSettings are the problem parameters that the paper's protocol fixes.
type paperSettings struct {
	Shift   bool
	Network any
	Images  int
	DataSet string
}

func settingsOf(c *cell) (settings paperSettings, ok bool) {
	err := json.Unmarshal([]byte(c.ProblemParams), &settings)
	return settings, err == nil
}

// asInPaper says that a cell ran under the paper's protocol for functions.
func asInPaper(c *cell) bool {
	if c.Population != paperPopulation && c.Population != libraryPopulation[c.Algorithm] {
		return false
	}
	if c.Dim != paperDim || c.Tolerance != paperTolerance || c.MaxSteps != paperSteps || c.MaxEvaluations != 0 && c.MaxEvaluations < paperSteps*c.Population {
		return false
	}
	settings, ok := settingsOf(c)
	return ok && !settings.Shift
}

func trainedAsInPaper(c *cell) bool {
	settings, ok := settingsOf(c)
	return ok && c.Problem == "mnist" && settings.DataSet == "mnist" && settings.Network == "paper" && settings.Images == paperImages &&
		c.Runs[0].Target == paperLoss && (c.Algorithm == "sgd" || c.Population == paperPopulation)
}

// standIns returns the cells that stand for the paper's algorithms: those that go by the
// algorithm's own name, and a baseline's only variant, since the paper gives it no settings.
func (r *Report) standIns(p *problem, protocol func(*cell) bool) []*cell {
	if r.cost != study.Steps || r.options.Budget != nil {
		return nil
	}
	variants := map[string]int{}
	for _, c := range p.cells {
		variants[c.Algorithm]++
	}
	return slices.DeleteFunc(slices.Clone(p.cells), func(c *cell) bool {
		plain := c.GivenLabel == c.Algorithm || c.Algorithm != "msn" && variants[c.Algorithm] == 1
		return !plain || !protocol(c)
	})
}

// paperTables returns Tables I and II, and how many cells they show.
func (r *Report) paperTables() (tables []table.Table, shown int) {
	for _, published := range publishedTables {
		var rows [][]*cell
		present := map[string]bool{}
		for _, p := range r.problemsWhere(func(c *cell) bool { return published.rows[c.Problem].steps != nil }) {
			cells := r.standIns(p, func(c *cell) bool { return slices.Contains(paperAlgorithms, c.Algorithm) && asInPaper(c) })
			for _, c := range cells {
				present[c.AlgorithmLabel] = true
			}
			if len(cells) > 0 {
				rows, shown = append(rows, cells), shown+len(cells)
			}
		}
		t := r.matrix(published.title, slices.DeleteFunc(slices.Clone(r.study.Algorithms), func(label string) bool { return !present[label] }))
		t.Caption += " The paper's figures are mean steps over 5 runs."
		if len(tables) > 0 && len(tables[0].Rows) > 0 {
			t.Caption = sentences("As Table I.", r.onSpeedups(""))
		}
		for _, cells := range rows {
			r.addMatrixRows(&t, cells[0].ProblemLabel, cells)
			t.Add(table.Minor, r.publishedCells(t.Header, cells, published.rows[cells[0].Problem])...)
		}
		tables = append(tables, t)
	}
	return tables, shown
}

func (r *Report) publishedCells(header []string, cells []*cell, published publishedRow) []string {
	row := make([]string, len(header))
	row[0] = "paper"
	for _, c := range cells {
		column := 1 + slices.Index(header[1:], c.AlgorithmLabel)
		if i := slices.Index(paperAlgorithms, c.Algorithm); i < len(published.steps) {
			row[column] = published.steps[i]
		}
		if c.Algorithm == "msn" && c.AlgorithmLabel == r.reference && len(cells) > 1 {
			row[len(row)-1] = published.speedup
		}
	}
	return row
}

// trainingTable is Table III, for every data set.
func (r *Report) trainingTable() table.Table {
	t := table.Table{
		Title:  fmt.Sprintf("Table III. Training a network: ERT in %s to the target loss", r.cost),
		Header: []string{"Algorithm", "Solved", "ERT", "Images", "Loss", "Validation accuracy (%)", "Speedup"},
		Caption: sentences(r.ertMeans(), "A step is a generation, or one mini-batch of SGD, so images show the work done.",
			"Images and accuracy are means over the runs, and the loss is their median best.", r.onSpeedups("")),
	}
	for _, p := range r.problemsWhere(func(c *cell) bool { return c.DataSet && !c.byValue }) {
		t.Add(table.Heading, fmt.Sprintf("%s, to a loss of %v", p.label, p.cells[0].Runs[0].Target))
		standIns := r.standIns(p, trainedAsInPaper)
		for _, c := range p.cells {
			t.Add(table.Plain, c.AlgorithmLabel, c.solvedWords(), estimate(c.ert), figure(c.mean.images, 3),
				value(c.best.median, 3), figure(100*c.mean.accuracy, 3), c.speedupWords(r.reference))
			if published, ok := publishedTraining[c.Algorithm]; ok && slices.Contains(standIns, c) {
				if !slices.Contains(standIns, p.reference) || p.reference.Algorithm != "msn" {
					published.speedup = ""
				}
				t.Add(table.Minor, "paper", "", published.steps, "", "", published.accuracy, published.speedup)
			}
		}
	}
	return t
}
