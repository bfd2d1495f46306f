// Package export writes a study's traces for other analysis tools: cocopp and IOHanalyzer.
package export

import (
	"math"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/results/study"
)

// noValue stands for the badness of a run that has no finite or no feasible value. Both tools
// need a number, and would otherwise leave the run out of their success rates and running times.
const noValue = 1e99

func badness(cell *study.Cell, run *study.Run, value float64) float64 {
	if math.IsNaN(value) {
		return noValue
	}
	return cell.Badness(run, value)
}

// histories returns each run's improvements. Each list ends with the last evaluation
// that the run is charged, which is its hit if it had one, at a value of NaN if it never had one.
func histories(s *study.Study) (map[*study.Run][]results.Improvement, error) {
	all := map[*study.Run][]results.Improvement{}
	err := s.Traces(func(_ *study.Cell, run *study.Run, trace []results.Improvement) {
		trace = slices.DeleteFunc(slices.Clone(trace), func(at results.Improvement) bool {
			return math.IsNaN(at.BestValue) || float64(at.Evaluations) > run.Evaluations
		})
		last := results.Improvement{BestValue: math.NaN()}
		if len(trace) > 0 {
			last = trace[len(trace)-1]
		}
		if end := int64(run.Evaluations); last.Evaluations < end {
			last.Step, last.Evaluations = int64(run.Steps), end
			trace = append(trace, last)
		}
		all[run] = trace
	})
	return all, err
}
