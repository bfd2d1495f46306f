package programs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"msnsweep/internal/design"
	"msnsweep/internal/safefile"
)

// journalSuffix ends the name of a file of records. Those of version 1 have none.
const journalSuffix = ".v2"

// A journal keeps a run's evaluations for its later attempts. Each attempt appends to
// a file of its own, since two may be alive at once. With no folder it keeps nothing.
type journal struct {
	dir string
	// earlier holds other attempts' records by design, in order: a noisy program has several for one.
	earlier map[designKey][]*record
	// version1 is the same for the records of that version, which have other keys.
	version1 map[designKey][]*record
	// resumed says that there were some when it was opened.
	resumed bool
	file    *os.File
}

func openJournal(dir string) (*journal, error) {
	j := &journal{dir: dir, earlier: map[designKey][]*record{}, version1: map[designKey][]*record{}}
	err := readJournalFiles(dir, journalSuffix, func(data []byte) {
		for _, r := range decodeRecords(data) {
			j.earlier[r.Key] = append(j.earlier[r.Key], r)
		}
	})
	if err != nil {
		return nil, err
	}
	err = readJournalFiles(dir, "", func(data []byte) {
		for _, r := range decodeVersion1(data) {
			j.version1[r.Key] = append(j.version1[r.Key], r)
		}
	})
	j.resumed = len(j.earlier)+len(j.version1) > 0
	return j, err
}

// readJournalFiles passes on the contents of the files with that suffix, the oldest first.
func readJournalFiles(dir, suffix string, take func([]byte)) error {
	entries, err := safefile.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != suffix {
			continue
		}
		var data []byte
		if data, err = safefile.ReadFile(filepath.Join(dir, entry.Name())); err != nil {
			break
		}
		take(data)
	}
	// Another copy of the run may finish and remove the folder at any moment.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading the journal: %w", err)
	}
	return nil
}

// createJournalFile makes a file whose name sorts after those of earlier attempts.
func createJournalFile(dir, suffix string) (*os.File, error) {
	return os.Create(filepath.Join(dir, time.Now().UTC().Format("20060102T150405-")+rand.Text()+suffix))
}

// replay returns a record or nil for each trial, or nothing if none is left. Each is handed out once.
// A trial of the search that has no record with its own seed takes another of its design, unless that is noisy.
func (j *journal) replay(trials *design.Trials, noisy bool) []*record {
	if len(j.earlier)+len(j.version1) == 0 {
		return nil
	}
	purpose := purposeOf(trials)
	found, keys := make([]*record, len(trials.Designs)), make([]designKey, len(trials.Designs))
	for i, seed := range trials.Seeds {
		keys[i] = keyOf(trials.Designs[i])
		isOwn := func(r *record) bool {
			// A check that gave no value is made again: its cause may have passed, and it may have failed the run.
			return r.Purpose == purpose && r.Seed == seed && (!trials.Repeat || r.hasValue())
		}
		found[i] = takeRecord(j.earlier, keys[i], isOwn)
	}
	if trials.Repeat {
		return found
	}
	ofSearch := func(r *record) bool { return r.Purpose == purpose }
	for i := range found {
		if found[i] == nil && !noisy {
			found[i] = takeRecord(j.earlier, keys[i], ofSearch)
		}
		if found[i] == nil && len(j.version1) > 0 {
			found[i] = takeRecord(j.version1, version1Key(trials.Designs[i]), ofSearch)
		}
	}
	return found
}

// takeRecord removes the first record of a design that fits, if there is one.
func takeRecord(records map[designKey][]*record, key designKey, fits func(*record) bool) *record {
	own := records[key]
	at := slices.IndexFunc(own, fits)
	if at < 0 {
		return nil
	}
	taken := own[at]
	records[key] = slices.Delete(own, at, at+1)
	if len(own) == 1 {
		delete(records, key)
	}
	return taken
}

// write puts records beyond the reach of kill -9, and with sync of a node's crash.
func (j *journal) write(records []*record, sync bool) (err error) {
	if len(records) == 0 || j.dir == "" {
		return nil
	}
	if j.file == nil {
		if err = safefile.MkdirAll(j.dir); err == nil {
			j.file, err = createJournalFile(j.dir, journalSuffix)
		}
	}
	if err == nil {
		_, err = j.file.Write(encodeRecords(records))
	}
	if err == nil && sync {
		err = j.file.Sync()
	}
	if err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	return nil
}

func (j *journal) close() {
	if j.file != nil {
		_ = j.file.Close() // a lost record costs an evaluation, which is no reason to fail the run
		j.file = nil
	}
}

func (j *journal) discard() error {
	j.close()
	return os.RemoveAll(j.dir)
}
