package slurm

import (
	"fmt"
	"strings"
	"testing"

	_ "msnsweep/internal/problems/mnist"
	"msnsweep/internal/sweep"
)

func TestGresHoldsTheGPUsOfOneRun(t *testing.T) {
	dataSets, functions := demand{gpuRuns: 1, dataSetRuns: 1}, demand{gpuRuns: 1}
	for _, c := range []struct {
		settings Settings
		runs     demand
		want     string
	}{
		{Settings{}, dataSets, "gpu:1 <nil>"},
		{Settings{GPUsPerRun: 4}, dataSets, "gpu:4 <nil>"},
		{Settings{GPUsPerRun: 4}, functions, "gpu:1 <nil> gpus_per_run is left aside"},
		{Settings{GPUsPerRun: 4}, demand{}, " <nil> gpus_per_run is left aside"},
		{Settings{GPUsPerRun: 2, Gres: "gpu:a100:4"}, dataSets, "gpu:a100:4 <nil>"},
		{Settings{GPUsPerRun: 2, Extra: extra(t, "--gpus=2")}, dataSets, " <nil>"},
		{Settings{GPUsPerRun: 2, Gres: "tmp:9,gpu:a100:1", siteGres: true}, dataSets, "tmp:9,gpu:a100:2 <nil>"},
		{Settings{GPUsPerRun: 2, Gres: "gpu:v100", siteGres: true}, dataSets, "gpu:v100:2 <nil>"},
		{Settings{GPUsPerRun: 2, Gres: "gpu", siteGres: true}, dataSets, "gpu:2 <nil>"},
		{Settings{GPUsPerRun: 2, Gres: "gpu:1"}, dataSets,
			`gpu:1 gpus_per_run is 2, but gres is "gpu:1"; ask for 2 GPUs`},
		{Settings{GPUsPerRun: 2, Extra: extra(t, "--gres=gpu:1")}, dataSets, ` gpus_per_run is 2, but --gres is`},
		{Settings{GPUsPerRun: 2, Extra: extra(t, "-G a100:1")}, dataSets, ` gpus_per_run is 2, but --gpus is`},
		{Settings{GPUsPerRun: 2, Gres: "gpu:3"}, dataSets, `gpu:3 <nil> gpus_per_run is 2, so gres "gpu:3" leaves 1`},
		{Settings{Gres: "tmp:9", siteGres: true}, functions, `tmp:9 <nil> gres "tmp:9" names no gpu`},
		{Settings{Gres: "gpu:a100:1,gpumem:20g", siteGres: true}, demand{}, "gpumem:20g <nil>"},
	} {
		r := JobRequest{Settings: c.settings}
		err := r.chooseGPUs(c.runs)
		if got := fmt.Sprint(r.Gres, " ", err, " ", strings.Join(r.Notes, "")); !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v gives %q, want %q", c.settings, got, c.want)
		}
	}
}

func TestAPlanSaysWhenTheHostSetsThePace(t *testing.T) {
	const algorithms = `algorithm = [{name = "msn"}, {name = "pgpe"}, {name = "sgd"}, ` +
		`{name = "pso"}, {name = "de"}, {name = "es"}, {name = "sa"}]`
	for problem, want := range map[string]string{
		`name = "mnist", network = "paper"`:                 "pso, de, es, sa",
		`name = "mnist", network = "small"`:                 "pso, de, es, sa",
		`name = "mnist", network = "small", images = 60000`: "",
	} {
		source := sweep.Source{File: "s.toml", Text: algorithms + "\nproblem = [{" + problem + "}]", Edition: 2}
		var r JobRequest
		r.noteHostBound(workload(t, source, true))
		_, got, _ := strings.Cut(strings.Join(r.Notes, ""), "will set the pace of ")
		if got, _, _ = strings.Cut(got, ":"); got != want {
			t.Errorf("%s: the notes are %q, want one of %q", problem, r.Notes, want)
		}
	}
}
