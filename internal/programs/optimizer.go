package programs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"msnsweep/optimizers"
	"msnsweep/param"
	"msnsweep/problems"
	"msnsweep/search"
)

const (
	// usualMemory and usualAskSeconds are a Python program's with NumPy, for the planner.
	usualMemory     = 128 << 20
	usualAskSeconds = 1e-4
	maxPointsLine   = 256 << 20
)

// Optimizer defines the optimizer that a table with a command describes. It also
// returns the table's free keys: the program's own parameters, of which a list is an axis.
func Optimizer(name string, table map[string]any, files *Files) (*optimizers.Definition, map[string]any, error) {
	c, err := readCommand(table, files, defaultTimeout)
	if err != nil {
		return nil, nil, err
	}
	specs, free := c.specs(), withoutCommandKeys(table)
	for _, key := range slices.Sorted(maps.Keys(free)) {
		specs = append(specs, freeSpec(key))
	}
	return &optimizers.Definition{
		Name: name, Help: "the program " + c.identity, Revision: 1,
		Params:   specs,
		Describe: describeOptimizer,
		New:      func(setup optimizers.Setup) (optimizers.Optimizer, error) { return newProposer(c, setup) },
	}, free, nil
}

func withoutCommandKeys(table map[string]any) map[string]any {
	rest := maps.Clone(table)
	maps.DeleteFunc(rest, func(key string, _ any) bool { return slices.Contains(commandKeys, key) })
	return rest
}

// freeSpec declares a parameter that only the program understands. It has no default,
// so labels always show it.
func freeSpec(name string) param.Spec {
	const allowed = "a finite number, a string, true or false"
	return param.Spec{Name: name, Help: "passed to the program", Allowed: allowed, Parse: func(value any) (any, error) {
		switch v := value.(type) {
		case bool, string:
			return v, nil
		case int64:
			return int(v), nil
		}
		x, ok := finite(value)
		if !ok {
			return nil, refuse(name, value, allowed)
		}
		if x == math.Trunc(x) && math.Abs(x) <= 1<<53 {
			return int(x), nil // 1 and 1.0 are one identity
		}
		return x, nil
	}}
}

// describeOptimizer never says IgnoresBudget: the briefing holds the budget, and only a replay shows what came of it.
func describeOptimizer(shape optimizers.Shape) (optimizers.Traits, error) {
	if shape.Dim > problems.MaxDim {
		return optimizers.Traits{}, fmt.Errorf("a program can search at most %d coordinates, not %d",
			problems.MaxDim, shape.Dim)
	}
	perPoint := usualAskSeconds * (1 + float64(shape.Dim)/100)
	return optimizers.Traits{
		MinStepEvaluations: shape.Population, // its points are cut into such steps
		Memory:             usualMemory, StepSeconds: perPoint * float64(shape.Population),
	}, nil
}

// A briefing is the first line that an optimizer reads.
type briefing struct {
	Seed           uint64         `json:"seed"`
	Dim            int            `json:"dim"`
	Bounds         [][2]float64   `json:"bounds"`
	Start          [][2]float64   `json:"start,omitempty"`
	Population     int            `json:"population"`
	MaxSteps       int            `json:"max_steps"`
	MaxEvaluations int            `json:"max_evaluations"`
	Params         map[string]any `json:"params"`
}

func brief(setup optimizers.Setup) ([]byte, error) {
	b := briefing{Seed: setup.Seed, Dim: setup.Space.Dim(), Bounds: pairs(setup.Space.Box),
		Population: setup.Population, MaxSteps: setup.MaxSteps, MaxEvaluations: setup.MaxEvaluations,
		Params: withoutCommandKeys(setup.Params)}
	if setup.Weights {
		b.Start = pairs(setup.Space.Start)
	}
	line, err := json.Marshal(b)
	return append(line, '\n'), err
}

// pairs gives the limits as JSON can hold them: finite.
func pairs(box search.Box) [][2]float64 {
	limits := make([][2]float64, box.Dim())
	for i := range limits {
		limits[i] = [2]float64{max(box.Lower[i], -math.MaxFloat64), min(box.Upper[i], math.MaxFloat64)}
	}
	return limits
}

// A proposer is the optimizer of one run on a program. Batches follow the program's
// lines and the steps' ends, never the timing of the pipe, so a run can be replayed.
type proposer struct {
	// process is nil once it has been stopped.
	process         *process
	dim, population int
	// points are those of the last line, and values the answers to them so far.
	points, values []float64
	// inStep counts the points of the current step.
	inStep int
}

func newProposer(c *command, setup optimizers.Setup) (optimizers.Optimizer, error) {
	line, err := brief(setup)
	if err != nil {
		return nil, err
	}
	p, err := c.start(launch{
		seed: setup.Seed, dim: setup.Space.Dim(), workDir: setup.WorkDir, role: "optimizer", maxLine: maxPointsLine,
	})
	if err != nil {
		return nil, err
	}
	p.unsent = line
	return &proposer{process: p, dim: setup.Space.Dim(), population: setup.Population}, nil
}

func (o *proposer) Ask(ctx context.Context) (optimizers.Batch, error) {
	if len(o.points) == 0 {
		if err := o.readPoints(ctx); err != nil {
			return optimizers.Batch{}, o.end(ctx, err)
		}
	}
	waiting := o.points[len(o.values)*o.dim:]
	n := min(len(waiting)/o.dim, o.population-o.inStep)
	o.inStep = (o.inStep + n) % o.population
	return optimizers.Batch{Points: waiting[:n*o.dim], Evaluations: o.population, Continues: o.inStep > 0}, nil
}

func (o *proposer) Tell(values []float64) error {
	o.values = append(o.values, values...)
	if len(o.values)*o.dim == len(o.points) {
		o.process.unsent = appendLine(o.process.unsent, o.values)
		o.points, o.values = o.points[:0], o.values[:0]
	}
	return nil
}

// readPoints takes a line of one point, or of several with semicolons between them.
func (o *proposer) readPoints(ctx context.Context) error {
	line, err := o.process.readLine(ctx)
	if err != nil {
		return err
	}
	for point := range bytes.SplitSeq(line, []byte(";")) {
		before, numeric := len(o.points), true
		for word := range bytes.FieldsSeq(point) {
			x, ok := parseNumber(word)
			o.points = append(o.points, x)
			numeric = numeric && ok
		}
		if !numeric || len(o.points)-before != o.dim {
			return fmt.Errorf("printed %.200q, which is not a point of %d numbers with spaces between them; "+
				"send anything but points to stderr", point, o.dim)
		}
	}
	return nil
}

// end stops the program and tells whether it finished or failed.
func (o *proposer) end(ctx context.Context, cause error) error {
	p := o.process
	o.process = nil
	p.stop(cause != errEnded)
	if cause == errEnded && p.cmd.ProcessState.Success() && p.lines > 0 {
		// A program that exits cleanly on Slurm's TERM has not finished its search.
		if !sleep(ctx, 2*tick) {
			return ctx.Err()
		}
		return optimizers.ErrFinished
	}
	return p.explain(ctx, cause)
}

// Close ends the program's input, which is how it learns that the run is over.
func (o *proposer) Close() error {
	if o.process != nil {
		o.process.stop(false)
		o.process = nil
	}
	return nil
}
