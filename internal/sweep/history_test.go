package sweep

import (
	"slices"
	"testing"

	"msnsweep/optimizers"
	"msnsweep/param"
)

// changing is a test optimizer whose parameters a test declares anew, as a release would.
var changing = &optimizers.Definition{Name: "changing", Revision: 1}

func init() { optimizers.Registry.Add(changing.Name, changing) }

var (
	rate     = param.Float("rate", 0.5, 0, 9, "")
	momentum = param.Float("momentum", 0, 0, 1, "")
)

// release expands a sweep of the optimizer on a function and on a network.
func release(t *testing.T, edition int, settings string, specs ...param.Spec) *Grid {
	t.Helper()
	changing.Params = specs
	text := "algorithm = [{name = 'changing'" + settings + "}]\nproblem = [{name = 'ackley'}, {name = 'mnist'}]"
	g, err := expand(Source{Text: text, Edition: edition}, false)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func details(t *testing.T, cell *Cell) *Details {
	t.Helper()
	d, err := cell.Details()
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestANewParameterAtItsValueAsBeforeChangesNoRow(t *testing.T) {
	before := release(t, param.Edition, "", rate)
	stored := details(t, &before.Cells[0]).Row

	after := release(t, param.Edition, "", rate, momentum.AsBefore(0))
	if d := details(t, &after.Cells[0]); d.Row != stored || d.Params["momentum"] != 0.0 {
		t.Errorf("got %+v, want %+v and a momentum", d, stored)
	}
	axis := release(t, param.Edition, ", momentum = [0, 0.9]", rate, momentum.AsBefore(0))
	if got := ids(axis); !slices.Equal(got[:2], ids(before)) || slices.Contains(ids(before), got[2]) {
		t.Errorf("momentum = [0, 0.9] gives %v, and none %v", got, ids(before))
	}
	got := axis.Cells[0].String() + "; " + axis.Cells[2].String()
	if got != "changing on ackley; changing momentum=0.9 on ackley" {
		t.Errorf("the labels are %s", got)
	}

	// A stored row means the value as before, whatever the default has become.
	release(t, param.Edition, "", rate, param.Float("momentum", 0.9, 0, 1, "").AsBefore(0))
	cell, err := CellOf(&stored)
	if err != nil {
		t.Fatal(err)
	}
	if d := details(t, cell); d.Row != stored || d.Params["momentum"] != 0.0 {
		t.Errorf("the row came back as %+v", d)
	}
}

func TestASweepKeepsTheDefaultsOfItsEdition(t *testing.T) {
	first := release(t, 0, "", rate.ForWeights(2))
	want, labels := ids(first), each(first, (*Cell).String)
	changed := param.Specs{
		rate.ForWeights(3).WasForWeights(1, 2),
		param.Float("momentum", 0.9, 0, 1, "").AsBefore(0).Was(1, 0),
	}
	for _, edition := range []int{0, 1} {
		old := release(t, edition, "", changed...)
		if !slices.Equal(ids(old), want) || !slices.Equal(each(old, (*Cell).String), labels) ||
			!slices.Equal(old.FormerDefaults(), []string{"changing (momentum, rate)"}) {
			t.Errorf("edition %d gives %v, want %v", edition, ids(old), want)
		}
	}
	present := release(t, param.Edition, "", changed...)
	params := details(t, &present.Cells[1]).Params
	if params["rate"] != 3.0 || params["momentum"] != 0.9 || present.FormerDefaults() != nil {
		t.Errorf("the present edition gives %v", params)
	}
	if release(t, 1, ", rate = 1, momentum = 0", changed...).FormerDefaults() != nil {
		t.Error("a sweep that sets every changed parameter uses no former default")
	}
	if _, err := expand(Source{Text: tuning, Edition: param.Edition + 1}, false); err == nil {
		t.Error("a later release's edition was taken")
	}
}
