package campaign

import (
	"context"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/runner"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
)

// Counts sorts runs by state. Running and Pending are the unfinished runs of tasks in that state.
type Counts struct {
	Runs    int `json:"runs"`
	Done    int `json:"done"`
	Running int `json:"running"`
	Pending int `json:"pending"`
	Failed  int `json:"failed"`
	Missing int `json:"missing"`
}

// CellStatus is one cell's progress.
type CellStatus struct {
	CellID    string `json:"cell_id"`
	Algorithm string `json:"algorithm_label"`
	Problem   string `json:"problem_label"`
	Counts
}

// A Failure is runs whose latest attempt ended in the same error.
type Failure struct {
	results.Failure
	Algorithm string `json:"algorithm_label"`
	Problem   string `json:"problem_label"`
}

// Status is the state of a folder's latest sweep.
type Status struct {
	Name string `json:"name"`
	Counts
	// Checkpointed counts the unfinished runs that will not start from nothing.
	Checkpointed int `json:"checkpointed"`
	// Duplicates counts the rows whose run is stored twice, and Damaged describes each unreadable file.
	Duplicates int      `json:"duplicates"`
	Damaged    []string `json:"damaged"`
	// LeftOut describes each file whose runs are done, but which reports cannot use.
	LeftOut  []string     `json:"left_out"`
	Cells    []CellStatus `json:"cells"`
	Failures []Failure    `json:"failures"`
	// Tasks are those that still hold unfinished runs.
	Tasks []*Task `json:"tasks"`
	// NoSlurm is why Slurm's view is lacking, if the sweep was planned.
	NoSlurm string `json:"no_slurm,omitempty"`
	// Advice says what Next, a command, is for.
	Advice string `json:"advice"`
	Next   string `json:"next"`
}

// states holds a run's state by its number.
type states []state

type state uint8

// A later state overrides an earlier one.
const (
	missing state = iota
	failed
	pending
	running
	done
)

// storedStatus is the status as far as result files and failure records tell.
func (c *Campaign) storedStatus() (*Status, states, error) {
	stored, scanned, err := c.Folder.Done()
	if err != nil {
		return nil, nil, err
	}
	s := &Status{
		Name: c.Sweep.Name, Duplicates: scanned.Duplicates,
		// These are lists in JSON, even when empty.
		Damaged: []string{}, LeftOut: []string{}, Failures: []Failure{}, Tasks: []*Task{},
	}
	for _, damage := range scanned.Damaged {
		s.Damaged = append(s.Damaged, damage.Error())
	}
	for _, cause := range scanned.LeftOut {
		s.LeftOut = append(s.LeftOut, cause.Error())
	}
	runs := make(states, c.grid.Runs())
	for n := range runs {
		if run := c.grid.Run(n); stored.Has(run.Cell.ID, run.Seed) {
			runs[n] = done
		}
	}
	failures, err := c.Folder.Failures()
	if err != nil {
		return nil, nil, err
	}
	if len(failures) > 0 {
		s.addFailures(c.grid, failures, runs)
	}
	s.count(c.grid, runs)
	return s, runs, nil
}

// addFailures marks each missing run that has failed, under its latest failure only.
func (s *Status) addFailures(grid *sweep.Grid, failures []results.Failure, runs states) {
	number := grid.Numbering()
	slices.SortStableFunc(failures, func(a, b results.Failure) int { return b.Time.Compare(a.Time) })
	for _, failure := range failures {
		var cell *sweep.Cell
		var seeds []int64
		for _, seed := range failure.Seeds {
			if n, ok := number(failure.CellID, seed); ok && runs[n] == missing {
				runs[n] = failed
				cell = grid.Run(n).Cell
				seeds = append(seeds, seed)
			}
		}
		if cell != nil {
			slices.Sort(seeds)
			failure.Seeds = seeds
			s.Failures = append(s.Failures, Failure{failure, cell.AlgorithmLabel(), cell.Problem.Label})
		}
	}
}

