package optimizers_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"msnsweep/internal/random"
	"msnsweep/optimizers"
	"msnsweep/search"
)

// otherSettings reach the code that the defaults do not.
var otherSettings = map[string][]settings{
	"cmaes": {{"growth": 2, "active": false}, {"bipop": true}},
	"de": {{"crossover": "exp", "repair": "redraw"}, {"strategy": "current-to-best", "repair": "midpoint"},
		{"strategy": "best"}, {"strategy": "inspyred"}},
	"es":        {{"selection": "plus", "recombination": "none"}, {"recombination": "intermediate"}},
	"fem":       {{"start": "box", "window": 30}},
	"ga":        {{"parents": 0.5, "anneal": 0.2}},
	"openes":    {{"mirrored": false, "decay": 0.01, "schedule": "cosine", "anneal": 0, "sigma": 0.02}},
	"sep-cmaes": {{"start": "box"}},
	"lshade":    {{"members": 0, "archive": 0}},
	"msn":       {{"hidden": 0}},
	"surrogate": {{"batch": 7}},
	"msn-plus": {{"anchors": 1, "probes": 100, "min_distance": 0, "wide": 0.1}, {"version": 1},
		{"without": "anchors"}, {"without": "wide"}},
	"pgpe": {{"update": "adam", "decay": 0.1, "start": "box"}, {"shaping": "reward"}, {"mirrored": false}},
	"pso":  {{"topology": "ring", "max_velocity": 0}},
	"sa":   {{"chains": 2, "rate": 0.5}, {"schedule": "rising", "adapt": false}},
}

// forAll runs a test on every registered optimizer that needs no gradients, which only data sets have.
func forAll(t *testing.T, test func(*testing.T, plan)) {
	for _, name := range optimizers.Registry.Names() {
		if _, _, traits, _ := (&plan{name: name, dataSet: true}).describe(t); traits.Gradients {
			continue
		}
		for _, given := range append([]settings{nil}, otherSettings[name]...) {
			t.Run(fmt.Sprint(name, " ", given), func(t *testing.T) { test(t, plan{name: name, given: given}) })
		}
	}
}

func (r *rig) checkBounds() {
	r.t.Helper()
	for i, x := range r.points {
		if j := i % r.space.Dim(); !(x >= r.space.Lower[j] && x <= r.space.Upper[j]) {
			r.t.Fatalf("coordinate %d is %v, outside [%v, %v]", j, x, r.space.Lower[j], r.space.Upper[j])
		}
	}
}

func TestAllStayInBounds(t *testing.T) {
	boxes := []search.Space{
		search.NewSpace([]float64{-15, 1e-9, 3, 1e6}, []float64{-5, 2e-9, 3, 1e9}), // one coordinate is fixed
		cube(1, 0.1, 0.3),
	}
	forAll(t, func(t *testing.T, p plan) {
		for _, p.space = range boxes {
			p.f = func(x []float64) float64 { return x[0] - x[len(x)-1]/1e8 } // pulls into a corner
			r := p.start(t)
			for range 150 {
				r.step()
				r.checkBounds()
			}
		}
	})
}

func TestAllRunAtEveryPopulationThatTheyAccept(t *testing.T) {
	forAll(t, func(t *testing.T, p plan) {
		for _, p.population = range []int{1, 2, 3, 4, 5, 7, 50, 131} {
			if _, _, _, err := p.describe(t); err != nil {
				if p.population > 7 {
					t.Fatalf("population %d: %v", p.population, err)
				}
				continue
			}
			r := p.start(t)
			for step := range 30 {
				scored := len(r.step()) / r.space.Dim()
				r.checkBounds()
				counted := cmp.Or(r.batches[len(r.batches)-1].Evaluations, scored)
				if scored > counted || counted != p.population && p.given["strategy"] != "inspyred" {
					t.Fatalf("population %d: step %d scored %d points and counts %d", p.population, step, scored,
						counted)
				}
			}
		}
	})
}

func TestAllFollowTheirSeed(t *testing.T) {
	forAll(t, func(t *testing.T, p plan) {
		a, b := p.start(t), p.start(t)
		p.seed++
		other := p.start(t)
		for step := range 30 {
			if !slices.Equal(a.step(), b.step()) {
				t.Fatalf("one seed gave two runs in step %d", step)
			}
			if step == 0 && slices.Equal(a.points, other.step()) {
				t.Fatal("two seeds gave one run")
			}
		}
	})
}

