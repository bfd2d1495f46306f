package optimizers

import (
	"math"
	"slices"

	"msnsweep/internal/vec"
	"msnsweep/search"
)

// Two points that differ by no more than these shares of each coordinate's width are alike.
const (
	// coarseShare is about where the values around a smooth minimum are lost in rounding.
	coarseShare = 1e-7
	// fineShare stands in for the resolution of floats around 0, where they have none.
	fineShare = 1e-20
)

// A watch follows a search's points beside their values. It tells failed points from others, and
// a search that is over from one whose values only look alike. No test depends on the values' unit.
type watch struct {
	*ceiling
	box search.Box

	// best is the best point of this start, record its value, and idle how many points have come since the last gain.
	best   []float64
	record float64
	idle   int
	// ties counts those of them that had the record's value at another place, on a plateau.
	ties int
	// spot is where the search last was, and onSpot how many of its points in a row were coarsely alike.
	spot   []float64
	onSpot int

	graded []float64
}

// newWatch returns nil without safeguards.
func newWatch(setup Setup) *watch {
	if !hasSafeguards(setup.Params) {
		return nil
	}
	dim := setup.Space.Dim()
	return &watch{
		ceiling: newCeiling(setup.Params), box: setup.Space.Box,
		best: make([]float64, dim), record: math.Inf(1), spot: make([]float64, dim),
	}
}

func (w *watch) restart() {
	w.record = math.Inf(1)
	w.idle, w.ties = 0, 0
	w.onSpot = 0
}

func (w *watch) state() []any {
	return append(w.ceiling.state(), &w.best, &w.record, &w.idle, &w.ties, &w.spot, &w.onSpot)
}

// note takes a batch, and says whether any of its points failed.
func (w *watch) note(points, values []float64) (failures bool) {
	low, high := vec.Extremes(values)
	if high >= w.highest {
		w.raise(values)
	}
	w.idle += len(values)
	if low < w.record {
		point := points[slices.Index(values, low)*len(w.best):][:len(w.best)]
		if w.isGain(point, low) {
			w.idle, w.ties = 0, 0
		}
		w.record = low
		copy(w.best, point)
	} else if low == w.record {
		w.countTies(points, values)
	}
	return w.failed(high)
}

func (w *watch) countTies(points, values []float64) {
	for i, value := range values {
		if value == w.record && !w.alike(points[i*len(w.best):][:len(w.best)], w.best, coarseShare) {
			w.ties++
		}
	}
}

// isGain says that a new best point is more than rounding. A constant may hide its gain in value, but not its move.
func (w *watch) isGain(point []float64, value float64) bool {
	if indistinguishable(w.record, value) {
		return !w.alike(point, w.best, coarseShare)
	}
	return !w.alike(point, w.best, fineShare)
}

// alike says that two points differ by no more than that share of the box, or than rounding at their place.
func (w *watch) alike(a, b []float64, share float64) bool {
	const rounding = 0x1p-50
	b = b[:len(a)]
	for j, x := range a {
		if x != b[j] && math.Abs(x-b[j]) > share*(w.box.Upper[j]-w.box.Lower[j])+rounding*math.Abs(x) {
			return false
		}
	}
	return true
}

// blank says that every point of this start has failed, so that there is nothing to learn from.
func (w *watch) blank() bool { return w.failed(w.record) }

// grade returns the values with the failed ones above all others, and the higher the further their points are from
// the best. As ties they would lead a search anywhere, and it would lose a small region that it has found.
func (w *watch) grade(points, values []float64) []float64 {
	w.graded = append(w.graded[:0], values...)
	for i, value := range values {
		if w.failed(value) {
			w.graded[i] = math.MaxFloat64 / 4 * (3 + w.distance(points[i*len(w.best):]))
		}
	}
	return w.graded
}

// distance is the root mean square of a point's offsets from the best, as shares of the box.
func (w *watch) distance(point []float64) float64 {
	sum := 0.0
	for j, x := range w.best {
		offset := finiteOrZero((point[j] - x) / (w.box.Upper[j] - w.box.Lower[j]))
		sum += offset * offset
	}
	return min(math.Sqrt(sum/float64(len(w.best))), 1)
}

// locate counts the latest of the points that lie on one spot.
func (w *watch) locate(points []float64) {
	dim := len(w.spot)
	if last := points[len(points)-dim:]; !w.alike(last, w.spot, coarseShare) {
		copy(w.spot, last)
		w.onSpot = 0
	}
	count := len(points) / dim
	for i := count - 2; i >= 0; i-- {
		if !w.alike(points[i*dim:][:dim], w.spot, coarseShare) {
			w.onSpot = count - 1 - i
			return
		}
	}
	w.onSpot += count
}
