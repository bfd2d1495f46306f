package campaign_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"msnsweep/internal/campaign"
	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
	"msnsweep/internal/sweep"
)

func isInputError(err error) bool {
	_, ok := errors.AsType[campaign.InputError](err)
	return ok
}

func TestRunDoesOnlyWhatIsMissing(t *testing.T) {
	l := newLab(t)
	if summary := l.run(twelveRuns); summary.Finished != 12 {
		t.Errorf("the first time: %+v", summary)
	}
	l.expectStatus(campaign.Counts{Runs: 12, Done: 12}, "report")
	if summary := l.run(strings.Replace(twelveRuns, "seeds = 3", "seeds = 4", 1)); summary.Finished != 4 {
		t.Errorf("with one more seed: %+v", summary)
	}
	l.expectLogged("16 runs, 12 done, 4 to do")
	if summary := l.run(twelveRuns); summary.Total != 0 || len(l.outcomes()) != 16 {
		t.Errorf("with the first sweep again: %+v, and %d runs are stored", summary, len(l.outcomes()))
	}
}

func TestAnInterruptedRunLeavesItsRunsMissing(t *testing.T) {
	l := newLab(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := l.campaign(twelveRuns, campaign.CPU).Run(ctx, 1)
	l.check(err)
	l.expectStatus(campaign.Counts{Runs: 12, Missing: 12}, "run")
}

func TestFailedRunsAreShownAndTriedAgain(t *testing.T) {
	l := newLab(t)
	l.program("model", `[ -e licence ] || { echo no licence >&2; exit 3; }; while read -r x; do echo "$x"; done`)
	text := strings.Replace(twelveRuns, `name = "easom"`, `name = "mine", command = ["./model"], bounds = [[0, 1]]`, 1)
	if summary := l.run(text); summary.Finished != 6 || summary.Failed != 6 {
		t.Errorf("got %+v", summary)
	}
	status := l.expectStatus(campaign.Counts{Runs: 12, Done: 6, Failed: 6}, "run")
	if len(status.Failures) != 2 || !strings.Contains(status.Failures[0].Cause, "no licence") {
		t.Errorf("the failures are %+v", status.Failures)
	}
	failed := 0
	for _, cell := range campaign.ReportOptions([]string{l.dir}, l.reporter().Log).Planned {
		failed += len(cell.Failed)
	}
	if failed != 6 {
		t.Errorf("the report is told of %d failed runs", failed)
	}

	l.program("licence", "")
	l.run(text)
	if status := l.expectStatus(campaign.Counts{Runs: 12, Done: 12}, "report"); len(status.Failures) > 0 {
		t.Errorf("failures of finished runs are shown: %+v", status.Failures)
	}
}

func TestDamageIsSetAsideByRunAndOnlyNamedByStatus(t *testing.T) {
	l := newLab(t)
	l.run(twelveRuns)
	want := l.outcomes()
	files, _ := filepath.Glob(filepath.Join(l.folder().RunsDir(), "*"))
	l.check(os.Truncate(files[0], 50))
	if status := l.expectStatus(campaign.Counts{Runs: 12, Missing: 12}, "run"); len(status.Damaged) != 1 {
		t.Errorf("damaged: %q", status.Damaged)
	}
	l.check(os.Truncate(l.folder().ManifestPath(), 5))
	l.run(twelveRuns)
	kept, _ := filepath.Glob(filepath.Join(l.dir, "damaged", "*"))
	if len(kept) != 3 || !maps.Equal(l.outcomes(), want) {
		t.Errorf("set aside %q, and stored %v", kept, l.outcomes())
	}
}

func TestAFolderOfALaterReleaseIsLeftAlone(t *testing.T) {
	l := newLab(t)
	l.check(safefile.WriteJSON(l.folder().ManifestPath(), 99, "later"))
	_, err := l.campaign(twelveRuns, campaign.CPU).Run(t.Context(), 1)
	manifest, _ := os.ReadFile(l.folder().ManifestPath())
	if _, newer := errors.AsType[*safefile.NewerError](err); !newer || !strings.Contains(string(manifest), "later") {
		t.Errorf("got %v, and the manifest is %s", err, manifest)
	}
}

func TestWrongInputIsMarkedAndWritesNothing(t *testing.T) {
	l := newLab(t)
	_, unknown := campaign.New(campaign.Manifest{Source: sweep.Source{Text: "sedes = 1"}}, l.dir, l.reporter())
	_, unopened := campaign.Open(l.dir, l.reporter())
	_, setting := l.campaign(twelveRuns, campaign.CPU).Plan(t.Context(), map[string]any{"cpus": 0})
	if _, err := os.Stat(l.dir); err == nil || campaign.HasManifest(l.dir) {
		t.Error("the folder was made")
	}
	l.check(os.WriteFile(l.dir, nil, 0o666))
	_, file := l.campaign(twelveRuns, campaign.CPU).Run(t.Context(), 1)
	for want, err := range map[string]error{
		`"seeds"`: unknown, "not the output folder": unopened, "cpus is 0": setting, "is a file": file,
	} {
		if !isInputError(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an InputError with %q", err, want)
		}
	}
}

func TestAStoredCellIsFoundAgain(t *testing.T) {
	l := newLab(t)
	l.program("model", `while read -r x; do echo "$x"; done`)
	l.run(strings.Replace(twelveRuns, `name = "easom"`, `name = "mine", command = ["./model"], bounds = [[0, 1]]`, 1))
	_, err := l.folder().ScanRuns(results.Outcomes, func(row *results.Row) error {
		if cell, err := campaign.FindCell([]string{l.dir}, row.Cell); err != nil || cell.ID != row.CellID {
			t.Errorf("%s on %s: %v", row.Algorithm, row.Problem, err)
		}
		// Without the folder's sweep, a user's program is unknown.
		if _, err := campaign.FindCell(nil, row.Cell); (err == nil) != (row.Problem == "ackley") {
			t.Errorf("%s on %s, from the row alone: %v", row.Algorithm, row.Problem, err)
		}
		return nil
	})
	l.check(err)
}
