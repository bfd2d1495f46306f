package bbob

import (
	"math"
	"slices"

	"msnsweep/internal/vec"
)

// The stages in this file change z and leave the values alone.

// perCoordinate repeats one number for each coordinate to the length of a block,
// so that a stage needs only one loop however few coordinates there are.
type perCoordinate struct{ one, repeated []float64 }

func (p *perCoordinate) like(z []float64) []float64 {
	if len(p.repeated) < len(z) {
		p.repeated = slices.Repeat(p.one, len(z)/len(p.one))
	}
	return p.repeated[:len(z)]
}

func subtract(origin []float64) stage {
	origins := perCoordinate{one: origin}
	return func(b *block) {
		z := b.z
		for i, x := range origins.like(z) {
			z[i] -= x
		}
	}
}

func scale(factor []float64) stage {
	factors := perCoordinate{one: factor}
	return func(b *block) {
		z := b.z
		for i, x := range factors.like(z) {
			z[i] *= x
		}
	}
}

// scaleBySign multiplies each coordinate by the one factor or the other.
func scaleBySign(ifPositive, ifNegative []float64) stage {
	positives, negatives := perCoordinate{one: ifPositive}, perCoordinate{one: ifNegative}
	return func(b *block) {
		factors := [2][]float64{positives.like(b.z), negatives.like(b.z)}
		for i, z := range b.z {
			b.z[i] = z * factors[signBit(z)][i]
		}
	}
}

// signBit picks from a table, where a branch would be mispredicted every other time.
func signBit(x float64) uint64 { return math.Float64bits(x) >> 63 }

func multiply(s square) stage {
	matrix := s.matrix()
	return func(b *block) {
		matrix.Apply(b.spare[0], b.z)
		b.z, b.spare[0] = b.spare[0], b.z
	}
}

// logMagnitudes writes ln |z|, kept finite at 0 so that it can be multiplied by 0.
func logMagnitudes(logs, z []float64) {
	for i, x := range z {
		logs[i] = math.Abs(x) + 0x1p-1022
	}
	vec.Log(logs, logs)
}

// multiplyByExp multiplies z by e to the exponents, which it overwrites.
func multiplyByExp(z, exponents []float64) {
	vec.Exp(exponents, exponents)
	for i, factor := range exponents {
		z[i] *= factor
	}
}

// oscillate is T_osz.
func oscillate(b *block) { oscillateIn(b.z, b) }

func oscillateIn(z []float64, b *block) {
	frequencies := [2][2]float64{{10, 7.9}, {5.5, 3.1}}
	first, second := b.spare[0][:len(z)], b.spare[1][:len(z)]
	logMagnitudes(first, z)
	for i, h := range first {
		c := &frequencies[signBit(z[i])]
		first[i] = c[0] * h
		second[i] = c[1] * h
	}
	vec.Sin(first, first)
	vec.Sin(second, second)
	for i := range first {
		first[i] = 0.049 * (first[i] + second[i])
	}
	multiplyByExp(z, first)
}

// skew is T_asy: it raises a positive coordinate to the power 1 + beta t sqrt(z).
func (in instance) skew(beta float64) stage {
	grades := perCoordinate{one: in.graded(func(t float64) float64 { return beta * t })}
	return func(b *block) {
		isPositive := [2]float64{1, 0}
		exponents, roots := b.spare[0], b.spare[1]
		logMagnitudes(exponents, b.z)
		vec.SqrtAbs(roots, b.z)
		for i, grade := range grades.like(b.z) {
			exponents[i] *= grade * roots[i] * isPositive[signBit(b.z[i])]
		}
		multiplyByExp(b.z, exponents)
	}
}
