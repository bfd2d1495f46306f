// Package optimizers holds the ask/tell optimizers, one a file. They know a
// problem only as a search.Space: never its name, its optimum or its target.
package optimizers

import (
	"context"
	"errors"

	"msnsweep/param"
	"msnsweep/search"
)

// An Optimizer proposes candidates and learns from their values. Lower is better.
// One that holds outside resources also implements io.Closer.
type Optimizer interface {
	// Ask returns the next candidates, valid until Tell.
	Ask(ctx context.Context) (Batch, error)
	// Tell takes one value for each point or slot, in order. NaN arrives as +Inf.
	Tell(values []float64) error
}

// ErrFinished from Ask ends a run before its budget: the optimizer has nothing more to try.
var ErrFinished = errors.New("the optimizer has finished")

// A Batch is one step's candidates, or a part of them. It has Points or Slots, or
// neither if it counts Evaluations. A batch that breaks these rules fails its run.
type Batch struct {
	// Points holds the candidates one after another. The runner clips them to the box
	// in place, but not on a problem that has values outside it: see Definition.AlwaysClipped.
	Points []float64
	// Slots names the candidates instead, for an optimizer that asked for a pool.
	Slots []int
	// Evaluations is what the whole step counts, which is at least its candidates. 0 means just those.
	Evaluations int
	// Continues says that the step goes on in the next batch. A step that reaches
	// the target in any of its batches ends there and still counts whole.
	Continues bool
	// Sample, where Shape.MiniBatches allows, asks for the candidates' loss on this step's
	// mini-batch of so many images. Such values guide the optimizer and never count as a result.
	Sample int
	// Keep, in a batch of one candidate with a Sample, narrows the step's mini-batch to so many examples, mostly
	// those that the candidate gets wrong. Later batches of the step get estimates from those alone.
	Keep int
}

// A Resumable optimizer can be checkpointed between steps. Any other is resumed
// by running it again from its seed.
type Resumable interface {
	// State returns pointers to all that changes during a run, the generator
	// included, as search.SaveState takes them. The runner saves the pool.
	State() []any
}

// A Recommender can name a better point than its luckiest, where values are noisy.
type Recommender interface {
	// Recommend writes the point that it holds best between two steps, such as the mean of its distribution.
	// It changes nothing, and says whether it has one.
	Recommend(point []float64) bool
}

// A ConstraintLearner models each constraint, where other optimizers only rank points by their violation.
type ConstraintLearner interface {
	// TellConstraints comes before each Tell on a problem with constraints. For each point it has
	// the objective's own value, lower being better, and then the constraints. A failed point has NaN.
	TellConstraints(outputs [][]float64)
}

// A Member is a slot of a pool and the part that it plays in the current step.
type Member struct {
	Slot int
	Role string
}

// A MemberLister shows its pool in pictures of a search, which otherwise show each batch's slots.
type MemberLister interface {
	// Members describes the whole pool after Ask, unchanged members included. It may be nil.
	Members() []Member
}

// A Pooled optimizer keeps its checkpoints small. Those of any other hold its whole pool.
type Pooled interface {
	// Survivors lists, after Tell, the slots that later steps read.
	Survivors() []int
}

// Setup is what an optimizer is built from.
type Setup struct {
	Space      search.Space
	Params     param.Values
	Seed       uint64
	Population int
	// MaxSteps and MaxEvaluations are the budget. Both are set, and agree as far as
	// Traits.StepEvaluations tells. An optimizer that says Traits.IgnoresBudget must not go by them.
	MaxSteps, MaxEvaluations int
	// Weights says that a point is the weights of a network.
	Weights bool
	// Examples is how many a data set trains on, and 0 on any other problem.
	Examples int
	// NewPool makes the pool that Traits.Pool asked for.
	NewPool func() (search.Pool, error)
	// NewGradient, where Shape.Gradients allows, gives gradients on mini-batches of that size.
	NewGradient func(batch int) (search.Gradient, error)
	// WorkDir and Journal are folders of this run's own, not yet made, for an optimizer that is a program:
	// one for the files that it writes, and one that lasts until the run is stored. Both may be empty.
	WorkDir, Journal string
}

// Shape is what is known of a run before it starts.
type Shape struct {
	Params          param.Values
	Dim, Population int
	// Weights says that a point is the weights of a network.
	Weights bool
	// MiniBatches says that the problem takes a Batch with a Sample, and Gradients that it gives gradients.
	MiniBatches, Gradients bool
	// Examples is how many a data set trains on, and 0 on any other problem.
	Examples int
	// Simulator says that the problem is a user's program.
	Simulator bool
}

// Traits tell the planner and the runner what a run will need.
type Traits struct {
	// StepEvaluations is the most evaluations that a step counts. 0 means the population.
	StepEvaluations int
	// MinStepEvaluations, if not 0, promises that every step counts from so many up to StepEvaluations.
	// Without that promise, either cap may be the first to end a run.
	MinStepEvaluations int
	// Independent says that a step's candidates are drawn side by side, so that few of them can improve in turn.
	Independent bool
	// Pool, if not nil, is the pool that the optimizer searches through.
	Pool *search.PoolRequest
	// Gradients says that the optimizer calls NewGradient, and so runs on the CPU.
	Gradients bool
	// ReferenceGradients asks that those come from the problem's slower reference, if it has one.
	ReferenceGradients bool
	// Sample is the size of the mini-batches that it works on, or 0.
	Sample int
	// CheckEvery, if not 0, says that once in so many steps it also has one point scored on all the examples.
	CheckEvery int
	// IgnoresBudget promises that nothing it does depends on Setup.MaxSteps or MaxEvaluations.
	// Under a larger budget its runs then continue, where those of others start again.
	IgnoresBudget bool
	// Memory estimates the bytes that it holds, a pool aside.
	Memory int64
	// StepSeconds estimates its own work in a step on one core, a pool's aside.
	StepSeconds float64
}

// A Definition makes an optimizer available to sweeps.
type Definition struct {
	Name, Help string
	// Revision is raised when behaviour changes, so that old results are not taken for new ones.
	Revision int
	Params   param.Specs
	// ForDesigns replaces defaults, in their canonical types, on a user's objective
	// that has variables, constraints or more than a few coordinates.
	ForDesigns param.Values
	// AlwaysClipped has its points clipped to the box even where the problem, like BBOB, has values outside it.
	AlwaysClipped bool
	// Population, if not nil, is the convention that population = "auto" stands for. The shape has no population.
	Population func(Shape) int
	// Describe refuses an impossible run before any work starts. It may be nil.
	Describe func(Shape) (Traits, error)
	New      func(Setup) (Optimizer, error)
}

// Registry holds every optimizer that a sweep can name.
var Registry = param.Registry[*Definition]{What: "algorithm"}

// Register adds an optimizer. Call it before the command line is read.
func Register(def Definition) { Registry.Add(def.Name, &def) }
