package cuda

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/host"
	"msnsweep/problems"
	"msnsweep/search"
)

func read(t *testing.T, vectors compute.Vectors, slot int) []float32 {
	t.Helper()
	vector := make([]float32, vectors.Dim())
	check(t, vectors.Read(slot, vector))
	return vector
}

func sameBits(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }

// randomOps write one half of a pool from the other.
func randomOps(rng *rand.Rand, slots, step int) []search.Op {
	half := slots / 2
	ops := make([]search.Op, half)
	for i := range ops {
		from := (step + 1) % 2 * half
		ops[i] = search.Op{
			Kind: search.OpKind(rng.IntN(6)), Slot: step%2*half + i,
			Source: from + rng.IntN(half), Other: from + rng.IntN(half),
			Fraction: []float64{0, 0.01, 0.5, 1}[rng.IntN(4)], Radius: rng.Float64(),
		}
	}
	return ops
}

func TestOperationsMatchTheHostsToTheBit(t *testing.T) {
	b, rng := openGPU(t), rand.New(rand.NewPCG(1, 2))
	for net, slots := range map[*compute.Network]int{
		must(compute.Parse("small", digits))(t): 16,
		must(problems.DecoderNetwork(2, 5))(t):  2 * (maxSlots + 1),
		computetest.Random(5):                   6,
	} {
		gpu, reference := must(b.NewPool(net, slots, 42))(t), host.New(net, slots, 42, 1)
		for step := range 5 {
			ops := randomOps(rng, slots, step)
			check(t, gpu.Apply(step, ops))
			check(t, reference.Apply(step, ops))
			for slot := range slots {
				if !slices.EqualFunc(read(t, gpu, slot), reference.Slot(slot), sameBits) {
					t.Fatalf("%d weights, step %d: slot %d differs from the host's", net.Parameters, step, slot)
				}
			}
			requireSameDistances(t, gpu, reference, step, slots)
		}
		check(t, gpu.Close())
	}
}

func requireSameDistances(t *testing.T, gpu, reference search.Pool, from, slots int) {
	t.Helper()
	got, want := make([]float64, slots), make([]float64, slots)
	check(t, gpu.Distances(from, count(slots), got))
	check(t, reference.Distances(from, count(slots), want))
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= 1e-12*want[i]) {
			t.Fatalf("the distance from slot %d to %d is %v, want %v", from, i, got[i], want[i])
		}
	}
}

func TestExtremeWeightsSurviveAndHaveTheHostsDistances(t *testing.T) {
	net := must(problems.DecoderNetwork(2, 1))(t)
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	vectors := [][]float32{{0, nan, inf, inf, 1e-42, 3e38, 1}, {0, 1, 1, -inf, 3e-42, -3e38, -2}}
	gpu := newPool(t, openGPU(t), net, computetest.Examples(net, 1, 0), vectors...)
	reference := host.New(net, 2, 0, 1)
	for slot, vector := range vectors {
		check(t, reference.Write(slot, vector))
		if got := read(t, gpu, slot); !slices.EqualFunc(got, vector, sameBits) {
			t.Errorf("wrote %v, read %v", vector, got)
		}
	}
	requireSameDistances(t, gpu, reference, 0, 2)
}

func randomUpdate(rng *rand.Rand, directions, adamStep int) *search.Update {
	update := &search.Update{Keep: 0.99, MeanRate: rng.Float64(), DeviationRate: rng.Float64(), AdamStep: adamStep}
	for range directions {
		update.MeanWeights = append(update.MeanWeights, rng.NormFloat64()/3)
		update.DeviationWeights = append(update.DeviationWeights, rng.NormFloat64()/3)
	}
	return update
}

// The limit is low and the rates are high, so that every bound is met.
func TestLearningMatchesTheHostsToTheBit(t *testing.T) {
	net, rng := must(compute.Parse("small", digits))(t), rand.New(rand.NewPCG(3, 4))
	gpu, reference := must(openGPU(t).NewPool(net, 7, 42))(t), host.New(net, 7, 42, 2)
	defer gpu.Close()
	g := search.Gaussian{
		Mean: 0, Deviation: 1, Moment1: 2, Moment2: 3, Unit: 4, StepPath: 5, CovariancePath: 6, Limit: 0.4,
	}
	for slot, vector := range map[int][]float32{
		g.Mean:      computetest.Weights(net, 1),
		g.Deviation: slices.Repeat([]float32{0.2}, net.Parameters),
		g.Unit:      computetest.Weights(net, 2),
	} {
		check(t, gpu.Write(slot, vector))
		check(t, reference.Write(slot, vector))
	}
	for step, adamStep := range []int{0, 1, 2, 0, 500, 0, 0, 0} {
		drawn := count(1 + 3*step)
		update := randomUpdate(rng, len(drawn), adamStep)
		update.Rule, update.Growth = search.Rule(step%4), rng.NormFloat64()
		update.PathKeep, update.PathGain, update.PathRate = rng.Float64(), rng.Float64(), rng.Float64()
		check(t, gpu.Learn(step, g, drawn, update))
		check(t, reference.Learn(step, g, drawn, update))
		for slot := range 7 {
			if !slices.EqualFunc(read(t, gpu, slot), reference.Slot(slot), sameBits) {
				t.Fatalf("step %d: slot %d differs from the host's", step, slot)
			}
		}
	}
	got, want := must(gpu.SquaredNorm(g.StepPath))(t), must(reference.SquaredNorm(g.StepPath))(t)
	if !(math.Abs(got/want-1) < 1e-12) {
		t.Errorf("the path's squared norm is %v, and the host's %v", got, want)
	}
	wantError(t, gpu.Learn(0, g, count(2), randomUpdate(rng, 1, 0)), "for 2 directions")
	wantError(t, gpu.Learn(0, search.Gaussian{StepPath: 7}, count(1), randomUpdate(rng, 1, 0)), "slot 7")
}
