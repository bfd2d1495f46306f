//go:build !amd64

package vec

// These are never called: only amd64 is accelerated.
var (
	sinKernel, cosKernel, cosTurnsKernel, expKernel, logKernel, sqrtAbsKernel func(dst, src []float64) int

	sumsKernel, valleysKernel func(sums, rows []float64, width int)

	extremesKernel   func(values []float64) (low, high float64)
	countLowerKernel func(counts []int, values []float64)
	dotsKernel       func(dots, a, b []float64, width, strideB int)
	clipKernel       func(rows, lower, upper []float64)
	matrixKernel     func(dst, src, packed []float64, outputs, inputs int)
)
