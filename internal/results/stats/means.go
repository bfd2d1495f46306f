package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Moments are the mean of a sample and its standard deviation, with n - 1 as the divisor.
type Moments struct{ Mean, Deviation float64 }

// MomentsOf has neither figure if a value is not finite, and no deviation for one value.
func MomentsOf(values []float64) Moments {
	largest := floats.Norm(values, math.Inf(1))
	if len(values) == 0 || floats.HasNaN(values) || math.IsInf(largest, 0) {
		return Moments{math.NaN(), math.NaN()}
	}
	if len(values) == 1 {
		return Moments{values[0], math.NaN()}
	}
	// Scaling by a power of two is exact, and keeps the squares of 1e200 and of 1e-200 in range.
	_, exponent := math.Frexp(largest)
	scaled := make([]float64, len(values))
	for i, x := range values {
		scaled[i] = math.Ldexp(x, -exponent)
	}
	if floats.Min(scaled) == floats.Max(scaled) {
		return Moments{values[0], 0}
	}
	mean, deviation := stat.MeanStdDev(scaled, nil)
	return Moments{math.Ldexp(mean, exponent), math.Ldexp(deviation, exponent)}
}

// A MeanOfMeans gives independent samples the same weight, whatever their sizes. The zero value has none.
type MeanOfMeans struct {
	samples int
	// sum and variance are those of the samples' means, and fourth is the divisor of the degrees of freedom.
	sum, variance, fourth float64
}

// Add takes a sample of so many values.
func (m *MeanOfMeans) Add(sample Moments, size int) {
	variance := sample.Deviation * sample.Deviation / float64(size)
	m.samples++
	m.sum += sample.Mean
	m.variance += variance
	m.fourth += variance * variance / float64(size-1)
}

// Mean is that of the samples' means.
func (m *MeanOfMeans) Mean() float64 { return m.sum / float64(m.samples) }

// Interval is Student's, with Welch and Satterthwaite's degrees of freedom. A sample of one value leaves none.
func (m *MeanOfMeans) Interval() Interval {
	if math.IsNaN(m.variance) || m.samples == 0 {
		return NoInterval
	}
	half := 0.0
	if m.fourth > 0 {
		student := distuv.StudentsT{Sigma: math.Sqrt(m.variance), Nu: m.variance * m.variance / m.fourth}
		half = student.Quantile(1-Alpha/2) / float64(m.samples)
	}
	return Interval{m.Mean() - half, m.Mean() + half}
}
