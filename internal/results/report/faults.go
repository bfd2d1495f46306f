package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/study"
	"msnsweep/internal/results/table"
	"msnsweep/internal/words"
)

// maxDiagnostics is the most runs whose diagnostics a report quotes.
const maxDiagnostics = 6

// faults count what went wrong in a cell's finished runs.
type faults struct {
	// early, valueless and infeasible count runs. Those without a best value are either of the last two.
	early, valueless, infeasible int
	failedPoints, clipped        int
	// violations are those of the runs without a best value, in ascending order.
	violations []float64
	// leastViolation is among the infeasible runs, or NaN, and medianViolation among all.
	leastViolation, medianViolation float64
	// diagnostics quotes the first run with each kind of fault.
	diagnostics []string
}

// noise holds the medians over a cell's runs that were scored on fresh evaluations, or NaN if none was.
type noise struct{ repeats, standardError float64 }

func (n noise) words() string {
	if math.IsNaN(n.standardError) {
		return ""
	}
	return figure(n.standardError, 2)
}

func (c *cell) describeRemarks() (f faults, _ noise) {
	f.leastViolation = math.NaN()
	var repeats, standardErrors []float64
	quoted := map[[3]bool]bool{}
	for i := range c.Runs {
		run := &c.Runs[i]
		remarks := c.RemarksOn(run)
		f.count(c.Cell, run, remarks)
		kind := [...]bool{run.Early, math.IsNaN(run.Best), remarks.FailedPoints > 0}
		if remarks.Note != "" && !quoted[kind] {
			quoted[kind] = true
			f.diagnostics = append(f.diagnostics, fmt.Sprintf("seed %d: %s", run.Seed, study.Excerpt(remarks.Note)))
		}
		if remarks.Repeats > 0 && !math.IsNaN(run.Best) {
			repeats = append(repeats, float64(remarks.Repeats))
			standardErrors = append(standardErrors, remarks.StandardError)
		}
	}
	slices.Sort(f.violations)
	if len(f.violations) > 0 {
		f.medianViolation = median(append(make([]float64, len(c.Runs)-len(f.violations)), f.violations...))
	}
	return f, noise{median(repeats), median(standardErrors)}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return stats.Quantile(values, 0.5)
}

func (f *faults) count(c *study.Cell, run *study.Run, remarks study.Remarks) {
	f.failedPoints += int(remarks.FailedPoints)
	f.clipped += int(remarks.Clipped)
	if run.Early {
		f.early++
	}
	if run.Solved || !math.IsNaN(run.Best) {
		return
	}
	f.violations = append(f.violations, c.Violation(run))
	if remarks.Violation == 0 {
		f.valueless++
		return
	}
	f.infeasible++
	if math.IsNaN(f.leastViolation) || remarks.Violation < f.leastViolation {
		f.leastViolation = remarks.Violation
	}
}

func (c *cell) hasFaults() bool {
	var f faults
	for i := range c.Runs {
		f.count(c.Cell, &c.Runs[i], c.RemarksOn(&c.Runs[i]))
	}
	return f.early+f.valueless+f.infeasible+f.failedPoints+f.clipped > 0
}

// faultTable lists the cells that have any.
func (r *Report) faultTable() table.Table {
	var problems []*problem
	for _, p := range r.problems {
		cells := slices.DeleteFunc(slices.Clone(p.cells), func(c *cell) bool { return !c.hasFaults() })
		if len(cells) > 0 {
			problems = append(problems, &problem{label: p.label, cells: cells})
		}
	}
	return list(table.Table{
		Name: "faults", Title: "Faults",
		Header: []string{
			"Runs", "Ended early", "No value", "Not feasible", "Least violation", "Failed points", "Clipped points",
		},
		Caption: "Points are summed over the runs. The notes say how each fault counts.",
	}, problems, labelOf, func(c *cell) []string {
		f, least := &c.figures().faults, ""
		if f.infeasible > 0 {
			least = figure(f.leastViolation, 3)
		}
		count := func(n int) string { return whole(int64(n)) }
		return []string{
			strconv.Itoa(len(c.Runs)), count(f.early), count(f.valueless), count(f.infeasible), least,
			count(f.failedPoints), count(f.clipped),
		}
	})
}

// faultNotes count each kind of fault, and quote the diagnostics of the first cells.
func (r *Report) faultNotes() []string {
	cells := slices.DeleteFunc(r.cells(), func(c *cell) bool { return !c.hasFaults() })
	noValue := "no evaluation gave a finite number"
	if r.options.Budget != nil {
		noValue = "no evaluation within the budget gave a finite number"
	}
	notes := withoutEmpty(
		tally(cells, "run", "Ended early: %s. The optimizer stopped"+r.ifTargeted(", unsolved,")+
			" before its budget was spent; "+
			"such a run is charged all of it.", func(f *faults) int { return f.early }),
		r.about("On %s, some runs have no best value, and rank last: "+noValue+".",
			func(c *cell) bool { return c.hasFaults() && c.figures().faults.valueless > 0 }),
		tally(cells, "run", "No feasible design: %s. These rank after the feasible runs, by their least violation.",
			func(f *faults) int { return f.infeasible }),
		tally(cells, "point", "Crashed or timed out whenever tried: %s. These rank last in their runs.",
			func(f *faults) int { return f.failedPoints }),
		tally(cells, "point", "Clipped: %s. The optimizer gave these outside the bounds, "+
			"and they were evaluated at the nearest point inside.", func(f *faults) int { return f.clipped }))
	var quotes []string
	for _, c := range cells {
		for _, diagnostic := range c.figures().faults.diagnostics {
			quotes = append(quotes, "From "+c.name()+", "+diagnostic)
		}
	}
	if len(quotes) > maxDiagnostics {
		quotes = append(quotes[:maxDiagnostics], "The column diagnostics of runs/*.parquet has this for every run.")
	}
	return append(notes, quotes...)
}

// tally fills a note's %s with a total and the cells that make it up. Without any there is no note.
func tally(cells []*cell, thing, note string, of func(*faults) int) string {
	total := 0
	var where []string
	for _, c := range cells {
		if n := of(&c.figures().faults); n > 0 {
			total += n
			where = append(where, fmt.Sprintf("%d of %s", n, c.name()))
		}
	}
	if total == 0 {
		return ""
	}
	return fmt.Sprintf(note, words.Count(total, thing)+" ("+some(where, "; ")+")")
}

func (r *Report) noiseNote() string {
	note := "On %s, values are noisy. A run's value is the mean of fresh evaluations of the design that it " +
		"recommends, and only that mean can solve it. The standard error is the median of those means' own."
	if r.options.Budget != nil {
		note = "On %s, values are noisy. A run is scored at its end only, on fresh evaluations, " +
			"so one that the budget cuts has no value."
	}
	return r.about(note, (*cell).IsNoisy)
}
