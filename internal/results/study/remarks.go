package study

import (
	"math"

	"msnsweep/internal/results"
)

// Remarks are what a row says of constraints, noise and faults, in the fields of the same names. Most have none.
type Remarks struct {
	Violation, StandardError       float64
	Repeats, FailedPoints, Clipped int64
	Note                           string
}

// A runSource tells the copies of a cell's runs apart.
type runSource struct {
	seed   int64
	folder int32
}

func (c *Cell) keepRemarks(run *Run, row *results.Row) {
	remarks := Remarks{row.Violation, row.StandardError, row.Repeats, row.FailedPoints, row.Clipped, row.Note}
	if remarks == (Remarks{}) {
		return
	}
	if c.remarks == nil {
		c.remarks = map[runSource]Remarks{}
	}
	if source := (runSource{run.Seed, run.folder}); c.remarks[source] == (Remarks{}) { // the first copy counts
		c.remarks[source] = remarks
	}
}

// RemarksOn returns those of one of the cell's runs.
func (c *Cell) RemarksOn(run *Run) Remarks { return c.remarks[runSource{run.Seed, run.folder}] }

// Violation orders the runs that have no best value. It is 0 for the others, and infinite for one that
// had no finite value or was cut before its end, where alone the violation is known.
func (c *Cell) Violation(run *Run) float64 {
	if !math.IsNaN(run.Best) {
		return 0
	}
	if violation := c.RemarksOn(run).Violation; violation > 0 && !run.cut {
		return violation
	}
	return math.Inf(1)
}

// IsNoisy says that a run of the cell has found its problem noisy, or was told so.
func (c *Cell) IsNoisy() bool {
	for _, remarks := range c.remarks {
		if remarks.Repeats > 0 {
			return true
		}
	}
	return false
}
