package optimizers

import (
	"context"
	"fmt"
	"math"

	"msnsweep/internal/random"
	"msnsweep/param"
)

var deParams = param.Specs{
	param.Choice("strategy", []string{"rand", "best", "current-to-best", "inspyred"},
		"the point that a difference is added to; inspyred is that library's DEA, which takes no other setting",
	).ForWeights("current-to-best"),
	param.Choice("crossover", []string{"bin", "exp"}, "take the mutant's coordinates one by one, or as one run"),
	param.Float("f", 0.6, 0, 2, "weight of the difference"),
	param.Float("cr", 0.9, 0, 1, "crossover probability"),
	param.Choice("repair", []string{"clip", "midpoint", "redraw"},
		"a coordinate past a limit goes to the limit, halfway from the parent to it, or to a random place"),
	restartsParam,
}

func init() {
	registerBuiltIn(safeguarded(onMiniBatches(Definition{
		Name: "de", Help: "differential evolution", Revision: 1,
		Params: deParams, Describe: describeDE, New: newDE,
	}, recallAll)))
}

func describeDE(shape Shape) (Traits, error) {
	traits := linearTraits(shape, 2*shape.Population+1, 4)
	if shape.Params.Text("strategy") == "inspyred" {
		traits.MinStepEvaluations = 2 // after the first step, a pair of children
		for _, spec := range deParams {
			if spec.Name != "strategy" && spec.Name != restartsParam.Name && shape.Params[spec.Name] != spec.Default {
				return Traits{}, fmt.Errorf(`%s has no effect with strategy = "inspyred"; leave it out`, spec.Name)
			}
		}
	}
	return traits, needPopulation(shape, 4)
}

// differential is differential evolution (Storn and Price, 1997) with one difference vector.
type differential struct {
	searcher
	strategy, repair string
	exponential      bool
	f, cr            float64

	members, values []float64
}

func newDE(setup Setup) (Optimizer, error) {
	p := setup.Params
	if p.Text("strategy") == "inspyred" {
		return newSteadyState(setup), nil
	}
	d := &differential{
		searcher: newSearcher(setup, "de"),
		strategy: p.Text("strategy"), repair: p.Text("repair"), exponential: p.Text("crossover") == "exp",
		f: p.Float("f"), cr: p.Float("cr"),
	}
	d.members, d.values = make([]float64, len(d.points)), make([]float64, d.size)
	return d, nil
}

func (d *differential) Ask(context.Context) (Batch, error) {
	if d.age == 0 {
		d.scatter(d.points)
		return d.offer(d.points), nil
	}
	var best []float64
	if d.strategy != "rand" {
		best = d.row(d.members, lowest(d.values))
	}
	if d.exponential {
		copy(d.points, d.members)
	}
	m := mutation{f: d.f, cr: d.cr, repair: d.repair}
	for i := range d.size {
		a, b, c := d.others(i)
		m.parent, m.plus, m.minus = d.row(d.members, i), d.row(d.members, a), d.row(d.members, b)
		switch d.strategy {
		case "rand":
			m.base = d.row(d.members, c)
		case "best":
			m.base = best
		default:
			m.base, m.goal = m.parent, best
		}
		if d.exponential {
			d.crossRun(d.row(d.points, i), &m)
		} else {
			d.crossEach(d.row(d.points, i), &m)
		}
	}
	if d.watch != nil && d.repair == "clip" {
		// The members take turns, or one could be kept for ever from joining the others on a limit.
		for i := d.age % insiders; i < d.size; i += insiders {
			d.stayInside(d.row(d.points, i), d.row(d.members, i))
		}
	}
	return d.offer(d.points), nil
}

// stayInside lets a trial go only halfway from its parent to a limit. Of the coordinates where
// the parent is there already, one steps back in by a distance of any size.
func (d *differential) stayInside(trial, parent []float64) {
	const decades = 12
	chosen, onLimits := 0, 0
	for j, x := range trial {
		if x != d.space.Lower[j] && x != d.space.Upper[j] {
			continue
		}
		trial[j] = (x + parent[j]) / 2
		if x == parent[j] && d.lattice.Stretch(j, x) == 0 {
			onLimits++
			if d.rng.IntN(onLimits) == 0 {
				chosen = j
			}
		}
	}
	if onLimits > 0 {
		trial[chosen], _ = d.stepInside(chosen, trial[chosen], decades)
	}
}

