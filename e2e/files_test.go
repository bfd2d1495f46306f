package e2e

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/internal/results"
	"msnsweep/internal/rig"
)

// sweepOn is a small sweep on an objective with these keys.
func sweepOn(keys string) string {
	return "seeds = 1\npopulation = 4\nmax_steps = 2\n[[algorithm]]\nname = \"de\"\n" +
		"[[problem]]\nname = \"mine\"\nbounds = [[0, 1]]\n" + keys + "\n"
}

// newStudy is newProject for files in other folders too.
func newStudy(t *testing.T, files map[string]string) *project {
	p := newProject(t, nil)
	for name, text := range files {
		p.call(0, "mkdir", "-p", filepath.Dir(name))
		p.write(name, text)
	}
	return p
}

// wantRun runs s.toml, and checks what it says.
func (p *project) wantRun(seeds int, want ...string) {
	p.Helper()
	_, stderr := p.call(0, p.binary, "run", "s.toml", "--seeds", strconv.Itoa(seeds), "--jobs", "4")
	for _, text := range want {
		if !strings.Contains(stderr, text) {
			p.Fatalf("%q is not in:\n%s", text, stderr)
		}
	}
}

// wantOffsets checks the whole part of each cell's best values, which must be one within a cell.
func (p *project) wantOffsets(want ...int) {
	p.Helper()
	offsets := map[string]int{}
	folder := results.Folder{Dir: filepath.Join(p.dir, "out", "s")}
	_, err := folder.ScanRuns(results.Outcomes, func(row *results.Row) error {
		if other, seen := offsets[row.CellID]; seen && other != int(row.BestValue) {
			return fmt.Errorf("one cell has values from %d and from %d", other, int(row.BestValue))
		}
		offsets[row.CellID] = int(row.BestValue)
		return nil
	})
	var got []int
	for _, offset := range offsets {
		got = append(got, offset)
	}
	if slices.Sort(got); err != nil || !slices.Equal(got, want) {
		p.Fatalf("the cells have the offsets %v, want %v: %v", got, want, err)
	}
}

const (
	importing = "import sys, model\nfor line in sys.stdin:\n    print(model.OFFSET + float(line) / 2, flush=True)\n"
	// adding is an objective in the shell's language whose offset is in the variable of that name.
	adding = `while read x; do awk "BEGIN { print $OFFSET + $x / 2 }"; done`
)

func TestAnEditMakesNewRunsWhereverTheCodeIs(t *testing.T) {
	need.Python(t)
	for name, c := range map[string]struct{ keys, edited string }{
		"import":           {`command = ["python3", "f.py"]`, "model.py"},
		"module":           {`command = ["python3", "-m", "f", "--log", "calls.log"]`, "model.py"},
		"shell":            {`command = ["sh", "-c", "python3 f.py"]`, "model.py"},
		"function":         {`function = "cost.py:cost"`, "model.py"},
		"in place":         {`command = ["python3", "f.py"]` + "\nworkdir = '.'", "model.py"},
		"elsewhere":        {`function = "cost.py:cost"` + "\nworkdir = 'scratch'", "model.py"},
		"configuration":    {`command = ["sh", "f.sh", "conf/offset"]`, "conf/offset"},
		"above":            {`command = ["sh", "f.sh", "../lib/offset"]`, "../lib/offset"},
		"on Python's path": {`command = ["python3", "far.py"]`, "../library/far_model.py"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newStudy(t, map[string]string{
				"s.toml": sweepOn(c.keys), "f.py": importing, "f.sh": `. "./$1"; ` + adding, c.edited: "OFFSET=1",
				"cost.py": "import model\ndef cost(x): return model.OFFSET + x[0] / 2\n",
				"far.py":  strings.ReplaceAll(importing, "model", "far_model"), "calls.log": "", "plot.py": "",
			})
			p.env = append(p.env, "PYTHONPATH="+filepath.Join(p.dir, "..", "library"))
			p.wantRun(1)
			p.write("calls.log", "a trial")
			p.write("plot.py", "import model")
			p.wantRun(1, "1 done, 0 to do")
			p.write(c.edited, "OFFSET=100")
			p.wantRun(2, filepath.Base(c.edited)+" has changed", "0 done, 2 to do")
			p.wantOffsets(1, 100)
			p.write(c.edited, "OFFSET=1")
			p.wantRun(1, "1 done, 0 to do")
		})
	}
}

