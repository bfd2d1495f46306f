//go:build !amd64

package linalg

func multiply(c *Matrix, a, b []float64, depth, strideA, strideB int) {
	multiplyPlain(c, a, b, depth, strideA, strideB)
}

func rotate(m *Matrix, i int, cos, sin float64) { rotatePlain(m, i, cos, sin) }
