// Package study gathers the runs of one or more output folders into cells, and
// gives the cells labels that tell them apart. Reports, pictures and exports start here.
package study

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/suite"
)

// An InputError is a request that the results cannot answer.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// Refuse returns an InputError.
func Refuse(format string, args ...any) error { return &InputError{fmt.Errorf(format, args...)} }

// A Run is the outcome of one seed. NaN stands for what is not known.
type Run struct {
	Seed                                int64
	Steps, Evaluations, Images, Seconds float64
	Best, Optimum, Target               float64
	ValidationLoss, Accuracy            float64
	// Area is under its runtime distribution, once a report has measured that.
	Area   float64
	Solved bool
	// Early says that its optimizer stopped, unsolved, before the budget was spent. Its costs are the budget's.
	Early bool
	// Unfinished says that Best is the best so far, which nothing has confirmed.
	Unfinished bool
	// cut says that it was ended at an earlier cost, from its trace.
	cut bool
	// traced says that the latest scan of the traces has met it.
	traced bool
	// afterHit counts the evaluations of its last step that came after its hit, or is notCounted.
	afterHit int32
	// folder is the one that the run was read from, and so the one that has its trace.
	folder int32
}

// A Cell is the runs that differ only in seed. No other cell has both its labels.
type Cell struct {
	CellID string
	*algorithmSettings
	*problemSettings
	// Runs are in the order of their seeds. There is at least one.
	Runs []Run
	Lack
	// DataSet says that the runs trained a network on examples.
	DataSet bool
	// Rounded says that its evaluations are counted in whole steps, as release 0.1.0 stored some of its runs.
	Rounded bool
	// marked says that AlgorithmLabel ends in a mark for that.
	marked bool
	budgetRole
	// perStep is the evaluations in a step.
	perStep float64
	// planned is the place among the planned cells, or math.MaxInt.
	planned int
	// folders are those that its runs were read from.
	folders []int
	// remarks has the few runs that have any.
	remarks map[runSource]Remarks
}

// HasTarget says that a run of the cell can be solved.
func (c *Cell) HasTarget() bool { return !math.IsNaN(c.Runs[0].Target) }

// HasOptimum says that the problem's best possible value is known. A loss is reported as it is.
func (c *Cell) HasOptimum() bool { return !c.DataSet && !math.IsNaN(c.Runs[0].Optimum) }

// TargetGap is how far from a known optimum a run is solved: the tolerance, unless the problem has its own target.
func (c *Cell) TargetGap() float64 {
	if run := &c.Runs[0]; math.IsNaN(c.Tolerance) && c.HasTarget() {
		return c.Badness(run, run.Target)
	}
	return c.Tolerance
}

// IsObjective says that the problem is a user's program or function.
func (c *Cell) IsObjective() bool { return isProgram(c.ProblemParams) }

// BBOBFunction is the problem's number in the BBOB suite, or 0. A user's program may have any name.
func (c *Cell) BBOBFunction() int {
	if c.IsObjective() {
		return 0
	}
	return suite.Function(c.Problem)
}

// isProgram looks for the key without decoding the JSON, in whose strings a quote is escaped.
func isProgram(params string) bool { return strings.Contains(params, `"command":`) }

// Badness turns a run's value into one where lower is better: the distance to the
// optimum, which may differ from seed to seed, or else the value with its sign set
// for minimising. No value at all is the worst.
func (c *Cell) Badness(run *Run, value float64) float64 {
	if math.IsNaN(value) {
		return math.Inf(1)
	}
	if c.HasOptimum() {
		value -= run.Optimum
	}
	if c.Maximize {
		return 0 - value
	}
	return value
}

// Shortfall is the Badness of a run's best value, but a solved run stopped at its target and counts as just there.
func (c *Cell) Shortfall(run *Run) float64 {
	switch {
	case !run.Solved || !c.HasTarget():
		return c.Badness(run, run.Best)
	case c.HasOptimum():
		return c.TargetGap()
	}
	return c.Badness(run, run.Target)
}

// Allowed is the cell's budget in steps or in evaluations, whichever cap comes first.
func (c *Cell) Allowed(cost Cost) float64 {
	if c.Budget() == (results.Budget{}) {
		return c.Longest(cost)
	}
	whole := c.Budget().Effective(c.wholeStep())
	if cost == Steps {
		return float64(whole.Steps)
	}
	return float64(whole.Evaluations)
}

// Find returns the run with that seed, or nil.
func (c *Cell) Find(seed int64) *Run {
	i, found := slices.BinarySearchFunc(c.Runs, seed, func(run Run, seed int64) int {
		return cmp.Compare(run.Seed, seed)
	})
	if !found {
		return nil
	}
	return &c.Runs[i]
}

// A Problem is the cells that may be compared: the same problem, settings and tolerance.
type Problem struct {
	Label string
	// Cells are in the order of the study's algorithms. There is at least one.
	Cells []*Cell
}

// A Study is all the cells of some folders, in the order of their sweeps.
type Study struct {
	Dirs []string
	// Names are those of the folders' latest sweeps.
	Names []string
	// Cost is the cost that all those sweeps name, or empty.
	Cost       Cost
	Algorithms []string
	Problems   []*Problem
	// Absent are the planned cells that have no run at all.
	Absent []Absent
	// Unread names the files that are damaged or not ours.
	Unread []error
	// Disputed counts the runs that two folders hold with different outcomes.
	Disputed int
	// Repeated counts the cells that LoadFor left out, as another has their settings at its tolerance.
	Repeated int
	// countsRounded says that MarkRounded has found counts that are rounded and matter.
	countsRounded bool
	// unfinished has the records of the runs that LoadAll found under way.
	unfinished map[cellSeed]*results.Row

	algorithmPool pool[algorithmSettings, algorithmSettings]
	problemPool   pool[problemKey, problemSettings]
}

type cellSeed struct {
	cell *Cell
	seed int64
}

// HasBBOB says that any of the problems is a BBOB function.
func (s *Study) HasBBOB() bool {
	return slices.ContainsFunc(s.Problems, func(p *Problem) bool { return p.Cells[0].BBOBFunction() > 0 })
}

// Cells lists the cells, problem by problem.
func (s *Study) Cells() []*Cell {
	count := 0
	for _, problem := range s.Problems {
		count += len(problem.Cells)
	}
	cells := make([]*Cell, 0, count)
	for _, problem := range s.Problems {
		cells = append(cells, problem.Cells...)
	}
	return cells
}
