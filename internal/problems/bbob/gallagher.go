package bbob

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/vec"
)

// gallagher is the highest of many Gaussian peaks. The logarithm of each is a quadratic
// in z, so one matrix product with (z^2, z, 1) gives them all, and one exp is enough.
func (in instance) gallagher(peaks int, span, firstCondition float64) []stage {
	dim, q := in.dim, in.q()
	rotate := q.matrix()
	places, centres := uniforms(dim*peaks, in.seed), make([]float64, dim*peaks)
	for i, u := range places {
		places[i] = span*u - span/2
	}
	floats.Scale(0.8, places[:dim])
	rotate.Apply(centres, places)

	ranks := argsort(uniforms(peaks-1, in.seed))
	quadratics := make([][]float64, peaks)
	for p := range peaks {
		height, condition := 10.0, firstCondition
		if p > 0 {
			height = 1.1 + 8*float64(p-1)/float64(peaks-2)
			condition = math.Pow(1000, float64(ranks[p-1])/float64(peaks-2))
		}
		quadratics[p] = logPeak(height/10, condition, centres[p*dim:][:dim], in.seed+1000*uint64(p))
	}
	logs := vec.NewMatrix(peaks, 2*dim+1, func(p, i int) float64 { return quadratics[p][i] })
	return []stage{multiply(q), belowHighestPeak(logs, peaks), oscillateValues(2), penalty(1)}
}

func argsort(numbers []float64) []int {
	order := make([]int, len(numbers))
	floats.Argsort(numbers, order)
	return order
}

// logPeak gives the coefficients of z^2, z and 1 in the logarithm of a peak.
func logPeak(height, condition float64, centre []float64, seed uint64) []float64 {
	dim := len(centre)
	quadratic := make([]float64, 2*dim+1)
	logCondition := math.Log(condition)
	for j, rank := range argsort(uniforms(dim, seed)) {
		quadratic[j] = logCondition * (float64(rank)/float64(dim-1) - 0.5)
	}
	vec.Exp(quadratic[:dim], quadratic[:dim])
	quadratic[2*dim] = math.Log(height)
	for j, y := range centre {
		c := quadratic[j] / float64(2*dim)
		quadratic[j] = -c
		quadratic[dim+j] = 2 * c * y
		quadratic[2*dim] -= c * y * y
	}
	return quadratic
}

func belowHighestPeak(logs vec.Matrix, peaks int) stage {
	var monomials, heights []float64
	return func(b *block) {
		monomials = monomials[:0]
		heights = resize(heights, len(b.values)*peaks)
		for i := range b.values {
			for _, z := range b.row(b.z, i) {
				monomials = append(monomials, z*z)
			}
			monomials = append(append(monomials, b.row(b.z, i)...), 1)
		}
		logs.Apply(heights, monomials)
		for i := range b.values {
			b.values[i] = floats.Max(heights[i*peaks:][:peaks])
		}
		vec.Exp(b.values, b.values)
		for i, share := range b.values {
			b.values[i] = 10 * math.Abs(1-share) // rounding can lift the top a hair above 1
		}
	}
}