func TestAnOptimizersFilesCountToo(t *testing.T) {
	p := newStudy(t, map[string]string{
		"s.toml": "seeds = 1\npopulation = 1\nmax_steps = 2\n[[problem]]\nname = 'rastrigin'\n" +
			"[[algorithm]]\nname = 'mine'\ncommand = ['sh', 'o.sh']\n",
		"o.sh": "while read line; do cat point; done", "point": "1 1\n",
	})
	p.wantRun(1)
	p.write("point", "2 2\n")
	p.wantRun(1, "point has changed", "0 done, 1 to do")
	p.wantOffsets(2, 8)
}

func TestAFileAddedToAListedFolderMakesNewRuns(t *testing.T) {
	p := newStudy(t, map[string]string{
		"s.toml":      sweepOn(`command = ["sh", "f.sh"]` + "\nignore_files = ['*.key']"),
		"f.sh":        ". ./licence.key; OFFSET=$(cat cases/*.csv | wc -l); " + adding,
		"cases/a.csv": "\n", "licence.key": "",
	})
	p.wantRun(1)
	p.write("cases/notes.txt", "")
	p.write("licence.key", "RENEWED=1")
	p.wantRun(1, "0 to do")
	p.write("cases/b.csv", "\n")
	p.wantRun(1, "cases/*.csv has changed")
	p.wantOffsets(1, 2)
}

func TestAChangeThatNoFileShowsIsFoundByScoringAgain(t *testing.T) {
	p := newStudy(t, map[string]string{"s.toml": sweepOn(`command = ["sh", "f.sh"]`), "f.sh": adding})
	for _, step := range []struct {
		offset, seeds int
		want          string
	}{{1, 1, "0 done"}, {1, 2, "1 done"}, {100, 3, "0 done, 3 to do"}, {100, 4, "3 done"}, {1, 5, "2 done"}} {
		p.env = append(p.env, fmt.Sprint("OFFSET=", step.offset))
		p.wantRun(step.seeds, step.want)
	}
	p.wantOffsets(1, 100)
}

func TestRunsWithoutARecordAreNotPooledAndAreFoundAgain(t *testing.T) {
	p := newStudy(t, map[string]string{
		"s.toml": sweepOn(`command = ["sh", "f.sh"]`), "f.sh": ". ./offset; " + adding, "offset": "OFFSET=1",
	})
	p.wantRun(1)
	p.call(0, "rm", "-r", "out/s/code-versions") // as in a folder of release 0.1.0
	p.write("offset", "OFFSET=100")
	p.wantRun(2, "0 done")
	p.write("offset", "OFFSET=50")
	p.wantRun(1, "0 done")
	p.write("offset", "OFFSET=1")
	p.wantRun(1, "1 done")
	p.wantOffsets(1, 50, 100)
}

func TestAReportKeepsApartFoldersOfDifferentCode(t *testing.T) {
	p := newStudy(t, map[string]string{
		"s.toml": sweepOn(`command = ["sh", "f.sh"]`), "f.sh": ". ./offset; " + adding, "offset": "OFFSET=1",
	})
	p.call(0, p.binary, "run", "s.toml", "-o", "a")
	p.call(0, p.binary, "run", "s.toml", "-o", "b", "--seeds", "1-2")
	p.write("offset", "OFFSET=100")
	p.call(0, p.binary, "run", "s.toml", "-o", "c", "--seeds", "1-2")
	for other, cells := range map[string]int{"b": 1, "c": 2} {
		report, _ := p.call(0, p.binary, "report", "a", other, "--format", "csv")
		if rows, err := csv.NewReader(strings.NewReader(report)).ReadAll(); err != nil || len(rows) != 1+cells {
			t.Errorf("a and %s should give %d cells:\n%s", other, cells, report)
		}
	}
}

