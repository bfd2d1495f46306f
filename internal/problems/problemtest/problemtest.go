// Package problemtest holds the checks that every built-in function must pass.
package problemtest

import (
	"math"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"msnsweep/problems"
)

// New builds a registered problem.
func New(t testing.TB, name string, seed uint64, params map[string]any) problems.Problem {
	t.Helper()
	def, err := problems.Registry.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := def.Params.Resolve(params, false)
	if err != nil {
		t.Fatal(err)
	}
	p, err := def.New(problems.Setup{Params: resolved, Seed: seed})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Values evaluates points that lie one after another.
func Values(t testing.TB, p problems.Problem, points ...float64) []float64 {
	t.Helper()
	values := make([]float64, len(points)/p.Space().Dim())
	if err := p.Evaluate(t.Context(), points, values); err != nil {
		t.Fatal(err)
	}
	return values
}

// Uniform draws points in the problem's box.
func Uniform(p problems.Problem, n int) []float64 {
	box, rng := p.Space(), rand.New(rand.NewPCG(uint64(n), 1))
	points := make([]float64, n*box.Dim())
	for i := range points {
		j := i % box.Dim()
		points[i] = box.Lower[j] + (box.Upper[j]-box.Lower[j])*rng.Float64()
	}
	return points
}

// CheckBatches makes sure that a value depends on its point alone and is not below
// the optimum, and that evaluating neither changes the points nor allocates.
func CheckBatches(t *testing.T, p problems.Problem) {
	t.Helper()
	const n = 601
	dim, points := p.Space().Dim(), Uniform(p, n)
	// These must not disturb their neighbours.
	points[3*dim] = math.NaN()
	points[9*dim] = math.Inf(1)
	points[14*dim] = 1e200
	bitsEqual := func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) || a != a && b != b }
	given, together := slices.Clone(points), Values(t, p, points...)
	for _, size := range []int{1, 7, 50} {
		var apart []float64
		for batch := range slices.Chunk(points, size*dim) {
			apart = append(apart, Values(t, p, batch...)...)
		}
		if !slices.EqualFunc(apart, together, bitsEqual) {
			t.Errorf("batches of %d give other values than one of %d", size, n)
		}
	}
	if !slices.EqualFunc(points, given, bitsEqual) {
		t.Error("the points were changed")
	}
	if !math.IsNaN(together[3]) {
		t.Errorf("a point with NaN has the value %v", together[3])
	}
	if optimum, _ := p.Optimum(); !(slices.Min(together[15:]) >= optimum) {
		t.Errorf("a point in the box has %v, below the optimum %v", slices.Min(together[15:]), optimum)
	}
	ctx := t.Context()
	if allocations := testing.AllocsPerRun(1, func() { _ = p.Evaluate(ctx, points, together) }); allocations > 0 {
		t.Errorf("a batch makes %v allocations", allocations)
	}
}

// Rate reports and returns evaluations per second of CPU time, in batches of 50.
func Rate(b *testing.B, p problems.Problem) float64 {
	points, values, ctx := Uniform(p, 50), make([]float64, 50), b.Context()
	start := cpuTime(b)
	for b.Loop() {
		if err := p.Evaluate(ctx, points, values); err != nil {
			b.Fatal(err)
		}
	}
	rate := float64(b.N*len(values)) / (cpuTime(b) - start).Seconds()
	b.ReportMetric(rate, "evaluations/s")
	return rate
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
