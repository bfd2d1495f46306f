package local

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// An Archive holds a limited number of points with finite values.
type Archive struct {
	// Points lie one after another.
	Points, Values []float64

	dim, oldest int
}

// newArchive makes room for that many points.
func newArchive(dim, capacity int) *Archive {
	return &Archive{dim: dim, Points: make([]float64, 0, capacity*dim), Values: make([]float64, 0, capacity)}
}

// Len counts the points.
func (a *Archive) Len() int { return len(a.Values) }

// Point returns point i.
func (a *Archive) Point(i int) []float64 { return a.Points[i*a.dim : (i+1)*a.dim] }

// Push adds a point. A full archive forgets its oldest.
func (a *Archive) Push(point []float64, value float64) {
	if !a.settle(point, value) {
		a.set(a.oldest, point, value)
		a.oldest = (a.oldest + 1) % a.Len()
	}
}

// Offer adds a point. A full archive forgets its worst, which may be the new one.
func (a *Archive) Offer(point []float64, value float64) {
	if !a.settle(point, value) {
		if worst := floats.MaxIdx(a.Values); value < a.Values[worst] {
			a.set(worst, point, value)
		}
	}
}

// settle deals with a point unless another must make room for it.
func (a *Archive) settle(point []float64, value float64) (done bool) {
	if math.IsInf(value, 0) {
		return true
	}
	if a.Len() == cap(a.Values) {
		return false
	}
	a.Points = append(a.Points, point...)
	a.Values = append(a.Values, value)
	return true
}

func (a *Archive) set(i int, point []float64, value float64) {
	copy(a.Point(i), point)
	a.Values[i] = value
}

// Remove puts the last point in the place of point i.
func (a *Archive) Remove(i int) {
	last := a.Len() - 1
	a.set(i, a.Point(last), a.Values[last])
	a.Points = a.Points[:last*a.dim]
	a.Values = a.Values[:last]
}

// Clear forgets all points.
func (a *Archive) Clear() {
	a.Points = a.Points[:0]
	a.Values = a.Values[:0]
	a.oldest = 0
}

// Beats says whether a point with a lower value lies within the distance.
func (a *Archive) Beats(point []float64, value, distance float64) bool {
	for i, other := range a.Values {
		if other < value && Near(point, a.Point(i), distance) {
			return true
		}
	}
	return false
}

// Near says whether two points are within a Euclidean distance.
func Near(x, y []float64, distance float64) bool {
	left := distance * distance
	for j := range x {
		left -= (x[j] - y[j]) * (x[j] - y[j])
		if left < 0 {
			return false
		}
	}
	return true
}

// State returns pointers to all that changes, as search.SaveState takes them.
func (a *Archive) State() []any { return []any{&a.Points, &a.Values, &a.oldest} }
