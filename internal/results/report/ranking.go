package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/table"
	"msnsweep/internal/words"
)

// rankingTables are the headline and the areas by dimension, for the best so many algorithms and the reference.
func (r *Report) rankingTables(o *overall, most int) []table.Table {
	if o == nil {
		return nil
	}
	var shown []*standing
	for i, s := range o.algorithms {
		if i < most || s.label == r.reference {
			shown = append(shown, s)
		}
	}
	t := table.Table{
		Name: "ranking", Title: "Ranking across " + words.Count(o.problems, "problem"), Headline: true,
		Header:  []string{"Algorithm", "Area", "95% interval", "Solved", "Mean rank", marksHeader},
		Caption: sentences(r.areaMeans(o), r.rankMeans(o), r.totalsMean()),
	}
	if o.problems < len(r.problems) {
		t.Title += fmt.Sprintf(" of %d: those on which every algorithm has runs", len(r.problems))
	}
	if r.budgetsDiffer(o.common) {
		t.Caption = sentences(t.Caption,
			"Solved and "+marksHeader+" are at each algorithm's own budget, which favours the larger.")
	}
	if all := len(o.algorithms); len(shown) < all {
		t.Caption = sentences(fmt.Sprintf("The first %d rows are the best of %d algorithms.", most, all),
			"The best of many owe something to luck: try them again on other seeds.", t.Caption)
	}
	for _, s := range shown {
		cells, within, rank := o.cellsOf(s), "", ""
		if !math.IsNaN(s.areaInterval.Lo) {
			within = "[" + share(s.areaInterval.Lo) + ", " + share(s.areaInterval.Hi) + "]"
		}
		if len(o.algorithms) > 1 {
			rank = strconv.FormatFloat(s.rank, 'f', 2, 64)
		}
		t.Add(table.Plain, s.label, share(s.area), within, fraction(countSolved(cells)), rank, r.markTotals(cells))
	}
	return []table.Table{t, r.areasByDimension(o, shown)}
}

// share writes a figure between 0 and 1.
func share(x float64) string {
	if math.IsNaN(x) {
		return ""
	}
	return strconv.FormatFloat(x, 'f', 3, 64)
}

func (r *Report) areasByDimension(o *overall, shown []*standing) table.Table {
	groups := byDimension(o.common)
	if len(groups) < 2 || !o.hasAreas() {
		return table.Table{}
	}
	t := table.Table{
		Name: "area-by-dimension", Title: "Area by dimension", Header: []string{"Algorithm"},
		Caption: "The area of the ranking, over the problems of each dimension.",
	}
	for _, g := range groups {
		t.Header = append(t.Header, fmt.Sprintf("%d-D", g.dim))
	}
	for _, s := range shown {
		row := []string{s.label}
		for _, g := range groups {
			sum := 0.0
			for _, p := range g.problems {
				sum += p.cells[s.column].area
			}
			row = append(row, share(sum/float64(len(g.problems))))
		}
		t.Add(table.Plain, row...)
	}
	return t
}

func (r *Report) areaMeans(o *overall) string {
	if !o.hasAreas() {
		return "Traces are missing, so the order is by mean rank: by ERT, then by median best value."
	}
	horizon, targets := "the budget", ""
	if slices.ContainsFunc(o.common, func(p *problem) bool { return p.horizon < p.largestBudget }) {
		horizon = "the smallest budget on each problem"
	}
	if slices.ContainsFunc(o.common, func(p *problem) bool { return !p.cells[0].HasOptimum() }) {
		targets = "Where no optimum is known, the targets are quantiles of all runs' best values."
	}
	return sentences(fmt.Sprintf("Area is under the runtime distribution: the share of targets reached, averaged "+
		"over log %s up to %s (%s), and over the problems. Higher is better, and a target that is not reached counts "+
		"as 0. The interval is over the seeds.", r.unitWords(o.common), horizon,
		budgetWords(o.common, func(p *problem) (float64, float64) { return p.horizon, p.horizon })), targets)
}

func (r *Report) rankMeans(o *overall) string {
	if math.IsNaN(o.friedman) {
		return ""
	}
	return fmt.Sprintf("Friedman's test of the ranks on each problem gives p = %s; by Nemenyi's test, mean ranks "+
		"more than %.2f apart differ at %v.", figure(o.friedman, 2), o.critical, stats.Alpha)
}

func (r *Report) totalsMean() string {
	if len(r.study.Algorithms) < 2 {
		return ""
	}
	return fmt.Sprintf("%s counts the problems on which a row's best values are better than, "+
		"not told apart from, and worse than those of %s (%s).", marksHeader, r.reference, r.familyWords())
}
