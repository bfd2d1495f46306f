package optimizers

import (
	"slices"

	"msnsweep/internal/random"
	"msnsweep/optimizers/internal/cma"
)

// wideSearch is msn-plus's CMA-ES. A generation keeps its size whatever its share of a round, so it may take several.
type wideSearch struct {
	dim             int
	rng             *random.Source
	strategy        *cma.Strategy
	samples, values []float64
}

func newWideSearch(dim int, rng *random.Source) *wideSearch {
	return &wideSearch{dim: dim, rng: rng, strategy: cma.New(dim, cma.Options{MaxDeviation: maxUnitDeviation})}
}

// between says that no generation is under way.
func (w *wideSearch) between() bool { return len(w.values) == 0 }

// propose writes points of the unit cube, up to the end of a generation, and counts them. A new one has that size.
func (w *wideSearch) propose(points []float64, size int) int {
	if w.between() {
		n := size * w.dim
		w.samples = slices.Grow(w.samples[:0], n)[:n]
		w.strategy.Sample(w.rng, w.samples)
	}
	n := copy(points, w.samples[len(w.values)*w.dim:])
	for i, u := range points[:n] {
		points[i] = fold(u)
	}
	return n / w.dim
}

// learn takes the values of the last proposal, and says whether the search should start again: it has ended, or
// lies more than hope times its spread behind the best value of all.
func (w *wideSearch) learn(values []float64, best, hope float64) (ended bool) {
	w.values = append(w.values, values...)
	if len(w.values)*w.dim < len(w.samples) {
		return false
	}
	w.strategy.Update(w.values)
	slices.Sort(w.values)
	low, median := w.values[0], w.values[len(w.values)/2]
	w.values = w.values[:0]
	// Equal values say nothing of what is left to gain; the strategy has its own rule for them.
	hopeless := median > low && low-hope*(median-low) > best
	return hopeless || w.strategy.Stop() != cma.Running
}

func (w *wideSearch) state() []any {
	return append([]any{&w.samples, &w.values}, w.strategy.State()...)
}
