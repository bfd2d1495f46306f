package optimizers

import (
	"context"

	"msnsweep/optimizers/internal/local"
	"msnsweep/optimizers/internal/surrogate"
	"msnsweep/param"
)

func init() {
	registerBuiltIn(withSafeguardsParam(Definition{
		Name: "msn-plus", Help: "anchors that descend by quadratic models, searches along coordinates, and CMA-ES",
		Revision: 1,
		Params: param.Specs{
			param.Int("anchors", 16, 1, 1000, "most anchors at work at once"),
			param.Int("probes", 7, 3, 1e6,
				"least points that an anchor takes of a step in two dimensions; it grows with the dimension"),
			param.Float("min_distance", 0.03, 0, 1,
				"share of the box between a new anchor and any better point in two dimensions; it grows likewise"),
			param.Float("wide", 0.9, 0.1, 0.9, "largest share of the evaluations that goes to CMA-ES"),
			param.Choice("without",
				[]string{"nothing", "anchors", "lines", "wide", "blends", "trend", "warps", "shifts"},
				"a part to leave out, to see what it is worth").AsBefore("nothing"),
			param.Int("version", 2, 1, 2, "1 is the method of release 0.1.0, which its folders keep").
				AsBefore(1).Was(2, 1),
		},
		Describe: describeMSNPlus, New: newMSNPlus,
	}))
}

func describeMSNPlus(shape Shape) (Traits, error) {
	round := roundSize(shape.Population, max(firstVersionRound, grainOf(shape.Dim)))
	traits := strategyTraits(shape, maxGeneration(shape.Dim, round))
	if n := float64(shape.Dim); shape.Dim <= maxAnchorDim {
		traits.Memory += local.Memory(shape.Dim, round, anchorSettings(shape.Params))
		traits.StepSeconds += float64(shape.Population) * (5e-7 + 3e-8*n*n)
	}
	if shape.Simulator {
		traits.Memory += surrogate.Memory(shape.Dim, shape.Population)
		traits.StepSeconds += float64(shape.Population) * surrogateSeconds(shape.Dim) / 2
	}
	return traits, needCovariance(shape)
}

func anchorSettings(p param.Values) local.Settings {
	without := p.Text("without")
	return local.Settings{
		Anchors: p.Int("anchors"), Probes: p.Int("probes"), MinDistance: p.Float("min_distance"),
		NoBlends: without == "blends", NoTrend: without == "trend", NoWarps: without == "warps",
		First: p.Int("version") == 1,
	}
}

// roundSize is the fewest whole steps that have so many points.
func roundSize(population, least int) int { return (least + population - 1) / population * population }

// A planner searches the unit cube in rounds of one size.
type planner interface {
	plan(round []float64)
	learn(round, values []float64)
	state() []any
}

// msnPlus hands out a planner's rounds, each over one step or several.
type msnPlus struct {
	searcher
	planner planner
	wide    *wideSearch
	// values has those of the round that have been told so far.
	round, values []float64
}

// newMSNPlus chooses the method before any zoom does its work, whose guess is not a user's.
func newMSNPlus(setup Setup) (Optimizer, error) {
	if space := setup.Space; space.Constraints > 0 || space.Guess != nil || space.Variables.AnyDiscrete() {
		return zoomed(setup, newMSNPlusOnDesigns)
	}
	return zoomed(setup, newMSNPlusOnReals)
}

func newMSNPlusOnReals(setup Setup) (Optimizer, error) {
	m := &msnPlus{searcher: newSearcher(setup, "msn-plus")}
	m.wide = newWideSearch(m.dim, m.rng)
	n := roundSize(m.size, grainOf(m.dim))
	if setup.Params.Int("version") == 1 {
		n = roundSize(m.size, firstVersionRound)
		m.planner = newFirstVersion(m.wide, n, setup.Params)
	} else {
		m.planner = newPortfolio(m.wide, n, setup.Params)
	}
	m.round, m.values = make([]float64, n*m.dim), make([]float64, 0, n)
	return m, nil
}

func (m *msnPlus) Ask(context.Context) (Batch, error) {
	if len(m.values) == 0 {
		m.planner.plan(m.round)
	}
	if m.guessing() {
		for j, x := range m.space.Guess {
			m.round[j] = finiteOrZero((x - m.space.Lower[j]) / m.width(j))
		}
		m.guessed = true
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

func (m *msnPlus) Tell(values []float64) error {
	m.values = append(m.values, values...)
	if len(m.values) == cap(m.values) {
		m.planner.learn(m.round, m.values)
		m.values = m.values[:0]
		m.age++
	}
	return nil
}

// Recommend gives the wide search's mean. Anchors follow lucky values.
func (m *msnPlus) Recommend(point []float64) bool { return m.meanOf(m.wide.strategy, point) }

func (m *msnPlus) State() []any { return append(m.state(&m.round, &m.values), m.planner.state()...) }
