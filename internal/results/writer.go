package results

import (
	"fmt"

	"msnsweep/internal/safefile"
)

const (
	// fullBatch bounds what a writer, a reader or a compaction holds of one file.
	fullBatch = 16 << 20
	// A batch under smallBatch is written again with the next results, in place of
	// its old files, so that a slow sweep does not leave a file for every flush.
	smallBatch = 2 << 20
)

// A Writer gathers one process's results and stores them in few files.
type Writer struct {
	folder Folder
	notes  Notes
	// name and serial, which counts the flushes, make a file's name.
	name   string
	serial int
	batch  batch
	// pending counts the results at the end of the batch that no file holds yet.
	pending int
	// replaces is the file that already holds the start of the batch.
	replaces string
}

// NewWriter returns a writer whose file names no other has.
func (f Folder) NewWriter(notes Notes) *Writer {
	return &Writer{folder: f, notes: notes, name: safefile.Unique()}
}

// Add takes a result for the next Flush.
func (w *Writer) Add(result Result) {
	w.batch.add(result)
	w.pending++
}

// Full says that it is time to flush.
func (w *Writer) Full() bool { return w.batch.bytes >= fullBatch }

// Pending counts the results that are not stored yet.
func (w *Writer) Pending() int { return w.pending }

// Flush stores the pending results. After an error they are still pending.
func (w *Writer) Flush() error {
	if w.pending == 0 {
		return nil
	}
	w.serial++
	file := fmt.Sprintf("%s-%04d%s", w.name, w.serial, parquetSuffix)
	if err := w.folder.writeBatch(file, w.notes, &w.batch); err != nil {
		_ = safefile.Remove(w.folder.path(tracesDir, file)) // give a full disk its space back
		return err
	}
	if w.replaces != "" {
		// What stays behind is a duplicate, which readers drop and Compact removes.
		_ = safefile.Remove(w.folder.path(runsDir, w.replaces))
		_ = safefile.Remove(w.folder.path(tracesDir, w.replaces))
	}
	w.pending = 0
	w.replaces = file
	if w.batch.bytes >= smallBatch {
		w.batch = batch{}
		w.replaces = ""
	}
	return nil
}
