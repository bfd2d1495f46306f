package e2e

import (
	"strings"
	"testing"
)

func TestAReportSaysWhyPublishedFiguresAreNotShown(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.write("s.toml", `seeds = 1
max_evaluations = 1000
cost = "evaluations"
algorithm = [{ name = "de" }, { name = "Outside", command = ["false"] }]
problem = [{ name = "ackley" }, { name = "rastrigin" }, { name = "easom" }]

[[published]]
name = "Table 4"
cost = "evaluations"
protocol = { dim = 2, max_evaluations = 1000 }
algorithms = ["de", "outside", "pso"]
rows = [{ problem = "ackley", figures = [12345] }, { problem = "rastrigin", figures = [54321] }]
`)
	const run = "rm -rf out && msnsweep run s.toml --algorithms de "
	for line, want := range map[string]string{
		run + "--problems ackley":                          "",
		run + "--max-steps 20 --max-evaluations 1000":      "",
		run + "--max-steps 19 --max-evaluations 1000":      "before the protocol's max_evaluations=1000",
		run + "--max-evaluations 500":                      "for ackley, rastrigin: de on ackley did not run with",
		run + "--problems easom":                           "no cell here has one of its algorithms",
		run + ">log && msnsweep report out/s --cost steps": "they need --cost evaluations",
	} {
		text := strings.Join(strings.Fields(u.expect(0, line)), " ")
		shown := strings.Contains(text, "12345")
		noted := strings.Contains(text, "The figures of Table 4 are not shown")
		if shown != (want == "") || shown == noted || !strings.Contains(text, want) {
			t.Errorf("%s: want %q in %s", line, want, text)
		}
	}
	u.expect(1, "msnsweep run paper --device cpu --seeds 1 --algorithms de --max-steps 3 | grep 'not shown'")
}
