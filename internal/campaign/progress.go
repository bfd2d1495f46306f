package campaign

import (
	"math"
	"time"

	"msnsweep/internal/runner"
)

// RunProgress is how far a run in flight has come.
type RunProgress struct {
	CellID    string `json:"cell_id"`
	Algorithm string `json:"algorithm_label"`
	Problem   string `json:"problem_label"`
	Seed      int64  `json:"seed"`
	// MaxSteps and MaxEvaluations are what it spends if it goes on to its cap.
	Step           int64 `json:"step"`
	MaxSteps       int64 `json:"max_steps"`
	Evaluations    int64 `json:"evaluations"`
	MaxEvaluations int64 `json:"max_evaluations"`
	// Best is nil until there is a finite value of a feasible design. Violation is the least so far, or nil after that.
	Best      *float64 `json:"best_value"`
	Violation *float64 `json:"violation,omitempty"`
	// SecondsLeft is the time to its cap, or nil while that is unknown.
	SecondsLeft *float64 `json:"seconds_left"`
	// Host, Job and Updated are those of the heartbeat that told of it.
	Host    string    `json:"host,omitempty"`
	Job     string    `json:"job,omitempty"`
	Updated time.Time `json:"updated,omitzero"`
}

// ProgressOf is an activity in the form that heartbeats keep.
func ProgressOf(a runner.Activity) RunProgress {
	p := RunProgress{
		CellID: a.Run.Cell.ID, Algorithm: a.Run.AlgorithmLabel(), Problem: a.Run.Problem.Label, Seed: a.Run.Seed,
		Step: a.Step, MaxSteps: a.MaxSteps, Evaluations: a.Evaluations, MaxEvaluations: a.MaxEvaluations,
		Best: finite(a.Best), SecondsLeft: finite(a.SecondsLeft),
	}
	if a.Violation > 0 {
		p.Violation = finite(a.Violation)
	}
	return p
}

// finite is nil for the numbers that JSON lacks.
func finite(x float64) *float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return &x
}

// A Place changes whenever a run has done something.
type Place struct {
	cellID                  string
	seed, step, evaluations int64
}

// Place is where the run stands.
func (p RunProgress) Place() Place { return Place{p.CellID, p.Seed, p.Step, p.Evaluations} }

// progress returns the runs in flight, with the time that is left by now.
func (h *heartbeat) progress() (runs []RunProgress) {
	age := max(0, time.Since(h.Written).Seconds())
	for _, run := range h.Active {
		run.Host, run.Job, run.Updated = h.Host, h.Job, h.Written
		if run.SecondsLeft != nil {
			run.SecondsLeft = new(max(0, *run.SecondsLeft-age))
		}
		runs = append(runs, run)
	}
	return runs
}
