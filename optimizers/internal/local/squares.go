package local

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"msnsweep/optimizers/internal/linalg"
)

// terms counts the coefficients of a full quadratic.
func terms(dim int) int { return (dim + 1) * (dim + 2) / 2 }

// MaxSquaresDim is the most coordinates in which quadratics are fitted by least squares: that takes dim^6 work.
const MaxSquaresDim = 15

// ridge keeps the fit defined where the points do not span all directions.
const ridge = 1e-11

// A squaresFitter fits by weighted least squares. It suits many points in few dimensions.
type squaresFitter struct {
	dim int
	// A row of design is a point's terms, then its value.
	design, gram linalg.Matrix
	coefficients []float64
}

// begin leaves out the terms that couple coordinates if the points are few.
func (f *squaresFitter) begin(n int) bool {
	count := terms(f.dim)
	f.coefficients = resized(f.coefficients, count)
	if 4*n < 5*count {
		count = 2*f.dim + 1
	}
	f.design.Resize(n, count+1)
	return n > count
}

func (f *squaresFitter) set(k int, z []float64, value, weight float64) {
	row := f.design.Row(k)
	row[0] = weight
	row[len(row)-1] = weight * value
	for i, x := range z {
		row[1+i] = weight * x
		row[1+f.dim+i] = weight * x * x / 2
	}
	if cross := row[1+2*f.dim : len(row)-1]; len(cross) > 0 {
		for i, x := range z {
			for j, y := range z[:i] {
				cross[j] = weight * x * y
			}
			cross = cross[i:]
		}
	}
}

func (f *squaresFitter) solve(m *model) (ok bool) {
	if m.misfit, ok = f.regress(); !ok {
		return false
	}
	copy(m.gradient, f.coefficients[1:])
	squares, cross := f.coefficients[1+f.dim:], f.coefficients[1+2*f.dim:]
	for i := range f.dim {
		row := m.hessian.Row(i)
		copy(row[:i], cross)
		row[i] = squares[i]
		cross = cross[i:]
	}
	return true
}

// regress finds the coefficients, in units of the values' deviation, by Cholesky's
// method. The values are the last column, so its pivot is the residual.
func (f *squaresFitter) regress() (misfit float64, ok bool) {
	n, count := f.design.Rows, f.design.Cols-1
	f.gram.MulTransposed(&f.design, &f.design)
	squares, least := f.gram.Row(count)[count], ridge*f.gram.Row(0)[0]
	for j := range count {
		pivot := f.gram.Row(j)[:j+1]
		pivot[j] = math.Sqrt(max(pivot[j]-floats.Dot(pivot[:j], pivot[:j]), 0) + least)
		for i := j + 1; i <= count; i++ {
			row := f.gram.Row(i)
			row[j] = (row[j] - floats.Dot(row[:j], pivot[:j])) / pivot[j]
		}
	}
	explained := f.gram.Row(count)[:count]
	total, residual := squares-explained[0]*explained[0], squares-floats.Dot(explained, explained)
	if !(total > 0 && total <= math.MaxFloat64) {
		return 1, false
	}
	misfit = math.Sqrt(min(max(residual, 0)/total*float64(n-1)/float64(n-count), 1))

	clear(f.coefficients)
	c := floats.ScaleTo(f.coefficients[:count], 1/math.Sqrt(total), explained)
	for i := count - 1; i > 0; i-- {
		row := f.gram.Row(i)
		c[i] /= row[i]
		floats.AddScaled(c[:i], -c[i], row[:i])
	}
	return misfit, true
}
