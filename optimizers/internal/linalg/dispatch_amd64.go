package linalg

import "golang.org/x/sys/cpu"

var vectorised = cpu.X86.HasAVX2 && cpu.X86.HasFMA

func multiply(c *Matrix, a, b []float64, depth, strideA, strideB int) {
	if !vectorised {
		multiplyPlain(c, a, b, depth, strideA, strideB)
		return
	}
	for i := 0; i < c.Rows; i += block {
		for j := 0; j < c.Cols; j += 4 {
			tileAVX2(&c.Data[i*c.Stride()+j], &a[i], &b[j], depth, c.Stride(), strideA, strideB)
		}
	}
}

func rotate(m *Matrix, i int, cos, sin float64) {
	if !vectorised {
		rotatePlain(m, i, cos, sin)
		return
	}
	rotateAVX2(&m.Data[i*m.Stride()], &m.Data[(i+1)*m.Stride()], m.Cols, cos, sin)
}
