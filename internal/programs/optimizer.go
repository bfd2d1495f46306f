package programs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"msnsweep/optimizers"
	"msnsweep/search"
)

const (
	// usualMemory and usualAskSeconds are a Python program's with NumPy, for the planner.
	usualMemory     = 128 << 20
	usualAskSeconds = 1e-4
	maxPointsLine   = 256 << 20
)

// Optimizer defines the optimizer that a table with a command or a function describes.
// It also returns the values of the program's own parameters, of which a list is an axis.
func Optimizer(name string, table map[string]any, files *Files) (*optimizers.Definition, map[string]any, error) {
	if err := allowOnly(table, ProgramKeys); err != nil {
		return nil, nil, err
	}
	p, err := readProgram(table, files, defaultTimeout)
	if err != nil {
		return nil, nil, err
	}
	ourKeys := append(p.specs().Names(), "code", "workdir", "population", "max_steps", "max_evaluations")
	if p.params, err = readParams(table, ourKeys); err != nil {
		return nil, nil, err
	}
	p.params.wholeAsInt = !p.isFunction() // as stored identities have them
	return &optimizers.Definition{
		Name: name, Help: "the program " + p.identity, Revision: 1,
		Params:   p.specs(),
		Describe: p.describeOptimizer,
		New:      func(setup optimizers.Setup) (optimizers.Optimizer, error) { return newProposer(&p, setup) },
	}, maps.Clone(p.params.written), nil
}

// describeOptimizer never says IgnoresBudget: the briefing holds the budget, and only a replay shows what came of it.
func (p *program) describeOptimizer(shape optimizers.Shape) (optimizers.Traits, error) {
	// mostPrinted is how many numbers of full length fit on a line.
	const mostPrinted = maxPointsLine / 25
	if !p.isFunction() && shape.Dim > mostPrinted {
		return optimizers.Traits{}, fmt.Errorf("a command can search at most %d coordinates, not %d; use a function",
			mostPrinted, shape.Dim)
	}
	passing := p.passingCost()
	numbers := int64(shape.Dim) * int64(shape.Population) // as if it sent a step's points at once
	return optimizers.Traits{
		MinStepEvaluations: shape.Population, // its points are cut into such steps
		Memory:             usualMemory + passing.bytes*numbers,
		StepSeconds:        usualAskSeconds*float64(shape.Population) + passing.seconds*float64(numbers),
	}, nil
}

// A dialogue is the way in which we talk to an optimizer's process.
type dialogue interface {
	// readPoints appends the points that it asks for next, at least one.
	readPoints(ctx context.Context, points []float64) ([]float64, error)
	// answer queues the values of all those points.
	answer(values []float64) error
	// stop ends the process, as process.stop does.
	stop(busy bool)
}

// A proposer is the optimizer of one run on a program. Batches follow the program's
// requests and the steps' ends, never the timing of the pipe, so a run can be replayed.
type proposer struct {
	dialogue   dialogue
	process    *process
	replay     *replayCheck
	stopped    bool
	box        search.Box
	population int
	// points are those of the last request, and values the answers to them so far.
	points, values []float64
	// inStep counts the points of the current step, and asked says that there has been any.
	inStep  int
	asked   bool
	clipped int64
}

func newProposer(p *program, setup optimizers.Setup) (optimizers.Optimizer, error) {
	l := launch{
		seed: setup.Seed, dim: setup.Space.Dim(), params: p.params.encode(setup.Params),
		workDir: setup.WorkDir, role: "optimizer", maxLine: maxPointsLine,
	}
	replay, err := newReplayCheck(setup)
	if err != nil {
		return nil, err
	}
	o := &proposer{replay: replay, box: setup.Space.Box, population: setup.Population}
	open := p.openTextDialogue
	if p.isFunction() {
		open = p.openFunctionDialogue
	}
	if o.dialogue, o.process, err = open(l, setup); err != nil {
		return nil, err
	}
	return o, nil
}

func (o *proposer) Ask(ctx context.Context) (optimizers.Batch, error) {
	if len(o.points) == 0 {
		var err error
		if o.points, err = o.dialogue.readPoints(ctx, o.points); err == nil {
			err = o.process.folder.check()
		}
		if err == nil {
			err = o.replay.asked(o.points)
		}
		if err != nil {
			return optimizers.Batch{}, o.end(ctx, err)
		}
		o.asked = true
	}
	dim := o.box.Dim()
	waiting := o.points[len(o.values)*dim:]
	n := min(len(waiting)/dim, o.population-o.inStep)
	o.inStep = (o.inStep + n) % o.population
	for point := range slices.Chunk(waiting[:n*dim], dim) {
		if !o.holds(point) {
			o.clipped++
		}
	}
	return optimizers.Batch{Points: waiting[:n*dim], Evaluations: o.population, Continues: o.inStep > 0}, nil
}

// holds says that a point is in the box, which one with a NaN is not.
func (o *proposer) holds(point []float64) bool {
	lower, upper := o.box.Lower[:len(point)], o.box.Upper[:len(point)]
	for i, x := range point {
		if inside := lower[i] <= x && x <= upper[i]; !inside {
			return false
		}
	}
	return true
}

func (o *proposer) Tell(values []float64) error {
	o.values = append(o.values, values...)
	if len(o.values)*o.box.Dim() < len(o.points) {
		return nil
	}
	o.replay.told(o.values)
	err := o.dialogue.answer(o.values)
	o.points, o.values = o.points[:0], o.values[:0]
	return err
}

// Clipped counts the points that lay outside the box.
func (o *proposer) Clipped() int64 { return o.clipped }

// Stderr is the end of what the program wrote there.
func (o *proposer) Stderr() string { return o.process.stderr.String() }

// end stops the program and tells whether it finished or failed.
func (o *proposer) end(ctx context.Context, cause error) error {
	p := o.process
	o.stopped = true
	o.dialogue.stop(cause != errEnded)
	// A program that exits on Slurm's TERM has neither failed nor finished its search.
	if !sleep(ctx, 2*tick) {
		return ctx.Err()
	}
	if cause != errEnded || !p.cmd.ProcessState.Success() {
		return p.explain(ctx, cause)
	}
	if !o.asked {
		return p.explain(ctx, errors.New("ended without asking for the value of any point"))
	}
	return optimizers.ErrFinished
}

// Close ends the program's input, which is how it learns that the run is over.
func (o *proposer) Close() error {
	o.replay.close()
	if !o.stopped {
		o.stopped = true
		o.dialogue.stop(false)
	}
	return nil
}
