package cuda

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/computetest"
)

func TestTheEmbeddedKernelsAreBuiltFromTheseSources(t *testing.T) {
	if *onHardware {
		t.Skip("the sources may not be here")
	}
	var want strings.Builder
	for _, path := range must(filepath.Glob("kernels/*"))(t) {
		fmt.Fprintf(&want, "%x  %s\n", sha256.Sum256(must(os.ReadFile(path))(t)), filepath.Base(path))
	}
	if string(must(os.ReadFile("build/sources.sha256"))(t)) != want.String() {
		t.Error("the kernels have changed: run scripts/build-kernels")
	}
	for _, file := range []string{"sm_70.cubin", "sm_80.cubin", hopperImage, portableImage} {
		image := string(must(kernelImage(file))(t))
		for _, name := range kernelsOf(file) {
			if !strings.Contains(image, ".text."+name+"\x00") && !strings.Contains(image, ".entry "+name+"(") {
				t.Errorf("%s lacks %s", file, name)
			}
		}
	}
}

// scripts/gpu-check reads the line that this prints.
func TestTheGPUIsDescribed(t *testing.T) {
	b := openGPU(t)
	if b.Device() == "" || b.SharedBytes < 48<<10 {
		t.Errorf("got %+v", b.Context.Device)
	}
	t.Logf("gpu: %s, compute capability %d.%d", b.Device(), b.Major, b.Minor)
}

func TestOpenNamesWhatIsMissing(t *testing.T) {
	for setting, want := range map[string]string{
		"CUDA_VISIBLE_DEVICES=":   `no CUDA device is visible (CUDA_VISIBLE_DEVICES is "")`,
		"CUDA_VISIBLE_DEVICES=-1": "no CUDA device",
		"STANDIN_DRIVER=11080":    "driver is too old: it offers CUDA 11.8",
		"STANDIN_CAPABILITY=61":   "card is too old: its compute capability is 6.1",
	} {
		t.Run(setting, func(t *testing.T) {
			useStandIn(t, setting)
			_, err := Open()
			wantError(t, err, want)
		})
	}
}

// Each card has its own image and amount of shared memory. The stand-in is the oldest driver that may work.
func TestEveryCardRunsThePapersWidestLayers(t *testing.T) {
	input := compute.Shape{Channels: 1, Height: 6, Width: 12}
	net := must(compute.Parse("conv 1x1 48, conv 5x5 128, prelu, dense 128", input))(t)
	for _, capability := range []int{70, 75, 80, 89, 90, 100, 120} {
		t.Run(fmt.Sprint(capability), func(t *testing.T) {
			b := openStandIn(t, fmt.Sprint("STANDIN_CAPABILITY=", capability))
			holdToGraph(t, b, net, 1, 3)
		})
	}
}

func TestAFaultyGPUFailsTheSelfCheck(t *testing.T) {
	b := openStandIn(t, "STANDIN_FAULTY=1")
	free := must(b.FreeBytes())(t)
	for _, layers := range []string{"dense 128, relu, dense 2", "dense 9, sigmoid, dense 1", "conv 3 8, tanh"} {
		_, err := b.NewPool(must(compute.Parse(layers, shapeOf(2, 1, 5)))(t), 50, 0)
		wantError(t, err, "failed its self-check")
	}
	if left := must(b.FreeBytes())(t); left != free {
		t.Errorf("%d bytes were not given back", free-left)
	}
}

func TestTheSelfCheckRaisesNoFalseAlarms(t *testing.T) {
	b := openGPU(t)
	for _, layers := range []string{
		strings.Repeat("dense 30, ", 63) + "dense 1",
		strings.Repeat("conv 3x3 4 pad 1, prelu, ", 31) + "dense 2",
		"dense 1, relu, dense 1, relu",
		"dense 2048, dense 1",
		strings.Repeat("dense 30, tanh, ", 31) + "dense 1",
		strings.Repeat("conv 3x3 4 stride 2 pad 1, sigmoid, ", 31) + "dense 300",
	} {
		net := must(compute.Parse(layers, compute.Shape{Channels: 1, Height: 4, Width: 4}))(t)
		check(t, must(b.NewPool(net, 1, 0))(t).Close())
	}
}

