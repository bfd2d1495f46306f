// Package cma is the core of CMA-ES: one Gaussian in an unbounded space that is sampled,
// updated and tested for having finished. Bounds and restarts are its user's business.
// Symbols and equation numbers are those of Hansen, "The CMA Evolution Strategy: A
// Tutorial" (arXiv 1604.00772).
package cma

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/random"
	"msnsweep/optimizers/internal/linalg"
	"msnsweep/optimizers/internal/rank"
)

// Options change the strategy. The zero value is active CMA-ES without limits.
type Options struct {
	// Passive leaves out the negative weights, which shrink the covariance towards bad points.
	Passive bool
	// MaxDeviation, if not 0, limits the standard deviation of every coordinate.
	MaxDeviation float64
}

// A Strategy is the distribution N(Mean, Sigma² C) with its evolution paths. A generation is
// Sample, any number of Replace, and Update. Its size may change from one to the next;
// only one larger than all before allocates.
type Strategy struct {
	// Mean and Sigma may be changed between generations.
	Mean  []float64
	Sigma float64

	dim     int
	options Options
	rates   rates

	c                 linalg.Matrix
	eigen             *linalg.Eigen
	axes              linalg.Matrix // row i is eigenvector i times its standard deviation
	pathC, pathSigma  []float64
	generation, stale int // stale counts the updates since C was decomposed
	broken            bool
	history           history

	// Column k of z is sample k along the axes. Row k of y is its offset from the mean, over Sigma.
	z, y linalg.Matrix

	weighted, rankMu linalg.Matrix
	order            []int
	share, lengths   []float64 // each sample's weight in the mean, and its squared norm in z
	step             []float64
}

// New returns a strategy that is ready once it has been Reset.
func New(dim int, options Options) *Strategy {
	s := &Strategy{
		Mean: make([]float64, dim), dim: dim, options: options, eigen: linalg.NewEigen(dim),
		pathC: make([]float64, dim), pathSigma: make([]float64, dim), step: make([]float64, dim),
	}
	s.c.Resize(dim, dim)
	s.axes.Resize(dim, dim)
	return s
}

// Reset forgets everything and starts from a round Gaussian.
func (s *Strategy) Reset(mean []float64, sigma float64) {
	copy(s.Mean, mean)
	s.Sigma = sigma
	s.generation = 0
	s.stale = 0
	s.broken = false
	s.c.SetIdentity()
	s.axes.SetIdentity()
	s.eigen.Reset()
	clear(s.pathC)
	clear(s.pathSigma)
	s.history.reset(sigma)
}

// Generation counts the updates since Reset.
func (s *Strategy) Generation() int { return s.generation }

// Deviation is the standard deviation of coordinate j.
func (s *Strategy) Deviation(j int) float64 { return s.Sigma * math.Sqrt(s.c.Row(j)[j]) }

// Widen raises the standard deviation of coordinate j to the least one, between generations.
func (s *Strategy) Widen(j int, least float64) {
	s.c.Row(j)[j] = max(s.c.Row(j)[j], least/s.Sigma*least/s.Sigma)
}

// Sample draws a generation of at least two points, one after another.
func (s *Strategy) Sample(rng *random.Source, points []float64) {
	lambda := len(points) / s.dim
	s.z.Resize(s.dim, lambda)
	rng.FillNormal(s.z.Data[:s.dim*s.z.Stride()])
	s.y.MulTransposed(&s.z, &s.axes)
	mean, sigma, stride := s.Mean, s.Sigma, s.y.Stride()
	for k := range lambda {
		point, y := points[k*len(mean):][:len(mean)], s.y.Data[k*stride:][:len(mean)]
		for j, m := range mean {
			point[j] = m + sigma*y[j] // (40)
		}
	}
}

// Whiten writes a point's place along the axes, in standard deviations from the mean.
// The norm of the result is the Mahalanobis distance.
func (s *Strategy) Whiten(z, point []float64) {
	floats.SubTo(s.step, point, s.Mean)
	for i, variance := range s.eigen.Values {
		z[i] = floats.Dot(s.axes.Row(i), s.step) / (s.Sigma * variance)
	}
}

// Colour is the inverse of Whiten.
func (s *Strategy) Colour(point, z []float64) {
	copy(point, s.Mean)
	for i, x := range z {
		floats.AddScaled(point, s.Sigma*x, s.axes.Row(i))
	}
}

// Replace makes Update take a point from elsewhere, such as a repaired one or a model's
// optimum, for sample k. A step longer than samples usually are is learnt from as a shorter
// one (Hansen, "Injecting external solutions into CMA-ES", 2011).
func (s *Strategy) Replace(k int, point []float64) {
	n, y := float64(s.dim), s.y.Row(k)
	s.Whiten(y, point)
	shrink := min(1, (math.Sqrt(n)+2*n/(n+2))/floats.Norm(y, 2))
	for i := range y {
		s.z.Row(i)[k] = shrink * y[i]
		y[i] = shrink * (point[i] - s.Mean[i]) / s.Sigma
	}
}

