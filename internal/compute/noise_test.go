package compute

import (
	"math"
	"slices"
	"testing"
)

func TestNormalIsTheQuantileOfTheBits(t *testing.T) {
	stream := NewNoise(1, 2, 3, 1, 1).Gaussian
	for i := range uint32(300_000) {
		want := math.Sqrt2 * math.Erfinv(float64(int32(stream.Bits(i))>>7|1)/(1<<24))
		if got := float64(stream.Normal(i)); !(math.Abs(got-want) <= 2e-4*math.Abs(want)) {
			t.Fatalf("value %d is %v, want %v", i, got, want)
		}
	}
}

// Pairs of bytes that should be unrelated fill a 256 x 256 table evenly.
func TestDrawsAreUniformAndIndependent(t *testing.T) {
	base := NewNoise(5, 9, 2, 1, 1)
	along := func(lag uint32) func(uint32) uint32 {
		return func(i uint32) uint32 { return base.Gaussian.Bits(i + lag) }
	}
	for name, other := range map[string]func(uint32) uint32{
		"next weight": along(1), "next register": along(8), "next row": along(9216), "far weight": along(1 << 20),
		"selection": base.Selection.Bits,
		"next seed": NewNoise(6, 9, 2, 1, 1).Gaussian.Bits,
		"next step": NewNoise(5, 10, 2, 1, 1).Gaussian.Bits,
		"next slot": NewNoise(5, 9, 3, 1, 1).Gaussian.Bits,
		"swapped":   NewNoise(5, 2, 9, 1, 1).Gaussian.Bits,
	} {
		const cells, perCell = 1 << 16, 16
		counts := make([]float64, cells)
		for i := range uint32(cells * perCell) {
			counts[base.Gaussian.Bits(i)>>24<<8|other(i)>>24]++
		}
		chiSquared := 0.0
		for _, n := range counts {
			chiSquared += (n - perCell) * (n - perCell) / perCell
		}
		if z := (chiSquared - cells) / math.Sqrt(2*cells); math.Abs(z) > 4 {
			t.Errorf("%s: chi-squared is %.1f deviations off", name, z)
		}
	}
}

func TestSelectionTakesItsFractionAndAtLeastOne(t *testing.T) {
	for _, c := range []struct {
		dim            int
		fraction, want float64
	}{{642, 0, 1}, {642, 0.001, 1}, {642, 0.1, 64.2}, {642, 1, 642}, {2, 0.75, 1.5}, {1, 0.5, 1}} {
		const trials = 2000
		total := 0
		for step := range trials {
			selection, before := NewNoise(0, step, 0, c.fraction, c.dim).Selection, total
			for i := range uint32(c.dim) {
				if selection.Has(i) {
					total++
				}
			}
			if total == before {
				t.Fatalf("%+v: nothing selected in step %d", c, step)
			}
		}
		if mean := float64(total) / trials; math.Abs(mean-c.want) > 0.03*c.want {
			t.Errorf("%+v: %v selected on average", c, mean)
		}
	}
}

func TestFillsAreXavierWeightsZeroBiasesAndSlopes(t *testing.T) {
	layers := []Layer{{Kind: Conv, Units: 4, Kernel: 3}, {Kind: PReLU}, {Kind: ReLU}, {Kind: Dense, Units: 14}}
	net, err := New(Shape{2, 5, 5}, layers)
	if err != nil {
		t.Fatal(err)
	}
	want := []Fill{
		{Span{0, 72}, 0, float32(math.Sqrt(2.0 / (18 + 36)))}, {Span{72, 4}, 0, 0}, {Span{76, 1}, 0.25, 0},
		{Span{77, 504}, 0, 0.2}, {Span{581, 14}, 0, 0},
	}
	if got := net.Fills(); !slices.Equal(got, want) {
		t.Errorf("fills are %v, want %v", got, want)
	}
}
