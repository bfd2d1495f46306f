package host

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"msnsweep/internal/compute"
	"msnsweep/search"
)

func dense(t interface{ Fatal(...any) }, inputs, units int) *compute.Network {
	net, err := compute.New(compute.Shape{Channels: inputs, Height: 1, Width: 1},
		[]compute.Layer{{Kind: compute.Dense, Units: units}, {Kind: compute.PReLU}, {Kind: compute.Dense, Units: 2}})
	if err != nil {
		t.Fatal(err)
	}
	return net
}

// defined computes an operation one weight at a time, as compute.Noise defines it.
func defined(v *Vectors, step int, op search.Op) []float32 {
	noise := compute.NoiseOf(&op, v.seed, step, v.Weights)
	want := slices.Clone(v.Slot(op.Source))
	for _, fill := range v.fills {
		for i := fill.Offset; i < fill.End(); i++ {
			selected := noise.Selection.Has(uint32(i))
			switch {
			case op.Kind == search.Initialise:
				want[i] = fill.Mean + float32(fill.Deviation*noise.Gaussian.Normal(uint32(i)))
			case op.Kind == search.Perturb && selected:
				want[i] += float32(float32(op.Radius) * noise.Gaussian.Normal(uint32(i)))
			case op.Kind == search.Blend && selected:
				want[i] = v.Slot(op.Other)[i]
			case op.Kind == search.Draw:
				want[i] += float32(v.Slot(op.Other)[i] * noise.Gaussian.Normal(uint32(i)))
			case op.Kind == search.Mirror:
				want[i] -= float32(v.Slot(op.Other)[i] * noise.Gaussian.Normal(uint32(i)))
			}
		}
	}
	return want
}

func exactCanberra(x, y []float32) (sum float64) {
	for i := range x {
		a, b := float64(x[i]), float64(y[i])
		if term := math.Abs(a-b) / (math.Abs(a) + math.Abs(b)); !math.IsNaN(term) {
			sum += term
		}
	}
	return sum
}

// checkOperations holds every kind of operation to its definition, and returns some distances.
func checkOperations(t interface {
	Fatal(...any)
	Fatalf(string, ...any)
}, v *Vectors, fraction float64) []float64 {
	for step, ops := range [][]search.Op{
		{{Kind: search.Initialise, Slot: 0}, {Kind: search.Initialise, Slot: 1}},
		{{Kind: search.Draw, Slot: 2, Other: 1}, {Kind: search.Mirror, Slot: 3, Other: 1}},
		{{Kind: search.Draw, Slot: 2, Other: 1}, {Kind: search.Mirror, Slot: 4, Other: 1}},
		{
			{Kind: search.Copy, Slot: 2, Source: 1},
			{Kind: search.Perturb, Slot: 3, Source: 1, Fraction: fraction, Radius: 0.3},
			{Kind: search.Blend, Slot: 4, Source: 1, Other: 0, Fraction: fraction},
		},
	} {
		if err := v.Apply(step, ops); err != nil {
			t.Fatal(err)
		}
		for _, op := range ops {
			if !slices.Equal(v.Slot(op.Slot), defined(v, step, op)) {
				t.Fatalf("%+v differs from its definition", op)
			}
		}
	}
	to, distances := []int{0, 2, 3, 4}, make([]float64, 4)
	if err := v.Distances(1, to, distances); err != nil {
		t.Fatal(err)
	}
	for i, slot := range to {
		if want := exactCanberra(v.Slot(1), v.Slot(slot)); math.Abs(distances[i]-want) > 2e-7*want {
			t.Fatalf("distance to slot %d is %v, want %v", slot, distances[i], want)
		}
	}
	return distances
}

func TestOperationsFollowTheirDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		net := dense(t, rapid.IntRange(1, 60).Draw(t, "inputs"), rapid.IntRange(1, 60).Draw(t, "units"))
		checkOperations(t, New(net, 5, rapid.Uint64().Draw(t, "seed"), 1), rapid.Float64Range(0, 1).Draw(t, "fraction"))
	})
}

func TestLongVectorsDoNotDependOnCores(t *testing.T) {
	net := dense(t, 701, 301)
	one := checkOperations(t, New(net, 5, 7, 1), 0.4)
	if three := checkOperations(t, New(net, 5, 7, 3), 0.4); !slices.Equal(one, three) {
		t.Errorf("distances are %v on one core and %v on three", one, three)
	}
}

func TestCanberraSkipsUndefinedTerms(t *testing.T) {
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	x := []float32{0, inf, nan, 1, 1, 3, 0, inf, 0, nan, -2}
	y := []float32{0, 1, 1, -1, 1, 1, 5, inf, 0, 1, 2}
	if got := canberra(x, y); got != 3.5 {
		t.Errorf("distance is %v, want 3.5", got)
	}
}

func TestWrongSlotsAndLengthsAreRefused(t *testing.T) {
	v := New(dense(t, 2, 3), 2, 0, 1)
	for name, err := range map[string]error{
		"apply":     v.Apply(1, []search.Op{{Kind: search.Copy, Slot: 2}}),
		"distances": v.Distances(0, []int{-1}, make([]float64, 1)),
		"read":      v.Read(0, make([]float32, 1)),
		"write":     v.Write(2, make([]float32, v.Dim())),
	} {
		if err == nil {
			t.Errorf("%s gave no error", name)
		}
	}
}

// step returns the pool's work in a step of MSN.
func step(tb testing.TB, v *Vectors, fraction float64) func() {
	var fresh, ops []search.Op
	var others []int
	for slot := range 50 {
		fresh = append(fresh, search.Op{Kind: search.Initialise, Slot: slot})
		op := search.Op{Kind: search.Perturb, Slot: slot, Source: slot % 4, Other: 4, Fraction: fraction, Radius: 0.1}
		if slot >= 37 {
			op.Kind = search.Blend
		}
		if slot >= 5 {
			ops, others = append(ops, op), append(others, slot)
		}
	}
	check := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	check(v.Apply(0, fresh))
	distances := make([]float64, len(others))
	return func() {
		check(v.Apply(1, ops))
		for anchor := range 3 {
			check(v.Distances(anchor, others, distances))
		}
	}
}

func TestShortVectorsDoNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(5, step(t, New(dense(t, 2, 128), 50, 0, 8), 0.5)); n != 0 {
		t.Errorf("a step allocates %v times", n)
	}
}

func BenchmarkStep(b *testing.B) {
	for _, c := range []struct {
		name          string
		inputs, units int
		fraction      float64
	}{{"643/sparse", 2, 128, 0.1}, {"643/dense", 2, 128, 0.75}, {"4.7M/dense", 9177, 512, 0.75}} {
		b.Run(c.name, func(b *testing.B) {
			run := step(b, New(dense(b, c.inputs, c.units), 50, 0, 1), c.fraction)
			for b.Loop() {
				run()
			}
		})
	}
}
