package supervised

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/compute"
)

func TestChancesFollowTheSizesAndSumToWhatIsKept(t *testing.T) {
	for _, c := range []struct{ sizes, want []float64 }{
		{[]float64{1, 2, 3, 4}, []float64{0.2, 0.4, 0.6, 0.8}},
		{[]float64{1, 10, 1, 2}, []float64{0.25, 1, 0.25, 0.5}},
		{[]float64{0, 0, 7, 0}, []float64{0.33, 0.33, 1, 0.33}},
		{[]float64{0, 0, 0, 0}, []float64{0.5, 0.5, 0.5, 0.5}},
		{[]float64{1, math.NaN(), 0, 0}, []float64{0.5, 0.5, 0.5, 0.5}},
		{[]float64{1, math.Inf(1), 0, 0}, []float64{0.5, 0.5, 0.5, 0.5}},
		{[]float64{3}, []float64{1}},
	} {
		got := chances(slices.Clone(c.sizes), 2)
		if !floats.EqualApprox(got, c.want, 0.015) || math.Abs(floats.Sum(got)-float64(min(2, len(got)))) > 1e-12 {
			t.Errorf("the chances of %v are %v, want %v", c.sizes, got, c.want)
		}
	}
}

// outliers is examples of which a network with the weights 0, 1 and 0, 0 gets only every 20th wrong.
func outliers(regression bool) compute.Examples {
	var examples compute.Examples
	for i := range 400 {
		x, wrong := 6+float32(i%7), i%20 == 0
		examples.Inputs = append(examples.Inputs, x)
		switch {
		case regression && wrong:
			examples.Targets = append(examples.Targets, x, 0)
		case regression:
			examples.Targets = append(examples.Targets, 0.01, x)
		case wrong:
			examples.Labels = append(examples.Labels, 0)
		default:
			examples.Labels = append(examples.Labels, 1)
		}
	}
	return examples
}

func TestAScreenedMiniBatchEstimatesTheLargeOne(t *testing.T) {
	net, err := compute.Parse("dense 2", compute.Shape{Channels: 1, Height: 1, Width: 1})
	check(t, err)
	centre, candidates := []float64{0, 1, 0, 0}, []float64{0, 1, 0, 0, 0.02, 0.99, 0, 0.01}
	for _, regression := range []bool{false, true} {
		p := openTask(t, Task{Net: net, Training: outliers(regression)}, 1, 1)
		for step := range 5 {
			got, want := make([]float64, 2), make([]float64, 2)
			check(t, p.EvaluateSample(t.Context(), step, 200, candidates, want))
			before := p.Images()
			loss, err := p.Screen(t.Context(), step, 200, 32, centre)
			check(t, err)
			check(t, p.EvaluateSample(t.Context(), step, 32, candidates, got))
			if math.Abs(loss/want[0]-1) > 1e-5 || !floats.EqualApprox(got, want, 0.01) {
				t.Errorf("regression %v: the losses are %v and %v, want %v", regression, loss, got, want)
			}
			if images := p.Images() - before; images != 200+2*32 {
				t.Errorf("%d images were counted", images)
			}
		}
		fresh := openTask(t, Task{Net: net, Training: outliers(regression)}, 1, 1)
		if screened := p.loss(t, centre); screened != fresh.loss(t, centre) {
			t.Errorf("after screening, the loss on all examples is %v", screened)
		}
	}
}
