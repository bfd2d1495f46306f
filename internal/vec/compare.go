package vec

import "slices"

// Extremes returns the lowest and the highest of one or more values, of which none is NaN.
func Extremes(values []float64) (low, high float64) {
	if accelerated && len(values) >= lanes {
		return extremesKernel(values)
	}
	return slices.Min(values), slices.Max(values)
}

// CountLower writes for each value how many of them are lower, and says whether it could: without
// its kernel, comparing all pairs is slower than sorting.
func CountLower(counts []int, values []float64) bool {
	if !accelerated || len(values) < lanes {
		return false
	}
	countLowerKernel(counts[:len(values)], values)
	return true
}
