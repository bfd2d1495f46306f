package lines

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// margin is how far below the best value a gap is asked to reach, as a share of the typical value's height.
	margin = 1e-3
	// exploreEach is how often a line explores although it could refine.
	exploreEach = 10
)

// A line has the samples along one coordinate, in order of x. y is relative to the value at the search's point.
type line struct {
	x, y []float64
	// pending are the places that have been proposed in this round.
	pending []float64
}

func (l *line) add(x, y float64) {
	if at, found := slices.BinarySearch(l.x, x); !found {
		l.x = slices.Insert(l.x, at, x)
		l.y = slices.Insert(l.y, at, y)
	}
}

func (l *line) lowest() (x, y float64) {
	best := floats.MinIdx(l.y)
	return l.x[best], l.y[best]
}

// next returns the place to sample. It is false if every gap has a pending sample or none has room.
func (l *line) next(resolution float64) (x float64, ok bool) {
	for _, end := range [...]float64{0, 1} {
		if l.x[0] != end && l.x[len(l.x)-1] != end && !slices.Contains(l.pending, end) {
			return end, true
		}
	}
	if turn := len(l.x) + len(l.pending); turn%exploreEach != 0 {
		if x, ok = l.refine(resolution); ok {
			return x, true
		}
	}
	return l.explore()
}

// free says that no pending sample lies between samples i and k.
func (l *line) free(i, k int) bool {
	return !slices.ContainsFunc(l.pending, func(x float64) bool { return x >= l.x[i] && x <= l.x[k] })
}

// refine returns the vertex that promises most, of the parabolas through each dip and its two neighbours.
func (l *line) refine(resolution float64) (x float64, ok bool) {
	best := floats.MinIdx(l.y)
	goal := l.y[best] - resolution
	for i := range l.x {
		first, last := max(i-1, 0), min(i+1, len(l.x)-1)
		if l.y[i] > min(l.y[first], l.y[last]) || !l.free(first, last) || len(l.x) < 3 {
			continue
		}
		// Of the three parabolas through the dip, that of the closest samples is the truest.
		from := min(first, len(l.x)-3)
		for k := max(i-2, 0); i == best && k <= min(i, len(l.x)-3); k++ {
			if l.x[k+2]-l.x[k] < l.x[from+2]-l.x[from] {
				if vertex, _ := l.vertex(k); vertex > l.x[first] && vertex < l.x[last] {
					from = k
				}
			}
		}
		if vertex, y := l.vertex(from); y < goal && vertex > l.x[first] && vertex < l.x[last] && vertex != l.x[i] {
			x, goal, ok = vertex, y, true
		}
	}
	return x, ok
}

// vertex is the minimum of the parabola through sample i and the next two, or NaN if that has none.
func (l *line) vertex(i int) (x, y float64) {
	xs, ys := l.x[i:i+3], l.y[i:i+3]
	left, right := (ys[1]-ys[0])/(xs[1]-xs[0]), (ys[2]-ys[1])/(xs[2]-xs[1])
	curvature := (right - left) / (xs[2] - xs[0])
	if !(curvature > 0) {
		return math.NaN(), math.NaN()
	}
	x = (xs[0]+xs[1])/2 - left/(2*curvature)
	return x, ys[1] - curvature*(x-xs[1])*(x-xs[1])
}

// explore returns the middle of the gap in which the gentlest parabola would dip below the best value.
// That is the rule of STEP (Langerman, Seront and Bersini, 1994).
func (l *line) explore() (x float64, ok bool) {
	_, lowest := l.lowest()
	height := 0.0
	for _, y := range l.y {
		if !math.IsInf(y, 1) {
			height += math.Sqrt(y-lowest) / float64(len(l.y))
		}
	}
	goal := lowest - margin*height*height
	// A failed sample counts as a high one, since the best place may well lie beside it.
	rise := func(y float64) float64 {
		if math.IsInf(y, 1) {
			return 3 * height
		}
		return math.Sqrt(y - goal)
	}
	easiest := math.Inf(1)
	for i := range len(l.x) - 1 {
		gap := l.x[i+1] - l.x[i]
		difficulty := (rise(l.y[i]) + rise(l.y[i+1])) / gap
		if difficulty < easiest && l.free(i, i+1) {
			easiest, x, ok = difficulty, l.x[i]+gap/2, true
		}
	}
	return x, ok
}
