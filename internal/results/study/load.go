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
	"syscall"

	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
)

// Load reads the folders. A run that several of them hold is taken from the first.
func Load(dirs []string, planned []Planned) (*Study, error) { return LoadFor(dirs, planned, nil) }

// LoadFor is Load for a study that is then loosened to a tolerance, if that is not nil.
// Cells that differ only in tighter tolerances come together on one problem.
func LoadFor(dirs []string, planned []Planned, tolerance *float64) (*Study, error) {
	l := newLoader(dirs, planned)
	for i := range dirs {
		if err := l.readFolder(i); err != nil {
			return nil, err
		}
	}
	s, notes := l.study, l.notes // the loader is let go before the labels take their memory
	cells := s.chooseBudgets(l.cells(), l.plans)
	cells = s.withAliases(cells, planned, s.joinParts(cells, l.plans))
	if tolerance != nil {
		cells = s.unify(cells, *tolerance)
	}
	s.arrange(cells, notes)
	return s, nil
}

// LoadAll reads every run that has a result so far: unfinished ones too, and those that a larger budget
// replaces. It is not for statistics. A folder in which a sweep has only begun gives no problems.
func LoadAll(dirs []string, planned []Planned) (*Study, error) {
	l := newLoader(dirs, planned)
	// First, so that a run which ends meanwhile is among the finished ones.
	for i, dir := range dirs {
		err := results.Folder{Dir: dir}.BestSoFar(func(row *results.Row) error { return l.addUnfinished(row, i) })
		if err != nil && !errors.Is(err, syscall.ENOTDIR) { // readFolder says what is wrong with that
			return nil, err
		}
	}
	for i := range dirs {
		err := l.readFolder(i)
		hasBegun := errors.Is(err, errNoRuns) && len(planned)+len(l.study.unfinished) > 0
		if err != nil && !hasBegun {
			return nil, err
		}
	}
	l.study.arrange(l.cells(), l.notes)
	return l.study, nil
}

// A loader gathers the rows of a study's folders into cells.
type loader struct {
	study *Study
	plans *plans
	byID  *index
	code  codeBases
	// numbers counts the folders from 0. Cells share its elements as their lists of one folder.
	numbers []int
	// notes has an entry for each folder that was read.
	notes []results.Notes
}

func newLoader(dirs []string, planned []Planned) *loader {
	numbers := make([]int, len(dirs))
	for i := range numbers {
		numbers[i] = i
	}
	return &loader{
		study: &Study{Dirs: dirs, unfinished: map[cellSeed]*results.Row{}},
		plans: plansOf(planned), byID: newIndex(nil), code: codeBases{}, numbers: numbers,
	}
}

var errNoRuns = errors.New("there is no finished run in runs/*.parquet")

func (l *loader) readFolder(number int) error {
	dir := l.study.Dirs[number]
	if info, err := safefile.Stat(dir); err != nil {
		return Refuse("cannot read the output folder: %w", err)
	} else if !info.IsDir() {
		return Refuse("%s is a file; name the output folder, the one that holds runs/", dir)
	}
	var stored *results.Cell
	var cell *Cell
	const manyPlanned = 200_000 // the plan and the cells together are then the peak of a report's memory
	folder := results.Folder{Dir: dir, Frugal: len(l.plans.planned) > manyPlanned}
	scanned, err := folder.ScanRunCopies(results.Outcomes, func(row *results.Row) (err error) {
		if row.Cell != stored {
			stored = row.Cell
			if cell, err = l.cellOf(row, number); err != nil {
				return err
			}
		}
		cell.add(row, number)
		return nil
	})
	l.study.Unread = append(l.study.Unread, scanned.Damaged...)
	l.notes = append(l.notes, scanned.Notes)
	switch {
	case err != nil || cell != nil:
		return err
	case len(scanned.Damaged) > 0 && results.IsUnusable(scanned.Damaged[0]):
		return fmt.Errorf("no file is left to report on: %w", errors.Join(scanned.Damaged...))
	case len(scanned.Damaged) > 0:
		return Refuse("%s holds no results that can be read: %w", dir, scanned.Damaged[0])
	}
	return Refuse("%s holds no results: %w%s", dir, errNoRuns, nearbyFolder(dir))
}