func TestAllSayWhetherTheyIgnoreTheirBudget(t *testing.T) {
	forAll(t, func(t *testing.T, p plan) {
		p.f, p.steps = rastrigin, 60
		short := p.start(t)
		p.steps *= 50
		long := p.start(t)
		differ := false
		for range short.steps {
			differ = differ || !slices.Equal(short.step(), long.step())
		}
		if differ == short.traits.IgnoresBudget {
			t.Errorf("another budget gave other points: %v; IgnoresBudget: %v", differ, short.traits.IgnoresBudget)
		}
	})
}

func TestAllSayWhatTheirStepsCount(t *testing.T) {
	forAll(t, func(t *testing.T, p plan) {
		p.f = rastrigin
		r := p.start(t)
		least, most := r.traits.MinStepEvaluations, max(r.population, r.traits.StepEvaluations)
		for step := range 300 {
			count := len(r.step()) / r.space.Dim()
			for _, batch := range r.batches {
				count = max(count, batch.Evaluations)
			}
			if least == 0 || count < least || count > most {
				t.Fatalf("step %d counts %d, and the traits say %d to %d", step, count, least, most)
			}
		}
	})
}

func TestAllSurviveValuesThatAreNotFinite(t *testing.T) {
	awkward := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, -math.MaxFloat64, 0, 5e-324, 1}
	forAll(t, func(t *testing.T, p plan) {
		rng := random.New(1, "test")
		for _, p.f = range []func([]float64) float64{
			func([]float64) float64 { return math.NaN() },
			func([]float64) float64 { return awkward[rng.IntN(len(awkward))] },
		} {
			r := p.start(t)
			for range 60 {
				r.step()
				r.checkBounds()
			}
		}
		p.f = func(x []float64) float64 { return sphere(x) + 0*math.Sqrt(1-x[0]) } // NaN on 40% of the box
		if best := p.median(t, 3); best > 0.5 {
			t.Errorf("next to NaN the best value is %v", best)
		}
	})
}

func TestAllBeatRandomSearch(t *testing.T) {
	offCentre := func(x []float64) float64 { return sphere(x) - 4*x[0] + 4 }
	chance := plan{name: "random", space: cube(5, -5, 5), f: offCentre}.median(t, 5)
	forAll(t, func(t *testing.T, p plan) {
		p.space, p.f = cube(5, -5, 5), offCentre
		if p.given["strategy"] == "inspyred" {
			p.steps = 1000
		}
		if best := p.median(t, 5); p.name != "random" && best > chance/4 {
			t.Errorf("the best value is %v, and random search gets %v", best, chance)
		}
	})
}

// An optimizer that favours the centre or the origin looks good on the many test functions that have their
// optimum there.
func TestAllIgnoreTheCentreAndTheOrigin(t *testing.T) {
	forAll(t, func(t *testing.T, p plan) {
		if _, shape, _, _ := p.describe(t); shape.Params["hidden"] != nil && shape.Params["hidden"] != 0 {
			return // a fresh network's outputs do lie near the centre
		}
		var firsts []float64
		for p.seed = range 100 {
			r := p.start(t)
			points := r.step()
			firsts = append(firsts, points[:cmp.Or(len(r.batches[0].Points), len(points))]...)
		}
		if mean, deviation := stat.MeanStdDev(firsts, nil); math.Abs(mean) > 0.5 || deviation < 2.6 {
			t.Errorf("first points have mean %v and deviation %v; uniform ones have 0 and 2.9", mean, deviation)
		}
		distance := func(centre, optimum float64) float64 {
			p.space, p.steps = cube(3, centre-5, centre+5), 8
			p.f = func(x []float64) (sum float64) {
				for _, v := range x {
					sum += max(v-optimum,
						3*(optimum-v)) // lopsided, or a fitted bowl would be exact at the centre alone
				}
				return sum
			}
			return p.median(t, 61)
		}
		atOrigin := distance(0, 0)
		if offCentre, offOrigin := distance(0, 2), distance(100, 100); max(offCentre, offOrigin) > 2.5*atOrigin {
			t.Errorf("it comes within %v of the origin, %v of another point and %v of another box's centre", atOrigin,
				offCentre, offOrigin)
		}
	})
}

