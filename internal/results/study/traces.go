package study

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"sort"

	"msnsweep/internal/results"
)

// A MissingTraces error says that a scan visited only some of the runs.
type MissingTraces struct {
	Runs int
	// Damaged names the trace files that could not be read.
	Damaged []error
}

func (e *MissingTraces) Error() string {
	message := fmt.Sprintf("the traces of %d runs are not in traces/*.parquet", e.Runs)
	if len(e.Damaged) > 0 {
		message += fmt.Sprintf(" (%v)", e.Damaged[0])
	}
	return message
}

// Traces visits each run of the study once with its improvements, in no particular order.
// Those of a solved run may go on after its hit, to the end of that step.
func (s *Study) Traces(visit func(cell *Cell, run *Run, trace []results.Improvement)) error {
	cells := s.index()
	for _, cell := range cells.cells {
		for i := range cell.Runs {
			cell.Runs[i].traced = false
		}
	}
	var missing MissingTraces
	for folder, dir := range s.Dirs {
		store := results.Folder{Dir: dir}
		scanned, err := store.ScanTraceCopies(func(cellID string, seed int64, trace []results.Improvement) error {
			for cell, run := range cells.find(cellID, seed, folder) {
				if !run.traced {
					run.traced = true
					visit(cell, run, cell.counted(run, trace))
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		missing.Damaged = append(missing.Damaged, scanned.Damaged...)
	}
	for _, cell := range cells.cells {
		for i := range cell.Runs {
			switch run := &cell.Runs[i]; {
			case run.traced:
			case math.IsNaN(run.Best):
				visit(cell, run, nil) // it never had a value
			default:
				missing.Runs++
			}
		}
	}
	if missing.Runs > 0 {
		return &missing
	}
	return nil
}

// BestAt returns the best value that was traced within a budget, or NaN.
func BestAt(trace []results.Improvement, cost Cost, budget float64) float64 {
	if n := sort.Search(len(trace), func(i int) bool { return cost.At(trace[i]) > budget }); n > 0 {
		return trace[n-1].BestValue
	}
	return math.NaN()
}

// Loosen makes each run what it would have been at a looser tolerance. Problems
// that have a target of their own, or none, stay as they are.
func (s *Study) Loosen(tolerance float64) error {
	if !(tolerance >= 0) || math.IsInf(tolerance, 1) {
		return Refuse("the tolerance is %v, want a number from 0 up", tolerance)
	}
	cells := slices.DeleteFunc(s.Cells(), func(c *Cell) bool { return !c.usesTolerance() })
	if len(cells) == 0 {
		return Refuse("no problem here uses a tolerance: each has a target of its own, or no known optimum")
	}
	for _, cell := range cells {
		if tolerance < cell.Tolerance {
			return Refuse("the tolerance %v is too tight: runs on %s stopped at %v, "+
				"so only that or a looser one can be reported",
				tolerance, cell.ProblemLabel, cell.Tolerance)
		}
	}
	err := s.Traces(func(cell *Cell, run *Run, trace []results.Improvement) {
		if cell.usesTolerance() {
			cell.loosen(run, trace, tolerance)
		}
	})
	for _, cell := range cells {
		s.editProblem(cell, func(p *problemSettings) { p.Tolerance = tolerance })
	}
	return err
}

var toleranceInLabel = regexp.MustCompile(` tolerance=\S+`)

// unify gives cells a looser tolerance before they are labelled. Where the same runs were
// done at several tolerances, the cell with the most stays, so that none counts twice.
func (s *Study) unify(cells []*Cell, tolerance float64) []*Cell {
	slices.SortFunc(cells, func(a, b *Cell) int {
		return cmp.Or(len(b.Runs)-len(a.Runs), cmp.Compare(a.planned, b.planned), cmp.Compare(a.CellID, b.CellID))
	})
	kept := map[[2]identity]float64{}
	return slices.DeleteFunc(cells, func(c *Cell) bool {
		own := c.Tolerance
		if !c.usesTolerance() || !(own <= tolerance) {
			return false
		}
		s.editProblem(c, func(p *problemSettings) {
			p.Tolerance, p.ProblemLabel = tolerance, toleranceInLabel.ReplaceAllString(p.ProblemLabel, "")
		})
		algorithm, _ := algorithmOf(c)
		problem, _ := problemOf(c)
		key := [...]identity{algorithm, problem}
		if other, seen := kept[key]; seen && other != own {
			s.Repeated++
			return true
		}
		kept[key] = own
		return false
	})
}

func (c *Cell) usesTolerance() bool { return c.HasOptimum() && !math.IsNaN(c.Tolerance) }

func (c *Cell) loosen(run *Run, trace []results.Improvement, tolerance float64) {
	sign := 1.0
	if c.Maximize {
		sign = -1
	}
	run.Target = run.Optimum + sign*tolerance
	hit := slices.IndexFunc(trace, func(at results.Improvement) bool { return sign*at.BestValue <= sign*run.Target })
	if hit < 0 {
		return
	}
	if float64(trace[hit].Step) < run.Steps || run.Early {
		run.forgetEnd()
		run.Steps = float64(trace[hit].Step)
		run.Best = BestAt(trace, Steps, run.Steps)
	}
	run.Evaluations = float64(trace[hit].Evaluations)
	run.Solved, run.Early = true, false
}

// Cut makes each run what it would have been with a budget in steps or evaluations.
func (s *Study) Cut(cost Cost, budgetOf func(*Cell) float64) error {
	return s.Traces(func(cell *Cell, run *Run, trace []results.Improvement) {
		budget := budgetOf(cell)
		if cost.Of(run) <= budget {
			if run.Solved && cost == Evaluations { // its last step may have gone on beyond the budget
				run.Best = BestAt(trace, cost, budget)
			}
			return
		}
		run.forgetEnd()
		run.Solved, run.Best = false, BestAt(trace, cost, budget)
		if cost == Steps {
			run.Steps = budget
		} else {
			run.Evaluations = budget
		}
	})
}

// forgetEnd drops what was measured only at the end of a run.
func (r *Run) forgetEnd() {
	unknown := math.NaN()
	r.cut = true
	r.Steps, r.Evaluations, r.Images, r.Seconds = unknown, unknown, unknown, unknown
	r.ValidationLoss, r.Accuracy = unknown, unknown
}
