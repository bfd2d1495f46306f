package runner

import (
	"cmp"
	"context"
	"slices"

	"msnsweep/internal/compute/cpu"
	"msnsweep/internal/results"
	"msnsweep/internal/sweep"
	"msnsweep/optimizers"
	"msnsweep/problems"
)

// A Frame is one batch of a replayed run. A step may have several.
type Frame struct {
	Step int
	// Points lie one after another. The frame owns them.
	Points []float64
	// Roles, for an optimizer with a pool, has the part that each point plays.
	Roles []string
}

// Replay does a run again from its identity, shows watch every batch and writes
// nothing. A run that was done on a GPU needs one in resources.
func Replay(ctx context.Context, run sweep.Run, resources Resources, watch func(Frame)) (results.Result, error) {
	details, err := run.Details()
	if err != nil {
		return results.Result{}, err
	}
	setup := problems.Setup{Backend: cpu.New(resources.Cores), Cores: resources.Cores, DataDir: resources.DataDir}
	if run.GPU {
		setup.Backend = resources.GPUs[0]
	}
	t := &trial{run: run, details: details}
	t.observe = func(batch optimizers.Batch) error {
		frame, err := t.frame(batch)
		if err == nil {
			watch(frame)
		}
		return err
	}
	for err = t.open(setup); err == nil && !t.finished(); {
		if err = ctx.Err(); err == nil {
			err = t.step(ctx)
		}
	}
	if err := cmp.Or(err, t.close()); err != nil {
		return results.Result{}, err
	}
	return t.result(), nil
}

func (t *trial) frame(batch optimizers.Batch) (Frame, error) {
	frame := Frame{Step: int(t.Steps) + 1, Points: slices.Clone(batch.Points)}
	slots := batch.Slots
	if pooled, ok := t.optimizer.(optimizers.Pooled); ok {
		slots = nil
		for _, member := range pooled.Members() {
			slots, frame.Roles = append(slots, member.Slot), append(frame.Roles, member.Role)
		}
	}
	point := make([]float64, t.box.Dim())
	for _, slot := range slots {
		if err := t.pool.Point(slot, point); err != nil {
			return frame, err
		}
		frame.Points = append(frame.Points, point...)
	}
	return frame, nil
}
