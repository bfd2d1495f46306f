// Package designs finds the best design of each problem in a study, and samples the designs that were tried.
package designs

import (
	"cmp"
	"math"

	"msnsweep/internal/results"
	"msnsweep/internal/results/study"
	"msnsweep/internal/safefile"
	"msnsweep/search"
)

// A Best is the run that has found a problem's best design.
type Best struct {
	Cell *study.Cell
	Run  *study.Run
	Row  *results.Row
	// Variables is nil where a design is a plain point.
	Variables search.Variables
	// Weights is the path of a network's file, or empty.
	Weights string
	// Draw says that the value is a single one of a noisy objective, and so most likely too good.
	Draw bool
	// Runs counts the problem's runs, and Unfinished those of them that have not ended.
	Runs, Unfinished int
}

// Feasible says that the design is a result.
func (b *Best) Feasible() bool { return !math.IsNaN(b.Row.BestValue) }

// IsDesignProblem tells a problem whose answer is wanted from a benchmark, whose answer is known, and a data set.
func IsDesignProblem(p *study.Problem) bool {
	first := p.Cells[0]
	return first.IsObjective() || !first.HasOptimum() && !first.DataSet
}

// Find returns the best design of each of those problems of the study.
func Find(s *study.Study, problems []*study.Problem) ([]*Best, error) {
	var all []*Best
	wanted := map[*study.Run]*study.Cell{}
	for _, p := range problems {
		best := choose(p)
		wanted[best.Run] = best.Cell
		all = append(all, best)
	}
	rows, err := s.RowsOf(wanted)
	if err != nil {
		return nil, err
	}
	for _, best := range all {
		folder, id := s.FolderOf(best.Run), results.RunID(best.Cell.CellID, best.Run.Seed)
		if best.Row = rows[best.Run]; best.Row == nil {
			return nil, study.Refuse("the row of run %s can no longer be read from %s", id, folder.RunsDir())
		}
		if variables := best.Cell.Variables(); len(variables) == len(best.Row.BestX) {
			best.Variables = variables
		}
		if best.Row.BestX == nil && best.Feasible() {
			if _, err := safefile.Stat(folder.WeightsPath(id)); err == nil {
				best.Weights = folder.WeightsPath(id)
			}
		}
	}
	return all, nil
}

// A merit orders runs, the best first.
type merit struct {
	violation float64
	// draw puts any scored design before a single noisy value, and unfinished breaks a tie.
	draw, unfinished bool
	badness          float64
}

func (a merit) before(b merit) bool {
	order := func(x, y bool) int {
		switch {
		case x == y:
			return 0
		case y:
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(a.violation, b.violation), order(a.draw, b.draw), cmp.Compare(a.badness, b.badness),
		order(a.unfinished, b.unfinished)) < 0
}

// choose takes the first of equal runs.
func choose(p *study.Problem) *Best {
	noisy := false
	for _, cell := range p.Cells {
		noisy = noisy || cell.IsNoisy()
	}
	best := &Best{}
	var top merit
	for _, cell := range p.Cells {
		for i := range cell.Runs {
			run := &cell.Runs[i]
			m := merit{cell.Violation(run), noisy && run.Unfinished, run.Unfinished, cell.Badness(run, run.Best)}
			if best.Run == nil || m.before(top) {
				best.Cell, best.Run, best.Draw, top = cell, run, m.draw, m
			}
			best.Runs++
			if run.Unfinished {
				best.Unfinished++
			}
		}
	}
	return best
}
