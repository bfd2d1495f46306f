package runner

import (
	"context"
	"errors"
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
	// Roles, for an optimizer that lists its members, has the part that each point plays.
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
	l := &loop{run: run, details: details}
	l.observe = func(batch optimizers.Batch, values []float64) error {
		frame, err := l.frame(batch, len(values))
		if err == nil {
			watch(frame)
		}
		return err
	}
	result, err := l.replay(ctx, setup)
	return result, errors.Join(err, l.close())
}

func (l *loop) replay(ctx context.Context, setup problems.Setup) (results.Result, error) {
	if err := l.open(setup); err != nil {
		return results.Result{}, err
	}
	for !l.finished() {
		if err := ctx.Err(); err != nil {
			return results.Result{}, err
		}
		if err := l.step(ctx); err != nil {
			return results.Result{}, err
		}
	}
	if err := l.conclude(ctx); err != nil {
		return results.Result{}, err
	}
	return l.result()
}

// frame shows the candidates of a batch that were scored, or the whole pool if the optimizer lists it.
func (l *loop) frame(batch optimizers.Batch, scored int) (Frame, error) {
	frame := Frame{Step: int(l.Steps) + 1}
	dim := l.run.Problem.Traits.Dim
	if len(batch.Slots) == 0 {
		frame.Points = slices.Clone(batch.Points[:scored*dim])
		return frame, nil
	}
	slots := batch.Slots[:scored]
	if lister, ok := l.optimizer.(optimizers.MemberLister); ok && lister.Members() != nil {
		slots = nil
		for _, member := range lister.Members() {
			slots = append(slots, member.Slot)
			frame.Roles = append(frame.Roles, member.Role)
		}
	}
	frame.Points = make([]float64, len(slots)*dim)
	for i, slot := range slots {
		if err := l.evaluator.SlotPoint(slot, frame.Points[i*dim:][:dim]); err != nil {
			return frame, err
		}
	}
	return frame, nil
}
