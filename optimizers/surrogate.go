package optimizers

import (
	"context"
	"errors"
	"fmt"
	"math"

	"msnsweep/optimizers/internal/surrogate"
	"msnsweep/param"
)

func init() {
	registerBuiltIn(safeguarded(Definition{
		Name: "surrogate", Help: "models of the objective and each constraint in a trust region; for slow simulators",
		Revision: 1,
		Params: param.Specs{
			param.Int("batch", 0, 0, 1<<20,
				"points evaluated together before the models learn; 0 is a quarter of the population"),
		},
		Describe: describeSurrogate, New: newSurrogate,
	}))
}

const (
	maxSurrogateDim = 1000
	// batchesPerStep keeps all processes busy where the population is four times their number.
	batchesPerStep = 4
)

// surrogateSeconds estimates a surrogate.Search's own work for one point.
func surrogateSeconds(dim int) float64 { return 1e-4 + 3e-5*float64(dim) }

func describeSurrogate(shape Shape) (Traits, error) {
	if shape.Weights {
		return Traits{}, errors.New("it models a few hundred points, so it cannot train a network; pgpe and es can")
	}
	if shape.Dim > maxSurrogateDim {
		return Traits{}, fmt.Errorf("dim is %d, want at most %d: it models a few hundred points", shape.Dim,
			maxSurrogateDim)
	}
	traits := linearTraits(shape, shape.Population, 0)
	traits.Independent = false
	traits.Memory += surrogate.Memory(shape.Dim, shape.Population)
	traits.StepSeconds = float64(shape.Population) * surrogateSeconds(shape.Dim)
	return traits, needPopulation(shape, shape.Params.Int("batch"))
}

// modelBased cuts each step into the batches of a surrogate.Search.
type modelBased struct {
	searcher
	search *surrogate.Search
	batch  int

	// asked is the batch in hand, and outputs what TellConstraints said of it.
	asked, outputs []float64
	values         []float64
	spent          int // evaluations of this step so far
}

func newSurrogate(setup Setup) (Optimizer, error) {
	return newModelBased(newSearcher(setup, "surrogate"), setup.Params.Int("batch")), nil
}

// newModelBased takes the default for a batch of 0.
func newModelBased(s searcher, batch int) *modelBased {
	m := &modelBased{searcher: s, batch: batch}
	if m.batch == 0 {
		m.batch = (m.size + batchesPerStep - 1) / batchesPerStep
	}
	m.search = surrogate.New(m.space, m.lattice, m.rng)
	m.search.Safeguards = m.watch != nil
	return m
}

func (m *modelBased) Ask(context.Context) (Batch, error) {
	count := min(m.batch, m.size-m.spent)
	m.asked = m.points[:count*m.dim]
	m.search.Propose(m.asked)
	m.lead(m.asked)
	return Batch{Points: m.asked, Evaluations: m.size, Continues: m.spent+count < m.size}, nil
}

func (m *modelBased) TellConstraints(outputs [][]float64) {
	m.outputs = appendRows(m.outputs[:0], outputs)
}

func appendRows(values []float64, rows [][]float64) []float64 {
	for _, row := range rows {
		values = append(values, row...)
	}
	return values
}

func (m *modelBased) Tell(values []float64) error {
	m.search.Learn(m.asked, m.withoutPenalties(values), m.outputs)
	m.spent = (m.spent + len(values)) % m.size
	return nil
}

// withoutPenalties makes failures of the values that would only bend the models.
func (m *modelBased) withoutPenalties(values []float64) []float64 {
	if m.watch == nil {
		return values
	}
	m.watch.raise(values)
	m.values = append(m.values[:0], values...)
	for i, value := range values {
		if m.failed(value) {
			m.values[i] = math.Inf(1)
		}
	}
	return m.values
}

func (m *modelBased) Recommend(point []float64) bool { return m.search.Recommend(point) }

func (m *modelBased) State() []any { return m.state(m.search.State()...) }
