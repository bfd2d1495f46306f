package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/internal/outputs"
	"msnsweep/internal/results"
	rt "msnsweep/internal/results/resultstest"
	"msnsweep/internal/rule"
	"msnsweep/internal/selection"
)

// earned is what a target that is reached at a cost adds to an area.
func earned(cost, budget float64) float64 { return 1 - math.Log(cost)/math.Log(budget+1) }

func area(x float64) string { return fmt.Sprintf("ecdf_area=%.6g", x) }

func budgetAt(cost float64) *rule.Rule { return new(rule.Rule(fmt.Sprint(cost))) }

// oneByOne makes a step one evaluation, and the targets those of COCO.
func oneByOne(c *results.Cell) { c.Population, c.Tolerance = 1, 1e-8 }

func TestAreasAndMeansWorkedByHand(t *testing.T) {
	cell, lacking := rt.Cell("a", "f", oneByOne), rt.Cell("b", "f", oneByOne)
	r := build(t, Options{}, rt.Folder(t, results.Notes{}, []results.Result{
		rt.Run(cell, 0, 1, 1000, 10, 0.9, 100, 0), rt.Run(cell, 1, 1, 1000, 1000, 9),
		rt.Run(lacking, 0, 1, 0), rt.Run(lacking, 1),
	}))
	// Of the 51 targets, 11 are 1 or more, and 6 are 10 or more.
	want := (11*earned(10, rt.Cap) + 40*earned(100, rt.Cap) + 6*earned(1000, rt.Cap)) / 51 / 2
	wantCells(t, r, map[string]string{
		"a/f": "best_value_mean=4.5 best_value_std=6.36396 " + area(want),
		"b/f": "best_value_mean= best_value_std= ecdf_area=0.5",
	})
	wantText(t, prose(t, r), "Mean error within 5000 steps", "f *4.50e+00 none = std 6.36e+00 -")
	if header, _, _ := strings.Cut(written(t, r, "csv"), "\n"); !strings.HasSuffix(header,
		",best_value_mean,best_value_std,ecdf_area") {
		t.Errorf("the header is %s", header)
	}
}

func TestUnsolvedProblemsCountInTheRanking(t *testing.T) {
	files := [][]results.Result{rt.Runs(rt.Cell("narrow", "easy"), 9, 11), rt.Runs(rt.Cell("wide", "easy"), 30, 31)}
	for _, problem := range []string{"hard", "harder"} {
		files = append(files, rt.Runs(rt.Cell("narrow", problem), -90, -95), rt.Runs(rt.Cell("wide", problem), 99, 101))
	}
	files = append(files, rt.Runs(rt.Cell("narrow", "its own"), 2, 2))
	r := build(t, Options{}, rt.Folder(t, results.Notes{}, files...))
	o := r.overall(2)
	best := o.algorithms[0]
	if best.label != "wide" || o.problems != 3 ||
		!(best.areaInterval.Lo < best.area && best.area < best.areaInterval.Hi) {
		t.Errorf("on %d problems the best is %+v", o.problems, best)
	}
	if first := r.document(false).Tables[0]; !first.Headline || !strings.Contains(first.Title, "3 problems of 4") {
		t.Errorf("the report opens with %q", first.Title)
	}
	for _, format := range []string{"text", "markdown", "latex", "html"} {
		if strings.Contains(strings.ToLower(written(t, r, format)), "speedup") {
			t.Errorf("the format %s has a speedup", format)
		}
	}
}

func TestALargerBudgetGainsNoArea(t *testing.T) {
	short := rt.Cell("short", "f", func(c *results.Cell) { c.MaxSteps = 100 })
	dir := rt.Folder(t, results.Notes{}, []results.Result{
		rt.Run(short, 0, 10, 50), rt.Run(rt.Cell("long", "f"), 0, 10, 50, 101, 0),
	})
	want := area(2 * earned(10, 100) / 17)
	r := build(t, Options{}, dir)
	wantCells(t, r, map[string]string{"short/f": want, "long/f": want})
	if o := r.overall(1); o.algorithms[0].rank != 1.5 {
		t.Errorf("the ranks differ: %+v", o.algorithms[0])
	}
	wantText(t, prose(t, r), "within 100 to 5000 steps", "budgets differ")
}

