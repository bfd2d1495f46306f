package sweep

import "testing"

func TestMSNSearchesAUsersDesignItselfAndNeedsNoGPU(t *testing.T) {
	const few, many = "bounds = [[0, 1]]", "bounds = [[0, 1]]\ndim = 200"
	const named = "variables = [{name = 'a', range = [0, 1]}]"
	for _, c := range []struct {
		edition            int
		algorithm, problem string
		hidden             int
		gpu                bool
		label              string
	}{
		{edition: 2, problem: few, hidden: 128, label: "msn"},
		{edition: 2, problem: many, label: "msn"},
		{edition: 2, problem: named, label: "msn"},
		{edition: 2, problem: many, algorithm: "hidden = 128", hidden: 128, label: "msn hidden=128"},
		{edition: 1, problem: many, hidden: 128, gpu: true, label: "msn"},
	} {
		text := "[[algorithm]]\nname = 'msn'\n" + c.algorithm +
			"\n[[problem]]\nname = 'wing'\ncommand = ['sim']\n" + c.problem
		g, err := expand(Source{File: "s.toml", Text: text, Dir: t.TempDir(), Edition: c.edition}, true)
		if err != nil {
			t.Fatal(err)
		}
		cell := &g.Cells[0]
		d := details(t, cell)
		if hidden := d.Traits.Pool.Hidden; hidden != c.hidden || cell.GPU != c.gpu || d.Row.AlgorithmLabel != c.label {
			t.Errorf("%+v: got %d hidden units, GPU %v and the label %q", c, hidden, cell.GPU, d.Row.AlgorithmLabel)
		}
	}
}
