package design

import (
	"context"
	"math"
	"strings"

	"msnsweep/internal/results"
)

// Noisy says that the user has declared noise, or that the run has found it.
func (p *Problem) Noisy() bool { return p.noisy }

// Best is the best evaluation so far, which may be a lucky one. Its Design is nil if there is none.
// The slices are valid until the next evaluation.
func (p *Problem) Best() Evaluation {
	if p.champion.Design != nil {
		return p.champion
	}
	if len(p.shortlist.entries) == 0 {
		return Evaluation{}
	}
	return p.shortlist.entries[0].Evaluation
}

// BestValue is the lowest feasible value so far, with lower being better. It is +Inf
// if there is none, and under noise, where a single value tells nothing.
func (p *Problem) BestValue() float64 {
	if rank := p.shortlist.rank(); rank.Violation == 0 && !p.noisy {
		return rank.Value
	}
	return math.Inf(1)
}

// ConfirmHit says, after a batch, whether a problem without noise is solved. Targets are in the user's sign.
func (p *Problem) ConfirmHit(ctx context.Context, target float64) (bool, error) {
	target = p.spec.signed(target)
	if p.noisy || !p.shortlist.rank().Reaches(target) {
		return false, nil
	}
	defer p.stopClock()()
	if err := p.confirm(ctx, true); err != nil {
		return false, err
	}
	return !p.noisy && p.shortlist.rank().Reaches(target), nil
}

// TestHit says, between two steps, whether a noisy problem is solved. recommend gives the optimizer's point, or nil.
func (p *Problem) TestHit(ctx context.Context, target float64, recommend func() []float64) (bool, error) {
	target = p.spec.signed(target)
	if !p.noisy || p.count < p.nextTest || !p.shortlist.rank().Reaches(target) {
		return false, nil
	}
	defer p.stopClock()()
	return p.testHit(ctx, recommend(), target)
}

// Conclude scores the result of a run that has ended unsolved, and says whether that score solves it after all.
func (p *Problem) Conclude(ctx context.Context, target float64, recommend func() []float64) (bool, error) {
	if p.Best().Design == nil {
		return false, nil
	}
	defer p.stopClock()()
	target = p.spec.signed(target)
	if !p.noisy && p.score == nil {
		if err := p.confirm(ctx, false); err != nil {
			return false, err
		}
	}
	if p.noisy {
		return p.scoreRecommendation(ctx, recommend(), target)
	}
	return p.shortlist.rank().Reaches(target), nil
}

// Report writes the result of a run that is solved or concluded into its row.
func (p *Problem) Report(row *results.Row) {
	row.FailedPoints, row.Note = p.failures.count, string(p.failures.text)
	if p.score == nil {
		p.spec.Fill(row, Evaluation{})
	} else {
		p.spec.Fill(row, Evaluation{Design: p.score.Design, Outputs: p.score.Outputs})
	}
	if p.score != nil && row.BestX != nil {
		row.Repeats, row.StandardError = int64(p.score.Repeats), p.score.StandardError
	}
	if stderr := strings.TrimSpace(p.simulator.Stderr()); row.BestX == nil && stderr != "" && row.Note == "" {
		row.Note = "the objective gave no finite value; its stderr ends:\n" + stderr
	}
}

// Fill makes an evaluation, which may be empty, the best of a row. Only a feasible one gives it a value.
func (s *Spec) Fill(row *results.Row, best Evaluation) {
	row.BestValue, row.BestX, row.Constraints, row.Violation = s.signed(math.Inf(1)), nil, nil, 0
	if best.Design == nil || s.Rank(best.Outputs) == Last {
		return
	}
	best = best.clone()
	row.BestX, row.Violation = best.Design, s.Rank(best.Outputs).Violation
	if row.Violation == 0 {
		row.BestValue = best.Outputs[0]
	}
	if s.Constraints > 0 {
		row.Constraints = best.Outputs[1:]
	}
}
