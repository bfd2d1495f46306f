package compute

import (
	"fmt"

	"msnsweep/search"
)

// An Extent is the size of a pool. Its checks keep every call inside: on a GPU, a stray access ends all runs.
type Extent struct{ Slots, Weights int }

// Dim is the length of a vector.
func (e Extent) Dim() int { return e.Weights }

// CheckSlots refuses slots that the pool does not have.
func (e Extent) CheckSlots(slots ...int) error {
	for _, slot := range slots {
		if slot < 0 || slot >= e.Slots {
			return fmt.Errorf("slot %d is not in a pool of %d", slot, e.Slots)
		}
	}
	return nil
}

// CheckVector refuses a vector that cannot be copied to or from the slot.
func (e Extent) CheckVector(slot int, vector []float32) error {
	if len(vector) != e.Weights {
		return fmt.Errorf("the vector has %d weights, want %d", len(vector), e.Weights)
	}
	return e.CheckSlots(slot)
}

// CheckOps refuses operations that name slots which the pool does not have.
func (e Extent) CheckOps(ops []search.Op) error {
	for i := range ops {
		if err := e.CheckSlots(ops[i].Slot, ops[i].Source, ops[i].Other); err != nil {
			return err
		}
	}
	return nil
}

// CheckLearning refuses a call of GaussianPool.Learn whose parts do not fit the pool or each other.
func (e Extent) CheckLearning(g search.Gaussian, drawn []int, update *search.Update) error {
	if len(update.MeanWeights) != len(drawn) || len(update.DeviationWeights) != len(drawn) {
		return fmt.Errorf("%d and %d weights for %d directions",
			len(update.MeanWeights), len(update.DeviationWeights), len(drawn))
	}
	return e.CheckSlots(g.Mean, g.Deviation, g.Moment1, g.Moment2, g.Unit, g.StepPath, g.CovariancePath)
}
