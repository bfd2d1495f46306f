package results

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"strings"
)

// A Budget is the caps on a run, of which the first that is reached ends it. 0 is no such cap.
type Budget struct {
	Steps       int64 `json:"max_steps,omitempty"`
	Evaluations int64 `json:"max_evaluations,omitempty"`
}

// Budget returns the cell's caps.
func (c *Cell) Budget() Budget { return Budget{Steps: c.MaxSteps, Evaluations: c.MaxEvaluations} }

// IDUnder hashes the identity that the cell has under a budget. Under the zero Budget it
// names the search, which cells that differ only in budget share. Stored results depend on this exact text.
func (c *Cell) IDUnder(budget Budget) string {
	// A step has at least one evaluation, so a cap of as many steps is the same as none.
	steps := cmp.Or(budget.Steps, budget.Evaluations)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %s %q %s %s %d %d %d %v %s",
		c.Algorithm, c.AlgorithmParams, c.Problem, c.ProblemParams, c.Revision,
		c.Population, steps, budget.Evaluations, c.Tolerance, c.Precision))
	return hex.EncodeToString(sum[:8])
}

// Plain drops a cap of as many steps as evaluations. It has the identity of none, and older rows have it for none.
func (b Budget) Plain() Budget {
	if b.Steps == b.Evaluations {
		b.Steps = 0
	}
	return b
}

// Limits returns the caps with the largest number in place of none.
func (b Budget) Limits() (steps, evaluations int64) {
	return cmp.Or(b.Steps, math.MaxInt64), cmp.Or(b.Evaluations, math.MaxInt64)
}

// Allows says that a run which has spent so much is within the budget.
func (b Budget) Allows(steps, evaluations int64) bool {
	maxSteps, maxEvaluations := b.Limits()
	return steps <= maxSteps && evaluations <= maxEvaluations
}

// Spent says that a run which has spent so much may take no further step.
func (b Budget) Spent(steps, evaluations int64) bool { return !b.Allows(steps+1, evaluations+1) }

// Effective returns what a run spends at most, in both units, if each step counts so many evaluations.
func (b Budget) Effective(perStep int64) Budget {
	const most = 1e18
	steps, evaluations := b.Limits()
	if bySteps := int64(min(float64(steps)*float64(perStep), most)); bySteps <= evaluations {
		return Budget{Steps: steps, Evaluations: bySteps}
	}
	return Budget{Steps: (evaluations + perStep - 1) / perStep, Evaluations: evaluations}
}

// String gives the caps as a label does.
func (b Budget) String() string {
	var caps []string
	if b.Steps > 0 {
		caps = append(caps, fmt.Sprint("max_steps=", b.Steps))
	}
	if b.Evaluations > 0 {
		caps = append(caps, fmt.Sprint("max_evaluations=", b.Evaluations))
	}
	return strings.Join(caps, " ")
}
