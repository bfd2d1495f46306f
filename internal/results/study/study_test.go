package study

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/results"
	rt "msnsweep/internal/results/resultstest"
	"msnsweep/internal/selection"
)

type change = func(*results.Cell)

func load(t *testing.T, planned []Planned, dirs ...string) *Study {
	t.Helper()
	s, err := Load(dirs, planned)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func studyOf(t *testing.T, cells ...*results.Cell) *Study {
	t.Helper()
	var runs []results.Result
	for i, cell := range cells {
		runs = append(runs, rt.Run(cell, int64(i), 5, 0)) // with seeds of their own, none replaces another
	}
	return load(t, nil, rt.Folder(t, results.Notes{}, runs))
}

func labelsOf(s *Study) (labels []string) {
	for _, c := range s.Cells() {
		labels = append(labels, c.AlgorithmLabel+" / "+c.ProblemLabel)
	}
	return labels
}

func wantRefusal(t *testing.T, err error, words string) {
	t.Helper()
	if _, ok := errors.AsType[*InputError](err); !ok || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an InputError with %q", err, words)
	}
}

func TestLabelsNameWhatTellsCellsApart(t *testing.T) {
	for want, other := range map[string]change{
		"a fp16 / p; a fp64 / p":                    func(c *results.Cell) { c.Precision = "fp16" },
		"a population=8 / p; a population=50 / p":   func(c *results.Cell) { c.Population = 8 },
		"a max_steps=9 / p; a max_steps=5000 / p":   func(c *results.Cell) { c.MaxSteps = 9 },
		"a / p; a max_evaluations=99 / p":           func(c *results.Cell) { c.MaxEvaluations = 99 },
		"a revision=1 / p; a revision=2 / p":        func(c *results.Cell) { c.Revision = "2.1" },
		"a / p revision=1; a / p revision=2":        func(c *results.Cell) { c.Revision = "1.2" },
		"a / p tolerance=0.06; a / p tolerance=0.1": func(c *results.Cell) { c.Tolerance = 0.1 },
		"a / p shift=false; a / p shift=true": func(c *results.Cell) {
			c.ProblemParams = `{"dim":2,"shift":true}`
		},
		"a / p; a files=9f2c / p": func(c *results.Cell) { c.AlgorithmParams = `{"files":"9f2c"}` },
		"a (a) / p; a (b) / p":    func(c *results.Cell) { c.Algorithm = "b" },
		"a / p; a / q": func(c *results.Cell) {
			c.Problem, c.ProblemLabel, c.MaxSteps = "q", "q", 9
		},
		"a fp64 / p; a fp16 / q": func(c *results.Cell) {
			c.Problem, c.ProblemLabel, c.Precision = "q", "q", "fp16"
		},
		"a / p; b / p": func(c *results.Cell) {
			c.Algorithm, c.AlgorithmLabel, c.ProblemLabel = "b", "b", "renamed"
		},
		`a / p; b\n\x1b / p`: func(c *results.Cell) {
			c.Algorithm, c.AlgorithmLabel = "b", "b\n\x1b"
		},
	} {
		got := labelsOf(studyOf(t, rt.Cell("a", "p"), rt.Cell("a", "p", other)))
		wanted := strings.Split(want, "; ")
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(wanted))) {
			t.Errorf("got %q, want %q", got, wanted)
		}
	}
}

func TestNoTwoCellsShareTheirLabels(t *testing.T) {
	twin := rt.Cell("a", "p")
	twin.CellID = "ff"
	s := studyOf(t, rt.Cell("a", "p"), twin, rt.Cell("a", "p", func(c *results.Cell) { c.Precision = "fp16" }),
		rt.Cell("b", "p", func(c *results.Cell) { c.AlgorithmLabel = "a fp16" }))
	if labels := labelsOf(s); len(slices.Compact(slices.Sorted(slices.Values(labels)))) != 4 {
		t.Errorf("labels are %q", labels)
	}
}

func TestThePlanOrdersRenamesAndCountsWhatNoFolderHas(t *testing.T) {
	a, b, c := rt.Cell("a", "p"), rt.Cell("b", "p"), rt.Cell("c", "p")
	first := rt.Folder(t, results.Notes{Name: "x", Algorithms: []string{"b", "a"}}, rt.Runs(a, 5), rt.Runs(b, 5),
		rt.Runs(c, 5))
	second := rt.Folder(t, results.Notes{Name: "y"}, rt.Runs(c, 6, 7))
	seeds := []int64{0, 1, 2, 3}
	s := load(t, []Planned{
		{CellID: "00", AlgorithmLabel: "never", ProblemLabel: "p", Seeds: seeds},
		{CellID: c.CellID, AlgorithmLabel: "new", ProblemLabel: "p", Seeds: seeds, Failed: []int64{3, 1, 3}},
		{CellID: c.CellID, AlgorithmLabel: "later", ProblemLabel: "p", Seeds: []int64{2, 9}},
	}, first, second)
	if want := []string{"new", "b", "a"}; !slices.Equal(s.Algorithms, want) {
		t.Errorf("algorithms are %q, want %q", s.Algorithms, want)
	}
	cell := s.Cells()[0]
	if len(cell.Runs) != 2 || cell.Runs[0].Steps != 5 || s.Disputed != 1 || cell.Lack != (Lack{Missing: 2, Failed: 1}) {
		t.Errorf("the cell is %+v, with %d disputed", cell, s.Disputed)
	}
	if want := []Absent{{"never", "p", Lack{Missing: 4}}}; !slices.Equal(s.Absent, want) {
		t.Errorf("absent are %v", s.Absent)
	}
}

