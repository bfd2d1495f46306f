package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Eigen decomposes symmetric matrices of moderate scale by Householder reduction and the
// implicit QR method (Golub and Van Loan, Matrix Computations, section 8.3).
type Eigen struct {
	// Values are the eigenvalues, in no order. Row i of Vectors belongs to Values[i].
	Values  []float64
	Vectors Matrix

	work        Matrix
	off, scales []float64 // off[i] couples i and i+1
	product     []float64
}

// NewEigen returns the decomposition of the identity matrix of n rows.
func NewEigen(n int) *Eigen {
	e := &Eigen{
		Values: make([]float64, n), off: make([]float64, n), scales: make([]float64, n), product: make([]float64, n),
	}
	e.Vectors.Resize(n, n)
	e.work.Resize(n, n)
	e.Reset()
	return e
}

// Reset makes e the decomposition of the identity matrix.
func (e *Eigen) Reset() {
	e.Vectors.SetIdentity()
	for i := range e.Values {
		e.Values[i] = 1
	}
}

// Decompose reads the lower triangle of m. It fails if an element is not finite.
func (e *Eigen) Decompose(m *Matrix) (ok bool) {
	copy(e.work.Data, m.Data)
	e.reduce()
	e.accumulate()
	return e.diagonalise()
}

// reduce makes the matrix tridiagonal from its last row up. Row k of work is left
// holding the vector v of the reflection I - scales[k] v v' that cleared it.
func (e *Eigen) reduce() {
	for k := len(e.Values) - 1; k > 0; k-- {
		v := e.work.Row(k)[:k]
		e.Values[k] = e.work.Row(k)[k]
		e.off[k-1] = v[k-1]
		e.scales[k] = 0
		rest := floats.Dot(v[:k-1], v[:k-1])
		if rest < 0x1p-900 {
			continue
		}
		norm := math.Copysign(math.Sqrt(rest+v[k-1]*v[k-1]), v[k-1])
		v[k-1] += norm
		e.off[k-1] = -norm
		e.scales[k] = 1 / (norm * v[k-1])
		e.reflectBothSides(v, e.scales[k])
	}
	e.Values[0] = e.work.Data[0]
}

func (e *Eigen) reflectBothSides(v []float64, scale float64) {
	w := e.product[:len(v)]
	for i, x := range v {
		row := e.work.Row(i)[:i+1]
		w[i] = scale * floats.Dot(row, v[:i+1])
		floats.AddScaled(w[:i], scale*x, row[:i])
	}
	floats.AddScaled(w, -scale/2*floats.Dot(w, v), v)
	for i := range v {
		row, vi, wi := e.work.Row(i)[:i+1], v[i], w[i]
		for j := range row {
			row[j] -= vi*w[j] + wi*v[j]
		}
	}
}

// accumulate multiplies the reflections together, the smallest first.
func (e *Eigen) accumulate() {
	e.Vectors.SetIdentity()
	for k := 2; k < len(e.Values); k++ {
		v := e.work.Row(k)[:k]
		for i := range k {
			row := e.Vectors.Row(i)[:k]
			floats.AddScaled(row, -e.scales[k]*floats.Dot(row, v), v)
		}
	}
}

func (e *Eigen) diagonalise() bool {
	d := e.Values
	negligible := func(i int) bool { return math.Abs(e.off[i]) <= 0x1p-53*(math.Abs(d[i])+math.Abs(d[i+1])) }
	for last, sweeps := len(d)-1, 0; last > 0; {
		if negligible(last - 1) {
			last--
			continue
		}
		sweeps++
		if sweeps > 30*len(d) {
			return false
		}
		first := last - 1
		for first > 0 && !negligible(first-1) {
			first--
		}
		e.sweep(first, last)
	}
	total := floats.Sum(d)
	return !math.IsNaN(total) && !math.IsInf(total, 0)
}

// sweep is one QR step with Wilkinson's shift: it chases a bulge down the block.
func (e *Eigen) sweep(first, last int) {
	d, off := e.Values, e.off
	half, coupling := (d[last-1]-d[last])/2, off[last-1]*off[last-1]
	shift := d[last] - coupling/(half+math.Copysign(math.Sqrt(half*half+coupling), half))
	x, bulge := d[first]-shift, off[first]
	for k := first; k < last; k++ {
		length, cos, sin := math.Sqrt(x*x+bulge*bulge), 1.0, 0.0
		if length > 0 {
			cos = x / length
			sin = -bulge / length
		}
		if k > first {
			off[k-1] = length
		}
		mixed := sin*(d[k]-d[k+1]) + 2*cos*off[k]
		d[k] -= sin * mixed
		d[k+1] += sin * mixed
		off[k] = cos*mixed - off[k]
		if k+1 < last {
			x = off[k]
			bulge = -sin * off[k+1]
			off[k+1] *= cos
		}
		rotate(&e.Vectors, k, cos, sin)
	}
}