// others draws three members that differ from each other and from member i.
func (d *differential) others(i int) (a, b, c int) {
	rng, size := d.rng, d.size
	a = random.Below(rng.Uint64(), size)
	b = random.Below(rng.Uint64(), size)
	c = random.Below(rng.Uint64(), size)
	for a == i {
		a = d.rng.IntN(d.size)
	}
	for b == i || b == a {
		b = d.rng.IntN(d.size)
	}
	for c == i || c == a || c == b {
		c = d.rng.IntN(d.size)
	}
	return a, b, c
}

func (d *differential) Tell(values []float64) error {
	values = d.review(d.points, values)
	d.keepBetter(d.members, d.values, values)
	if d.watch != nil {
		d.observe(d.members, d.values) // the insiders among the trials never come to rest
	} else {
		d.observe(d.points, values)
	}
	d.endStep()
	return nil
}

func (d *differential) Recommend(point []float64) bool { return d.centre(point, d.members) }

func (d *differential) recall() Batch { return d.kept(d.members) }

func (d *differential) revalue(values []float64) { copy(d.values, values) }

func (d *differential) State() []any { return d.state(&d.members, &d.values) }

// A mutation describes the mutant base + f (plus - minus) + f (goal - base),
// the last term only if there is a goal, and how it is crossed with the parent.
type mutation struct {
	parent, base, goal, plus, minus []float64
	f, cr                           float64
	repair                          string
}

// mutant is its coordinate j, given those of base and of plus - minus.
func (m *mutation) mutant(j int, base, difference float64) float64 {
	if m.goal != nil {
		difference += m.goal[j] - base
	}
	return base + m.f*difference
}

// crossEach is binomial crossover: each coordinate is the mutant's with probability cr, and one always.
func (s *searcher) crossEach(trial []float64, m *mutation) {
	always, below := s.rng.IntN(s.dim), threshold(m.cr)
	lower, upper := s.space.Lower[:len(trial)], s.space.Upper[:len(trial)]
	parent, base, plus, minus := m.parent[:len(trial)], m.base[:len(trial)], m.plus[:len(trial)], m.minus[:len(trial)]
	for j := range trial {
		// Choosing between integers compiles without a branch, which would be mispredicted.
		bits, mutant := math.Float64bits(parent[j]), math.Float64bits(m.mutant(j, base[j], plus[j]-minus[j]))
		if s.rng.Uint64()>>1 < below {
			bits = mutant
		}
		if j == always {
			bits = mutant
		}
		x := math.Float64frombits(bits)
		if x < lower[j] || x > upper[j] {
			x = s.repaired(j, x, m)
		}
		trial[j] = x
	}
}

// crossRun is exponential crossover: from a random coordinate on, the mutant's are
// taken for as long as draws stay below cr. The trial begins as a copy of the parent.
func (s *searcher) crossRun(trial []float64, m *mutation) {
	rng, dim, below := s.rng, len(trial), threshold(m.cr)
	lower, upper := s.space.Lower[:dim], s.space.Upper[:dim]
	base, plus, minus := m.base[:dim], m.plus[:dim], m.minus[:dim]
	j := random.Below(rng.Uint64(), dim)
	for left := dim; ; {
		x := m.mutant(j, base[j], plus[j]-minus[j])
		if x < lower[j] || x > upper[j] {
			x = s.repaired(j, x, m)
		}
		trial[j] = x
		left--
		if left == 0 || rng.Uint64()>>1 >= below {
			return
		}
		// Arithmetic wraps the index, as a branch would be mispredicted.
		j++
		j &= (j - dim) >> 63
	}
}

// threshold is the number that 63 random bits stay below with that probability.
func threshold(probability float64) uint64 { return uint64(probability * (1 << 63)) }

// repaired brings coordinate j back from x, which is outside the box.
func (s *searcher) repaired(j int, x float64, m *mutation) float64 {
	if m.repair != "redraw" {
		limit := min(max(x, s.space.Lower[j]), s.space.Upper[j])
		if m.repair == "clip" {
			return limit
		}
		return (limit + m.parent[j]) / 2
	}
	box := s.startBox()
	lo, hi := box.Lower[j], box.Upper[j]
	return lo + s.rng.Float64()*(hi-lo)
}
