package designs

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/results"
	rt "msnsweep/internal/results/resultstest"
	"msnsweep/internal/results/study"
)

func wing(algorithm string, changes ...func(*results.Cell)) *results.Cell {
	params, _ := json.Marshal(map[string]string{"command": "model.py:cost", "variables": `[
		{"name": "span", "range": [1, 4]}, {"name": "ribs", "range": [2, 12], "integer": true},
		{"name": "g", "value": 9.0}, {"name": "alloy", "choices": ["=steel", true]}]`})
	setParams := func(c *results.Cell) { c.ProblemParams, c.Dim = string(params), 3 }
	return rt.Cell(algorithm, "wing", append([]func(*results.Cell){setParams}, changes...)...)
}

// found returns a run with that best value. A NaN stands for no feasible design, at that violation.
func found(cell *results.Cell, seed int64, value, violation float64) results.Result {
	run := rt.Run(cell, seed, 1, value)
	run.Optimum, run.Target, run.Solved, run.Steps = math.NaN(), math.NaN(), false, rt.Cap
	run.BestX, run.Constraints, run.Violation = []float64{1 + 1.0/3, 7, 9, 0}, []float64{violation}, violation
	return run
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bestOf(t *testing.T, finished, unfinished []results.Result) []*Best {
	t.Helper()
	folder := results.Folder{Dir: rt.Folder(t, results.Notes{}, finished)}
	for _, run := range unfinished {
		check(t, folder.WriteBestSoFar(run.Row))
	}
	s, err := study.LoadAll([]string{folder.Dir}, nil)
	check(t, err)
	best, err := Find(s, s.Problems)
	check(t, err)
	return best
}

func written(t *testing.T, write func(io.Writer, []*Best) error, all []*Best) string {
	t.Helper()
	var out strings.Builder
	check(t, write(&out, all))
	return out.String()
}

func TestWhichRunIsBest(t *testing.T) {
	a, b, none := wing("a"), wing("b"), math.NaN()
	highest := wing("a", func(c *results.Cell) { c.Maximize = true })
	scored := found(a, 0, 5, 0)
	scored.Repeats = 100
	type runs = []results.Result
	for name, test := range map[string]struct {
		finished, unfinished runs
		seed                 int64
		says                 string
	}{
		"lowest":    {runs{found(a, 0, 5, 0), found(b, 1, 3, 0), found(b, 2, 4, 0)}, nil, 1, "From b, seed 1"},
		"highest":   {runs{found(highest, 0, 5, 0), found(highest, 1, 3, 0)}, nil, 0, "wing: 5"},
		"feasible":  {runs{found(a, 0, none, 1e-9), found(a, 1, 1e200, 0)}, nil, 1, "1e+200"},
		"violation": {runs{found(a, 0, none, 0), found(a, 1, none, 3), found(a, 2, none, 2)}, nil, 2, "violation is 2"},
		"no value":  {runs{found(a, 0, none, 0)}, nil, 0, "no evaluation has given"},
		"under way": {runs{found(a, 0, 5, 0)}, runs{found(b, 1, 4, 0)}, 1, "unfinished after"},
		"only that": {nil, runs{found(b, 1, 4, 0)}, 1, "unfinished after"},
		"tie":       {runs{found(b, 1, 4, 0)}, runs{found(a, 0, 4, 0)}, 1, "1 of them unfinished"},
		"leftover":  {runs{found(a, 0, 5, 0)}, runs{found(a, 0, -1, 0)}, 0, "wing: 5\n"},
		"lucky":     {runs{scored}, runs{found(b, 1, -9, 0)}, 0, "mean of 100 fresh"},
	} {
		best := bestOf(t, test.finished, test.unfinished)
		text := written(t, WriteText, best)
		if len(best) != 1 || best[0].Row.Seed != test.seed || !strings.Contains(text, test.says) {
			t.Errorf("%s: got %s", name, text)
		}
		if encoded := written(t, WriteJSON, best); !json.Valid([]byte(encoded)) {
			t.Errorf("%s: got %s", name, encoded)
		}
	}
}

func TestRecordsKeepTypesAndPrecision(t *testing.T) {
	plain := found(rt.Cell("a", "x-plain"), 0, math.NaN(), math.Inf(1))
	plain.BestX = make([]float64, 1000)
	best := bestOf(t, []results.Result{found(wing("a"), 4, -0.1, 0), plain}, nil)
	encoded := written(t, WriteJSON, best)
	var records []map[string]any
	check(t, json.Unmarshal([]byte(encoded), &records))
	if !strings.Contains(encoded, `{"span":1.3333333333333333,"ribs":7,"g":9.0,"alloy":"=steel"}`) ||
		records[0]["value"] != -0.1 || records[0]["seed"] != 4.0 || records[0]["feasible"] != true ||
		records[1]["value"] != nil || records[1]["feasible"] != false || len(records[1]["x"].([]any)) != 1000 {
		t.Errorf("got %s", encoded)
	}
	rows, err := csv.NewReader(strings.NewReader(written(t, WriteCSV, best))).ReadAll()
	check(t, err)
	for column, want := range map[string]string{"value": "-0.1", "x.span": "1.3333333333333333", "x.alloy": "'=steel"} {
		if got := rows[1][slices.Index(rows[0], column)]; got != want {
			t.Errorf("%s is %q, want %q", column, got, want)
		}
	}
	text := written(t, WriteText, best)
	if !strings.Contains(text, "  ribs        = 7\n") || !strings.Contains(text, "1000 in all") || len(text) > 600 {
		t.Errorf("got %s", text)
	}
}

func TestANetworkPointsToItsWeights(t *testing.T) {
	run := rt.Run(rt.Cell("sgd", "mnist"), 2, 1, 0.5)
	run.Images, run.ValidationAccuracy = 10, 0.9
	folder := results.Folder{Dir: rt.Folder(t, results.Notes{}, []results.Result{run})}
	path := folder.WeightsPath(results.RunID(run.CellID, 2))
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, nil, 0o666))
	s, err := study.LoadAll([]string{folder.Dir}, nil)
	check(t, err)
	best, err := Find(s, s.Problems)
	check(t, err)
	if text := written(t, WriteText, best); !strings.Contains(text, path) || !strings.Contains(text, "90%") {
		t.Errorf("got %s", text)
	}
}