func TestProcessesDoNotShareScratchFiles(t *testing.T) {
	need.Python(t)
	// Each stops for long enough that the others write in between.
	for name, c := range map[string]struct{ keys, leftover string }{
		"small":           {`command = ["sh", "f.sh"]`, "0"},
		"large":           {`command = ["sh", "f.sh"]`, strings.Repeat("0", 6<<20)},
		"large in Python": {`function = "f.py:cost"`, strings.Repeat("0", 6<<20)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newStudy(t, map[string]string{
				"s.toml": sweepOn(c.keys), "case/input": c.leftover,
				"f.sh": `while read x; do echo $x > case/input; echo $x > "$TMPDIR/input"; sleep 0.02
					awk '{ sum += $1 } END { printf "%.17g\n", sum / 2 }' case/input "$TMPDIR/input"; done`,
				"f.py": "import pathlib, time\nfile = pathlib.Path(__file__).resolve().parent / 'case' / 'input'\n" +
					"def cost(x):\n    file.write_text(repr(float(x[0])))\n    time.sleep(0.02)\n" +
					"    return float(file.read_text())\n",
			})
			p.wantRun(4, "4 of 4 runs finished", filepath.Join("out", "s", "work"))
			folder := results.Folder{Dir: filepath.Join(p.dir, "out", "s")}
			_, err := folder.ScanRuns(results.Everything, func(row *results.Row) error {
				kept, _ := filepath.Glob(folder.WorkPath(results.RunID(row.CellID, row.Seed)) + "/*/case/input")
				if row.BestValue != row.BestX[0] || row.Repeats > 0 || row.FailedPoints > 0 || len(kept) == 0 {
					t.Errorf("the row is %+v, and its run has kept %q", row, kept)
				}
				return nil
			})
			if left, _ := os.ReadFile(filepath.Join(p.dir, "case", "input")); err != nil || string(left) != c.leftover {
				t.Errorf("the user's file now holds %.40q: %v", left, err)
			}
		})
	}
}

func TestTheUsersOwnSitecustomizeStillLoads(t *testing.T) {
	need.Python(t)
	p := newStudy(t, map[string]string{
		"s.toml": sweepOn(`command = ["python3", "f.py"]`), "site/sitecustomize.py": "OFFSET = 7",
		"f.py": strings.ReplaceAll(importing, "model", "sitecustomize"),
	})
	p.env = append(p.env, "PYTHONPATH="+filepath.Join(p.dir, "site"))
	p.wantRun(1)
	p.wantOffsets(7)
	if _, err := os.Stat(filepath.Join(p.dir, "out", "s", "work")); err == nil {
		t.Error("a program that wrote nothing has left a folder")
	}
}

func TestATaskStopsForCodeThatChangedUnseen(t *testing.T) {
	cluster := rig.Slurm(t)
	p := newStudy(t, map[string]string{"s.toml": sweepOn(`command = ["sh", "f.sh"]`), "f.sh": adding})
	p.env = append(cluster.Env(), "OFFSET=1")
	p.wantRun(1)
	submit := func(status int) string {
		script, _ := p.call(0, p.binary, "plan", "s.toml", "--seeds", "2", "--cpus", "1",
			"--setup", "export OFFSET=100")
		p.write("job.sh", script)
		job, _ := p.call(0, "sbatch", "--parsable", "job.sh")
		cluster.Drain(t, strings.TrimSpace(job))
		told, _ := p.call(status, p.binary, "status", "out/s")
		return told
	}
	if status := submit(1); !strings.Contains(status, "plan again") {
		t.Errorf("the task did not say what to do:\n%s", status)
	}
	submit(0)
	p.wantOffsets(1, 100)
}
