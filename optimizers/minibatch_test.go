package optimizers_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"msnsweep/optimizers"
	"msnsweep/search"
)

var miniBatchSettings = map[string][]settings{
	"de":        {{}, {"strategy": "inspyred"}},
	"es":        {{}, {"selection": "plus", "recombination": "none"}},
	"msn":       {{}, {"keep_anchors": true}, {"elite": false, "keep_anchors": true}},
	"openes":    {{}, {"screen": 100}, {"screen": 100, "pooled": false}},
	"sa":        {{"temperature": 0, "chains": 3, "rate": 0.1}},
	"sep-cmaes": {{}, {"pooled": false}},
}

// forAllOnMiniBatches runs a test on every optimizer that trains networks without gradients.
func forAllOnMiniBatches(t *testing.T, test func(*testing.T, plan)) {
	space := search.Space{Box: cube(40, -100, 100).Box, Start: cube(40, -0.1, 0.1).Box}
	for _, name := range optimizers.Registry.Names() {
		_, _, traits, err := (&plan{name: name, space: weights(), dataSet: true}).describe(t)
		if err != nil || traits.Gradients {
			continue
		}
		variants := miniBatchSettings[name]
		if variants == nil {
			variants = []settings{{}}
		}
		for _, variant := range variants {
			given := settings{"batch": 8, "check_every": 7}
			maps.Copy(given, variant)
			t.Run(fmt.Sprint(name, " ", variant), func(t *testing.T) {
				test(t, plan{name: name, given: given, space: space, dataSet: true, steps: 30})
			})
		}
	}
}

func TestMiniBatchesGuideAndChecksMeasure(t *testing.T) {
	forAllOnMiniBatches(t, func(t *testing.T, p plan) {
		r := p.start(t)
		var checked []int
		for step := 1; step <= r.steps; step++ {
			scored := len(r.rows())
			last := r.batches[len(r.batches)-1]
			if counted := last.Evaluations; scored > counted ||
				counted < r.traits.MinStepEvaluations || counted > r.traits.StepEvaluations {
				t.Fatalf("step %d scores %d and counts %d; the traits are %+v", step, scored, counted, r.traits)
			}
			for i, batch := range r.batches {
				switch {
				case batch.Sample == 8 && batch.Keep == 0:
				case batch.Sample == 100 && batch.Keep == 8 && i == 0:
				case batch.Sample == 0 && !batch.Continues && len(r.values) == 1:
					checked = append(checked, step)
				default:
					t.Fatalf("step %d: batch %d has Sample %d and Keep %d", step, i, batch.Sample, batch.Keep)
				}
			}
		}
		if want := []int{1, 7, 14, 21, 28, 30}; !slices.Equal(checked, want) {
			t.Errorf("checked in steps %v, want %v", checked, want)
		}
	})
}

func TestTheLastWholeStepUnderACapOnEvaluationsIsMeasured(t *testing.T) {
	forAllOnMiniBatches(t, func(t *testing.T, p plan) {
		perStep := p.start(t).traits.StepEvaluations
		p.steps = 6
		for _, ofLastStep := range []int{1, perStep / 2, perStep - 1} {
			p.evaluations = (p.steps-1)*perStep + ofLastStep
			r, spent, measured := p.start(t), 0, false
			for {
				r.step()
				last := r.batches[len(r.batches)-1]
				if spent += last.Evaluations; spent > p.evaluations {
					break
				}
				measured = last.Sample == 0
			}
			if !measured {
				t.Errorf("under a cap of %d evaluations the last whole step is not measured", p.evaluations)
			}
		}
	})
}

func TestMeasurementsAreDescribedForEstimates(t *testing.T) {
	forAllOnMiniBatches(t, func(t *testing.T, p plan) {
		if every := p.start(t).traits.CheckEvery; every != 7 {
			t.Errorf("CheckEvery is %d, want 7", every)
		}
	})
}

// An optimizer that compared values of two steps would take an easy mini-batch for progress.
func TestAnEasyMiniBatchMisleadsNone(t *testing.T) {
	forAllOnMiniBatches(t, func(t *testing.T, p plan) {
		even, difficulty := p.start(t), 1.0
		p.f = func(x []float64) float64 { return difficulty * sphere(x) }
		varying := p.start(t)
		for step := range p.steps {
			difficulty = math.Ldexp(1, step*7%5) // a power of two changes no rounding
			if !slices.Equal(even.step(), varying.step()) {
				t.Fatalf("step %d differs", step)
			}
		}
	})
}

func TestMiniBatchesResumeAtAnyStep(t *testing.T) {
	forAllOnMiniBatches(t, func(t *testing.T, p plan) {
		whole, broken := p.start(t), p.start(t)
		for step := range p.steps {
			broken = broken.resumed()
			if !slices.Equal(whole.step(), broken.step()) {
				t.Fatalf("step %d differs after resuming", step)
			}
		}
	})
}

func TestACheckMeasuresTheStepsBestCandidate(t *testing.T) {
	for _, name := range []string{"msn", "ga", "de", "pso", "sa", "lshade", "random"} {
		given := settings{"batch": 8, "check_every": 1}
		r := plan{name: name, given: given, space: weights(), dataSet: true}.start(t)
		for step := range 15 {
			rows := r.rows()
			if measured := rows[len(rows)-1]; sphere(measured) != sphere(bestOf(rows, sphere)) {
				t.Fatalf("%s: step %d measured another candidate", name, step)
			}
		}
	}
}

func TestMiniBatchesStayOutOfEarlierIdentities(t *testing.T) {
	for name, want := range map[string]bool{"msn": false, "de": false, "random": false, "pgpe": true} {
		def, shape, _, err := (&plan{name: name, dataSet: true}).describe(t)
		check(t, err)
		identifying := def.Params.Identifying(shape.Params)
		keys := map[string]bool{"batch": want, "check_every": want, "screen": false, "schedule": false}
		for key, wanted := range keys {
			if _, has := identifying[key]; has != wanted {
				t.Errorf("%s: %s is in the identity: %v", name, key, has)
			}
		}
	}
}

func TestImpossibleMiniBatchesAreRefused(t *testing.T) {
	for want, p := range map[string]plan{
		"leave it out on functions":  {name: "ga", given: settings{"batch": 8}},
		"screen is 8 and batch is 8": {name: "snes", given: settings{"batch": 8, "screen": 8}, dataSet: true},
		"screen is 8 and batch is 0": {name: "snes", given: settings{"screen": 8}, dataSet: true},
	} {
		if _, _, _, err := p.describe(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
