package study

import (
	"math"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/param"
)

// A Cost is the unit in which a run's effort is counted.
type Cost string

// The costs.
const (
	Steps       Cost = "steps"
	Evaluations Cost = "evaluations"
	Seconds     Cost = "seconds"
)

// ParseCost reads a cost's name, in any letter case.
func ParseCost(name string) (Cost, error) {
	allowed := []string{string(Steps), string(Evaluations), string(Seconds)}
	if !slices.Contains(allowed, param.Fold(name)) {
		return "", &InputError{param.Unknown("cost", name, allowed)}
	}
	return Cost(param.Fold(name)), nil
}

// Of returns what a run spent.
func (c Cost) Of(run *Run) float64 {
	switch c {
	case Evaluations:
		return run.Evaluations
	case Seconds:
		return run.Seconds
	}
	return run.Steps
}

// At returns what a run had spent at an improvement. Traces hold no seconds.
func (c Cost) At(at results.Improvement) float64 {
	if c == Steps {
		return float64(at.Step)
	}
	return float64(at.Evaluations)
}

// StepsCompare says that on each problem all algorithms make as many evaluations in a step.
func (s *Study) StepsCompare() bool {
	for _, problem := range s.Problems {
		first := problem.Cells[0].perStep
		if slices.ContainsFunc(problem.Cells[1:], func(c *Cell) bool { return c.perStep != first }) {
			return false
		}
	}
	return true
}

// stepSize finds the evaluations in a step, from the counts as stored.
// A last step may be cut short, and a start point may come before the first.
func (c *Cell) stepSize() float64 {
	population := float64(c.Population)
	if isProgram(c.AlgorithmParams) {
		return population
	}
	var steps, evaluations float64
	regular, full := true, false
	for i := range c.Runs {
		run := &c.Runs[i]
		steps, evaluations = steps+run.Steps, evaluations+run.Evaluations
		fits := func(count float64) bool { return math.Ceil(count/population) == run.Steps }
		regular = regular && (fits(run.Evaluations) || fits(run.Evaluations-1))
		full = full || run.Evaluations >= population || run.Early
	}
	if regular && full {
		return population
	}
	return evaluations / steps
}

// chargeBudget gives a run that stopped early the costs of its whole budget, and any run without a
// result at least the cell's usual time and images for its evaluations: failing must not look cheap.
func (c *Cell) chargeBudget() {
	budget := c.Budget()
	if budget == (results.Budget{}) {
		return
	}
	if isProgram(c.AlgorithmParams) {
		// Its steps are of a known size, so an end within the last one shows too.
		budget = results.Budget{Evaluations: budget.Effective(max(1, c.Population)).Evaluations}
	}
	failing := false
	for i := range c.Runs {
		run := &c.Runs[i]
		run.Early = !run.Solved && !run.Unfinished && !budget.Spent(int64(run.Steps), int64(run.Evaluations))
		failing = failing || run.fellShort()
	}
	if !failing {
		return
	}
	c.perStep = c.stepSize()
	whole := budget.Effective(c.wholeStep())
	seconds, images := c.pace()
	for i := range c.Runs {
		run := &c.Runs[i]
		if run.Early {
			run.Steps = max(run.Steps, float64(whole.Steps))
			run.Evaluations = max(run.Evaluations, float64(whole.Evaluations))
		}
		if run.fellShort() {
			run.Seconds = max(run.Seconds, seconds*run.Evaluations)
			run.Images = max(run.Images, math.Round(images*run.Evaluations))
		}
	}
}

func (r *Run) fellShort() bool { return r.Early || math.IsNaN(r.Best) }

// pace is the seconds and images of an evaluation in the runs that did not fall short, or else in all.
func (c *Cell) pace() (seconds, images float64) {
	allFellShort := !slices.ContainsFunc(c.Runs, func(run Run) bool { return !run.fellShort() })
	evaluations := 0.0
	for i := range c.Runs {
		if run := &c.Runs[i]; (allFellShort || !run.fellShort()) && !math.IsNaN(run.Seconds) {
			seconds, images, evaluations = seconds+run.Seconds, images+run.Images, evaluations+run.Evaluations
		}
	}
	return seconds / max(1, evaluations), images / max(1, evaluations)
}

// Longest is the most that any of the cell's runs spent.
func (c *Cell) Longest(cost Cost) (most float64) {
	for i := range c.Runs {
		most = max(most, cost.Of(&c.Runs[i]))
	}
	return most
}
