// Package export writes a study's traces for other analysis tools: cocopp and IOHanalyzer.
package export

import (
	"math"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/results/study"
)

// histories returns each run's improvements. Each list ends with the run's last
// evaluation, unless the run never had a value.
func histories(s *study.Study) (map[*study.Run][]results.Improvement, error) {
	all := map[*study.Run][]results.Improvement{}
	err := s.Traces(func(_ *study.Cell, run *study.Run, trace []results.Improvement) {
		trace = slices.DeleteFunc(slices.Clone(trace),
			func(at results.Improvement) bool { return math.IsNaN(at.BestValue) })
		if n, end := len(trace), int64(run.Evaluations); n > 0 && trace[n-1].Evaluations < end {
			trace = append(trace, results.Improvement{
				Step: int64(run.Steps), Evaluations: end, BestValue: trace[n-1].BestValue,
			})
		}
		all[run] = trace
	})
	return all, err
}
