package local

import (
	"gonum.org/v1/gonum/floats"

	"msnsweep/optimizers/internal/linalg"
)

// A model is a quadratic. Around the origin it is the sum of slope[i] t + curvature[i] t²/2, with t measured
// along eigenvector i.
type model struct {
	// A fitter writes these. It need only fill the lower triangle.
	gradient []float64
	hessian  linalg.Matrix
	// misfit is the residuals' deviation over the values', from 0 for an exact fit to 1.
	misfit float64

	slope, curvature []float64
	eigen            *linalg.Eigen
}

// A fitter finds the model of some points.
type fitter interface {
	// begin prepares for n points, and says whether they are enough.
	begin(n int) bool
	// set gives point k, which should lie within about 1 of the origin, and how much it counts beside one there.
	set(k int, z []float64, value, weight float64)
	// solve says whether there is a model.
	solve(m *model) bool
}

func newModel(dim int) *model {
	m := &model{
		gradient: make([]float64, dim), slope: make([]float64, dim), curvature: make([]float64, dim),
		eigen: linalg.NewEigen(dim),
	}
	m.hessian.Resize(dim, dim)
	return m
}

// fit says whether the fitter's points gave a model with a slope.
func (m *model) fit(f fitter) bool {
	if !f.solve(m) || !m.eigen.Decompose(&m.hessian) {
		return false
	}
	copy(m.curvature, m.eigen.Values)
	for i := range m.slope {
		m.slope[i] = floats.Dot(m.eigen.Vectors.Row(i), m.gradient)
	}
	return floats.Dot(m.slope, m.slope) > 0
}
