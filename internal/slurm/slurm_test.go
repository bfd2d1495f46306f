package slurm

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"msnsweep/internal/need"
	"msnsweep/internal/results"
	"msnsweep/param"
)

func TestScript(t *testing.T) {
	settings, err := Merge(
		param.Values{"account": "site", "qos": "long", "time": int64(90), "setup": []any{"module load cuda"}},
		param.Values{"account": "o'neil lab", "cpus": "2", "tasks": 10, "throttle": 3, "gres": "gpu:a100:2"},
		param.Values{"extra": []any{`--comment=a "b" #c`, "-C a100 --exclusive"}})
	if err != nil {
		t.Fatal(err)
	}
	script := Array{
		Settings: settings, Name: "x", PlanDir: "/a b/100%/plans/1",
		Command: []string{"/a b/bin", "work"}, After: []string{"4", "7"},
	}.Script()
	const want = `#!/bin/bash
#SBATCH --job-name=x
#SBATCH --array=0-9%3
#SBATCH --account="o'neil lab"
#SBATCH --qos=long
#SBATCH --time=90
#SBATCH --nodes=1
#SBATCH --cpus-per-task=2
#SBATCH --gres=gpu:a100:2
#SBATCH --output="/a b/100%%/logs/%A_%a.log"
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
#SBATCH --dependency=afterany:4:7
#SBATCH --requeue
#SBATCH --comment="a \"b\" #c"
#SBATCH --constraint=a100
#SBATCH --exclusive

`
	if !strings.HasPrefix(script, want) || !strings.Contains(script, "\nmodule load cuda\n") {
		t.Errorf("got\n%s", script)
	}
}

func TestArgumentsStayTextInTheShell(t *testing.T) {
	const odd = "a b'c\"d$(touch x)`y`$HOME%\n#z\\"
	program := filepath.Join(t.TempDir(), odd)
	if err := os.WriteFile(program, []byte("#!/bin/sh\nprintf %s \"$GREETING$1\"\n"), 0o777); err != nil {
		t.Fatal(err)
	}
	planDir := results.PlanDirOf(program)
	settings := Settings{Setup: "export GREETING=hi"}
	script := Array{Settings: settings, PlanDir: planDir, Command: []string{program, odd}}.Script()
	t.Setenv("SLURM_ARRAY_JOB_ID", "7")
	output, err := exec.Command(need.Program(t, "bash"), "-c", script).CombinedOutput()
	if err != nil || string(output) != "hi"+odd {
		t.Errorf("got %q, %v", output, err)
	}
	if jobs, _ := planDir.Jobs(); len(jobs) != 1 || jobs[0] != "7" {
		t.Errorf("the script left the job ids %q", jobs)
	}
}

func TestOnlyWhatSlurmCannotExpressIsRefused(t *testing.T) {
	for _, given := range []param.Values{
		{"account": "a\nrm x"}, {"extra": "--nice\nrm x"}, {"extra": "-a0-3"}, {"cpus": 0}, {"time": 1.5},
		{"extra": "#SBATCH --arr 1-3"}, {"extra": "--wrap=true"}, {"extra": "-J 'a"}, {"extra": "--time"},
		{"extra": "-t 5 10"}, {"extra": "-N2", "nodes": 3}, {"setup": "if true; then"},
	} {
		if _, err := Merge(given); err == nil {
			t.Errorf("%q was taken", given)
		}
	}
	if CheckLogDir("/a\nb") == nil || CheckLogDir(`/a\b`) == nil || CheckLogDir(`/a b'"$%#`) != nil {
		t.Error("the wrong folders are refused")
	}
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]string{
		"90": "1h30m", "1:30": "90s", "2:00:05": "2h5s", "1-2": "26h",
		"1-2:03": "26h3m", "1-0:0:9": "24h9s", "infinite": "0",
	} {
		limit, _ := time.ParseDuration(want)
		if got, ok := ParseTime(text); got != limit || ok != (limit > 0) {
			t.Errorf("%s is %v", text, got)
		}
	}
	if got := FormatTime(26*time.Hour + time.Second); got != "26:01:00" {
		t.Errorf("got %s", got)
	}
}
