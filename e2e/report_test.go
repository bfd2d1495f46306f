package e2e

import (
	"encoding/csv"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/need"
)

const smallStudy = `seeds = 6
max_steps = 40
tolerance = 1e-3
algorithm = [{name = "msn"}, {name = "pso"}, {name = "random"}]
problem = [{name = "rastrigin", shift = true}, {name = "easom"}, {name = "bbob-f1", dim = 3}]
`

// reported returns the columns of the CSV report by name.
func (p *project) reported(args ...string) map[string][]string {
	p.Helper()
	text, _ := p.call(0, p.binary, append([]string{"report", "--format", "csv"}, args...)...)
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		p.Fatal(err)
	}
	columns := map[string][]string{}
	for _, row := range rows[1:] {
		for i, name := range rows[0] {
			columns[name] = append(columns[name], row[i])
		}
	}
	return columns
}

func (p *project) wantSameColumns(got, want map[string][]string, names ...string) {
	p.Helper()
	for _, name := range names {
		if !slices.Equal(got[name], want[name]) || len(got[name]) == 0 {
			p.Errorf("%s is %q, want %q", name, got[name], want[name])
		}
	}
}

func TestTracesGiveWhatALooserOrShorterSweepGives(t *testing.T) {
	p := newProject(t, map[string]string{"s.toml": smallStudy})
	p.call(0, p.binary, "run", "s.toml")
	p.call(0, p.binary, "run", "s.toml", "--tolerance", "0.5", "--out", "loose")
	p.call(0, p.binary, "run", "s.toml", "--max-steps", "15", "--out", "short")
	same := []string{"solved", "ert", "ert_ci_low", "speedup", "median", "best_value_median", "error_q3"}
	p.wantSameColumns(p.reported("out/s", "--tolerance", "0.5"), p.reported("loose"),
		append(same, "p_holm", "mean_evaluations")...)
	p.wantSameColumns(p.reported("out/s", "--budget", "15"), p.reported("short"), same...)
	p.call(2, p.binary, "report", "loose", "--tolerance", "0.1")

	labels := p.reported("out/s", "loose", "short", "out/s")["problem_label"]
	if len(labels) != 27 || !slices.Contains(labels, "easom tolerance=0.5") {
		t.Errorf("three sweeps together have the problems %q", labels)
	}
}

func TestASweepWithoutATargetGivesWhatOneWithATargetGives(t *testing.T) {
	p := newProject(t, map[string]string{"s.toml": smallStudy})
	p.call(0, p.binary, "run", "s.toml", "--tolerance", "-inf")
	p.call(0, p.binary, "run", "s.toml", "--tolerance", "0.5", "--out", "loose")
	p.wantSameColumns(p.reported("out/s", "--tolerance", "0.5"), p.reported("loose"), "solved", "ert",
		"median", "p_holm")
	p.call(0, p.binary, "picture", "out/s", "--problem", "easom", "--steps", "1", "-o", "search.svg")
}

func TestRunSumsUpALargeGrid(t *testing.T) {
	p := newProject(t, map[string]string{"s.toml": `seeds = 1
max_steps = 2
algorithm = [{name = "random", population = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]}]
problem = [{name = "ackley", dim = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}]`})
	tables, _ := p.call(0, p.binary, "run", "s.toml", "--out", "my runs")
	if !strings.Contains(tables, "Ranking across 10 problems") || !strings.Contains(tables, " report 'my runs'") ||
		strings.Count(tables, "\n") > 50 {
		t.Errorf("run prints %s", tables)
	}
}

func TestFilesRewrittenByDuckDBGiveTheSameReport(t *testing.T) {
	python := need.Python(t, "duckdb")
	p := newProject(t, map[string]string{"s.toml": smallStudy})
	p.call(0, p.binary, "run", "s.toml")
	p.call(0, python, "-c", `import duckdb, os
for kind in "runs", "traces":
    os.makedirs(f"copy/{kind}")
    for half in 0, 1:
        rows = f"from 'out/s/{kind}/*.parquet' where hash(evaluations, best_value) % 2 = {half} order by best_value"
        duckdb.sql(f"copy ({rows}) to 'copy/{kind}/{half}.parquet'")`)
	options := []string{"--tolerance", "0.5", "--reference", "pso", "--problems", "easom"}
	want := p.reported(append(options, "out/s")...)
	p.wantSameColumns(p.reported(append(options, "copy")...), want, slices.Collect(maps.Keys(want))...)

	p.call(0, python, "-c", `import shutil; shutil.copy("copy/runs/0.parquet", "copy/runs/twice.parquet")`)
	p.call(0, p.binary, "compact", "copy")
	p.wantSameColumns(p.reported(append(options, "copy")...), want, slices.Collect(maps.Keys(want))...)

	p.call(0, python, "-c", `import duckdb; duckdb.sql("copy (select 1 as x) to 'copy/runs/other.parquet'")`)
	tables, said := p.call(1, p.binary, "report", "copy")
	if !strings.Contains(tables, "easom") || !strings.Contains(said, "other.parquet is not an msnsweep result file") {
		t.Errorf("beside a foreign file the report says %s\n%s", said, tables)
	}
}

