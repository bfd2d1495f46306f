package results

import (
	"errors"

	"msnsweep/internal/safefile"
)

// ScanEvaluations visits the logged evaluations. Beside a compaction it may visit one twice.
// It returns the files that it could not read.
func (f Folder) ScanEvaluations(visit func(cellID string, seed int64, e *Evaluation)) (unread []error, err error) {
	var runID, cellID string
	var seed int64
	summary, err := scan(f, evaluationsDir, decodeEvaluations, func(row *evaluationRow) error {
		if row.runID != runID {
			runID = row.runID
			cellID, seed, _ = ParseRunID(runID)
		}
		visit(cellID, seed, &row.Evaluation)
		return nil
	})
	return summary.Damaged, err
}

// scanRunEvaluations visits what is stored of a run, from its segments or else from a merged file.
func (f Folder) scanRunEvaluations(runID string, visit func(*evaluationRow) error) error {
	for {
		paths, err := f.pathsOfRun(runID)
		if err != nil {
			return err
		}
		if err := visitRun(paths, runID, visit); !errors.Is(err, errChanged) {
			return err
		}
	}
}

func (f Folder) pathsOfRun(runID string) (paths []string, err error) {
	segments, err := f.countSegments(runID)
	for index := range segments {
		paths = append(paths, f.segmentPath(runID, index))
	}
	if err != nil || segments > 0 {
		return paths, err
	}
	files, err := safefile.List(f.path(evaluationsDir, ""), parquetSuffix)
	for _, file := range files {
		if mayHold(file, runID) {
			paths = append(paths, f.path(evaluationsDir, file))
		}
	}
	return paths, err
}

func visitRun(paths []string, runID string, visit func(*evaluationRow) error) error {
	for _, path := range paths {
		rows, err := readEvaluations(path)
		switch {
		case vanished(path, err):
			return errChanged
		case safefile.IsDamaged(err) || IsUnusable(err):
			continue
		case err != nil:
			return err
		}
		for i := range rows {
			if rows[i].runID != runID {
				continue
			}
			if err := visit(&rows[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
