package report

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"

	"msnsweep/internal/results/bbob2009"
	"msnsweep/internal/results/stats"
)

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

// A jsonStream writes indented JSON piece by piece, so that no list of records has to fit in memory.
type jsonStream struct {
	*bufio.Writer
	err error
}

const jsonIndent = "  "

// An object is a record whose values may be objects, or sequences of records.
type object record

func (out *jsonStream) value(value any, margin string) {
	inner, separator := margin+jsonIndent, ""
	switch value := value.(type) {
	case object:
		fmt.Fprint(out, "{")
		for _, f := range value {
			fmt.Fprintf(out, "%s\n%s%q: ", separator, inner, f.name)
			out.value(f.value, inner)
			separator = ","
		}
		fmt.Fprintf(out, "\n%s}", margin)
	case iter.Seq[record]:
		fmt.Fprint(out, "[")
		for fields := range value {
			fmt.Fprintf(out, "%s\n%s", separator, inner)
			out.value(fields, inner)
			separator = ","
		}
		fmt.Fprintf(out, "\n%s]", margin)
	default:
		if x, isNumber := value.(float64); isNumber && !isFinite(x) {
			value = nil
		}
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent(margin, jsonIndent)
		out.err = cmp.Or(out.err, encoder.Encode(value))
		_, _ = out.Write(bytes.TrimSpace(text.Bytes())) // Flush reports it
	}
}

func (r *Report) writeJSON(w io.Writer) error {
	out := jsonStream{Writer: bufio.NewWriter(w)}
	out.value(object{
		{"sweeps", append([]string{}, r.study.Names...)}, {"cost", r.cost}, {"reference", r.reference},
		{"speedup", r.speedupMeans()}, {"cells", r.cellRecords()}, {"overall", r.overallObject()},
		{"fixed_budget", r.meanRecords()}, {"targets", r.targetRecords()}, {"best_2009", bbob2009.Credit},
		{"notes", append([]string{}, r.notes()...)},
	}, "")
	fmt.Fprintln(out)
	return cmp.Or(out.err, out.Flush())
}

func (r *Report) cellRecords() iter.Seq[record] {
	return func(yield func(record) bool) {
		b := bootstrap{resampler: &r.resampler}
		for _, c := range r.cells() {
			if !yield(r.cellRecord(c, &b, nil)) {
				return
			}
		}
	}
}

// meanRecords are the entries of the tables at a fixed budget.
func (r *Report) meanRecords() iter.Seq[record] {
	return func(yield func(record) bool) {
		for _, p := range r.problems {
			best := p.bestMeans()
			for _, c := range p.cells {
				what, moments := "best_value", c.figures().best.Moments
				if c.HasOptimum() {
					what, moments = "error", c.figures().distance.Moments
				}
				if !yield(record{
					{"algorithm_label", c.AlgorithmLabel}, {"problem_label", p.label}, {"of", what},
					{"mean", moments.Mean}, {"std", moments.Deviation}, {"best", best[c]},
					{"mark", c.valueVerdict.mark()}, {"comparisons", p.comparisons()},
				}) {
					return
				}
			}
		}
	}
}

// targetRecords are the entries of the tables of ERT by target.
func (r *Report) targetRecords() iter.Seq[record] {
	return func(yield func(record) bool) {
		for _, c := range r.cells() {
			for place, target := range r.targets() {
				if !c.hasHits() || !c.problem.knows(target) {
					break
				}
				ert, best := c.hits.ert(place), c.problem.best2009(target)
				if !yield(record{
					{"algorithm_label", c.AlgorithmLabel}, {"problem_label", c.ProblemLabel}, {"target", target},
					{"reached", c.hits.reached[place]},
					{"ert", ert.If(stats.Point)}, {"ert_lower_bound", ert.If(stats.Above)},
					{"best_2009", best}, {"ratio", ert.If(stats.Point) / best}, {"evaluation_counts", c.Counts()},
				}) {
					return
				}
			}
		}
	}
}

func (r *Report) overallObject() any {
	o := r.overall(2)
	if o == nil {
		return nil
	}
	places := make([]int, len(o.algorithms))
	for i, s := range o.algorithms {
		places[s.column] = i
	}
	var algorithms iter.Seq[record] = func(yield func(record) bool) {
		for _, place := range places {
			if !yield(r.standingRecord(o, place)) {
				return
			}
		}
	}
	return object{
		{"problems", o.problems}, {"friedman_p", o.friedman}, {"critical_difference", o.critical},
		{"algorithms", algorithms},
	}
}

func (r *Report) standingRecord(o *overall, place int) record {
	s := o.algorithms[place]
	cells := o.cellsOf(s)
	solved, runs := countSolved(cells)
	var solvedFigure any = solved
	if runs == 0 {
		solvedFigure = nil // there is no target
	}
	wins, ties, losses := countMarks(cells)
	return slices.Concat(
		record{{"algorithm_label", s.label}, {"runs", runs}, {"solved", solvedFigure}},
		r.geometricMeans(cells),
		record{
			{"average_rank", s.rank}, {"place", place + 1}, {"ecdf_area", s.area},
			{"ecdf_area_ci_low", s.areaInterval.Lo}, {"ecdf_area_ci_high", s.areaInterval.Hi},
			{"better", wins}, {"unclear", ties}, {"worse", losses},
		})
}

// geometricMeans are of one algorithm's ERTs, and of its speedups where both it and the reference solved a run.
func (r *Report) geometricMeans(cells []*cell) record {
	var erts, speedups []stats.Estimate
	var product stats.Product
	b := bootstrap{resampler: &r.resampler}
	// resampled says that every speedup so far has had its resamples.
	resampled := true
	for _, c := range cells {
		if c.byValue {
			continue
		}
		erts = append(erts, c.figures().ert)
		if c.ratio().Bound != stats.Point {
			continue
		}
		speedups = append(speedups, c.ratio())
		if _, within := b.intervals(c); math.IsNaN(within.Lo) {
			resampled = false
		} else {
			product.Times(&b.own)
		}
	}
	ert, within := stats.GeometricMean(erts), stats.NoInterval
	if resampled && len(speedups) > 0 {
		within = product.MeanInterval()
	}
	return record{
		{"ert", ert.If(stats.Point)}, {"ert_lower_bound", ert.If(stats.Above)},
		{"speedup", stats.GeometricMean(speedups).If(stats.Point)},
		{"speedup_ci_low", within.Lo}, {"speedup_ci_high", within.Hi}, {"speedup_problems", len(speedups)},
	}
}
