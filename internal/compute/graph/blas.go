package graph

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	"gorgonia.org/gorgonia"
)

// A Gemm computes C = alpha op(A) op(B) + beta C on row-major matrices.
type Gemm func(transA, transB bool, m, n, k int,
	alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int)

// UseGemm replaces gonum's float32 matrix product in all graphs. Call it before any
// graph runs. The engines' tests do not, so their reference shares no code with them.
func UseGemm(gemm Gemm) { gorgonia.Use(withGemm{gemm: gemm}) }

type withGemm struct {
	gonum.Implementation
	gemm Gemm
}

func (w withGemm) Sgemm(transA, transB blas.Transpose, m, n, k int,
	alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int,
) {
	w.gemm(transA != blas.NoTrans, transB != blas.NoTrans, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
}
