package optimizers

import (
	"math"

	"msnsweep/param"
)

// The parameters of a schedule.
var (
	decayParam    = param.Float("decay", 1, 1e-12, 1, "share of the learning rate that is left at the step cap")
	scheduleParam = param.Choice("schedule", []string{"exponential", "linear", "cosine"},
		"how the learning rate falls to that share").AsBefore("exponential")
)

// A schedule lowers a learning rate over a run's budget.
type schedule struct {
	shape    string
	last     float64
	maxSteps int
}

func newSchedule(p param.Values, maxSteps int) schedule {
	return schedule{shape: p.Text(scheduleParam.Name), last: p.Float(decayParam.Name), maxSteps: maxSteps}
}

// readsBudget says that these parameters give a schedule that is not constant.
func readsBudget(p param.Values) bool { return p.Float(decayParam.Name) != 1 }

// left is the share of the rate that a step uses. Steps count from 1.
func (s schedule) left(step int) float64 {
	progress := float64(step) / float64(s.maxSteps)
	switch s.shape {
	case "linear":
		return s.last + (1-s.last)*max(1-progress, 0)
	case "cosine":
		return s.last + (1-s.last)*(1+math.Cos(math.Pi*min(progress, 1)))/2
	}
	return math.Pow(s.last, progress)
}

// annealParam is for methods whose papers fix the step size, and so never come near a function's optimum.
var annealParam = param.Float("anneal", 0.03, 0, 1,
	"rate at which step sizes shrink in a step, lowered in many dimensions; 0 keeps them, as the paper does",
).ForWeights(0)

// annealedAfter is the logarithm of the shrinkage at which a search has nothing left to find.
const annealedAfter = 15

// annealingRate lowers the rate for a search that needs more than a step to sample all directions.
// A step informs it of so many.
func annealingRate(p param.Values, directions float64, dim int) float64 {
	return p.Float(annealParam.Name) * min(1, directions/float64(dim))
}