func TestDataSetsHaveTheirAreasOverSteps(t *testing.T) {
	cheap := training("sgd", "small", 20)
	cheap[0].Population, cheap[0].Evaluations, cheap[0].Trace[1].Evaluations = 1, 20, 20
	dir := rt.Folder(t, results.Notes{}, training("msn", "small", 20), cheap)
	want := area(earned(20, rt.Cap))
	wantCells(t, build(t, Options{Cost: "evaluations"}, dir), map[string]string{"msn/mnist": want, "sgd/mnist": want})
}

func TestAreasOnBBOBAreOverEvaluationsAsItsPlotsAre(t *testing.T) {
	dir := rt.Folder(t, results.Notes{}, rt.Runs(rt.Cell("a", "bbob-f1"), 20))
	wantCells(t, build(t, Options{}, dir), map[string]string{
		"a/bbob-f1": "cost=steps ert=20 " + area(earned(20*50, rt.Cap*50)),
	})
	wantCells(t, build(t, Options{Cost: "steps"}, dir), map[string]string{"a/bbob-f1": area(earned(20, rt.Cap))})
}

func TestERTByTargetMarksRoundedRowsUnderAnyCost(t *testing.T) {
	old := rt.Runs(rt.Cell("old", "f"), 20)
	old[0].ExactEvaluations = 0
	r := build(t, Options{}, rt.Folder(t, results.Notes{}, old, rt.Runs(rt.Cell("new", "f"), 10)))
	wantText(t, written(t, r, "markdown"), "old (rounded)", "A rounded row")
	if text := written(t, r, "json"); strings.Count(text, `"evaluation_counts": "rounded"`) != 4 {
		t.Errorf("want the cell and its three targets marked in %s", text)
	}
}

func TestWithoutAnOptimumAreasIgnoreUnitAndOffset(t *testing.T) {
	for _, scale := range [][2]float64{{1, 0}, {1e-9, 7}, {1e9, 1e12}} {
		at := func(x float64) float64 { return scale[0]*x + scale[1] }
		dir := rt.Folder(t, results.Notes{}, profits("a", at(2), at(3)), profits("b", at(4), at(5)))
		wantCells(t, build(t, Options{}, dir), map[string]string{
			"a/profit": area(3.0 / 8 * earned(20, rt.Cap)), "b/profit": area(7.0 / 8 * earned(20, rt.Cap)),
		})
	}
}

// suiteFiles has three algorithms on three BBOB functions in two dimensions. Only the first solves them.
func suiteFiles() (files [][]results.Result) {
	for _, dim := range []int64{2, 5} {
		for _, problem := range []string{"bbob-f1", "bbob-f2", "bbob-f3"} {
			change := func(c *results.Cell) {
				oneByOne(c)
				c.Dim, c.ProblemLabel = dim, fmt.Sprintf("%s dim=%d", problem, dim)
			}
			files = append(files, rt.Runs(rt.Cell("a", problem, change), 60, 60, 60, 60, 60, 60),
				rt.Runs(rt.Cell("b & [c]", problem, change), -1, -2, -3, -4, -5, -6),
				rt.Runs(rt.Cell("d", problem, change), 20, 30, 40, 50, 70, -1))
		}
	}
	return files
}

func TestAFilterChangesNoVerdict(t *testing.T) {
	// This problem's steps differ in size, which sets the cost.
	dir := rt.Folder(t, results.Notes{}, append(suiteFiles(), rt.Runs(rt.Cell("a", "other"), 5),
		rt.Runs(rt.Cell("d", "other", func(c *results.Cell) { c.Population = 2 }), 5))...)
	all := written(t, build(t, Options{}, dir), "csv")
	for _, filter := range []selection.Filter{{Problems: "bbob-f2"}, {Algorithms: "a,b & [c]"}} {
		filtered := written(t, build(t, Options{Filter: filter}, dir), "csv")
		for line := range strings.Lines(filtered) {
			if !strings.Contains(all, line) || len(filtered) == len(all) {
				t.Fatalf("%+v gives %s", filter, line)
			}
		}
	}
	r := build(t, Options{Filter: selection.Filter{Algorithms: "a,b & [c]", Problems: "bbob-f1"}}, dir)
	wantText(t, prose(t, r), "Holm's correction for the 2 comparisons on each problem, shown or not",
		"+/=/- ref. 0/0/2")
}

