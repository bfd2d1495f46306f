package curves

import (
	"math"
	"math/rand/v2"
	"testing"

	"msnsweep/internal/results"
	rt "msnsweep/internal/results/resultstest"
	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/study"
)

func runtimesOf(t *testing.T, units Units, runs ...[]results.Result) (all []*Runtimes) {
	t.Helper()
	s, err := study.Load([]string{rt.Folder(t, results.Notes{}, runs...)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	found, err := Collect(s, units)
	if err != nil {
		t.Fatal(err)
	}
	for _, cell := range s.Cells() {
		all = append(all, found[cell].Runtimes)
	}
	return all
}

var coco = Units{Cost: study.Evaluations, COCO: true}

func TestRestartsAgreeWithDrawingThem(t *testing.T) {
	const dim, population, steps, draws = 5, 50, 100, 4000
	cell := rt.Cell("a", "bbob-f3", func(c *results.Cell) { c.Dim, c.Tolerance, c.MaxSteps = dim, 1e-8, steps })
	traces := [][]float64{{1, 500, 7, 3, 41, 0}, {1, 90, 33, 2e-3}, {1, 700, 99, 30}, {3, 20, 61, 3e-6}, {1, 400}}
	var runs []results.Result
	for seed, pairs := range traces {
		runs = append(runs, rt.Run(cell, int64(seed), pairs...))
	}
	got := runtimesOf(t, coco, runs)[0]

	random := rand.New(rand.NewPCG(1, 2))
	restart := func(target float64) (spent float64) {
		for {
			pairs := traces[random.IntN(len(traces))]
			for ; len(pairs) > 0; pairs = pairs[2:] {
				if pairs[1] <= target {
					return (spent + pairs[0]) * population / dim
				}
			}
			spent += steps
		}
	}
	var drawn []float64
	for i := range 51 * draws {
		drawn = append(drawn, restart(math.Pow(10, 2-float64(i%51)/5)))
	}
	costs, reached := Pool([]*Runtimes{got}, got.Reach())
	for i, cost := range costs {
		want := 0.0
		for _, spent := range drawn {
			if spent <= cost {
				want += 1 / float64(len(drawn))
			}
		}
		if math.Abs(reached[i]-want) > 0.005 {
			t.Errorf("at %v evaluations per dimension the share is %v, want %v", cost, reached[i], want)
		}
	}
	want := stats.Estimate{Value: (41 + 4*steps) * population / dim, Bound: stats.Point}
	if got.ERT != want || got.Restart != steps*population/dim {
		t.Errorf("the ERT is %v and the restarts begin at %v", got.ERT, got.Restart)
	}
}

func TestBBOBHasAtMostCOCOsTargets(t *testing.T) {
	for tolerance, want := range map[float64]int{1e-8: 51, 1e-12: 51, 0: 51, 1e-3: 26} {
		cell := rt.Cell("a", "bbob-f1", func(c *results.Cell) { c.Tolerance = tolerance })
		targets := runtimesOf(t, coco, rt.Runs(cell, 5))[0].Targets
		if len(targets) != want || math.Abs(targets[len(targets)-1]-100) > 1e-9 {
			t.Errorf("a tolerance of %v has the targets %v", tolerance, targets)
		}
	}
}

func TestAPoolWeighsProblemsAlikeAndKeepsAShorterOne(t *testing.T) {
	short := rt.Cell("a", "short", func(c *results.Cell) { c.MaxSteps = 20 })
	all := runtimesOf(t, Units{Cost: study.Steps}, rt.Runs(short, 5, -500), rt.Runs(rt.Cell("a", "long"), 900))
	for last, want := range map[float64]float64{4: 0, 100: 0.25, 900: 0.75} {
		if _, reached := Pool(all, last); math.Abs(reached[len(reached)-1]-want) > 1e-12 {
			t.Errorf("after %v steps the share is %v, want %v", last, reached[len(reached)-1], want)
		}
	}
}
