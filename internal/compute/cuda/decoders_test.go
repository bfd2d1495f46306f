package cuda

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
	processor "golang.org/x/sys/cpu"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/cpu"
	"msnsweep/internal/compute/cuda/cudatest"
	"msnsweep/problems"
	"msnsweep/search"
)

// decoded holds the results of one run's decoders, in the order of the calls.
type decoded struct {
	outputs, weights []float32
	distances        []float64
}

// decodeRandomly takes a run's decoders through some steps, each of several rounds that depend on each other.
func decodeRandomly(b compute.Backend, net *compute.Network, slots int, seed uint64) (said decoded, err error) {
	d, err := b.NewDecoders(net, computetest.Examples(net, 1, seed).Inputs, slots, seed)
	if err != nil {
		return said, err
	}
	rng := rand.New(rand.NewPCG(seed, 1))
	errs := []error{d.Write(slots-1, computetest.Weights(net, seed))}
	for step := range 3 {
		for round := range 3 {
			errs = append(errs, d.Apply(step, randomOps(rng, slots, round)))
		}
		outputs, distances := make([]float32, slots*net.Output.Size()), make([]float64, slots)
		errs = append(errs, d.Outputs(context.Background(), count(slots), outputs))
		errs = append(errs, d.Distances(1, count(slots), distances))
		said.outputs = append(said.outputs, outputs...)
		said.distances = append(said.distances, distances...)
	}
	said.weights = make([]float32, net.Parameters)
	errs = append(errs, d.Apply(3, []search.Op{{Kind: search.Perturb, Source: 1, Fraction: 1, Radius: 1}}))
	errs = append(errs, d.Read(0, said.weights))
	errs = append(errs, d.Close())
	return said, errors.Join(errs...)
}

func requireSameDecoding(t *testing.T, got, want decoded) {
	t.Helper()
	requireClose(t, "output", got.outputs, want.outputs)
	// Without AVX2 the CPU engine sums its outputs in another order.
	if processor.X86.HasAVX2 && !slices.Equal(got.outputs, want.outputs) {
		t.Error("the outputs differ from the CPU's")
	}
	if !slices.Equal(got.distances, want.distances) || !slices.Equal(got.weights, want.weights) {
		t.Error("the distances or weights differ from the CPU's")
	}
}

func TestDecodersGiveTheCPUsBits(t *testing.T) {
	b := openGPU(t)
	for _, size := range [][3]int{{1, 128, 6}, {2, 128, 50}, {2, 3, 300}, {8, 21, 6}, {13, 1, 4}, {150, 128, 4}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			net := must(problems.DecoderNetwork(size[0], size[1]))(t)
			want := must(decodeRandomly(cpu.New(1), net, size[2], 1))(t)
			requireSameDecoding(t, must(decodeRandomly(b, net, size[2], 1))(t), want)
		})
	}
}

func TestRunsShareLaunchesAndKeepTheirOwnResults(t *testing.T) {
	const runs = 60
	b := openGPU(t)
	nets := []*compute.Network{must(problems.DecoderNetwork(2, 16))(t), must(problems.DecoderNetwork(3, 9))(t)}
	free, got := must(b.FreeBytes())(t), make([]decoded, runs)
	var group errgroup.Group
	for i := range runs {
		group.Go(func() (err error) {
			got[i], err = decodeRandomly(b, nets[i%2], 4+i%5*2, uint64(i))
			return err
		})
	}
	check(t, group.Wait())
	for i := range runs {
		requireSameDecoding(t, got[i], must(decodeRandomly(cpu.New(1), nets[i%2], 4+i%5*2, uint64(i)))(t))
	}
	if left := must(b.FreeBytes())(t); len(b.launchers) > 0 || !*onHardware && left != free {
		t.Errorf("%d launchers and %d bytes were not given back", len(b.launchers), free-left)
	}
}

func TestDecodersTakeTurnsOnACardThatHoldsFew(t *testing.T) {
	const runs, slots = 40, 20
	b := openStandIn(t, "STANDIN_MEMORY=400000")
	free := must(b.FreeBytes())(t)
	var group errgroup.Group
	for i := range runs {
		net := must(problems.DecoderNetwork(2+i%4, 128))(t)
		group.Go(func() error {
			_, err := decodeRandomly(b, net, slots, uint64(i))
			return err
		})
	}
	check(t, group.Wait())
	if left := must(b.FreeBytes())(t); left != free {
		t.Errorf("%d bytes were not given back", free-left)
	}
}

func TestDecodersOverflowAsTheCPUsDo(t *testing.T) {
	net := must(problems.DecoderNetwork(2, 1))(t)
	const huge = 3e38
	for _, first := range []float32{huge, -huge} {
		var said []string
		for _, b := range []compute.Backend{openGPU(t), cpu.New(1)} {
			d := must(b.NewDecoders(net, []float32{1, 1}, 1, 0))(t)
			outputs := make([]float32, 2)
			check(t, d.Write(0, []float32{first, first, 0, 1, -1, 0.5, 0.5}))
			check(t, d.Outputs(t.Context(), []int{0}, outputs))
			check(t, d.Close())
			said = append(said, fmt.Sprint(outputs))
		}
		if said[0] != said[1] {
			t.Errorf("weights of %g give %s, and on the CPU %s", first, said[0], said[1])
		}
	}
}

func TestWaitingRequestsTakeOneLaunch(t *testing.T) {
	b, net := openStandIn(t), must(problems.DecoderNetwork(2, 16))(t)
	var batch []*request
	for seed := range uint64(20) {
		d := must(b.NewDecoders(net, []float32{1, 2}, 3, seed))(t).(*member)
		defer d.Close()
		check(t, d.Apply(1, []search.Op{{Kind: search.Initialise}}))
		d.request.networks, d.request.outputs = []pair{{d.slot(0), d.input()}}, make([]float32, 2)
		batch = append(batch, &d.request)
	}
	_, before := cudatest.Traffic(t)
	check(t, b.launchers[launcherKey(net)].launch(batch))
	if _, after := cudatest.Traffic(t); after-before != 3 {
		t.Errorf("20 runs took %d kernels, want one for their operations and one for each layer", after-before)
	}
	if slices.Equal(batch[0].outputs, batch[19].outputs) {
		t.Errorf("two seeds gave the same outputs, %v", batch[0].outputs)
	}
}

func TestDecodersRefuseBadCalls(t *testing.T) {
	b, net := openGPU(t), must(problems.DecoderNetwork(2, 4))(t)
	_, err := b.NewDecoders(net, make([]float32, 3), 2, 0)
	wantError(t, err, "3 values, want 2")
	_, err = b.NewDecoders(must(compute.Parse("small", digits))(t), make([]float32, digits.Size()), 2, 0)
	wantError(t, err, "only dense layers")
	d := must(b.NewDecoders(net, make([]float32, 2), 2, 0))(t)
	wantError(t, d.Apply(0, []search.Op{{Slot: 2}}), "slot 2")
	wantError(t, d.Outputs(t.Context(), []int{2}, make([]float32, 2)), "slot 2")
	wantError(t, d.Distances(0, []int{-1}, make([]float64, 1)), "slot -1")
	wantError(t, d.Write(0, make([]float32, 1)), "1 weights")
	check(t, d.Close())
	check(t, d.Close())
}
