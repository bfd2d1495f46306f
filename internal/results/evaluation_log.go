package results

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"msnsweep/internal/safefile"
	"msnsweep/search"
)

const (
	// segmentBytes is about what a full segment takes in memory.
	segmentBytes = 8 << 20
	// maxLoggedWidth is the most values of a design that is logged. Wider ones would fill a disk within hours.
	maxLoggedWidth = 1 << 16
	// FlushIfDue writes for at most one part of the time in so many.
	flushShare = 50
)

// An EvaluationLog stores one run's evaluations. They lie in segments, a file each, and an evaluation's number
// alone decides its segment. So none can be there twice, whenever a run is killed and however many copies of it work.
// The segments have no gaps, which spares every run a listing of the folder. A log is not for concurrent use.
type EvaluationLog struct {
	folder    Folder
	runID     string
	variables search.Variables
	// stored counts the segments on disk, and open has those in memory, by index.
	stored int
	open   map[int]*segment
	// The latest flush that wrote anything ended at flushedAt and took flushCost.
	flushedAt time.Time
	flushCost time.Duration
}

// A segment is a stretch of a run's evaluations, in order.
type segment struct {
	rows    []evaluationRow
	changed bool
}

// OpenEvaluationLog opens the log of a run that has done `kept` evaluations, and drops any later ones.
// If `from` is not empty, that run has done them under a smaller budget, and they are copied if it has logged them.
func (f Folder) OpenEvaluationLog(
	runID string, variables search.Variables, kept int64, from string,
) (*EvaluationLog, error) {
	l := &EvaluationLog{folder: f, runID: runID, variables: variables, open: map[int]*segment{}}
	var err error
	if l.stored, err = f.countSegments(runID); err != nil {
		return nil, err
	}
	if err := l.truncate(kept); err != nil {
		return nil, err
	}
	if from == "" || from == runID || kept == 0 {
		return l, nil
	}
	err = f.scanRunEvaluations(from, func(row *evaluationRow) error {
		if row.Number > kept {
			return nil
		}
		return l.put(*row)
	})
	if err != nil {
		return nil, err
	}
	return l, l.Flush()
}

// CopyEvaluations gives a run the first evaluations of another, whose row it has taken over.
func (f Folder) CopyEvaluations(from, to string, count int64) error {
	_, err := f.OpenEvaluationLog(to, nil, count, from)
	return err
}

func (f Folder) countSegments(runID string) (int, error) {
	for count := 0; ; count++ {
		if _, err := safefile.Lstat(f.segmentPath(runID, count)); errors.Is(err, fs.ErrNotExist) {
			return count, nil
		} else if err != nil {
			return 0, err
		}
	}
}

// truncate goes from the last segment back, so that a kill leaves no gap.
func (l *EvaluationLog) truncate(kept int64) error {
	for ; l.stored > 0; l.stored-- {
		last := l.stored - 1
		if kept > 0 {
			s, err := l.segment(last)
			if err != nil {
				return err
			}
			if end, _ := s.find(kept + 1); end > 0 {
				s.changed = end < len(s.rows)
				s.rows = s.rows[:end]
				return l.Flush()
			}
		}
		delete(l.open, last)
		if err := safefile.Remove(l.folder.segmentPath(l.runID, last)); err != nil {
			return err
		}
	}
	return nil
}

// segment returns a segment, with what is stored of it. A damaged file is set aside.
func (l *EvaluationLog) segment(index int) (*segment, error) {
	if s := l.open[index]; s != nil {
		return s, nil
	}
	s := &segment{}
	if index < l.stored {
		path := l.folder.segmentPath(l.runID, index)
		rows, err := readEvaluations(path)
		switch {
		case err == nil:
			slices.SortFunc(rows, func(a, b evaluationRow) int { return cmp.Compare(a.Number, b.Number) })
			s.rows = rows
		case safefile.IsDamaged(err) || IsUnusable(err):
			if _, err := l.folder.SetAside(path); err != nil {
				return nil, err
			}
		case !vanished(path, err):
			return nil, err
		}
	}
	l.open[index] = s
	return s, nil
}

// find returns the place that an evaluation has, or would have.
func (s *segment) find(number int64) (place int, found bool) {
	if len(s.rows) == 0 || s.rows[len(s.rows)-1].Number < number {
		return len(s.rows), false
	}
	return slices.BinarySearchFunc(s.rows, number, func(row evaluationRow, number int64) int {
		return cmp.Compare(row.Number, number)
	})
}

// segmentLength is how many evaluations a segment spans. Stored logs rely on it.
func segmentLength(width int, named bool) int64 {
	perValue := 8
	if named {
		perValue = 40
	}
	return int64(max(1, segmentBytes/(120+perValue*width)))
}

// Add copies an evaluation into the log, in place of any with its number. It writes only to bound the memory.
func (l *EvaluationLog) Add(e Evaluation) error {
	if len(e.X) > maxLoggedWidth {
		e.X = nil
	}
	e.X, e.Constraints = slices.Clone(e.X), slices.Clone(e.Constraints)
	row := evaluationRow{Evaluation: e}
	if HasNames(l.variables) && e.X != nil {
		row.variables = string(AppendDesign(nil, l.variables, e.X))
	}
	return l.put(row)
}

func (l *EvaluationLog) put(row evaluationRow) error {
	row.runID = l.runID
	index := int((row.Number - 1) / segmentLength(len(row.X), row.variables != ""))
	// Two stay open, since the evaluations of a step come in any order.
	if l.open[index] == nil && len(l.open) >= 2 {
		if err := l.Flush(); err != nil {
			return err
		}
	}
	s, err := l.segment(index)
	if err != nil {
		return err
	}
	s.changed = true
	if place, found := s.find(row.Number); found {
		s.rows[place] = row
	} else {
		s.rows = slices.Insert(s.rows, place, row)
	}
	return nil
}

// Flush stores all that was added. After an error it can be tried again.
func (l *EvaluationLog) Flush() error {
	start := time.Now()
	indices := slices.Sorted(maps.Keys(l.open))
	for i, index := range indices {
		if s := l.open[index]; s.changed {
			if err := l.write(index, s.rows); err != nil {
				return err
			}
			s.changed = false
			l.flushedAt = time.Now()
			l.flushCost = l.flushedAt.Sub(start)
		}
		if i < len(indices)-1 {
			delete(l.open, index)
		}
	}
	return nil
}

// FlushIfDue is Flush for a caller who asks after every evaluation. It keeps writing to a small share of the time.
func (l *EvaluationLog) FlushIfDue() error {
	if time.Since(l.flushedAt) < flushShare*l.flushCost {
		return nil
	}
	return l.Flush()
}

// write stores a segment, after empty ones for those that were skipped.
func (l *EvaluationLog) write(index int, rows []evaluationRow) error {
	for l.stored < index {
		if err := l.write(l.stored, nil); err != nil {
			return err
		}
	}
	data, err := encodeEvaluations(rows)
	if err != nil {
		return err
	}
	if err := safefile.Write(l.folder.segmentPath(l.runID, index), data); err != nil {
		return err
	}
	l.stored = max(l.stored, index+1)
	return nil
}

// Remove deletes the log of a run whose values cannot be trusted.
func (l *EvaluationLog) Remove() error {
	clear(l.open)
	return l.truncate(0)
}
