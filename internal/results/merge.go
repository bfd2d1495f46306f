package results

import (
	"crypto/sha256"
	"fmt"
	"hash"

	"msnsweep/internal/safefile"
)

// A merger holds the state of one merge.
type merger struct {
	folder Folder
	// batch is the next output. Its extras are those of all the inputs.
	batch                batch
	seenRows, seenTraces RunSet
	// pieces are the traces of rewritten files, which are whole only once all are read.
	pieces []trace
	notes  Notes
	// history is a hash of all that was read so far, and consumed lists those files.
	history  hash.Hash
	consumed []string
	outputs  int
}

// merge replaces the inputs. An output is named after all that was read before
// it, so two compactions of the same files write the same outputs, not duplicates.
func (f Folder) merge(inputs []input) error {
	m := &merger{folder: f, history: sha256.New()}
	fmt.Fprintln(m.history, newestFormat, fullBatch, inputs)
	// The extras come first: a run's duplicate may be the copy that has them.
	for _, in := range inputs {
		if err := f.readBoth(in, m.gatherRowExtras, m.gatherTraceExtras); err != nil {
			return err
		}
	}
	for i, in := range inputs {
		if err := f.readBoth(in, m.takeRows, m.takeTraces); err != nil {
			return err
		}
		last := i == len(inputs)-1
		if last {
			m.addTraces(joinPieces(m.pieces))
		}
		if m.batch.bytes >= fullBatch || last && m.batch.bytes > 0 {
			if err := m.flush(); err != nil {
				return err
			}
		}
	}
	for _, path := range m.consumed {
		if err := safefile.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// readBoth hands over those of an input's two files that it has.
func (f Folder) readBoth(in input, useRuns, useTraces func(*table) error) error {
	if in.runs {
		if err := f.readInput(runsDir, in.file, useRuns); err != nil {
			return err
		}
	}
	if in.traces {
		return f.readInput(tracesDir, in.file, useTraces)
	}
	return nil
}

func (m *merger) gatherRowExtras(t *table) error {
	return m.batch.rowExtras.gather(t, namesOf(runColumns), decodeRowKeys)
}

func (m *merger) gatherTraceExtras(t *table) error {
	return m.batch.traceExtras.gather(t, namesOf(traceColumns), decodeTraceKeys)
}

func (m *merger) consume(t *table) {
	fmt.Fprintln(m.history, t.crc)
	m.notes = later(m.notes, t.notes)
	m.consumed = append(m.consumed, t.path)
}

func (m *merger) takeRows(t *table) error {
	m.consume(t)
	rows, err := decodeRows(t, Everything)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if m.seenRows.Add(row.CellID, row.Seed) {
			m.batch.addRow(row)
		}
	}
	return nil
}

func (m *merger) takeTraces(t *table) error {
	m.consume(t)
	traces, err := decodeTraces(t)
	if t.rewritten {
		m.pieces = append(m.pieces, traces...)
	} else {
		m.addTraces(traces)
	}
	return err
}

func (m *merger) addTraces(traces []trace) {
	for _, trace := range traces {
		if m.seenTraces.Add(trace.cellID, trace.seed) {
			m.batch.addTrace(trace)
		}
	}
}

// flush writes the batch as the next output, and starts another.
func (m *merger) flush() error {
	m.outputs++
	file := fmt.Sprintf("merged-%04d-%x%s", m.outputs, m.history.Sum(nil)[:8], parquetSuffix)
	if err := m.folder.writeBatch(file, m.notes, &m.batch); err != nil {
		return err
	}
	m.batch = batch{rowExtras: m.batch.rowExtras, traceExtras: m.batch.traceExtras}
	return nil
}
