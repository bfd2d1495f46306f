package optimizers

import (
	"math"

	"msnsweep/param"
)

// A ceiling finds the values that only say "not here": +Inf, and the highest finite value
// of a run once it has come twice, as a penalty or the top of a plateau does.
type ceiling struct {
	// highest is the highest finite value, and level the least that counts as a failure.
	highest, level float64
}

// newCeiling returns nil without safeguards.
func newCeiling(p param.Values) *ceiling {
	if !hasSafeguards(p) {
		return nil
	}
	return &ceiling{highest: math.Inf(-1), level: math.Inf(1)}
}

func (c *ceiling) raise(values []float64) {
	for _, value := range values {
		if value == c.highest {
			c.level = value
		} else if value > c.highest && !math.IsInf(value, 1) {
			c.highest, c.level = value, math.Inf(1)
		}
	}
}

func (c *ceiling) failed(value float64) bool { return value >= c.level }

// onlyFailures takes a step's values, and says that even a search's best has failed. A nil ceiling never says so.
func (c *ceiling) onlyFailures(values []float64, best float64) bool {
	if c == nil {
		return false
	}
	c.raise(values)
	return c.failed(best)
}

func (c *ceiling) state() []any {
	if c == nil {
		return nil
	}
	return []any{&c.highest, &c.level}
}
