package results

import (
	"cmp"
	"fmt"
	"slices"
)

// A trace is one run's improvements, in order.
type trace struct {
	cellID string
	seed   int64
	steps  []Improvement
	// piece says that more of it may be in another file.
	piece bool
}

// A traceRow is a row of a traces file.
type traceRow struct {
	runID string
	Improvement
}

var traceColumns = []column[traceRow]{
	text("run_id", func(r *traceRow) *string { return &r.runID }).as(identifying),
	whole("step", func(r *traceRow) *int64 { return &r.Step }).as(identifying),
	whole("evaluations", func(r *traceRow) *int64 { return &r.Evaluations }),
	number("best_value", func(r *traceRow) *float64 { return &r.BestValue }).as(essential),
}

func encodeTraces(traces []trace, notes Notes, more *extras) ([]byte, error) {
	total := 0
	for _, t := range traces {
		total += len(t.steps)
	}
	rows := make([]traceRow, 0, total)
	for _, t := range traces {
		id := RunID(t.cellID, t.seed)
		for _, step := range t.steps {
			rows = append(rows, traceRow{id, step})
		}
	}
	data, err := encode(traceColumns, rows, firstFormat, notes)
	if err != nil {
		return nil, err
	}
	return more.graft(data, func() []rowKey { return traceKeys(rows) })
}

// checkTraces finds what is wrong with a file's columns. It decodes only the first row.
func checkTraces(t *table) error {
	if err := requireKeys(t, traceColumns); err != nil || !t.rewritten || t.rows == 0 {
		return err
	}
	return decode(t, traceColumns, []int{0}, make([]traceRow, 1))
}

func decodeTraceRows(t *table) ([]traceRow, error) {
	if err := requireKeys(t, traceColumns); err != nil {
		return nil, err
	}
	rows := make([]traceRow, t.rows)
	return rows, decode(t, traceColumns, nil, rows)
}

func traceKeys(rows []traceRow) []rowKey {
	keys := make([]rowKey, len(rows))
	for i, row := range rows {
		keys[i] = rowKey{row.runID, row.Step}
	}
	return keys
}

func decodeTraceKeys(t *table) ([]rowKey, error) {
	rows, err := decodeTraceRows(t)
	return traceKeys(rows), err
}

// decodeTraces reads a traces file. A rewritten one may hold its rows in any order, some twice.
func decodeTraces(t *table) ([]trace, error) {
	rows, err := decodeTraceRows(t)
	if err != nil {
		return nil, err
	}
	var traces []trace
	places := map[string]int{}
	all := make([]Improvement, len(rows))
	for start, end := 0, 0; start < len(rows); start = end {
		id := rows[start].runID
		for ; end < len(rows) && rows[end].runID == id; end++ {
			all[end] = rows[end].Improvement
		}
		if place, seen := places[id]; seen {
			traces[place].steps = append(traces[place].steps, all[start:end]...)
			continue
		}
		cell, seed, ok := ParseRunID(id)
		if !ok {
			return nil, t.foreign(fmt.Errorf("its run_id %q is none of ours", id))
		}
		places[id] = len(traces)
		traces = append(traces, trace{cellID: cell, seed: seed, steps: all[start:end:end], piece: t.rewritten})
	}
	for i := range traces {
		traces[i].sortSteps()
	}
	return traces, nil
}

// sortSteps also drops the steps that are there twice.
func (t *trace) sortSteps() {
	slices.SortStableFunc(t.steps, func(a, b Improvement) int { return cmp.Compare(a.Step, b.Step) })
	t.steps = slices.CompactFunc(t.steps, func(a, b Improvement) bool { return a.Step == b.Step })
}

// joinPieces makes whole traces of those from rewritten files: other writers start a new file at any row.
func joinPieces(pieces []trace) (whole []trace) {
	places := map[string]int{}
	for _, t := range pieces {
		id := RunID(t.cellID, t.seed)
		if place, seen := places[id]; seen {
			whole[place].steps = append(whole[place].steps, t.steps...)
			whole[place].sortSteps()
		} else {
			places[id] = len(whole)
			whole = append(whole, t)
		}
	}
	return whole
}
