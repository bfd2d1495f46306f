package designs

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/results/table"
)

// fieldNames are the keys of the JSON, and the first columns of the CSV.
var fieldNames = []string{
	"problem_label", "algorithm_label", "seed", "value", "x", "feasible", "finished", "constraints", "violation",
	"repeats", "standard_error", "evaluations", "weights", "validation_accuracy", "run_id", "validation_loss",
}

// values are in the order of fieldNames. One is nil where it does not apply.
func (b *Best) values() []any {
	row := b.Row
	var x, constraints, violation, repeats, standardError, weights any
	if row.BestX != nil {
		x = json.RawMessage(results.AppendDesign(nil, b.Variables, row.BestX))
	}
	if len(row.Constraints) > 0 {
		constraints = json.RawMessage(results.AppendDesign(nil, nil, row.Constraints))
		violation = finite(row.Violation)
	}
	if b.Draw {
		repeats = 1
	} else if row.Repeats > 0 {
		repeats, standardError = row.Repeats, finite(row.StandardError)
	}
	if b.Weights != "" {
		weights = b.Weights
	}
	return []any{
		b.Cell.ProblemLabel, b.Cell.AlgorithmLabel, row.Seed, finite(row.BestValue), x, b.Feasible(),
		!b.Run.Unfinished, constraints, violation, repeats, standardError, row.Evaluations, weights,
		finite(row.ValidationAccuracy), results.RunID(row.CellID, row.Seed), finite(row.ValidationLoss),
	}
}

func finite(x float64) any {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return x
}

// asJSON takes a finite number, text, a boolean, JSON or nil.
func asJSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// WriteJSON writes a list with an object for each problem. A design stays on one line.
func WriteJSON(w io.Writer, all []*Best) error {
	out := bufio.NewWriter(w)
	objects := make([]string, len(all))
	for i, b := range all {
		var members []string
		for j, value := range b.values() {
			members = append(members, fmt.Sprintf("\n    %q: %s", fieldNames[j], asJSON(value)))
		}
		objects[i] = "\n  {" + strings.Join(members, ",") + "\n  }"
	}
	fmt.Fprintf(out, "[%s\n]\n", strings.Join(objects, ","))
	return out.Flush()
}

// WriteCSV writes a row for each problem: the fields of the JSON, and a column x.NAME for each named variable.
func WriteCSV(w io.Writer, all []*Best) error {
	header, columns := slices.Clone(fieldNames), map[string]int{}
	for _, b := range all {
		for _, v := range b.Variables {
			if _, known := columns[v.Name]; !known && v.Name != "" {
				columns[v.Name] = len(header)
				header = append(header, "x."+v.Name)
			}
		}
	}
	out := csv.NewWriter(w)
	// Error has the first failure of any Write.
	_ = out.Write(header)
	for _, b := range all {
		line := make([]string, len(header))
		for i, value := range b.values() {
			line[i] = asCSV(value)
		}
		for i, v := range b.Variables {
			if v.Name != "" {
				line[columns[v.Name]] = asCSV(v.Typed(b.Row.BestX[i]))
			}
		}
		_ = out.Write(line)
	}
	out.Flush()
	return out.Error()
}

func asCSV(value any) string {
	switch typed := value.(type) {
	case nil:
		return ""
	case string:
		return table.SpreadsheetText(typed)
	}
	return asJSON(value)
}
