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
		first := problem.Cells[0].stepSize()
		if slices.ContainsFunc(problem.Cells[1:], func(c *Cell) bool { return c.stepSize() != first }) {
			return false
		}
	}
	return true
}

// stepSize is the evaluations in a step. A last step may be cut short by the budget.
func (c *Cell) stepSize() float64 {
	population := float64(c.Population)
	var steps, evaluations float64
	regular, full := true, false
	for i := range c.Runs {
		run := &c.Runs[i]
		steps, evaluations = steps+run.Steps, evaluations+run.Evaluations
		regular = regular && math.Ceil(run.Evaluations/population) == run.Steps
		full = full || run.Evaluations >= population
	}
	if regular && full {
		return population
	}
	return evaluations / steps
}

// Longest is the most that any of the cell's runs spent.
func (c *Cell) Longest(cost Cost) (most float64) {
	for i := range c.Runs {
		most = max(most, cost.Of(&c.Runs[i]))
	}
	return most
}
