package e2e

import (
	"encoding/csv"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/internal/results"
)

const shortStudy = `seeds = 2
max_evaluations = "100*dim"
tolerance = 0.1
algorithm = [{name = "de", population = [50, "10*dim"]}, {name = "cmaes", label = "cma, auto", population = "auto"}]
problem = [{name = "bbob", functions = "1,8", dim = [2, 5]}]`

// column returns the values under a heading of a command's CSV.
func (u *user) column(line, heading string) (values []string) {
	rows, err := csv.NewReader(strings.NewReader(u.expect(0, line))).ReadAll()
	u.check(err)
	for _, row := range rows[1:] {
		values = append(values, row[slices.Index(rows[0], heading)])
	}
	return values
}

func TestAnAlgorithmWithARuleIsOneAlgorithm(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.write("s.toml", shortStudy)
	u.expect(0, "msnsweep run s.toml --out out")
	u.expect(0, "msnsweep run out --max-evaluations '200*dim'", "needed no more than this budget")
	want := slices.Repeat([]string{"de population=50", "de population=10*dim", "cma, auto"}, 4)
	if got := u.column("msnsweep report out --format csv", "algorithm_label"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	u.expect(0, "msnsweep export out --format coco -o coco")
	if files, _ := filepath.Glob(u.path("coco/*/data_f8/*DIM5.dat")); len(files) != 3 {
		t.Errorf("the export has %q", files)
	}
}

func TestASweepRunInPartsReportsAsTheWhole(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.write("s.toml", shortStudy)
	u.expect(0, "msnsweep run s.toml --out whole")
	want := u.expect(0, "msnsweep report whole --format csv")
	// In five dimensions the two populations of de are one cell.
	for _, part := range []string{"--dims 5", "--dims 2 --algorithms de", "--algorithms cmaes"} {
		u.expect(0, "msnsweep run s.toml --out parts "+part)
	}
	for _, heading := range []string{"algorithm_label", "problem_label", "reference", "ecdf_area", "p_holm"} {
		got := u.column("msnsweep report parts --format csv", heading)
		if !slices.Equal(got, u.column("msnsweep report whole --format csv", heading)) {
			t.Errorf("%s is %q, and the whole sweep gives\n%s", heading, got, want)
		}
	}

	for _, dim := range []string{"5", "2"} {
		u.expect(0, "msnsweep run s.toml --out one --algorithms 'de population=10*dim' --dims "+dim)
	}
	got := u.column("msnsweep report one --format csv", "algorithm_label")
	if !slices.Equal(got, slices.Repeat([]string{"de population=10*dim"}, 4)) {
		t.Errorf("one algorithm was run, and the report has %q", got)
	}
}

func TestAReportClaimsNoBudgetThatTheRunsLacked(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.write("s.toml", `seeds = 2
cost = "evaluations"
algorithm = [{name = "de", max_evaluations = [100, 200]}]
problem = [{name = "bbob", functions = "8,10"}]`)
	u.expect(0, "msnsweep run s.toml --out out")
	const report = "msnsweep report out --format csv --budget "
	got, want := u.column(report+"5000", "ecdf_area"), u.column(report+"200", "ecdf_area")
	if !slices.Equal(got, want) {
		t.Errorf("the areas beyond the runs' budgets are %q, want %q", got, want)
	}
	u.expect(0, "msnsweep report out --format markdown --budget 5000",
		"Mean error within 100 to 200 evaluations", "budgets differ", "own budget")
}

func TestAllCommandsSelectAlike(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.write("s.toml", shortStudy)
	u.expect(0, "msnsweep run s.toml --out all")
	const algorithms = " --algorithms 'cma, auto,de population=10*dim' "
	for i, flags := range []string{"--problems 'bbob-f8 dim=2'", "--dims 2 --groups moderate"} {
		flags = algorithms + flags
		part := []string{"first", "second"}[i]
		u.expect(0, "msnsweep run s.toml --out "+part+flags, "2 algorithms x 1 problem")
		ran := u.column("msnsweep report --format csv "+part, "cell_id")
		shown := u.column("msnsweep report all --format csv"+flags, "cell_id")
		slices.Sort(ran)
		slices.Sort(shown)
		exported := slices.Compact(u.column("msnsweep export all --format ioh"+flags, "algorithm"))
		best := u.column("msnsweep best all --format csv"+flags, "problem_label")
		if !slices.Equal(ran, shown) || len(exported) != 2 || !slices.Equal(best, []string{"bbob-f8"}) {
			t.Errorf("%s: ran %q, reported %q, exported %q, and the best is of %q", flags, ran, shown, exported, best)
		}
	}
	u.expect(2, "msnsweep run s.toml --dims 3", "no problem here has dimension 3")
	u.expect(2, "msnsweep report all --dims 3", "no problem here has dimension 3")
}

func TestADesignsTraceIsTheFeasibleRecordsOfItsEvaluations(t *testing.T) {
	t.Parallel()
	need.Python(t)
	u := newUser(t, nil)
	u.write("m.py", "def cost(x):\n    return x['a'] ** 2 + x['b'] ** 2, [0.5 - x['a']]\n")
	u.write("s.toml", `seeds = 1
population = 12
max_steps = 30
log_evaluations = true
algorithm = [{name = "msn"}, {name = "de"}]
[[problem]]
name = "m"
function = "m.py:cost"
constraints = 1
target = 0.3
variables = [{name = "a", range = [-3, 3], start = 2.9}, {name = "b", range = [-3, 3], start = 2}]`)
	u.expect(0, "msnsweep run s.toml --device cpu --out out")
	folder := results.Folder{Dir: u.path("out")}
	records := map[string][]results.Improvement{}
	_, err := folder.ScanEvaluations(func(cellID string, _ int64, e *results.Evaluation) {
		so := records[cellID]
		if e.Constraints[0] <= 0 && (so == nil || e.Value < so[len(so)-1].BestValue) {
			records[cellID] = append(so, results.Improvement{Step: e.Step, Evaluations: e.Number, BestValue: e.Value})
		}
	})
	u.check(err)
	solved := 0
	u.check(folder.ScanResults(func(string, int64) bool { return true }, func(r results.Result) error {
		want := records[r.CellID]
		if !slices.Equal(r.Trace, want) || want[0].Evaluations != 1 {
			t.Errorf("%s has the trace %v, want %v", r.Algorithm, r.Trace, want)
		}
		if hit := slices.IndexFunc(want, func(at results.Improvement) bool { return at.BestValue <= 0.3 }); hit >= 0 {
			solved++
			if r.ExactEvaluations != want[hit].Evaluations {
				t.Errorf("%s counts %d, and hit at %v", r.Algorithm, r.ExactEvaluations, want[hit])
			}
		}
		return nil
	}))
	if solved == 0 {
		t.Error("no run was solved")
	}
}
