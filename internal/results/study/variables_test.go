package study

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"msnsweep/internal/results"
	rt "msnsweep/internal/results/resultstest"
)

func TestLabelsNameTheVariablesThatDiffer(t *testing.T) {
	const span, wider = `{"name":"span","range":[1,4]}`, `{"name":"span","range":[1,5],"log":true}`
	const alloy = `{"name":"alloy","choices":["steel","7075"]}`
	const others = `{"name":"a","value":1},{"name":"b","value":1},{"name":"c","value":1},{"name":"d","value":1}`
	for _, test := range []struct{ first, second, want string }{
		{span + "," + alloy, wider + "," + alloy, `^wing span=1\.\.4; wing span=1\.\.5,log$`},
		{span, span + "," + alloy, `^wing; wing alloy=steel\|7075$`},
		{span + "," + alloy, alloy + "," + span, `^wing variables=#\w{8}; wing variables=#\w{8}$`},
		{span, span + "," + others, `^wing variables=#\w{8}; wing variables=#\w{8}$`},
	} {
		var runs []results.Result
		for _, variables := range []string{test.first, test.second} {
			params, _ := json.Marshal(map[string]string{"variables": "[" + variables + "]"})
			cell := rt.Cell("a", "wing", func(c *results.Cell) { c.ProblemParams = string(params) })
			runs = append(runs, rt.Runs(cell, 1)...)
		}
		s, err := Load([]string{rt.Folder(t, results.Notes{}, runs)}, nil)
		if err != nil {
			t.Fatal(err)
		}
		var labels []string
		for _, p := range s.Problems {
			labels = append(labels, p.Label)
		}
		if got := strings.Join(labels, "; "); !regexp.MustCompile(test.want).MatchString(got) {
			t.Errorf("the labels are %s, want %s", got, test.want)
		}
	}
}
