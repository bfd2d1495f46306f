package vec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var elementary = []struct {
	name  string
	batch func(dst, src []float64)
	// The reference is good to about one unit in the last place of floor or more.
	reference func(float64) float64
	floor     float64
}{
	{"Sin", Sin, math.Sin, 1e-3},
	{"Cos", Cos, math.Cos, 1e-3},
	{"CosTurns", CosTurns, func(x float64) float64 { return math.Cos(2 * math.Pi * math.Remainder(x, 1)) }, 0.5},
	{"Exp", Exp, math.Exp, 0},
	{"Log", Log, func(x float64) float64 {
		if x < 1e-300 {
			return math.Log(x*0x1p100) - 100*math.Ln2
		}
		return math.Log(x)
	}, 0},
	{"SqrtAbs", SqrtAbs, func(x float64) float64 { return math.Sqrt(math.Abs(x)) }, 0},
}

var unusual = []float64{
	0, math.Copysign(0, -1), 1, -1, math.NaN(), math.Inf(1), math.Inf(-1), 5e-324, 0x1p-1022, 1e-310,
	math.MaxFloat64, -math.MaxFloat64, 1e300, 1e22, trigLimit, trigLimit - 1, -trigLimit,
	709, 709.79, 710, -708, -745, -745.2, -746,
}

// arguments are of every size and sign, with unusual ones among them.
func arguments(n int) []float64 {
	rng := rand.New(rand.NewPCG(1, 2))
	x := make([]float64, n)
	for i := range x {
		switch x[i] = math.Ldexp(rng.NormFloat64(), rng.IntN(16)-5); rng.IntN(50) {
		case 0:
			x[i] = unusual[rng.IntN(len(unusual))]
		case 1:
			x[i] = math.Float64frombits(rng.Uint64())
		case 2:
			x[i] *= 1e6
		}
		if i < n/2 {
			x[i] = math.Abs(x[i]) // or Log's kernel would seldom see a group that it takes
		}
	}
	return x
}

func same(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) || a != a && b != b }

func ulps(got, want, floor float64) float64 {
	if got == want || same(got, want) {
		return 0
	}
	size := max(math.Abs(want), floor)
	return math.Abs(got-want) / (math.Nextafter(size, math.Inf(1)) - size)
}

func withoutKernels(f func()) {
	defer func(was bool) { accelerated = was }(accelerated)
	accelerated = false
	f()
}

func TestElementaryFunctionsMatchTheStandardLibraryAndTheirTwins(t *testing.T) {
	x := arguments(200_003)
	for _, f := range elementary {
		got, twin := slices.Clone(x), make([]float64, len(x))
		f.batch(got, got)
		withoutKernels(func() { f.batch(twin, x) })
		for i := range x {
			if !same(got[i], twin[i]) {
				t.Fatalf("%s(%v) is %v, but its twin gives %v", f.name, x[i], got[i], twin[i])
			}
			want := f.reference(x[i])
			if math.IsInf(want, 1) && x[i] > 709 && x[i] < 709.78 {
				continue // math.Exp overflows early on amd64
			}
			if !(ulps(got[i], want, f.floor) <= 4) {
				t.Fatalf("%s(%v) is %v, want %v", f.name, x[i], got[i], want)
			}
		}
	}
}

func TestHardArguments(t *testing.T) {
	for _, c := range []struct {
		batch          func(dst, src []float64)
		x, want, error float64
	}{
		{Sin, math.Pi, 1.2246467991473532e-16, 1},
		{Sin, 355, -3.014435335948845e-05, 1},
		{Sin, 411557987, 2.536716051963676e-09, 1},
		{Sin, 1e22, -0.8522008497671888, 1},
		{Cos, math.Pi / 2, 6.123233995736766e-17, 1},
		{Exp, 709.78, 1.7928227943945155e308, 1},
		{Log, 1 + 0x1p-52, 2.2204460492503128e-16, 1},
		// Functions reach their optima exactly because these are exact.
		{Cos, 0, 1, 0}, {Cos, math.Pi, -1, 0}, {CosTurns, 0, 1, 0}, {CosTurns, -7.5, -1, 0},
		{CosTurns, 1e9 + 0.25, 0, 0},
		{Exp, 0, 1, 0}, {Exp, 1, math.E, 0}, {Log, 1, 0, 0},
	} {
		got := slices.Repeat([]float64{c.x}, lanes+1)
		c.batch(got, got)
		if !(ulps(got[0], c.want, 0) <= c.error) || got[lanes] != got[0] {
			t.Errorf("at %v: got %v, want %v", c.x, got, c.want)
		}
	}
}

