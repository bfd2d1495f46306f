package optimizers

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/host"
	"msnsweep/search"
)

// An msnRig runs MSN on a real pool of short vectors, records what it asks of
// the pool, and lets a test dictate the values.
type msnRig struct {
	*host.Vectors
	t     rapid.TB
	m     *msn
	slots []int
	// ops and distanceCalls are the current step's.
	ops           []search.Op
	distanceCalls int
}

const rigDim = 40

func (r *msnRig) asPool() (search.Pool, error) { return r, nil }

func newMSNRig(t rapid.TB, population int, given map[string]any) *msnRig {
	t.Helper()
	params, err := msnParams.Resolve(given, false)
	if err != nil {
		t.Fatal(err)
	}
	fills := []compute.Fill{{Span: compute.Span{Len: rigDim}, Deviation: 1}}
	r := &msnRig{Vectors: host.NewFilled(fills, population, 3, 1), t: t}
	m, err := newMSN(Setup{Params: params, Seed: 3, Population: population, NewPool: r.asPool})
	if err != nil {
		t.Fatal(err)
	}
	r.m = m.(*msn)
	return r
}

// Apply also holds MSN to the rule that lets a pool work in parallel.
func (r *msnRig) Apply(step int, ops []search.Op) error {
	for i, op := range ops {
		for j, other := range ops {
			reads := other.Kind != search.Initialise && other.Source == op.Slot ||
				other.Kind == search.Blend && other.Other == op.Slot
			if reads || i != j && other.Slot == op.Slot {
				r.t.Fatalf("%+v and %+v clash", op, other)
			}
		}
	}
	r.ops = append(r.ops, ops...)
	return r.Vectors.Apply(step, ops)
}

func (r *msnRig) Distances(from int, to []int, distances []float64) error {
	r.distanceCalls++
	return r.Vectors.Distances(from, to, distances)
}

func (r *msnRig) ask() {
	r.ops, r.distanceCalls = r.ops[:0], 0
	batch, err := r.m.Ask(context.Background())
	if err != nil || batch.Evaluations != len(r.m.members) {
		r.t.Fatalf("the step counts %d evaluations; error %v", batch.Evaluations, err)
	}
	r.slots = batch.Slots
}

func (r *msnRig) tell(value func(slot int) float64) {
	values := make([]float64, len(r.slots))
	for i, slot := range r.slots {
		values[i] = value(slot)
	}
	if err := r.m.Tell(values); err != nil {
		r.t.Fatal(err)
	}
}

// flat tells every new sample the same value, asks again and returns a probe of that step.
func (r *msnRig) flat(value float64) search.Op {
	r.tell(func(int) float64 { return value })
	r.ask()
	return r.ops[len(r.ops)-1]
}

func (r *msnRig) sphere(slot int) (sum float64) {
	for _, x := range r.Slot(slot) {
		sum += float64(x * x)
	}
	return sum
}

func (r *msnRig) role(role string) (slots []int) {
	for _, member := range r.m.Members() {
		if member.Role == role {
			slots = append(slots, member.Slot)
		}
	}
	return slots
}

func (r *msnRig) census() [4]int {
	return [4]int{len(r.role(roleElite)), len(r.role(roleAnchor)), len(r.role(roleProbe)), len(r.role(roleBlend))}
}

func (r *msnRig) set(slot int, weight float32) {
	copy(r.Slot(slot), slices.Repeat([]float32{weight}, rigDim))
}

