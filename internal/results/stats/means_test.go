package stats

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"

	"msnsweep/internal/need"
)

func TestMeansAndCriticalDifferencesAgreeWithSciPy(t *testing.T) {
	const problems = 24
	oracle := exec.Command(need.Python(t, "scipy"), "testdata/means.py")
	random, samples, algorithms := rand.New(rand.NewPCG(3, 4)), make([][]float64, problems), []int{2, 3, 6, 20, 1000}
	for i := range samples {
		for range 10 + i {
			samples[i] = append(samples[i], math.Pow(random.Float64(), float64(1+i%5)))
		}
	}
	input, _ := json.Marshal(map[string]any{"Samples": samples, "Algorithms": algorithms, "Problems": problems})
	oracle.Stdin, oracle.Stderr = bytes.NewReader(input), os.Stderr
	var want struct{ Means, Deviations, One, Two, All, Critical []float64 }
	if output, err := oracle.Output(); err != nil || json.Unmarshal(output, &want) != nil {
		t.Fatalf("%v: %s", err, output)
	}
	agree := func(what string, got, want, within float64) {
		if !(math.Abs(got-want) <= within*math.Abs(want)) {
			t.Errorf("%s is %v, SciPy's %v", what, got, want)
		}
	}
	var all MeanOfMeans
	for i, sample := range samples {
		moments := MomentsOf(sample)
		agree("the mean", moments.Mean, want.Means[i], 1e-12)
		agree("the deviation", moments.Deviation, want.Deviations[i], 1e-12)
		all.Add(moments, len(sample))
		if ends := map[int][]float64{0: want.One, 1: want.Two}[i]; ends != nil {
			agree("the low end", all.Interval().Lo, ends[0], 1e-9)
			agree("the high end", all.Interval().Hi, ends[1], 1e-9)
		}
	}
	agree("the width over all samples", all.Interval().Hi-all.Interval().Lo, want.All[1]-want.All[0], 0.1)
	for i, k := range algorithms {
		agree("the critical difference", CriticalDifference(k, problems), want.Critical[i], 1e-8)
	}
}

func TestMomentsOfExtremeValues(t *testing.T) {
	for _, scale := range []float64{1e-300, 5e307} {
		got := MomentsOf([]float64{scale, 2 * scale, 3 * scale})
		if !(math.Abs(got.Mean/scale-2)+math.Abs(got.Deviation/scale-1) < 1e-12) {
			t.Errorf("at a scale of %v: %+v", scale, got)
		}
	}
	if got := MomentsOf([]float64{0.1, 0.1, 0.1}); got != (Moments{0.1, 0}) {
		t.Errorf("equal values give %+v", got)
	}
	if got := MomentsOf([]float64{1, math.Inf(1)}); !math.IsNaN(got.Mean) || !math.IsNaN(got.Deviation) {
		t.Errorf("an infinite value gives %+v", got)
	}
	var single MeanOfMeans
	single.Add(MomentsOf([]float64{3}), 1)
	if single.Mean() != 3 || !math.IsNaN(single.Interval().Lo) {
		t.Errorf("one value gives %v in %v", single.Mean(), single.Interval())
	}
}
