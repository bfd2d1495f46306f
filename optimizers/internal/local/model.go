package local

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"msnsweep/optimizers/internal/linalg"
)

// Terms counts the coefficients of a full quadratic.
func Terms(dim int) int { return (dim + 1) * (dim + 2) / 2 }

// ridge keeps the fit defined where the points do not span all directions.
const ridge = 1e-11

// A model is a quadratic fitted by weighted least squares. Around the origin it is
// the sum of slope[i] t + curvature[i] t²/2, with t measured along eigenvector i.
type model struct {
	dim              int
	slope, curvature []float64
	eigen            *linalg.Eigen
	// misfit is the residuals' deviation over the values', from 0 for an exact fit to 1.
	misfit float64

	// A row of design is a point's terms, then its value.
	design, gram, hessian linalg.Matrix
	coefficients          []float64
}

func newModel(dim int) *model {
	m := &model{
		dim: dim, slope: make([]float64, dim), curvature: make([]float64, dim),
		eigen: linalg.NewEigen(dim), coefficients: make([]float64, Terms(dim)),
	}
	m.hessian.Resize(dim, dim)
	return m
}

// begin prepares for n points, and says whether they are enough. With few, the terms that couple
// coordinates are left out.
func (m *model) begin(n int) bool {
	terms := Terms(m.dim)
	if 4*n < 5*terms {
		terms = 2*m.dim + 1
	}
	m.design.Resize(n, terms+1)
	return n > terms
}

// set gives point k, which should lie within about 1 of the origin.
func (m *model) set(k int, z []float64, value, weight float64) {
	row := m.design.Row(k)
	row[0] = weight
	row[len(row)-1] = weight * value
	for i, x := range z {
		row[1+i] = weight * x
		row[1+m.dim+i] = weight * x * x / 2
	}
	if cross := row[1+2*m.dim : len(row)-1]; len(cross) > 0 {
		for i, x := range z {
			for j, y := range z[:i] {
				cross[j] = weight * x * y
			}
			cross = cross[i:]
		}
	}
}

// fit says whether the points gave a model with a slope.
func (m *model) fit() bool {
	if !m.solve() {
		return false
	}
	gradient, squares, cross := m.coefficients[1:1+m.dim], m.coefficients[1+m.dim:], m.coefficients[1+2*m.dim:]
	for i := range m.dim {
		row := m.hessian.Row(i)
		copy(row[:i], cross)
		row[i] = squares[i]
		cross = cross[i:]
	}
	if !m.eigen.Decompose(&m.hessian) {
		return false
	}
	copy(m.curvature, m.eigen.Values)
	for i := range m.slope {
		m.slope[i] = floats.Dot(m.eigen.Vectors.Row(i), gradient)
	}
	return floats.Dot(m.slope, m.slope) > 0
}

// solve finds the coefficients, in units of the values' deviation, by Cholesky's
// method. The values are the last column, so its pivot is the residual.
func (m *model) solve() bool {
	n, terms := m.design.Rows, m.design.Cols-1
	m.gram.MulTransposed(&m.design, &m.design)
	squares, least := m.gram.Row(terms)[terms], ridge*m.gram.Row(0)[0]
	for j := range terms {
		pivot := m.gram.Row(j)[:j+1]
		pivot[j] = math.Sqrt(max(pivot[j]-floats.Dot(pivot[:j], pivot[:j]), 0) + least)
		for i := j + 1; i <= terms; i++ {
			row := m.gram.Row(i)
			row[j] = (row[j] - floats.Dot(row[:j], pivot[:j])) / pivot[j]
		}
	}
	explained := m.gram.Row(terms)[:terms]
	total, residual := squares-explained[0]*explained[0], squares-floats.Dot(explained, explained)
	if !(total > 0 && total <= math.MaxFloat64) {
		return false
	}
	m.misfit = math.Sqrt(min(max(residual, 0)/total*float64(n-1)/float64(n-terms), 1))

	clear(m.coefficients)
	c := floats.ScaleTo(m.coefficients[:terms], 1/math.Sqrt(total), explained)
	for i := terms - 1; i > 0; i-- {
		row := m.gram.Row(i)
		c[i] /= row[i]
		floats.AddScaled(c[:i], -c[i], row[:i])
	}
	return true
}
