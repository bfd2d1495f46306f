package campaign

import (
	"cmp"
	"slices"
	"strings"

	"msnsweep/internal/results"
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

func (c *Counts) add(more Counts) {
	c.Runs += more.Runs
	c.Done += more.Done
	c.Running += more.Running
	c.Pending += more.Pending
	c.Failed += more.Failed
	c.Missing += more.Missing
}

// CellStatus is one cell's progress.
type CellStatus struct {
	CellID    string `json:"cell_id"`
	Algorithm string `json:"algorithm_label"`
	Problem   string `json:"problem_label"`
	// Sweep is the File of the newest sweep that has these runs.
	Sweep string `json:"sweep"`
	Counts
}

// A Failure is runs whose latest attempt ended in the same error.
type Failure struct {
	results.Failure
	Algorithm string `json:"algorithm_label"`
	Problem   string `json:"problem_label"`
}

// SweepStatus is one sweep's part of a folder's status.
type SweepStatus struct {
	// File is its sweep file or preset, and Flags were laid over that.
	File  string `json:"file"`
	Flags string `json:"flags,omitempty"`
	Counts
	// Superseded says that it has been started again in another form. Only its runs that are in hand count.
	Superseded bool `json:"superseded,omitempty"`
	// Advice says what Next, a command, is for. Both are empty if its runs are done or in hand.
	Advice string `json:"advice,omitempty"`
	Next   string `json:"next,omitempty"`
	// Drop is the command that makes the folder forget an earlier sweep.
	Drop string `json:"drop,omitempty"`

	// resume is the command that does what is left of it.
	resume string
}

// Status is the state of a folder's latest sweep, and of the others that still have work in it.
type Status struct {
	// Name is the latest sweep's.
	Name string `json:"name"`
	// Counts has each run once, however many of the sweeps share it.
	Counts
	// Sweeps starts with the latest.
	Sweeps []SweepStatus `json:"sweeps"`
	// Stuck counts the pending runs whose tasks will not start by themselves.
	Stuck int `json:"stuck"`
	// Checkpointed counts the unfinished runs that will not start from nothing.
	Checkpointed int `json:"checkpointed"`
	// Duplicates counts the rows whose run is stored twice, and Damaged describes each unreadable file.
	Duplicates int      `json:"duplicates"`
	Damaged    []string `json:"damaged"`
	// LeftOut describes each file whose runs are done, but which reports cannot use.
	LeftOut  []string     `json:"left_out"`
	Cells    []CellStatus `json:"cells"`
	Failures []Failure    `json:"failures"`
	// Active are the runs that are in flight.
	Active []RunProgress `json:"active"`
	// Tasks are those that still hold unfinished runs.
	Tasks []*Task `json:"tasks"`
	// NoSlurm is why Slurm's view is lacking, if a sweep was planned.
	NoSlurm string `json:"no_slurm,omitempty"`
	// Notes tell of sweep files that have changed or moved.
	Notes []string `json:"notes"`
	// Advice says what Next, a command, is for.
	Advice string `json:"advice"`
	Next   string `json:"next"`
}

// newStatus has empty lists, since JSON would show absent ones as null.
func newStatus() *Status {
	return &Status{
		Damaged: []string{}, LeftOut: []string{}, Failures: []Failure{}, Active: []RunProgress{}, Tasks: []*Task{},
		Notes: []string{},
	}
}

func (s *Status) describeFiles(scanned results.ScanSummary) {
	s.Duplicates = scanned.Duplicates
	for _, damage := range scanned.Damaged {
		s.Damaged = append(s.Damaged, damage.Error())
	}
	for _, cause := range scanned.LeftOut {
		s.LeftOut = append(s.LeftOut, cause.Error())
	}
}

// add takes in a sweep, unless newer ones account for all the work that it has left.
func (s *Status) add(sweep *sweepState, newer []trackedSweep, program string) error {
	whole := sweep.runs.count()
	s.addNotes(sweep.needlessJobs())
	sweep.keepOwn(newer)
	own := sweep.runs.count()
	if !sweep.latest && own.Done == own.Runs {
		return nil
	}
	if sweep.superseded {
		whole = own
	}
	checkpointed, err := sweep.countCheckpointed()
	if err != nil {
		return err
	}
	s.Counts.add(own)
	s.Stuck += sweep.countStuck()
	s.Checkpointed += checkpointed
	s.Cells = append(s.Cells, sweep.cells()...)
	s.Failures = append(s.Failures, sweep.failures...)
	s.addTasks(sweep.busyTasks())
	if sweep.noSlurm != nil {
		s.NoSlurm = sweep.noSlurm.Error()
	}
	part := SweepStatus{
		File: sweep.origin(), Flags: strings.Join(sweep.flagWords(), " "), Counts: whole, Superseded: sweep.superseded,
	}
	part.advise(sweep, program)
	s.Sweeps = append(s.Sweeps, part)
	if !sweep.superseded {
		s.addNotes(sweep.Changes(program, sweep.Folder.Dir))
		s.addNotes(sweep.codeChanges(part.resume))
	}
	return nil
}

func (s *Status) addNotes(notes []string) {
	for _, note := range notes {
		if !slices.Contains(s.Notes, note) {
			s.Notes = append(s.Notes, note)
		}
	}
}

// addTasks lists a task once, though it may hold runs of several sweeps.
func (s *Status) addTasks(tasks []*Task) {
	type identity struct {
		plan  *plan
		index int
	}
	listed := map[identity]bool{}
	for _, t := range s.Tasks {
		listed[identity{t.plan, t.Index}] = true
	}
	for _, t := range tasks {
		if !listed[identity{t.plan, t.Index}] {
			s.Tasks = append(s.Tasks, t)
		}
	}
}

// addProgress lists the runs that live processes have in flight, but for those that were stored meanwhile.
func (s *Status) addProgress(found workers, stored *results.RunSet) {
	beats := slices.Clone(found.local)
	for _, t := range s.Tasks {
		if t.Running() && t.beat != nil {
			beats = append(beats, t.beat)
		}
	}
	for _, beat := range beats {
		for _, run := range beat.progress() {
			if !stored.Has(run.CellID, run.Seed) {
				s.Active = append(s.Active, run)
			}
		}
	}
	slices.SortStableFunc(s.Active, func(a, b RunProgress) int {
		return cmp.Or(cmp.Compare(a.Problem, b.Problem), cmp.Compare(a.Algorithm, b.Algorithm),
			cmp.Compare(a.Seed, b.Seed))
	})
}
