package optimizers

import (
	"context"
	"math"
	"slices"
)

const (
	// The wide search's share of the steps starts here.
	leastDesignWide = 0.1
	// designPatience is about how many evaluations without a gain hand the steps over to it.
	designPatience = 2000
	// The wide search starts with this deviation, and has generations of at least so many points.
	designSigma, designGeneration = 0.25, 40
)

// msnPlusOnDesigns is msn-plus for a space with constraints, discrete coordinates or a guess. Quadratics
// fit neither steps nor penalties, so the surrogate optimizer's trust region stands in for the anchors.
// It and the wide search take whole steps in turn.
type msnPlusOnDesigns struct {
	anchor   *modelBased
	wide     *cmaes
	mostWide float64

	// credit grows by the wide search's share in each step. That has the next step when it reaches 1.
	credit float64
	best   float64
	// drought counts the evaluations since the anchor last improved on best.
	drought int
	// continues says that the batch in hand does not end its step.
	continues bool
}

func newMSNPlusOnDesigns(setup Setup) (Optimizer, error) {
	m := &msnPlusOnDesigns{
		anchor:   newModelBased(newSearcher(setup, "msn-plus"), 0),
		mostWide: setup.Params.Float("wide"), best: math.Inf(1),
	}
	wide := newSearcher(setup, "msn-plus wide")
	wide.lattice, wide.guessed = m.anchor.lattice, true
	m.wide = newCMAESOf(wide, designSigma, false)
	m.wide.steps = roundSize(setup.Population, designGeneration) / setup.Population
	return m, nil
}

func (m *msnPlusOnDesigns) inTurn() Optimizer {
	if m.credit >= 1 {
		return m.wide
	}
	return m.anchor
}

func (m *msnPlusOnDesigns) Ask(ctx context.Context) (Batch, error) {
	batch, err := m.inTurn().Ask(ctx)
	m.continues = batch.Continues
	return batch, err
}

func (m *msnPlusOnDesigns) TellConstraints(outputs [][]float64) { m.anchor.TellConstraints(outputs) }

func (m *msnPlusOnDesigns) Tell(values []float64) error {
	if err := m.inTurn().Tell(values); err != nil {
		return err
	}
	m.drought += len(values)
	if best := values[lowest(values)]; best < m.best {
		m.best = best
		if m.credit < 1 {
			m.drought = 0
		}
	}
	if !m.continues {
		_, m.credit = math.Modf(m.credit)
		m.credit += m.mostWide - (m.mostWide-leastDesignWide)*math.Exp(-float64(m.drought)/designPatience)
	}
	return nil
}

func (m *msnPlusOnDesigns) Recommend(point []float64) bool {
	// A distribution's mean needs many generations to beat a model.
	const generations = 20
	if m.wide.strategy.Generation() >= generations {
		return m.wide.Recommend(point)
	}
	return m.anchor.Recommend(point)
}

func (m *msnPlusOnDesigns) State() []any {
	return slices.Concat([]any{&m.credit, &m.best, &m.drought}, m.anchor.State(), m.wide.State())
}
