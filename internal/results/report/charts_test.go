package report

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/results"
	"msnsweep/internal/results/bbob2009"
	"msnsweep/internal/results/plots"
	rt "msnsweep/internal/results/resultstest"
)

// chartNamed finds a chart by the name that its file is made from.
func chartNamed[T any](t *testing.T, r *Report, name string) T {
	t.Helper()
	galleries, err := r.galleries()
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, g := range galleries {
		for _, d := range g.charts {
			if d.name == name {
				return d.chart.(T)
			}
			names = append(names, d.name)
		}
	}
	t.Fatalf("there is no chart %q among %q", name, names)
	panic("unreachable")
}

func inDimension(dim int64) func(*results.Cell) {
	return func(c *results.Cell) {
		c.Dim, c.Tolerance, c.ProblemParams = dim, 1e-8, fmt.Sprintf(`{"dim":%d}`, dim)
		if dim != 2 {
			c.ProblemLabel += fmt.Sprint(" dim=", dim)
		}
	}
}

// suiteStudy has f1 to f7 in two dimensions. "slow" solves nothing in 5-D.
func suiteStudy(t *testing.T) *Report {
	var runs []results.Result
	for function := 1; function <= 7; function++ {
		for _, dim := range []int64{2, 5} {
			cell := func(name string) *results.Cell {
				return rt.Cell(name, fmt.Sprint("bbob-f", function), inDimension(dim))
			}
			slow := map[int64]float64{2: 900, 5: -500}[dim]
			runs = slices.Concat(runs,
				rt.Runs(cell("fast"), 10, 30), rt.Runs(cell("middling"), 100, -500), rt.Runs(cell("slow"), slow, -500))
		}
	}
	return build(t, Options{}, rt.Folder(t, results.Notes{}, runs))
}

func TestASuiteGetsTheFieldsPlots(t *testing.T) {
	r, dir := suiteStudy(t), t.TempDir()
	for range 2 { // its own files may be written again
		if _, err := r.WritePlots(dir, []string{"png"}); err != nil {
			t.Fatal(err)
		}
	}
	for name := range strings.FieldsSeq(`ecdf-pooled-all ecdf-pooled-5d ecdf-group-separable-2d ecdf-group-moderate-5d
		ecdf-bbob-f1-dim-2 ert-by-dimension-bbob-f7 critical-difference-all critical-difference-2d`) {
		if _, err := os.Stat(dir + "/" + name + ".png"); err != nil {
			t.Error(err)
		}
	}

	pooled := chartNamed[plots.Chart](t, r, "ecdf-pooled-5d")
	middling := pooled.Series[1]
	if pooled.X.Label != "evaluations / dimension" || pooled.Y.Label != "share of 51 targets reached" ||
		middling.Budget != rt.Cap*50/5 || slices.Max(middling.Y) < 0.999 || slices.Max(pooled.Series[2].Y) != 0 {
		t.Errorf("the pooled chart is %+v", pooled)
	}

	scaling := chartNamed[plots.Chart](t, r, "ert-by-dimension bbob-f1")
	fast, slow := scaling.Series[0], scaling.Series[2]
	if !slices.Equal(fast.Y, []float64{20 * 50 / 2, 20 * 50 / 5}) || !math.IsNaN(slow.Y[1]) ||
		slow.Bounds[1] != 2*rt.Cap*50/5 || scaling.Yardstick.Y[1] != bbob2009.ERT("bbob-f1", 5, 1e-8)/5 {
		t.Errorf("the chart of ERTs is %+v", scaling)
	}

	ranks := chartNamed[plots.Ranks](t, r, "critical-difference-all")
	if !slices.Equal(ranks.Means, []float64{1, 2, 3}) || ranks.Labels[0] != "fast" || ranks.Cliques() != nil {
		t.Errorf("the diagram is %+v", ranks)
	}
}

func TestThePageOpensWithTheRanking(t *testing.T) {
	rest := written(t, suiteStudy(t), "html")
	for _, heading := range []string{
		"Ranking across 14", "Runtime distribution across", "Critical difference", "Runtimes by dim",
		"Tables", "Convergence",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, "<h2>"+heading); !found {
			t.Fatalf("%q is missing or out of order", heading)
		}
	}
}

