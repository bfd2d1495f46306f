package results

import (
	"bytes"
	"math"
	"os"
	"strings"
	"testing"
)

func TestAnAbsentColumnIsNullOnlyIfThatIsCertain(t *testing.T) {
	for _, c := range []struct {
		absent    string
		budget    Budget
		tolerance float64
		usable    bool
	}{
		{"max_steps", Budget{Evaluations: 90}, 0.06, true},
		{"max_steps", Budget{Steps: 3, Evaluations: 90}, 0.06, false},
		{"max_evaluations", Budget{Steps: 3}, math.Inf(-1), true},
		{"max_evaluations", Budget{Steps: 3, Evaluations: 90}, 0.06, false},
		{"tolerance", Budget{Steps: 3}, math.NaN(), true},
		{"tolerance", Budget{Steps: 3}, 0.06, false},
		{"images", Budget{Steps: 3}, 0.06, true},
		{"images", Budget{Steps: 3}, math.NaN(), false},
	} {
		result := sample(0, 0)
		result.MaxSteps, result.MaxEvaluations, result.Tolerance = c.budget.Steps, c.budget.Evaluations, c.tolerance
		result.CellID = result.IDUnder(c.budget)
		f := Folder{Dir: t.TempDir()}
		writeWithout(t, f, "a", []Result{result}, "runs."+c.absent)
		summary, err := f.ScanRuns(Outcomes, func(*Row) error { return nil })
		if err != nil || (summary.Files == 1) != c.usable {
			t.Errorf("%+v: %v %v", c, summary.Damaged, err)
		}
	}
}

// disguise makes a file pass for another program's.
func disguise(t *testing.T, path string) {
	t.Helper()
	data := must(t, func() ([]byte, error) { return os.ReadFile(path) })
	data = bytes.ReplaceAll(data, []byte(createdBy), bytes.ToUpper([]byte(createdBy)))
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestCompactionNeverCutsATraceThatIsInPieces(t *testing.T) {
	for _, absent := range []string{"", "runs.steps"} {
		f := Folder{Dir: t.TempDir()}
		first, second := sample(0, 0), sample(0, 1)
		first.Trace = []Improvement{{1, 50, 3, nil}, {2, 100, 2, nil}}
		start, end := first, first
		start.Trace, end.Trace = first.Trace[:1], first.Trace[1:]
		write(t, f, "a", []Result{start})
		write(t, f, "b", []Result{end, second})
		writeColumns(t, f.path(runsDir, "b.parquet"), runColumns, []Row{second.Row}, "runs.", []string{absent})
		write(t, f, "c", []Result{sample(0, 2)})
		disguise(t, f.path(tracesDir, "a.parquet"))
		disguise(t, f.path(tracesDir, "b.parquet"))

		done, warnings := compact(t, f)
		if merged := done.After == 1; merged != (absent == "") || merged == strings.Contains(warnings, "share traces") {
			t.Errorf("without %q: %+v %s", absent, done, warnings)
		}
		if absent != "" {
			writeColumns(t, f.path(runsDir, "b.parquet"), runColumns, []Row{second.Row}, "runs.", nil)
		}
		expectContent(t, f, []Result{first, second, sample(0, 2)})
	}
}
