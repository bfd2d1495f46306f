package sweep

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/param"
)

// The keys of the two caps.
const (
	maxSteps       = "max_steps"
	maxEvaluations = "max_evaluations"
)

// Budget holds the settings that stand at the top of a sweep or in an [[algorithm]].
var Budget = param.Specs{
	param.Int("population", 50, 1, MaxPopulation, "evaluations in a step"),
	param.Int(maxSteps, 5000, 1, 1e12, "steps after which a run ends unsolved"),
	param.Int(maxEvaluations, 0, 0, 1e15, "evaluations after which a run ends unsolved; 0 is no such cap"),
}

func otherCap(key string) string {
	if key == maxSteps {
		return maxEvaluations
	}
	return maxSteps
}

// SetFlags lays the flags of one command over those of earlier ones. A cap that it gives alone becomes Binding.
func (s *Source) SetFlags(flags map[string]string) {
	s.Flags = filled(s.Flags)
	maps.Copy(s.Flags, flags)
	_, hasSteps := flags[maxSteps]
	text, hasEvaluations := flags[maxEvaluations]
	number, _ := strconv.ParseFloat(strings.TrimSpace(text), 64) // Load refuses what is no number
	switch capsEvaluations := number > 0; {
	case hasSteps && !capsEvaluations:
		s.Binding = maxSteps
	case capsEvaluations && !hasSteps:
		s.Binding = maxEvaluations
	case hasEvaluations:
		s.Binding = ""
	}
}

// givenBudget reads the caps at a point of an algorithm's grid. The default on steps holds only where there is none.
func givenBudget(point param.Values) results.Budget {
	caps := resolve(Budget, point, false)
	budget := results.Budget{Steps: int64(caps.Int(maxSteps)), Evaluations: int64(caps.Int(maxEvaluations))}
	if _, given := point[maxSteps]; !given && budget.Evaluations > 0 {
		budget.Steps = 0
	}
	return budget
}

// budgetFor drops a cap that would cut the binding one short. One that would not stays, as it is part of identities.
func (a *Algorithm) budgetFor(perStep int) results.Budget {
	budget := a.budget
	if budget.Steps == 0 || budget.Evaluations == 0 {
		return budget
	}
	// perStep is the most that a step counts: some count only the population.
	steps, evaluations := float64(budget.Steps), float64(budget.Evaluations)
	switch {
	case a.binding == maxEvaluations && steps*float64(min(perStep, a.Population)) < evaluations:
		budget.Steps = 0
	case a.binding == maxSteps && evaluations < steps*float64(perStep):
		budget.Evaluations = 0
	}
	return budget.Plain()
}

// overruled says that a cell's budget lacks a cap of the algorithm's that would have ended runs.
func (a *Algorithm) overruled(budget results.Budget) bool { return budget.Plain() != a.budget.Plain() }

// CapNote tells of a cap that a flag has overruled, or else of one on steps that
// leaves evaluations unspent. It is empty if there is neither.
func (g *Grid) CapNote() string {
	for i := range g.Cells {
		cell := &g.Cells[i]
		given, binding := cell.Algorithm.budget, cell.Algorithm.binding
		if cell.Algorithm.overruled(cell.Budget) {
			overruled := results.Budget{
				Steps: given.Steps - cell.Budget.Steps, Evaluations: given.Evaluations - cell.Budget.Evaluations,
			}
			return fmt.Sprintf("%s is the budget: the sweep's %v would end runs sooner, and does not apply",
				flagName(binding), overruled)
		}
		if spent := cell.Effective().Evaluations; spent < given.Evaluations {
			return fmt.Sprintf("max_steps=%d ends runs of %s after %d of their %d evaluations; "+
				"remove it to spend them all", given.Steps, cell.AlgorithmLabel(), spent, given.Evaluations)
		}
	}
	return ""
}
