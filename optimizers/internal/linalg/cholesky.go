package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Cholesky is the factorisation U'U of a positive definite matrix. The zero value is ready.
type Cholesky struct {
	factor *Matrix
	panel  Matrix
}

// Whiten replaces b by the solution of U'x = b. Its squared norm is then b' M⁻¹ b.
func (c *Cholesky) Whiten(b []float64) {
	for i := range b {
		row := c.factor.Row(i)
		b[i] /= row[i]
		floats.AddScaled(b[i+1:], -b[i], row[i+1:])
	}
}

// Finish replaces b by the solution of U x = b. After Whiten, that solves M x = b.
func (c *Cholesky) Finish(b []float64) {
	for i := len(b) - 1; i >= 0; i-- {
		row := c.factor.Row(i)
		b[i] = (b[i] - floats.Dot(row[i+1:], b[i+1:])) / row[i]
	}
}

// Factorise replaces the upper triangle of m, which is all that it reads, by U. It fails if m is not positive
// definite. It takes a block of rows at a time, so that most of the work is one product with the rows above.
func (c *Cholesky) Factorise(m *Matrix) (ok bool) {
	c.factor = m
	for first := 0; first < m.Rows; first += block {
		end := min(first+block, m.Rows)
		if first > 0 {
			c.panel.Resize(end-first, m.Cols-first)
			multiply(&c.panel, m.Data[first:], m.Data[first:], first, m.Stride(), m.Stride())
		}
		for i := first; i < end; i++ {
			row := m.Row(i)[i:]
			if first > 0 {
				floats.AddScaled(row, -1, c.panel.Row(i - first)[i-first:])
			}
			for k := first; k < i; k++ {
				above := m.Row(k)[i:]
				floats.AddScaled(row, -above[0], above)
			}
			if !(row[0] > 0) {
				return false
			}
			floats.Scale(1/math.Sqrt(row[0]), row)
		}
	}
	return true
}
