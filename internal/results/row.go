// Package results stores finished runs as Parquet and reads them back.
// Statistics, tables and plots are in its sub-packages.
package results

import "strings"

// A Cell is what runs that differ only in seed have in common.
type Cell struct {
	CellID string
	// Revision is the optimizer's and the problem's revision, as "1.1", and then UnclippedMark where that applies.
	Revision                       string
	Algorithm, Problem             string
	AlgorithmLabel, ProblemLabel   string
	AlgorithmParams, ProblemParams string // JSON, defaults resolved
	Dim, Population                int64
	// MaxSteps and MaxEvaluations are 0 where there is no such cap.
	MaxSteps, MaxEvaluations int64
	// Rules names those of the three that the sweep made depend on the problem, as "population=10*dim".
	// Like the labels, it is no part of the identity.
	Rules string
	// Tolerance is NaN where the problem has a target of its own.
	Tolerance float64
	Maximize  bool
	// Precision is "fp64" without a network, "fp16" for a data set's on a GPU, and else "fp32".
	Precision string
}

// UnclippedMark ends the revision of a cell whose points are evaluated outside the box too.
const UnclippedMark = "+unclipped"

// Unclipped says that the cell is such a one.
func (c *Cell) Unclipped() bool { return strings.HasSuffix(c.Revision, UnclippedMark) }

// A Row is one finished run. NaN stands for null. Values keep the user's sign
// on a problem that is maximised.
type Row struct {
	*Cell
	Seed int64
	// Optimum is NaN where it is unknown, and Target, the value that ends the run, where there is none.
	Optimum, Target float64
	Solved          bool
	// Steps and Evaluations count the last step whole, even after a hit.
	Steps, Evaluations int64
	// ExactEvaluations counts up to the hit, or all if there was none. It is 0 where
	// the run's trace has only the ends of steps, as in release 0.1.0.
	ExactEvaluations int64
	// Images counts the training images put through a network; 0 on functions.
	Images int64
	// BestValue is NaN when no evaluation gave a finite number, or none was feasible.
	BestValue float64
	// BestX is nil on data sets. With variables it is a design: a value for each, a choice by its index.
	BestX []float64
	// Constraints are those of BestX. Violation is above 0 if no design was feasible; BestX then has the least.
	Constraints []float64
	Violation   float64
	// Repeats is how many fresh evaluations BestValue is the mean of, with that StandardError. It is 0 without noise.
	Repeats       int64
	StandardError float64
	// FailedPoints counts the designs that crashed or timed out whenever they were tried, and Clipped
	// the points that an optimizer which is a program gave outside the box.
	FailedPoints, Clipped int64
	// Note names failed designs, and keeps the stderr of a run with no finite value or an optimizer that stopped early.
	Note string

	// ValidationLoss and ValidationAccuracy are those of the best weights. A regression has no accuracy.
	ValidationLoss, ValidationAccuracy float64

	Seconds           float64
	Device, Host      string
	SlurmJob, Version string
}

// An Improvement is an evaluation that bettered a run's best value, or in a rounded trace the end of such a step.
type Improvement struct {
	Step, Evaluations int64
	BestValue         float64
	// Validation, if not nil, is how the weights that have this value do. Only some steps are validated.
	Validation *Validation
}

// A Validation is how weights do on the examples that the search does not see. NaN stands for null.
type Validation struct{ Loss, Accuracy float64 }

// Notes travel in every file's footer, so that a report from Parquet alone
// shows a sweep in its own order.
type Notes struct {
	Name string `json:"name"`
	// Cost is the cost that the sweep names, or empty.
	Cost string `json:"cost,omitempty"`
	// Algorithms and Problems are labels in the sweep's order. A huge grid gives its first ones.
	Algorithms []string `json:"algorithms"`
	Problems   []string `json:"problems"`
	// Started is when the sweep was run or planned, in Unix nanoseconds.
	Started int64 `json:"started"`
}
