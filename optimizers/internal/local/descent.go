package local

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/random"
)

// steepestFall is the least share of a radius that a win leaves of it.
const steepestFall = 0.1

// gainMemory is the share of an anchor's recent gains that still counts a round later.
const gainMemory = 0.8

// leastProbes is the fewest points that Probe takes.
const leastProbes = 3

// A Descent moves anchors downhill. It holds only scratch space, so one serves them all.
type Descent struct {
	*tuning
	dim   int
	model *model
	// fitter serves the anchors, and squares the trend.
	fitter  fitter
	squares *squaresFitter
	// neighbours are in order of distance.
	neighbours []neighbour
	trend      Anchor

	z, centre, direction, matrix, sorted []float64
}

type neighbour struct {
	index   int
	squared float64
}

// newDescent returns a descent in that many dimensions.
func newDescent(dim int, tuning *tuning, fitter fitter) *Descent {
	return &Descent{
		tuning: tuning, dim: dim, model: newModel(dim), fitter: fitter,
		squares: &squaresFitter{dim: dim}, trend: newAnchor(dim),
		z: make([]float64, dim), centre: make([]float64, dim), direction: make([]float64, dim),
		matrix: make([]float64, dim*dim),
	}
}

// Probe writes points around an anchor: two minima of a model of
// its neighbours in the archive, within a short and a long reach, and a Gaussian
// cloud. The better the model fits, the nearer the cloud lies to the first minimum.
func (d *Descent) Probe(a *Anchor, archive *Archive, rng *random.Source, points []float64) {
	d.gather(a, archive, d.modelPoints)
	if a.radius == 0 {
		a.radius = d.firstRadius * d.typicalDistance()
	}
	centre, trust := a.Point, 0.0
	if d.fit(a, archive) {
		a.misfit = d.model.misfit
		fresh := float64(len(points)/d.dim) / float64(len(d.neighbours))
		d.reshape(a, min(d.shapeGain*fresh, d.shapeRate)*math.Pow(1-a.misfit, d.shapePower))
		near, far := points[:d.dim], points[d.dim:2*d.dim]
		d.minimise(a, d.shortReach*a.radius, near)
		d.minimise(a, d.longReach*a.radius, far)
		points = points[d.dim:]
		if !slices.Equal(near, far) {
			points = points[d.dim:]
		}
		trust = math.Pow(1-a.misfit, d.trustPower)
		centre = floats.AddScaledTo(d.centre, a.Point, trust, floats.SubTo(d.z, near, a.Point))
	}
	deviation := d.cloud * a.radius * (1 - d.tightening*trust) / math.Sqrt(float64(d.dim))
	for point := range slices.Chunk(points, d.dim) {
		copy(point, centre)
		for i := range d.dim {
			floats.AddScaled(point, deviation*rng.Normal(), a.row(a.axes, i))
		}
	}
	confine(points)
}

// confine clips points to the unit cube. NaN goes to 0.
func confine(points []float64) {
	for j, x := range points {
		if !(x >= 0) {
			points[j] = 0
		} else if x > 1 {
			points[j] = 1
		}
	}
}

// Learn moves the anchor to its best probe, if that is better, and sets the step size from the length of that move.
func (d *Descent) Learn(a *Anchor, points, values []float64) {
	// Few probes for their dimension say little, and change the step size little.
	evidence := min(math.Pow(float64(len(values))/12, 0.25)*d.evidence, 2)
	best, change := floats.MinIdx(values), d.afterLoss
	a.gain = gainMemory*a.gain + max(a.Value-values[best], 0)
	if point := points[best*d.dim:][:d.dim]; values[best] < a.Value {
		length := math.Sqrt(a.whiten(d.z, point))
		change = max(d.afterWin*length/a.radius, steepestFall)
		copy(a.Point, point)
		a.Value = values[best]
	}
	a.radius *= math.Pow(change, evidence)
	d.sorted = append(d.sorted[:0], values...)
	slices.Sort(d.sorted)
	a.Spread = d.sorted[len(values)/2] - a.Value
}

// Trend writes the lowest point of one quadratic through all of the archive, and
// returns the model's misfit. It says whether there is such a model.
func (d *Descent) Trend(archive *Archive, point []float64) (misfit float64, ok bool) {
	if !d.squares.begin(archive.Len()) {
		return 1, false
	}
	for j := range point {
		point[j] = 0.5
	}
	d.trend.Reset(point, 0)
	for k, value := range archive.Values {
		d.trend.whiten(d.z, archive.Point(k))
		d.squares.set(k, d.z, value-archive.Values[0], 1)
	}
	if !d.model.fit(d.squares) {
		return 1, false
	}
	d.reshape(&d.trend, 0)
	d.minimise(&d.trend, math.Sqrt(float64(d.dim)), point)
	return d.model.misfit, true
}

// gather finds the anchor's k nearest points.
func (d *Descent) gather(a *Anchor, archive *Archive, k int) {
	near := d.neighbours[:0]
	// The newest come first: they are mostly the nearest, so few are inserted.
	for n, age := archive.Len(), 1; age <= n; age++ {
		index := archive.oldest - age
		if index < 0 {
			index += n
		}
		squared := a.whiten(d.z, archive.Point(index))
		if len(near) < k {
			near = append(near, neighbour{})
		} else if squared >= near[k-1].squared {
			continue
		}
		i := len(near) - 1
		for ; i > 0 && near[i-1].squared > squared; i-- {
			near[i] = near[i-1]
		}
		near[i] = neighbour{index, squared}
	}
	d.neighbours = near
}

// typicalDistance is that of the anchor's closer neighbours. It has none if only another search has found a value.
func (d *Descent) typicalDistance() float64 {
	if n := len(d.neighbours); n > 0 && d.neighbours[n/3].squared > 0 {
		return math.Sqrt(d.neighbours[n/3].squared)
	}
	return 0.1
}

// fit models the neighbours, the nearer with more weight, in the anchor's own lengths.
func (d *Descent) fit(a *Anchor, archive *Archive) bool {
	if !d.fitter.begin(len(d.neighbours)) {
		return false
	}
	unit := d.typicalDistance()
	for k, n := range d.neighbours {
		a.whiten(d.z, archive.Point(n.index))
		floats.Scale(1/unit, d.z)
		d.fitter.set(k, d.z, archive.Values[n.index]-a.Value, 1/(1+n.squared/(unit*unit)))
	}
	if !d.model.fit(d.fitter) {
		return false
	}
	floats.Scale(1/unit, d.model.slope)
	floats.Scale(1/(unit*unit), d.model.curvature)
	return true
}