func TestPlotsPicturesAndExports(t *testing.T) {
	p := newProject(t, map[string]string{"s.toml": smallStudy})
	p.call(0, p.binary, "run", "s.toml")
	p.call(0, p.binary, "report", "out/s", "--problems", "easom", "--plots", "plots", "-o", "paper/tables.tex")
	p.call(0, p.binary, "export", "out/s", "--format", "coco", "-o", "coco")
	p.call(0, p.binary, "export", "out/s", "--format", "ioh", "-o", "ioh.csv")
	_, said := p.call(0, p.binary, "picture", "out/s", "--problem", "rastrigin", "--seed", "3", "-o", "search.svg")
	if said != "wrote search.svg\n" {
		t.Errorf("picture says %s", said)
	}
	for name, part := range map[string]string{
		"paper/tables.tex": `\toprule`, "plots/convergence-easom.png": "PNG", "plots/ecdf-easom.pdf": "%PDF",
		"plots/ecdf-easom.svg":     ">random<",
		"coco/pso/bbobexp_f1.info": "DIM = 3", "ioh.csv": ",easom,msn,2,5,", "search.svg": ">blend<",
	} {
		if content, err := os.ReadFile(filepath.Join(p.dir, name)); !strings.Contains(string(content), part) {
			t.Errorf("%s lacks %q (%v)", name, part, err)
		}
	}
	for _, wrong := range []string{
		"report", "report nowhere", "report out/s --format xls", "report out/s -o r.pdf",
		"report out/s --plots p --plot-formats gif", "report out/s --axes dim", "report out/s --plots p --axes lr",
		"picture out/s", "picture out/s --problem bbob-f1", "picture out/s --problem easom --seed 6",
		"picture out/s --problem easom --steps 0",
		"picture out/s --problem easom -o x.gif", "export out/s", "export out/s --format coco -o coco",
		"export out/s --format coco -o c --problems easom",
	} {
		if stdout, _ := p.call(2, p.binary, strings.Fields(wrong)...); stdout != "" {
			t.Errorf("%s prints %s", wrong, stdout)
		}
	}
}

func TestAPictureOfAProgramSaysWhenItsReplayDiffers(t *testing.T) {
	need.Python(t)
	p := newProject(t, map[string]string{
		"f.py": "import os, sys\nextra = os.path.exists('drift')\nfor line in sys.stdin:\n" +
			"    print(extra + sum(map(float, line.split())), flush=True)\n",
		"s.toml": `seeds = 1
max_steps = 3
algorithm = [{name = "pso"}]
problem = [{name = "plane", command = ["python3", "f.py"], bounds = [[0, 1], [2, 5]], maximize = true}]`,
	})
	p.call(0, p.binary, "run", "s.toml")
	_, first := p.call(0, p.binary, "picture", "out/s")
	p.write("drift", "")
	_, second := p.call(0, p.binary, "picture", "out/s")
	if strings.Contains(first, "replay") || !strings.Contains(second, "The replay ends at") {
		t.Errorf("picture says %q, and then %q", first, second)
	}
}

func TestAHeatMapOverChosenAxes(t *testing.T) {
	p := newProject(t, map[string]string{"s.toml": `
seeds = 2
max_steps = 5
algorithm = [{name = "de", population = ["5*dim", "10*dim"]}]
problem = [{name = "ackley", dim = [2, 3]}]`})
	p.call(0, p.binary, "run", "s.toml")
	p.call(0, p.binary, "report", "out/s", "--plots", "plots", "--plot-formats", "svg", "--axes", "population,dim")
	svg, err := os.ReadFile(filepath.Join(p.dir, "plots/tuning-map-de-population-dim-on-2-problems.svg"))
	if !strings.Contains(string(svg), ">10*dim<") {
		t.Errorf("the heat map is %s (%v)", svg, err)
	}
}
