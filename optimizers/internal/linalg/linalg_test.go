package linalg

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"msnsweep/internal/random"
)

func randomMatrix(rng *random.Source, rows, cols int) *Matrix {
	m := &Matrix{}
	m.Resize(rows, cols)
	rng.FillNormal(m.Data) // the padding too: it must not matter
	return m
}

func dense(m *Matrix) *mat.Dense {
	return mat.NewDense(padded(m.Rows), m.Stride(), m.Data).Slice(0, m.Rows, 0, m.Cols).(*mat.Dense)
}

func TestProductsMatchGonum(t *testing.T) {
	rng := random.New(1, "test")
	for range 200 {
		depth := 1 + rng.IntN(30)
		a, b := randomMatrix(rng, depth, 1+rng.IntN(30)), randomMatrix(rng, depth, 1+rng.IntN(30))
		var want mat.Dense
		want.Mul(dense(a).T(), dense(b))
		kernels := map[string]func(*Matrix, []float64, []float64, int, int, int){
			"chosen": multiply, "plain": multiplyPlain,
		}
		for name, kernel := range kernels {
			c := randomMatrix(rng, a.Cols, b.Cols)
			kernel(c, a.Data, b.Data, depth, a.Stride(), b.Stride())
			if !mat.EqualApprox(dense(c), &want, 1e-12) {
				t.Fatalf("%s kernel is wrong for %d x %d x %d", name, a.Cols, depth, b.Cols)
			}
		}
	}
}

func TestCholeskySolvesAsGonumDoes(t *testing.T) {
	rng := random.New(3, "test")
	var cholesky Cholesky
	for n := 1; n < 45; n++ {
		a, m := randomMatrix(rng, 2*n, n), &Matrix{}
		m.MulTransposed(a, a)
		x := randomMatrix(rng, 1, n).Row(0)
		var want mat.VecDense
		if err := want.SolveVec(dense(m), mat.NewVecDense(n, slices.Clone(x))); err != nil {
			t.Fatal(err)
		}
		form := floats.Dot(x, want.RawVector().Data)
		if !cholesky.Factorise(m) {
			t.Fatalf("%d rows: refused", n)
		}
		cholesky.Whiten(x)
		squared := floats.Dot(x, x)
		cholesky.Finish(x)
		if !floats.EqualApprox(x, want.RawVector().Data, 1e-9) || math.Abs(squared/form-1) > 1e-9 {
			t.Fatalf("%d rows: got %v and %v, want %v and %v", n, x, squared, want.RawVector().Data, form)
		}
		m.SetIdentity()
		m.Row(n - 1)[n-1] = -1
		if cholesky.Factorise(m) {
			t.Fatalf("%d rows: an indefinite matrix passed", n)
		}
	}
}

func TestRotationsAgree(t *testing.T) {
	for cols := 1; cols < 20; cols++ {
		a, b := randomMatrix(random.New(2, "test"), 4, cols), randomMatrix(random.New(2, "test"), 4, cols)
		rotate(a, 1, 0.6, 0.8)
		rotatePlain(b, 1, 0.6, 0.8)
		if !mat.EqualApprox(dense(a), dense(b), 1e-14) {
			t.Fatalf("the kernels differ on %d columns", cols)
		}
	}
}

// covariance has axes whose lengths fall by so many powers of ten.
func covariance(rng *random.Source, n, depth int, decades float64) *Matrix {
	a := randomMatrix(rng, depth, n)
	for i := range depth {
		floats.Scale(math.Pow(10, -decades*float64(i)/float64(depth)), a.Row(i))
	}
	m := &Matrix{}
	m.MulTransposed(a, a)
	return m
}

func TestEigenMatchesGonum(t *testing.T) {
	rng := random.New(3, "test")
	for trial := range 300 {
		n := 1 + rng.IntN(24)
		m := covariance(rng, n, 1+rng.IntN(2*n), float64(trial%8))
		if trial%10 == 0 {
			m.SetIdentity()
		}
		e := NewEigen(n)
		if !e.Decompose(m) {
			t.Fatalf("trial %d failed", trial)
		}
		var reference mat.EigenSym
		reference.Factorize(mat.NewSymDense(n, mat.DenseCopyOf(dense(m)).RawMatrix().Data), false)
		tolerance := 1e-13 * max(1, floats.Max(e.Values))
		if got := slices.Sorted(slices.Values(e.Values)); !floats.EqualApprox(got, reference.Values(nil), tolerance) {
			t.Fatalf("trial %d: eigenvalues %v, want %v", trial, got, reference.Values(nil))
		}
		var rebuilt mat.Dense
		rebuilt.Product(dense(&e.Vectors).T(), mat.NewDiagDense(n, e.Values), dense(&e.Vectors))
		if !mat.EqualApprox(&rebuilt, dense(m), tolerance) {
			t.Fatalf("trial %d: the decomposition does not give the matrix back", trial)
		}
	}
}

func TestEigenRefusesWhatIsNotFinite(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(1)} {
		m := covariance(random.New(4, "test"), 5, 9, 0)
		m.Row(3)[1] = bad
		if NewEigen(5).Decompose(m) {
			t.Errorf("a matrix with %v was decomposed", bad)
		}
	}
}

func BenchmarkEigen(b *testing.B) {
	for _, n := range []int{2, 10, 100} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			m, e := covariance(random.New(5, "test"), n, 2*n, 1), NewEigen(n)
			for b.Loop() {
				e.Decompose(m)
			}
		})
	}
}
