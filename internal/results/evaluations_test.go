package results

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/search"
)

var wing = search.Variables{
	{Name: "value", Lower: 1, Upper: 4},
	{Name: "ribs", Lower: 2, Upper: 12, Integer: true},
	{Name: `al"loy`, Upper: 2, Choices: []any{"steel", true, 7}},
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openLog(t *testing.T, f Folder, runID string, variables search.Variables, kept int64, from string) *EvaluationLog {
	t.Helper()
	log, err := f.OpenEvaluationLog(runID, variables, kept, from)
	check(t, err)
	return log
}

// logged returns the numbers of each run's evaluations, as a reader of all the files sees them.
func logged(t *testing.T, f Folder) map[string][]int64 {
	t.Helper()
	paths, err := f.paths(evaluationsDir, parquetSuffix)
	check(t, err)
	numbers := map[string][]int64{}
	for _, path := range paths {
		rows, err := readEvaluations(path)
		check(t, err)
		for _, row := range rows {
			if row.Value != float64(row.Number) {
				t.Fatalf("evaluation %d of %s has the value %v", row.Number, row.runID, row.Value)
			}
			numbers[row.runID] = append(numbers[row.runID], row.Number)
		}
	}
	return numbers
}

func upTo(last int64) (numbers []int64) {
	for n := range last {
		numbers = append(numbers, n+1)
	}
	return numbers
}

func logAll(t *testing.T, log *EvaluationLog, width int, numbers []int64) {
	t.Helper()
	x := make([]float64, width)
	for _, n := range numbers {
		check(t, log.Add(Evaluation{Number: n, Step: 1, Value: float64(n), X: x}))
	}
	check(t, log.Flush())
}

func TestEvaluationsSurviveKills(t *testing.T) {
	const population, steps, width = 10, 8, 50_000 // a segment has 20
	f, r := Folder{Dir: t.TempDir()}, rand.New(rand.NewPCG(1, 2))
	x := make([]float64, width)
	for saved := int64(0); saved < steps; {
		log := openLog(t, f, "c-1", nil, saved*population, "")
		if got := logged(t, f)["c-1"]; !slices.Equal(got, upTo(saved*population)) {
			t.Fatalf("after step %d the log has %v", saved, got)
		}
		for step, end := saved, min(steps, saved+3); step < end; step++ {
			for _, i := range r.Perm(population) {
				n := step*population + int64(i) + 1
				check(t, log.Add(Evaluation{Number: n, Value: -1, X: x}))
				check(t, log.Add(Evaluation{Number: n, Value: float64(n), X: x}))
			}
			check(t, log.Flush())
			if step == saved || r.IntN(2) == 0 {
				saved = step + 1
			}
		}
		if len(log.open) > 2 {
			t.Fatalf("%d segments are in memory", len(log.open))
		}
	}
	log := openLog(t, f, "c-1", nil, steps*population, "")
	if got := logged(t, f)["c-1"]; !slices.Equal(got, upTo(steps*population)) || log.stored != 4 {
		t.Fatalf("%d files have %v", log.stored, got)
	}
	check(t, log.Remove())
	if got := logged(t, f); len(got) > 0 {
		t.Fatalf("a removed log left %v", got)
	}
}

func TestLogThatBeginsLateIsFoundWhole(t *testing.T) {
	f := Folder{Dir: t.TempDir()}
	logAll(t, openLog(t, f, "c-1", nil, 0, ""), 50_000, []int64{45, 46})
	openLog(t, f, "c-1", nil, 45, "")
	if got := logged(t, f)["c-1"]; !slices.Equal(got, []int64{45}) {
		t.Fatalf("the log has %v", got)
	}
}

func TestCompactMergesTheEvaluationsOfFinishedRuns(t *testing.T) {
	f := Folder{Dir: t.TempDir()}
	runs := samples(0, 4)
	write(t, f, "a", runs)
	ids := []string{"unfinished-1"}
	for _, run := range runs {
		ids = append(ids, RunID(run.CellID, run.Seed))
	}
	for _, id := range ids {
		logAll(t, openLog(t, f, id, nil, 0, ""), 2, upTo(5))
	}
	compact := func() {
		t.Helper()
		_, err := f.Compact(func(warning string) { t.Error(warning) })
		check(t, err)
		if files, _ := f.paths(evaluationsDir, parquetSuffix); len(files) != 2 {
			t.Fatalf("the files are %v", files)
		}
	}
	compact()
	logAll(t, openLog(t, f, ids[1], nil, 0, ""), 2, upTo(5)) // a second copy of its task
	compact()
	for _, id := range ids {
		if got := logged(t, f)[id]; !slices.Equal(got, upTo(5)) {
			t.Errorf("%s has %v", id, got)
		}
	}

	for from, want := range map[string][]int64{ids[0]: upTo(3), ids[5]: upTo(3), "absent-1": nil} {
		openLog(t, f, "larger-1", nil, 0, "")
		openLog(t, f, "larger-1", nil, 3, from)
		if got := logged(t, f)["larger-1"]; !slices.Equal(got, want) {
			t.Errorf("a run that continues %s has %v", from, got)
		}
	}
}

func TestBestSoFarIsReplacedAndTidied(t *testing.T) {
	f := Folder{Dir: t.TempDir()}
	done, running := sample(0, 1), sample(0, 2)
	check(t, f.WriteBestSoFar(done.Row))
	check(t, f.WriteBestSoFar(running.Row))
	running.BestValue--
	check(t, f.WriteBestSoFar(running.Row))
	check(t, os.WriteFile(f.BestSoFarPath("cut-1"), []byte("PAR1"), 0o666))
	write(t, f, "a", []Result{done})
	_, err := f.Compact(func(warning string) { t.Error(warning) })
	check(t, err)
	var got []string
	check(t, f.BestSoFar(func(row *Row) error {
		got = append(got, describe(*row))
		return nil
	}))
	if !slices.Equal(got, []string{describe(running.Row)}) {
		t.Errorf("the records are %v", got)
	}
}

// designRuns has a run with no feasible design, a noisy one, one of a million coordinates and a plain one.
func designRuns() []Result {
	runs := samples(0, 4)[:4]
	runs[0].Constraints, runs[0].Violation, runs[0].BestValue = []float64{math.NaN(), -1}, math.Inf(1), math.NaN()
	runs[0].FailedPoints, runs[0].Clipped, runs[0].Note = 2, 3, "it\ncrashed"
	runs[1].Constraints, runs[1].Repeats, runs[1].StandardError = []float64{-2, 0}, 30, 0.5
	runs[2].BestX = make([]float64, 1_000_000)
	runs[2].BestX[999_999] = 7
	return runs
}

func TestDesignColumnsAreReadBack(t *testing.T) {
	f, runs := Folder{Dir: t.TempDir()}, designRuns()
	write(t, f, "a", runs)
	expectContent(t, f, runs)
	for i, want := range []int{secondFormat, secondFormat, firstFormat} {
		if got := formatOf([]Row{runs[i].Row}); got != want {
			t.Errorf("run %d needs format %d, want %d", i, got, want)
		}
	}
}

func TestOtherReadersSeeDesigns(t *testing.T) {
	python := need.Python(t, "pyarrow", "duckdb")
	f := Folder{Dir: t.TempDir()}
	write(t, f, "a", designRuns())
	write(t, f, "b", designRuns()[:1])
	log := openLog(t, f, "b-1", wing, 0, "")
	check(t, log.Add(Evaluation{Number: 1, Seed: 9, Value: 1, X: []float64{2, 3, 1}, Constraints: []float64{0}}))
	check(t, log.Add(Evaluation{Number: 2, Step: 1, Value: 2, X: []float64{1.5, 3, 0}, Constraints: []float64{1}}))
	check(t, log.Add(Evaluation{Number: 3, Step: 1, Value: math.Inf(1), X: []float64{1.5, 3, 2}}))
	check(t, log.Flush())
	logAll(t, openLog(t, f, "a-1", nil, 0, ""), 50_000, []int64{21})
	script := fmt.Sprintf(`
import duckdb, json, math, pyarrow.parquet as pq
runs, evaluations = %q, %q
for rows in (pq.read_table(evaluations).to_pylist(),
             duckdb.sql(f"from '{evaluations}/*.parquet'").to_arrow_table().to_pylist()):
    assert [(r["evaluation"], r["value"], r["feasible"]) for r in rows] == [
        (21, 21, True), (1, 1, True), (2, 2, False), (3, None, False)]
    assert rows[0]["variables"] is None and rows[1]["x"] == [2, 3, 1] and rows[1]["seed"] == 9
    assert repr(json.loads(rows[1]["variables"])) == repr({"value": 2.0, "ribs": 3, 'al"loy': True})
assert duckdb.sql(f"select sum((variables->>'ribs')::int) from '{evaluations}/*.parquet'").fetchall() == [(9,)]
columns = "violation, repeats, standard_error, failed_points, clipped_points, diagnostics"
assert duckdb.sql(f"select {columns} from '{runs}/a.parquet'").fetchall() == [
    (math.inf, None, None, 2, 3, "it\ncrashed"), (0, 30, 0.5, None, None, None), (None,) * 6, (None,) * 6]
assert duckdb.sql(f"select count(*) from '{runs}/*.parquet' where violation > 1e308").fetchall() == [(2,)]
assert pq.read_table(runs, filters=[("violation", ">", 1e308)]).num_rows == 2
assert pq.read_table(runs)["best_x"][2].values[999999].as_py() == 7
`, f.RunsDir(), filepath.Join(f.Dir, evaluationsDir))
	if out, err := exec.Command(python, "-c", script).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