func TestRowsMatchPlainSumsAndTheirTwins(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.IntRange(1, 9).Draw(t, "rows")
		width := rapid.IntRange(1, 41).Draw(t, "width")
		outputs := rapid.IntRange(1, 20).Draw(t, "outputs")
		numbers := func(n int) []float64 { return rapid.SliceOfN(rapid.Float64Range(-1, 1), n, n).Draw(t, "numbers") }
		a, b, entries := numbers(rows*width), numbers(rows*width), numbers(outputs*width)
		matrix := NewMatrix(outputs, width, func(i, j int) float64 { return entries[i*width+j] })
		for name, c := range map[string]struct {
			outputs int
			compute func(dst []float64)
			factor  func(row, output, i int) float64
		}{
			"Sums": {1, func(dst []float64) { Sums(dst, a) }, func(_, _, _ int) float64 { return 1 }},
			"Dots": {
				1, func(dst []float64) { Dots(dst, a, b) }, func(row, _, i int) float64 { return b[row*width+i] },
			},
			"WeightedSums": {
				1, func(dst []float64) { WeightedSums(dst, a, b[:width]) }, func(_, _, i int) float64 { return b[i] },
			},
			"Matrix": {
				outputs, func(dst []float64) { matrix.Apply(dst, a) },
				func(_, output, i int) float64 { return entries[output*width+i] },
			},
		} {
			n := rows * c.outputs
			got, twin := slices.Repeat([]float64{99}, n+panel), make([]float64, n)
			c.compute(got[:n])
			withoutKernels(func() { c.compute(twin) })
			for k := range n {
				row, want := k/c.outputs, 0.0
				for i := range width {
					want += a[row*width+i] * c.factor(row, k%c.outputs, i)
				}
				if got[k] != twin[k] || !(math.Abs(got[k]-want) < 1e-13) {
					t.Fatalf("%s: element %d is %v, its twin %v, want %v", name, k, got[k], twin[k], want)
				}
			}
			if slices.ContainsFunc(got[n:], func(x float64) bool { return x != 99 }) {
				t.Fatalf("%s wrote past the end", name)
			}
		}
	})
}

func BenchmarkElementary(b *testing.B) {
	src, dst := make([]float64, 500), make([]float64, 500)
	for i := range src {
		src[i] = 0.1 + float64(i)/10
	}
	for _, f := range elementary {
		b.Run(f.name, func(b *testing.B) {
			for b.Loop() {
				f.batch(dst, src)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(src)), "ns/element")
		})
	}
}

func TestExtremesAndValleysMatchTheirTwins(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		count, width := 1+rng.IntN(11), 1+rng.IntN(9)
		rows := make([]float64, count*width)
		for i := range rows {
			rows[i] = rng.NormFloat64()
		}
		got, want := make([]float64, count), make([]float64, count)
		Valleys(got, rows)
		withoutKernels(func() { Valleys(want, rows) })
		if !slices.Equal(got, want) {
			t.Fatalf("%d rows of %d: got %v, want %v", count, width, got, want)
		}
		rows[rng.IntN(len(rows))] = math.Inf(1 - 2*rng.IntN(2))
		if low, high := Extremes(rows); low != slices.Min(rows) || high != slices.Max(rows) {
			t.Fatalf("got %v and %v of %v", low, high, rows)
		}
	}
}
