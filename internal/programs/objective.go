package programs

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"msnsweep/internal/design"
	"msnsweep/param"
	"msnsweep/problems"
	"msnsweep/search"
)

// usualSeconds stands in for a missing cost hint when runs are packed into tasks.
const usualSeconds = 1e-3

var objectiveKeys = slices.Concat(commandKeys, []string{"bounds", "dim", "optimum", "maximize", "seconds", "processes"})

// An objective is a [[problem]] table with a command.
type objective struct {
	*command
	bounds [][2]float64
	// optimum is NaN where it is unknown.
	optimum  float64
	maximize bool
	// hint is the user's estimate of one evaluation, or 0.
	hint      time.Duration
	processes int
	// variables is nil where a design is a point between the bounds.
	variables   search.Variables
	constraints int
	// sendSeed adds the evaluation's seed to a command's line. vectorized gives a function many designs in one call.
	sendSeed, vectorized bool
}

func (o *objective) isFunction() bool { return false }

func (o *objective) openFunction(launch, problems.Setup) (session, error) {
	return nil, fmt.Errorf("%s is no function", o.identity)
}

// launch is how the processes of a run are started.
func (o *objective) launch(setup problems.Setup) launch {
	return launch{
		seed: setup.Seed, dim: setup.Params.Int("dim"), workDir: setup.WorkDir, role: "objective", maxLine: maxValueLine,
	}
}

// Objective defines the problem that a table with a command describes. It also
// returns the keys that are left to be resolved against the definition's parameters.
func Objective(name string, table map[string]any, files *Files) (*problems.Definition, map[string]any, error) {
	o, err := readObjective(table, files)
	if err != nil {
		return nil, nil, err
	}
	rest := map[string]any{}
	if dim, given := table["dim"]; given {
		rest["dim"] = dim
	}
	return &problems.Definition{
		Name: name, Help: "the program " + o.identity, Revision: 1,
		Params:     o.specs(),
		Describe:   o.describe,
		CheckFiles: func(param.Values, string) error { return o.verify() },
		New:        func(setup problems.Setup) (problems.Problem, error) { return o.newProblem(setup) },
	}, rest, nil
}

func readObjective(table map[string]any, files *Files) (o *objective, err error) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if !slices.Contains(objectiveKeys, key) {
			return nil, &KeyError{key, param.Unknown("key", key, objectiveKeys)}
		}
	}
	o = &objective{optimum: math.NaN()}
	if o.hint, err = duration(table, "seconds"); err != nil {
		return nil, err
	}
	if o.command, err = readCommand(table, files, max(defaultTimeout, 20*o.hint)); err != nil {
		return nil, err
	}
	if o.bounds, err = readBounds(table["bounds"]); err != nil {
		return nil, err
	}
	if value, given := table["optimum"]; given {
		optimum, ok := finite(value)
		if !ok {
			return nil, refuse("optimum", value, "a finite number")
		}
		o.optimum = optimum
	}
	if o.maximize, err = optional[bool](table, param.Bool("maximize", false, "")); err != nil {
		return nil, err
	}
	o.processes, err = optional[int](table, param.Int("processes", 4096, 1, 4096, ""))
	return o, err
}

// optional reads a key that is no axis of the grid.
func optional[T any](table map[string]any, spec param.Spec) (value T, err error) {
	parsed := spec.Default
	if given, ok := table[spec.Name]; ok {
		if parsed, err = spec.Parse(given); err != nil {
			return value, &KeyError{spec.Name, err}
		}
	}
	return parsed.(T), nil
}

func readBounds(value any) ([][2]float64, error) {
	list, _ := value.([]any)
	if len(list) == 0 || len(list) > problems.MaxDim {
		return nil, refuse("bounds", value, fmt.Sprintf("1 to %d pairs such as [[-5, 5], [0, 1]]", problems.MaxDim))
	}
	bounds := make([][2]float64, len(list))
	for i, entry := range list {
		if pair, _ := entry.([]any); len(pair) == 2 {
			lower, isNumber := finite(pair[0])
			upper, isNumberToo := finite(pair[1])
			if isNumber && isNumberToo && lower < upper && !math.IsInf(upper-lower, 0) {
				bounds[i] = [2]float64{lower, upper}
				continue
			}
		}
		return nil, &KeyError{"bounds", fmt.Errorf("entry %d of bounds is %.200s, want a pair [lower, upper] "+
			"of finite numbers with lower < upper, as in [[-5, 5], [0, 1]]", i+1, param.Format(entry))}
	}
	return bounds, nil
}

func (o *objective) specs() param.Specs {
	dim, mostDim := len(o.bounds), len(o.bounds)
	if dim == 1 {
		mostDim = problems.MaxDim
	}
	specs := append(o.command.specs(),
		fixed("bounds", fmt.Sprint(o.bounds), "each coordinate's limits"),
		fixed("maximize", o.maximize, "higher values are better"),
		param.Int("dim", dim, dim, mostDim, "number of coordinates; a single pair of bounds serves them all"))
	if !math.IsNaN(o.optimum) {
		specs = append(specs, fixed("optimum", o.optimum, "the best possible value"))
	}
	return specs
}

func (o *objective) describe(params param.Values) (problems.Traits, error) {
	return problems.Traits{
		Dim: params.Int("dim"), Maximize: o.maximize, Simulator: true,
		// Without a hint it may be slow; further processes are started only if it proves so.
		Parallel: o.processes > 1 && (o.hint == 0 || o.hint >= slowEvaluation),
		Seconds:  cmp.Or(o.hint.Seconds(), usualSeconds),
		Memory:   usualMemory,
	}, nil
}

func (o *objective) newProblem(setup problems.Setup) (problems.Problem, error) {
	spec := design.Spec{Space: o.space(setup.Params.Int("dim")), Optimum: o.optimum, Maximize: o.maximize}
	simulator, err := newSimulator(o, spec, setup)
	if err != nil {
		return nil, err
	}
	return design.New(spec, simulator, setup.Seed), nil
}

func (o *objective) space(dim int) search.Space {
	lower, upper := make([]float64, dim), make([]float64, dim)
	for i := range dim {
		pair := o.bounds[i%len(o.bounds)]
		lower[i], upper[i] = pair[0], pair[1]
	}
	return search.NewSpace(lower, upper)
}
