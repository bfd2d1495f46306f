package results

import (
	"slices"
	"strings"
)

// Detail says how much of each row a scan decodes.
type Detail int

// Each detail includes the ones before it.
const (
	// Identities is a row's CellID and Seed.
	Identities Detail = iota
	// Outcomes is all but BestX, Constraints and where the run took place.
	Outcomes
	Everything
)

// The columns of a runs file. A new one must be optional: stored files lack it.
var (
	runIDColumn  = text("run_id", func(r *Row) *string { return new(RunID(r.CellID, r.Seed)) })
	cellIDColumn = text("cell_id", func(r *Row) *string { return &r.CellID }).as(identifying)
	seedColumn   = whole("seed", func(r *Row) *int64 { return &r.Seed }).as(identifying)
	keyColumns   = []column[Row]{runIDColumn, cellIDColumn, seedColumn}

	cellColumns = []column[Row]{
		word("revision", func(r *Row) *string { return &r.Revision }),
		word("algorithm", func(r *Row) *string { return &r.Algorithm }),
		word("problem", func(r *Row) *string { return &r.Problem }),
		whole("dim", func(r *Row) *int64 { return &r.Dim }),
		word("algorithm_label", func(r *Row) *string { return &r.AlgorithmLabel }),
		word("problem_label", func(r *Row) *string { return &r.ProblemLabel }),
		word("algorithm_params", func(r *Row) *string { return &r.AlgorithmParams }),
		word("problem_params", func(r *Row) *string { return &r.ProblemParams }),
		whole("population", func(r *Row) *int64 { return &r.Population }),
		zeroAsNull("max_steps", func(r *Row) *int64 { return &r.MaxSteps }),
		zeroAsNull("max_evaluations", func(r *Row) *int64 { return &r.MaxEvaluations }),
		text("rules", func(r *Row) *string { return &r.Rules }),
		number("tolerance", func(r *Row) *float64 { return &r.Tolerance }),
		flag("maximize", func(r *Row) *bool { return &r.Maximize }),
		word("precision", func(r *Row) *string { return &r.Precision }),
	}
	outcomeColumns = []column[Row]{
		number("optimum", func(r *Row) *float64 { return &r.Optimum }),
		number("target", func(r *Row) *float64 { return &r.Target }),
		flag("solved", func(r *Row) *bool { return &r.Solved }),
		whole("steps", func(r *Row) *int64 { return &r.Steps }),
		whole("evaluations", func(r *Row) *int64 { return &r.Evaluations }),
		zeroAsNull("exact_evaluations", func(r *Row) *int64 { return &r.ExactEvaluations }),
		zeroAsNull("images", func(r *Row) *int64 { return &r.Images }),
		number("best_value", func(r *Row) *float64 { return &r.BestValue }).as(essential),
		number("validation_accuracy", func(r *Row) *float64 { return &r.ValidationAccuracy }),
		number("validation_loss", func(r *Row) *float64 { return &r.ValidationLoss }),
		number("seconds", func(r *Row) *float64 { return &r.Seconds }),
	}
	// remarkColumns read a null as the zero value, and most sweeps have nothing else in them.
	remarkColumns = []column[Row]{
		numberWhere("violation", isConstrained, func(r *Row) *float64 { return &r.Violation }),
		zeroAsNull("repeats", func(r *Row) *int64 { return &r.Repeats }),
		numberWhere("standard_error", isNoisy, func(r *Row) *float64 { return &r.StandardError }),
		zeroAsNull("failed_points", func(r *Row) *int64 { return &r.FailedPoints }),
		zeroAsNull("clipped_points", func(r *Row) *int64 { return &r.Clipped }),
		text("diagnostics", func(r *Row) *string { return &r.Note }),
	}
	otherColumns = []column[Row]{
		point("best_x", func(r *Row) *[]float64 { return &r.BestX }),
		point("constraints", func(r *Row) *[]float64 { return &r.Constraints }),
		text("device", func(r *Row) *string { return &r.Device }),
		text("host", func(r *Row) *string { return &r.Host }),
		text("slurm_job", func(r *Row) *string { return &r.SlurmJob }),
		text("version", func(r *Row) *string { return &r.Version }),
	}
	runColumns = slices.Concat(keyColumns, cellColumns, outcomeColumns, remarkColumns, otherColumns)
)

func isConstrained(r *Row) bool { return len(r.Constraints) > 0 || r.Violation > 0 }

func isNoisy(r *Row) bool { return r.Repeats > 0 }

// decodeRows reads a runs file. What a cell's rows share is decoded once, from its first row.
func decodeRows(t *table, detail Detail) ([]Row, error) {
	if err := requireKeys(t, runColumns); err != nil {
		return nil, err
	}
	ids := make([]string, t.rows)
	idColumn := text(cellIDColumn.name, func(id *string) *string { return id }).as(identifying)
	if err := decode(t, []column[string]{idColumn}, nil, ids); err != nil {
		return nil, err
	}
	rows, firstPlaces := rowsOfCells(ids)
	columns := []column[Row]{seedColumn}
	if detail >= Outcomes {
		firstRows := make([]Row, len(firstPlaces))
		for i, place := range firstPlaces {
			firstRows[i] = rows[place]
		}
		if err := decode(t, cellColumns, firstPlaces, firstRows); err != nil {
			return nil, err
		}
		if err := requireTrueNulls(t, firstRows); err != nil {
			return nil, err
		}
		columns = append(columns, outcomeColumns...)
		for _, c := range remarkColumns {
			if !t.isAllNull(c.name) {
				columns = append(columns, c)
			}
		}
	}
	if detail == Everything {
		columns = append(columns, otherColumns...)
	}
	return rows, decode(t, columns, nil, rows)
}

// rowsOfCells makes a row for each id, with one Cell for those of the same id. It also returns where each cell starts.
func rowsOfCells(ids []string) (rows []Row, firstPlaces []int) {
	rows = make([]Row, len(ids))
	cells := map[string]*Cell{}
	var cell *Cell
	for i, id := range ids {
		if cell == nil || cell.CellID != id {
			cell = cells[id]
		}
		if cell == nil {
			cell = &Cell{CellID: id}
			cells[id] = cell
			firstPlaces = append(firstPlaces, i)
		}
		rows[i].Cell = cell
	}
	return rows, firstPlaces
}

func rowKeys(rows []Row) []rowKey {
	keys := make([]rowKey, len(rows))
	for i, row := range rows {
		keys[i].runID = RunID(row.CellID, row.Seed)
	}
	return keys
}

func decodeRowKeys(t *table) ([]rowKey, error) {
	rows, err := decodeRows(t, Identities)
	return rowKeys(rows), err
}

// formatOf is the oldest format that can hold the rows, so that older releases read all that they can.
func formatOf(rows []Row) int {
	for i := range rows {
		if row := &rows[i]; row.MaxSteps == 0 || row.ExactEvaluations > 0 || isConstrained(row) || isNoisy(row) {
			return secondFormat
		}
	}
	return firstFormat
}

func encodeRows(rows []Row, notes Notes, more *extras) ([]byte, error) {
	for i := range rows {
		// A program's stderr may be any bytes, and other readers refuse a file with text that is not UTF-8.
		rows[i].Note = strings.ToValidUTF8(rows[i].Note, "\uFFFD")
	}
	data, err := encode(runColumns, rows, formatOf(rows), notes)
	if err != nil {
		return nil, err
	}
	return more.graft(data, func() []rowKey { return rowKeys(rows) })
}
