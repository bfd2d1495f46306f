package results

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"
)

// Detail says how much of each row a scan decodes.
type Detail int

// Each detail includes the ones before it.
const (
	// Identities is a row's CellID and Seed.
	Identities Detail = iota
	// Outcomes is all but BestX and where the run took place.
	Outcomes
	Everything
)

var (
	runIDColumn = text("run_id", func(r *Row) *string { id := RunID(r.CellID, r.Seed); return &id })
	cellID      = text("cell_id", func(r *Row) *string { return &r.CellID })
	seedColumn  = whole("seed", func(r *Row) *int64 { return &r.Seed })

	cellColumns = []column[Row]{
		text("revision", func(r *Row) *string { return &r.Revision }),
		text("algorithm", func(r *Row) *string { return &r.Algorithm }),
		text("problem", func(r *Row) *string { return &r.Problem }),
		whole("dim", func(r *Row) *int64 { return &r.Dim }),
		text("algorithm_label", func(r *Row) *string { return &r.AlgorithmLabel }),
		text("problem_label", func(r *Row) *string { return &r.ProblemLabel }),
		text("algorithm_params", func(r *Row) *string { return &r.AlgorithmParams }),
		text("problem_params", func(r *Row) *string { return &r.ProblemParams }),
		whole("population", func(r *Row) *int64 { return &r.Population }),
		whole("max_steps", func(r *Row) *int64 { return &r.MaxSteps }),
		zeroAsNull("max_evaluations", func(r *Row) *int64 { return &r.MaxEvaluations }),
		number("tolerance", func(r *Row) *float64 { return &r.Tolerance }),
		flag("maximize", func(r *Row) *bool { return &r.Maximize }),
		text("precision", func(r *Row) *string { return &r.Precision }),
	}
	outcomeColumns = []column[Row]{
		number("optimum", func(r *Row) *float64 { return &r.Optimum }),
		number("target", func(r *Row) *float64 { return &r.Target }),
		flag("solved", func(r *Row) *bool { return &r.Solved }),
		whole("steps", func(r *Row) *int64 { return &r.Steps }),
		whole("evaluations", func(r *Row) *int64 { return &r.Evaluations }),
		zeroAsNull("images", func(r *Row) *int64 { return &r.Images }),
		number("best_value", func(r *Row) *float64 { return &r.BestValue }),
		number("validation_accuracy", func(r *Row) *float64 { return &r.ValidationAccuracy }),
		number("seconds", func(r *Row) *float64 { return &r.Seconds }),
	}
	otherColumns = []column[Row]{
		point("best_x", func(r *Row) *[]float64 { return &r.BestX }),
		text("device", func(r *Row) *string { return &r.Device }),
		text("host", func(r *Row) *string { return &r.Host }),
		text("slurm_job", func(r *Row) *string { return &r.SlurmJob }),
		text("version", func(r *Row) *string { return &r.Version }),
	}
	runColumns = slices.Concat([]column[Row]{runIDColumn, cellID, seedColumn}, cellColumns, outcomeColumns, otherColumns)
)

func zeroAsNull[R any](name string, field func(*R) *int64) column[R] {
	return scalar(name, arrow.PrimitiveTypes.Int64, field, func(n int64) bool { return n == 0 }, func(values arrow.Array) func(int) int64 {
		read := readWhole(values)
		if read == nil {
			return nil
		}
		return func(i int) int64 {
			if values.IsNull(i) {
				return 0
			}
			return read(i)
		}
	})
}

// decodeRows reads a runs file. What a cell's rows share is decoded once, from its first row.
func decodeRows(t *table, detail Detail) ([]Row, error) {
	if err := require(t, runColumns); err != nil {
		return nil, err
	}
	ids := make([]string, t.rows)
	if err := decode(t, []column[string]{text(cellID.name, func(id *string) *string { return id })}, nil, ids); err != nil {
		return nil, err
	}
	rows := make([]Row, t.rows)
	cells := map[string]*Cell{}
	var firstRows []Row
	firstNumbers := []int{}
	for i, id := range ids {
		if i > 0 && id == ids[i-1] {
			rows[i].Cell = rows[i-1].Cell
		} else if rows[i].Cell = cells[id]; rows[i].Cell == nil {
			rows[i].Cell = &Cell{CellID: id}
			cells[id] = rows[i].Cell
			firstRows, firstNumbers = append(firstRows, rows[i]), append(firstNumbers, i)
		}
	}
	columns := []column[Row]{seedColumn}
	if detail >= Outcomes {
		if err := decode(t, cellColumns, firstNumbers, firstRows); err != nil {
			return nil, err
		}
		columns = append(columns, outcomeColumns...)
	}
	if detail == Everything {
		columns = append(columns, otherColumns...)
	}
	return rows, decode(t, columns, nil, rows)
}

// A trace is one run's improvements, in order.
type trace struct {
	cellID string
	seed   int64
	steps  []Improvement
	// piece says that more of it may be in another file.
	piece bool
}

type traceRow struct {
	runID string
	Improvement
}

var traceColumns = []column[traceRow]{
	text("run_id", func(r *traceRow) *string { return &r.runID }),
	whole("step", func(r *traceRow) *int64 { return &r.Step }),
	whole("evaluations", func(r *traceRow) *int64 { return &r.Evaluations }),
	number("best_value", func(r *traceRow) *float64 { return &r.BestValue }),
}

func encodeTraces(traces []trace, notes Notes) ([]byte, error) {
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
	return encode(traceColumns, rows, notes)
}

// decodeTraces reads a traces file. A rewritten one may hold its rows in any order, some twice.
func decodeTraces(t *table) ([]trace, error) {
	if err := require(t, traceColumns); err != nil {
		return nil, err
	}
	rows := make([]traceRow, t.rows)
	if err := decode(t, traceColumns, nil, rows); err != nil {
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
			return nil, t.foreign(errors.New("its run_id " + strconv.Quote(id) + " is none of ours"))
		}
		places[id] = len(traces)
		traces = append(traces, trace{cell, seed, all[start:end:end], t.rewritten})
	}
	for i := range traces {
		traces[i].order()
	}
	return traces, nil
}

func (t *trace) order() {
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
			whole[place].order()
		} else {
			places[id], whole = len(whole), append(whole, t)
		}
	}
	return whole
}
