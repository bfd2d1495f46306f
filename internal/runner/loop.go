// Package runner holds the only optimization loop: counting, the stop rule and
// traces, and around it checkpoints, the worker pool and signals.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"

	"msnsweep/internal/compute"
	"msnsweep/internal/design"
	"msnsweep/internal/evaluator"
	"msnsweep/internal/results"
	"msnsweep/internal/sweep"
	"msnsweep/optimizers"
	"msnsweep/problems"
	"msnsweep/search"
)

// progress is how far a run has come.
type progress struct {
	Steps, Evaluations int64
	// Images counts those of earlier executions. The problem counts this one's.
	Images int64
	// Seconds is the time spent in steps, over all executions.
	Seconds float64
	// Ended says that the target was hit, the optimizer gave up, or the cap cut a step short.
	Ended, Solved bool
	// Rounded says that the run was begun by a release whose traces had only the ends of steps, and goes on so.
	Rounded bool
}

// A loop is the state of one run between its steps.
type loop struct {
	run     sweep.Run
	details *sweep.Details

	problem   problems.Problem
	evaluator *evaluator.Evaluator
	optimizer optimizers.Optimizer
	// design is the same problem if that is a user's simulator, and else nil.
	design *design.Problem
	// optimum and target are in the problem's sign, and NaN if there is none.
	optimum, target float64
	// maxSteps and maxEvaluations are the caps, and the largest number where there is none.
	maxSteps, maxEvaluations int64

	progress
	// beforeBatch is the number of the evaluation before the batch in hand.
	beforeBatch int64
	// gaveUp says that the optimizer ended the run.
	gaveUp      bool
	trace       []results.Improvement
	validatedAt validationMark
	// observe, if not nil, sees each batch, with the values of the part that was scored.
	observe func(batch optimizers.Batch, values []float64) error
}

// open builds the problem and the optimizer. The caller closes the loop, even after an error.
func (l *loop) open(setup problems.Setup) error {
	traits := l.run.Problem.Traits
	setup.Params, setup.Seed = l.run.Problem.Params, uint64(l.run.Seed)
	if l.run.FP16 {
		setup.Backend = compute.PooledDecoders{Backend: setup.Backend}
	}
	problem, err := l.run.Problem.Def.New(setup)
	if err != nil {
		return err
	}
	l.problem = problem
	l.design, _ = problem.(*design.Problem)
	l.evaluator = evaluator.New(problem, setup, traits.Maximize)
	if l.details.Row.Unclipped() {
		l.evaluator.Unclip()
	}
	if dim := problem.Space().Dim(); dim != traits.Dim {
		return fmt.Errorf("the problem has %d coordinates but described %d", dim, traits.Dim)
	}
	l.optimum = optimumOf(problem)
	l.target = l.run.Problem.Target(l.optimum)
	l.maxSteps, l.maxEvaluations = l.run.Budget.Limits()

	optimizerSetup := l.optimizerSetup()
	optimizerSetup.WorkDir, optimizerSetup.Journal = setup.WorkDir, setup.Journal
	optimizer, err := l.run.Algorithm.Def.New(optimizerSetup)
	if err != nil {
		return err
	}
	l.optimizer = optimizer
	return nil
}

func (l *loop) optimizerSetup() optimizers.Setup {
	setup := optimizers.Setup{
		Space: l.problem.Space(), Weights: l.run.Problem.Traits.Weights, Examples: l.run.Problem.Traits.Images,
		Params: l.details.Params, Seed: uint64(l.run.Seed), Population: int(l.details.Row.Population),
		MaxSteps: l.details.Steps, MaxEvaluations: l.details.Evaluations,
		NewPool: func() (search.Pool, error) { return l.evaluator.OpenPool(l.details.Traits.Pool) },
	}
	if differentiable, ok := l.problem.(problems.Differentiable); ok {
		setup.NewGradient = differentiable.NewGradient
	}
	if reference, ok := l.problem.(problems.ReferenceDifferentiable); ok && l.details.Traits.ReferenceGradients {
		setup.NewGradient = reference.NewReferenceGradient
	}
	return setup
}

