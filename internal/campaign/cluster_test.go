package campaign_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"msnsweep/internal/campaign"
	"msnsweep/internal/runner"
)

func TestTasksInAnyOrderGiveTheRowsOfALocalRun(t *testing.T) {
	local := newLab(t)
	local.run(twelveRuns)
	r := rand.New(rand.NewPCG(1, 2))
	for range 3 {
		l := newLab(t)
		tasks := 1 + r.IntN(12)
		script, plan := l.plan(twelveRuns, tasks)
		if !strings.Contains(script, fmt.Sprintf("--array=0-%d\n", tasks-1)) {
			t.Fatalf("the script for %d tasks is\n%s", tasks, script)
		}
		for _, task := range r.Perm(tasks) {
			if _, err := os.Stat(l.folder().ReportPath("text")); err == nil {
				t.Errorf("the report was written before task %d of %d had ended", task, tasks)
			}
			l.check(l.work(t.Context(), plan, task))
		}
		l.expectLogged("all tasks have ended")
		status := l.expectStatus(campaign.Counts{Runs: 12, Done: 12}, "report")
		if status.Duplicates > 0 || !maps.Equal(l.outcomes(), local.outcomes()) {
			t.Errorf("%d tasks stored %d runs twice, or other rows", tasks, status.Duplicates)
		}
	}
}

func TestAPlanOfNothingOnlyWritesTheReports(t *testing.T) {
	l := newLab(t)
	l.run(twelveRuns)
	script, err := l.campaign(twelveRuns, campaign.CPU).Plan(t.Context(), nil)
	report, _ := os.ReadFile(l.folder().ReportPath("csv"))
	if script != "" || err != nil || strings.Count(string(report), "\n") != 5 {
		t.Errorf("got the script %q, the error %v and the report %s", script, err, report)
	}
}

func TestATaskRefusesWhatIsNotItsPlan(t *testing.T) {
	l := newLab(t)
	_, plan := l.plan(twelveRuns, 2)
	if err := l.work(t.Context(), plan, 2); !isInputError(err) || !strings.Contains(err.Error(), "tasks 0 to 1") {
		t.Errorf("a third task: %v", err)
	}
	text, err := os.ReadFile(plan)
	l.check(err)
	l.check(os.WriteFile(plan, []byte(strings.Replace(string(text), "easom", "bukin6", 1)), 0o666))
	if err := l.work(t.Context(), plan, 0); err == nil || !strings.Contains(err.Error(), "plan again") {
		t.Errorf("an edited plan: %v", err)
	}
	if stored := len(l.outcomes()); stored > 0 {
		t.Errorf("%d runs were done", stored)
	}
}

func TestAWarnedTaskRequeuesItselfUntilThatGainsNothing(t *testing.T) {
	l := newLab(t)
	_, plan := l.plan(twelveRuns, 2)
	calls := filepath.Join(t.TempDir(), "calls")
	l.program("scontrol", fmt.Sprintf(`echo "$*" >>%q`, calls))
	warned, cancel := context.WithCancelCause(t.Context())
	cancel(runner.ErrTimeLimit)
	l.check(l.work(warned, plan, 1))
	err := l.work(warned, plan, 1)
	called, _ := os.ReadFile(calls)
	if err == nil || !strings.Contains(err.Error(), "giving up") || string(called) != "requeue 7_1\n" {
		t.Errorf("the second attempt ended with %v, and scontrol was told %q", err, called)
	}
}

func TestACancelledTaskNeitherRequeuesNorCountsAsEnded(t *testing.T) {
	l := newLab(t)
	_, plan := l.plan(twelveRuns, 1)
	cancelled, cancel := context.WithCancelCause(t.Context())
	cancel(runner.ErrInterrupted)
	if err := l.work(cancelled, plan, 0); err == nil || !strings.Contains(err.Error(), "stopped by a signal") {
		t.Errorf("got %v", err)
	}
	status := l.expectStatus(campaign.Counts{Runs: 12, Missing: 12}, "| sbatch")
	if _, err := os.Stat(l.folder().ReportPath("text")); err == nil || status.Tasks[0].State != campaign.Ended {
		t.Errorf("the report was written, or the task is %+v", status.Tasks[0])
	}
}

