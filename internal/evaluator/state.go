package evaluator

import (
	"fmt"
	"io"
	"slices"

	"msnsweep/optimizers"
	"msnsweep/search"
)

// An incumbent is the best candidate so far.
type incumbent struct {
	value float64
	// point is nil while there is none, and out of date while inPool is set.
	point []float64
	// inPool says that it lies in the pool's spare slot.
	inPool bool
}

// BestValue is the lowest value so far, as the optimizer sees values, or +Inf if there is none.
func (e *Evaluator) BestValue() float64 { return e.best.value }

// BestPoint returns the candidate that has it, or nil if there is none.
func (e *Evaluator) BestPoint() ([]float64, error) {
	if e.best.inPool {
		if err := e.slots.readBest(e.slots.spare()); err != nil {
			return nil, err
		}
	}
	return e.best.point, nil
}

// State is what a checkpoint holds of an evaluator, but for the vectors of its slots.
type State struct {
	BestValue float64
	// BestPoint is the incumbent, unless that is in one of the slots.
	BestPoint []float64
	// Slots are those of the pool that outlast a step.
	Slots []int
}

// State describes the evaluator between two steps of an optimizer.
func (e *Evaluator) State(optimizer optimizers.Optimizer) (State, error) {
	state := State{BestValue: e.best.value}
	if pooled, ok := optimizer.(optimizers.Pooled); ok {
		state.Slots = slices.Clone(pooled.Survivors())
		if err := e.slots.checkRange(state.Slots); err != nil {
			return state, fmt.Errorf("the optimizer's list of Survivors is wrong: %w", err)
		}
	} else {
		for slot := range e.slots.count {
			state.Slots = append(state.Slots, slot)
		}
	}
	if e.best.inPool {
		state.Slots = append(state.Slots, e.slots.spare())
	} else {
		state.BestPoint = e.best.point
	}
	return state, nil
}

// SaveVectors writes the vectors of the state's slots.
func (e *Evaluator) SaveVectors(w io.Writer, state State) error {
	if len(state.Slots) == 0 {
		return nil
	}
	vector := make([]float32, e.slots.pool.Dim())
	for _, slot := range state.Slots {
		if err := e.slots.pool.Read(slot, vector); err != nil {
			return err
		}
		if err := search.SaveState(w, []any{&vector}); err != nil {
			return err
		}
	}
	return nil
}

// Restore takes on a state, and reads what SaveVectors wrote for it.
func (e *Evaluator) Restore(r io.Reader, state State) error {
	e.best.value, e.best.point = state.BestValue, state.BestPoint
	e.best.inPool = e.slots.hasSpare && slices.Contains(state.Slots, e.slots.spare())
	var vector []float32
	for _, slot := range state.Slots {
		if err := search.RestoreState(r, []any{&vector}); err != nil {
			return err
		}
		if err := e.slots.pool.Write(slot, vector); err != nil {
			return err
		}
	}
	return nil
}
