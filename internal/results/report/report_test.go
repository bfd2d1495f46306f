package report

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"msnsweep/internal/results"
	"msnsweep/internal/results/plots"
	rt "msnsweep/internal/results/resultstest"
	"msnsweep/internal/selection"
	"msnsweep/internal/sweep"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// build offers the presets' published tables by default, as the command line does.
func build(t *testing.T, options Options, dirs ...string) *Report {
	t.Helper()
	if options.Published == nil {
		options.Published = sweep.PresetTables()
	}
	r, err := Build(dirs, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func written(t *testing.T, r *Report, format string) string {
	t.Helper()
	var out strings.Builder
	if err := r.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// prose is the text format with its lines joined.
func prose(t *testing.T, r *Report) string {
	t.Helper()
	return strings.Join(strings.Fields(written(t, r, "text")), " ")
}

// wantCells checks columns of the CSV, given as "name=value ..." for "algorithm/problem".
func wantCells(t *testing.T, r *Report, want map[string]string) {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(written(t, r, "csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	get := func(row []string, column string) string { return row[slices.Index(rows[0], column)] }
	for name, pairs := range want {
		i := slices.IndexFunc(rows, func(row []string) bool {
			return get(row, "algorithm_label")+"/"+get(row, "problem_label") == name
		})
		if i < 0 {
			t.Fatalf("there is no cell %s", name)
		}
		for pair := range strings.FieldsSeq(pairs) {
			column, wanted, _ := strings.Cut(pair, "=")
			got := get(rows[i], column)
			if x, err := strconv.ParseFloat(got, 64); err == nil {
				got = strconv.FormatFloat(x, 'g', 6, 64)
			}
			if !strings.HasPrefix(got+" ", wanted+" ") {
				t.Errorf("%s has %s = %q, want %q", name, column, got, wanted)
			}
		}
	}
}

func paperFiles() [][]results.Result {
	return [][]results.Result{
		rt.Runs(rt.Cell("msn", "ackley"), 10, 20, 30, 40, 50),
		rt.Runs(rt.Cell("pso", "ackley"), 60, 70, 80, 90, -1),
		rt.Runs(rt.Cell("sa", "ackley"), -1, -2, -3, -4, -5),
		rt.Runs(rt.Cell("msn", "bukin6"), -1, -2, -3, -4, -5),
		rt.Runs(rt.Cell("pso", "bukin6"), 100, 100, 200, 300, 300),
		rt.Runs(rt.Cell("sa", "bukin6"), -0.1, -0.2, -0.3, -0.4, -0.5),
	}
}

var paperNotes = results.Notes{Name: "paper", Algorithms: []string{"msn", "sa", "pso"}}

func training(algorithm, network string, steps ...float64) []results.Result {
	runs := rt.Runs(rt.Cell(algorithm, "mnist", func(c *results.Cell) {
		c.ProblemParams, c.Dim = fmt.Sprintf(`{"dataset":"mnist","images":2000,"network":%q,"target":0.15}`,
			network), 21843
	}), steps...)
	for i := range runs {
		r := &runs[i]
		r.Optimum, r.Target, r.Images, r.ValidationAccuracy, r.BestValue = math.NaN(), 0.15, 64*r.Steps, 0.9+
			float64(i)/100, 0.14
		r.Trace[0].BestValue, r.Trace[1].BestValue = 2.3, 0.14
	}
	runs[0].Tolerance = math.NaN()
	return runs
}

// profits are runs on a problem that is maximised and has no known optimum.
func profits(algorithm string, values ...float64) (runs []results.Result) {
	cell := rt.Cell(algorithm, "profit", func(c *results.Cell) { c.Maximize = true })
	for seed, value := range values {
		run := rt.Run(cell, int64(seed), 1, 1, 20, value)
		run.Optimum, run.Target = math.NaN(), math.NaN()
		runs = append(runs, run)
	}
	return runs
}

func mixedFiles() [][]results.Result {
	return append(paperFiles(), training("msn", "paper", 2000, 3000), training("sgd", "paper", 200, 300),
		profits("msn", 11, 12, 13, 14, 15), profits("pso", 21, 22, 23, 24, 25))
}

func TestGoldenFiles(t *testing.T) {
	paper, mixed := build(t, Options{}, rt.Folder(t, paperNotes, paperFiles()...)), build(t, Options{Details: true},
		rt.Folder(t, paperNotes, mixedFiles()...))
	for name, got := range map[string]string{
		"paper.txt": written(t, paper, "text"), "paper.md": written(t, paper, "markdown"),
		"mixed.txt": written(t, mixed, "text"),
	} {
		path := filepath.Join("testdata", name)
		if *update {
			_ = os.WriteFile(path, []byte(got), 0o666)
		}
		if want, _ := os.ReadFile(path); got != string(want) {
			t.Errorf("%s differs (go test -update rewrites it); got\n%s", path, got)
		}
	}
}

func TestFiguresWorkedByHand(t *testing.T) {
	dir := rt.Folder(t, paperNotes, paperFiles()...)
	wantCells(t, build(t, Options{}, dir), map[string]string{
		"msn/ackley": "runs=5 solved=5 cost=steps ert=30 speedup=1 median=30 p_value= ert_lower_bound=",
		"pso/ackley": "solved=4 ert=1325 capped_mean=1060 median=80 speedup=44.1667 success_rate=0.8 " +
			"p_value=0.00793651 p_holm=0.015873 verdict=worse win_rate=0",
		"sa/ackley": "ert= ert_ci_low= ert_lower_bound=25000 speedup= speedup_lower_bound=833.333 median= " +
			"median_lower_bound=5000 error_median=3 best_value_q1=2",
		"msn/bukin6": "speedup= speedup_lower_bound= speedup_upper_bound=",
		"pso/bukin6": "ert=200 speedup= speedup_upper_bound=0.008 speedup_ci_low= verdict=better",
		"sa/bukin6":  "speedup= speedup_lower_bound= speedup_upper_bound= verdict=better",
	})
	onlyMSN := selection.Filter{Algorithms: "msn"}
	wantCells(t, build(t, Options{Reference: "PSO", Cost: "Evaluations", Filter: onlyMSN}, dir),
		map[string]string{
			"msn/ackley": "cost=evaluations ert=1500 speedup=0.0226415 reference=pso", "pso/bukin6": "speedup=1",
		})
	wantCells(t, build(t, Options{Cost: "seconds"}, dir), map[string]string{"pso/ackley": "cost=seconds ert=1.325"})
	wantCells(t, build(t, Options{Tolerance: new(2.0)}, dir), map[string]string{
		"sa/ackley": "solved=2 ert=7510 tolerance=2 mean_seconds=",
	})
	wantCells(t, build(t, Options{Budget: budgetAt(25)}, dir), map[string]string{
		"msn/ackley": "solved=2 ert=52.5 best_value_median=1000 budget=25 ranked_by=value",
		"sa/ackley":  "best_value_median=3",
	})
}

func TestABudgetDoesNotChangeTheSizeOfSteps(t *testing.T) {
	text := prose(t, build(t, Options{Budget: budgetAt(25)}, rt.Folder(t, paperNotes, paperFiles()...)))
	if strings.Contains(text, "per step") {
		t.Errorf("got %s", text)
	}
}

func TestBestValuesOfAMaximisedProblem(t *testing.T) {
	r := build(t, Options{},
		rt.Folder(t, paperNotes, profits("msn", 11, 12, 13, 14, 15), profits("pso", 21, 22, 23, 24, 25)))
	wantCells(t, r, map[string]string{
		"pso/profit": "ert= ert_lower_bound= speedup= success_rate= best_value_min=21 best_value_q1=22 " +
			"best_value_median=23 best_value_max=25 error_median= verdict=better",
	})
	galleries, err := r.galleries()
	if err != nil || len(galleries) != 1 {
		t.Fatalf("%d galleries: %v", len(galleries), err)
	}
	if s := galleries[0].charts[0].chart.(plots.Chart).Series[1]; s.Y[len(s.Y)-1] != 23 || s.Low[len(s.Y)-1] != 22 {
		t.Errorf("the curve is %v above %v", s.Y, s.Low)
	}
}

func TestOutputIgnoresTheOrderOfFilesAndCopiesOfRuns(t *testing.T) {
	files := mixedFiles()
	want := build(t, Options{}, rt.Folder(t, paperNotes, files...))
	all := slices.Concat(files...)
	slices.Reverse(all)
	got := build(t, Options{}, rt.Folder(t, paperNotes, all[7:], all[5:20]), rt.Folder(t, paperNotes, all[:9]))
	for _, format := range Formats {
		if written(t, got, format) != written(t, want, format) {
			t.Errorf("the format %s differs", format)
		}
	}
}

func TestTheDefaultCostIsEvaluationsWhereStepsDiffer(t *testing.T) {
	files := append(paperFiles(),
		rt.Runs(rt.Cell("de", "ackley", func(c *results.Cell) { c.Population = 2 }), 9, 9, 9, 9, -1))
	r := build(t, Options{}, rt.Folder(t, paperNotes, files...))
	wantCells(t, r, map[string]string{"de/ackley": "cost=evaluations ert=2518"})
	if text := prose(t, r); !strings.Contains(text, "after fewer evaluations than others spent (ackley, after 10000)") {
		t.Errorf("the unequal budgets are not noted in %s", text)
	}
	text := prose(t, build(t, Options{}, rt.Folder(t, results.Notes{Name: "s", Cost: "steps"}, files...)))
	if !strings.Contains(text, "equal steps are not equal work") {
		t.Errorf("the sweep's cost is not taken, or not noted, in %s", text)
	}
}

func TestPublishedFiguresNeedThePapersProtocol(t *testing.T) {
	for name, change := range map[string]func(*results.Cell){
		"shift":      func(c *results.Cell) { c.ProblemParams = `{"dim":2,"shift":true}` },
		"dimension":  func(c *results.Cell) { c.Dim = 3 },
		"population": func(c *results.Cell) { c.Population = 20 },
		"cap":        func(c *results.Cell) { c.MaxEvaluations = 1000 },
		"tolerance":  func(c *results.Cell) { c.Tolerance = 0.1 },
		"variant":    func(c *results.Cell) { c.AlgorithmLabel = "msn without blends" },
	} {
		text := prose(t,
			build(t, Options{}, rt.Folder(t, results.Notes{}, rt.Runs(rt.Cell("msn", "ackley", change), 5))))
		if strings.Contains(text, "paper") {
			t.Errorf("with another %s: %s", name, text)
		}
	}
	text := prose(t, build(t, Options{}, rt.Folder(t, results.Notes{}, training("msn", "small", 9))))
	if strings.Contains(text, "2333") || !strings.Contains(text, "Table III") {
		t.Errorf("with another network: %s", text)
	}
}

func TestABaselineAsItsLibraryRanItHasThePublishedFigure(t *testing.T) {
	chain := rt.Cell("sa", "rastrigin", func(c *results.Cell) { c.AlgorithmLabel, c.Population = "sa (inspyred)", 1 })
	text := prose(t, build(t, Options{}, rt.Folder(t, results.Notes{}, rt.Runs(chain, 5))))
	if !strings.Contains(text, "paper 2368") {
		t.Errorf("got %s", text)
	}
}

func TestMissingAndFailedRunsAreNoted(t *testing.T) {
	dir := rt.Folder(t, paperNotes, paperFiles()...)
	r := build(t, Options{Planned: []Planned{
		{
			CellID: rt.Cell("pso", "ackley").CellID, AlgorithmLabel: "=swarm", ProblemLabel: "ackley",
			Seeds: []int64{4, 5, 6}, Failed: []int64{6},
		},
		{CellID: "00", AlgorithmLabel: "de", ProblemLabel: "ackley", Seeds: []int64{4, 5, 6}},
	}}, dir)
	wantCells(t, r, map[string]string{"'=swarm/ackley": "missing=1 failed=1 reference='=swarm"})
	text := prose(t, r)
	if !strings.Contains(text, "Missing: 4 runs (1 of =swarm on ackley; 3 of de on ackley)") ||
		!strings.Contains(text, "Failed: 1 run") ||
		!strings.Contains(text, "Not from the latest sweep: msn on ackley;") {
		t.Errorf("got %s", text)
	}
	uneven := build(t, Options{}, dir, rt.Folder(t, paperNotes, rt.Runs(rt.Cell("de", "ackley"), 5)))
	text = prose(t, uneven)
	if !strings.Contains(text, "de on ackley has 1 of 5") || !strings.Contains(text, "One run gives no interval") {
		t.Errorf("got %s", text)
	}
}

func TestJSONHasNullsAndTheOverall(t *testing.T) {
	var got struct {
		Cells   []map[string]any
		Overall struct {
			Algorithms []struct {
				ERT  *float64
				Rank float64 `json:"average_rank"`
			}
		}
	}
	err := json.Unmarshal([]byte(written(t, build(t, Options{}, rt.Folder(t, paperNotes, paperFiles()...)), "json")),
		&got)
	if err != nil {
		t.Fatal(err)
	}
	sa := got.Cells[1]
	if sa["ert"] != nil || sa["ert_lower_bound"] != 25000.0 || sa["problem_params"].(map[string]any)["dim"] != 2.0 {
		t.Errorf("the second cell is %v", sa)
	}
	a := got.Overall.Algorithms
	if a[0].ERT != nil || math.Abs(*a[2].ERT-math.Sqrt(1325*200)) > 1e-9 || a[0].Rank != 2 || a[1].Rank != 2 {
		t.Errorf("the overall is %+v", a)
	}
}

func TestWrongOptionsAreInputErrors(t *testing.T) {
	dir := rt.Folder(t, paperNotes, mixedFiles()...)
	for words, options := range map[string]Options{
		`nearest: "msn"`:    {Reference: "mns"},
		`nearest: "ackley"`: {Filter: selection.Filter{Problems: "ackly"}},
		`nearest: "steps"`:  {Cost: "step"},
		"too tight":         {Tolerance: new(0.01)},
		"no times":          {Tolerance: new(1.0), Cost: "seconds"},
		"whole number":      {Budget: budgetAt(0.5)},
		"uses a tolerance":  {Tolerance: new(1.0), Filter: selection.Filter{Problems: "mnist,profit"}},
		"no run on these":   {Reference: "sgd", Filter: selection.Filter{Problems: "ackley"}},
	} {
		_, err := Build([]string{dir}, options)
		if _, ok := errors.AsType[*InputError](err); !ok || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an InputError with %q", err, words)
		}
	}
	if _, ok := errors.AsType[*InputError](build(t, Options{}, dir).Write(nil, "xls")); !ok {
		t.Error("an unknown format is no InputError")
	}
}

func TestALooserToleranceBringsSweepsTogether(t *testing.T) {
	tight := func(c *results.Cell) { c.Tolerance, c.ProblemLabel = 0.001, "ackley tolerance=0.001" }
	dir := rt.Folder(t, paperNotes, rt.Runs(rt.Cell("msn", "ackley"), 10, 30),
		rt.Runs(rt.Cell("msn", "ackley", tight), 10), rt.Runs(rt.Cell("pso", "ackley", tight), 50, 70))
	r := build(t, Options{Tolerance: new(0.06)}, dir)
	wantCells(t, r, map[string]string{"msn/ackley": "runs=2 ert=20", "pso/ackley": "speedup=3 tolerance=0.06"})
	if text := prose(t, r); len(r.cells()) != 2 || !strings.Contains(text, "Left out: 1 cell") {
		t.Errorf("got %s", text)
	}
}

func TestRunsThatSpentTheirWholeBudgetTakeAnyTolerance(t *testing.T) {
	runs := rt.Runs(rt.Cell("msn", "ackley", func(c *results.Cell) { c.Tolerance = math.Inf(-1) }), 10, 30, -5)
	dir := rt.Folder(t, paperNotes, runs)
	wantCells(t, build(t, Options{}, dir), map[string]string{"msn/ackley": "solved=0 ert= ranked_by=value tolerance="})
	wantCells(t, build(t, Options{Tolerance: new(0.0)}, dir),
		map[string]string{"msn/ackley": "solved=2 ert=2520 ranked_by=cost"})
}

func TestDoubtfulFiguresAreNoted(t *testing.T) {
	const (
		beyond    = "On wrong, runs found values better"
		valueless = "On nan, some runs have no best value"
		short     = "On ackley; bukin6, unsolved runs ended before the budget"
	)
	wrong := rt.Run(rt.Cell("msn", "wrong"), 0, 1, -7)
	dir := rt.Folder(t, paperNotes, []results.Result{wrong, rt.Run(rt.Cell("msn", "nan"), 0)})
	got := strings.Join(build(t, Options{}, dir).Warnings(), " ")
	if !strings.Contains(got, beyond) || !strings.Contains(got, valueless) {
		t.Errorf("the warnings are %s", got)
	}
	dir = rt.Folder(t, paperNotes, paperFiles()...)
	for budget, want := range map[float64]bool{rt.Cap: false, rt.Cap + 1: true} {
		r := build(t, Options{Budget: budgetAt(budget)}, dir)
		if strings.Contains(prose(t, r), short) != want || len(r.Warnings()) > 0 {
			t.Errorf("at a budget of %v: %s", budget, prose(t, r))
		}
	}
}

func TestCloseBestValuesGetMoreDigits(t *testing.T) {
	text := prose(t, build(t, Options{}, rt.Folder(t, paperNotes, profits("msn", 4.9999997), profits("pso", 5))))
	if !strings.Contains(text, "msn 1 4.9999997 ") || strings.Contains(text, "tolerance") {
		t.Errorf("got %s", text)
	}
}

func TestAGlanceAtALargeGridIsShort(t *testing.T) {
	glance := func(files ...[]results.Result) (string, *Report) {
		var out strings.Builder
		r := build(t, Options{}, rt.Folder(t, results.Notes{}, slices.Concat(files...)))
		if err := r.WriteGlance(&out, "THE COMMAND"); err != nil {
			t.Fatal(err)
		}
		return out.String(), r
	}
	if text, r := glance(paperFiles()...); text != written(t, r, "text") {
		t.Errorf("a small sweep gives %s", text)
	}
	var variants, apart [][]results.Result
	for i := range summaryAbove + 1 {
		variants = append(variants, rt.Runs(rt.Cell(fmt.Sprint("v", i), "ackley"), float64(200-i)))
		apart = append(apart, rt.Runs(rt.Cell(fmt.Sprint("v", i), fmt.Sprint("p", i)), 5))
	}
	text, _ := glance(variants...)
	words := strings.Join(strings.Fields(text), " ")
	for _, want := range []string{
		"- v100 0.459 1/1 1.00 0/1/0 v99 ", " v81 0.439 1/1 20.00 0/1/0 v0 0.378 1/1 101.00 ref. -",
		"20 rows are the best of 101", "THE COMMAND",
	} {
		if !strings.Contains(words, want) || strings.Count(text, "\n") > 50 {
			t.Errorf("want a short text with %q, got %s", want, text)
		}
	}
	if text, _ := glance(apart...); !strings.Contains(text, "THE COMMAND") || strings.Count(text, "\n") > 20 {
		t.Errorf("without a common problem: %s", text)
	}
}

func TestFigure(t *testing.T) {
	for x, want := range map[float64]string{
		4.2: "4.20", 99.96: "100", 145052.4: "145052", 0.00123: "0.00123", 1.5e-7: "1.50e-7", -2.5e9: "-2.50e9",
		math.Inf(1): "inf",
	} {
		if got := figure(x, 3); got != want {
			t.Errorf("%v is written %s, want %s", x, got, want)
		}
	}
}
