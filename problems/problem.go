// Package problems says what a problem is, registers problems, and holds the paper's functions.
package problems

import (
	"context"
	"io"

	"msnsweep/internal/compute"
	"msnsweep/internal/nodes"
	"msnsweep/param"
	"msnsweep/search"
)

// MaxDim is the most coordinates that a function may have.
const MaxDim = 10_000_000

// A Problem gives points their values. It serves one run on one goroutine. One
// that holds outside resources also implements io.Closer.
type Problem interface {
	Space() search.Space
	// Optimum is the best possible value, if that is known.
	Optimum() (value float64, known bool)
	// Evaluate writes a value for each of the points, which lie one after another.
	Evaluate(ctx context.Context, points, values []float64) error
}

// Setup is what a problem is built from.
type Setup struct {
	Params param.Values
	// Seed picks the shift, the images or the instance.
	Seed uint64
	// Backend evaluates networks.
	Backend compute.Backend
	// Cores is how many cores a slow problem may keep busy.
	Cores int
	// DataDir is the user's folder of data sets, or empty for the cache folder.
	DataDir string
	// Journal is a folder of this run's own, not yet made, where a slow problem may
	// record its evaluations. The runner removes it once the run's row is stored.
	// It is empty when nothing may be written.
	Journal string
	// WorkDir is a folder of this run's own, not yet made, for the files that a user's program writes. It may be empty.
	WorkDir string
	// Nodes, if not nil, lends a user's slow program the cores of other nodes.
	Nodes *nodes.Borrower
	// Stop is closed when the job is told to stop. It may be nil.
	Stop <-chan struct{}
	// Warn, if not nil, takes a line for the user.
	Warn func(string)
}

// Traits are what is known of a problem without building it. No seed changes them.
type Traits struct {
	Dim int
	// Weights says that a point is the weights of a network. Optimizers then take their defaults for weights.
	Weights bool
	// UsesBackend says that points are scored on Setup.Backend, which may be a GPU.
	UsesBackend bool
	// Images is how many training images a Sampler draws its mini-batches from, and 0 for any other problem.
	Images int
	// Gradients says that the problem is Differentiable.
	Gradients bool
	// Validates says that it is a Validator, and Classifies that it then gives an accuracy.
	Validates, Classifies bool
	// Target, if not nil, is the value that solves the problem; the tolerance does not apply.
	Target *float64
	// Maximize says that higher values are better. Evaluate and Optimum keep the user's sign.
	Maximize bool
	// Unbounded says that it has values outside its box too. The points of users' optimizers are then not clipped.
	Unbounded bool
	// Simulator says that it is a user's program, which no GPU of ours can speed up.
	Simulator bool
	// Parallel says that one run can keep several cores busy.
	Parallel bool
	// Processes is the most that a run of a user's program may have at once.
	Processes int
	// SharesCores says that it does so with goroutines. Every run is then offered all
	// the cores, and Go's scheduler shares them out.
	SharesCores bool
	// Seconds estimates one evaluation on one core.
	Seconds float64
	// Memory estimates the bytes that a run holds, a pool of vectors aside.
	Memory int64
	// CoreMemory is what each core that evaluates adds to that.
	CoreMemory int64
	// PointMemory is what each point of a batch adds.
	PointMemory int64
	// GradientMemory is what NewGradient adds, and ReferenceGradientMemory what NewReferenceGradient does.
	GradientMemory, ReferenceGradientMemory int64
}

// A Definition makes a problem available to sweeps.
type Definition struct {
	Name, Help string
	// Revision is raised when behaviour changes, so that old results are not taken for new ones.
	Revision int
	Params   param.Specs
	// Describe refuses impossible settings before any work starts. Without it,
	// the problem is built once to ask its dimension.
	Describe func(param.Values) (Traits, error)
	// FromData, if not nil, returns the parameter values that follow from the files in
	// the user's data folder. They replace defaults, and so enter the runs' identities.
	FromData func(dataDir string) map[string]any
	// Inspect, if not nil, reads the files that the Path parameters name, which are absolute by then. A sweep
	// does so once and keeps the result, so that only its runs need the files. It is zero if none is named.
	Inspect func(param.Values) (Inspection, error)
	// CheckFiles, if not nil, makes sure that the files which runs will read are sound.
	CheckFiles func(params param.Values, dataDir string) error
	New        func(Setup) (Problem, error)
	// Program is the user's program behind it, for other nodes to start, or nil.
	Program any
}

// An Inspection is what a problem has found in its files.
type Inspection struct {
	// Identity is laid over the parameters in runs' identities: the files' digests, and the settings that they decide.
	Identity map[string]any `json:"identity"`
	// Findings are given to Describe, CheckFiles and New, among the parameters and under FindingsKey.
	Findings string `json:"findings"`
	// Summary tells the user what has been made of the files. It may be empty.
	Summary string `json:"summary,omitempty"`
}

// FindingsKey is the name of an Inspection's Findings among a problem's parameters.
const FindingsKey = "(findings)"

// Registry holds every problem that a sweep can name.
var Registry = param.Registry[*Definition]{What: "problem"}

// Register adds a problem. Call it before the command line is read.
func Register(def Definition) {
	if def.Describe == nil {
		def.Describe = def.describeByBuilding
	}
	Registry.Add(def.Name, &def)
}

func (def *Definition) describeByBuilding(params param.Values) (Traits, error) {
	problem, err := def.New(Setup{Params: params, Cores: 1})
	if err != nil {
		return Traits{}, err
	}
	traits := Traits{Dim: problem.Space().Dim()}
	if closer, ok := problem.(io.Closer); ok {
		err = closer.Close()
	}
	return traits, err
}
