package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"msnsweep/internal/results"
	"msnsweep/internal/results/bbob2009"
	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/study"
	"msnsweep/internal/results/table"
)

// usualTargets are those of COCO's tables, and its final one.
var usualTargets = []float64{10, 1, 0.1, 0.01, 1e-3, 1e-5, 1e-7, 1e-8}

// hits sum up a cell's runs for each of the report's targets.
type hits struct {
	// spent is the evaluations up to the hit, and all of them for a run that had none.
	spent   []float64
	reached []int
}

// targets are gaps to the optimal value, the easiest first.
func (r *Report) targets() []float64 {
	if len(r.options.Targets) > 0 {
		return r.options.Targets
	}
	return usualTargets
}

// checkTargets puts the user's targets in order.
func (r *Report) checkTargets() error {
	targets := slices.Compact(slices.Sorted(slices.Values(r.options.Targets)))
	slices.Reverse(targets)
	r.options.Targets = targets
	for _, target := range targets {
		switch {
		case !(target >= 0) || math.IsInf(target, 1):
			return study.Refuse("the target is %v, want a gap to the optimal value from 0 up", target)
		case r.options.Budget != nil || r.isLarge:
			return study.Refuse("there is no ERT by target under a budget, or for more than %d cells", ManyCells)
		case !slices.ContainsFunc(r.problems, func(p *problem) bool { return p.knows(target) }):
			return study.Refuse("no problem here has an ERT to the target %v: "+
				"that needs a known optimum, and a tolerance that is no looser", target)
		}
	}
	return nil
}

// hasTargetTable needs whole runs: a cut in steps does not say how many evaluations were made.
func (r *Report) hasTargetTable(c *study.Cell) bool {
	return c.HasOptimum() && r.options.Budget == nil && !r.isLarge
}

// knows says that the problem's runs did not stop before that target.
func (p *problem) knows(target float64) bool {
	first := p.cells[0]
	return first.HasOptimum() && !(target < first.TargetGap())
}

func (c *cell) addHits(targets []float64, run *study.Run, trace []results.Improvement) {
	if c.hits == nil {
		c.hits = &hits{make([]float64, len(targets)), make([]int, len(targets))}
	}
	for i, target := range targets {
		for len(trace) > 0 && c.Badness(run, trace[0].BestValue) > target {
			trace = trace[1:]
		}
		spent, reached := run.Evaluations, run.Solved
		if len(trace) > 0 && float64(trace[0].Evaluations) <= spent {
			spent, reached = float64(trace[0].Evaluations), true
		}
		c.hits.spent[i] += spent
		if reached {
			c.hits.reached[i]++
		}
	}
}

// hasHits is false if a trace is missing.
func (c *cell) hasHits() bool { return c.hits != nil && !math.IsNaN(c.area) }

// ert is that of one of the targets.
func (h *hits) ert(target int) stats.Estimate {
	if h.reached[target] == 0 {
		return stats.Estimate{Value: h.spent[target], Bound: stats.Above}
	}
	return stats.Estimate{Value: h.spent[target] / float64(h.reached[target]), Bound: stats.Point}
}

// best2009 is NaN where there is no figure.
func (p *problem) best2009(target float64) float64 {
	first := p.cells[0]
	if first.BBOBFunction() == 0 || !p.knows(target) {
		return math.NaN()
	}
	return bbob2009.ERT(first.Problem, first.Dim, target)
}

func (r *Report) hasBest2009(p *problem) bool {
	return slices.ContainsFunc(r.targets(), func(target float64) bool { return !math.IsNaN(p.best2009(target)) })
}

func (p *problem) hasRounded() bool {
	return slices.ContainsFunc(p.cells, func(c *cell) bool { return c.Rounded })
}

// targetTables have the ERT at several targets, as COCO's do.
func (r *Report) targetTables() (tables []table.Table) {
	problems := r.problemsWith(func(p *problem) bool {
		return slices.ContainsFunc(p.cells, (*cell).hasHits) && slices.ContainsFunc(r.targets(), p.knows)
	})
	for _, g := range byDimension(problems) {
		t := table.Table{
			Name: "ert-by-target", Title: "ERT in evaluations by target", Header: []string{"Algorithm"}, Starred: true,
			Caption: "A column is a gap to the optimal value. ERT is the evaluations of all runs, each up to that " +
				"target, divided by the number that reached it (>: a lower bound, as none did).",
		}
		for _, target := range r.targets() {
			t.Header = append(t.Header, strconv.FormatFloat(target, 'g', -1, 64))
		}
		t.Header = append(t.Header, "Solved")
		if len(r.study.Algorithms) > 1 {
			t.Caption += " The least on a problem is in bold, or starred in plain text."
		}
		if slices.ContainsFunc(g.problems, (*problem).hasRounded) {
			t.Caption += " A rounded row has runs from release 0.1.0, and counts to the end of the step that hit."
		}
		if slices.ContainsFunc(g.problems, r.hasBest2009) {
			t.Caption = sentences(t.Caption, fmt.Sprintf("In brackets is the ratio to %s: above 1 is slower.",
				bbob2009.Name), bbob2009.Credit)
		}
		for _, p := range g.problems {
			r.addTargetRows(&t, p)
		}
		tables = append(tables, g.named(t))
	}
	return tables
}

func (r *Report) addTargetRows(t *table.Table, p *problem) {
	cells := slices.DeleteFunc(slices.Clone(p.cells), func(c *cell) bool { return !c.hasHits() })
	rows := make([]table.Row, len(cells))
	for i, c := range cells {
		rows[i].Cells = make([]string, len(t.Header))
		rows[i].Cells[0], rows[i].Cells[len(t.Header)-1] = c.LabelForEvaluations(), c.solvedWords()
	}
	yardstick := make([]string, len(t.Header))
	yardstick[0] = bbob2009.Name
	for place, target := range r.targets() {
		if !p.knows(target) {
			continue
		}
		column, best, least := 1+place, p.best2009(target), math.Inf(1)
		if !math.IsNaN(best) {
			yardstick[column] = plain(best)
		}
		for _, c := range cells {
			if ert := c.hits.ert(place).If(stats.Point); ert < least {
				least = ert
			}
		}
		for i, c := range cells {
			ert := c.hits.ert(place)
			rows[i].Cells[column] = estimate(ert)
			if ratio := ert.If(stats.Point) / best; !math.IsNaN(ratio) {
				rows[i].Cells[column] += " (" + figure(ratio, 2) + ")"
			}
			if ert.If(stats.Point) == least && len(cells) > 1 {
				rows[i].Strong = append(rows[i].Strong, column)
			}
		}
	}
	t.Add(table.Heading, p.label)
	if r.hasBest2009(p) {
		t.Add(table.Plain, yardstick...)
	}
	t.Rows = append(t.Rows, rows...)
}
