package programs

import (
	"cmp"
	"errors"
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

const (
	// usualSeconds stands in for a missing cost hint when runs are packed into tasks.
	usualSeconds = 1e-3
	// maxConstraints keeps a line of outputs within maxValueLine.
	maxConstraints = 2000
)

// ObjectiveKeys are the keys that an objective has beside ProgramKeys.
var ObjectiveKeys = []string{
	"bounds", "dim", "variables", "constraints", "optimum", "target", "maximize", "noisy", "repeats",
	"seconds", "processes", "vectorized", "send_seed",
}

// An objective is a [[problem]] table with a command or a function.
type objective struct {
	program
	bounds [][2]float64
	// variables is nil where a design is a point between the bounds.
	variables   search.Variables
	constraints int
	// optimum and target are NaN where they are not given.
	optimum, target float64
	maximize, noisy bool
	repeats         int
	// hint is the user's estimate of one evaluation, or 0.
	hint      time.Duration
	processes int
	// sendSeed adds the evaluation's seed to a command's line. vectorized gives a function many designs in one call.
	sendSeed, vectorized bool
}

// Objective defines the problem that a table with a command or a function describes. It also
// returns the keys that are left to be resolved against the definition's parameters.
func Objective(name string, table map[string]any, files *Files) (*problems.Definition, map[string]any, error) {
	o, err := readObjective(table, files)
	if err != nil {
		return nil, nil, err
	}
	rest := maps.Clone(o.params.written)
	if dim, given := table["dim"]; given {
		rest["dim"] = dim
	}
	specs, err := o.specs()
	return &problems.Definition{
		Name: name, Help: "the program " + o.identity, Revision: 1,
		Params:     specs,
		Describe:   o.describe,
		CheckFiles: func(param.Values, string) error { return o.checkFiles() },
		New:        func(setup problems.Setup) (problems.Problem, error) { return o.newProblem(setup) },
		Program:    o,
	}, rest, err
}

func readObjective(table map[string]any, files *Files) (o *objective, err error) {
	keys := slices.Concat(ProgramKeys, ObjectiveKeys)
	if err := allowOnly(table, keys); err != nil {
		return nil, err
	}
	o = &objective{}
	if o.hint, err = duration(table, "seconds"); err != nil {
		return nil, err
	}
	if o.program, err = readProgram(table, files, max(defaultTimeout, 20*o.hint)); err != nil {
		return nil, err
	}
	if o.params, err = readParams(table, append(keys, "code", "tolerance")); err != nil {
		return nil, err
	}
	if err := o.readSpace(table); err != nil {
		return nil, err
	}
	if err := o.readGoal(table); err != nil {
		return nil, err
	}
	return o, o.readSwitches(table)
}

func (o *objective) readSpace(table map[string]any) (err error) {
	key := "bounds"
	switch {
	case table["variables"] == nil:
		o.bounds, err = readBounds(table["bounds"])
		o.variables = unnamedVariables(o.bounds)
	case table["bounds"] != nil || table["dim"] != nil:
		return &KeyError{"variables", errors.New("variables take the place of bounds and dim; drop those")}
	default:
		key = "variables"
		o.variables, err = readVariables(table[key], !o.isFunction())
	}
	if err == nil && o.variables != nil && o.variables.Space().Dim() == 0 {
		return &KeyError{key, fmt.Errorf("all its %s are fixed, so there is nothing to search", key)}
	}
	return err
}

func (o *objective) readGoal(table map[string]any) (err error) {
	if o.maximize, err = optional[bool](table, param.Bool("maximize", false, "")); err != nil {
		return err
	}
	if o.constraints, err = optional[int](table, param.Int("constraints", 0, 0, maxConstraints, "")); err != nil {
		return err
	}
	if o.optimum, err = optionalNumber(table, "optimum"); err != nil {
		return err
	}
	if o.target, err = optionalNumber(table, "target"); err != nil {
		return err
	}
	if o.maximize && o.target > o.optimum || !o.maximize && o.target < o.optimum {
		return &KeyError{"target", fmt.Errorf("target is %v, which is better than the optimum, %v, with maximize = %v",
			o.target, o.optimum, o.maximize)}
	}
	return nil
}

func (o *objective) readSwitches(table map[string]any) (err error) {
	if o.noisy, err = optional[bool](table, param.Bool("noisy", false, "")); err != nil {
		return err
	}
	if o.repeats, err = optional[int](table, param.Int("repeats", 0, 2, 1_000_000, "")); err != nil {
		return err
	}
	if o.processes, err = optional[int](table, param.Int("processes", 4096, 1, 4096, "")); err != nil {
		return err
	}
	if o.sendSeed, err = optional[bool](table, param.Bool("send_seed", false, "")); err != nil {
		return err
	}
	if o.vectorized, err = optional[bool](table, param.Bool("vectorized", false, "")); err != nil {
		return err
	}
	switch {
	case o.sendSeed && o.isFunction():
		return &KeyError{"send_seed", errors.New("send_seed is for a command; a function can take an argument seed")}
	case o.vectorized && !o.isFunction():
		return &KeyError{"vectorized", errors.New("vectorized is for a function; a command reads one design a line")}
	}
	return nil
}

// specs leave out what is not set, so that a new key changes no stored identity.
func (o *objective) specs() (param.Specs, error) {
	specs := append(o.program.specs(), fixed("maximize", o.maximize, "higher values are better"))
	add := func(isSet bool, name string, value any, help string) {
		if isSet {
			specs = append(specs, fixed(name, value, help))
		}
	}
	variables, err := o.variables.MarshalJSON()
	add(o.bounds != nil, "bounds", fmt.Sprint(o.bounds), "each coordinate's limits")
	add(o.variables != nil, "variables", string(variables), "the variables of a design")
	add(o.constraints > 0, "constraints", o.constraints, "how many constraints follow the value")
	add(!math.IsNaN(o.optimum), "optimum", o.optimum, "the best possible value")
	add(!math.IsNaN(o.target), "target", o.target, "the value that solves a run")
	add(o.noisy, "noisy", true, "values vary from one evaluation to the next")
	add(o.repeats > 0, "repeats", o.repeats, "fresh evaluations that score a noisy result")
	add(o.sendSeed, "send_seed", true, "a line ends with the evaluation's seed")
	add(o.vectorized, "vectorized", true, "one call scores many designs")
	if dim, mostDim := len(o.bounds), len(o.bounds); dim > 0 {
		if dim == 1 {
			mostDim = problems.MaxDim
		}
		specs = append(specs,
			param.Int("dim", dim, dim, mostDim, "number of coordinates; a single pair of bounds serves them all"))
	}
	return specs, err
}

// width is how many values a design has.
func (o *objective) width(params param.Values) int {
	if o.variables != nil {
		return len(o.variables)
	}
	return params.Int("dim")
}

func (o *objective) describe(params param.Values) (problems.Traits, error) {
	width := o.width(params)
	passing := o.passingCost()
	traits := problems.Traits{
		Dim: width, Maximize: o.maximize, Simulator: true, Processes: o.processes,
		// Without a hint it may be slow; further processes are started only if it proves so.
		Parallel: o.processes > 1 && (o.hint == 0 || o.hint >= slowEvaluation),
		Seconds:  max(cmp.Or(o.hint.Seconds(), usualSeconds), passing.seconds*float64(width)),
		Memory:   usualMemory + 16*8*int64(width), // the box, and the designs that a run keeps
		// Every process holds the design in hand.
		CoreMemory: passing.bytes * int64(width),
	}
	if o.vectorized {
		traits.PointMemory = traits.CoreMemory
	}
	if o.variables != nil {
		traits.Dim = o.variables.Space().Dim()
	}
	if !math.IsNaN(o.target) {
		traits.Target = &o.target
	}
	return traits, nil
}

func (o *objective) newProblem(setup problems.Setup) (problems.Problem, error) {
	spec := design.Spec{
		Space: o.space(o.width(setup.Params)), Variables: o.variables, Constraints: o.constraints,
		Optimum: o.optimum, Maximize: o.maximize, Noisy: o.noisy, Repeats: o.repeats,
	}
	spec.Space.Constraints, spec.Space.Noisy = o.constraints, o.noisy
	simulator, err := newSimulator(o, spec, setup)
	if err != nil {
		return nil, err
	}
	return design.New(spec, simulator, setup.Seed), nil
}

func (o *objective) space(width int) search.Space {
	if o.variables != nil {
		return o.variables.Space()
	}
	lower, upper := make([]float64, width), make([]float64, width)
	for i := range width {
		pair := o.bounds[i%len(o.bounds)]
		lower[i], upper[i] = pair[0], pair[1]
	}
	return search.NewSpace(lower, upper)
}

// launch is how the processes of a run are started.
func (o *objective) launch(setup problems.Setup) launch {
	return launch{
		seed: setup.Seed, dim: o.width(setup.Params), params: o.params.encode(setup.Params),
		workDir: setup.WorkDir, role: "objective", maxLine: maxValueLine,
	}
}
