package export

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/internal/results"
	rt "msnsweep/internal/results/resultstest"
	"msnsweep/internal/results/study"
)

const label = `=it's, a \ "μ"`

func studyOf(t *testing.T, more ...results.Result) *study.Study {
	t.Helper()
	cell := rt.Cell("a", "bbob-f3", func(c *results.Cell) { c.AlgorithmLabel, c.MaxSteps = label, 9 })
	runs := []results.Result{rt.Run(cell, 0, 1, 4, 3, 0.03125), rt.Run(cell, 7, 1, 108, 2, 102)}
	runs[1].Optimum = 100
	s, err := study.Load([]string{rt.Folder(t, results.Notes{}, append(runs, more...))}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestIOHLogsAllRunsOnOneGrid(t *testing.T) {
	var out strings.Builder
	if err := IOH(&out, studyOf(t)); err != nil {
		t.Fatal(err)
	}
	want := strings.ReplaceAll(`evaluations,value,function,algorithm,dimension,run,best_value
50,4,CELL,0,4
100,4,CELL,0,4
150,0.03125,CELL,0,0.03125
450,0.03125,CELL,0,0.03125
50,8,CELL,7,108
100,2,CELL,7,102
150,2,CELL,7,102
450,2,CELL,7,102
`, "CELL", `bbob-f3,"'=it's, a \ ""μ""",2`)
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestIOHNamesAFunctionAlikeInAllDimensions(t *testing.T) {
	var out strings.Builder
	larger := rt.Cell("b", "bbob-f3", func(c *results.Cell) { c.Dim, c.ProblemLabel = 10, "bbob-f3 dim=10 instance=2" })
	err := IOH(&out, studyOf(t, rt.Runs(larger, 5)...))
	if err != nil || !strings.Contains(out.String(), ",bbob-f3 instance=2,b,10,") {
		t.Errorf("got %s (%v)", &out, err)
	}
}

func TestCOCOFiles(t *testing.T) {
	coco, err := NewCOCO(studyOf(t, rt.Runs(rt.Cell("b", "ackley"), 5)...))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	folders, err := coco.Write(dir)
	if err != nil || len(folders) != 1 || len(coco.Warnings) != 2 {
		t.Fatalf("wrote %q (%v), and warned %q", folders, err, coco.Warnings)
	}
	if _, err := coco.Write(dir); err == nil {
		t.Error("a second export into the folder was not refused")
	}
	read := func(name string) []string {
		content, err := os.ReadFile(filepath.Join(folders[0], name))
		if err != nil {
			t.Fatal(err)
		}
		return strings.Split(string(content), "\n")
	}
	info := read("bbobexp_f3.info")
	if want := "data_f3/bbobexp_f3_DIM2.dat, 1:150|3.1e-02, 8:450|2.0e+00"; info[1][0] != '%' || info[2] != want {
		t.Errorf("the index is %q, want its third line %q", info, want)
	}
	for _, extension := range []string{".dat", ".tdat"} {
		data := read("data_f3/bbobexp_f3_DIM2" + extension)
		if !strings.Contains(data[4], "Fopt (1.000000000000e+02)") ||
			!strings.HasPrefix(data[1], "1 0 ") ||
			data[8] != "450 0 +2.000000000e+00 +1.020000000e+02 +1.020000000e+02" {
			t.Errorf("%s is %q", extension, data)
		}
	}
	const check = "import sys; d = eval(f'dict({sys.argv[1]})'); sys.exit((d['funcId'], d['DIM'], " +
		"d['algId']) != (3, 2, sys.argv[2]))"
	out, err := exec.Command(need.Python(t), "-X", "utf8", "-c", check, info[0], label).CombinedOutput()
	if err != nil {
		t.Errorf("Python misreads %s: %v %s", info[0], err, out)
	}
}

func TestCOCORefusesToPoolTolerances(t *testing.T) {
	looser := rt.Cell("a", "bbob-f3", func(c *results.Cell) { c.AlgorithmLabel, c.MaxSteps, c.Tolerance = label, 9, 1 })
	_, err := NewCOCO(studyOf(t, rt.Runs(looser, 5)...))
	if err == nil || !strings.Contains(err.Error(), "would pool") {
		t.Errorf("got %v", err)
	}
}

func TestExportsKeepRunsThatFellShort(t *testing.T) {
	cell := rt.Cell("a", "bbob-f3", func(c *results.Cell) { c.AlgorithmLabel, c.MaxSteps = label, 9 })
	early := rt.Run(cell, 8, 1, 5)
	early.Steps, early.Evaluations = 1, 50
	s := studyOf(t, early, rt.Run(cell, 9))
	var out strings.Builder
	if err := IOH(&out, s); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`(?m)^450,5,.*,8,5$`, `(?m)^50,1e\+99,.*,9,$`, `(?m)^450,1e\+99,.*,9,$`} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("no row matches %s in\n%s", want, &out)
		}
	}
	coco, err := NewCOCO(s)
	if err != nil {
		t.Fatal(err)
	}
	folders, err := coco.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	info, err := os.ReadFile(filepath.Join(folders[0], "bbobexp_f3.info"))
	if !strings.Contains(string(info), ", 9:450|5.0e+00, 10:450|1.0e+99\n") {
		t.Errorf("the index is %s (%v)", info, err)
	}
}
