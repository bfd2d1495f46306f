package cuda

import (
	"flag"
	"math"
	"strings"
	"testing"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda/cudatest"
)

var onHardware = flag.Bool("gpu", false, "test the machine's own driver and first GPU, not the stand-in")

// fullSize says that tests may take the time that only a real GPU has.
func fullSize() bool { return *onHardware && !testing.Short() }

var digits = compute.Shape{Channels: 1, Height: 28, Width: 28}

// openGPU returns the real GPU under -gpu, and otherwise a new stand-in.
func openGPU(t testing.TB) *backend {
	t.Helper()
	if !*onHardware {
		useStandIn(t)
	}
	return must(Open())(t)[0].(*backend)
}

// useStandIn takes settings as NAME=value. It is for what a real card cannot be made to do.
func useStandIn(t testing.TB, settings ...string) {
	t.Helper()
	if *onHardware {
		t.Skip("needs the stand-in")
	}
	cudatest.Load(t)
	for _, setting := range append([]string{"CUDA_VISIBLE_DEVICES=0"}, settings...) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func openStandIn(t testing.TB, settings ...string) *backend {
	t.Helper()
	useStandIn(t, settings...)
	return must(Open())(t)[0].(*backend)
}

// onEachArchitecture runs a test on the kernels of the V100, the A100 and the H100, or on the real GPU.
func onEachArchitecture(t *testing.T, test func(t *testing.T, b *backend)) {
	if *onHardware {
		test(t, openGPU(t))
		return
	}
	for _, capability := range []string{"70", "80", "90"} {
		t.Run("sm_"+capability, func(t *testing.T) { test(t, openStandIn(t, "STANDIN_CAPABILITY="+capability)) })
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one that says %q", err, text)
	}
}

// newPool returns a pool that holds the vectors and has been shown the examples.
func newPool(
	t testing.TB, b compute.Backend, net *compute.Network, examples compute.Examples, vectors ...[]float32,
) compute.Pool {
	t.Helper()
	pool := must(b.NewPool(net, len(vectors), 1))(t)
	t.Cleanup(func() { check(t, pool.Close()) })
	for slot, vector := range vectors {
		check(t, pool.Write(slot, vector))
	}
	check(t, pool.Show(examples))
	return pool
}

// scores are the outputs and losses of some slots.
type scores struct {
	outputs []float32
	losses  []float64
}

func score(t testing.TB, pool compute.Pool, net *compute.Network, examples int, slots ...int) scores {
	t.Helper()
	s := scores{make([]float32, len(slots)*examples*net.Output.Size()), make([]float64, len(slots))}
	check(t, pool.Outputs(t.Context(), slots, s.outputs))
	check(t, pool.Losses(t.Context(), slots, s.losses))
	return s
}

// requireClose allows FP16's rounding, relative to the largest value.
func requireClose[T float32 | float64](t testing.TB, what string, got, want []T) {
	t.Helper()
	const tolerance = 0.004
	scale := checkFloor
	for _, value := range want {
		scale = max(scale, math.Abs(float64(value)))
	}
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance*scale) {
			t.Fatalf("%s %d of %d is %g, want %g", what, i, len(want), got[i], want[i])
		}
	}
}

func count(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
