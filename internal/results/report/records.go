package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"math"
	"slices"
	"strings"

	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/table"
)

// A field is a column of the CSV, and a key in the JSON. Its value is text, a
// json.RawMessage, or a float64 that is not finite where there is no figure.
type field struct {
	name  string
	value any
}

type record []field

func (r *Report) cellRecord(c *cell, into record) record {
	unknown := math.NaN()
	success, solved, rate, cappedMean := stats.NoInterval, unknown, unknown, unknown
	if c.HasTarget() {
		solved = float64(c.solved())
		success = stats.SuccessInterval(c.solved(), len(c.Runs))
		rate = float64(c.solved()) / float64(len(c.Runs))
		cappedMean = c.costs.CappedMean()
	}
	rankedBy, direction := "cost", "minimize"
	if c.byValue {
		rankedBy = "value"
	}
	if c.Maximize {
		direction = "maximize"
	}
	return append(into[:0], record{
		{"algorithm", c.Algorithm}, {"algorithm_label", c.AlgorithmLabel},
		{"problem", c.Problem}, {"problem_label", c.ProblemLabel}, {"dim", float64(c.Dim)},
		{"runs", float64(len(c.Runs))}, {"solved", solved}, {"cost", string(r.cost)},
		{"ert", c.ert.If(stats.Point)}, {"ert_ci_low", c.ertInterval.Lo}, {"ert_ci_high", c.ertInterval.Hi},
		{"ert_lower_bound", c.ert.If(stats.Above)},
		{"reference", r.reference},
		{"speedup", c.speedup.If(stats.Point)},
		{"speedup_ci_low", c.speedupInterval.Lo}, {"speedup_ci_high", c.speedupInterval.Hi},
		{"speedup_lower_bound", c.speedup.If(stats.Above)}, {"speedup_upper_bound", c.speedup.If(stats.Below)},
		{"success_rate", rate}, {"success_ci_low", success.Lo}, {"success_ci_high", success.Hi},
		{"median", c.median.If(stats.Point)}, {"median_lower_bound", c.median.If(stats.Above)},
		{"capped_mean", cappedMean},
		{"ranked_by", rankedBy}, {"p_value", c.test.P}, {"p_holm", c.adjusted}, {"win_rate", c.test.Wins},
		{"verdict", string(c.verdict)},
		{"best_value_min", min(c.best.top, c.best.bottom)}, {"best_value_q1", min(c.best.upper, c.best.lower)},
		{"best_value_median", c.best.median},
		{"best_value_q3", max(c.best.upper, c.best.lower)}, {"best_value_max", max(c.best.top, c.best.bottom)},
		{"error_q1", c.distance.upper}, {"error_median", c.distance.median}, {"error_q3", c.distance.lower},
		{"mean_steps", c.mean.steps}, {"mean_evaluations", c.mean.evaluations}, {"mean_images", c.mean.images},
		{"mean_seconds", c.mean.seconds}, {"validation_accuracy", c.mean.accuracy},
		{"missing", float64(c.Missing)}, {"failed", float64(c.Failed)},
		{"population", float64(c.Population)}, {"max_steps", known(c.MaxSteps)},
		{"max_evaluations", known(c.MaxEvaluations)},
		{"tolerance", c.Tolerance}, {"budget", r.budget()}, {"direction", direction}, {"precision", c.Precision},
		{"revision", c.Revision}, {"cell_id", c.CellID},
		{"algorithm_params", json.RawMessage(c.AlgorithmParams)}, {"problem_params", json.RawMessage(c.ProblemParams)},
		{"ended_early", float64(c.faults.early)}, {"no_value", float64(c.faults.valueless)},
		{"infeasible", float64(c.faults.infeasible)}, {"least_violation", c.faults.leastViolation},
		{"failed_points", float64(c.faults.failedPoints)}, {"clipped_points", float64(c.faults.clipped)},
		{"repeats", c.noise.repeats}, {"standard_error", c.noise.standardError},
		{"diagnostics", strings.Join(c.faults.diagnostics, " ")},
		{"validation_loss", c.mean.validationLoss},
	}...)
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func (r *Report) writeCSV(w io.Writer) error {
	const share = 512 // cells that one core formats at a time
	cells := r.cells()
	shares := slices.Collect(slices.Chunk(cells, share))
	texts := make([]bytes.Buffer, len(shares))
	inParallel(len(shares), func(n int) {
		out := csv.NewWriter(&texts[n]) // a buffer cannot fail
		defer out.Flush()
		var fields record
		write := func(text func(field) string) {
			line := make([]string, len(fields))
			for i, f := range fields {
				line[i] = text(f)
			}
			_ = out.Write(line)
		}
		for _, c := range shares[n] {
			fields = r.cellRecord(c, fields)
			if c == cells[0] {
				write(func(f field) string { return f.name })
			}
			write(field.csv)
		}
	})
	for n := range texts {
		if _, err := texts[n].WriteTo(w); err != nil {
			return err
		}
	}
	return nil
}

func (f field) csv() string {
	switch value := f.value.(type) {
	case float64:
		if isFinite(value) {
			return plain(value)
		}
	case string:
		return table.SpreadsheetText(value)
	case json.RawMessage:
		return table.SpreadsheetText(string(value))
	}
	return ""
}

// MarshalJSON keeps the order of the fields, and writes null where there is no figure.
func (fields record) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	separator := "{"
	for _, f := range fields {
		out.WriteString(separator + `"` + f.name + `":`)
		separator = ","
		switch value := f.value.(type) {
		case float64:
			if !isFinite(value) {
				f.value = nil
			}
		case json.RawMessage:
			if !json.Valid(value) {
				f.value = string(value)
			}
		}
		if err := encoder.Encode(f.value); err != nil {
			return nil, err
		}
	}
	return append(out.Bytes(), '}'), nil
}

func (r *Report) writeJSON(w io.Writer) error {
	var cells []record
	for _, c := range r.cells() {
		cells = append(cells, r.cellRecord(c, nil))
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(record{
		{"sweeps", append([]string{}, r.study.Names...)}, {"cost", r.cost}, {"reference", r.reference},
		{"speedup", r.speedupMeans()}, {"cells", cells}, {"overall", r.overallRecord()},
		{"notes", append([]string{}, r.notes()...)},
	})
}

func (r *Report) overallRecord() any {
	o := r.overall(2)
	if o == nil {
		return nil
	}
	var algorithms []record
	for _, s := range o.algorithms {
		solved := math.NaN()
		if o.targeted > 0 {
			solved = float64(s.solved)
		}
		algorithms = append(algorithms, record{
			{"algorithm_label", s.label}, {"runs", s.runs}, {"solved", solved},
			{"ert", s.ert.If(stats.Point)}, {"ert_lower_bound", s.ert.If(stats.Above)},
			{"speedup", s.speedup.If(stats.Point)},
			{"speedup_ci_low", s.speedupInterval.Lo}, {"speedup_ci_high", s.speedupInterval.Hi},
			{"speedup_problems", s.shared}, {"average_rank", s.rank},
		})
	}
	return record{{"problems", o.problems}, {"friedman_p", o.friedman}, {"algorithms", algorithms}}
}
