package optimizers

import (
	"context"
	"math"

	"msnsweep/optimizers/internal/local"
	"msnsweep/optimizers/internal/surrogate"
	"msnsweep/param"
)

func init() {
	registerBuiltIn(Definition{
		Name: "msn-plus", Help: "distant anchors that descend by quadratic models, beside one wide CMA-ES search",
		Revision: 1,
		Params: param.Specs{
			param.Int("anchors", 16, 1, 1000, "most anchors at work at once"),
			param.Int("probes", 7, 3, 1e6,
				"least points that an anchor takes of a step in two dimensions; it grows with the dimension"),
			param.Float("min_distance", 0.03, 0, 1,
				"share of the box between a new anchor and any better point in two dimensions; it grows likewise"),
			param.Float("wide", 0.9, 0.1, 0.9,
				"share of a step that goes to CMA-ES once the anchors have long found nothing better"),
		},
		Describe: describeMSNPlus, New: newMSNPlus,
	})
}

const (
	// leastRound is the fewest points that are planned together. A smaller population hands a round out over
	// several steps.
	leastRound = 40
	// maxAnchorDim is the most coordinates in which anchors are used: fitting their models takes dim^6 work.
	maxAnchorDim = 15
)

func roundSize(population int) int { return (leastRound + population - 1) / population * population }

func describeMSNPlus(shape Shape) (Traits, error) {
	traits := strategyTraits(shape, maxWideGrowth*roundSize(shape.Population))
	if shape.Dim <= maxAnchorDim {
		terms := local.Terms(shape.Dim)
		traits.Memory += 4 << 20
		traits.StepSeconds += float64(shape.Population) * (3e-7 + 1e-9*float64(terms*terms))
	}
	if shape.Simulator {
		traits.Memory += surrogate.Memory(shape.Dim, shape.Population)
		traits.StepSeconds += float64(shape.Population) * surrogateSeconds(shape.Dim) / 2
	}
	return traits, needCovariance(shape)
}

// msnPlus shares each round of evaluations between two searches of the unit cube.
// Anchors are quick where the function is smooth or has few basins. The wide
// search is slower but sees through ruggedness, and takes over as the anchors fail.
// The anchors learn from its points too; it stays a pure CMA-ES.
type msnPlus struct {
	searcher
	wide    *wideSearch
	anchors *local.Search // nil in too many dimensions
	// The wide search's share of a round moves between these.
	leastWide, mostWide float64

	// round holds wideCount points of the wide search, then the anchors'. values has those told so far.
	round, values []float64
	wideCount     int
	best          float64
	// drought counts the rounds since the anchors last improved on best in a smooth place.
	drought int
}

func newMSNPlus(setup Setup) (Optimizer, error) {
	space := setup.Space
	if space.Constraints > 0 || space.Guess != nil || space.Variables.AnyDiscrete() {
		return newMSNPlusOnDesigns(setup), nil
	}
	p, n := setup.Params, roundSize(setup.Population)
	m := &msnPlus{searcher: newSearcher(setup, "msn-plus"), mostWide: p.Float("wide"), best: math.Inf(1)}
	m.leastWide = min(0.05*float64(max(m.dim, 2)), 0.5, m.mostWide)
	m.round, m.values = make([]float64, n*m.dim), make([]float64, 0, n)
	m.wide = newWideSearch(m.dim, n, m.rng)
	if m.dim <= maxAnchorDim {
		settings := local.Settings{
			Anchors: p.Int("anchors"), Probes: p.Int("probes"), MinDistance: p.Float("min_distance"),
		}
		m.anchors = local.NewSearch(m.dim, n, settings, m.rng)
	}
	return m, nil
}

func (m *msnPlus) Ask(context.Context) (Batch, error) {
	if len(m.values) == 0 {
		m.plan()
	}
	for i := range m.size {
		point := m.row(m.points, i)
		for j, u := range m.row(m.round, len(m.values)+i) {
			point[j] = m.space.Lower[j] + u*m.width(j)
		}
	}
	m.space.Clip(m.points) // against rounding
	return Batch{Points: m.points}, nil
}

// plan fills the round. The first is the anchor search's survey of the whole box.
func (m *msnPlus) plan() {
	n := cap(m.values)
	if m.anchors == nil {
		m.wideCount = m.wide.propose(m.round, n)
		return
	}
	if m.age > 0 {
		// Trying one basin after another pays for longer in few dimensions.
		patience := 40 / float64(m.dim)
		share := m.mostWide - (m.mostWide-m.leastWide)*math.Exp(-float64(m.drought)/patience)
		m.wideCount = m.wide.propose(m.round, int(math.Round(share*float64(n))))
	}
	m.anchors.Propose(m.round[m.wideCount*m.dim:])
}

func (m *msnPlus) Tell(values []float64) error {
	m.values = append(m.values, values...)
	if len(m.values) < cap(m.values) {
		return nil
	}
	winner := lowest(m.values)
	improved := m.values[winner] < m.best
	m.best = min(m.best, m.values[winner])
	if m.wideCount == 0 {
		m.wide.start(m.row(m.round, winner))
	} else {
		m.wide.learn(m.values[:m.wideCount], m.best)
	}
	if m.anchors != nil {
		m.anchors.Observe(m.round, m.values[:m.wideCount])
		m.anchors.Learn(m.round[m.wideCount*m.dim:], m.values[m.wideCount:])
		m.drought++
		if improved && winner >= m.wideCount && m.anchors.Smooth() {
			m.drought = 0
		}
	}
	m.values = m.values[:0]
	m.age++
	return nil
}

// Recommend gives the wide search's mean. Anchors follow lucky values.
func (m *msnPlus) Recommend(point []float64) bool { return m.meanOf(m.wide.strategy, point) }

func (m *msnPlus) State() []any {
	fields := append(m.state(&m.round, &m.values, &m.wideCount, &m.best, &m.drought), m.wide.state()...)
	if m.anchors != nil {
		fields = append(fields, m.anchors.State()...)
	}
	return fields
}
