// Package resultstest makes output folders with made-up runs, for tests.
package resultstest

import (
	"crypto/sha256"
	"fmt"
	"math"
	"testing"

	"msnsweep/internal/results"
)

// Cap is the steps that the cells' runs may take.
const Cap = 5000

// Cell returns a cell under the paper's protocol, after some changes. Its id follows its settings.
func Cell(algorithm, problem string, changes ...func(*results.Cell)) *results.Cell {
	c := &results.Cell{
		Revision: "1.1", Algorithm: algorithm, Problem: problem, AlgorithmLabel: algorithm, ProblemLabel: problem,
		AlgorithmParams: "{}", ProblemParams: `{"dim":2,"shift":false}`, Precision: "fp64",
		Dim: 2, Population: 50, MaxSteps: Cap, Tolerance: 0.06,
	}
	for _, change := range changes {
		change(c)
	}
	unlabelled := *c
	unlabelled.AlgorithmLabel = ""
	unlabelled.ProblemLabel = ""
	c.CellID = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, unlabelled)))
	return c
}

// Run returns a run on a problem whose optimum is 0. It takes pairs of a step and the best
// value from then on, and ends at the last pair if that is within the tolerance, else at the cap.
func Run(cell *results.Cell, seed int64, pairs ...float64) results.Result {
	r := results.Result{Row: results.Row{
		Cell: cell, Seed: seed, Target: cell.Tolerance, Steps: cell.MaxSteps, BestValue: math.NaN(),
		ValidationLoss: math.NaN(), ValidationAccuracy: math.NaN(),
		Device: "cpu", Host: "node1", Version: "0.1.0",
	}}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		step := int64(pairs[0])
		r.Trace = append(r.Trace, results.Improvement{
			Step: step, Evaluations: step * cell.Population, BestValue: pairs[1],
		})
		r.BestValue = pairs[1]
		r.Solved = math.Abs(pairs[1]) <= cell.Tolerance
		if r.Solved {
			r.Steps = step
		}
	}
	r.Evaluations = r.Steps * cell.Population
	r.ExactEvaluations = r.Evaluations
	r.Seconds = float64(r.Steps) / 1000
	return r
}

// Runs returns a run for each seed from 0, solved at the given step. A negative number
// stands for an unsolved run that ends at that distance from the optimum.
func Runs(cell *results.Cell, steps ...float64) []results.Result {
	runs := make([]results.Result, len(steps))
	for seed, step := range steps {
		if step < 0 {
			runs[seed] = Run(cell, int64(seed), 1, 1000, 10, -step)
		} else {
			runs[seed] = Run(cell, int64(seed), 1, 1000, step, 0)
		}
	}
	return runs
}

// Folder stores each list of runs as a file of a new folder, in that order.
func Folder(t testing.TB, notes results.Notes, files ...[]results.Result) string {
	t.Helper()
	folder := results.Folder{Dir: t.TempDir()}
	for i, runs := range files {
		if err := folder.Write(fmt.Sprintf("%04d", i), notes, runs); err != nil {
			t.Fatal(err)
		}
	}
	return folder.Dir
}
