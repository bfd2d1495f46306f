package campaign

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime"

	"golang.org/x/sync/errgroup"

	"msnsweep/internal/design"
	"msnsweep/internal/inputs"
	"msnsweep/internal/programs"
	"msnsweep/internal/results"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
	"msnsweep/internal/workdir"
	"msnsweep/problems"
)

// Not all that a program depends on is a file that it is seen to read. So before runs join stored ones, a stored
// point is scored again, and a program that no longer gives its value is another version of the code.

// A rescoring is one stored best point, scored again.
type rescoring struct {
	problem *sweep.Problem
	row     results.Row
	// value is that of the output which differs, if one does. That is the value itself, or else a constraint from 1 up.
	value      float64
	constraint int
	differs    bool
	err        error
}

func (r *rescoring) String() string {
	label, stored := r.problem.Label, r.row.BestValue
	if r.constraint > 0 {
		label, stored = fmt.Sprintf("constraint %d of %s", r.constraint, label), r.row.Constraints[r.constraint-1]
	}
	return fmt.Sprintf("%s now gives %v at a point for which %v is stored, though no file that it was seen to read "+
		"has changed (a variable, a library or a file elsewhere may have)", label, r.value, stored)
}

// confirmCode goes on under another version of each objective that does not give its stored values.
// It comes before anything is made of the grid, which it may replace. cores is as for Run.
func (c *Campaign) confirmCode(ctx context.Context, cores int) error {
	if len(c.programs()) == 0 {
		return nil
	}
	done, err := c.storedRuns()
	if err != nil {
		return err
	}
	doubted := c.objectivesOf(c.grid.Missing(done))
	if err := c.doubtUnrecorded(doubted); err != nil {
		return err
	}
	refuted := map[string]map[string]float64{}
	for len(doubted) > 0 {
		differing, _, err := c.rescore(ctx, doubted, cores)
		if err != nil {
			return err
		}
		versions := maps.Collect(maps.All(c.Source.Versions))
		for id, r := range differing {
			if refuted[id] == nil {
				refuted[id] = map[string]float64{}
			}
			refuted[id][versions[id]] = r.value
			choice, err := c.chooseAgain(id, refuted[id])
			if err != nil {
				return err
			}
			c.Log(fmt.Sprintf("%v, so %s", r, outcomeOf(choice)))
			versions[id] = choice.Version
		}
		maps.DeleteFunc(doubted, func(p objective, _ bool) bool { return differing[p.program] == nil })
		if err := c.takeVersions(versions); err != nil {
			return err
		}
	}
	return nil
}

// confirmPlannedCode is confirmCode for a task, which cannot change its plan. It leaves word for the next one.
func (c *Campaign) confirmPlannedCode(ctx context.Context, runs sweep.Selection) error {
	doubted := c.objectivesOf(runs)
	histories := map[string]*inputs.History{}
	for id := range c.programs() {
		history, err := c.history(id)
		if err != nil {
			return err
		}
		// The runs of a program whose files have changed will fail, and name the file.
		if !history.IsConfirmed(c.Started) && history.Verify(c.Source.Versions[id]) == nil {
			histories[id] = history
		}
	}
	maps.DeleteFunc(doubted, func(p objective, _ bool) bool { return histories[p.program] == nil })
	differing, agreeing, err := c.rescore(ctx, doubted, 0)
	if ctx.Err() != nil {
		return nil // the task is stopped in the usual way
	}
	for id, r := range differing {
		_, failed := c.chooseAgain(id, map[string]float64{c.Source.Versions[id]: r.value})
		err = errors.Join(err, failed, fmt.Errorf("%v; plan again, and the new runs are kept apart from the stored", r))
	}
	for id := range agreeing {
		if differing[id] == nil {
			err = errors.Join(err, histories[id].Confirm(c.Source.Versions[id], c.Started))
		}
	}
	return err
}

func (c *Campaign) chooseAgain(program string, refuted map[string]float64) (inputs.Choice, error) {
	history, err := c.history(program)
	if err != nil {
		return inputs.Choice{}, err
	}
	return history.Choose(refuted)
}

