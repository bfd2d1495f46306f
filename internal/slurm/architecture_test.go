package slurm

import "testing"

func TestWhichNodesAConstraintAllows(t *testing.T) {
	for constraint, want := range map[string]bool{
		"": true, "arm": true, "intel": false, "arm&ib": true, "arm,gpu": false, "intel|arm": true,
		"arm|intel&gpu": false, "arm|(intel&gpu)": true, "[rack1|rack2]&ib": true, "[intel*1&arm*2]": true,
		"intel*2": false, "!arm": false, "ib&!intel": true,
	} {
		if got := satisfies([]string{"arm", "ib", "rack2"}, constraint); got != want {
			t.Errorf("%q: got %v", constraint, got)
		}
	}
}

func TestWhichNodesHaveTheGPUsAskedFor(t *testing.T) {
	for gres, want := range map[string]bool{
		"": true, "gpu": true, "gpu:2": true, "gpu:gh200:1": true, "gres/gpu:gh200": true, "gpu:a100:1": false,
		"tmp:5,gpu:2080ti:1": false,
	} {
		request := JobRequest{Settings: Settings{Gres: gres}}
		got := request.hasGPUs("tmp:9,gpu:gh200:4(S:0-3)")
		if got != want || request.hasGPUs("(null)") != (gres == "") {
			t.Errorf("%q: got %v", gres, got)
		}
	}
}
