package results

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/internal/safefile"
)

var testNotes = Notes{Name: "test", Algorithms: []string{"pso"}, Started: 1}

func sample(cell int, seed int64) Result {
	r := rand.New(rand.NewPCG(uint64(cell), uint64(seed)))
	result := Result{Row: Row{
		Cell: &Cell{
			CellID: fmt.Sprintf("%016x", cell), Revision: "1.1", Algorithm: "pso", Problem: "ackley",
			AlgorithmLabel: fmt.Sprintf("=pso \"%d\" é", cell), ProblemLabel: "ackley", AlgorithmParams: "{}",
			ProblemParams: `{"dim":2}`,
			Dim:           2, Population: 50, MaxSteps: 5000, MaxEvaluations: int64(cell), Tolerance: 0.06,
			Maximize: cell == 1, Precision: "fp64",
		},
		Seed: seed, Optimum: math.NaN(), Target: 0.06, Solved: r.IntN(2) == 0, Steps: r.Int64N(5000),
		Evaluations: r.Int64(),
		Images:      r.Int64N(2), BestValue: r.NormFloat64(), ValidationAccuracy: math.NaN(), Seconds: r.Float64(),
		Device: "cpu", Host: "node", Version: "1",
	}}
	if cell != 2 {
		result.BestX = []float64{r.Float64(), -r.Float64()}
	}
	for step := range 1 + r.Int64N(4) {
		result.Trace = append(result.Trace, Improvement{step + 1, 50 * (step + 1), r.Float64(), nil})
	}
	return result
}

func samples(from, to int64) (all []Result) {
	for cell := range 3 {
		for seed := from; seed < to; seed++ {
			all = append(all, sample(cell, seed))
		}
	}
	return all
}

func describe(row Row) string {
	cell := *row.Cell
	row.Cell = nil
	return fmt.Sprintf("%+v %+v", cell, row)
}