func TestTheTablesOfASuite(t *testing.T) {
	dir := rt.Folder(t, results.Notes{}, suiteFiles()...)
	wantText(t, prose(t, build(t, Options{Targets: []float64{1e-7, 10}}, dir)),
		"Area by dimension", "Mean error within 5000 evaluations, in 5-D", "+/=/- ref. 0/0/3 0/3/0",
		"bbob-f1 dim=5 *0.00e+00 3.50e+00 - 1.67e-01 = std 0.00e+00 1.87e+00 4.08e-01",
		"bbob-f1 dim=5 best 2009 11 12 a 60.0 (5.5) *60.0 (5.0) 6/6 b & [c] *10.0 (0.91) >30000 0/6 "+
			"d 36.7 (3.3) 1042 (87) 5/6", "cocopp (BSD 3-clause licence)")

	r := build(t, Options{Budget: new(rule.Rule("10*dim"))}, dir)
	wantCells(t, r, map[string]string{"d/bbob-f1 dim=2": "budget=20 solved=1", "d/bbob-f1 dim=5": "budget=50 solved=4"})
	wantText(t, prose(t, r), "Mean error within 20 evaluations, in 2-D", "Median error within 10*dim evaluations")

	var got struct {
		Means   []map[string]any `json:"fixed_budget"`
		Targets []map[string]any
	}
	if err := json.Unmarshal([]byte(written(t, build(t, Options{}, dir), "json")), &got); err != nil {
		t.Fatal(err)
	}
	if got.Means[1]["mark"] != "-" || got.Means[1]["mean"] != 3.5 || got.Targets[0]["ratio"] != 30.0 {
		t.Errorf("the JSON has %v and %v", got.Means[1], got.Targets[0])
	}
	if _, err := Build([]string{dir}, Options{Targets: []float64{1e-9}}); err == nil {
		t.Error("a target under the tolerance is taken")
	}
}

func TestWithoutTracesTheRankingGoesByERT(t *testing.T) {
	dir := rt.Folder(t, results.Notes{}, suiteFiles()...)
	if err := os.RemoveAll(filepath.Join(dir, "traces")); err != nil {
		t.Fatal(err)
	}
	r := build(t, Options{}, dir)
	wantCells(t, r, map[string]string{"a/bbob-f1 dim=2": "ecdf_area= ert=60"})
	wantText(t, prose(t, r), "- a 36/36 1.00 ref. d 30/36 2.00", "Some cells have no area")
}

func TestLaTeXFilesCompileAndSpareTheUsersOwn(t *testing.T) {
	r, dir := build(t, Options{}, rt.Folder(t, results.Notes{}, suiteFiles()...)), t.TempDir()
	for range 2 {
		if count, err := r.WriteTables(dir); err != nil || count != 9 {
			t.Fatalf("%d tables: %v", count, err)
		}
	}
	path := filepath.Join(dir, "error-5d.tex")
	text, _ := os.ReadFile(path)
	wantText(t, string(text), `\caption[{Mean error`, `\label{tab:error-5d}`, `\textbf{0.00e+00}`, `b \& {[}c]`)

	mine := filepath.Join(t.TempDir(), "ranking.tex")
	if err := os.WriteFile(mine, []byte(`\section{Mine}`), 0o666); err != nil {
		t.Fatal(err)
	}
	_, err := r.WriteTables(filepath.Dir(mine))
	if files, _ := os.ReadDir(filepath.Dir(mine)); len(files) != 1 || !errors.As(err, new(*outputs.ForeignError)) {
		t.Errorf("%d files, and the error %v", len(files), err)
	}

	compile := exec.Command(need.Program(t, "pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "all-tables.tex")
	compile.Dir = dir
	if log, err := compile.Output(); err != nil || strings.Contains(string(log), "Overfull") {
		t.Errorf("%v: %s", err, log)
	}
}
