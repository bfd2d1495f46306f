package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/internal/rig"
)

const wingSweep = `seeds = 2
population = 10
max_evaluations = 100
log_evaluations = true
algorithm = [{name = "random"}]
[[problem]]
name = "wing"
function = "model.py:cost"
constraints = 1
variables = [
  {name = "span", range = [1, 4]}, {name = "ribs", range = [2, 5], integer = true},
  {name = "alloy", choices = ["steel", "<7075>"]},
]
`

const wingModel = `import os, time, weights
calls = 0
def cost(x):
    global calls
    calls += 1
    if os.environ.get("SLOW"):
        time.sleep(0.3 if calls < 15 else 600)
    elif x["ribs"] == 5 and x["span"] > 3.5:
        raise ValueError("the mesh tore")
    return x["span"] + x["ribs"] + weights.OF[x["alloy"]], [2 - x["span"]]
`

func newWingProject(t *testing.T) *project {
	need.Python(t)
	return newProject(t, map[string]string{
		"s.toml": wingSweep, "model.py": wingModel, "weights.py": `OF = {"steel": 9, "<7075>": 0}`,
	})
}

type wingDesign struct {
	Problem string `json:"problem_label"`
	Value   float64
	X       struct {
		Span  float64
		Ribs  int
		Alloy string
	}
	Feasible, Finished bool
}

func (p *project) wingDesigns(dirs ...string) (all []wingDesign) {
	p.Helper()
	text, _ := p.call(0, p.binary, append([]string{"best", "--format", "json"}, dirs...)...)
	if err := json.Unmarshal([]byte(text), &all); err != nil {
		p.Fatalf("%v in %s", err, text)
	}
	return all
}

func TestTheBestDesignIsShownByName(t *testing.T) {
	p := newWingProject(t)
	tables, _ := p.call(0, p.binary, "run", "s.toml")
	_, design, _ := strings.Cut(tables, "Best of wing: ")
	prose := strings.Join(strings.Fields(tables), " ")
	if !strings.Contains(design, "= <7075>\n") || !strings.Contains(prose, "ValueError: the mesh tore") ||
		strings.Count(prose, "always fails") != 1 {
		t.Errorf("run printed %s", tables)
	}
	best := p.wingDesigns("out/s")[0]
	if !best.Feasible || !best.Finished || best.X.Span < 2 || best.Value != best.X.Span+float64(best.X.Ribs) {
		t.Errorf("the best is %+v", best)
	}
	page, _ := p.call(0, p.binary, "report", "out/s", "--format", "html")
	for _, want := range []string{"<td>alloy<td>&lt;7075&gt;", `aria-label="wing: ribs"`, ">infeasible</text>"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %s", want)
		}
	}
	if err := os.RemoveAll(filepath.Join(p.dir, "out/s/evaluations")); err != nil {
		t.Fatal(err)
	}
	page, _ = p.call(0, p.binary, "report", "out/s", "--format", "html")
	if !strings.Contains(page, "The best design of each run") || !strings.Contains(page, `aria-label="wing: span"`) {
		t.Error("without a log the page does not draw the runs' best designs")
	}
	p.call(2, p.binary, "best", "out/s", "--format", "xml")
	p.call(2, p.binary, "best", "out/s", "--problems", "tail")
}

func TestAKilledRunStillHasItsBestDesign(t *testing.T) {
	p := newWingProject(t)
	run := p.command(p.binary, "run", "s.toml", "--seeds", "1", "--jobs", "1", "--save-every", "100ms")
	run.Env = append(slices.Clone(run.Env), "SLOW=1")
	run.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	kill := func() { _ = syscall.Kill(-run.Process.Pid, syscall.SIGKILL) }
	defer kill()
	rig.Await(t, "a feasible design", func() bool {
		text, _ := p.command(p.binary, "best", "out/s", "--format", "json").Output()
		return strings.Contains(string(text), `"feasible": true`)
	})
	kill()
	_ = run.Wait()
	best := p.wingDesigns("out/s")
	if len(best) != 1 || best[0].Finished || best[0].X.Span < 2 {
		t.Errorf("the best are %+v", best)
	}
}

func TestFoldersWithDifferentCodeAreNotPooled(t *testing.T) {
	p := newWingProject(t)
	p.call(0, p.binary, "run", "s.toml", "--out", "a")
	p.call(0, p.binary, "run", "s.toml", "--out", "same", "--seeds", "3")
	p.write("weights.py", `OF = {"steel": 109, "<7075>": 100}`)
	p.call(0, p.binary, "run", "s.toml", "--out", "b")
	columns := p.reported("a", "b", "same")
	if !slices.Equal(columns["problem_label"], []string{"wing", "wing output_folder=b"}) ||
		!slices.Equal(columns["runs"], []string{"3", "2"}) || !slices.Equal(columns["missing"], []string{"0", "0"}) {
		t.Errorf("the cells are %q with %q runs", columns["problem_label"], columns["runs"])
	}
	if best := p.wingDesigns("a", "b"); len(best) != 2 || best[0].Value > 20 || best[1].Value < 100 {
		t.Errorf("the best are %+v", best)
	}
	if page, _ := p.call(0, p.binary, "report", "a", "b", "--format", "html"); strings.Contains(page, "incomplete") {
		t.Error("the page lacks traces")
	}
}
