package bbob

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/vec"
)

// The stages in this file turn z into values. They may spoil z, and all but the
// penalty and the ripples overwrite the values.

// penalty adds to the values of points outside the box.
func penalty(weight float64) stage {
	return func(b *block) { addExcess(b, b.x, limit, weight) }
}

func addExcess(b *block, coordinates []float64, bound, weight float64) {
	for i, x := range coordinates {
		if excess := math.Abs(x) - bound; excess > 0 {
			b.values[i/b.dim] += weight * excess * excess
		}
	}
}

func sphere(b *block) { vec.Dots(b.values, b.z, b.z) }

func weightedSquares(sums, z, weights []float64) {
	for i, x := range z {
		z[i] = x * x
	}
	vec.WeightedSums(sums, z, weights)
}

func ellipsoid(weights []float64) stage {
	return func(b *block) { weightedSquares(b.values, b.z, weights) }
}

// firstAndRest weighs the first coordinate apart from the others.
func (in instance) firstAndRest(first, rest float64) []float64 {
	weights := in.all(rest)
	weights[0] = first
	return weights
}

// ripples adds the cosine term of Rastrigin's function.
func ripples(b *block) {
	vec.CosTurns(b.z, b.z)
	vec.Sums(b.sums[0], b.z)
	for i, sum := range b.sums[0] {
		b.values[i] += 10 * (float64(b.dim) - sum)
	}
}

func slope(signs, weights []float64) stage {
	return func(b *block) {
		for i := range b.values {
			for j, x := range b.row(b.z, i) {
				b.values[i] += weights[j] * (limit - min(signs[j]*x, limit))
			}
		}
	}
}

// raise takes positive numbers to a power, in place.
func raise(numbers []float64, power float64) {
	vec.Log(numbers, numbers)
	floats.Scale(power, numbers)
	vec.Exp(numbers, numbers)
}

func oscillateValues(power float64) stage {
	return func(b *block) {
		oscillateIn(b.values, b)
		raise(b.values, power)
	}
}

func stepEllipsoid(r square, weights []float64) stage {
	rotate := multiply(r)
	return func(b *block) {
		tilts := b.sums[0]
		for i := range tilts {
			tilts[i] = 1e-4 * math.Abs(b.z[i*b.dim])
		}
		for i, w := range b.z {
			if math.Abs(w) > 0.5 {
				b.z[i] = round(w)
			} else {
				b.z[i] = round(10*w) / 10
			}
		}
		rotate(b)
		weightedSquares(b.values, b.z, weights)
		for i, tilt := range tilts {
			b.values[i] = 0.1 * max(tilt, b.values[i])
		}
	}
}

// pairs returns room for one term for each pair of neighbouring coordinates.
func (b *block) pairs(spare int) []float64 { return b.spare[spare][:len(b.z)-len(b.values)] }

// valleyTerms writes the terms of Rosenbrock's function at c z + offset.
func valleyTerms(b *block, offset float64) []float64 {
	c := max(1, math.Sqrt(float64(b.dim))/8)
	terms := b.pairs(0)[:0]
	for i := range b.values {
		z := b.row(b.z, i)
		previous := c*z[0] + offset
		for _, next := range z[1:] {
			next = c*next + offset
			wall, floor := previous*previous-next, previous-1
			terms = append(terms, 100*wall*wall+floor*floor)
			previous = next
		}
	}
	return terms
}

func rosenbrock(offset float64) stage {
	return func(b *block) { vec.Sums(b.values, valleyTerms(b, offset)) }
}

func griewankRosenbrock(b *block) {
	terms, cosines := valleyTerms(b, 0.5), b.pairs(1)
	vec.Cos(cosines, terms)
	for i, q := range terms {
		terms[i] = q/4000 + (1 - cosines[i])
	}
	vec.Sums(b.values, terms)
	floats.Scale(10/float64(b.dim-1), b.values)
}

func sharpRidge(rest []float64) stage {
	return func(b *block) {
		weightedSquares(b.values, b.z, rest)
		for i, sum := range b.values {
			b.values[i] = b.z[i*b.dim] + 100*math.Sqrt(sum)
		}
	}
}