// An objective is a problem of the sweep that is a user's program, under whichever version.
type objective struct {
	// index is its place among the sweep's problems.
	index   int
	program string
}

// objectivesOf returns the objectives that have some of the runs.
func (c *Campaign) objectivesOf(runs sweep.Selection) map[objective]bool {
	wanted := map[*sweep.Problem]bool{}
	for cell := range c.grid.Counts(runs) {
		wanted[cell.Problem] = true
	}
	found := map[objective]bool{}
	for i, p := range c.Sweep.Problems {
		if id, _ := inputs.Identify(p.Params); id != "" && wanted[p] {
			found[objective{i, id}] = true
		}
	}
	return found
}

// doubtUnrecorded adds the objectives for whose version the files do not vouch, even if nothing seems to be missing.
func (c *Campaign) doubtUnrecorded(doubted map[objective]bool) error {
	unrecorded := map[string]bool{}
	for id, p := range c.programs() {
		history, err := c.history(id)
		if err != nil {
			return err
		}
		unrecorded[id] = history.IsUnrecorded(p.version)
	}
	for i, p := range c.Sweep.Problems {
		if id, _ := inputs.Identify(p.Params); unrecorded[id] {
			doubted[objective{i, id}] = true
		}
	}
	return nil
}

// rescore scores again a stored point of each objective that has one. It returns what it found by program.
func (c *Campaign) rescore(
	ctx context.Context, objectives map[objective]bool, cores int,
) (differing, agreeing map[string]*rescoring, err error) {
	stored, err := c.storedPoints(objectives)
	if err != nil || len(stored) == 0 {
		return nil, nil, err
	}
	defer programs.CloseFolders(c.Folder)
	givenCores, _ := slurm.Allocation()
	var group errgroup.Group
	group.SetLimit(cmp.Or(cores, givenCores, runtime.GOMAXPROCS(0)))
	for _, r := range stored {
		if r.problem.Traits.Seconds >= 10 {
			c.Log("scoring a stored point of " + r.problem.Label + " again, to see that its program is the same")
		}
		group.Go(func() error {
			r.err = c.scoreAgain(ctx, r)
			return nil
		})
	}
	_ = group.Wait() // each has its own error
	if ctx.Err() != nil {
		return nil, nil, errors.New("interrupted before any run had begun")
	}
	differing, agreeing = map[string]*rescoring{}, map[string]*rescoring{}
	for _, r := range stored {
		switch id, _ := inputs.Identify(r.problem.Params); {
		case r.err != nil:
			c.Log(fmt.Sprintf("a stored point of %s could not be scored again: %v", r.problem.Label, r.err))
		case r.differs:
			differing[id] = cmp.Or(differing[id], r)
		default:
			agreeing[id] = r
		}
	}
	return differing, agreeing, nil
}

// storedPoints picks for each objective a row that does not depend on the order of the files, so that tasks agree.
func (c *Campaign) storedPoints(objectives map[objective]bool) (stored []*rescoring, err error) {
	if len(objectives) == 0 {
		return nil, nil
	}
	chosen := map[[2]string]*results.Row{}
	for o := range objectives {
		chosen[c.Sweep.Problems[o.index].Identity()] = nil
	}
	_, err = c.Folder.ScanRuns(results.Everything, func(row *results.Row) error {
		key := [2]string{row.Problem, row.ProblemParams}
		before, wanted := chosen[key]
		if !wanted || row.BestX == nil || math.IsNaN(row.BestValue) {
			return nil
		}
		if before == nil || cmp.Or(cmp.Compare(row.Seed, before.Seed), cmp.Compare(row.CellID, before.CellID)) < 0 {
			kept := *row
			chosen[key] = &kept
		}
		return nil
	})
	for _, p := range c.Sweep.Problems {
		if row := chosen[p.Identity()]; row != nil {
			stored = append(stored, &rescoring{problem: p, row: *row})
			delete(chosen, p.Identity()) // others may differ from it only in tolerance
		}
	}
	return stored, err
}