// run is what a run does with a GPU: it trains one pool and, holding it, validates in another.
func run(b compute.Backend, net *compute.Network, slots int) ([]float64, error) {
	losses := make([]float64, 2)
	for i, size := range []int{slots, 1} {
		pool, err := b.NewPool(net, size, 0)
		if err != nil {
			return nil, err
		}
		defer pool.Close()
		if err := errors.Join(
			pool.Write(0, computetest.Weights(net, 0)),
			pool.Show(computetest.Examples(net, 20+i, 0)),
			pool.Losses(context.Background(), []int{0}, losses[i:]),
		); err != nil {
			return nil, err
		}
	}
	return losses, nil
}

func requireRunsAgree(t *testing.T, backends []compute.Backend, net *compute.Network, slots int) {
	t.Helper()
	want := must(run(backends[0], net, slots))(t)
	var runs errgroup.Group
	for i := range 12 {
		runs.Go(func() error {
			got, err := run(backends[i%len(backends)], net, slots)
			if err == nil && !slices.Equal(got, want) {
				err = fmt.Errorf("run %d got %v, want %v", i, got, want)
			}
			return err
		})
	}
	check(t, runs.Wait())
}

func TestRunsShareAGPU(t *testing.T) {
	b := openGPU(t)
	requireRunsAgree(t, []compute.Backend{b}, computetest.Random(1), 3)
	b.memory.margin = 0 // no workspace is then small enough to be private
	requireRunsAgree(t, []compute.Backend{b}, computetest.Random(1), 3)
}

func TestRunsSpreadOverTheVisibleGPUs(t *testing.T) {
	useStandIn(t, "CUDA_VISIBLE_DEVICES=3,1")
	backends := must(Open())(t)
	var got []string
	for _, b := range backends {
		got = append(got, b.Device())
	}
	if want := []string{"CUDA stand-in 3 (not a GPU)", "CUDA stand-in 1 (not a GPU)"}; !reflect.DeepEqual(got, want) {
		t.Fatalf("got %q", got)
	}
	requireRunsAgree(t, backends, computetest.Random(1), 3)
}

// crowded returns a GPU of 8 MB and a network of 0.3 MB.
func crowded(t *testing.T) (*backend, *compute.Network) {
	net := must(compute.Parse("dense 256, dense 256", compute.Shape{Channels: 32, Height: 1, Width: 1}))(t)
	return openStandIn(t, "STANDIN_MEMORY=8000000"), net
}

func TestRunsWaitForMemoryWithoutDeadlock(t *testing.T) {
	b, net := crowded(t)
	for _, slots := range []int{4, 15} {
		requireRunsAgree(t, []compute.Backend{b}, net, slots)
	}
	if free := must(b.FreeBytes())(t); free != 8000000 {
		t.Errorf("%d bytes are free after all runs", free)
	}
}

func TestAPoolThatCannotFitIsRefused(t *testing.T) {
	b, net := crowded(t)
	defer must(b.NewPool(net, 10, 0))(t).Close()
	_, err := b.NewPool(net, 20, 0)
	wantError(t, err, "takes 5.9 MB and can never fit")
	b.memory.patience = 50 * time.Millisecond
	_, err = b.NewPool(net, 10, 0)
	wantError(t, err, "stood still")
}

func TestAStudyFitsInUnder8GB(t *testing.T) {
	net := must(compute.Parse("paper", digits))(t)
	plan := compile(net).fit(51, 2000, maxWorkspace)
	if bytes := plan.bytes + 51*net.Parameters*floatBytes; bytes > 4e9 || plan.groups != 125 || plan.slots < 10 {
		t.Errorf("%d bytes, in batches of %d slots and %d groups", bytes, plan.slots, plan.groups)
	}
}