func differentPowers(exponents []float64) stage {
	powers := scale(exponents)
	return func(b *block) {
		logMagnitudes(b.z, b.z)
		powers(b)
		vec.Exp(b.z, b.z)
		vec.Sums(b.values, b.z)
		vec.SqrtAbs(b.values, b.values)
	}
}

func weierstrass(b *block) {
	waves, heights := b.spare[0], b.spare[1]
	clear(heights)
	frequency, amplitude := 1.0, 1.0
	for range 12 {
		for i, z := range b.z {
			waves[i] = frequency * (z + 0.5)
		}
		vec.CosTurns(waves, waves)
		for i, wave := range waves {
			heights[i] += amplitude * (wave + 1) // every wave is -1 at the optimum
		}
		frequency *= 3
		amplitude /= 2
	}
	vec.Sums(b.values, heights)
	for i, sum := range b.values {
		mean := sum / float64(b.dim)
		b.values[i] = 10 * mean * mean * mean
	}
}

func schaffer(b *block) {
	roots, sines := b.pairs(0)[:0], b.pairs(1)
	for i := range b.values {
		z := b.row(b.z, i)
		for j, next := range z[1:] {
			roots = append(roots, z[j]*z[j]+next*next)
		}
	}
	copy(sines, roots)
	raise(sines, 0.1)
	floats.Scale(50, sines)
	vec.Sin(sines, sines)
	vec.SqrtAbs(roots, roots)
	vec.SqrtAbs(roots, roots)
	for i, sine := range sines {
		sines[i] = 1 + sine*sine
	}
	vec.Dots(b.values, roots, sines)
	for i, sum := range b.values {
		mean := sum / float64(b.dim-1)
		b.values[i] = mean * mean
	}
}

// schwefelBest, times 100, is where Schwefel's function is lowest.
const schwefelBest = 4.2096874637

// schwefel takes z as the distance from that point, and couples each coordinate to the one before.
func schwefel(lambda []float64) stage {
	return func(b *block) {
		for i := range b.values {
			z, previous := b.row(b.z, i), 0.0
			for j, h := range z {
				z[j] = 100 * (lambda[j]*(h+0.25*previous) + schwefelBest)
				previous = h
			}
		}
		sines := b.spare[0]
		vec.SqrtAbs(sines, b.z)
		vec.Sin(sines, sines)
		vec.Dots(b.values, b.z, sines)
		for i, sum := range b.values {
			b.values[i] = 0.01 * (418.9828872724339 - sum/float64(b.dim))
		}
		addExcess(b, b.z, 500, 0.01)
	}
}

func katsuura(b *block) {
	dim := float64(b.dim)
	for i := range b.values {
		product := 1.0
		for j, z := range b.row(b.z, i) {
			sum, weight := 0.0, 0.5
			for range 32 {
				z += z
				sum += weight * math.Abs(z-math.RoundToEven(z))
				weight /= 2
			}
			product *= 1 + float64(j+1)*sum
		}
		b.values[i] = product
	}
	raise(b.values, 10/math.Pow(dim, 1.2))
	for i, power := range b.values {
		b.values[i] = 10 / (dim * dim) * (power - 1)
	}
}

// lunacekCentre is where the deeper of Lunacek's two funnels lies.
const lunacekCentre = 2.5

// funnels takes z as the distance from that centre, and leaves z as it is.
func funnels(b *block) {
	dim := float64(b.dim)
	flatness := 1 - 0.5/(math.Sqrt(dim+20)-4.1)
	apart := lunacekCentre + math.Sqrt((lunacekCentre*lunacekCentre-1)/flatness)
	fromOther, wide := b.spare[0], b.sums[0]
	for i, z := range b.z {
		fromOther[i] = z + apart
	}
	sphere(b)
	vec.Dots(wide, fromOther, fromOther)
	for i, deep := range b.values {
		b.values[i] = min(deep, dim+flatness*wide[i])
	}
}
