package bbob

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/vec"
)

const (
	// modulus is that of the Park-Miller generator behind every instance.
	modulus = 1<<31 - 1
	// rotationOffset is added to an instance's seed to draw its rotation R.
	rotationOffset = 1_000_000
	// tiny replaces a random number that is exactly 0.
	tiny = 1e-99
)

// uniforms is COCO's generator: Park-Miller behind a shuffle of 32 slots.
func uniforms(n int, seed uint64) []float64 {
	state := max(1, seed%modulus)
	advance := func() uint64 {
		state = state * 16807 % modulus
		return state
	}
	var slots [32]uint64
	for i := 39; i >= 0; i-- {
		slots[i%len(slots)] = advance() // the first eight are overwritten
	}
	drawn, u := slots[0], make([]float64, n)
	for i := range u {
		slot := drawn / 67108865
		drawn = slots[slot]
		slots[slot] = advance()
		u[i] = float64(drawn) / modulus
	}
	return u
}

// normals pairs its uniforms by n, so a shorter draw is no prefix of a longer one.
func normals(n int, seed uint64) []float64 {
	u := uniforms(2*n, seed)
	radii, angles := u[:n], u[n:]
	vec.Log(radii, radii)
	vec.CosTurns(angles, angles)
	for i := range radii {
		radii[i] = math.Sqrt(-2*radii[i]) * angles[i]
		if radii[i] == 0 {
			radii[i] = tiny
		}
	}
	return radii
}

// round takes halves upwards, as COCO does.
func round(x float64) float64 { return math.Floor(x + 0.5) }

// An instance draws what makes one function of the suite differ from run to run.
type instance struct {
	dim  int
	seed uint64
}

func newInstance(function, dim int, number uint64) instance {
	if function == 4 || function == 18 {
		function-- // they are variants of the function before, and share its instances
	}
	return instance{dim, uint64(function) + 10000*(number%modulus)}
}

func (in instance) fOpt() float64 {
	ratio := 10000 * normals(1, in.seed)[0] / normals(1, in.seed+1)[0]
	return max(-1000, min(1000, round(ratio)/100))
}

func (in instance) xOpt() []float64 {
	x := uniforms(in.dim, in.seed)
	for i, u := range x {
		x[i] = 8*math.Floor(10000*u)/10000 - 4
		if x[i] == 0 {
			x[i] = -1e-5
		}
	}
	return x
}

// graded gives f(t) for each coordinate, as t goes from 0 at the first to 1 at the last.
func (in instance) graded(f func(t float64) float64) []float64 {
	grades := make([]float64, in.dim)
	for i := range grades {
		grades[i] = f(float64(i) / float64(in.dim-1))
	}
	return grades
}

// powers rises from 1 to the base in equal ratios.
func (in instance) powers(base float64) []float64 {
	return in.graded(func(t float64) float64 { return math.Pow(base, t) })
}

func (in instance) all(x float64) []float64 { return in.graded(func(float64) float64 { return x }) }

// lambda is the diagonal that gives a sum of squares that condition number.
func (in instance) lambda(condition float64) []float64 { return in.powers(math.Sqrt(condition)) }

// A square is a matrix as a list of its columns.
type square [][]float64

func (in instance) r() square { return rotation(in.dim, in.seed+rotationOffset) }
func (in instance) q() square { return rotation(in.dim, in.seed) }

// rotation makes random columns orthonormal by modified Gram-Schmidt.
func rotation(dim int, seed uint64) square {
	entries, columns := normals(dim*dim, seed), make(square, dim)
	for j := range columns {
		column := entries[j*dim:][:dim]
		for _, earlier := range columns[:j] {
			floats.AddScaled(column, -floats.Dot(column, earlier), earlier)
		}
		floats.Scale(1/math.Sqrt(floats.Dot(column, column)), column)
		columns[j] = column
	}
	return columns
}

// lambdaQ is the matrix Lambda Q.
func (in instance) lambdaQ(condition float64) square {
	columns, lambda := in.q(), in.lambda(condition)
	for _, column := range columns {
		floats.Mul(column, lambda)
	}
	return columns
}

// rLambdaQ is the matrix R Lambda Q.
func (in instance) rLambdaQ(condition float64) square {
	r, columns := in.r().matrix(), in.lambdaQ(condition)
	product := make([]float64, in.dim)
	for _, column := range columns {
		r.Apply(product, column)
		copy(column, product)
	}
	return columns
}

func (s square) matrix() vec.Matrix {
	return vec.NewMatrix(len(s), len(s), func(i, j int) float64 { return s[j][i] })
}
