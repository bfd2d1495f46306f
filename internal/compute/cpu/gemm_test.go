package cpu_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"msnsweep/internal/compute/cpu"
)

// A gemmCase has matrices whose slices end with their last element and whose rows have gaps between them.
type gemmCase struct {
	transA, transB         bool
	m, n, k, lda, ldb, ldc int
	alpha, beta            float32
	a, b, c                []float32
}

func newGemmCase(rng *rand.Rand, transA, transB bool, m, n, k int) gemmCase {
	matrix := func(rows, columns int, transposed bool) ([]float32, int) {
		if transposed {
			rows, columns = columns, rows
		}
		stride := max(1, columns) + rng.IntN(2)*rng.IntN(9)
		values := make([]float32, max(0, (rows-1)*stride+columns))
		for i := range values {
			values[i] = 2*rng.Float32() - 1
		}
		return values, stride
	}
	g := gemmCase{transA: transA, transB: transB, m: m, n: n, k: k, alpha: 1}
	g.a, g.lda = matrix(m, k, transA)
	g.b, g.ldb = matrix(k, n, transB)
	g.c, g.ldc = matrix(m, n, false)
	return g
}

func (g gemmCase) into(c []float32) []float32 {
	cpu.Gemm(g.transA, g.transB, g.m, g.n, g.k, g.alpha, g.a, g.lda, g.b, g.ldb, g.beta, c, g.ldc)
	return c
}

func TestGemmAgreesWithGonum(t *testing.T) {
	op := map[bool]blas.Transpose{false: blas.NoTrans, true: blas.Trans}
	cpu.EachTwin(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 1))
		size := func() int { return rng.IntN([]int{4, 20, 70, 600}[rng.IntN(4)]) }
		for i := range 300 {
			g := newGemmCase(rng, i&1 != 0, i&2 != 0, size()/2, size(), size())
			g.alpha, g.beta = []float32{1, 1, -0.5, 0}[rng.IntN(4)], []float32{0, 1, 3}[rng.IntN(3)]
			want := slices.Clone(g.c)
			gonum.Implementation{}.Sgemm(op[g.transA], op[g.transB], g.m, g.n, g.k,
				g.alpha, g.a, g.lda, g.b, g.ldb, g.beta, want, g.ldc)
			if g.beta == 0 && g.m*g.n > 0 {
				g.c[0], g.c[len(g.c)-1] = float32(math.NaN()), float32(math.NaN())
			}
			for j, got := range g.into(g.c) {
				if !(math.Abs(float64(got-want[j])) < 1e-4) {
					t.Fatalf("case %d, %dx%dx%d: element %d is %v, want %v", i, g.m, g.n, g.k, j, got, want[j])
				}
			}
		}
	})
}

func TestGemmDoesNotDependOnCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	g := newGemmCase(rand.New(rand.NewPCG(1, 1)), true, true, 131, 530, 300)
	g.beta = 0.5
	want := g.into(slices.Clone(g.c))
	for _, cores := range []int{2, 3, 5} {
		runtime.GOMAXPROCS(cores)
		if !slices.Equal(g.into(slices.Clone(g.c)), want) {
			t.Errorf("%d cores give another result than one", cores)
		}
	}
}

func TestGemmRefusesAShortSlice(t *testing.T) {
	g := newGemmCase(rand.New(rand.NewPCG(1, 1)), false, false, 9, 32, 9)
	defer func() {
		if recover() == nil {
			t.Error("Gemm wrote past the end of C")
		}
	}()
	g.into(g.c[:len(g.c)-1])
}

// BenchmarkGemm has a square product and those of the paper network's gradient.
func BenchmarkGemm(b *testing.B) {
	for _, g := range []gemmCase{
		{m: 1024, n: 1024, k: 1024},
		{m: 64, n: 512, k: 8192, transB: true},
		{m: 512, n: 8192, k: 64, transA: true},
		{m: 128, n: 4096, k: 3200},
		{m: 64, n: 288, k: 36864, transB: true},
		{m: 3200, n: 4096, k: 128, transA: true},
	} {
		b.Run(fmt.Sprint(g.m, g.n, g.k, g.transA, g.transB), func(b *testing.B) {
			g := newGemmCase(rand.New(rand.NewPCG(1, 1)), g.transA, g.transB, g.m, g.n, g.k)
			perCPUSecond(b, "GFLOP", 2e-9*float64(g.m*g.n*g.k), func() { g.into(g.c) })
		})
	}
}