func must[T any](t *testing.T, call func() (T, error)) T {
	t.Helper()
	value, err := call()
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func write(t *testing.T, f Folder, name string, results []Result) {
	t.Helper()
	if err := f.Write(name, testNotes, results); err != nil {
		t.Fatal(err)
	}
}

func expectContent(t *testing.T, f Folder, results []Result) {
	t.Helper()
	want, got := map[string]string{}, map[string]string{}
	for _, r := range results {
		want[RunID(r.CellID, r.Seed)] = describe(r.Row) + fmt.Sprint(r.Trace)
	}
	runs, err := f.ScanRuns(Everything, func(row *Row) error {
		got[RunID(row.CellID, row.Seed)] += describe(*row)
		return nil
	})
	traces, traceErr := f.ScanTraces(func(cell string, seed int64, trace []Improvement) error {
		got[RunID(cell, seed)] += fmt.Sprint(trace)
		return nil
	})
	if err := errors.Join(slices.Concat(runs.Damaged, traces.Damaged, []error{err, traceErr})...); err != nil {
		t.Fatal(err)
	}
	if !maps.Equal(got, want) {
		for id := range want {
			if got[id] != want[id] {
				t.Fatalf("run %s:\n got %s\nwant %s", id, got[id], want[id])
			}
		}
		t.Fatalf("read %d runs, want %d", len(got), len(want))
	}
}

func rowsOnDisk(t *testing.T, f Folder) (files, rows int) {
	t.Helper()
	summary := must(t, func() (ScanSummary, error) {
		return scan(f, runsDir, func(t *table) ([]Row, error) { return decodeRows(t, Identities) },
			func(*Row) error { rows++; return nil })
	})
	return summary.Files, rows
}

func TestRowsComeBackOnceEach(t *testing.T) {
	f := Folder{Dir: t.TempDir()}
	write(t, f, "a", samples(0, 70))
	write(t, f, "b", samples(60, 130))
	write(t, f, "empty", nil)
	expectContent(t, f, samples(0, 130))
}

func TestIndependentReadersAgreeAndTheirRewritesAreRead(t *testing.T) {
	python := need.Python(t, "pyarrow", "duckdb")
	f := Folder{Dir: t.TempDir()}
	all := samples(0, 400)
	write(t, f, "a", all)
	const script = `
import duckdb, os, pyarrow.parquet as pq
runs = pq.read_table("runs/a.parquet")
assert runs.to_pylist()[0]["best_x"] == list(duckdb.sql("select best_x from 'runs/*.parquet'").fetchone()[0])
figures = "count(distinct run_id), sum(steps), count(best_x), count(optimum)"
print(*duckdb.sql(f"select {figures} from 'runs/*.parquet' where seed >= 0").fetchone())
for kind in ("runs", "traces"):
    for tool in ("arrow", "plain", "duck"):
        os.makedirs(f"{tool}/{kind}")
    table = pq.read_table(f"{kind}/a.parquet")
    pq.write_table(table, f"arrow/{kind}/a.parquet", row_group_size=333, compression="zstd",
        dictionary_pagesize_limit=500, write_batch_size=50)
    pq.write_table(table, f"plain/{kind}/a.parquet", use_dictionary=False, data_page_version="2.0")
    duckdb.sql(f"copy (select * from '{kind}/*.parquet' order by best_value) to 'duck/{kind}/all.parquet'")
`
	command := exec.Command(python, "-c", script)
	command.Dir = f.Dir
	output, err := command.CombinedOutput()
	steps := int64(0)
	for _, r := range all {
		steps += r.Steps
	}
	if want := fmt.Sprintf("1200 %d 800 0\n", steps); err != nil || string(output) != want {
		t.Fatalf("got %s (%v), want %s", output, err, want)
	}
	for _, tool := range []string{"arrow", "plain", "duck"} {
		t.Run(tool, func(t *testing.T) { expectContent(t, Folder{Dir: filepath.Join(f.Dir, tool)}, all) })
	}
}

func TestNoDamageChangesANumber(t *testing.T) {
	f := Folder{Dir: t.TempDir()}
	write(t, f, "a", samples(0, 5))
	path := f.path(runsDir, "a.parquet")
	sound := must(t, func() ([]byte, error) { return os.ReadFile(path) })
	r := rand.New(rand.NewPCG(1, 2))
	for trial := range 300 {
		broken := slices.Clone(sound)
		if at := r.IntN(len(broken)); trial%3 == 0 {
			broken = broken[:at]
		} else {
			broken[at] ^= 1 << r.IntN(8)
		}
		if err := os.WriteFile(path, broken, 0o666); err != nil {
			t.Fatal(err)
		}
		visited := 0
		summary, err := f.ScanRuns(Everything, func(*Row) error { visited++; return nil })
		if len(summary.Damaged) == 0 {
			expectContent(t, f, samples(0, 5)) // only the writer's name was hit
		} else if err != nil || visited > 0 || !strings.Contains(summary.Damaged[0].Error(), path) {
			t.Fatalf("trial %d: visited %d rows, %v, %v", trial, visited, summary.Damaged, err)
		}
	}
}

func TestQuarantineSetsBothFilesOfADamagedBatchAside(t *testing.T) {
	for _, kind := range []string{runsDir, tracesDir} {
		f := Folder{Dir: t.TempDir()}
		write(t, f, "a", samples(0, 5))
		write(t, f, "b", samples(5, 9))
		if err := os.Truncate(f.path(kind, "a.parquet"), 100); err != nil {
			t.Fatal(err)
		}
		warned := ""
		done := must(t, func() (*RunSet, error) {
			return f.QuarantineDamaged(func(message string) { warned += message })
		})
		cell := sample(0, 0).CellID
		kept, _ := os.ReadDir(f.path("damaged", ""))
		if done.Has(cell, 4) || !done.Has(cell, 5) || len(kept) != 2 ||
			!strings.Contains(warned, f.path(kind, "a.parquet")) {
			t.Errorf("damaged %s: kept %d files, warned %q", kind, len(kept), warned)
		}
		expectContent(t, f, samples(5, 9))
	}
}

func TestNewerAndForeignFilesAreNamed(t *testing.T) {
	f := Folder{Dir: t.TempDir()}
	write(t, f, "a", samples(0, 1))
	if err := os.Rename(f.path(tracesDir, "a.parquet"), f.path(runsDir, "other.parquet")); err != nil {
		t.Fatal(err)
	}
	_, summary, _ := f.Done()
	damaged := summary.Damaged
	if len(damaged) != 1 || !strings.Contains(damaged[0].Error(), "other.parquet is not an msnsweep result file") {
		t.Errorf("foreign file: %v", damaged)
	}

	path := f.path(runsDir, "a.parquet")
	data := must(t, func() ([]byte, error) { return os.ReadFile(path) })
	data[bytes.Index(data, []byte(formatKey))+len(formatKey)+2] = '7'
	sum, place := checksum(data)
	copy(place, sum)
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	_, err := f.QuarantineDamaged(func(string) {})
	if newer, ok := errors.AsType[*safefile.NewerError](err); !ok || newer.Format != 7 || newer.Path != path {
		t.Errorf("newer file: %v", err)
	}
}

func TestFrequentFlushesLeaveOneFile(t *testing.T) {
	f := Folder{Dir: t.TempDir()}
	w := f.NewWriter(testNotes)
	for _, result := range samples(0, 4) {
		w.Add(result)
		if err := w.Flush(); err != nil {
			t.Fatal(err)
		}
	}
	if files, rows := rowsOnDisk(t, f); files != 1 || rows != 12 {
		t.Errorf("%d files with %d rows", files, rows)
	}
	expectContent(t, f, samples(0, 4))
}

func TestRacingCompactionsKeepEachRunOnce(t *testing.T) {
	for range 5 {
		f := Folder{Dir: t.TempDir()}
		for i := range int64(6) {
			write(t, f, fmt.Sprint(i), samples(3*i, 3*i+5))
		}
		if err := os.Remove(f.path(runsDir, "2.parquet")); err != nil { // a writer killed between its two files
			t.Fatal(err)
		}
		var racers sync.WaitGroup
		for i := range 4 {
			racers.Go(func() {
				if i == 0 {
					write(t, f, "late", samples(6, 11))
				}
				if _, err := f.Compact(func(message string) { t.Error(message) }); err != nil {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		expectContent(t, f, samples(0, 20))
		if _, rows := rowsOnDisk(t, f); rows != 60 {
			t.Fatalf("%d rows on disk, want 60", rows)
		}
	}
}

func TestFailuresAreGroupedAndBounded(t *testing.T) {
	f := Folder{Dir: t.TempDir()}
	log := f.NewFailureLog()
	for seed := range int64(100) {
		log.Add(Failure{CellID: "a", Seeds: []int64{seed}, Cause: "same"})
		log.Add(Failure{CellID: "b", Seeds: []int64{seed}, Cause: fmt.Sprint("cause ", seed)})
	}
	if err := log.Flush(); err != nil {
		t.Fatal(err)
	}
	failures, seeds := must(t, f.Failures), 0
	for _, failure := range failures {
		seeds += len(failure.Seeds)
	}
	if len(failures) != maxCauses+2 || seeds != 200 {
		t.Errorf("%d records with %d seeds", len(failures), seeds)
	}
}

func TestOnlyFilesWithANullStepCapHaveTheSecondFormat(t *testing.T) {
	f := Folder{Dir: t.TempDir()}
	expectFormats := func(dir, want string) {
		t.Helper()
		got := ""
		for _, path := range must(t, func() ([]string, error) { return f.paths(dir, parquetSuffix) }) {
			err := withTable(path, func(t *table) error {
				got += *t.footer.FindValue(formatKey)
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		if got != want {
			t.Errorf("the formats in %s are %s, want %s", dir, got, want)
		}
	}
	write(t, f, "a", samples(0, 1))
	write(t, f, "b", samples(1, 2))
	compact(t, f)
	uncapped := sample(5, 0)
	uncapped.MaxSteps = 0
	write(t, f, "z", []Result{uncapped})
	expectFormats(runsDir, "12")
	expectFormats(tracesDir, "11")
	compact(t, f)
	expectFormats(runsDir, "2")
	expectFormats(tracesDir, "1")
}
