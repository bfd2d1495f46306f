package results

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"strings"

	"msnsweep/internal/safefile"
)

// A merged file of evaluations holds whole runs. Its name has the lowest and the
// highest of their ids, so that a run is found without reading every file.
const mergedPrefix = "merged_"

// mayHold says that a file is a merged one whose range has the run.
func mayHold(file, runID string) bool {
	parts := strings.Split(file, "_")
	return strings.HasPrefix(file, mergedPrefix) && len(parts) == 4 && parts[1] <= runID && runID <= parts[2]
}

// mergeEvaluationsBelow is the size on disk under which a file of evaluations is merged with others.
const mergeEvaluationsBelow = 1 << 20

// An evaluationMerger gathers the short logs of finished runs into few files.
type evaluationMerger struct {
	folder Folder
	// taken are the runs that are in an output, or stay in their segments. Other copies of them are dropped.
	taken map[string]bool
	// rows are the next output, of about that many bytes.
	rows  []evaluationRow
	bytes int
	// history is a hash of all that was read so far.
	history hash.Hash
}

// mergeEvaluations follows Compact's rule: the outputs are all in place before any input goes.
// It leaves alone the files that it cannot read or did not write.
func (f Folder) mergeEvaluations(done *RunSet) error {
	safefile.RemoveAbandoned(f.path(evaluationsDir, ""))
	m := &evaluationMerger{folder: f, taken: map[string]bool{}, history: sha256.New()}
	inputs, err := m.chooseInputs(done)
	if err != nil {
		return err
	}
	var consumed []string
	for _, file := range inputs {
		err := f.readInput(evaluationsDir, file, m.take)
		switch {
		case errors.Is(err, errChanged), safefile.IsDamaged(err), IsUnusable(err):
			continue
		case err != nil:
			return err
		}
		consumed = append(consumed, f.path(evaluationsDir, file))
		if m.bytes >= fullBatch {
			if err := m.flush(); err != nil {
				return err
			}
		}
	}
	if err := m.flush(); err != nil {
		return err
	}
	for _, path := range consumed {
		if err := safefile.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// chooseInputs returns the small files of finished runs, and the merged ones that share a run with another file.
// Segments come first: they are the later copy.
func (m *evaluationMerger) chooseInputs(done *RunSet) (inputs []string, err error) {
	f := m.folder
	files, err := safefile.List(f.path(evaluationsDir, ""), parquetSuffix)
	if err != nil {
		return nil, err
	}
	isSmall := func(file string) bool { return f.size(evaluationsDir, file) < mergeEvaluationsBelow }
	copies, segments := map[string]int{}, map[string]int{}
	runsOf := map[string][]string{}
	for _, file := range files {
		if strings.HasPrefix(file, mergedPrefix) {
			runsOf[file] = f.runsInMerged(file)
			for _, runID := range runsOf[file] {
				copies[runID]++
			}
		} else if runID, _, ok := strings.Cut(file, "_"); ok {
			segments[runID]++
		}
	}
	for _, file := range files {
		runID, _, _ := strings.Cut(file, "_")
		if cellID, seed, ok := ParseRunID(runID); !ok || !done.Has(cellID, seed) {
			continue
		}
		if segments[runID] == 1 && isSmall(file) {
			inputs = append(inputs, file)
		} else {
			m.taken[runID] = true
		}
	}
	duplicates := false
	for _, file := range files {
		shares := false
		for _, runID := range runsOf[file] {
			shares = shares || copies[runID]+segments[runID] > 1
		}
		duplicates = duplicates || shares
		if shares || runsOf[file] != nil && isSmall(file) {
			inputs = append(inputs, file)
		}
	}
	if len(inputs) < 2 && !duplicates {
		return nil, nil
	}
	return inputs, nil
}

// runsInMerged returns the ids in a merged file, or none if it cannot be read.
func (f Folder) runsInMerged(file string) (runIDs []string) {
	_ = withTable(f.path(evaluationsDir, file), func(t *table) error {
		ids := make([]string, t.rows)
		err := decode(t, []column[string]{text("run_id", func(id *string) *string { return id })}, nil, ids)
		for i, id := range ids {
			if err == nil && (i == 0 || id != ids[i-1]) {
				runIDs = append(runIDs, id)
			}
		}
		return err
	})
	return runIDs
}

func (m *evaluationMerger) take(t *table) error {
	if t.rewritten {
		return t.unusable("was written by another program")
	}
	rows, err := decodeEvaluations(t)
	if err != nil {
		return err
	}
	fmt.Fprintln(m.history, t.crc)
	isNew := false
	for i, row := range rows {
		if i == 0 || row.runID != rows[i-1].runID {
			isNew = !m.taken[row.runID]
			m.taken[row.runID] = true
		}
		if isNew {
			m.rows = append(m.rows, row)
			m.bytes += row.bytes()
		}
	}
	return nil
}

// flush writes the next output. It is named after all that was read before it, and so never like an input.
func (m *evaluationMerger) flush() error {
	if len(m.rows) == 0 {
		return nil
	}
	data, err := encodeEvaluations(m.rows)
	if err != nil {
		return err
	}
	lowest, highest := m.rows[0].runID, m.rows[0].runID
	for i := range m.rows {
		lowest, highest = min(lowest, m.rows[i].runID), max(highest, m.rows[i].runID)
	}
	m.rows, m.bytes = nil, 0
	file := fmt.Sprintf("%s%s_%s_%x%s", mergedPrefix, lowest, highest, m.history.Sum(nil)[:8], parquetSuffix)
	return safefile.Write(m.folder.path(evaluationsDir, file), data)
}
