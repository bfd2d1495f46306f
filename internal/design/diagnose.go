package design

import (
	"context"
	"fmt"
	"math"
	"slices"
)

// solverTolerance is the relative difference that a solver can make by starting from its last solution.
const solverTolerance = 1e-3

// diagnose finds out why the best design gave other outputs when it was evaluated again. Noise
// also shows while nothing else is at work; a program that disturbs itself is steady then.
func (p *Problem) diagnose(ctx context.Context, best *listed) error {
	alone := &sample{design: best.Design}
	// Where another run has shown the noise, the same evaluations need not hold up the rest.
	next := draw{stream: confirmationSeeds, each: 2, first: 1 + cappedRepeats, alone: !p.Findings.noisy.Load()}
	for len(alone.outputs) < min(p.repeats(), minHitRepeats) && alone.fault == "" {
		if err := p.extend(ctx, next, alone); err != nil {
			return err
		}
		if !alone.agrees(alone.outputs[0], rounding) {
			p.becomeNoisy(alone)
			return nil
		}
		next.first += next.each
	}
	steady := alone.outputs[0]

	// Noise that seldom shows comes back with its seed.
	again := &sample{design: best.Design}
	if err := p.repeat(ctx, []uint32{best.Seed}, next.alone, again); err != nil {
		return err
	}
	if !again.agrees(steady, rounding) {
		alone.outputs = append(alone.outputs, again.outputs...)
		p.becomeNoisy(alone)
		return nil
	}

	if alone.agrees(best.Outputs, rounding) || p.isSlightChange(best, steady) {
		p.accept(steady)
		return nil
	}
	if alone.fault != "" {
		return fmt.Errorf("the point %s gave %s in the search, and now fails each time; the run's answers so far are "+
			"kept: %s", p.spec.Describe(best.Design), format(best.Outputs), alone.fault)
	}
	if p.spec.Rank(steady) == Last {
		if err := p.checkWorking(ctx); err != nil {
			return err
		}
	}
	if err := p.Settle(ctx); err != nil {
		return err
	}
	return SpoiltError{p.explain(best, alone)}
}

// checkWorking fails if the best few evaluations, done again with their seeds, give no value.
// So it is with a wrapper that prints nan for want of a licence, and that says nothing against the search.
func (p *Problem) checkWorking(ctx context.Context) error {
	const tries = 3
	entries := p.shortlist.entries
	if len(entries) == 0 {
		return nil
	}
	for _, entry := range entries[:min(tries, len(entries))] {
		again := &sample{design: entry.Design}
		if err := p.repeat(ctx, []uint32{entry.Seed}, false, again); err != nil {
			return err
		}
		if p.spec.Rank(again.outputs[0]) != Last {
			return nil
		}
	}
	return fmt.Errorf("the objective gives no value any more, even at points that it answered before; its answers "+
		"so far are kept, so run it again once it is back. Its stderr ends:\n%s", p.simulator.Stderr())
}

// isSlightChange says that fresh outputs differ from the best's by little for their size, or by nothing that
// shows beside the search's others. An output that another design has too is misplaced, however near it is.
func (p *Problem) isSlightChange(best *listed, fresh []float64) bool {
	for k, seen := range best.Outputs {
		if seen == fresh[k] || !isFinite(seen) && !isFinite(fresh[k]) {
			continue
		}
		negligible := rounding * p.cache.sizeQuantile(k, 0.5)
		if k > 0 {
			// An active constraint is near 0 for most of a search, while its error goes by the size of its terms.
			negligible = solverTolerance * p.cache.sizeQuantile(k, 0.99)
		}
		size := max(math.Abs(seen), math.Abs(fresh[k]))
		if !isFinite(size) || math.Abs(seen-fresh[k]) > max(solverTolerance*size, negligible) {
			return false
		}
		if p.cache.hasElsewhere(best.Design, k, seen) || p.cache.hasElsewhere(best.Design, k, fresh[k]) {
			return false
		}
	}
	return true
}

func (p *Problem) becomeNoisy(evidence *sample) {
	p.noisy = true
	p.cache = newCache(p.cache.width)
	if !p.Findings.noisy.Swap(true) && p.Warn != nil {
		first := evidence.outputs[0]
		differs := func(outputs []float64) bool { return !slices.Equal(outputs, first) }
		other := slices.IndexFunc(evidence.outputs, differs)
		p.Warn(fmt.Sprintf("the objective is noisy: one point gave %s and %s. Results are means of fresh evaluations; "+
			"say noisy = true to tell the search from its start",
			format(first), format(evidence.outputs[other])))
	}
}

func (p *Problem) explain(best *listed, alone *sample) error {
	facts := fmt.Sprintf("the point %s gave %s in the search, and %s each time in a fresh process on its own",
		p.spec.Describe(best.Design), format(best.Outputs), format(alone.outputs[0]))
	const otherCauses = "it answers with the value of another point, as when it is out of step or reads an old " +
		"output file, or its values depend on earlier points. If it is just noisy now and then, say noisy = true"
	if p.simulator.Shared() {
		return fmt.Errorf("%s. The objective collides with itself: its processes share a scratch file, by an absolute "+
			"path or in a workdir. Give each its own, or run one at a time with -j 1. Failing that, %s",
			facts, otherCauses)
	}
	return fmt.Errorf("%s: %s", facts, otherCauses)
}

func format(outputs []float64) string {
	if len(outputs) == 1 {
		return fmt.Sprint(outputs[0])
	}
	return fmt.Sprintf("%v with constraints %.200s", outputs[0], fmt.Sprint(outputs[1:]))
}
