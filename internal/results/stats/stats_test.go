package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestCappedRunsGiveBounds(t *testing.T) {
	some, none := Costs{[]float64{10, 30}, []float64{100, 100}}, Costs{Unsolved: []float64{100, 100, 100}}
	for name, c := range map[string]struct{ got, want Estimate }{
		"ERT":                        {some.ERT(), Estimate{120, Point}},
		"ERT with none solved":       {none.ERT(), Estimate{300, Above}},
		"median with half solved":    {some.Median(), Estimate{65, Above}},
		"median after an early stop": {Costs{[]float64{10, 30}, []float64{2}}.Median(), Estimate{30, Point}},
		"never over sometimes":       {none.ERT().Over(some.ERT()), Estimate{2.5, Above}},
		"sometimes over never":       {some.ERT().Over(none.ERT()), Estimate{0.4, Below}},
		"never over never":           {none.ERT().Over(none.ERT()), Estimate{}},
		"mean of a bound":            {GeometricMean([]Estimate{{1, Point}, {1, Above}}), Estimate{1, Above}},
	} {
		if c.got != c.want {
			t.Errorf("%s is %v, want %v", name, c.got, c.want)
		}
	}
}

func TestIntervalsHaveNoUpperEndWhenFewAreSolved(t *testing.T) {
	var resampler Resampler
	var replicates Replicates
	for _, runs := range []int{5, 5 * LargeCell} {
		costs := Costs{[]float64{10}, slices.Repeat([]float64{100}, runs-1)}
		resampler.ERT(costs, &replicates)
		if i := replicates.Interval(); !(i.Lo > 10 && i.Lo < costs.ERT().Value) || !math.IsInf(i.Hi, 1) {
			t.Errorf("1 of %d solved gives %v", runs, i)
		}
	}
	if resampler.ERT(Costs{Solved: []float64{3}}, &replicates) ||
		resampler.ERT(Costs{Unsolved: []float64{3, 3}}, &replicates) {
		t.Error("one run, or none solved, was resampled")
	}
}

// Costs are exponential with mean 20 and capped, so the true ERT is 20 and every true speedup is 1.
func TestIntervalsCoverTheTruth(t *testing.T) {
	const trials, problems = 400, 4
	random := rand.New(rand.NewPCG(3, 4))
	var resampler Resampler
	resample := func(runs int) (replicates Replicates) {
		var c Costs
		for range runs {
			if cost := 20 * random.ExpFloat64(); cost < 30 {
				c.Solved = append(c.Solved, cost)
			} else {
				c.Unsolved = append(c.Unsolved, 30)
			}
		}
		slices.Sort(c.Solved)
		resampler.ERT(c, &replicates)
		return replicates
	}
	for _, runs := range []int{40, LargeCell} {
		covered := map[string]float64{}
		note := func(what string, i Interval, truth, weight float64) {
			if i.Lo <= truth && truth <= i.Hi {
				covered[what] += weight / trials
			}
		}
		for range trials {
			var product Product
			for range problems {
				own, base := resample(runs), resample(runs)
				note("ERT", own.Interval(), 20, 1.0/problems)
				own.Divide(&base)
				note("speedup", own.Interval(), 1, 1.0/problems)
				product.Times(&own)
			}
			note("mean speedup", product.MeanInterval(), 1, 1)
		}
		for _, what := range []string{"ERT", "speedup", "mean speedup"} {
			if covered[what] < 0.91 || covered[what] > 0.98 {
				t.Errorf("with %d runs, %.3f of the intervals of %s cover the truth", runs, covered[what], what)
			}
		}
	}
}

func TestTiesCannotUndercutTheMostExtremeOrdering(t *testing.T) {
	got := RankSum(Ranking{Costs: []float64{1, 1, 1}}, Ranking{Costs: []float64{2, 2, 2}})
	if math.Abs(got.P-0.1) > 1e-12 || got.Wins != 1 {
		t.Errorf("got %+v, want p = 2/20", got)
	}
}

func TestRankSumIsSymmetric(t *testing.T) {
	list := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]float64{-1, 1, 2, 3, 4, 5, math.Inf(1)}), 1, 8),
		func(x []float64) []float64 {
			slices.Sort(x)
			return x
		})
	rapid.Check(t, func(t *rapid.T) {
		a := Ranking{list.Draw(t, "a"), list.Draw(t, "a values"), list.Draw(t, "a violations")}
		b := Ranking{nil, list.Draw(t, "b values"), list.Draw(t, "b violations")}
		ab, ba := RankSum(a, b), RankSum(b, a)
		if math.Abs(ab.P-ba.P) > 1e-12 || !(ab.P > 0 && ab.P <= 1) || math.Abs(ab.Wins+ba.Wins-1) > 1e-12 {
			t.Fatalf("%+v one way, %+v the other", ab, ba)
		}
	})
}

func TestHolm(t *testing.T) {
	got, want := Holm([]float64{0.25, 1.0 / 64, 0.875, 1.0 / 64, 0.5}), []float64{0.75, 5.0 / 64, 1, 5.0 / 64, 1}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRunsNeeded(t *testing.T) {
	if got := RunsNeeded(1); got != 4 {
		t.Errorf("one comparison needs %d runs, want 4, as 2/70 is the first p under 0.05", got)
	}
	for _, comparisons := range []int{7, 49, 200, 1900, 1_000_000} {
		needed := RunsNeeded(comparisons)
		for runs := needed - 1; runs < needed+10; runs++ {
			if CanTell(runs, runs, comparisons) != (runs >= needed) {
				t.Errorf("%d comparisons need %d runs, which CanTell denies at %d", comparisons, needed, runs)
			}
		}
	}
}
