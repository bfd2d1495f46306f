package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/table"
)

const marksHeader = "+/=/-"

// A group is the problems of one table. Its dim is 0 if they may be of any.
type group struct {
	dim      int64
	problems []*problem
}

// byDimension parts the problems if they are a suite that was run in several dimensions.
func byDimension(problems []*problem) []group {
	const fewestEach = 3
	if len(problems) == 0 {
		return nil
	}
	groups := dimensions(problems)
	if len(groups) == 1 || len(problems) < fewestEach*len(groups) || groups[0].dim == 0 {
		return []group{{0, problems}}
	}
	return groups
}

// named adds the group's dimension to a table's name and title.
func (g group) named(t table.Table) table.Table {
	if g.dim > 0 {
		t.Name += fmt.Sprintf("-%dd", g.dim)
		t.Title += fmt.Sprintf(", in %d-D", g.dim)
	}
	return t
}

// budgetWords gives the budgets of some problems as a number, a rule of the dimension or a range.
func budgetWords(problems []*problem, of func(*problem) (least, most float64)) string {
	least, most := math.Inf(1), 0.0
	perDim := map[float64]bool{}
	for _, p := range problems {
		low, high := of(p)
		least, most = min(least, low), max(most, high)
		dim := float64(max(1, p.cells[0].Dim))
		perDim[low/dim], perDim[high/dim] = true, true
	}
	if least == most {
		return plain(least)
	}
	if factors := slices.Collect(maps.Keys(perDim)); len(factors) == 1 {
		return plain(factors[0]) + "*dim"
	}
	return plain(least) + " to " + plain(most)
}

// shownBudgets is the range of the budgets that the problem's visible cells are reported at.
func (r *Report) shownBudgets(p *problem) (least, most float64) {
	least, most = r.allowed(p.cells)
	return min(least, p.largestBudget), min(most, p.largestBudget)
}

// budgetsDiffer says that on one of the problems the visible cells are reported at unequal budgets.
func (r *Report) budgetsDiffer(problems []*problem) bool {
	return slices.ContainsFunc(problems, func(p *problem) bool {
		least, most := r.shownBudgets(p)
		return least < most
	})
}

// meanTables are the field's tables at a fixed budget. Errors and best values never share one.
func (r *Report) meanTables() (tables []table.Table) {
	for _, hasOptimum := range []bool{true, false} {
		for _, g := range byDimension(r.problemsWhere(func(c *cell) bool { return c.HasOptimum() == hasOptimum })) {
			t := r.describeMeans(g.problems)
			if len(r.study.Algorithms) > maxColumns {
				t = listMeans(t, g.problems)
			} else {
				r.addMeanRows(&t, g.problems)
			}
			tables = append(tables, g.named(t))
		}
	}
	return tables
}

// describeMeans starts a table with its title and caption.
func (r *Report) describeMeans(problems []*problem) table.Table {
	has := func(test func(*cell) bool) bool {
		return slices.ContainsFunc(problems, func(p *problem) bool { return slices.ContainsFunc(p.cells, test) })
	}
	name, what := "best-value", "best value"
	caption := []string{"Mean and standard deviation of the runs' best values."}
	if problems[0].cells[0].HasOptimum() {
		name, what = "error", "error"
		caption[0] = "Mean and standard deviation of the error: the gap between a run's best value and the optimal one."
	}
	if has(func(c *cell) bool { return c.solved() > 0 }) {
		caption = append(caption, "A solved run stopped at its target, so solved runs tie.")
	}
	if has(func(c *cell) bool { return math.IsNaN(c.figures().best.Mean) }) {
		caption = append(caption, "A cell has no mean if one of its runs has no feasible value.")
	}
	if r.budgetsDiffer(problems) {
		caption = append(caption, "The algorithms' budgets differ, which favours the larger.")
	}
	if len(r.study.Algorithms) > 1 {
		caption = append(caption, fmt.Sprintf("The best mean on a problem is in bold, or starred in plain text. "+
			"+ is better than %s, - is worse, and = is not told apart from it (%s).", r.reference, r.familyWords()))
	}
	budget := budgetWords(problems, r.shownBudgets)
	return table.Table{
		Name: name, Title: fmt.Sprintf("Mean %s within %s %s", what, budget, r.unitWords(problems)),
		Caption: sentences(caption...), Starred: true,
	}
}

