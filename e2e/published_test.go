package e2e

import (
	"strings"
	"testing"
)

const ownPaper = `seeds = 2
algorithm = [{ name = "de" }, { name = "pso" }, { name = "random" }]
problem = [{ name = "ackley", dim = [2, 3] }]

[[published]]
name = "Table 4"
source = "<b>Lee & 50%_\u001b"
note = "Medians of $25 runs."
cost = "steps"
protocol = { dim = 2, population = 50 }
algorithms = ["DE", "pso"]
rows = [{ problem = "ackley", figures = [12345.5, "n/a"], speedup_range = "7x" }]
`

func TestASweepCarriesItsOwnPapersFigures(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.write("s.toml", ownPaper)
	text := strings.Join(strings.Fields(u.expect(0, "msnsweep run s.toml")), " ")
	for _, want := range []string{"Table 4. ERT in steps", `<b>Lee & 50%_\x1b 12345.5 n/a 7x`, "Medians of $25 runs."} {
		if strings.Count(text, want) != 1 || strings.Contains(text, "Table I.") {
			t.Errorf("want %q once, and no preset's table, in %s", want, text)
		}
	}
	u.expect(0, "msnsweep report out/s --format html", "&lt;b&gt;Lee &amp; 50%")
	u.expect(0, "msnsweep report out/s --format latex", `\& 50\%`, `\char36{}25`)
	u.expect(1, "msnsweep report out/s --cost evaluations | grep 12345.5")

	// Without tables of its own a sweep gets the presets', unless it says that it wants none.
	grid, _, _ := strings.Cut(ownPaper, "[[published]]")
	u.write("s.toml", grid)
	u.expect(0, "msnsweep run s.toml", "Table I.", "659")
	u.write("s.toml", grid+"published = []")
	u.expect(1, "msnsweep run s.toml | grep Table")
}
