package results

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"

	"msnsweep/internal/safefile"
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
	// validation stands in for the improvement's, with NaN for none.
	validation Validation
}

var noValidation = Validation{Loss: math.NaN(), Accuracy: math.NaN()}

func newTraceRow(runID string, step Improvement) traceRow {
	return traceRow{runID, step, *cmp.Or(step.Validation, &noValidation)}
}

func (r *traceRow) improvement() Improvement {
	step := r.Improvement
	if !math.IsNaN(r.validation.Loss) || !math.IsNaN(r.validation.Accuracy) {
		step.Validation = new(r.validation)
	}
	return step
}

var traceColumns = []column[traceRow]{
	text("run_id", func(r *traceRow) *string { return &r.runID }).as(identifying),
	whole("step", func(r *traceRow) *int64 { return &r.Step }).as(identifying),
	whole("evaluations", func(r *traceRow) *int64 { return &r.Evaluations }),
	number("best_value", func(r *traceRow) *float64 { return &r.BestValue }).as(essential),
	number("validation_loss", func(r *traceRow) *float64 { return &r.validation.Loss }),
	number("validation_accuracy", func(r *traceRow) *float64 { return &r.validation.Accuracy }),
}

// groupRows bounds a row group of traces. A run can improve millions of times,
// and rows take several times the memory of a trace while they are encoded or decoded.
const groupRows = 1 << 17

// traceGroups yields the rows of traces, in lists that are valid until the next.
func traceGroups(traces []trace) iter.Seq[[]traceRow] {
	return func(yield func([]traceRow) bool) {
		var rows []traceRow
		for _, t := range traces {
			id := RunID(t.cellID, t.seed)
			for _, step := range t.steps {
				rows = append(rows, newTraceRow(id, step))
				if len(rows) < groupRows {
					continue
				}
				if !yield(rows) {
					return
				}
				rows = rows[:0]
			}
		}
		yield(rows)
	}
}

func encodeTraces(traces []trace, notes Notes, more *extras) ([]byte, error) {
	data, err := encodeGroups(traceColumns, traceGroups(traces), firstFormat, notes)
	if err != nil {
		return nil, err
	}
	return more.graft(data, func() (keys []rowKey) {
		for rows := range traceGroups(traces) {
			keys = append(keys, traceKeys(rows)...)
		}
		return keys
	})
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
		keys[i] = rowKey{row.runID, row.Step, row.Evaluations}
	}
	return keys
}

func decodeTraceKeys(t *table) ([]rowKey, error) {
	rows, err := decodeTraceRows(t)
	return traceKeys(rows), err
}

// decodeTraces reads a traces file. A rewritten one may hold its rows in any order, some twice.
func decodeTraces(t *table) ([]trace, error) {
	all, stretches, err := decodeImprovements(t)
	if err != nil {
		return nil, err
	}
	var traces []trace
	places := map[string]int{}
	for _, s := range stretches {
		steps := all[s.start:s.end:s.end]
		if place, seen := places[s.runID]; seen {
			traces[place].steps = append(traces[place].steps, steps...)
			continue
		}
		cell, seed, ok := ParseRunID(s.runID)
		if !ok {
			return nil, t.foreign(fmt.Errorf("its run_id %q is none of ours", s.runID))
		}
		places[s.runID] = len(traces)
		traces = append(traces, trace{cellID: cell, seed: seed, steps: steps, piece: t.rewritten})
	}
	for i := range traces {
		traces[i].sortSteps()
	}
	return traces, nil
}

// A stretch is neighbouring rows of one run, from start up to but not including end.
type stretch struct {
	runID      string
	start, end int
}

// decodeImprovements reads a file's rows group by group, and says whose they are.
func decodeImprovements(t *table) (all []Improvement, stretches []stretch, err error) {
	if err := requireKeys(t, traceColumns); err != nil {
		return nil, nil, err
	}
	all = make([]Improvement, 0, t.rows)
	for _, group := range t.groups() {
		rows, err := decodeTraceRows(group)
		if err != nil {
			return nil, nil, err
		}
		for _, row := range rows {
			if len(stretches) == 0 || stretches[len(stretches)-1].runID != row.runID {
				stretches = append(stretches, stretch{runID: row.runID, start: len(all)})
			}
			all = append(all, row.improvement())
			stretches[len(stretches)-1].end = len(all)
		}
	}
	if len(all) != t.rows {
		return nil, nil, safefile.Damaged(t.path, fmt.Sprintf("its groups have %d of %d rows", len(all), t.rows))
	}
	return all, stretches, nil
}

// sortSteps also drops the entries that are there twice.
func (t *trace) sortSteps() {
	order := func(a, b Improvement) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.Evaluations, b.Evaluations))
	}
	slices.SortStableFunc(t.steps, order)
	t.steps = slices.CompactFunc(t.steps, func(a, b Improvement) bool { return order(a, b) == 0 })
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
