package campaign

import (
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/runner"
)

type state uint8

// A later state overrides an earlier one.
const (
	missing state = iota
	failed
	// stuck is pending, but only in tasks that will not start by themselves.
	stuck
	pending
	running
	done
	// uncounted is a run that a newer sweep accounts for, or that nobody wants any more.
	uncounted
)

// states holds a run's state by its number.
type states []state

func (runs states) count() Counts {
	var n [uncounted + 1]int
	for _, state := range runs {
		n[state]++
	}
	return Counts{
		Runs: len(runs) - n[uncounted], Done: n[done], Running: n[running], Pending: n[pending] + n[stuck],
		Failed: n[failed], Missing: n[missing],
	}
}

// A sweepState is what has become of each run of one sweep.
type sweepState struct {
	trackedSweep
	runs     states
	failures []Failure
	// failedAt holds, by a run's number, the time of its latest failure in Unix nanoseconds.
	failedAt map[int]int64
	// tasks are those of its own plan and the live ones of others, and noSlurm is why Slurm's view of them is lacking.
	tasks   []*Task
	noSlurm error
}

// newSweepState goes by the result files and the failure records.
func newSweepState(sweep trackedSweep, stored *results.RunSet, failures []results.Failure) *sweepState {
	s := &sweepState{trackedSweep: sweep, runs: make(states, sweep.grid.Runs()), failedAt: map[int]int64{}}
	for n := range s.runs {
		if run := s.grid.Run(n); stored.Has(run.Cell.ID, run.Seed) {
			s.runs[n] = done
		}
	}
	if len(failures) > 0 {
		s.addFailures(failures)
	}
	return s
}

// addFailures marks each missing run that has failed, under its latest failure only.
func (s *sweepState) addFailures(failures []results.Failure) {
	number := s.grid.Numbering()
	slices.SortStableFunc(failures, func(a, b results.Failure) int { return b.Time.Compare(a.Time) })
	for _, failure := range failures {
		shown := Failure{Failure: failure}
		shown.Seeds = nil
		for _, seed := range failure.Seeds {
			if n, ok := number(failure.CellID, seed); ok && s.runs[n] == missing {
				s.runs[n] = failed
				s.failedAt[n] = failure.Time.UnixNano()
				cell := s.grid.Run(n).Cell
				shown.Algorithm, shown.Problem = cell.AlgorithmLabel(), cell.Problem.Label
				shown.Seeds = append(shown.Seeds, seed)
			}
		}
		if len(shown.Seeds) > 0 {
			slices.Sort(shown.Seeds)
			shown.Log = s.logPath(shown.Log)
			s.failures = append(s.failures, shown)
		}
	}
}

// hold marks the runs that tasks and `run` commands have in hand, whichever of the sweeps they work for.
func (s *sweepState) hold(found workers, sweeps []trackedSweep) {
	if s.Planned {
		s.noSlurm = found.noSlurm
	}
	s.tasks = s.tasksOf(found)
	for _, task := range s.tasks {
		task.Log = s.logPath(task.Log)
		for _, n := range task.runs {
			s.holdRun(int(n), promise(task.TaskState), task.plan.Started)
		}
	}
	for _, worked := range sweeps {
		if worked.local {
			s.eachSharedRun(worked.Campaign, func(n int) { s.holdRun(n, running, worked.Started) })
		}
	}
}

// holdRun leaves out a run that has failed since the work started: that work will not try it again.
func (s *sweepState) holdRun(n int, held state, started int64) {
	if s.failedAt[n] < started {
		s.runs[n] = max(s.runs[n], held)
	}
}

// eachSharedRun visits the runs that another sweep has too.
func (s *sweepState) eachSharedRun(other *Campaign, visit func(n int)) {
	number := other.grid.Numbering()
	for n := range s.runs {
		run := s.grid.Run(n)
		if _, shared := number(run.Cell.ID, run.Seed); shared {
			visit(n)
		}
	}
}

// keepOwn stops counting the runs that newer sweeps account for, and a superseded sweep's that are not in hand.
func (s *sweepState) keepOwn(newer []trackedSweep) {
	for _, other := range newer {
		s.eachSharedRun(other.Campaign, func(n int) { s.runs[n] = uncounted })
	}
	for n, state := range s.runs {
		if s.superseded && (state < stuck || state == done) {
			s.runs[n] = uncounted
		}
	}
	if len(s.failures) == 0 {
		return
	}
	number := s.grid.Numbering()
	for i, failure := range s.failures {
		s.failures[i].Seeds = slices.DeleteFunc(failure.Seeds, func(seed int64) bool {
			n, _ := number(failure.CellID, seed)
			return s.runs[n] == uncounted
		})
	}
	s.failures = slices.DeleteFunc(s.failures, func(f Failure) bool { return len(f.Seeds) == 0 })
}

// busyTasks are those that hold unfinished runs.
func (s *sweepState) busyTasks() []*Task {
	return slices.DeleteFunc(slices.Clone(s.tasks), func(t *Task) bool {
		return !slices.ContainsFunc(t.runs, func(n int32) bool { return s.runs[n] < done })
	})
}

// countStuck counts the pending runs that no task will come to by itself.
func (s *sweepState) countStuck() (count int) {
	for _, state := range s.runs {
		if state == stuck {
			count++
		}
	}
	return count
}

func (s *sweepState) cells() (cells []CellStatus) {
	seeds := len(s.grid.Seeds)
	origin := s.origin()
	for i := range s.grid.Cells {
		cell := &s.grid.Cells[i]
		if counts := s.runs[i*seeds : (i+1)*seeds].count(); counts.Runs > 0 {
			cells = append(cells, CellStatus{
				CellID: cell.ID, Algorithm: cell.AlgorithmLabel(), Problem: cell.Problem.Label, Sweep: origin,
				Counts: counts,
			})
		}
	}
	return cells
}

// countCheckpointed counts the unfinished runs that have a saved state, of their own or under another budget.
func (s *sweepState) countCheckpointed() (count int, err error) {
	begun, err := runner.Begun(s.Folder)
	if err != nil {
		return 0, err
	}
	unfinished := s.grid.None()
	for n, state := range s.runs {
		if state < done {
			unfinished.Add(n)
		}
	}
	extended, err := s.findExtension(unfinished, &results.RunSet{})
	if err != nil {
		return 0, err
	}
	for n := range s.runs {
		if run := s.grid.Run(n); unfinished.Has(n) && (begun.Has(run.Cell.ID, run.Seed) || extended.inherits(n)) {
			count++
		}
	}
	return count, nil
}
