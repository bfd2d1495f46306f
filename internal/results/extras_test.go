package results

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/internal/safefile"
)

// extrasScript runs a step of testdata/extras.py in a folder.
func extrasScript(t *testing.T, f Folder, step string) {
	t.Helper()
	script := must(t, func() (string, error) { return filepath.Abs("testdata/extras.py") })
	command := exec.Command(need.Python(t, "pyarrow", "duckdb"), script, step)
	command.Dir = f.Dir
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", step, err, output)
	}
}

func compact(t *testing.T, f Folder) (done Compaction, warnings string) {
	t.Helper()
	done, err := f.Compact(func(message string) { warnings += message + "\n" })
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(f.path(damagedDir, "")); err == nil {
		t.Fatalf("a file was set aside: %s", warnings)
	}
	return done, warnings
}

func TestCompactionKeepsWhatOthersHaveAdded(t *testing.T) {
	f := Folder{Dir: t.TempDir()}
	// The batches overlap, so some runs have their extra values only in a duplicate.
	for i, name := range []string{"a", "b", "c", "d"} {
		write(t, f, name, samples(400*int64(i), 400*int64(i)+450))
	}
	extrasScript(t, f, "add")
	expectContent(t, f, samples(0, 1650))
	for round := range 2 { // the second merges our own output
		if done, warnings := compact(t, f); done.After != 1 || warnings != "" {
			t.Fatalf("round %d: %+v %s", round, done, warnings)
		}
		expectContent(t, f, samples(0, 1650))
		extrasScript(t, f, "check")
		write(t, f, "again", samples(380, 420))
	}
}

// writeWithout stores a batch whose files lack some columns.
func writeWithout(t *testing.T, f Folder, name string, results []Result, absent ...string) {
	t.Helper()
	var rows []Row
	var steps []traceRow
	for _, r := range results {
		rows = append(rows, r.Row)
		for _, step := range r.Trace {
			steps = append(steps, newTraceRow(RunID(r.CellID, r.Seed), step))
		}
	}
	writeColumns(t, f.path(runsDir, name+parquetSuffix), runColumns, rows, "runs.", absent)
	writeColumns(t, f.path(tracesDir, name+parquetSuffix), traceColumns, steps, "traces.", absent)
}

func writeColumns[R any](t *testing.T, path string, all []column[R], records []R, prefix string, absent []string) {
	t.Helper()
	kept := slices.DeleteFunc(slices.Clone(all), func(c column[R]) bool {
		return slices.Contains(absent, prefix+c.name)
	})
	data := must(t, func() ([]byte, error) { return encode(kept, records, firstFormat, testNotes) })
	if err := safefile.Write(path, data); err != nil {
		t.Fatal(err)
	}
}

// nullsOn counts the nulls in a column of the folder's only runs file.
func nullsOn(t *testing.T, f Folder, name string) (nulls int) {
	t.Helper()
	paths := must(t, func() ([]string, error) { return f.paths(runsDir, parquetSuffix) })
	err := withTable(paths[0], func(t *table) error {
		chunks, err := t.read(name, t.rows)
		for _, chunk := range chunks {
			nulls += chunk.NullN()
		}
		return err
	})
	if err != nil || len(paths) != 1 {
		t.Fatalf("%d files: %v", len(paths), err)
	}
	return nulls
}

func TestAnyOptionalColumnsMayBeAbsentAndStayNull(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	settings := []string{"max_steps", "max_evaluations", "tolerance"} // the samples' ids cannot vouch for these
	for range 10 {
		var absent []string
		for _, c := range runColumns[1:] {
			if c.need == optional && !slices.Contains(settings, c.name) && r.IntN(2) == 0 {
				absent = append(absent, "runs."+c.name)
			}
		}
		f := Folder{Dir: t.TempDir()}
		writeWithout(t, f, "a", samples(0, 3), append(absent, "runs.run_id")...)
		writeWithout(t, f, "b", samples(2, 5), absent...)
		if done, warnings := compact(t, f); done.Duplicates != 3 || warnings != "" {
			t.Fatalf("without %s: %+v %s", absent, done, warnings)
		}
		for _, name := range absent {
			if nulls := nullsOn(t, f, strings.TrimPrefix(name, "runs.")); nulls != 15 {
				t.Errorf("%s has %d nulls in 15 rows", name, nulls)
			}
		}
		summary, err := f.ScanRuns(Everything, func(row *Row) error {
			var cell int
			if _, err := fmt.Sscanf(row.CellID, "%x", &cell); err != nil {
				return err
			}
			if want := sample(cell, row.Seed); row.Steps != want.Steps || row.BestValue != want.BestValue {
				t.Errorf("without %s a row is %+v", absent, row)
			}
			return nil
		})
		if err != nil || summary.Files != 1 {
			t.Errorf("without %s: %v %v", absent, summary.Damaged, err)
		}
	}
}

func TestAFileWithoutAnEssentialColumnIsNamedAndLeftAlone(t *testing.T) {
	for _, absent := range []string{
		"runs.solved", "runs.steps", "runs.evaluations", "runs.maximize", "runs.best_value",
		"runs.problem", "runs.max_steps",
		"traces.evaluations", "traces.best_value",
	} {
		f := Folder{Dir: t.TempDir()}
		write(t, f, "a", samples(0, 2))
		writeWithout(t, f, "b", samples(2, 4), absent)
		write(t, f, "c", samples(4, 6))
		dir, name, _ := strings.Cut(absent, ".")
		want := f.path(dir, "b.parquet") + " lacks the column " + name

		done := must(t, func() (*RunSet, error) { return f.QuarantineDamaged(func(cause string) { t.Error(cause) }) })
		compaction, warnings := compact(t, f)
		if !done.Has(sample(0, 3).CellID, 3) || compaction.After != 2 || !strings.Contains(warnings, want) {
			t.Errorf("without %s: %+v %s", absent, compaction, warnings)
		}
		runs, _ := f.ScanRuns(Outcomes, func(*Row) error { return nil })
		traces, _ := f.ScanTraces(func(string, int64, []Improvement) error { return nil })
		if named := fmt.Sprint(runs.Damaged, traces.Damaged); !strings.Contains(named, want) {
			t.Errorf("without %s the scans say %s", absent, named)
		}
	}
}
