package report

import (
	"math"

	"msnsweep/internal/results/curves"
	"msnsweep/internal/results/plots"
	"msnsweep/internal/results/study"
	"msnsweep/internal/results/table"
)

// validation draws a data set's validation loss and accuracy, where its runs have them.
func (p *chartMaker) validation(problem *study.Problem) []plots.Chart {
	draw := func(label string, of func(*curves.Curve) *curves.Band) []plots.Chart {
		var all []plots.Series
		for _, cell := range problem.Cells {
			if curve := p.curves[cell]; curve != nil && of(curve).Median != nil {
				band := of(curve)
				all = append(all, plots.Series{
					Label: cell.AlgorithmLabel, X: curve.Costs, Y: band.Median, Low: band.Low, High: band.High,
				})
			}
		}
		chart := plots.Chart{
			Title: problem.Label, X: plots.Axis{Label: string(p.units.Training)}, Y: plots.Axis{Label: label},
		}
		if !fitAxes(&chart, all) {
			return nil
		}
		chart.X.Min, chart.Y.Min = 0, 0
		return p.spread(chart, all)
	}
	losses := draw("validation loss", func(c *curves.Curve) *curves.Band { return &c.ValidationLoss })
	accuracies := draw("validation accuracy (%)", func(c *curves.Curve) *curves.Band { return &c.Accuracy })
	for i := range accuracies {
		accuracies[i].Y.Max = 100
	}
	return append(losses, accuracies...)
}

// addTraining sets a data set's validation charts beside its training charts.
func (g *gallery) addTraining(training, validation []plots.Chart) {
	const withValidation = "Training and validation"
	g.charts = append(g.charts, drawings(training)...)
	for _, chart := range validation {
		name := chart.Y.Label + " " + chart.Title
		g.charts = append(g.charts, drawing{title: chart.Title + ": " + chart.Y.Label, chart: chart, name: name})
	}
	if len(validation) > 0 && g.title != withValidation {
		g.title = withValidation
		g.caption += " Validation is of the weights with that lowest loss, at some of the steps. It never steers a run."
	}
}

// validationWords are a cell's mean validation loss and accuracy. Either is empty where it is not known.
func (c *cell) validationWords() (loss, accuracy string) {
	mean := c.figures().mean
	if c.DataSet && !math.IsNaN(mean.validationLoss) {
		loss = value(mean.validationLoss, 3)
	}
	if c.DataSet && !math.IsNaN(mean.accuracy) {
		accuracy = figure(100*mean.accuracy, 3)
	}
	return loss, accuracy
}

// validationTable has the data sets that the training table lacks. Runs that are cut short have no such figures.
func (r *Report) validationTable() table.Table {
	if r.options.Budget != nil {
		return table.Table{}
	}
	return list(table.Table{
		Title:  "Validation",
		Header: []string{"Images", "Validation loss", "Validation accuracy (%)"},
		Caption: "The figures are means over the runs, of each run's best weights. " +
			"Images counts the training examples that a run put through a network.",
	}, r.problemsWhere(func(c *cell) bool { return c.DataSet && c.byValue }), labelOf, func(c *cell) []string {
		loss, accuracy := c.validationWords()
		return []string{figure(c.figures().mean.images, 3), loss, accuracy}
	})
}