// Update learns from the values of the last Sample. Lower is better; none may be NaN.
func (s *Strategy) Update(values []float64) {
	lambda := len(values)
	s.rates.set(s.dim, lambda, s.options.Passive)
	s.order = resized(s.order, lambda)
	s.share = resized(s.share, lambda)
	s.lengths = resized(s.lengths, lambda)
	rank.Order(s.order, values)
	for i, k := range s.order {
		s.share[k] = max(0, s.rates.weights[i])
	}
	s.generation++
	s.history.record(values, s.order)

	length := s.followSigmaPath()
	r := &s.rates
	settled := length/math.Sqrt(1-math.Pow(1-r.cSigma, 2*float64(s.generation))) < (1.4+2/float64(s.dim+1))*r.chi
	s.move(settled)
	s.adaptCovariance(settled)
	s.Sigma *= math.Exp(min(1, r.cSigma/r.dSigma*(length/r.chi-1))) // (44)
	s.limitDeviations()
	s.stale++
	if float64(s.stale) >= r.staleLimit {
		s.decompose()
	}
}

func resized[T any](values []T, n int) []T { return slices.Grow(values[:0], n)[:n] }

// followSigmaPath is equation (43). It returns the path's length.
func (s *Strategy) followSigmaPath() float64 {
	r := &s.rates
	floats.Scale(1-r.cSigma, s.pathSigma)
	gain := math.Sqrt(r.cSigma * (2 - r.cSigma) * r.muEff)
	clear(s.lengths)
	for i := range s.dim {
		z := s.z.Row(i)
		floats.AddScaled(s.pathSigma, gain*floats.Dot(z, s.share), s.eigen.Vectors.Row(i))
		for k, x := range z {
			s.lengths[k] += x * x
		}
	}
	return math.Sqrt(floats.Dot(s.pathSigma, s.pathSigma))
}

// move is equations (41), (42) and (45).
func (s *Strategy) move(settled bool) {
	r, step := &s.rates, s.step
	clear(step)
	for i, k := range s.order[:r.mu] {
		weight := r.weights[i]
		for j, y := range s.y.Row(k)[:len(step)] {
			step[j] += weight * y
		}
	}
	floats.AddScaled(s.Mean, s.Sigma, step)
	floats.Scale(1-r.cC, s.pathC)
	if settled {
		floats.AddScaled(s.pathC, math.Sqrt(r.cC*(2-r.cC)*r.muEff), step)
	}
}

// adaptCovariance is equations (46) and (47), on the lower triangle.
func (s *Strategy) adaptCovariance(settled bool) {
	r := &s.rates
	s.weighted.Resize(s.y.Rows, s.dim)
	for i, k := range s.order {
		weight := r.cMu * r.weights[i]
		if weight < 0 {
			weight *= float64(s.dim) / (s.lengths[k] + 1e-300)
		}
		weighted := s.weighted.Row(k)
		for j, y := range s.y.Row(k)[:len(weighted)] {
			weighted[j] = weight * y
		}
	}
	s.rankMu.MulTransposed(&s.weighted, &s.y)
	keep := 1 - r.c1 - r.cMu*r.weightSum
	if !settled {
		keep += r.c1 * r.cC * (2 - r.cC)
	}
	for i := range s.dim {
		row, rankMu, gain := s.c.Row(i)[:i+1], s.rankMu.Row(i), r.c1*s.pathC[i]
		for j, old := range row {
			row[j] = keep*old + gain*s.pathC[j] + rankMu[j]
		}
	}
}

// limitDeviations shrinks the coordinates that are too wide and keeps their correlations.
func (s *Strategy) limitDeviations() {
	if s.options.MaxDeviation == 0 {
		return
	}
	for j := range s.dim {
		if shrink := s.options.MaxDeviation / s.Deviation(j); shrink < 1 {
			s.pathC[j] *= shrink
			floats.Scale(shrink, s.c.Row(j)[:j+1])
			for i := j; i < s.dim; i++ {
				s.c.Row(i)[j] *= shrink
			}
		}
	}
}

// decompose finds the axes of C. If rounding has cost C its definiteness, C is made
// round, so that samples stay finite, and Stop says so.
func (s *Strategy) decompose() {
	s.stale = 0
	if !s.eigen.Decompose(&s.c) || floats.Min(s.eigen.Values) <= 0 {
		s.broken = true
		s.c.SetIdentity()
		s.eigen.Reset()
	}
	for i, variance := range s.eigen.Values {
		floats.ScaleTo(s.axes.Row(i), math.Sqrt(variance), s.eigen.Vectors.Row(i))
	}
}

// State returns pointers to all that changes, as search.SaveState takes them. It holds
// between Sample and Update too.
func (s *Strategy) State() []any {
	fields := []any{&s.Mean, &s.Sigma, &s.pathC, &s.pathSigma, &s.generation, &s.stale, &s.broken, &s.eigen.Values}
	for _, m := range []*linalg.Matrix{&s.c, &s.eigen.Vectors, &s.axes, &s.z, &s.y} {
		fields = append(fields, &m.Rows, &m.Cols, &m.Data)
	}
	return append(fields, s.history.state()...)
}