func TestMSNPoolComposition(t *testing.T) {
	for _, c := range []struct {
		population int
		given      map[string]any
		want       [4]int // elite, anchors, probes, blends
	}{
		{50, nil, [4]int{1, 4, 32, 13}},
		{3, nil, [4]int{1, 1, 1, 0}},
		{20, nil, [4]int{1, 4, 12, 3}},
		{1000, nil, [4]int{1, 4, 640, 355}},
		{50, map[string]any{"anchors": 7, "probes": 6}, [4]int{1, 7, 42, 0}},
		{50, map[string]any{"min_distance": 41}, [4]int{1, 1, 8, 40}},
		{50, map[string]any{"blends": false}, [4]int{1, 4, 45, 0}},
		{50, map[string]any{"elite": false}, [4]int{0, 4, 32, 14}},
	} {
		r := newMSNRig(t, c.population, c.given)
		r.ask()
		r.tell(r.sphere)
		r.ask()
		if got := r.census(); got != c.want {
			t.Errorf("population %d, %v: the pool is %v, want %v", c.population, c.given, got, c.want)
		}
		scored, want := slices.Sorted(slices.Values(r.slots)), slices.Concat(r.role(roleProbe), r.role(roleBlend))
		slices.Sort(want)
		if !slices.Equal(scored, want) {
			t.Errorf("population %d, %v: scores %v, want the probes and blends %v", c.population, c.given, scored, want)
		}
	}
}

func TestMSNRefusesAPoolThatIsTooSmall(t *testing.T) {
	params, _ := msnParams.Resolve(map[string]any{"anchors": 7, "probes": 7}, false)
	_, err := describeMSN(Shape{Params: params, Dim: 2, Population: 50})
	if err == nil || !strings.Contains(err.Error(), "at least 57") {
		t.Errorf("error is %v, want the smallest population named", err)
	}
}

func TestMSNAnchorsAreTheBestThatLieApart(t *testing.T) {
	// Between constant vectors a and b the distance is 40 |a-b| / (|a|+|b|). 10 is a ratio of 5 to 3.
	for _, minDistance := range []float64{10, 0.25} {
		r := newMSNRig(t, 9, map[string]any{"anchors": 4, "probes": 1, "min_distance": minDistance})
		r.ask()
		for slot, weight := range []float32{-7, 0.01, 100, 1.1, 1.7, 2.7, 2, 1.6, 1} {
			r.set(slot, weight)
		}
		r.tell(func(slot int) float64 { return -float64(slot) })
		// 1.6 and 1.1 are too near 1; 2.7 and 1.7 are far enough from it, but too near 2.
		if want := []int{8, 6, 2, 1}; !slices.Equal(r.m.anchors, want) || r.distanceCalls != 3 {
			t.Errorf("anchors are %v after %d calls, want %v after 3", r.m.anchors, r.distanceCalls, want)
		}
	}
}

func TestMSNProbesAndBlendsComeFromTheScoredPool(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		anchors, probes := rapid.IntRange(1, 5).Draw(t, "anchors"), rapid.IntRange(1, 4).Draw(t, "probes")
		population := 1 + anchors*(1+probes) + rapid.IntRange(0, 30).Draw(t, "spare")
		r := newMSNRig(t, population, map[string]any{"anchors": anchors, "probes": probes, "integrity": 0.3})
		r.ask()
		for range 4 {
			r.tell(r.sphere)
			var old [][]float32
			for slot := range population {
				old = append(old, slices.Clone(r.Slot(slot)))
			}
			r.ask()
			children := map[int]int{}
			for _, op := range r.ops {
				if !slices.Contains(r.role(roleAnchor), op.Source) || op.Fraction != r.m.schedule.fraction() {
					t.Fatalf("%+v is not based on an anchor, by equation 2", op)
				}
				if op.Kind == search.Perturb {
					children[op.Source]++
					continue
				}
				selection := compute.NewNoise(3, r.m.step, op.Slot, op.Fraction, rigDim).Selection
				for i, weight := range r.Slot(op.Slot) {
					parent := op.Source
					if selection.Has(uint32(i)) {
						parent = op.Other
					}
					if weight != old[parent][i] {
						t.Fatalf("%+v: weight %d is not the scored parent's", op, i)
					}
				}
			}
			for _, anchor := range r.role(roleAnchor) {
				if children[anchor] != probes || !slices.Equal(r.Slot(anchor), old[anchor]) {
					t.Fatalf("anchor %d has changed, or has %d probes", anchor, children[anchor])
				}
			}
		}
	})
}

