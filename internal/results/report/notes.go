package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/study"
	"msnsweep/internal/words"
)

// enoughRuns is the number of runs under which a bootstrap interval is too narrow to trust.
const enoughRuns = 10

// intro sums up the experiment.
func (r *Report) intro() []string {
	runs := 0
	for _, c := range r.study.Cells() {
		runs += len(c.Runs)
	}
	summary := fmt.Sprintf("%s of %s on %s", words.Count(runs, "run"),
		words.Count(len(r.study.Algorithms), "algorithm"), words.Count(len(r.problems), "problem"))
	for _, setting := range []struct {
		format string
		of     func(*study.Cell) float64
	}{
		{"population %s", func(c *study.Cell) float64 { return float64(c.Population) }},
		{"at most %s steps", r.commonCap(func(c *study.Cell) int64 { return c.MaxSteps })},
		{"at most %s evaluations", r.commonCap(func(c *study.Cell) int64 { return c.MaxEvaluations })},
		{"tolerance %s", toleranceOf},
	} {
		if values := r.distinct(setting.of); values != "" && values != "0" {
			summary += "; " + fmt.Sprintf(setting.format, values)
		}
	}
	if r.options.Tolerance != nil {
		summary += ", applied to the traces"
	}
	return []string{summary + "."}
}

// commonCap gives a cap as a setting, or NaN if some cell lacks it.
func (r *Report) commonCap(of func(*study.Cell) int64) func(*study.Cell) float64 {
	if slices.ContainsFunc(r.study.Cells(), func(c *study.Cell) bool { return of(c) == 0 }) {
		return func(*study.Cell) float64 { return math.NaN() }
	}
	return func(c *study.Cell) float64 { return float64(of(c)) }
}

// toleranceOf is NaN where no run can be solved.
func toleranceOf(c *study.Cell) float64 {
	if !c.HasTarget() {
		return math.NaN()
	}
	return c.Tolerance
}

// distinct gives the value of a setting, or the range of its values.
func (r *Report) distinct(of func(*study.Cell) float64) string {
	seen := map[float64]bool{}
	for _, c := range r.study.Cells() {
		if x := of(c); !math.IsNaN(x) {
			seen[x] = true
		}
	}
	switch values := slices.Sorted(maps.Keys(seen)); len(values) {
	case 0:
		return ""
	case 1:
		return plain(values[0])
	default:
		return plain(values[0]) + " to " + plain(values[len(values)-1])
	}
}

// notes are the warnings, and what else a reader needs to weigh the figures.
func (r *Report) notes() []string {
	more := withoutEmpty(r.noiseNote(), r.olderNote(), r.study.ReplacedNote(), r.repeatedNote(), r.costNote(),
		r.budgetNote(), r.shortNote(), r.referenceNote(), r.seedsNote())
	return slices.Concat(r.Warnings(), r.publishedNotes(), more)
}

// Warnings say which runs the report lacks, and which it doubts. They are among the notes of every format but CSV.
func (r *Report) Warnings() []string {
	var warnings []string
	for _, err := range r.study.Unread {
		warnings = append(warnings, "Left out: "+study.Printable(err.Error())+".")
	}
	if r.study.Disputed > 0 {
		warnings = append(warnings,
			fmt.Sprintf("The folders disagree on %s, as different machines or releases can; "+
				"the first folder's outcome counts.", words.Count(r.study.Disputed, "run")))
	}
	warnings = slices.Concat(warnings, r.study.BudgetWarnings(), withoutEmpty(r.study.RoundedWarning()))
	missing := r.lack("Missing", func(l study.Lack) int { return l.Missing })
	failed := r.lack("Failed", func(l study.Lack) int { return l.Failed })
	if missing+failed == "" {
		missing = r.unevenNote()
	}
	return slices.Concat(warnings, withoutEmpty(missing, failed, r.partialNote(), r.beyondNote(), r.tracesNote()),
		r.faultNotes())
}

// about fills a note's %s with the problems that have such a cell. Without any there is no note.
func (r *Report) about(note string, test func(*cell) bool) string {
	labels := labelsOf(r.problemsWith(func(p *problem) bool { return slices.ContainsFunc(p.cells, test) }))
	if labels == "" {
		return ""
	}
	return fmt.Sprintf(note, labels)
}

func labelsOf(problems []*problem) string {
	var labels []string
	for _, p := range problems {
		labels = append(labels, p.label)
	}
	return some(labels, "; ")
}

// beyondNote catches a wrong optimum or a forgotten maximize, under which runs seem solved at once.
func (r *Report) beyondNote() string {
	// A mean of noisy values lies up to so many standard errors beyond the optimum by chance.
	const rounding, chance = 1e-9, 5
	return r.about("On %s, runs found values better than the optimum, so being solved means little there. "+
		"Check the problem's optimum and maximize; noise can do this too.", func(c *cell) bool {
		isBeyond := func(run study.Run) bool { return c.Badness(&run, run.Best) < 0 }
		if !c.HasOptimum() || !slices.ContainsFunc(c.Runs, isBeyond) {
			return false
		}
		f := c.figures()
		margin := max(c.Tolerance, rounding*max(1, math.Abs(c.Runs[0].Optimum)))
		if f.noise.standardError > 0 {
			margin += chance * f.noise.standardError
		}
		return -f.distance.top > margin
	})
}

// shortNote says that the title of a table at a budget promises more than the runs had.
func (r *Report) shortNote() string {
	return r.about("On %s, "+r.ifTargeted("unsolved ")+"runs ended before the budget, "+
		"and their last values stand in for those at the budget.", func(c *cell) bool {
		budget := r.budgetOf(c.Cell)
		return slices.ContainsFunc(c.Runs, func(run study.Run) bool { return !run.Solved && r.cost.Of(&run) < budget })
	})
}