// close ends the optimizer and the problem. A second call does nothing.
func (l *loop) close() error {
	var optimizerErr, evaluatorErr error
	if closer, ok := l.optimizer.(io.Closer); ok {
		optimizerErr = closer.Close()
	}
	if l.evaluator != nil {
		evaluatorErr = l.evaluator.Close()
	}
	l.optimizer, l.evaluator, l.problem, l.design = nil, nil, nil, nil
	return errors.Join(optimizerErr, evaluatorErr)
}

// lowest is the best value so far as the optimizer sees values, or +Inf if none would count as a result.
func (l *loop) lowest() float64 {
	if l.design != nil {
		return l.design.BestValue()
	}
	return l.evaluator.BestValue()
}

// best is that value in the problem's sign.
func (l *loop) best() float64 { return l.evaluator.Signed(l.lowest()) }

// room is how many more evaluations the cap allows.
func (l *loop) room() int64 { return l.maxEvaluations - l.Evaluations }

func (l *loop) finished() bool { return l.Ended || l.Steps >= l.maxSteps || l.room() <= 0 }

// step does one ask and tell, or several if the optimizer splits the step. After
// an error the state is that of half a step and must not be saved.
func (l *loop) step(ctx context.Context) error {
	// The test comes ahead of the step, so that a run which continues under a larger budget makes it too.
	if l.design != nil {
		if err := l.testNoisyHit(ctx); err != nil || l.Solved {
			return err
		}
	}
	traced := len(l.trace)
	count := stepCount{room: l.room()}
	for continues := true; continues && !l.Ended; {
		batch, err := l.optimizer.Ask(ctx)
		if err != nil {
			if !errors.Is(err, optimizers.ErrFinished) {
				return err
			}
			l.Ended, l.gaveUp = true, true
			count.declared = 0 // a step that was given up counts what it used
			break
		}
		if l.Steps == 0 && count.batches == 0 {
			if err := l.tryGuess(ctx, &batch, &count); err != nil {
				return err
			}
		}
		if err := l.answer(ctx, &batch, &count); err != nil {
			return err
		}
		continues = batch.Continues
	}
	if count.batches > 0 {
		l.Steps++
		l.Evaluations += count.evaluations()
	}
	if count.declared > count.room {
		l.Ended = true
	}
	if l.Rounded {
		l.roundTrace(traced)
	}
	return nil
}

// answer evaluates as much of a batch as the cap allows, and tells the optimizer unless that ends the run.
func (l *loop) answer(ctx context.Context, batch *optimizers.Batch, count *stepCount) error {
	candidates, err := l.evaluator.Check(batch)
	if err != nil {
		return l.wrongBatch(err)
	}
	allowed, err := count.add(batch, candidates.Len, l.details.Traits.StepEvaluations)
	if err != nil {
		return l.wrongBatch(err)
	}
	if l.Solved { // by the user's guess
		allowed = 0
	}
	l.beforeBatch = l.Evaluations + count.earlier
	outcomes, err := l.evaluator.Evaluate(ctx, evaluator.Key{Step: int(l.Steps)}, candidates, allowed)
	if err != nil {
		return err
	}
	if l.observe != nil && allowed > 0 {
		if err := l.observe(*batch, outcomes.Values); err != nil {
			return err
		}
	}
	if err := l.takeOutcomes(ctx, outcomes); err != nil {
		return err
	}
	l.Ended = l.Solved || allowed < candidates.Len
	if l.Ended {
		return nil
	}
	if l.design != nil {
		l.tellConstraints()
	}
	return l.optimizer.Tell(outcomes.Values)
}

// takeOutcomes traces the improvements of the batch in hand, and sees whether it has solved the run.
func (l *loop) takeOutcomes(ctx context.Context, outcomes evaluator.Outcomes) (err error) {
	switch {
	case l.design != nil && !l.Solved:
		l.traceDesigns(len(outcomes.Values))
		l.Solved, err = l.design.ConfirmHit(ctx, l.target)
		l.retractUnconfirmed(len(outcomes.Values))
	case outcomes.Improved:
		for _, i := range l.evaluator.Improvements() {
			l.traceImprovement(l.beforeBatch+int64(i)+1, outcomes.Values[i])
		}
		l.Solved = l.evaluator.BestValue() <= l.evaluator.Signed(l.target)
	}
	return err
}

func (l *loop) wrongBatch(mistake error) error {
	return fmt.Errorf("optimizer %q gave a wrong batch in step %d: %w", l.run.Algorithm.Def.Name, l.Steps+1, mistake)
}
