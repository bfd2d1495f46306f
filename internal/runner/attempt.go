package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"runtime/debug"
	"time"

	"msnsweep/internal/compute"
	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
	"msnsweep/internal/sweep"
	"msnsweep/problems"
)

var errStopped = errors.New("stopped")

// An outcome is how one attempt at a run ended.
type outcome struct {
	run    sweep.Run
	result results.Result
	err    error
	// left says that the run may have a checkpoint or a journal on disk.
	left bool
}

// An attempt takes a trial forward until it ends or the crew stops.
type attempt struct {
	trial
	crew   *crew
	worker *worker
	rest   string
	left   bool

	// clock is when Seconds was last brought up to date, and saved when the last checkpoint was.
	clock, saved time.Time
	saveCost     time.Duration
	savedSteps   int64
}

// perform does one run. A panic fails that run alone.
func (s *crew) perform(ctx context.Context, w *worker, t ticket, backend compute.Backend) (out outcome) {
	run := t.run
	a := &attempt{trial: trial{run: run, details: t.details, values: w.values}, crew: s, worker: w, rest: restPath(s.Folder, run)}
	defer func() {
		if cause := recover(); cause != nil {
			out.err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
		out.run, out.left, w.values = run, a.left, a.values
		w.activity.Store(nil)
	}()
	defer func() { _ = a.close() }() // after a panic

	journaled := int64(0)
	if a.left = s.begun.Has(run.Cell.ID, run.Seed); a.left {
		journaled = journalSize(a.rest + journalSuffix)
	}
	out.result, out.err = a.complete(ctx, problems.Setup{Backend: backend, Cores: t.cores, DataDir: s.DataDir, Journal: a.rest + journalSuffix})
	out.result.Device, out.err = backend.Device(), cmp.Or(out.err, a.close())
	if out.err != nil && (ctx.Err() != nil || s.stopping.Load()) {
		out.err = errStopped // Slurm's TERM also ends users' programs, which is no fault of the run
	}
	if errors.Is(out.err, errStopped) && journalSize(a.rest+journalSuffix) > journaled {
		s.advanced.Store(true)
	}
	return out
}

func (a *attempt) complete(ctx context.Context, setup problems.Setup) (results.Result, error) {
	if err := a.open(setup); err != nil {
		return results.Result{}, err
	}
	if err := a.resume(); err != nil {
		return results.Result{}, err
	}
	if err := a.loop(ctx); err != nil {
		return results.Result{}, err
	}
	result := a.result()
	if a.dataSet == nil || math.IsInf(a.Best, 1) {
		return result, nil
	}
	if a.keepsBestInPool() {
		if err := a.readBest(a.bestSlot()); err != nil {
			return result, err
		}
	}
	var err error
	if result.ValidationAccuracy, err = a.dataSet.Accuracy(ctx, a.bestX); err != nil {
		return result, err
	}
	result.BestX = nil
	path := filepath.Join(a.crew.Folder.Dir, "weights", a.run.ID()+".safetensors")
	return result, safefile.Stream(path, 0o666, func(w io.Writer) error { return a.dataSet.WriteWeights(w, a.bestX) })
}

func (a *attempt) resume() error {
	if !a.left || !a.resumable() {
		return nil
	}
	path := a.rest + checkpointSuffix
	err := a.readCheckpoint(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if !safefile.IsDamaged(err) {
		return err
	}
	kept, moveErr := a.crew.Folder.SetAside(path)
	if moveErr == nil {
		a.crew.warn(fmt.Sprintf("%v; it is now %s, and %v starts afresh", err, kept, a.run))
	}
	return moveErr
}

// loop looks at the clock only when the crew's pulse has moved, since a step
// can take less than a microsecond.
func (a *attempt) loop(ctx context.Context) error {
	s := a.crew
	a.clock, a.savedSteps = time.Now(), a.Steps
	a.saved = a.clock
	for pulse := s.pulse.Load(); !a.finished(); {
		if s.stopping.Load() {
			a.tick()
			a.save()
			return errStopped
		}
		began := s.pulse.Load()
		if err := a.step(ctx); err != nil {
			return err
		}
		if now := s.pulse.Load(); now != pulse && !a.finished() {
			pulse = now
			a.tick()
			a.publish()
			// A step that outlasts the grace after a signal is lost, so such steps are saved as they come.
			slow := time.Duration(now-began)*pulsePeriod > stopGrace/2
			if since := a.clock.Sub(a.saved); since > 20*a.saveCost && (slow || since >= s.SaveEvery) {
				a.save()
			}
		}
	}
	if _, outside := a.optimizer.(io.Closer); outside && a.Ended && !a.Solved && s.stopping.Load() {
		return errStopped // a program that exits cleanly on Slurm's TERM has not finished its search
	}
	a.tick()
	if _, hasFiles := a.problem.(io.Closer); hasFiles {
		a.left = true // it may have kept a journal
	}
	return nil
}

func (a *attempt) tick() {
	now := time.Now()
	a.Seconds += now.Sub(a.clock).Seconds()
	a.clock = now
}

// save writes a checkpoint, off the run's clock. If that fails the run goes on.
func (a *attempt) save() {
	if !a.resumable() || a.Steps == a.savedSteps {
		return
	}
	err := a.writeCheckpoint(a.rest + checkpointSuffix)
	now := time.Now()
	a.saveCost, a.clock, a.saved = now.Sub(a.clock), now, now
	if err != nil {
		a.crew.warn(fmt.Sprintf("%v has no new checkpoint: %v", a.run, err))
		return
	}
	a.left, a.savedSteps = true, a.Steps
	a.crew.advanced.Store(true)
}

func (a *attempt) publish() {
	steps := max(int64(a.details.Steps), a.Steps)
	a.worker.activity.Store(&Activity{
		Run: a.run, Step: a.Steps, MaxSteps: steps, Best: a.sign * a.Best, Seconds: a.Seconds,
		SecondsLeft: a.Seconds / float64(a.Steps) * float64(steps-a.Steps),
	})
}
