package sweep

import (
	"strings"
	"testing"
)

func TestMistakesInAPublishedTableAreNamed(t *testing.T) {
	const sound = `algorithm = [{ name = "de", label = "Mine" }]
problem = [{ name = "ackley" }]
[[published]]
name = "Table 1"
cost = "steps"
algorithms = ["de", "pso"]
protocol = { dim = 2, shift = false }
populations = { pso = "any" }
rows = [{ problem = "ackley", figures = [1, "2+"] }]`
	for _, c := range []struct{ old, new, want string }{
		{`name = "Table 1"`, ``, "s.toml:3: published: it needs the key name"},
		{``, ``, ""},
		{`cost = "steps"`, `cost = "step"`, "s.toml:5: published: unknown cost"},
		{`cost =`, `costs =`, `(nearest: "cost")`},
		{`"de", "pso"`, `"de", "DE"`, `algorithms has "de" twice`},
		{`["de", "pso"]`, `[]`, "algorithms is empty"},
		{`shift =`, `shifted =`, `s.toml:7: published: unknown setting "shifted" (nearest: "shift")`},
		{`dim = 2`, `dim = "two"`, "dim is"},
		{`{ dim = 2, shift = false }`, `3`, "protocol is 3, want a table"},
		{`pso = "any"`, `es = 2`, `unknown algorithm "es"`},
		{`"any"`, `0`, `pso has 0, want a whole number from 1 up, or "any"`},
		{`[1, "2+"]`, `[1, 2, 3]`, "s.toml:9: published: the row of ackley: figures has 3 entries"},
		{`[1, "2+"]`, `[true]`, "figures has true, want a number or text"},
		{`[1, "2+"]`, `[-1]`, "figures has -1, want a finite number from 0 up"},
		{`[1, "2+"]`, `[nan]`, "want a finite number"},
		{`[1, "2+"]`, `[inf]`, "want a finite number"},
		{`problem = "ackley"`, `problem = "akley"`, `s.toml:9: published: unknown problem "akley" (nearest: "ackley")`},
		{`problem = "ackley"`, `problem = "easom"`, ""},
		{`"de", "pso"`, `"de", "pos"`, `s.toml:6: published: unknown algorithm "pos"`},
		{`"de", "pso"`, `"Mine", "pso"`, `"mine" is a label; give the algorithm's name, "de"`},
		{`dim = 2`, `max_evaluations = 1000`, ""},
		{`figures =`, `figure =`, `(nearest: "figures")`},
		{`problem = "ackley", `, ``, "a row has the problem"},
	} {
		_, err := Load(Source{File: "s.toml", Text: strings.Replace(sound, c.old, c.new, 1)}, nil)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %q", c.new, err, c.want)
		}
	}
}

func TestThePresetsHoldTheirPapersTables(t *testing.T) {
	var names []string
	for _, table := range PresetTables() {
		names = append(names, table.Name)
	}
	if got := strings.Join(names, ", "); got != "Table I, Table II, Table III" {
		t.Errorf("got %s", got)
	}
}
