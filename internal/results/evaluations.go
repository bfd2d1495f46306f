package results

import (
	"encoding/json"
	"math"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"

	"msnsweep/search"
)

// An Evaluation is one design that a run has scored.
type Evaluation struct {
	// Number counts the run's evaluations from 1, and Step its steps.
	Number, Step int64
	// Seed is the one that the objective was given, or -1 if it takes none.
	Seed int64
	// Value has the user's sign. It is not finite if the evaluation failed.
	Value          float64
	X, Constraints []float64
}

// Feasible says that it gave a value and met every constraint.
func (e *Evaluation) Feasible() bool {
	return !math.IsNaN(e.Value) && !math.IsInf(e.Value, 0) && search.Violation(e.Constraints) == 0
}

// An evaluationRow is a row of a file in evaluations/.
type evaluationRow struct {
	runID string
	Evaluation
	// variables is X by name, as JSON, or empty if the variables have no names.
	variables string
}

var seedType = scalarType[int64]{
	kind: arrow.PrimitiveTypes.Int64, isNull: func(seed int64) bool { return seed < 0 }, null: -1, reader: readWhole,
}

// All problems have the same columns, so that any reader can take the whole folder as one table.
var evaluationColumns = []column[evaluationRow]{
	text("run_id", func(r *evaluationRow) *string { return &r.runID }).as(identifying),
	whole("evaluation", func(r *evaluationRow) *int64 { return &r.Number }).as(identifying),
	whole("step", func(r *evaluationRow) *int64 { return &r.Step }),
	number("value", func(r *evaluationRow) *float64 { return &r.Value }).as(essential),
	flag("feasible", func(r *evaluationRow) *bool { return new(r.Feasible()) }),
	point("x", func(r *evaluationRow) *[]float64 { return &r.X }),
	text("variables", func(r *evaluationRow) *string { return &r.variables }),
	point("constraints", func(r *evaluationRow) *[]float64 { return &r.Constraints }),
	scalar("seed", seedType, func(r *evaluationRow) *int64 { return &r.Seed }),
}

// bytes is about what the row takes in memory.
func (r *evaluationRow) bytes() int {
	return 120 + 8*(len(r.X)+len(r.Constraints)) + len(r.variables)
}

func encodeEvaluations(rows []evaluationRow) ([]byte, error) {
	return encode(evaluationColumns, rows, firstFormat, Notes{})
}

func decodeEvaluations(t *table) ([]evaluationRow, error) {
	if err := requireKeys(t, evaluationColumns); err != nil {
		return nil, err
	}
	rows := make([]evaluationRow, t.rows)
	return rows, decode(t, evaluationColumns, nil, rows)
}

func readEvaluations(path string) (rows []evaluationRow, err error) {
	err = withTable(path, func(t *table) error {
		rows, err = decodeEvaluations(t)
		return err
	})
	return rows, err
}

// HasNames says that designs are shown by name, and not as lists.
func HasNames(variables search.Variables) bool { return len(variables) > 0 && variables[0].Name != "" }

// AppendDesign appends a design as JSON: an object in the variables' order and types, or a list if they have no names.
func AppendDesign(out []byte, variables search.Variables, design []float64) []byte {
	named := HasNames(variables) && len(variables) == len(design)
	brackets := "[]"
	if named {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, value := range design {
		if i > 0 {
			out = append(out, ',')
		}
		if named {
			out = append(appendJSON(out, variables[i].Name), ':')
			out = appendJSON(out, variables[i].Typed(value))
		} else {
			out = appendJSON(out, value)
		}
	}
	return append(out, brackets[1])
}

// appendJSON gives null for a number that is not finite, and a point to a float, so that readers keep its type.
func appendJSON(out []byte, value any) []byte {
	number, isFloat := value.(float64)
	switch {
	case !isFloat:
		encoded, _ := json.Marshal(value) // text, a boolean or an int
		return append(out, encoded...)
	case math.IsNaN(number) || math.IsInf(number, 0):
		return append(out, "null"...)
	case number == math.Trunc(number) && math.Abs(number) < 1e21:
		return strconv.AppendFloat(out, number, 'f', 1, 64)
	}
	return strconv.AppendFloat(out, number, 'g', -1, 64)
}
