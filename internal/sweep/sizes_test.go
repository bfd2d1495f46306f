package sweep

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"msnsweep/optimizers"
)

func sizesOf(g *Grid) string {
	return strings.Join(each(g, func(c *Cell) string {
		d, _ := c.Details()
		return fmt.Sprint(d.Row.Population, "/", c.Budget.Steps, "/", c.Budget.Evaluations)
	}), " ")
}

func TestASuiteAndRulesHaveTheIdentitiesOfTheLongForm(t *testing.T) {
	short := grid(t, `population = "4+3*ln(dim)"
max_evaluations = "1000*dim"
algorithm = [{name = "cmaes"}]
problem = [{name = "bbob", functions = "2-3,1", dim = [2, 160]}]`)
	var long []string
	for function := 1; function <= 3; function++ {
		for _, sizes := range [][3]int{{2, 6, 2000}, {160, 19, 160_000}} {
			long = append(long, ids(grid(t, fmt.Sprintf(`problem = [{name = "bbob-f%d", dim = %d}]
algorithm = [{name = "cmaes", population = %d, max_evaluations = %d}]`, function, sizes[0], sizes[1], sizes[2])))...)
		}
	}
	if !slices.Equal(ids(short), long) {
		t.Errorf("got %v, want %v", ids(short), long)
	}
}

func TestAFlagThenTheAlgorithmThenTheProblemWins(t *testing.T) {
	const text = `max_evaluations = 100
algorithm = [{name = "de"}, {name = "pso", max_evaluations = "10*dim^2", population = 7}]
problem = [{name = "rastrigin", dim = 3}, {name = "ackley", max_evaluations = "500*dim", population = 9}]`
	if got, want := sizesOf(grid(t, text)), "50/0/100 9/0/1000 7/0/90 7/0/40"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	source := Source{File: "test", Text: text}
	source.SetFlags(map[string]string{"max_steps": "1000*dim", "population": "auto"})
	g, err := expand(source, false)
	if want := "30/3000/0 20/2000/0 40/3000/0 40/2000/0"; err != nil || sizesOf(g) != want {
		t.Errorf("got %s (%v), want %s", sizesOf(g), err, want)
	}
}

func TestAutoServesEveryBuiltInInEveryDimension(t *testing.T) {
	for _, name := range optimizers.Registry.Names() {
		problem := `{name = "bbob-f1", dim = [2, 3, 40, 160]}`
		if name == "sgd" || name == "adam" {
			problem = `{name = "mnist"}`
		}
		if def, _ := optimizers.Registry.Find(name); def.AlwaysClipped {
			grid(t, fmt.Sprintf("population = 'auto'\nalgorithm = [{name = %q}]\nproblem = [%s]", name, problem))
		}
	}
}

func TestARuleThatMeetsANumberRunsOnce(t *testing.T) {
	g := grid(t, `problem = [{name = "rastrigin", dim = [2, 5]}]
algorithm = [{name = "de", label = "a"}, {name = "de", label = "b", population = "10*dim"}]`)
	if len(g.Cells) != 3 || len(g.Aliases) != 1 || g.Aliases[0].ID != g.Cells[1].ID {
		t.Errorf("got the cells %v and the aliases %v", g.Cells, g.Aliases)
	}
}

func TestWrongRulesAndSuitesAreRefusedAtTheirLine(t *testing.T) {
	for line, want := range map[string]string{
		`population = "10*dims"`:    `test:4: problem "bbob-f1": population is "10*dims"`,
		`max_evaluations = "dim-2"`: `by the rule "dim-2" at dim = 2, max_evaluations is 0`,
		`max_steps = [1, 2]`:        "max_steps has one value under a problem",
		`functions = "1-25"`:        `test:4: problem "bbob": functions has "1-25"`,
		`function = 3`:              `nearest: "functions"`,
		`dim = 161`:                 "from 2 to 160",
	} {
		text := "algorithm = [{name = 'de'}]\n[[problem]]\nname = 'bbob'\n" + line
		_, err := expand(Source{File: "test", Text: text}, false)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", line, err, want)
		}
	}
}
