package local

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/optimizers/internal/linalg"
)

// The prior variances of a polynomial's parts, beside 1 for the quadratic terms. A search on test functions chose them.
const (
	// freePrior leaves the constant, the slope and a round bowl to the points alone.
	freePrior  = 1e6
	cubicPrior = 8e-4
	// What no such polynomial explains is noise. It grows with the distance, and makes outliers count for nothing.
	nearNoise, farNoise, farthestNoise, outlierNoise = 2e-3, 7e-3, 1e-4, 5e-5
	// optimism is about how much smaller the squared residuals of the fitted points are than those of new ones.
	optimism = 2
)

// maxValue is the most medians that a value may be. One beyond is taken for a penalty, and left out.
const maxValue = 1e4

// A kernelFitter takes the mean of a Gaussian process of cubic polynomials, and keeps its terms up to the second
// order. So dim + 2 points give a slope and a round bowl, and more bend that as far as they can tell. The work is
// cubic in the points, where least squares need a point for each of a quadratic's terms.
type kernelFitter struct {
	dim int
	// warps is how many of the bends are tried.
	warps int

	// Point k is row k of points and column k of transposed.
	points, transposed              linalg.Matrix
	values, weights, squaredLengths []float64

	kernel, scratch linalg.Matrix
	cholesky        linalg.Cholesky
	// dual has each point's coefficient in the solution.
	dual, trial []float64
}

func resized(values []float64, n int) []float64 { return slices.Grow(values[:0], n)[:n] }

func (f *kernelFitter) begin(n int) bool {
	f.points.Resize(n, f.dim)
	f.transposed.Resize(f.dim, n)
	f.values = resized(f.values, n)
	f.weights = resized(f.weights, n)
	f.squaredLengths = resized(f.squaredLengths, n)
	return n > 1
}

func (f *kernelFitter) set(k int, z []float64, value, weight float64) {
	copy(f.points.Row(k), z)
	for j, x := range z {
		f.transposed.Row(j)[k] = x
	}
	f.values[k] = value
	f.weights[k] = weight
	f.squaredLengths[k] = floats.Dot(z, z)
}

func (f *kernelFitter) solve(m *model) bool {
	if !f.normalise() || !f.factorise() {
		return false
	}
	f.warp()
	f.cholesky.Finish(f.dual)

	f.scratch.Resize(len(f.dual), f.dim)
	for k, coefficient := range f.dual {
		floats.ScaleTo(f.scratch.Row(k), 2*coefficient, f.points.Row(k))
	}
	m.hessian.MulTransposed(&f.scratch, &f.points)
	bowl := 2 * freePrior * floats.Dot(f.dual, f.squaredLengths)
	for j := range f.dim {
		m.gradient[j] = freePrior * floats.Dot(f.dual, f.transposed.Row(j))
		m.hessian.Row(j)[j] += bowl
	}
	m.misfit = f.misfit(m, freePrior*floats.Sum(f.dual))
	return true
}

// normalise divides the values by the median of those that are not 0, and says whether there are any.
func (f *kernelFitter) normalise() bool {
	sizes := f.trial[:0]
	for _, value := range f.values {
		if value != 0 {
			sizes = append(sizes, math.Abs(value))
		}
	}
	f.trial = sizes
	if len(sizes) == 0 {
		return false
	}
	slices.Sort(sizes)
	median := sizes[len(sizes)/2]
	for k, value := range f.values {
		f.values[k] = value / median
		if !(math.Abs(f.values[k]) <= maxValue) {
			f.values[k], f.weights[k] = 0, 0
		}
	}
	return true
}

func (f *kernelFitter) factorise() bool {
	f.kernel.MulTransposed(&f.transposed, &f.transposed)
	for i, squared := range f.squaredLengths {
		row := f.kernel.Row(i)[i:]
		others := f.squaredLengths[i:][:len(row)]
		for k, product := range row {
			row[k] = freePrior*(1+product+squared*others[k]) + product*product*(1+cubicPrior*product)
		}
		height := f.values[i] * f.values[i]
		row[0] += nearNoise + squared*squared*(farNoise+farthestNoise*squared) + outlierNoise*height*height
		if f.weights[i] == 0 {
			row[0] *= 1e30
		}
	}
	return f.cholesky.Factorise(&f.kernel)
}

// bends are the warps of the values: none, two that flatten steep walls, and two that round off cones and cusps.
var bends = []float64{0, 0.25, 1.9, -0.3, -1.8}

// bent is a rising function of a value that keeps 1 and all up to 0, and its derivative.
func bent(value, bend float64) (y, slope float64) {
	switch {
	case value <= 0 || bend == 0:
		return value, 1
	case bend > 0:
		unit := math.Log1p(bend)
		return math.Log1p(bend*value) / unit, bend / (1 + bend*value) / unit
	}
	return value * (1 - bend*value) / (1 - bend), (1 - 2*bend*value) / (1 - bend)
}

// warp bends the values in the way that makes them likeliest, and leaves them whitened in f.dual.
// A rising function of the objective has the same minimum, and may be much closer to a quadratic.
func (f *kernelFitter) warp() {
	tried := bends[:f.warps]
	if len(f.values) < f.dim+5 { // a bowl fits so few points, however they are bent
		tried = bends[:1]
	}
	chosen, least := 0.0, math.Inf(1)
	for i, bend := range tried {
		f.trial = resized(f.trial, len(f.values))
		stretch := 0.0
		for k, value := range f.values {
			y, slope := bent(value, bend)
			f.trial[k] = y
			stretch += math.Log(slope)
		}
		f.cholesky.Whiten(f.trial)
		cost := math.Log(floats.Dot(f.trial, f.trial))/2 - stretch/float64(len(f.values))
		if i == 0 || cost < least {
			chosen, least = bend, cost
			f.dual, f.trial = f.trial, f.dual
		}
	}
	for k, value := range f.values {
		f.values[k], _ = bent(value, chosen)
	}
}

// misfit looks mostly at the nearest points.
func (f *kernelFitter) misfit(m *model, constant float64) float64 {
	f.scratch.MulTransposed(&f.transposed, &m.hessian)
	var weights, sum, squares, residuals float64
	for k, value := range f.values {
		z := f.points.Row(k)
		residual := value - constant - floats.Dot(z, m.gradient) - floats.Dot(z, f.scratch.Row(k))/2
		weight := f.weights[k] * f.weights[k]
		weight *= weight
		weights += weight
		sum += weight * value
		squares += weight * value * value
		residuals += weight * residual * residual
	}
	if variation := squares - sum*sum/weights; optimism*residuals < variation {
		return math.Sqrt(optimism * residuals / variation)
	}
	return 1
}
