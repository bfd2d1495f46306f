package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"msnsweep/internal/results"
)

// writeMeasurements writes a table whose columns lie far beyond FP16's range, and far below its precision.
func (u *user) writeMeasurements() {
	rng := rand.New(rand.NewPCG(1, 2))
	var table strings.Builder
	table.WriteString("mass,charge,site,price,grade\n")
	for range 200 {
		mass, charge, site := rng.NormFloat64(), rng.NormFloat64(), rng.IntN(3)
		worth := mass - charge + 0.3*float64(site-1)
		grade := "low"
		if worth > 0 {
			grade = "high"
		}
		fmt.Fprintf(&table, "%g,%g,%c,%g,%s\n", 5e7+1e6*mass, 1e-9*charge, 'a'+site, 3e6+4e5*worth, grade)
	}
	u.write("table.csv", table.String())
}

// bestLosses returns a folder's losses by algorithm.
func (u *user) bestLosses(dir string) map[string]float64 {
	u.Helper()
	losses := map[string]float64{}
	_, err := results.Folder{Dir: u.path(dir)}.ScanRuns(results.Everything, func(r *results.Row) error {
		losses[r.Algorithm] = r.BestValue
		return nil
	})
	u.check(err)
	return losses
}

func TestATableTrainsOnGPUsAndGoesOnFromItsWeights(t *testing.T) {
	t.Parallel()
	for task, keys := range map[string]string{
		"classify": `column = "grade", ignore = "price", network = "dense 9, tanh, dense 2"`,
		"regress":  `column = "price", ignore = "grade", network = "dense 9, sigmoid, dense 1"`,
	} {
		t.Run(task, func(t *testing.T) {
			u := newGPUUser(t, nil)
			u.writeMeasurements()
			sweep := func(steps int, algorithms, more string) {
				u.write("s.toml", fmt.Sprintf("seeds = 1\npopulation = 16\nmax_steps = %d\nalgorithm = [%s]\n"+
					"problem = [{name = \"dataset\", train = \"table.csv\", %s%s}]\n", steps, algorithms, keys, more))
			}
			sweep(60, `{name = "snes", batch = 70}`, "")
			u.expect(0, "msnsweep run s.toml --device cuda --out one")
			u.expectDevices("one", "snes fp16 "+standIn0)
			trained := u.bestLosses("one")["snes"]
			if !(trained < 0.3) { // guessing gives ln 2, and in the regression 1
				t.Errorf("the loss is %g", trained)
			}
			u.expect(0, "CUDA_VISIBLE_DEVICES=0,1 msnsweep run s.toml --gpus-per-run 2 --out two", "2 x "+standIn0)
			u.expectSameRuns("two", "one")
			u.expect(0, "cmp one/weights/* two/weights/* && cp one/weights/* start.safetensors")

			// The first candidate of these is the start itself, so either device must find its loss again.
			sweep(1, `{name = "msn"}, {name = "ga"}`, `, start = "start.safetensors", spread = 10`)
			for _, device := range []string{"cuda", "cpu"} {
				u.expect(0, "msnsweep run s.toml --device "+device+" --out "+device)
				losses := u.bestLosses(device)
				for _, algorithm := range []string{"msn", "ga"} {
					if !(math.Abs(losses[algorithm]-trained) < 0.002) {
						t.Errorf("%s on %s starts at %g, want %g", algorithm, device, losses[algorithm], trained)
					}
				}
			}
			u.expectDevices("cuda", "ga fp16 "+standIn0, "msn fp16 "+standIn0)

			sweep(1, `{name = "msn"}`, ", standardize = false")
			u.expect(1, "msnsweep run s.toml --device cuda --out raw", "beyond FP16's 65504", "standardize = true")
		})
	}
}
