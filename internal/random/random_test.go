package random

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// The first outputs of the authors' xoshiro256++ from the state 1, 2, 3, 4.
func TestLanesAreXoshiro(t *testing.T) {
	want := []uint64{41943041, 58720359, 3588806011781223, 3591011842654386, 9228616714210784205, 9973669472204895162}
	s := lanes{{1, 1, 1, 1}, {2, 2, 2, 2}, {3, 3, 3, 3}, {4, 4, 4, 4}}
	got := make([]uint64, 4*len(want))
	s.bits(got)
	for i, word := range got {
		if word != want[i/4] {
			t.Fatalf("output %d of lane %d is %d, want %d", i/4, i%4, word, want[i/4])
		}
	}
}

func TestKernelsAndTwinsGiveOneStream(t *testing.T) {
	a := New(1, "test").lanes
	b := a
	for n := 0; n < 200; n += 4 {
		words, plainWords := make([]uint64, n+1), make([]uint64, n+1)
		a.bits(words[:n])
		b.bitsPlain(plainWords[:n])
		numbers, plainNumbers := make([]float64, n+1), make([]float64, n+1)
		a.uniform(numbers[:n])
		b.uniformPlain(plainNumbers[:n])
		if !slices.Equal(words, plainWords) || !slices.Equal(numbers, plainNumbers) || a != b {
			t.Fatalf("they differ on %d numbers", n)
		}
	}
}

// checkUniform is a chi-squared test of numbers that should be uniform in [0, 1).
func checkUniform(t *testing.T, what string, numbers []float64, bins int) {
	t.Helper()
	counts := make([]float64, bins)
	for _, u := range numbers {
		counts[int(u*float64(bins))]++
	}
	chi2 := stat.ChiSquare(counts, slices.Repeat([]float64{float64(len(numbers)) / float64(bins)}, bins))
	if p := (distuv.ChiSquared{K: float64(bins - 1)}).Survival(chi2); p < 1e-4 || p > 1-1e-4 {
		t.Errorf("%s: chi-squared is %.0f on %d bins (p = %g)", what, chi2, bins, p)
	}
}

func draw(n int, next func() float64) []float64 {
	numbers := make([]float64, n)
	for i := range numbers {
		numbers[i] = next()
	}
	return numbers
}

func TestUniformDraws(t *testing.T) {
	const n = 200_003
	s, filled := New(2, "test"), make([]float64, n)
	s.FillUniform(filled)
	checkUniform(t, "FillUniform", filled, 100)
	checkUniform(t, "Float64", draw(n, s.Float64), 100)
	checkUniform(t, "Exponential", draw(n, func() float64 { return 1 - math.Exp(-s.Exponential()) }), 100)
	checkUniform(t, "IntN", draw(n, func() float64 { return (float64(s.IntN(7)) + 0.5) / 7 }), 7)
}

func TestNormalDraws(t *testing.T) {
	s, filled := New(3, "test"), make([]float64, 2_000_001)
	s.FillNormal(filled)
	for what, numbers := range map[string][]float64{"FillNormal": filled, "Normal": draw(len(filled), s.Normal)} {
		var tail []float64
		beyond := 2 * distuv.UnitNormal.Survival(tailStart)
		for i, x := range numbers {
			if numbers[i] = distuv.UnitNormal.CDF(x); math.Abs(x) > tailStart {
				tail = append(tail, 2*distuv.UnitNormal.Survival(math.Abs(x))/beyond)
			}
		}
		checkUniform(t, what, numbers, 2000)
		checkUniform(t, what+" in the tail", tail, 10)
		if want := beyond * float64(len(numbers)); math.Abs(float64(len(tail))-want) > 4*math.Sqrt(want) {
			t.Errorf("%s: %d numbers in the tail, want about %.0f", what, len(tail), want)
		}
	}
}

func TestZigguratCloses(t *testing.T) {
	if top := edge[layers-1] * (1 - height[layers-1]); math.Abs(top/layerArea-1) > 1e-9 {
		t.Errorf("the top layer's area is %v, want %v", top, layerArea)
	}
}

func TestStreamsAreUnrelated(t *testing.T) {
	// Pairs of first draws must fill the square evenly.
	for what, second := range map[string]func(seed uint64) float64{
		"another purpose": func(seed uint64) float64 { return New(seed, "b").Float64() },
		"the next seed":   func(seed uint64) float64 { return New(seed+1, "a").Float64() },
		"the next lane":   func(seed uint64) float64 { return draw(2, New(seed, "a").Float64)[1] },
	} {
		seed := uint64(0)
		checkUniform(t, what, draw(20_000, func() float64 {
			seed += 2
			return (math.Floor(10*New(seed, "a").Float64()) + second(seed)) / 10
		}), 100)
	}
}

func TestSavedStreamsGoOn(t *testing.T) {
	s := New(4, "test")
	for range 150 {
		data, err := s.MarshalBinary()
		var restored Source
		if err != nil || restored.UnmarshalBinary(data) != nil || restored != *s {
			t.Fatalf("the stream was not restored (%v)", err)
		}
		if restored.UnmarshalBinary(data[:len(data)-1]) == nil {
			t.Fatal("a cut state was accepted")
		}
		s.Normal()
	}
}

func BenchmarkFill(b *testing.B) {
	s, numbers := New(5, "test"), make([]float64, 1000)
	for name, fill := range map[string]func([]float64){"uniform": s.FillUniform, "normal": s.FillNormal} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				fill(numbers)
			}
		})
	}
}
