package optimizers_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"msnsweep/search"
)

func TestPGPEMirrorsItsPointsAroundTheCentre(t *testing.T) {
	r := plan{name: "pgpe", given: settings{"sigma": 1e-3}, population: 7}.start(t)
	centre := bestOf(r.rows(), sphere)
	rows := r.rows()
	for pair := range 3 {
		floats.Add(rows[2*pair], rows[2*pair+1])
		floats.Scale(0.5, rows[2*pair])
		if !floats.EqualApprox(rows[2*pair], centre, 1e-12) || !slices.Equal(rows[6], centre) {
			t.Errorf("pair %d or the odd point is not around the best of the first step", pair)
		}
	}
}

func TestPGPEWithoutMirroringDescendsAlongMoreDirections(t *testing.T) {
	// On a slope, Adam's steps have one length, and the share of it that goes downhill
	// grows with the root of the directions.
	descent := func(mirrored bool) float64 {
		given := settings{
			"mirrored": mirrored, "update": "adam", "adam_rate": 1e-3,
			"sigma": 1e-6, "sigma_rate": 0, "start": "origin",
		}
		space := cube(2000, -5, 5)
		r := plan{name: "pgpe", given: given, space: space, f: floats.Sum, population: 16, steps: 100}.start(t)
		first, last := floats.Sum(r.rows()[0]), 0.0
		for range 99 {
			last = floats.Sum(r.rows()[0])
		}
		return first - last
	}
	if paired, single := descent(true), descent(false); !(paired > 0 && single > 1.25*paired) {
		t.Errorf("the value fell by %v with mirroring, and by %v without", paired, single)
	}
}

func TestPGPEWeightDecayFadesWithTheRate(t *testing.T) {
	given := settings{"rate": 0, "weight_decay": 0.5, "decay": 0.0625, "start": "origin"}
	r := plan{name: "pgpe", given: given, space: cube(1, -5, 5), f: floats.Sum, population: 3, steps: 4}.start(t)
	centre := r.step()[2]
	for _, want := range []float64{0.75, 0.875, 0.9375} {
		next := r.step()[2]
		if math.Abs(next/centre-want) > 1e-12 {
			t.Errorf("the centre shrank to %v of itself, want %v", next/centre, want)
		}
		centre = next
	}
}

func TestPGPEAdamStepsAtItsDecayingRate(t *testing.T) {
	given := settings{
		"update": "adam", "adam_rate": 1e-3, "decay": 1e-4, "start": "origin", "scaled": false, "sigma": 0.01,
	}
	r := plan{name: "pgpe", given: given, space: cube(1, -5, 5), f: floats.Sum, population: 2001, steps: 4}.start(t)
	centre := r.step()[2000]
	for _, want := range []float64{1e-4, 1e-5, 1e-6} {
		next := r.step()[2000]
		if math.Abs((centre-next)/want-1) > 0.05 {
			t.Errorf("the centre moved by %v, want %v", centre-next, want)
		}
		centre = next
	}
}

func TestPGPEChecksItsCentreOnAllImages(t *testing.T) {
	given := settings{"batch": 32, "check_every": 4}
	r := plan{name: "pgpe", given: given, space: weights(), dataSet: true, steps: 10}.start(t)
	var checked []int
	for step := 1; step <= r.steps; step++ {
		r = r.resumed()
		if len(r.rows()) == r.population {
			continue
		}
		checked = append(checked, step)
		sample, centre := r.batches[0], r.batches[1]
		if sample.Sample != 32 || centre.Sample != 0 || len(centre.Slots) != 1 ||
			centre.Evaluations != r.traits.StepEvaluations {
			t.Fatalf("step %d: mini-batches of %d and %d, %d evaluations",
				step, sample.Sample, centre.Sample, centre.Evaluations)
		}
	}
	if want := []int{1, 4, 8, 10}; !slices.Equal(checked, want) {
		t.Errorf("checked in steps %v, want %v", checked, want)
	}
}

var pooledVariants = []settings{
	{},
	{"update": "plain", "sigma_rate": 0.5, "start": "best"},
	{"mirrored": false, "weight_decay": 0.01, "start": "origin", "scaled": false, "sigma": 0.01},
	{"shaping": "reward"},
}

func TestPooledPGPEMirrorsItsWeightsAroundTheCentre(t *testing.T) {
	rows := plan{name: "pgpe", space: weights(), dataSet: true, population: 5}.start(t).rows()
	for pair := range 2 {
		middle := floats.AddTo(make([]float64, len(rows[4])), rows[2*pair], rows[2*pair+1])
		floats.Scale(0.5, middle)
		if !floats.EqualApprox(middle, rows[4], 1e-7) {
			t.Errorf("pair %d is not around the odd candidate", pair)
		}
		// The deviation is a tenth of the start box's width.
		if deviation := floats.Distance(rows[2*pair], rows[4], 2) / 50; math.Abs(deviation-0.02) > 0.001 {
			t.Errorf("pair %d has the deviation %v, want 0.02", pair, deviation)
		}
	}
	if slices.Equal(rows[0], rows[2]) {
		t.Error("two pairs have one direction")
	}
}

// The two draw other noise, so only their progress can agree.
func TestPGPEDescendsAlikeInAPoolAndOnTheHost(t *testing.T) {
	space := search.Space{Box: cube(300, -100, 100).Box, Start: cube(300, -0.1, 0.1).Box}
	for _, given := range pooledVariants {
		t.Run(fmt.Sprint(given), func(t *testing.T) {
			p := plan{name: "pgpe", given: given, space: space, dataSet: true, population: 21, steps: 60}
			first, pooled := p.start(t).run(1), p.median(t, 7)
			p.given = maps.Clone(given)
			p.given["pooled"] = false
			if onHost := p.median(t, 7); math.Abs(math.Log(pooled/onHost)) > 0.2*math.Log(first/onHost) {
				t.Errorf("from %v, it reaches %v in a pool and %v on the host", first, pooled, onHost)
			}
		})
	}
}

func TestPooledPGPEResumesAtAnyStep(t *testing.T) {
	for _, given := range append(pooledVariants, settings{"restarts": true, "sigma": 1e-12}) {
		p := plan{name: "pgpe", given: given, space: weights(), dataSet: true, population: 21, steps: 15}
		whole, broken := p.start(t), p.start(t)
		for step := range whole.steps {
			broken = broken.resumed()
			if !slices.Equal(whole.step(), broken.step()) {
				t.Fatalf("%v: step %d differs after resuming", given, step)
			}
		}
	}
}

func TestPGPEHasNoPoolOnFunctions(t *testing.T) {
	_, _, _, err := (&plan{name: "pgpe", given: settings{"pooled": true}}).describe(t)
	if err == nil || !strings.Contains(err.Error(), "leave it out on functions") {
		t.Errorf("got %v", err)
	}
}
