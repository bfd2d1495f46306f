package sweep

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	_ "msnsweep/internal/problems/bbob"
	_ "msnsweep/internal/problems/mnist"
	"msnsweep/internal/results"
	"msnsweep/param"
)

var clusterKeys = param.Specs{param.Int("cpus", 1, 1, 64, "")}

const tuning = `seeds = 3

[[algorithm]]
name = "msn"
lr = [0.04, 1]

[[algorithm]]
name = "pso"
label = "pso, ring"
topology = "ring"
population = [20, 50]

[[problem]]
name = "rastrigin"
dim = [2, 10]
shift = true
`

func expand(source Source, gpu bool) (*Grid, error) {
	s, err := Load(source, clusterKeys)
	if err != nil {
		return nil, err
	}
	return s.Expand(gpu)
}

func grid(t *testing.T, text string, flags ...string) *Grid {
	t.Helper()
	source := Source{File: "tuning.toml", Text: text, Flags: map[string]string{}, Edition: param.Edition}
	for _, flag := range flags {
		key, value, _ := strings.Cut(flag, "=")
		source.Flags[key] = value
	}
	g, err := expand(source, false)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func each(g *Grid, of func(*Cell) string) (all []string) {
	for i := range g.Cells {
		all = append(all, of(&g.Cells[i]))
	}
	return all
}

func ids(g *Grid) []string { return each(g, func(c *Cell) string { return c.ID }) }

func TestListsAreAxesAndLabelsTellThemApart(t *testing.T) {
	g := grid(t, tuning)
	var want []string
	for _, algorithm := range []string{"msn lr=0.04", "msn lr=1", "pso, ring population=20",
		"pso, ring population=50"} {
		want = append(want, algorithm+" on rastrigin shift=true", algorithm+" on rastrigin dim=10 shift=true")
	}
	if got := each(g, (*Cell).String); !slices.Equal(got, want) || g.Name != "tuning" || g.Runs() != 24 {
		t.Errorf("%s has %d runs: %q", g.Name, g.Runs(), got)
	}
}

func TestFilesAsPeopleSaveThemMeanTheSame(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tuning)
	for name, text := range map[string]string{
		"crlf":   strings.ReplaceAll(tuning, "\n", "\r\n"),
		"bom":    "\ufeff" + tuning,
		"utf-16": utf16,
		"case": strings.NewReplacer("msn", "MSN", "lr", "LR", `= "ring`, `= "Ring`, "problem", "Problem", "seeds",
			"Seeds").Replace(tuning),
		"numbers":  strings.NewReplacer("1]", "1.0]", "10]", "1e1]").Replace(tuning),
		"defaults": "population = 50\ntolerance = 0.06\n" + strings.Replace(tuning, "lr =", "hidden = 128\nlr =", 1),
		"repeats":  strings.Replace(tuning, "[2, 10]", "[2, 10, 2]", 1),
	} {
		path := filepath.Join(t.TempDir(), "tuning.toml")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		source, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		if g, err := expand(source, false); err != nil || !slices.Equal(ids(g), ids(grid(t, tuning))) {
			t.Errorf("%s: other cells, or %v", name, err)
		}
	}
}

func TestMistakesNameThePlaceAndTheMend(t *testing.T) {
	for _, c := range [][3]string{
		{"seeds = 3", "seed = 3", `f.toml:1: unknown key "seed" (nearest: "seeds")`},
		{"seeds = 3", "seeds = 0", "f.toml:1: seeds is 0, want a whole number from 1"},
		{"seeds = 3", "seeds = []", "f.toml:1: seeds is an empty list"},
		{"seeds = 3", "seeds = [1, -1]", "f.toml:1: a seed is -1"},
		{"seeds = 3", "seeds = 19000000", "over the limit"},
		{"seeds = 3", "tolerance = -1", "f.toml:1: tolerance is -1, want a number from 0"},
		{"seeds = 3", "population = 1000000", "f.toml:1: population is 1000000, want a whole number from 1 to 100000"},
		{"seeds = 3", "seeds = 3\nSEEDS = 4", "two letter cases"},
		{"seeds = 3", "seeds = three", "f.toml:1: this is not valid TOML"},
		{"seeds = 3", `algorithm = "msn"`, "f.toml:3"},
		{`"msn"`, `"mns"`, `f.toml:4: algorithm: unknown algorithm "mns" (nearest: "`},
		{`name = "msn"`, "", "f.toml:3: algorithm: it has no name"},
		{"lr = [0.04, 1]", "lr = []", `f.toml:5: algorithm "msn": lr is an empty list`},
		{"lr = [0.04, 1]", "lr = [0.04, -1]", `f.toml:5: algorithm "msn": lr is -1, want a number from 0`},
		{"topology =", "topologie =", `f.toml:10: algorithm "pso": unknown key "topologie" (nearest: "topology")`},
		{`= "ring"`, `= "rin"`,
			`f.toml:10: algorithm "pso": unknown topology "rin" (nearest: "ring"); allowed: global, ring`},
		{"shift = true", "seeds = 4", `f.toml:16: problem "rastrigin": seeds belongs at the top`},
		{"shift = true", "[slurm]\ncpu = 2", `f.toml:17: slurm: unknown key "cpu" (nearest: "cpus")`},
		{`"rastrigin"`, `"easom"`, `problem "easom": `},
		{"\"msn\"\nlr = [0.04, 1]", `"sgd"`, `f.toml:3: algorithm "sgd": cannot run on rastrigin`},
		{`name = "msn"`, "name = \"msn\"\ncommand = [\"x\"]", `f.toml:4: algorithm: "msn" is built in`},
		{tuning[strings.Index(tuning, "[[problem]]"):], "", "f.toml: the grid is empty"},
		{"lr = [0.04, 1]", fmt.Sprintf("lr = [%[1]s]\nbeta = [%[1]s]\nlambda = [%[1]s]", strings.Repeat("1,", 5000)),
			"more than 100000 variants"},
	} {
		_, err := expand(Source{File: "f.toml", Text: strings.Replace(tuning, c[0], c[1], 1)}, false)
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %.40q:\n got %v\nwant %s", c[1], err, c[2])
		}
	}
}