func TestMSNBlendsDrawOnEveryAnchorAndSample(t *testing.T) {
	r := newMSNRig(t, 50, map[string]any{"min_distance": 0})
	r.ask()
	r.tell(r.sphere)
	bases, donors := map[int]bool{}, map[int]bool{}
	for range 60 {
		r.ask()
		for _, op := range r.ops[:13] {
			bases[op.Source], donors[op.Other] = true, true
		}
		r.tell(func(int) float64 { return 1e9 })
	}
	if len(bases) != 4 || len(donors) != 50 {
		t.Errorf("blends used %d anchors and %d donors, want 4 and 50", len(bases), len(donors))
	}
}

// scheduled are settings under which every step has all its anchors, so that only integrity acts.
func scheduled(patience int) map[string]any {
	return map[string]any{
		"lr": 0.04, "lambda": 5, "alpha": 0.9, "beta": 0.19, "min_entropy": 0.01, "step": 0.25,
		"patience": patience, "min_distance": 0,
	}
}

func TestMSNIntegrityFollowsEquationsOneAndTwo(t *testing.T) {
	for name, c := range map[string]struct {
		patience     int
		values, want []float64 // each step's best value, and p after it
	}{
		"falls to its floor":     {0, []float64{9, 9, 9, 9, 9, 9}, []float64{0.01, 0.25, 0.5, 0.75, 1, 1}},
		"holds on improvement":   {0, []float64{100, 99.5, 98, 97.5, 50}, []float64{0.01, 0.25, 0.25, 0.5, 0.5}},
		"below zero":             {0, []float64{-100, -100.5, -102, -101}, []float64{0.01, 0.25, 0.25, 0.5}},
		"from zero and infinity": {0, []float64{math.Inf(1), 0, 0, -1e-9}, []float64{0.25, 0.25, 0.5, 0.5}},
		"backtracks": {
			3, []float64{9, 9, 9, 9, 9, 9, 9}, []float64{0.01, 0.25, 0.5, 0.01, 0.25, 0.5, 0.01},
		},
		"patience is consecutive": {3, []float64{9, 9, 9, 8, 8, 8, 8}, []float64{0.01, 0.25, 0.5, 0.5, 0.75, 1, 0.01}},
	} {
		r := newMSNRig(t, 50, scheduled(c.patience))
		r.ask()
		for i, value := range c.values {
			p := c.want[i]
			radius, fraction := (math.Tanh(5*p-2.5)+1)*0.04, 0.9/(1+0.19/p)
			probe := r.flat(value)
			if math.Abs(probe.Radius-radius) > 1e-12 || math.Abs(probe.Fraction-fraction) > 1e-12 {
				t.Errorf("%s, step %d: the probe is %+v, want radius %v and fraction %v",
					name, i+1, probe, radius, fraction)
			}
		}
	}
}

func TestMSNMeasuresImprovementFromTheBestSoFar(t *testing.T) {
	given := scheduled(3)
	given["keep_anchors"], given["integrity"] = false, 0.75
	r := newMSNRig(t, 50, given)
	r.ask()
	// 8 and 7 improve on the step before them, but not on 5.
	for i, c := range []struct{ value, integrity float64 }{{5, 0.75}, {9, 0.5}, {8, 0.25}, {7, 0.75}} {
		r.flat(c.value)
		if r.m.schedule.integrity != c.integrity {
			t.Errorf("step %d: integrity is %v, want %v", i+1, r.m.schedule.integrity, c.integrity)
		}
	}
}

func TestMSNDriftsAcrossAPlateau(t *testing.T) {
	r := newMSNRig(t, 50, scheduled(0))
	r.ask()
	r.flat(1)
	old := r.role(roleAnchor)
	r.flat(1)
	anchors := r.role(roleAnchor)
	if slices.ContainsFunc(anchors, func(slot int) bool { return slices.Contains(old, slot) }) {
		t.Errorf("the anchors were %v and are %v, want new samples to win every tie", old, anchors)
	}
}

