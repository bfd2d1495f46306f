package sweep

import (
	"fmt"
	"maps"

	"msnsweep/internal/results"
	"msnsweep/param"
)

// The keys of the population and the two caps.
const (
	populationKey  = "population"
	maxSteps       = "max_steps"
	maxEvaluations = "max_evaluations"
)

// Budget holds the settings that stand at the top of a sweep, in an [[algorithm]] or in a [[problem]].
var Budget = param.Specs{
	orRule(param.Int(populationKey, 50, 1, MaxPopulation, "evaluations in a step")),
	orRule(param.Int(maxSteps, 5000, 1, 1e12, "steps after which a run ends")),
	orRule(param.Int(maxEvaluations, 0, 0, 1e15, "evaluations after which a run ends; 0 is no such cap")),
}

func otherCap(key string) string {
	if key == maxSteps {
		return maxEvaluations
	}
	return maxSteps
}

// SetFlags lays the flags of one command over those of earlier ones. Its caps
// replace both of theirs, and one that it gives alone becomes Binding.
func (s *Source) SetFlags(flags map[string]string) {
	s.Flags = filled(s.Flags)
	_, hasSteps := flags[maxSteps]
	text, hasEvaluations := flags[maxEvaluations]
	if hasSteps || hasEvaluations {
		delete(s.Flags, maxSteps)
		delete(s.Flags, maxEvaluations)
		s.Binding = ""
	}
	maps.Copy(s.Flags, flags)
	value, _ := Budget[evaluationsAt].Parse(text) // Load refuses what is wrong
	switch capsEvaluations := hasEvaluations && value != 0; {
	case hasSteps && !capsEvaluations:
		s.Binding = maxSteps
	case capsEvaluations && !hasSteps:
		s.Binding = maxEvaluations
	}
}

// A stepSize bounds the evaluations that a step counts.
type stepSize struct {
	// least is 0 where the optimizer promises nothing. most is then only what is usual.
	least, most int64
}

func (s stepSize) isBounded() bool { return s.least > 0 }

// stepsMayBind says that a run may reach the cap on steps with evaluations to spare.
func (s stepSize) stepsMayBind(budget results.Budget) bool {
	return budget.Effective(max(s.least, 1)).Evaluations < budget.Evaluations
}

// evaluationsMayBind says that the cap on evaluations may end a run before its last step is whole.
func (s stepSize) evaluationsMayBind(budget results.Budget) bool {
	return !s.isBounded() || float64(budget.Evaluations) < float64(budget.Steps)*float64(s.most)
}

// budgetFor drops a cap that may cut the binding one short. One that cannot stays, as it is part of identities.
func (a *Algorithm) budgetFor(budget results.Budget, step stepSize) results.Budget {
	switch {
	case a.binding == maxEvaluations && step.stepsMayBind(budget):
		budget.Steps = 0
	case a.binding == maxSteps && step.evaluationsMayBind(budget):
		budget.Evaluations = 0
	}
	return budget.Plain()
}

// CapNote tells of a cap that a flag has overruled, or else of one on steps that
// may leave evaluations unspent. It is empty if there is neither.
func (g *Grid) CapNote() string {
	for i := range g.Cells {
		cell := &g.Cells[i]
		if cell.overruled {
			sizes, _ := cell.sizes() // the grid has resolved it once already
			given, binding := sizes.budget, cell.Algorithm.binding
			overruled := results.Budget{
				Steps: given.Steps - cell.Budget.Steps, Evaluations: given.Evaluations - cell.Budget.Evaluations,
			}
			return fmt.Sprintf("%s is the budget: the sweep's %v could end runs sooner, and does not apply",
				flagName(binding), overruled)
		}
		if cell.step.stepsMayBind(cell.Budget) {
			return cell.stepCapNote()
		}
	}
	return ""
}

// stepCapNote gives a number of evaluations only where all steps are of one size.
func (c *Cell) stepCapNote() string {
	steps, evaluations := c.Budget.Steps, c.Budget.Evaluations
	if c.step.least != c.step.most {
		return fmt.Sprintf("max_steps=%d may end runs of %s before their %d evaluations; remove it to spend them all",
			steps, c.AlgorithmLabel(), evaluations)
	}
	return fmt.Sprintf("max_steps=%d ends runs of %s after %d of their %d evaluations; remove it to spend them all",
		steps, c.AlgorithmLabel(), c.Effective().Evaluations, evaluations)
}
