package runner

import (
	"fmt"

	"msnsweep/optimizers"
)

// A stepCount counts the evaluations of one step, batch by batch.
type stepCount struct {
	// room is how many evaluations the cap allowed when the step began.
	room int64
	// declared is what the optimizer says that the whole step counts, or 0.
	declared int64
	// scored counts the candidates that were evaluated, and batches the batches.
	scored, batches int64
	// earlier is how many of the step's evaluations come before the latest batch.
	earlier int64
}

// add counts a batch of so many candidates, and returns how many of them fit under the cap.
// usual is what the optimizer's steps are described to count.
func (c *stepCount) add(batch *optimizers.Batch, candidates, usual int) (allowed int, err error) {
	size := int64(candidates)
	c.batches++
	if batch.Evaluations > 0 {
		c.declared = int64(batch.Evaluations)
	}
	if c.declared > 0 && c.scored+size > c.declared {
		return 0, fmt.Errorf("its Evaluations says that the step counts %d, and the step has had %d candidates; "+
			"a step ends with a batch whose Continues is false", c.declared, c.scored+size)
	}
	// Far more than any step that ends would have.
	if c.batches > 10_000+100*int64(usual) {
		return 0, fmt.Errorf("the step has not ended after %d batches; its last must have Continues false", c.batches)
	}

	c.earlier = c.scored
	if c.declared > 0 && !batch.Continues {
		// What counts without being scored again, as a pool's survivors do, comes before the step's last batch.
		c.earlier = c.declared - size
	}
	fitting := max(0, min(size, c.room-c.earlier))
	c.scored += fitting
	return int(fitting), nil
}

// evaluations is what the step adds to the run's count.
func (c *stepCount) evaluations() int64 {
	if c.declared > 0 {
		return min(c.declared, c.room)
	}
	return c.scored
}