func TestFlagsOverrideTheFile(t *testing.T) {
	g := grid(t, tuning, "algorithms=DE,pso", "problems=ackley", "seeds=7,100-101,7", "population=30",
		"max_evaluations=1e6")
	if got := each(g, (*Cell).String); !slices.Equal(got, []string{"de on ackley", "pso, ring on ackley"}) ||
		!slices.Equal(g.Seeds, []int64{7, 100, 101}) {
		t.Errorf("got %q with seeds %v", got, g.Seeds)
	}
	if d, _ := g.Cells[1].Details(); d.Row.Population != 30 || d.Evaluations != 1e6 || d.Steps != 33334 ||
		d.Params["topology"] != "ring" {
		t.Errorf("got %+v", d)
	}
	if g := grid(t, tuning, "algorithms=pso, ring", "seeds=2"); len(g.Algorithms) != 2 ||
		!slices.Equal(g.Seeds, []int64{0, 1}) {
		t.Errorf("got %d algorithms with seeds %v", len(g.Algorithms), g.Seeds)
	}
}

func TestIdentityIsAllThatDecidesAResultAndNoMore(t *testing.T) {
	const one = "[[algorithm]]\nname = \"msn\"\n[[problem]]\nname = \"ackley\"\n"
	id := grid(t, one).Cells[0].ID
	for _, flag := range []string{"population=51", "max_steps=10", "max_evaluations=100", "tolerance=0.1",
		"problems=easom"} {
		if grid(t, one, flag).Cells[0].ID == id {
			t.Errorf("%s keeps the identity", flag)
		}
	}
	if !slices.Contains(ids(grid(t, "name = 'other'\nseeds = 9\n"+strings.Replace(one, "\n", "\nlabel = 'x'\n", 1),
		"algorithms=pso,x")), id) {
		t.Error("the name, the seeds, the label or the rest of the grid changed the identity")
	}
	source := Source{Text: one, Flags: map[string]string{"algorithms": "msn,pso"}}
	onCPU, _ := expand(source, false)
	onGPU, _ := expand(source, true)
	if onGPU.Cells[0].ID == id || onGPU.Cells[1].ID != onCPU.Cells[1].ID || !onGPU.Cells[0].GPU || onGPU.Cells[1].GPU {
		t.Error("the GPU must change the identity of runs with a network, and of no others")
	}
	// Stored results are found again only while this holds.
	stored := results.Cell{Algorithm: "pso", AlgorithmParams: "{}", Problem: "ackley", ProblemParams: `{"dim":2}`,
		Revision: "1.1", Population: 50, MaxSteps: 5000, Tolerance: 0.06, Precision: "fp64"}
	if got := stored.IDUnder(stored.Budget()); got != "08d55239eb996099" {
		t.Errorf("the hash has changed to %s", got)
	}
}

func TestPresetsLoadAndTheirCellsComeBackFromRows(t *testing.T) {
	for _, name := range Presets.Names() {
		source, _ := Open(name)
		g, err := expand(source, true)
		if err != nil || g.Name != name || !strings.HasPrefix(source.Text, "# ") {
			t.Fatalf("%s: %v", name, err)
		}
		for i := range g.Cells {
			details, _ := g.Cells[i].Details()
			if _, err := CellOf(&details.Row); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestSplitGivesEachRunToOneTaskAndBalances(t *testing.T) {
	source, _ := Open("paper")
	rapid.Check(t, func(t *rapid.T) {
		source.Flags = map[string]string{"seeds": fmt.Sprint(rapid.IntRange(1, 9).Draw(t, "seeds"))}
		g, _ := expand(source, rapid.Bool().Draw(t, "gpu"))
		runs := g.None()
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, g.Runs()-1), 1, -1).Draw(t, "runs") {
			runs.Add(n)
		}
		tasks := rapid.IntRange(1, runs.Len()).Draw(t, "tasks")
		all, given, longest := g.None(), 0, 0.0
		least, most := math.Inf(1), 0.0
		for task := range tasks {
			share, seconds := g.Share(runs, tasks, task), 0.0
			if given += share.Len(); share.Len() == 0 {
				t.Fatalf("task %d is empty", task)
			}
			for n := range g.Longest(share) {
				if all.Add(n); !g.Run(n).GPU {
					seconds, longest = seconds+g.Run(n).Seconds, max(longest, g.Run(n).Seconds)
				}
			}
			least, most = min(least, seconds), max(most, seconds)
		}
		if given != runs.Len() || !slices.Equal(all, runs) || most-least > longest*1.001 {
			t.Fatalf("%d of %d runs given; loads from %g to %g", given, runs.Len(), least, most)
		}
	})
}