// scoreAgain works in a folder that is no run's, so that nothing is recorded of code that is still in doubt.
func (c *Campaign) scoreAgain(ctx context.Context, r *rescoring) error {
	work := c.Folder.WorkPath("rescoring_" + rand.Text())
	defer workdir.RemoveAll(work)
	problem, err := r.problem.Def.New(problems.Setup{
		Params: r.problem.Params, Seed: uint64(r.row.Seed), Cores: 1, WorkDir: work, Stop: ctx.Done(),
	})
	if err != nil {
		return err
	}
	objective := problem.(*design.Problem)
	var latest design.Score
	r.value, r.differs, err = compare(&r.row, func(repeats int) (mean, standardError float64, err error) {
		if latest, err = objective.Rescore(ctx, r.row.BestX, repeats); err != nil {
			return 0, 0, err
		}
		return latest.Outputs[0], latest.StandardError, nil
	})
	if err := errors.Join(err, objective.Close()); err != nil {
		return err
	}
	if !r.differs {
		r.compareConstraints(latest.Outputs[1:])
		return nil
	}
	cancelled, err := c.isCancellation(&r.row, r.value)
	r.differs = !cancelled
	return err
}

// compareConstraints finds one that has moved. A row does not say how much noisy ones vary.
func (r *rescoring) compareConstraints(constraints []float64) {
	// An active constraint is the difference of two like terms, so rounding can be all of it.
	const relative, absolute = 1e-3, 1e-6
	if r.row.Repeats > 0 || len(r.row.Constraints) != len(constraints) {
		return
	}
	for i, stored := range r.row.Constraints {
		if math.Abs(constraints[i]-stored) > relative*math.Abs(stored)+absolute {
			r.value, r.constraint, r.differs = constraints[i], i+1, true
			return
		}
	}
}

// isCancellation says that a value is as near to a row's as sums of the size of its run's first value can come.
// Beside a true 0, what another processor rounds otherwise is all that there is.
func (c *Campaign) isCancellation(row *results.Row, value float64) (cancelled bool, err error) {
	const resolution = 1e-12
	difference := math.Abs(value - row.BestValue)
	if difference > resolution {
		return false, nil
	}
	_, err = c.Folder.ScanTraces(func(cellID string, seed int64, trace []results.Improvement) error {
		if cellID == row.CellID && seed == row.Seed && len(trace) > 0 {
			cancelled = difference <= resolution*math.Abs(trace[0].BestValue)
		}
		return nil
	})
	return cancelled, err
}

// compare says whether a row's best value is beyond what its point gives now. One evaluation mostly settles that.
func compare(
	row *results.Row, score func(repeats int) (mean, standardError float64, err error),
) (value float64, differs bool, err error) {
	const (
		// rounding is the relative difference that the order of a sum, or another processor, can make.
		rounding = 1e-6
		repeats  = 8
		// unlikely is in standard errors. It is large, since they are estimated from few values that may be skewed.
		unlikely = 8
		// luck is how many standard deviations the best of a search's noisy values may be from its point's mean.
		luck = 12
	)
	storedError := 0.0
	if row.Repeats > 0 && !math.IsNaN(row.StandardError) {
		storedError = row.StandardError
	}
	storedDeviation := storedError * math.Sqrt(float64(row.Repeats))
	isWithin := func(value, margin float64) bool {
		return math.Abs(value-row.BestValue) <= margin+rounding*math.Abs(row.BestValue)
	}
	if value, _, err = score(1); err != nil || isWithin(value, 2*storedDeviation) {
		return value, false, err
	}
	first := value
	value, standardError, err := score(repeats)
	switch {
	case err != nil:
		return value, false, err
	case math.IsNaN(value):
		return value, false, errors.New("it gave no finite value") // as it would for want of a licence
	case row.Repeats == 0:
		// Release 0.1.0 stored the luckiest value of a noisy objective.
		deviation := standardError * math.Sqrt(repeats)
		if !math.IsNaN(first) {
			deviation = max(deviation, math.Abs(first-value)/2)
		}
		return value, !isWithin(value, luck*deviation), nil
	}
	standardError = max(standardError, storedDeviation/math.Sqrt(repeats))
	return value, !isWithin(value, unlikely*math.Hypot(standardError, storedError)), nil
}