// queue makes squeue show job 7 under the script's name, with a "STATE|REASON" for each task.
func (l *lab) queue(script string, states ...string) {
	name := regexp.MustCompile(`--job-name=(.*)`).FindStringSubmatch(script)[1]
	lines := "echo '5|0|RUNNING|None|another|another'\n"
	for task, state := range states {
		lines += fmt.Sprintf("echo '7|%d|%s|%s|%[3]s'\n", task, state, name)
	}
	l.program("squeue", lines)
}

func TestStatusLaysTheQueueOverTheFiles(t *testing.T) {
	l := newLab(t)
	script, plan := l.plan(twelveRuns, 3)
	if status := l.expectStatus(campaign.Counts{Runs: 12, Missing: 12}, "| sbatch"); status.NoSlurm == "" {
		t.Error("Slurm's absence is not mentioned")
	}
	l.check(l.work(t.Context(), plan, 0))
	done := l.status().Done

	l.queue(script, "COMPLETED|None", "RUNNING|None", "PENDING|Resources")
	s := l.status()
	if s.Done != done || min(done, s.Running, s.Pending) == 0 || s.Missing > 0 || len(s.Tasks) != 2 {
		t.Errorf("with a running and a pending task: %+v", s)
	}
	l.queue(script, "COMPLETED|None", "PENDING|JobHeldUser", "PENDING|JobHeldUser")
	l.expectStatus(campaign.Counts{Runs: 12, Done: done, Pending: 12 - done}, "scancel 7")
	l.queue(script, "COMPLETED|None", "OUT_OF_MEMORY|None", "FAILED|None")
	s = l.expectStatus(campaign.Counts{Runs: 12, Done: done, Missing: 12 - done}, "| sbatch")
	if !strings.Contains(s.Advice, "--mem") {
		t.Errorf("after a task ran out of memory: %s", s.Advice)
	}
}

func TestASecondPlanWaitsOnlyForAJobThatWillDoItsRuns(t *testing.T) {
	l := newLab(t)
	first, _ := l.plan(twelveRuns, 1)
	other := strings.Replace(twelveRuns, "seeds = 3", `seeds = "10-12"`, 1)
	for _, c := range []struct {
		state, text string
		waits       bool
	}{
		{"RUNNING|None", twelveRuns, true},
		{"PENDING|Priority", twelveRuns, true},
		{"PENDING|JobHeldUser", twelveRuns, false},
		{"CANCELLED|None", twelveRuns, false},
		{"RUNNING|None", other, false},
	} {
		l.queue(first, c.state)
		if script, _ := l.plan(c.text, 1); strings.Contains(script, "--dependency=afterany:7\n") != c.waits {
			t.Errorf("behind a job that is %s:\n%s", c.state, script)
		}
	}
}

func TestThePlanAsksForAGPUWhereTheClusterHasOne(t *testing.T) {
	// The runs are long enough to gain by one.
	text := strings.NewReplacer(`"pso"`, `"msn"`, "max_steps = 20", "max_steps = 5000").Replace(twelveRuns)
	for partitions, device := range map[string]string{
		"main*|up|infinite|8|(null)":                          campaign.CPU,
		"main*|up|infinite|8|(null)\na100|up|2:00:00|8|gpu:4": campaign.CUDA,
	} {
		l := newLab(t)
		l.program("sinfo", "echo '"+partitions+"'")
		script, err := l.campaign(text, campaign.Auto).Plan(t.Context(), nil)
		l.check(err)
		manifest, err := campaign.ReadManifest(l.dir)
		l.check(err)
		asked := strings.Contains(script, "--partition=a100\n") && strings.Contains(script, "--gres=gpu:1\n")
		if manifest.Device != device || asked != (device == campaign.CUDA) {
			t.Errorf("on %s the device is %s, and the script\n%s", partitions, manifest.Device, script)
		}
	}
}