func TestASampleIsBoundedAndIgnoresTheOrder(t *testing.T) {
	const total = 20_000
	s, err := study.Load([]string{rt.Folder(t, results.Notes{}, []results.Result{found(wing("a"), 0, 1, 0)})}, nil)
	check(t, err)
	draw := func(seed uint64) []Point {
		sample := newSample(s.Problems[0])
		for _, n := range rand.New(rand.NewPCG(seed, 0)).Perm(total) {
			sample.offer("c", 0, &results.Evaluation{
				Number: int64(n), Value: float64(n), X: []float64{float64(n), 2, 9, 1},
				Constraints: []float64{float64(n % 2)},
			})
		}
		return sample.Points()
	}
	points := draw(1)
	if !reflect.DeepEqual(points, draw(2)) || len(points) > bestPoints+evenPoints {
		t.Fatalf("the sample has %d points, or depends on the order", len(points))
	}
	var best, late int
	for _, p := range points {
		if !slices.Equal(p.X, []float64{p.Value, 2, 1}) {
			t.Fatalf("a point is %v", p)
		}
		if p.Feasible && p.Value < 2*bestPoints {
			best++
		} else if p.Value >= total/2 {
			late++
		}
	}
	if best != bestPoints || late < 0.4*evenPoints || late > 0.6*evenPoints {
		t.Errorf("it has %d of the best and %d of the later half", best, late)
	}
}
