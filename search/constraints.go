package search

import "math"

// Infeasible is the lowest value that an optimizer is told for a point which breaks a constraint.
// It lies above every feasible value, and stays the same all through a run, so that
// any two values can be compared: feasible beats infeasible, and less violation beats more.
const Infeasible = 1e100

// violationScale lets a violation as small as 1e-30 keep its digits beside Infeasible.
const violationScale = 1e130

// Violation sums how far constraints lie above 0. One that is NaN makes it infinite.
func Violation(constraints []float64) (sum float64) {
	for _, g := range constraints {
		if math.IsNaN(g) {
			return math.Inf(1)
		}
		sum += max(g, 0)
	}
	return sum
}

// Penalized is what an optimizer is told for a value, lower being better, with that violation.
func Penalized(value, violation float64) float64 {
	if violation > 0 {
		return Infeasible + violationScale*violation
	}
	return min(value, math.Nextafter(Infeasible, 0))
}
