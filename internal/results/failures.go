package results

import (
	"errors"
	"io/fs"
	"time"

	"msnsweep/internal/safefile"
)

// Messages can differ in every run; beyond maxCauses for a cell they are lumped together.
const maxCauses = 10

// A Failure is runs of one cell that ended in the same error.
type Failure struct {
	CellID   string    `json:"cell_id"`
	Seeds    []int64   `json:"seeds"`
	Cause    string    `json:"cause"`
	Host     string    `json:"host"`
	SlurmJob string    `json:"slurm_job,omitempty"`
	Log      string    `json:"log,omitempty"`
	Time     time.Time `json:"time"`
}

// A FailureLog records one process's failed runs in one file.
type FailureLog struct {
	path    string
	all     []*Failure
	byCell  map[string][]*Failure
	pending bool
}

// NewFailureLog returns a log whose file name no other has.
func (f Folder) NewFailureLog() *FailureLog {
	return &FailureLog{path: f.path(failuresDir, safefile.Unique()+jsonSuffix), byCell: map[string][]*Failure{}}
}

// Add records a failure for the next Flush and says whether its cause is new for the cell.
func (l *FailureLog) Add(failure Failure) bool {
	l.pending = true
	known := l.byCell[failure.CellID]
	if len(known) >= maxCauses {
		failure.Cause = "further errors, each with a message of its own"
	}
	for _, same := range known {
		if same.Cause == failure.Cause {
			same.Seeds = append(same.Seeds, failure.Seeds...)
			return false
		}
	}
	l.all = append(l.all, &failure)
	l.byCell[failure.CellID] = append(known, &failure)
	return true
}

// Flush stores the log if it has grown.
func (l *FailureLog) Flush() error {
	if !l.pending {
		return nil
	}
	err := safefile.WriteJSON(l.path, firstFormat, l.all)
	l.pending = err != nil
	return err
}

// Failures returns every failure on record, some of whose runs may have finished
// since. A record that is damaged or has just gone is left out: its runs simply count as missing.
func (f Folder) Failures() ([]Failure, error) {
	paths, err := f.paths(failuresDir, jsonSuffix)
	if err != nil {
		return nil, err
	}
	var all []Failure
	for _, path := range paths {
		var some []Failure
		err := safefile.ReadJSON(path, firstFormat, &some)
		if err != nil && !safefile.IsDamaged(err) && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}