// resumed is a fresh rig that has been given what a checkpoint of r holds.
func (r *rig) resumed() *rig {
	next := r.start(r.t)
	var saved bytes.Buffer
	check(r.t, search.SaveState(&saved, r.optimizer.(optimizers.Resumable).State()))
	check(r.t, search.RestoreState(&saved, next.optimizer.(optimizers.Resumable).State()))
	if pooled, ok := r.optimizer.(optimizers.Pooled); ok && r.pool != nil {
		vector := make([]float32, r.pool.Dim())
		for _, slot := range pooled.Survivors() {
			check(r.t, r.pool.Read(slot, vector))
			check(r.t, next.pool.Write(slot, vector))
		}
	}
	return next
}

func TestAllResumeAtAnyStep(t *testing.T) {
	// Terraces make searches collapse soon, so that restarts are covered.
	terraces := func(x []float64) float64 { return math.Floor(sphere(x)) }
	forAll(t, func(t *testing.T, p plan) {
		for _, p.f = range []func([]float64) float64{rastrigin, terraces} {
			whole, broken := p.start(t), p.start(t)
			for step := range whole.steps {
				if broken = broken.resumed(); !slices.Equal(whole.step(), broken.step()) {
					t.Fatalf("step %d differs after resuming", step)
				}
			}
		}
	})
}

func TestAllStepWithoutAllocating(t *testing.T) {
	forAll(t, func(t *testing.T, p plan) {
		grows := p.given["growth"] != nil || p.given["bipop"] != nil
		if grows || p.name == "msn-plus" && p.given["without"] != "wide" {
			return // a larger generation needs larger arrays
		}
		p.f, p.steps = rastrigin, 500
		r := p.start(t)
		r.run(50)
		// Less than one in 20 steps: buffers may still grow now and then.
		if n := testing.AllocsPerRun(20, func() { r.run(20) }); n > 0 {
			t.Errorf("%v allocations in 20 steps", n)
		}
	})
}

// weights is a space like a network's: wide, with a narrow start, and longer than any scratch space.
func weights() search.Space {
	return search.Space{Box: cube(2500, -100, 100).Box, Start: cube(2500, -0.1, 0.1).Box}
}

func TestAllTrainNetworksOrRefuse(t *testing.T) {
	forAll(t, func(t *testing.T, p plan) {
		p.space, p.dataSet = weights(), true
		_, _, _, err := p.describe(t)
		if covariance := p.name == "cmaes" || p.name == "fem"; covariance && err == nil {
			t.Fatal("a full covariance matrix of a network's weights was accepted")
		}
		if err != nil || p.given != nil {
			return
		}
		r := p.start(t)
		first := r.run(1)
		if widest := max(slices.Max(r.points), -slices.Min(r.points)); widest > 0.5 {
			t.Errorf("a first weight is %v, far from the start box", widest)
		}
		if last := r.run(40); last >= first {
			t.Errorf("the value went from %v to %v", first, last)
		}
	})
}

func TestAllKnowTheirMemory(t *testing.T) {
	forAll(t, func(t *testing.T, p plan) {
		p.space, p.population = cube(100, -5, 5), 200
		if _, _, traits, err := p.describe(t); err != nil || traits.Pool != nil {
			return
		}
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		r := p.start(t)
		r.run(3)
		r.points, r.batches = nil, nil
		runtime.GC()
		runtime.ReadMemStats(&after)
		if held := int64(after.HeapAlloc - before.HeapAlloc); held > r.traits.Memory*5/4 {
			t.Errorf("it holds %d bytes and describes %d", held, r.traits.Memory)
		}
	})
}

func BenchmarkStep(b *testing.B) {
	for _, name := range []string{"cmaes", "de", "es", "fem", "ga", "lshade", "msn", "msn-plus", "openes", "pgpe",
		"pso", "random", "sa", "sep-cmaes", "snes", "surrogate"} {
		for _, dim := range []int{2, 10, 100, 1000} {
			b.Run(fmt.Sprint(name, "/", dim), func(b *testing.B) {
				r := plan{name: name, space: cube(dim, -5, 5), population: 50, steps: 5000}.start(b)
				r.step()
				for b.Loop() {
					r.step()
				}
				b.ReportMetric(r.traits.StepSeconds*1e9, "described-ns/op")
			})
		}
	}
}
