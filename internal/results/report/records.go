package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"

	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/table"
	"msnsweep/internal/selection"
)

// A field is a column of the CSV, and a key in the JSON. Its value is text, a
// json.RawMessage, or a float64 that is not finite where there is no figure.
type field struct {
	name  string
	value any
}

type record []field

func (r *Report) cellRecord(c *cell, b *bootstrap, into record) record {
	f, speedup, unknown := c.figures(), c.ratio(), math.NaN()
	ertInterval, speedupInterval := b.intervals(c)
	success, rate, cappedMean := stats.NoInterval, unknown, unknown
	if c.HasTarget() {
		success = stats.SuccessInterval(c.solved(), len(c.Runs))
		rate = float64(c.solved()) / float64(len(c.Runs))
		cappedMean = f.costs.CappedMean()
	}
	rankedBy, direction := "cost", "minimize"
	if c.byValue {
		rankedBy = "value"
	}
	if c.Maximize {
		direction = "maximize"
	}
	return append(into[:0], record{
		{"algorithm", c.Algorithm}, {"algorithm_label", c.PlainLabel()},
		{"problem", c.Problem}, {"problem_label", c.ProblemLabel}, {"dim", float64(c.Dim)},
		{"runs", float64(len(c.Runs))}, {"solved", float64(c.solved())}, {"cost", string(r.cost)},
		{"ert", f.ert.If(stats.Point)}, {"ert_ci_low", ertInterval.Lo}, {"ert_ci_high", ertInterval.Hi},
		{"ert_lower_bound", f.ert.If(stats.Above)},
		{"reference", strings.TrimSuffix(r.reference, selection.RoundedMark)},
		{"speedup", speedup.If(stats.Point)},
		{"speedup_ci_low", speedupInterval.Lo}, {"speedup_ci_high", speedupInterval.Hi},
		{"speedup_lower_bound", speedup.If(stats.Above)}, {"speedup_upper_bound", speedup.If(stats.Below)},
		{"success_rate", rate}, {"success_ci_low", success.Lo}, {"success_ci_high", success.Hi},
		{"median", f.median.If(stats.Point)}, {"median_lower_bound", f.median.If(stats.Above)},
		{"capped_mean", cappedMean},
		{"ranked_by", rankedBy}, {"p_value", c.test.P}, {"p_holm", c.adjusted}, {"win_rate", c.test.Wins},
		{"verdict", c.verdict.String()},
		{"best_value_min", min(f.best.top, f.best.bottom)}, {"best_value_q1", min(f.best.upper, f.best.lower)},
		{"best_value_median", f.best.median},
		{"best_value_q3", max(f.best.upper, f.best.lower)}, {"best_value_max", max(f.best.top, f.best.bottom)},
		{"error_q1", f.distance.upper}, {"error_median", f.distance.median}, {"error_q3", f.distance.lower},
		{"mean_steps", f.mean.steps}, {"mean_evaluations", f.mean.evaluations}, {"mean_images", f.mean.images},
		{"mean_seconds", f.mean.seconds}, {"validation_accuracy", f.mean.accuracy},
		{"missing", float64(c.Missing)}, {"failed", float64(c.Failed)},
		{"population", float64(c.Population)}, {"max_steps", known(c.MaxSteps)},
		{"max_evaluations", known(c.MaxEvaluations)},
		{"tolerance", c.Tolerance}, {"budget", r.budgetOf(c.Cell)},
		{"direction", direction}, {"precision", c.Precision},
		{"revision", c.Revision}, {"cell_id", c.CellID},
		{"algorithm_params", json.RawMessage(c.AlgorithmParams)}, {"problem_params", json.RawMessage(c.ProblemParams)},
		{"ended_early", float64(f.faults.early)}, {"no_value", float64(f.faults.valueless)},
		{"infeasible", float64(f.faults.infeasible)}, {"least_violation", f.faults.leastViolation},
		{"failed_points", float64(f.faults.failedPoints)}, {"clipped_points", float64(f.faults.clipped)},
		{"repeats", f.noise.repeats}, {"standard_error", f.noise.standardError},
		{"diagnostics", strings.Join(f.faults.diagnostics, " ")},
		{"validation_loss", f.mean.validationLoss},
		{"evaluation_counts", c.Counts()},
		{"best_value_mean", f.best.Mean}, {"best_value_std", f.best.Deviation}, {"ecdf_area", c.area},
	}...)
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func (r *Report) writeCSV(w io.Writer) error {
	const share = 256 // cells that one core formats at a time
	cells := r.cells()
	texts := make([]bytes.Buffer, 4*runtime.GOMAXPROCS(0))
	for round := range slices.Chunk(cells, share*len(texts)) {
		size := (len(round) + len(texts) - 1) / len(texts)
		shares := slices.Collect(slices.Chunk(round, size))
		inParallel(len(shares), func(n int) { r.formatCSV(&texts[n], shares[n], shares[n][0] == cells[0]) })
		for n := range shares {
			if _, err := texts[n].WriteTo(w); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Report) formatCSV(text *bytes.Buffer, cells []*cell, withHeader bool) {
	out := csv.NewWriter(text) // a buffer cannot fail
	defer out.Flush()
	var fields record
	var line []string
	write := func(textOf func(field) string) {
		line = line[:0]
		for _, f := range fields {
			line = append(line, textOf(f))
		}
		_ = out.Write(line)
	}
	b := bootstrap{resampler: &r.resampler}
	for i, c := range cells {
		fields = r.cellRecord(c, &b, fields)
		if i == 0 && withHeader {
			write(func(f field) string { return f.name })
		}
		write(field.csv)
	}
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
