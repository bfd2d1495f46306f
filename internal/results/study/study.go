// Package study gathers the runs of one or more output folders into cells, and
// gives the cells labels that tell them apart. Reports, pictures and exports start here.
package study

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"msnsweep/internal/results"
)

// An InputError is a request that the results cannot answer.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// Refuse returns an InputError.
func Refuse(format string, args ...any) error { return &InputError{fmt.Errorf(format, args...)} }

// A Run is the outcome of one seed. NaN stands for what is not known.
type Run struct {
	Seed                                int64
	Steps, Evaluations, Images, Seconds float64
	Best, Optimum, Target, Accuracy     float64
	Solved                              bool
	// folder is the one that the run was read from, and so the one that has its trace.
	folder int32
}

// A Cell is the runs that differ only in seed. No other cell has both its labels.
type Cell struct {
	results.Cell
	// Runs are in the order of their seeds. There is at least one.
	Runs []Run
	Lack
	// DataSet says that the runs trained a network on images.
	DataSet bool
	// Column is the place of AlgorithmLabel among the study's algorithms, before any selection.
	Column int
	// GivenLabel is AlgorithmLabel without what was added to tell cells apart.
	GivenLabel string
	// givenProblem is the same for ProblemLabel.
	givenProblem string
	// planned is the place among the planned cells, or math.MaxInt.
	planned int
	budgetRole
}

// HasTarget says that a run of the cell can be solved.
func (c *Cell) HasTarget() bool { return !math.IsNaN(c.Runs[0].Target) }

// HasOptimum says that the problem's best possible value is known. A loss is reported as it is.
func (c *Cell) HasOptimum() bool { return !c.DataSet && !math.IsNaN(c.Runs[0].Optimum) }

// Badness turns a run's value into one where lower is better: the distance to the
// optimum, which may differ from seed to seed, or else the value with its sign set
// for minimising. No value at all is the worst.
func (c *Cell) Badness(run *Run, value float64) float64 {
	if math.IsNaN(value) {
		return math.Inf(1)
	}
	if c.HasOptimum() {
		value -= run.Optimum
	}
	if c.Maximize {
		return 0 - value
	}
	return value
}

// Find returns the run with that seed, or nil.
func (c *Cell) Find(seed int64) *Run {
	i, found := slices.BinarySearchFunc(c.Runs, seed, func(run Run, seed int64) int {
		return cmp.Compare(run.Seed, seed)
	})
	if !found {
		return nil
	}
	return &c.Runs[i]
}

// A Problem is the cells that may be compared: the same problem, settings and tolerance.
type Problem struct {
	Label string
	// Cells are in the order of the study's algorithms. There is at least one.
	Cells []*Cell
}

// A Study is all the cells of some folders, in the order of their sweeps.
type Study struct {
	Dirs []string
	// Names are those of the folders' latest sweeps.
	Names []string
	// Cost is the cost that all those sweeps name, or empty.
	Cost       Cost
	Algorithms []string
	Problems   []*Problem
	// Absent are the planned cells that have no run at all.
	Absent []Absent
	// Unread names the files that are damaged or not ours.
	Unread []error
	// Disputed counts the runs that two folders hold with different outcomes.
	Disputed int
	// Repeated counts the cells that LoadFor left out, as another has their settings at its tolerance.
	Repeated int
}

// Load reads the folders. A run that several of them hold is taken from the first.
func Load(dirs []string, planned []Planned) (*Study, error) { return LoadFor(dirs, planned, nil) }

// LoadFor is Load for a study that is then loosened to a tolerance, if that is not nil.
// Cells that differ only in tighter tolerances come together on one problem.
func LoadFor(dirs []string, planned []Planned, tolerance *float64) (*Study, error) {
	s := &Study{Dirs: dirs}
	byID, plans := map[string]*Cell{}, plansOf(planned)
	var notes []results.Notes
	for i, dir := range dirs {
		scanned, err := readFolder(dir, int32(i), byID, plans)
		if err != nil {
			return nil, err
		}
		s.Unread = append(s.Unread, scanned.Damaged...)
		notes = append(notes, scanned.Notes)
	}
	s.takeNotes(notes)
	cells := make([]*Cell, 0, len(byID))
	for _, cell := range byID {
		s.Disputed += cell.dropCopies()
		cells = append(cells, cell)
	}
	s.takePlan(planned, plans, byID)
	cells = s.chooseBudgets(cells, plans)
	if tolerance != nil {
		cells = s.unify(cells, *tolerance)
	}
	s.arrange(cells, notes)
	return s, nil
}

