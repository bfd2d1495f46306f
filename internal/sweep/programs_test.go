package sweep

import (
	"math"
	"slices"
	"strings"
	"testing"

	"msnsweep/param"
)

// loadPrograms loads a sweep of an outside algorithm and an objective, with further lines in each table.
func loadPrograms(t *testing.T, edition int, algorithm, problem string) (*Sweep, error) {
	text := "[[algorithm]]\nname = 'mine'\ncommand = ['opt']\n" + algorithm +
		"\n[[problem]]\nname = 'wing'\ncommand = ['sim']\nbounds = [[0, 1]]\n" + problem
	return Load(Source{File: "s.toml", Text: text, Dir: t.TempDir(), Edition: edition}, clusterKeys)
}

func mustLoadPrograms(t *testing.T, edition int, algorithm, problem string) *Sweep {
	t.Helper()
	s, err := loadPrograms(t, edition, algorithm, problem)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestParamsAreAxesUnderTheirOwnNames(t *testing.T) {
	s := mustLoadPrograms(t, param.Edition, "CR = 0.9\npopsize = 5\nparams = { seeds = 30, population = 2 }",
		"dim = 2\n[problem.params]\nLoad = [1.0, 2.5]\ndim = 7")
	var labels []string
	for _, p := range s.Problems {
		labels = append(labels, p.Label)
	}
	want := []string{"wing Load=1 params.dim=7 dim=2", "wing Load=2.5 params.dim=7 dim=2"}
	if !slices.Equal(labels, want) {
		t.Errorf("got the labels %q, want %q", labels, want)
	}
	if p := s.Problems[0]; p.Traits.Dim != 2 || !strings.Contains(p.paramsJSON, `"Load":1.0`) {
		t.Errorf("it has %d coordinates and the identity %s", p.Traits.Dim, p.paramsJSON)
	}
	a := s.Algorithms[0]
	got := a.label(problemKind{}, false)
	if got != "mine CR=0.9 params.population=2 popsize=5 seeds=30" || a.settings[0].value == 2 {
		t.Errorf("got %q with a population of %v", got, a.settings[0].value)
	}
}

func TestTheFirstEditionKeepsItsFreeKeysAndTolerance(t *testing.T) {
	s := mustLoadPrograms(t, 1, "CR = 1.0\nseeds = 30\nfunction = 'rbf'", "optimum = 0")
	a := s.Algorithms[0]
	got, _ := canonical(a.entry.specs, a.Params(false))
	const want = `{"command":"opt","cr":1,"files":"e3b0c44298fc1c14","function":"rbf","seeds":30}`
	former := s.FormerDefaults()
	if got != want || s.Problems[0].Tolerance != 0.06 || !slices.Equal(former, []string{"wing (tolerance)"}) {
		t.Errorf("got %s, the tolerance %v and the former defaults %q", got, s.Problems[0].Tolerance, former)
	}
}

func TestWhatSolvesAUsersObjective(t *testing.T) {
	for keys, want := range map[string]float64{
		"optimum = 3": 3, "optimum = 3\ntolerance = 0.5": 3.5, "target = 4": 4, "target = 2\nmaximize = true": 2,
	} {
		if got := mustLoadPrograms(t, param.Edition, "", keys).Problems[0].Target(3); got != want {
			t.Errorf("with %q the target is %v, want %v", keys, got, want)
		}
	}
	if p := mustLoadPrograms(t, param.Edition, "", "target = 4").Problems[0]; !math.IsNaN(p.Tolerance) {
		t.Errorf("a target has the tolerance %v", p.Tolerance)
	}
}

func TestMisplacedKeysAndTypographyAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"seeds = 30", "", "s.toml:4: algorithm: seeds belongs at the top"},
		{"tolerance = 1e-8", "", "or in a [[problem]]"},
		{"max_evals = 100", "", `(nearest: "max_evaluations"); if it is your program's own parameter, write params`},
		{"Populaton = 9", "", `nearest: "population"`},
		{"bounds = [[0, 1]]", "", "belongs in a [[problem]]"},
		{"a = 1\nparams = { a = 2 }", "", "in params too"},
		{"", "seeds = 3", "seeds belongs at the top"},
		{"", "[problem.params]\na = 1\n[[problem]]\nname = 'ackley'\ndim = 0", "s.toml:13:"},
		{"label = “mine”", "", `s.toml:4: this is not valid TOML (it has a left double quotation mark, U+201C '“'`},
		{`label = "mine”`, "", "right double quotation mark"},
		{"", "params = { 'é' = −1 }", "minus sign, U+2212 '−'; type a plain minus"},
		{"", "optimum\u00a0= 1", "no-break space, U+00A0; type a plain space"},
		{"", "optimum = \u200b1", "invisible"},
	} {
		if _, err := loadPrograms(t, param.Edition, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %q", err, c[2])
		}
	}
}