// addMeanRows sets the algorithms side by side.
func (r *Report) addMeanRows(t *table.Table, problems []*problem) {
	t.Header = append([]string{"Problem"}, r.study.Algorithms...)
	columns := make([][]*cell, len(t.Header))
	for _, p := range problems {
		means, deviations := table.Row{Cells: make([]string, len(t.Header))}, make([]string, len(t.Header))
		means.Cells[0], deviations[0] = p.meanLabel(), "std"
		digits, best := p.meanDigits(), p.bestMeans()
		for _, c := range p.cells {
			column := 1 + slices.Index(r.study.Algorithms, c.AlgorithmLabel)
			columns[column] = append(columns[column], c)
			means.Cells[column], deviations[column] = c.meanWords(digits)
			if mark := c.valueVerdict.mark(); mark != "" {
				means.Cells[column] += " " + mark
			}
			if best[c] {
				means.Strong = append(means.Strong, column)
			}
		}
		t.Rows = append(t.Rows, means)
		if slices.ContainsFunc(deviations[1:], func(words string) bool { return words != "" }) {
			t.Add(table.Minor, deviations...)
		}
	}
	if len(r.study.Algorithms) < 2 {
		return
	}
	totals := []string{marksHeader}
	for _, cells := range columns[1:] {
		totals = append(totals, r.markTotals(cells))
	}
	t.Add(table.Total, totals...)
}

// listMeans serves more algorithms than fit side by side.
func listMeans(t table.Table, problems []*problem) table.Table {
	t.Header = []string{"Algorithm", "Mean", "Std", marksHeader}
	for _, p := range problems {
		t.Add(table.Heading, p.meanLabel())
		digits, best := p.meanDigits(), p.bestMeans()
		for _, c := range p.cells {
			mean, deviation := c.meanWords(digits)
			row := table.Row{Cells: []string{c.AlgorithmLabel, mean, deviation, c.valueVerdict.mark()}}
			if best[c] {
				row.Strong = []int{1}
			}
			t.Rows = append(t.Rows, row)
		}
	}
	return t
}

func (p *problem) meanLabel() string {
	if first := p.cells[0]; first.Maximize && !first.HasOptimum() {
		return p.label + " (higher is better)"
	}
	return p.label
}

func (p *problem) meanDigits() int {
	return digitsFor(p, func(best spread) float64 { return best.Mean })
}

// meanWords are the mean and the standard deviation. A best value gets so many digits.
func (c *cell) meanWords(digits int) (mean, deviation string) {
	moments := c.figures().best.Moments
	mean, deviation = figure(moments.Mean, digits), figure(moments.Deviation, 3)
	if c.HasOptimum() {
		moments = c.figures().distance.Moments
		mean = strconv.FormatFloat(moments.Mean, 'e', 2, 64)
		deviation = strconv.FormatFloat(moments.Deviation, 'e', 2, 64)
	}
	if math.IsNaN(moments.Mean) {
		mean = "none"
	}
	if math.IsNaN(moments.Deviation) {
		deviation = ""
	}
	return mean, deviation
}

// bestMeans are the cells with the best mean, where a solved run counts at its target. A lone cell is not the best.
func (p *problem) bestMeans() map[*cell]bool {
	best, least := map[*cell]bool{}, math.Inf(1)
	if len(p.cells) < 2 {
		return best
	}
	for _, c := range p.cells {
		shortfalls, _ := c.sorted(c.Shortfall)
		mean := stats.MomentsOf(shortfalls).Mean
		if mean < least {
			least = mean
			clear(best)
		}
		if mean == least {
			best[c] = true
		}
	}
	return best
}

// countMarks counts the cells that are better than their reference, not told apart from it, and worse.
func countMarks(cells []*cell) (wins, ties, losses int) {
	var counts [tooFew + 1]int
	for _, c := range cells {
		counts[c.valueVerdict]++
	}
	return counts[better], counts[unclear] + counts[tooFew], counts[worse]
}

// markTotals takes the cells of one algorithm.
func (r *Report) markTotals(cells []*cell) string {
	switch {
	case len(cells) == 0 || len(r.study.Algorithms) < 2:
		return ""
	case cells[0].AlgorithmLabel == r.reference:
		return "ref."
	}
	wins, ties, losses := countMarks(cells)
	if wins+ties+losses == 0 { // it shares no problem with the reference
		return ""
	}
	return fmt.Sprintf("%d/%d/%d", wins, ties, losses)
}
