package design

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// minRepeats and maxRepeats bound the fresh evaluations of a result, which are a tenth of the search's.
	minRepeats, maxRepeats = 5, 100
	// minHitRepeats is the fewest that can show a run to be solved.
	minHitRepeats = 30
	// luckyHit is the chance that one test takes a design which is just short of the target for a hit.
	luckyHit = 1e-4
)

// repeats is how many fresh evaluations score a result. It goes by what the search
// has spent and not by the budget, so that a run can continue under a larger one.
func (p *Problem) repeats() int {
	return cmp.Or(p.spec.Repeats, int(min(max(p.count/10, minRepeats), maxRepeats)))
}

// hitRepeats is how many score a result that may solve the run.
func (p *Problem) hitRepeats() int { return cmp.Or(p.spec.Repeats, max(p.repeats(), minHitRepeats)) }

// contenders are the designs that may be the best: the optimizer's recommendation,
// the winner of the latest race, and the luckiest since. The first is the favourite.
func (p *Problem) contenders(recommended []float64, most int) []*sample {
	var samples []*sample
	enter := func(design []float64) {
		isIn := slices.ContainsFunc(samples, func(s *sample) bool { return slices.Equal(s.design, design) })
		if len(design) > 0 && !isIn && len(samples) < most {
			samples = append(samples, &sample{design: design})
		}
	}
	if recommended != nil {
		enter(p.designOf(recommended))
	}
	enter(p.champion.Design)
	for _, entry := range p.shortlist.entries {
		enter(entry.Design)
	}
	return samples
}

// race halves the field until one is left, and returns it with the evaluations that it cost. Each round takes
// about half of repeats. The favourite goes straight on to the last, since few evaluations tell little.
func (p *Problem) race(ctx context.Context, field []*sample, repeats int) (winner *sample, cost int, err error) {
	favourite := field[0]
	next := draw{stream: raceSeeds}
	for {
		next.first += next.each
		next.each = max(2, repeats/2/len(field))
		if err := p.extend(ctx, next, field...); err != nil {
			return nil, 0, err
		}
		cost += next.each * len(field)
		slices.SortStableFunc(field, func(a, b *sample) int { return p.cautiousRank(a).Compare(p.cautiousRank(b)) })
		if len(field) <= 2 {
			return field[0], cost, nil
		}
		field = field[:(len(field)+1)/2]
		if !slices.Contains(field, favourite) {
			field[len(field)-1] = favourite
		}
	}
}

// cautiousRank wants noisy constraints met with a margin, so that the winner is still feasible on fresh evaluations.
func (p *Problem) cautiousRank(s *sample) Rank {
	sum := s.summarize(&p.spec)
	for k := 1; k < len(sum.means); k++ {
		sum.means[k] += 2 * sum.standardErrors[k]
	}
	return p.spec.Rank(sum.means)
}

// fieldSize is how many contenders a race can afford.
func fieldSize(repeats int) int { return max(3, repeats/4) }

// scoreAfresh evaluates a design that has been chosen. None of those evaluations had a part in
// the choice, so their mean has no bias. It also says whether that reaches the target beyond doubt.
func (p *Problem) scoreAfresh(ctx context.Context, design []float64, d draw, target float64) (bool, error) {
	if err := p.simulator.Restart(ctx); err != nil {
		return false, err
	}
	fresh := &sample{design: design}
	if err := p.extend(ctx, d, fresh); err != nil {
		return false, err
	}
	// A few values that happen to be equal would claim a standard error of 0.
	if more := p.hitRepeats() - d.each; more > 0 && fresh.agrees(fresh.outputs[0], 0) {
		if err := p.extend(ctx, draw{stream: d.stream, each: more, first: d.each}, fresh); err != nil {
			return false, err
		}
	}
	sum := fresh.summarize(&p.spec)
	if sum.sound == 0 {
		if err := p.checkWorking(ctx); err != nil {
			return false, err
		}
	}
	if fresh.drifts() && !p.spec.Noisy {
		return false, SpoiltError{fmt.Errorf("the point %s gave %d values in a row that only rise or fall, "+
			"from %v to %v: the objective depends on how often it has been called. Reset its state in each evaluation",
			p.spec.Describe(design), len(fresh.outputs), fresh.outputs[0][0], fresh.outputs[len(fresh.outputs)-1][0])}
	}
	score := sum.scoreOf(design)
	p.score = &score
	if sum.failed > 0 || sum.sound < max(2, p.hitRepeats()) {
		return false, nil
	}
	rank := p.spec.Rank(sum.means)
	spread := distuv.StudentsT{Sigma: 1, Nu: float64(sum.sound - 1)}
	rank.Value += spread.Quantile(1-luckyHit) * sum.standardErrors[0]
	return rank.Reaches(target), nil
}

// drifts says that the values move one way, which noise would do once in a hundred million samples.
func (s *sample) drifts() bool {
	const fewest = 12
	rises, falls := true, true
	for i := 1; i < len(s.outputs); i++ {
		rises = rises && s.outputs[i][0] > s.outputs[i-1][0]
		falls = falls && s.outputs[i][0] < s.outputs[i-1][0]
	}
	return len(s.outputs) >= fewest && (rises || falls)
}

// testHit finds out whether a noisy run that has seen a value at its target is solved.
func (p *Problem) testHit(ctx context.Context, recommended []float64, target float64) (bool, error) {
	repeats := p.hitRepeats()
	winner, cost, err := p.race(ctx, p.contenders(recommended, fieldSize(repeats)), repeats)
	if err != nil {
		return false, err
	}
	means := winner.summarize(&p.spec).means
	p.champion = Evaluation{Design: slices.Clone(winner.design), Outputs: means}
	p.shortlist.entries = nil // their luck has been looked into

	solved := false
	if p.spec.Rank(means).Reaches(target) {
		solved, err = p.scoreAfresh(ctx, p.champion.Design, draw{stream: hitSeeds, each: repeats}, target)
		cost += repeats
	}
	if !solved {
		p.score = nil
	}
	// Tests that fail take a third of the work at most, and grow rarer as the run goes on.
	p.nextTest = p.count + max(2*int64(cost), p.count/10)
	return solved, err
}

// scoreRecommendation gives a noisy run that has spent its budget a result, and says whether that solves it.
func (p *Problem) scoreRecommendation(ctx context.Context, recommended []float64, target float64) (bool, error) {
	repeats := p.repeats()
	if p.champion.Design != nil || p.shortlist.rank().Reaches(target) {
		repeats = p.hitRepeats()
	}
	field := p.contenders(recommended, fieldSize(repeats))
	winner := field[0]
	if len(field) > 1 {
		var err error
		if winner, _, err = p.race(ctx, field, repeats); err != nil {
			return false, err
		}
	}
	return p.scoreAfresh(ctx, winner.design, draw{stream: resultSeeds, each: repeats}, target)
}