// cellOf returns the cell of a row from one of the folders.
func (l *loader) cellOf(row *results.Row, folder int) (*Cell, error) {
	if cell := l.byID.cellIn(row.CellID, folder); cell != nil {
		return cell, nil
	}
	algorithm, algorithmErr := l.code.paramsIn(l.study.Dirs, folder, row.AlgorithmParams)
	problem, problemErr := l.code.paramsIn(l.study.Dirs, folder, row.ProblemParams)
	if err := errors.Join(algorithmErr, problemErr); err != nil {
		return nil, err
	}
	for cell := range l.byID.withID(row.CellID) {
		if cell.AlgorithmParams == algorithm && cell.ProblemParams == problem {
			cell.folders = append(cell.folders, folder)
			return cell, nil
		}
	}
	cell := l.study.newCell(row, algorithm, problem)
	cell.folders = l.numbers[folder : folder+1 : folder+1]
	if p := l.plans.find(row.CellID); p != nil {
		cell.CellID = p.CellID // one copy of the text
		cell.Runs = make([]Run, 0, min(len(p.Seeds), 1<<20))
	}
	l.byID.add(cell)
	return cell, nil
}

func (l *loader) addUnfinished(row *results.Row, folder int) error {
	cell, err := l.cellOf(row, folder)
	if key := (cellSeed{cell, row.Seed}); err == nil && l.study.unfinished[key] == nil {
		l.study.unfinished[key] = row
		// Numbered after all folders, so that a finished copy in any of them comes first.
		cell.add(row, len(l.study.Dirs)+folder).Unfinished = true
	}
	return err
}

// cells ends the loading.
func (l *loader) cells() []*Cell {
	l.study.takeNotes(l.notes)
	cells := l.byID.cells
	for _, cell := range cells {
		l.study.Disputed += cell.dropCopies()
		cell.chargeBudget()
		cell.perStep = cell.stepSize()
		cell.countToHits()
	}
	l.study.takePlan(l.plans, l.byID)
	return cells
}

func (c *Cell) add(row *results.Row, folder int) *Run {
	c.Runs = append(c.Runs, Run{
		Seed: row.Seed, Solved: row.Solved, Seconds: row.Seconds, folder: int32(folder), afterHit: afterHit(row),
		Steps: float64(row.Steps), Evaluations: float64(row.Evaluations), Images: float64(row.Images),
		Best: row.BestValue, Optimum: row.Optimum, Target: row.Target,
		ValidationLoss: row.ValidationLoss, Accuracy: row.ValidationAccuracy,
	})
	run := &c.Runs[len(c.Runs)-1]
	c.keepRemarks(run, row)
	return run
}

// newCell returns the cell of a row under the parameters that stand for its own, with no runs yet.
func (s *Study) newCell(row *results.Row, algorithmParams, problemParams string) *Cell {
	c := &Cell{DataSet: row.Images > 0 || row.ValidationAccuracy >= 0, planned: math.MaxInt}
	settings := *row.Cell
	settings.AlgorithmParams, settings.ProblemParams = algorithmParams, problemParams
	settings.MaxSteps = settings.Budget().Plain().Steps
	if !c.DataSet && math.IsNaN(row.Tolerance) && math.IsNaN(row.Target) {
		settings.Tolerance = math.Inf(-1) // a file stores that as null
	}
	s.setSettings(c, settings)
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
	slices.SortStableFunc(c.Runs, func(a, b Run) int {
		return cmp.Or(cmp.Compare(a.Seed, b.Seed), int(a.folder-b.folder))
	})
	c.Runs = slices.CompactFunc(c.Runs, func(a, b Run) bool {
		differ := a.Steps != b.Steps || cmp.Compare(a.Best, b.Best) != 0
		if a.Seed == b.Seed && a.folder != b.folder && differ && !a.Unfinished && !b.Unfinished {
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
