package e2e

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/results"
)

// withStoredWork returns a user in the folder that release 0.1.0 left. Its make.py says what is there.
func withStoredWork(t *testing.T) *user {
	u := newUser(t, nil)
	fixture := filepath.Join("testdata", "release-0.1.0")
	u.check(os.CopyFS(u.dir, os.DirFS(filepath.Join(fixture, "study"))))
	for _, name := range []string{"undisturbed", "reports"} {
		u.check(os.CopyFS(u.path(name), os.DirFS(filepath.Join(fixture, name))))
	}
	// Manifests and plans say where the sweep file and the data are.
	for _, path := range slices.Concat(u.glob("*/sweep.json"), u.glob("*/plans/*/plan.json")) {
		text, err := os.ReadFile(path)
		u.check(err)
		u.check(os.WriteFile(path, bytes.ReplaceAll(text, []byte("/tmp/study"), []byte(u.dir)), 0o666))
	}
	return u
}

func (u *user) glob(pattern string) []string {
	paths, err := filepath.Glob(u.path(pattern))
	u.check(err)
	return paths
}

// markedSeconds is longer than any run of a test, so a row with that many comes from a marked checkpoint.
const markedSeconds = 1e6

// markCheckpoints sets the time spent in each checkpoint of format 1, which changes no result.
func (u *user) markCheckpoints(dir string) {
	for _, path := range u.glob(dir + "/checkpoints/*.checkpoint") {
		data, err := os.ReadFile(path)
		u.check(err)
		// After two lines come steps, evaluations, images and seconds, of 8 bytes each.
		state := bytes.SplitN(data, []byte("\n"), 3)[2]
		binary.LittleEndian.PutUint64(state[24:], math.Float64bits(markedSeconds))
		body := data[:len(data)-crc32.Size]
		binary.LittleEndian.PutUint32(data[len(body):], crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
		u.check(os.WriteFile(path, data, 0o666))
	}
}

// expectResumed checks how many runs went on from a marked checkpoint, and that no file was set aside.
func (u *user) expectResumed(dir string, want int) {
	u.Helper()
	resumed := 0
	_, err := results.Folder{Dir: u.path(dir)}.ScanRuns(results.Outcomes, func(row *results.Row) error {
		if row.Seconds >= markedSeconds {
			resumed++
		}
		return nil
	})
	u.check(err)
	if damaged := u.glob(dir + "/damaged/*"); resumed != want || len(damaged) > 0 {
		u.Errorf("%d runs went on from their checkpoints, want %d; set aside: %q", resumed, want, damaged)
	}
}

// expectStoredReport checks every figure of the release's CSV report. Later releases may add columns.
func (u *user) expectStoredReport(dir string) {
	u.Helper()
	want, err := csv.NewReader(strings.NewReader(u.read("reports/" + dir + ".csv"))).ReadAll()
	u.check(err)
	got, err := csv.NewReader(strings.NewReader(u.expect(0, "msnsweep report --format csv "+dir))).ReadAll()
	u.check(err)
	if len(got) != len(want) {
		u.Fatalf("the report on %s has %d lines, want %d", dir, len(got), len(want))
	}
	for column, name := range want[0] {
		place := slices.Index(got[0], name)
		if place < 0 {
			u.Fatalf("the report has no column %s", name)
		}
		if name == "p_holm" || name == "verdict" { // the release corrected over the whole report
			continue
		}
		for line := range want {
			if got[line][place] != want[line][column] {
				u.Errorf("%s, line %d: %s is %q, want %q", dir, line+1, name, got[line][place], want[line][column])
			}
		}
	}
}

func TestStoredResultsGiveTheReleasesReports(t *testing.T) {
	needReleaseArithmetic(t)
	t.Parallel()
	u := withStoredWork(t)
	for _, dir := range []string{"paper", "functions", "networks"} {
		u.expectStoredReport(dir)
	}
	stored := u.read("reports/paper.txt")
	papersOwn := stored[strings.Index(stored, "Table I."):strings.Index(stored, "Across 7 problems")]
	if got := u.expect(0, "msnsweep report paper"); !strings.Contains(got, papersOwn) {
		t.Errorf("the paper's tables are now\n%s", got)
	}
	u.expect(0, "msnsweep report paper networks --format html", "</html>")
}

func TestStoredWorkIsNotDoneAgain(t *testing.T) {
	t.Parallel()
	u := withStoredWork(t)
	u.expect(0, "msnsweep run paper --device cpu --seeds 2 --out paper", "112 done, 0 to do")
	u.expect(1, "msnsweep status functions", "11 of 22 runs done", "11 have a checkpoint", "task 0 and 1 more")
	u.expect(1, "msnsweep status programs", "2 failed", "2 have a checkpoint", "no licence is free")
}

func TestAStoredPlanResumesFromStoredCheckpoints(t *testing.T) {
	needReleaseArithmetic(t)
	t.Parallel()
	u := withStoredWork(t)
	u.markCheckpoints("functions")
	for task := range 2 {
		environment := fmt.Sprintf("SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=%d", task)
		u.expect(0, environment+" msnsweep work functions/plans/*/plan.json")
	}
	u.expectResumed("functions", 11)
	u.expectSameRuns("functions", "undisturbed/functions")
	u.expect(0, "msnsweep status functions && test -s functions/report.txt", "22 of 22 runs done")
}

func TestStoredNetworksResumeToTheSameWeights(t *testing.T) {
	needReleaseArithmetic(t)
	t.Parallel()
	u := withStoredWork(t)
	u.check(os.Symlink(computetest.MNIST(t), u.path("data")))
	u.markCheckpoints("networks")
	u.expect(0, "msnsweep run networks --seeds 2", "2 done, 2 to do")
	u.expectResumed("networks", 2)
	u.expectSameRuns("networks", "undisturbed/networks")
	u.expect(0, "diff -r networks/weights undisturbed/networks/weights")
}

func TestStoredJournalsSpareTheirEvaluations(t *testing.T) {
	t.Parallel()
	u := withStoredWork(t)
	u.markCheckpoints("programs")
	u.write("licence", "")
	u.expect(0, "msnsweep run programs", "0 done, 4 to do")
	u.expectResumed("programs", 1) // an outside optimizer has only the journal
	u.expectSameRuns("programs", "undisturbed/programs")
	u.expect(0, "cat programs/work/*/objective-1/evaluated.log > evaluated.log") // the second confirms the best
	if paid := strings.Count(u.read("evaluated.log"), "\n"); paid == 0 || paid > 2*(20-12) {
		t.Errorf("the two runs paid for %d evaluations, and each had only 8 left", paid)
	}
}

func TestStoredResultsCompactWhole(t *testing.T) {
	t.Parallel()
	u := withStoredWork(t)
	u.expect(0, "for kind in runs traces; do cp -r paper/$kind undisturbed/*/$kind functions; done")
	want, duplicates := u.runs("functions")
	u.expect(0, "msnsweep compact functions", "5 before, 1 now; duplicate runs dropped: 11")
	got, left := u.runs("functions")
	if len(want) != 112+22+4+4 || duplicates != 11 || left > 0 || !maps.Equal(got, want) {
		t.Errorf("%d runs with %d duplicates became %d with %d, or they differ", len(want), duplicates, len(got), left)
	}
}