func TestFoldersWithoutResultsAreRefused(t *testing.T) {
	dir := t.TempDir()
	_, err := Load([]string{dir}, nil)
	wantRefusal(t, err, "holds no results")
	output := rt.Folder(t, results.Notes{}, rt.Runs(rt.Cell("a", "p"), 5))
	for _, near := range []string{filepath.Dir(output), filepath.Join(output, "runs")} {
		_, err = Load([]string{near}, nil)
		wantRefusal(t, err, "did you mean "+output+"?")
	}
	file := filepath.Join(dir, "runs", "other.parquet")
	if err := errors.Join(os.Mkdir(filepath.Dir(file), 0o777), os.WriteFile(file, []byte("text"), 0o666)); err != nil {
		t.Fatal(err)
	}
	for path, words := range map[string]string{dir: "other.parquet", file: "is a file", dir + "/none": "no such file"} {
		_, err := Load([]string{path}, nil)
		wantRefusal(t, err, words)
	}
}

func TestSelectTakesLabelsWithCommasAndNames(t *testing.T) {
	ring := func(c *results.Cell) { c.AlgorithmLabel, c.AlgorithmParams = "pso, ring", `{"ring":true}` }
	fresh := func() *Study {
		return studyOf(t, rt.Cell("pso", "p"), rt.Cell("pso", "p", ring), rt.Cell("de", "p"), rt.Cell("es", "q"))
	}
	for list, want := range map[string]string{"PSO, ring,de": "de|pso, ring", "pso": "pso|pso, ring",
		"es, de": "de|es"} {
		s := fresh()
		err := s.Select(selection.Filter{Algorithms: list}, "")
		if err != nil || strings.Join(s.Algorithms, "|") != want {
			t.Errorf("%q selects %q (%v), want %s", list, s.Algorithms, err, want)
		}
	}
	wantRefusal(t, fresh().Select(selection.Filter{Algorithms: "de,psso"}, ""), `nearest: "pso"`)
	wantRefusal(t, fresh().Select(selection.Filter{Algorithms: "es", Problems: "p"}, ""), "none of these")
	if label, err := fresh().Algorithm("PSO"); label != "pso" {
		t.Errorf("PSO is %q (%v)", label, err)
	}
	_, err := fresh().Cell("de", "")
	wantRefusal(t, err, "name one problem of these: p; q")
}

func TestLoosenAndCutOnAMaximisedProblem(t *testing.T) {
	cell := rt.Cell("a", "p", func(c *results.Cell) { c.Maximize = true })
	dir := rt.Folder(t, results.Notes{},
		[]results.Result{rt.Run(cell, 0, 1, -9, 4, -1, 8, -0.5), rt.Run(cell, 1, 1, -3), rt.Run(cell, 2)})
	s := load(t, nil, dir)
	wantRefusal(t, s.Loosen(0.01), "too tight")
	wantRefusal(t, s.Loosen(math.NaN()), "want a number")
	if err := s.Loosen(1); err != nil {
		t.Fatal(err)
	}
	runs := s.Cells()[0].Runs
	if r := runs[0]; !r.Solved || r.Steps != 4 || r.Evaluations != 200 || r.Best != -1 || !math.IsNaN(r.Seconds) ||
		runs[1].Solved || runs[2].Solved {
		t.Errorf("at tolerance 1 the runs are %+v", runs)
	}
	if err := s.Cut(Evaluations, func(*Cell) float64 { return 199 }); err != nil {
		t.Fatal(err)
	}
	if r := runs[0]; r.Solved || r.Evaluations != 199 || r.Best != -9 || runs[1].Best != -3 ||
		!math.IsNaN(runs[2].Best) {
		t.Errorf("after 199 evaluations the runs are %+v", runs)
	}
}

func TestLoosenNeedsEveryTrace(t *testing.T) {
	dir := rt.Folder(t, results.Notes{}, rt.Runs(rt.Cell("a", "p"), 5, 6), rt.Runs(rt.Cell("b", "p"), 5))
	if err := os.Remove(filepath.Join(dir, "traces", "0000.parquet")); err != nil {
		t.Fatal(err)
	}
	if missing, ok := errors.AsType[*MissingTraces](load(t, nil, dir).Loosen(1)); !ok || missing.Runs != 2 {
		t.Errorf("got %v, want 2 missing traces", missing)
	}
}

func TestFileNamesAreSafeAndDistinct(t *testing.T) {
	var names FileNames
	got := []string{names.For("../A b"), names.For("a/B"), names.For("遺伝")}
	if want := []string{"a-b", "a-b_2", "unnamed"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