func (s *Status) count(grid *sweep.Grid, runs states) {
	tally := func(runs states) Counts {
		var n [done + 1]int
		for _, state := range runs {
			n[state]++
		}
		return Counts{
			Runs: len(runs), Done: n[done], Running: n[running], Pending: n[pending],
			Failed: n[failed], Missing: n[missing],
		}
	}
	s.Counts = tally(runs)
	s.Cells = make([]CellStatus, len(grid.Cells))
	seeds := len(grid.Seeds)
	for i := range grid.Cells {
		cell := &grid.Cells[i]
		s.Cells[i] = CellStatus{
			CellID: cell.ID, Algorithm: cell.AlgorithmLabel(), Problem: cell.Problem.Label,
			Counts: tally(runs[i*seeds : (i+1)*seeds]),
		}
	}
}

// Status reads the folder and asks Slurm. It changes nothing. program is how the user calls msnsweep.
func (c *Campaign) Status(ctx context.Context, program string) (*Status, error) {
	// Asked first, so that a task which ends meanwhile has its results counted.
	found := c.findWorkers(ctx)
	s, runs, err := c.storedStatus()
	if err != nil {
		return nil, err
	}
	if found.noSlurm != nil && c.Planned {
		s.NoSlurm = found.noSlurm.Error()
	}
	failedNow := c.failedSinceStart(s.Failures)
	hold := func(n int, held state) {
		if runs[n] != failed || !failedNow.Has(c.grid.Run(n).Cell.ID, c.grid.Run(n).Seed) {
			runs[n] = max(runs[n], held)
		}
	}
	for _, task := range found.tasks {
		if slices.ContainsFunc(task.runs, func(n int32) bool { return runs[n] != done }) {
			s.Tasks = append(s.Tasks, task)
		}
		for _, n := range task.runs {
			if task.Running() {
				hold(int(n), running)
			} else if task.Pending() {
				hold(int(n), pending)
			}
		}
	}
	if found.local > 0 {
		for n := range runs {
			hold(n, running)
		}
	}
	s.Checkpointed, err = c.countCheckpointed(runs)
	s.count(c.grid, runs)
	c.explainEndings(ctx, s.Tasks)
	s.Advice, s.Next = s.advise(program, c.Folder.Dir, c.Planned)
	return s, err
}

// countCheckpointed counts the unfinished runs that have a saved state, of their own or under another budget.
func (c *Campaign) countCheckpointed(runs states) (count int, err error) {
	begun, err := runner.Begun(c.Folder)
	if err != nil {
		return 0, err
	}
	unfinished := c.grid.None()
	for n, state := range runs {
		if state != done {
			unfinished.Add(n)
		}
	}
	extended, err := c.findExtension(unfinished, &results.RunSet{})
	if err != nil {
		return 0, err
	}
	for n := range runs {
		if run := c.grid.Run(n); unfinished.Has(n) && (begun.Has(run.Cell.ID, run.Seed) || extended.inherits(n)) {
			count++
		}
	}
	return count, nil
}

// failedSinceStart are the runs that the work in progress will not try again.
func (c *Campaign) failedSinceStart(failures []Failure) (runs results.RunSet) {
	for _, failure := range failures {
		for _, seed := range failure.Seeds {
			if failure.Time.UnixNano() >= c.Started {
				runs.Add(failure.CellID, seed)
			}
		}
	}
	return runs
}

// explainEndings asks the accounts about tasks that the queue has forgotten.
func (c *Campaign) explainEndings(ctx context.Context, tasks []*Task) {
	var jobs []string
	for _, t := range tasks {
		if !t.InQueue && !t.live() && t.Job != "" && !slices.Contains(jobs, t.Job) {
			jobs = append(jobs, t.Job)
		}
	}
	if len(jobs) == 0 {
		return
	}
	history := slurm.History(ctx, jobs)
	for _, t := range tasks {
		state, known := history[slurm.Task{ArrayJob: t.Job, Index: t.Index}.ID()]
		if known && !t.InQueue && !t.live() {
			t.State = state
		}
	}
}
