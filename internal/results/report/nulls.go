package report

import (
	"math"
	"slices"

	"msnsweep/internal/results/study"
)

// forgetWherePartial clears a figure in all the runs on a problem where some lack it, as when only
// some files have its column. Gaps to the optimum would otherwise be ranked against plain values.
func (r *Report) forgetWherePartial(figure func(*study.Run) *float64) {
	for _, p := range r.study.Problems {
		present, lacking := false, false
		eachRun(p, func(run *study.Run) {
			if math.IsNaN(*figure(run)) {
				lacking = true
			} else {
				present = true
			}
		})
		if !present || !lacking {
			continue
		}
		eachRun(p, func(run *study.Run) { *figure(run) = math.NaN() })
		if !slices.Contains(r.partial, p.Label) {
			r.partial = append(r.partial, p.Label)
		}
	}
}

func eachRun(p *study.Problem, visit func(*study.Run)) {
	for _, c := range p.Cells {
		for i := range c.Runs {
			visit(&c.Runs[i])
		}
	}
}

func (r *Report) partialNote() string {
	if len(r.partial) == 0 {
		return ""
	}
	return "On " + some(r.partial, "; ") + ", some rows have no optimum or no target, " +
		"so the others' are not used either."
}

// checkSeconds refuses seconds as the cost unless every run has them.
func (r *Report) checkSeconds() error {
	for _, c := range r.study.Cells() {
		if slices.ContainsFunc(c.Runs, func(run study.Run) bool { return math.IsNaN(run.Seconds) }) {
			return study.Refuse("some rows of %s on %s have no seconds; choose another cost",
				c.AlgorithmLabel, c.ProblemLabel)
		}
	}
	return nil
}

// known is a setting as a figure: NaN for 0, which stands for null.
func known(setting int64) float64 {
	if setting == 0 {
		return math.NaN()
	}
	return float64(setting)
}