func readFolder(dir string, number int32, byID map[string]*Cell, plans map[string]*plan) (results.ScanSummary, error) {
	if info, err := os.Stat(dir); err != nil {
		return results.ScanSummary{}, Refuse("cannot read the output folder: %w", err)
	} else if !info.IsDir() {
		return results.ScanSummary{}, Refuse("%s is a file; name the output folder, the one that holds runs/", dir)
	}
	var stored *results.Cell
	var cell *Cell
	scanned, err := results.Folder{Dir: dir}.ScanRuns(results.Outcomes, func(row *results.Row) error {
		if row.Cell != stored {
			stored = row.Cell
			cell = byID[row.CellID]
			if cell == nil {
				cell = newCell(row)
				if p := plans[row.CellID]; p != nil {
					cell.Runs = make([]Run, 0, min(len(p.Seeds), 1<<20))
				}
				byID[row.CellID] = cell
			}
		}
		cell.Runs = append(cell.Runs, Run{
			Seed: row.Seed, Solved: row.Solved, Seconds: row.Seconds, folder: number,
			Steps: float64(row.Steps), Evaluations: float64(row.Evaluations), Images: float64(row.Images),
			Best: row.BestValue, Optimum: row.Optimum, Target: row.Target, Accuracy: row.ValidationAccuracy,
		})
		return nil
	})
	switch {
	case err != nil || cell != nil:
		return scanned, err
	case len(scanned.Damaged) > 0 && results.IsUnusable(scanned.Damaged[0]):
		return scanned, fmt.Errorf("no file is left to report on: %w", errors.Join(scanned.Damaged...))
	case len(scanned.Damaged) > 0:
		return scanned, Refuse("%s holds no results that can be read: %w", dir, scanned.Damaged[0])
	}
	return scanned, Refuse("%s holds no results: there is no finished run in runs/*.parquet%s", dir, nearbyFolder(dir))
}

// newCell returns the cell of a row, with no runs yet.
func newCell(row *results.Row) *Cell {
	c := &Cell{Cell: *row.Cell, DataSet: row.Images > 0 || row.ValidationAccuracy >= 0, planned: math.MaxInt}
	c.MaxSteps = c.Budget().Plain().Steps
	if !c.DataSet && math.IsNaN(row.Tolerance) && math.IsNaN(row.Target) {
		c.Tolerance = math.Inf(-1) // a file stores that as null
	}
	return c
}

// nearbyFolder suggests an output folder one level above or below.
func nearbyFolder(dir string) string {
	below, _ := fs.Glob(os.DirFS(dir), "*/runs") // the pattern is sound
	switch base := filepath.Base(dir); {
	case base == "runs" || base == "traces":
		return "; did you mean " + filepath.Join(dir, "..") + "?"
	case len(below) > 0:
		return "; did you mean " + filepath.Join(dir, below[0], "..") + "?"
	}
	return ""
}

// dropCopies sorts the runs and drops all but the first folder's copy of each. It counts the copies that differ.
func (c *Cell) dropCopies() (disputed int) {
	ascending := true
	for i := 1; i < len(c.Runs) && ascending; i++ {
		ascending = c.Runs[i-1].Seed < c.Runs[i].Seed
	}
	if ascending {
		return 0
	}
	slices.SortFunc(c.Runs, func(a, b Run) int { return cmp.Or(cmp.Compare(a.Seed, b.Seed), int(a.folder-b.folder)) })
	c.Runs = slices.CompactFunc(c.Runs, func(a, b Run) bool {
		if a.Seed == b.Seed && (a.Steps != b.Steps || cmp.Compare(a.Best, b.Best) != 0) {
			disputed++
		}
		return a.Seed == b.Seed
	})
	return disputed
}

func (s *Study) takeNotes(notes []results.Notes) {
	for i, note := range notes {
		if name := Printable(note.Name); name != "" && !slices.Contains(s.Names, name) {
			s.Names = append(s.Names, name)
		}
		if i == 0 {
			s.Cost = Cost(note.Cost)
		} else if s.Cost != Cost(note.Cost) {
			s.Cost = ""
		}
	}
}

// Cells lists the cells, problem by problem.
func (s *Study) Cells() []*Cell {
	var cells []*Cell
	for _, problem := range s.Problems {
		cells = append(cells, problem.Cells...)
	}
	return cells
}
