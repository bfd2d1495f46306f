// Package gaussian is the arithmetic of search.Update, for points in float64 and weights in float32.
//
// Every product is rounded before it is added, so that all processors, and the GPU's
// kernel learn.cu, agree to the bit.
package gaussian

import (
	"math"

	"msnsweep/internal/descent"
	"msnsweep/search"
)

// A Float is the precision that a distribution is kept in.
type Float interface{ float32 | float64 }

// Rates are an update's factors in that precision. learn.cu mirrors the struct.
type Rates[T Float] struct {
	Keep, Mean, Deviation T
	Adam                  descent.AdamRates[T]
	// Scale is the exponential of the update's Growth.
	Scale, PathKeep, PathGain, Path T
	Rule                            search.Rule
}

// RatesOf rounds an update's factors.
func RatesOf[T Float](u *search.Update) Rates[T] {
	r := Rates[T]{
		Keep: T(u.Keep), Mean: T(u.MeanRate), Deviation: T(u.DeviationRate), Scale: T(math.Exp(u.Growth)),
		PathKeep: T(u.PathKeep), PathGain: T(u.PathGain), Path: T(u.PathRate), Rule: u.Rule,
	}
	if u.AdamStep > 0 {
		r.Adam = descent.NewAdamRates[T](1-descent.Beta1, 1-descent.Beta2, descent.Epsilon, u.AdamStep)
	}
	return r
}

// Sums are the weighted sums of the directions, for a stretch of coordinates.
type Sums[T Float] struct{ Drift, Widening []T }

// Clear readies the sums for the first direction.
func (s Sums[T]) Clear() {
	clear(s.Drift)
	clear(s.Widening)
}

// Add adds direction k of the update.
func (s Sums[T]) Add(u *search.Update, k int, direction []T) {
	meanWeight, deviationWeight := T(u.MeanWeights[k]), T(u.DeviationWeights[k])
	drift, widening := s.Drift[:len(direction)], s.Widening[:len(direction)]
	for j, z := range direction {
		drift[j] += T(meanWeight * z)
		widening[j] += T(deviationWeight * (T(z*z) - 1))
	}
}

// A Distribution is a Gaussian's vectors. Without Adam the moments are nil. Only a path's rule reads that path.
type Distribution[T Float] struct {
	Mean, Deviation, Moment1, Moment2, Unit []T
	StepPath, CovariancePath                []T
}

// Move updates the coordinates that the sums stand for, which begin at first. It knows no limits.
func (d *Distribution[T]) Move(first int, sums Sums[T], r *Rates[T]) {
	for k, drift := range sums.Drift {
		j := first + k
		if r.Rule == search.StepPath {
			d.StepPath[j] = r.follow(d.StepPath[j], drift)
			continue
		}
		step := drift * d.Deviation[j]
		if d.Moment1 != nil {
			step = r.Adam.Follow(&d.Moment1[j], &d.Moment2[j], drift) * d.Unit[j]
		}
		d.Mean[j] = T(r.Keep*d.Mean[j]) + T(r.Mean*step)
		d.Deviation[j] *= T(d.factor(j, drift, sums.Widening[k], r) * r.Scale)
	}
}

func (r *Rates[T]) follow(path, drift T) T { return T(r.PathKeep*path) + T(r.PathGain*drift) }

// factor is what the rule multiplies a deviation by. The bounds keep it positive and finite.
func (d *Distribution[T]) factor(j int, drift, widening T, r *Rates[T]) T {
	change := T(r.Deviation * widening)
	switch r.Rule {
	case search.Exponential:
		return exp(min(max(change, -2), 2))
	case search.CovariancePath:
		path := r.follow(d.CovariancePath[j], drift)
		change += T(r.Path * (T(path*path) - 1))
		factor := T(math.Sqrt(float64(max(1+change, 0x1p-20))))
		d.CovariancePath[j] = path / factor
		return factor
	}
	return min(max(1+change, 0.5), 2)
}

// exp is good to 9 digits between -2 and 2. Libraries differ in their last bit, and Taylor's series does not.
func exp[T Float](x T) T {
	root := T(1)
	for k := T(12); k > 0; k-- {
		root = 1 + T(root*(x/(2*k)))
	}
	return root * root
}

// SquaredNorm sums a vector's squares in float64.
func SquaredNorm[T Float](vector []T) float64 {
	sum := 0.0
	for _, x := range vector {
		sum += float64(float64(x) * float64(x))
	}
	return sum
}
