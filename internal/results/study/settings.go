package study

import (
	"math"

	"msnsweep/internal/results"
)

// algorithmSettings are what the cells of a column mostly have in common, as results.Cell has them. Cells
// share them, so that a million fit in memory: change them only through editAlgorithm.
type algorithmSettings struct {
	Algorithm, AlgorithmLabel, AlgorithmParams string
	Revision, Precision, Rules                 string
	Population, MaxSteps, MaxEvaluations       int64
	// Column is the place of AlgorithmLabel among the study's algorithms, before any selection.
	Column int
	// GivenLabel is AlgorithmLabel without what was added to tell cells apart.
	GivenLabel string
}

// problemSettings are the same for the cells of a row: change them only through editProblem.
type problemSettings struct {
	Problem, ProblemLabel, ProblemParams string
	Dim                                  int64
	Tolerance                            float64
	Maximize                             bool
	// givenProblem is ProblemLabel without what was added to tell cells apart.
	givenProblem string
}

// A problemKey has the tolerance as bits, since NaN equals nothing.
type problemKey struct {
	others    problemSettings
	tolerance uint64
}

// A pool hands out one copy of equal values. It forgets them where there are so many that few can be equal.
type pool[K comparable, V any] map[K]*V

func (p *pool[K, V]) share(key K, value V) *V {
	const most = 1 << 16
	if shared := (*p)[key]; shared != nil {
		return shared
	}
	if *p == nil || len(*p) == most {
		*p = pool[K, V]{}
	}
	shared := new(value)
	(*p)[key] = shared
	return shared
}

func (s *Study) setAlgorithm(c *Cell, settings algorithmSettings) {
	c.algorithmSettings = s.algorithmPool.share(settings, settings)
}

func (s *Study) setProblem(c *Cell, settings problemSettings) {
	key := problemKey{settings, math.Float64bits(settings.Tolerance)}
	key.others.Tolerance = 0
	c.problemSettings = s.problemPool.share(key, settings)
}

func (s *Study) editAlgorithm(c *Cell, edit func(*algorithmSettings)) {
	settings := *c.algorithmSettings
	edit(&settings)
	s.setAlgorithm(c, settings)
}

func (s *Study) editProblem(c *Cell, edit func(*problemSettings)) {
	settings := *c.problemSettings
	edit(&settings)
	s.setProblem(c, settings)
}

// setSettings gives a cell those of a stored one.
func (s *Study) setSettings(c *Cell, stored results.Cell) {
	c.CellID = stored.CellID
	s.setAlgorithm(c, algorithmSettings{
		Algorithm: stored.Algorithm, AlgorithmLabel: stored.AlgorithmLabel, AlgorithmParams: stored.AlgorithmParams,
		Revision: stored.Revision, Precision: stored.Precision, Rules: stored.Rules,
		Population: stored.Population, MaxSteps: stored.MaxSteps, MaxEvaluations: stored.MaxEvaluations,
	})
	s.setProblem(c, problemSettings{
		Problem: stored.Problem, ProblemLabel: stored.ProblemLabel, ProblemParams: stored.ProblemParams,
		Dim: stored.Dim, Tolerance: stored.Tolerance, Maximize: stored.Maximize,
	})
}

// Settings returns the cell as rows have it, but with the study's labels.
func (c *Cell) Settings() *results.Cell {
	return &results.Cell{
		CellID: c.CellID, Revision: c.Revision, Precision: c.Precision, Rules: c.Rules,
		Algorithm: c.Algorithm, AlgorithmLabel: c.AlgorithmLabel, AlgorithmParams: c.AlgorithmParams,
		Population: c.Population, MaxSteps: c.MaxSteps, MaxEvaluations: c.MaxEvaluations,
		Problem: c.Problem, ProblemLabel: c.ProblemLabel, ProblemParams: c.ProblemParams,
		Dim: c.Dim, Tolerance: c.Tolerance, Maximize: c.Maximize,
	}
}

// Budget returns the cell's caps.
func (c *Cell) Budget() results.Budget { return c.Settings().Budget() }

// Unclipped says that its points were evaluated outside the box too.
func (c *Cell) Unclipped() bool { return c.Settings().Unclipped() }
