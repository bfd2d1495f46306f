package campaign_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"msnsweep/internal/campaign"
	"msnsweep/internal/sweep"
)

var otherRuns = strings.NewReplacer("ackley", "bukin6", "easom", "schwefel").Replace(twelveRuns)

// from returns a sweep as it comes from a file of that name, with pairs of a flag and its value.
func (l *lab) from(file, text string, flags ...string) *campaign.Campaign {
	l.Helper()
	source := sweep.Source{File: file, Text: text, Dir: l.programs, Flags: map[string]string{}}
	for i := 0; i < len(flags); i += 2 {
		source.Flags[flags[i]] = flags[i+1]
	}
	c, err := campaign.New(campaign.Manifest{Source: source, Device: campaign.CPU, SaveEvery: time.Minute}, l.dir,
		l.reporter())
	l.check(err)
	return c
}

func (l *lab) complete(c *campaign.Campaign) {
	l.Helper()
	_, err := c.Run(l.Context(), 1)
	l.check(err)
}

// abandon starts a sweep and does none of its runs.
func (l *lab) abandon(c *campaign.Campaign) {
	l.Helper()
	ctx, cancel := context.WithCancel(l.Context())
	cancel()
	_, err := c.Run(ctx, 1)
	l.check(err)
}

func TestAnEarlierSweepCountsUntilItIsSuperseded(t *testing.T) {
	for name, c := range map[string]struct {
		file, text string
		flags      []string
		want       campaign.Counts
	}{
		"another file":   {"b.toml", otherRuns, nil, campaign.Counts{Runs: 24, Done: 12, Missing: 12}},
		"the same runs":  {"b.toml", twelveRuns, nil, campaign.Counts{Runs: 12, Done: 12}},
		"edited":         {"a.toml", otherRuns, nil, campaign.Counts{Runs: 12, Done: 12}},
		"another budget": {"a.toml", twelveRuns, []string{"max_steps", "5"}, campaign.Counts{Runs: 12, Done: 12}},
		"one algorithm": {
			"a.toml", twelveRuns, []string{"algorithms", "de"}, campaign.Counts{Runs: 12, Done: 6, Missing: 6},
		},
		"other seeds": {
			"a.toml", twelveRuns, []string{"seeds", "7-7"}, campaign.Counts{Runs: 16, Done: 4, Missing: 12},
		},
		"more of all kinds": {
			"a.toml", twelveRuns, []string{"seeds", "4", "max_steps", "25"}, campaign.Counts{Runs: 16, Done: 16},
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.abandon(l.from("a.toml", twelveRuns))
			l.complete(l.from(c.file, c.text, c.flags...))
			next := "report"
			if c.want.Missing > 0 {
				next = "run " + filepath.Join(l.dir, "manifests")
			}
			l.expectStatus(c.want, next)
		})
	}
}

func TestAnUnfinishedSweepOfTheFirstReleaseIsKept(t *testing.T) {
	l := newLab(t)
	l.abandon(l.from("a.toml", twelveRuns))
	l.asFirstRelease(l.dir)
	l.complete(l.from("b.toml", otherRuns))
	l.expectStatus(campaign.Counts{Runs: 24, Done: 12, Missing: 12}, "manifests")

	l.complete(l.from("a.toml", twelveRuns))
	l.expectStatus(campaign.Counts{Runs: 12, Done: 12}, "report")
	if kept, _ := l.folder().KeptManifestPaths(); len(kept) != 1 {
		t.Errorf("finished sweeps leave %q", kept)
	}
}

func TestASupersededSweepCountsWhileItIsQueued(t *testing.T) {
	l := newLab(t)
	script, _ := l.plan(twelveRuns, 1)
	l.run(otherRuns)
	l.queue(script, "PENDING|Priority")
	l.expectStatus(campaign.Counts{Runs: 24, Done: 12, Pending: 12}, "status")
	l.queue(script, "CANCELLED|None")
	l.expectStatus(campaign.Counts{Runs: 12, Done: 12}, "report")
}

func TestAMonitorSeesNewResultsWithoutAskingSlurmEachTime(t *testing.T) {
	l := newLab(t)
	_, plan := l.plan(twelveRuns, 2)
	calls := filepath.Join(t.TempDir(), "calls")
	l.program("squeue", fmt.Sprintf("echo >>%q", calls))
	monitor := campaign.NewMonitor(l.dir, "msnsweep", l.reporter())
	start := time.Now()
	var status *campaign.Status
	for task := range 2 {
		l.check(l.work(t.Context(), plan, task))
		for range 10 {
			var err error
			status, err = monitor.Status(t.Context())
			l.check(err)
		}
	}
	called, _ := os.ReadFile(calls)
	if allowed := 1 + int(time.Since(start)/(10*time.Second)); len(called) > allowed || status.Done != 12 {
		t.Errorf("squeue was called %d times, want at most %d; %d runs are done", len(called), allowed, status.Done)
	}
}

func TestATaskThatStartsAfterSlurmWasAskedIsRunning(t *testing.T) {
	l := newLab(t)
	script, plan := l.plan(twelveRuns, 1)
	l.queue(script, "PENDING|Priority")
	l.writeHeartbeat(filepath.Join(filepath.Dir(plan), "task-0.json"), time.Now().Add(time.Hour))
	l.expectStatus(campaign.Counts{Runs: 12, Running: 12}, "status")
}

// writeHeartbeat writes that of a live process on another host, with the fields of release 0.1.0.
func (l *lab) writeHeartbeat(path string, at time.Time) {
	beat := fmt.Sprintf(`{"format":1,"content":{"host":"elsewhere","pid":1,"beat":%q,"period_ns":%d}}`,
		at.Format(time.RFC3339), time.Hour)
	l.check(os.WriteFile(path, []byte(beat), 0o666))
}

func TestAHeartbeatOfTheFirstReleaseHoldsTheLatestSweep(t *testing.T) {
	l := newLab(t)
	l.abandon(l.from("a.toml", twelveRuns))
	l.writeHeartbeat(l.folder().NewHeartbeatPath(), time.Now())
	l.expectStatus(campaign.Counts{Runs: 12, Running: 12}, "status")
}
