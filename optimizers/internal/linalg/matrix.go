// Package linalg is the dense algebra of CMA-ES. Its matrices are small and used
// thousands of times a second, where gonum's checks and allocations cost more than the sums.
package linalg

import "slices"

//go:generate go run ../../../scripts/asm/linalg -out kernels_amd64.s -stubs kernels_amd64.go -pkg linalg

// A Matrix is stored by rows. Rows and columns are padded to multiples of 8, so
// that kernels need no edge cases. The padding holds no meaning.
type Matrix struct {
	Rows, Cols int
	Data       []float64
}

// block is how many rows of a product are computed at a time.
const block = 8

func padded(n int) int { return (n + block - 1) &^ (block - 1) }

// Resize changes the shape, allocating only to grow. The elements are then unspecified.
func (m *Matrix) Resize(rows, cols int) {
	n := padded(rows) * padded(cols)
	m.Rows = rows
	m.Cols = cols
	m.Data = slices.Grow(m.Data[:0], n)[:n]
}

// Stride is the distance in Data from one row to the next.
func (m *Matrix) Stride() int { return padded(m.Cols) }

// Row returns row i.
func (m *Matrix) Row(i int) []float64 { return m.Data[i*m.Stride():][:m.Cols] }

// SetIdentity makes m the identity matrix.
func (m *Matrix) SetIdentity() {
	clear(m.Data)
	for i := range m.Rows {
		m.Row(i)[i] = 1
	}
}

// MulTransposed sets m to the product of a's transpose and b, which have as many rows, at least one.
func (m *Matrix) MulTransposed(a, b *Matrix) {
	m.Resize(a.Cols, b.Cols)
	multiply(m, a.Data, b.Data, a.Rows, a.Stride(), b.Stride())
}

// multiplyPlain fills c with the product of a's transpose and b, which have depth rows at those strides.
func multiplyPlain(c *Matrix, a, b []float64, depth, strideA, strideB int) {
	clear(c.Data)
	for i := range c.Rows {
		sums := c.Row(i)
		for k := range depth {
			factor := a[k*strideA+i]
			for j, x := range b[k*strideB:][:len(sums)] {
				sums[j] += factor * x
			}
		}
	}
}

// rotatePlain turns rows i and i+1 in their plane.
func rotatePlain(m *Matrix, i int, cos, sin float64) {
	x, y := m.Row(i), m.Row(i+1)
	for j := range x {
		x[j], y[j] = cos*x[j]-sin*y[j], sin*x[j]+cos*y[j]
	}
}