func (r *Report) repeatedNote() string {
	if r.study.Repeated == 0 {
		return ""
	}
	return fmt.Sprintf("Left out: %s that another repeats at this tolerance, with at least as many runs.",
		words.Count(r.study.Repeated, "cell"))
}

func withoutEmpty(notes ...string) []string {
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

func (r *Report) lack(what string, of func(study.Lack) int) string {
	total := 0
	var where []string
	add := func(p study.Absent) {
		if of(p.Lack) > 0 {
			total += of(p.Lack)
			where = append(where, fmt.Sprintf("%d of %s on %s", of(p.Lack), p.AlgorithmLabel, p.ProblemLabel))
		}
	}
	for _, c := range r.study.Cells() {
		add(study.Absent{AlgorithmLabel: c.AlgorithmLabel, ProblemLabel: c.ProblemLabel, Lack: c.Lack})
	}
	for _, p := range r.study.Absent {
		add(p)
	}
	if total == 0 {
		return ""
	}
	return fmt.Sprintf("%s: %s (%s). The figures are of finished runs only, which may be the easier ones; "+
		"see msnsweep status.",
		what, words.Count(total, "run"), some(where, "; "))
}

// unevenNote is the sign of missing runs that Parquet alone gives.
func (r *Report) unevenNote() string {
	var fewer []string
	for _, p := range r.problems {
		most := len(slices.MaxFunc(p.cells, func(a, b *cell) int { return len(a.Runs) - len(b.Runs) }).Runs)
		for _, c := range p.cells {
			if len(c.Runs) < most {
				fewer = append(fewer, fmt.Sprintf("%s has %d of %d", c.name(), len(c.Runs), most))
			}
		}
	}
	if len(fewer) == 0 {
		return ""
	}
	return "Some cells have fewer runs than others on their problem, so runs may be missing: " + some(fewer, "; ") + "."
}

func (r *Report) olderNote() string {
	var older []string
	for _, c := range r.cells() {
		if r.hasPlan && !c.IsPlanned() {
			older = append(older, c.name())
		}
	}
	if len(older) == 0 {
		return ""
	}
	return "Not from the latest sweep: " + some(older, "; ") + "."
}

func (r *Report) costNote() string {
	switch {
	case r.cost == study.Seconds:
		return "Seconds depend on the machine and its load: they compare only where all runs had the same."
	case r.stepsCompare:
		return ""
	case r.cost == study.Steps:
		return "The algorithms differ in evaluations per step, so equal steps are not equal work; " +
			"--cost evaluations counts those."
	}
	return "Cost is in evaluations. The algorithms differ in evaluations per step, so steps would not compare."
}

// budgetNote names the problems where one algorithm's unsolved runs ended well before another's runs.
func (r *Report) budgetNote() string {
	const slack = 0.9
	var uneven []string
	for _, p := range r.problems {
		if r.cost == study.Seconds || len(p.cells) < 2 {
			continue
		}
		shortest, longest := math.Inf(1), 0.0
		for _, c := range p.cells {
			costs := c.figures().costs
			if n := len(costs.Unsolved); n > 0 {
				shortest = min(shortest, costs.Unsolved[n-1])
				longest = max(longest, costs.Unsolved[n-1])
			}
			if n := len(costs.Solved); n > 0 {
				longest = max(longest, costs.Solved[n-1])
			}
		}
		if r.options.Budget != nil {
			longest = min(longest, p.horizon)
		}
		if shortest < slack*longest {
			uneven = append(uneven, fmt.Sprintf("%s, after %s", p.label, plain(shortest)))
		}
	}
	if len(uneven) == 0 {
		return ""
	}
	return fmt.Sprintf("Some algorithms stopped%s after fewer %s than others spent (%s). "+
		"%s and the rank test favour the longer runs; --budget cuts all at one cost.",
		r.ifTargeted(", unsolved,"), r.cost, some(uneven, "; "),
		cmp.Or(r.ifTargeted("Success, best values"), "Best values"))
}

// ifTargeted returns words about solving only if some run could be solved. Without a target a run just finishes.
func (r *Report) ifTargeted(text string) string {
	if !slices.ContainsFunc(r.cells(), (*cell).HasTarget) {
		return ""
	}
	return text
}

func (r *Report) referenceNote() string {
	without := labelsOf(r.problemsWith(func(p *problem) bool { return p.reference == nil }))
	if without == "" {
		return ""
	}
	return fmt.Sprintf("The reference, %s, has no runs on %s, so there is no ratio or test there.",
		r.reference, without)
}

func (r *Report) seedsNote() string {
	fewest, untold, family := math.MaxInt, 0, 0
	for _, c := range r.cells() {
		fewest = min(fewest, len(c.Runs))
		if c.verdict == tooFew {
			untold++
			family = max(family, c.problem.comparisons())
		}
	}
	var reasons []string
	needed := enoughRuns
	if fewest == 1 {
		reasons = append(reasons, "One run gives no interval.")
	} else if fewest < enoughRuns {
		reasons = append(reasons, "Intervals from so few runs come out too narrow.")
	}
	if untold > 0 {
		needed = max(needed, stats.RunsNeeded(family))
		reasons = append(reasons, fmt.Sprintf("In %s even a clear difference could not pass the rank test.",
			words.Count(untold, "comparison")))
	}
	if len(reasons) == 0 {
		return ""
	}
	return fmt.Sprintf("Too few seeds to tell: a cell has only %s. %s Use at least %d seeds.",
		words.Count(fewest, "run"), sentences(reasons...), needed)
}
