package optimizers

import (
	"math"
	"slices"

	"msnsweep/internal/random"
	"msnsweep/optimizers/internal/cma"
)

const (
	wideSigma = 0.25
	// A generation is this share of a round at first. Restarts double it, up to maxWideGrowth times.
	firstGeneration, maxWideGrowth = 0.8, 16
	// A search is hopeless once it is this many of its spreads behind the best point of all.
	wideHope = 20
)

// wideSearch is msn-plus's CMA-ES. Its generations keep their size whatever its
// share of a round, so with a small share one takes several rounds.
type wideSearch struct {
	dim, round int
	rng        *random.Source
	strategy   *cma.Strategy

	growth, perRound int
	samples, values  []float64
}

func newWideSearch(dim, round int, rng *random.Source) *wideSearch {
	strategy := cma.New(dim, cma.Options{MaxDeviation: maxUnitDeviation})
	w := &wideSearch{dim: dim, round: round, rng: rng, strategy: strategy, growth: 1}
	w.restart()
	return w
}

func (w *wideSearch) start(mean []float64) { w.strategy.Reset(mean, wideSigma) }

func (w *wideSearch) restart() {
	w.rng.FillUniform(w.strategy.Mean)
	w.start(w.strategy.Mean)
}

// propose writes points of the unit cube and counts them. The number wanted is heeded between generations.
func (w *wideSearch) propose(points []float64, wanted int) int {
	if len(w.values) == 0 {
		w.perRound = wanted
		rounds := max(int(math.Round(firstGeneration*float64(w.growth*w.round)/float64(wanted))), 1)
		n := rounds * wanted * w.dim
		w.samples = slices.Grow(w.samples[:0], n)[:n]
		w.strategy.Sample(w.rng, w.samples)
	}
	for i, u := range w.samples[len(w.values)*w.dim:][:w.perRound*w.dim] {
		points[i] = fold(u)
	}
	return w.perRound
}

// learn takes the values of the last proposal, and the best value that any search has found.
func (w *wideSearch) learn(values []float64, best float64) {
	w.values = append(w.values, values...)
	if len(w.values)*w.dim < len(w.samples) {
		return
	}
	w.strategy.Update(w.values)
	slices.Sort(w.values)
	low, median := w.values[0], w.values[len(w.values)/2]
	w.values = w.values[:0]
	// Equal values say nothing of what is left to gain; the strategy has its own rule for them.
	hopeless := median > low && low-wideHope*(median-low) > best
	if hopeless || w.strategy.Stop() != cma.Running {
		w.growth = min(2*w.growth, maxWideGrowth)
		w.restart()
	}
}

func (w *wideSearch) state() []any {
	return append([]any{&w.growth, &w.perRound, &w.samples, &w.values}, w.strategy.State()...)
}
