package optimizers_test

import (
	"math"
	"slices"
	"testing"

	"msnsweep/search"
)

// A stepped cantilever of five hollow squares, whose best published weight is 1.339956.
func cantileverPlan(name string) plan {
	p := plan{name: name, design: true, space: cube(5, 0.01, 100), population: 50}
	p.space.Constraints = 1
	p.f = func(x []float64) float64 { return 0.0624 * (x[0] + x[1] + x[2] + x[3] + x[4]) }
	p.g = func(x []float64) []float64 {
		deflection := 0.0
		for j, load := range []float64{61, 37, 19, 7, 1} {
			deflection += load / (x[j] * x[j] * x[j])
		}
		return []float64{deflection - 1}
	}
	return p
}

// A reinforced concrete beam with its bars from a catalogue, whose best published cost is 359.208.
func concretePlan(name string) plan {
	bars := []float64{7.11, 6, 8.4, 6.6, 7.9, 6.16, 7.8, 6.32, 7, 8}
	p := plan{name: name, design: true, population: 50}
	p.space = search.Variables{choiceOf(len(bars)), integerIn(28, 40), realIn(5, 10)}.Space()
	p.space.Constraints = 2
	p.f = func(x []float64) float64 { return 29.4*bars[int(x[0])] + 0.6*x[1]*x[2] }
	p.g = func(x []float64) []float64 {
		area := bars[int(x[0])]
		return []float64{x[1]/x[2] - 4, 180 + 7.375*area*area/x[2] - area*x[1]}
	}
	return p
}

func TestModelsSolveEngineeringDesignsInFewEvaluations(t *testing.T) {
	for _, name := range []string{"surrogate", "msn-plus"} {
		cantilever, concrete := cantileverPlan(name), concretePlan(name)
		cantilever.steps, concrete.steps = 10, 20
		cantilever.reaches(t, 1.339956*1.001)
		concrete.reaches(t, 359.208*1.001)
	}
}

func TestSurrogatePolishesItsBestPoint(t *testing.T) {
	p := constrainedPlan(plan{name: "surrogate", steps: 40}, 1)
	p.reaches(t, -2+1e-7)
}

func TestSurrogateNeedsNoValueOfInfeasiblePoints(t *testing.T) {
	p := constrainedPlan(plan{name: "surrogate", steps: 15}, 1)
	p.f = func(x []float64) float64 { return x[0] + x[1] + x[2] + x[3] + 0*math.Sqrt(1-sphere(x)) }
	p.reaches(t, -1.99)
}

func TestSurrogateWorksAroundFailures(t *testing.T) {
	p := plan{name: "surrogate", steps: 40}
	p.f = func(x []float64) float64 { return sphere(x) + 0*math.Sqrt(x[0]-1) } // the best point is on the brink
	p.reaches(t, 1.05)
}

func TestSurrogateCutsAStepIntoBatches(t *testing.T) {
	for batch, want := range map[int][]int{0: {13, 13, 13, 11}, 20: {20, 20, 10}, 50: {50}} {
		r := plan{name: "surrogate", given: settings{"batch": batch}, population: 50}.start(t)
		r.run(2)
		var sizes []int
		for _, batch := range r.batches {
			sizes = append(sizes, len(batch.Points)/r.space.Dim())
		}
		if !slices.Equal(sizes, want) {
			t.Errorf("batch = %d gives %v, want %v", batch, sizes, want)
		}
	}
}