func TestMSNEliteIsTheBestSoFar(t *testing.T) {
	for _, keep := range []bool{true, false} {
		r := newMSNRig(t, 20, map[string]any{"keep_anchors": keep, "lr": 2})
		best := math.Inf(1)
		for step := range 40 {
			r.ask()
			if step > 0 && r.sphere(r.role(roleElite)[0]) != best {
				t.Fatalf("step %d: the elite is worth %v, want %v", step+1, r.sphere(r.role(roleElite)[0]), best)
			}
			r.tell(func(slot int) float64 {
				best = min(best, r.sphere(slot))
				return r.sphere(slot)
			})
			if keep && r.sphere(r.m.anchors[0]) != best {
				t.Fatalf("step %d: the best sample is not the first anchor", step+1)
			}
		}
	}
}

func TestMSNBacktrackingBringsTheEliteBack(t *testing.T) {
	for _, elite := range []bool{true, false} {
		given := scheduled(3)
		given["keep_anchors"], given["elite"] = false, elite
		r := newMSNRig(t, 50, given)
		r.ask()
		r.flat(1)
		best := slices.Clone(r.Slot(r.m.anchors[0]))
		for stalled := 1; stalled <= 3; stalled++ {
			r.flat(2)
			if back := slices.Equal(r.Slot(r.m.anchors[0]), best); back != (elite && stalled == 3) {
				t.Errorf("elite = %v, after %d worse steps: the best sample is an anchor: %v", elite, stalled, back)
			}
		}
	}
}

func TestMSNExpandsWhileAnchorsAreMissing(t *testing.T) {
	r := newMSNRig(t, 50, map[string]any{
		"lr": 1, "lambda": 5, "alpha": 0.4, "beta": 0.5, "integrity": 0.5, "step": 0,
		"expansion": 0.5, "max_expansion": 3,
	})
	r.ask()
	for _, growth := range []float64{1.5, 2.25, 3, 3, 1} {
		for slot := range 50 {
			r.set(slot, 1)
			if growth == 1 {
				r.set(slot, float32(math.Pow(2, float64(slot))))
			}
		}
		if probe := r.flat(1); probe.Radius != growth || math.Abs(probe.Fraction-min(0.4*growth, 1)/2) > 1e-12 {
			t.Errorf("the probe is %+v, want lr and alpha multiplied by %v", probe, growth)
		}
	}
}

func TestMSNResumesFromItsStateAndSurvivors(t *testing.T) {
	for _, given := range []map[string]any{nil, {"keep_anchors": false, "min_distance": 0.6, "lr": 1}} {
		whole, resumed := newMSNRig(t, 30, given), newMSNRig(t, 30, given)
		for step := range 25 {
			whole.ask()
			resumed.ask()
			for slot := range 30 {
				if !slices.Equal(whole.Slot(slot), resumed.Slot(slot)) {
					t.Fatalf("%v, step %d: slot %d differs after resuming", given, step+1, slot)
				}
			}
			whole.tell(whole.sphere)
			resumed = newMSNRig(t, 30, given)
			var saved bytes.Buffer
			if err := search.SaveState(&saved, whole.m.State()); err != nil {
				t.Fatal(err)
			}
			if err := search.RestoreState(&saved, resumed.m.State()); err != nil {
				t.Fatal(err)
			}
			for _, slot := range whole.m.Survivors() {
				copy(resumed.Slot(slot), whole.Slot(slot))
			}
		}
	}
}

func TestMSNMeasuresItsRadiusInFreshWeightsOnDataSets(t *testing.T) {
	r := newMSNRig(t, 10, nil)
	// Uniform weights between these limits have the deviations 1/√3 and 7/√3.
	space := search.NewSpace([]float64{-1, -7}, []float64{1, 7})
	for scaled, want := range map[bool]float64{true: 3 * 5 / math.Sqrt(3), false: 3} {
		params, _ := msnParams.Resolve(map[string]any{"lr": 3, "scaled": scaled}, true)
		m, err := newMSN(Setup{Space: space, Params: params, Population: 10, Weights: true, NewPool: r.asPool})
		if err != nil || math.Abs(m.(*msn).schedule.lr-want) > 1e-12 {
			t.Errorf("scaled = %v: got %+v, %v, want lr = %g", scaled, m, err, want)
		}
	}
}
