package campaign_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"msnsweep/internal/campaign"
	"msnsweep/internal/results"
	"msnsweep/internal/runner"
	"msnsweep/internal/sweep"
	"msnsweep/param"
)

// twelveRuns is a sweep of 2 algorithms x 2 problems x 3 seeds.
const twelveRuns = `name = "s"
seeds = 3
max_steps = 20
algorithm = [{ name = "de" }, { name = "pso" }]
problem = [{ name = "ackley" }, { name = "easom" }]
`

// A lab is an output folder on a machine whose only programs are those that a test makes up.
type lab struct {
	*testing.T
	dir, programs string

	mutex sync.Mutex
	log   strings.Builder
}

func newLab(t *testing.T) *lab {
	l := &lab{T: t, dir: filepath.Join(t.TempDir(), "out"), programs: t.TempDir()}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "SLURM_") || strings.HasPrefix(name, "SBATCH_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("PATH", l.programs)
	return l
}

func (l *lab) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// program puts a shell script on the path.
func (l *lab) program(name, script string) {
	l.check(os.WriteFile(filepath.Join(l.programs, name), []byte("#!/bin/sh\n"+script+"\n"), 0o777))
}

func (l *lab) reporter() campaign.Reporter {
	log := func(line string) {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.log.WriteString(line + "\n")
	}
	return campaign.Reporter{Log: log, Progress: func(runner.Status) {}, Version: "test"}
}

// expectLogged checks the lines since the last call.
func (l *lab) expectLogged(phrases ...string) {
	l.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(l.log.String(), phrase) {
			l.Errorf("want %q in the log:\n%s", phrase, &l.log)
		}
	}
	l.log.Reset()
}

func (l *lab) campaign(text, device string) *campaign.Campaign {
	l.Helper()
	source := sweep.Source{File: "s.toml", Text: text, Dir: l.programs}
	c, err := campaign.New(campaign.Manifest{Source: source, Device: device, SaveEvery: time.Minute}, l.dir,
		l.reporter())
	l.check(err)
	return c
}

func (l *lab) run(text string) runner.Summary {
	l.Helper()
	summary, err := l.campaign(text, campaign.CPU).Run(l.Context(), 2)
	l.check(err)
	return summary
}

// plan returns the script for that many tasks, and the path of the plan.
func (l *lab) plan(text string, tasks int) (script, path string) {
	l.Helper()
	script, err := l.campaign(text, campaign.CPU).Plan(l.Context(), param.Values{"tasks": tasks})
	l.check(err)
	words := strings.Fields(script)
	return script, strings.Trim(words[len(words)-1], "'")
}

// work is a task of job 7.
func (l *lab) work(ctx context.Context, plan string, task int) error {
	l.Setenv("SLURM_ARRAY_JOB_ID", "7")
	l.Setenv("SLURM_ARRAY_TASK_ID", fmt.Sprint(task))
	return campaign.Work(ctx, plan, l.reporter())
}

func (l *lab) status() *campaign.Status {
	l.Helper()
	status, err := campaign.NewMonitor(l.dir, "msnsweep", l.reporter()).Status(l.Context())
	l.check(err)
	return status
}

// expectStatus checks the counts, and the verb of the next command.
func (l *lab) expectStatus(want campaign.Counts, next string) *campaign.Status {
	l.Helper()
	status := l.status()
	if status.Counts != want || !strings.Contains(status.Next, next) {
		l.Errorf("got %+v and %q, want %+v and %q", status.Counts, status.Next, want, next)
	}
	return status
}

func (l *lab) folder() results.Folder { return results.Folder{Dir: l.dir} }

// outcomes has, by run, what must not depend on who did it.
func (l *lab) outcomes() map[string]string {
	outcomes := map[string]string{}
	_, err := l.folder().ScanRuns(results.Everything, func(r *results.Row) error {
		outcomes[results.RunID(r.CellID, r.Seed)] = fmt.Sprint(r.Solved, r.Steps, r.BestValue, r.BestX)
		return nil
	})
	l.check(err)
	return outcomes
}