// tuningFolder has a grid of lr and mode, on a function in two dimensions.
// The runs end at lr * (1 for the mode "a", else 2) * dim, where lower is better.
func tuningFolder(t *testing.T, change func(*results.Result)) string {
	var runs []results.Result
	for _, lr := range []float64{10, 0.1, 1} {
		for i, mode := range []string{"a", "b"} {
			for _, dim := range []int64{2, 5} {
				cell := rt.Cell("msn", "ackley", inDimension(dim), func(c *results.Cell) {
					c.AlgorithmParams = fmt.Sprintf(`{"lr":%v,"mode":%q}`, lr, mode)
					c.AlgorithmLabel = fmt.Sprintf("msn lr=%v mode=%s", lr, mode)
				})
				run := rt.Run(cell, 0, 1, lr*float64(i+1)*float64(dim))
				change(&run)
				runs = append(runs, run)
			}
		}
	}
	return rt.Folder(t, results.Notes{}, runs)
}

func TestTuningPoolsBenchmarksByArea(t *testing.T) {
	r := build(t, Options{}, tuningFolder(t, func(*results.Result) {}))
	heat := chartNamed[plots.HeatMap](t, r, "tuning-map msn lr mode on 2 problems")
	// The gaps 0.2 and 0.5 are within 14 and 12 of the 51 targets, from the first step on.
	if !slices.Equal(heat.X.Categories, []string{"0.1", "1", "10"}) || heat.LowerIsBetter ||
		math.Abs(heat.Values[0][0]-13.0/51) > 1e-12 {
		t.Errorf("the heat map is %+v", heat)
	}
	curve := chartNamed[plots.Chart](t, r, "tuning-curve msn lr on 2 problems")
	if !curve.X.Log || !slices.Equal(curve.Series[0].Y, heat.Values[0]) || !strings.Contains(curve.Title, "best mode") {
		t.Errorf("the curve is %+v", curve)
	}
}

func TestTuningKeepsTheValuesOfOtherProblems(t *testing.T) {
	for _, maximize := range []bool{false, true} {
		dir := tuningFolder(t, func(run *results.Result) {
			run.Optimum, run.Target, run.Maximize = math.NaN(), math.NaN(), maximize
		})
		heat := chartNamed[plots.HeatMap](t, build(t, Options{Axes: []string{"dim", "LR"}}, dir),
			"tuning-map msn lr dim on ackley")
		want := map[bool][]float64{false: {20, 50}, true: {40, 100}}[maximize]
		if !slices.Equal(heat.Values[2], want) || heat.LowerIsBetter == maximize || !heat.Z.Log {
			t.Errorf("with maximize %v the heat map is %+v", maximize, heat)
		}
	}
}

func TestWrongAxesAreRefused(t *testing.T) {
	dir := tuningFolder(t, func(*results.Result) {})
	for axes, want := range map[string]string{
		"lrr": "allowed: lr, mode, dim", "population": "unknown setting",
		"lr,lr": "twice", "lr,mode,dim": "3 are given",
	} {
		_, err := Build([]string{dir}, Options{Axes: strings.Split(axes, ",")})
		if _, refused := errors.AsType[*InputError](err); !refused || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", axes, err, want)
		}
	}
}

func TestASettingGetsTheScaleThatSpreadsIt(t *testing.T) {
	for values, want := range map[string]string{
		"0.1 0.5 0.9": "linear", "1 2 3 4 5": "linear", "10 20 40 80": "log", "1e-05 0.001 1": "log",
		"0 0.001 0.01 1": "categories", "10 5*dim": "categories", "-1 0 1": "linear",
	} {
		axis, _ := settingAxis("x", strings.Fields(values))
		got := map[bool]string{false: "linear", true: "log"}[axis.Log]
		if axis.Categories != nil {
			got = "categories"
		}
		if got != want {
			t.Errorf("%s are %s, want %s", values, got, want)
		}
	}
}
