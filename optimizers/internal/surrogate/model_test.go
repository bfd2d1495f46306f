package surrogate

import (
	"math"
	"testing"

	"msnsweep/internal/random"
)

// fitted models a function on 40 random points of the unit square.
func fitted(f func(x, y float64) float64) *model {
	rng, usual := random.New(1, "test"), []float64{0, 0}
	var points [][]float64
	var values []float64
	for range 40 {
		x, y := rng.Float64(), rng.Float64()
		points, values = append(points, []float64{x, y}), append(values, f(x, y))
	}
	m := newModel([]float64{0, 0})
	m.reset(usual)
	m.begin([]float64{0.5, 0.5}, points)
	m.add(values)
	m.fit(usual, 20)
	return m
}

func TestAModelLearnsWhichCoordinatesMatterAndWhatIsNoise(t *testing.T) {
	exact := fitted(func(x, _ float64) float64 { return math.Sin(5 * x) })
	if exact.logs[1] < exact.logs[0]+2 || exact.noiseShare() > 1e-3 {
		t.Errorf("the logarithms are %v, and the share of noise is %v", exact.logs, exact.noiseShare())
	}
	rng := random.New(2, "test")
	if share := fitted(func(x, _ float64) float64 { return x + 0.3*rng.Normal() }).noiseShare(); share < 0.25 {
		t.Errorf("half the variance is noise, and the model says %v", share)
	}
}

func TestADescentEndsOnTheConstraint(t *testing.T) {
	objective := fitted(func(x, y float64) float64 { return 3 - x - 2*y })
	constraint := fitted(func(x, y float64) float64 { return x*x + y*y - 0.8 })
	d := newDescent(objective, constraint, 2)
	d.upper, d.units = []float64{1, 1}, []float64{0.5, 0.5}
	point := []float64{0.9, 0.1}
	d.run(point, 40)
	if math.Hypot(point[0]-0.4, point[1]-0.8) > 5e-3 {
		t.Errorf("it ends at %v, want [0.4 0.8]", point)
	}
}
