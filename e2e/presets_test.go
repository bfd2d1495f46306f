package e2e

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/sys/cpu"

	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/results"
)

var releaseBinary = flag.String("release", "", "rewrite the presets' digests with this build of release 0.1.0")

// needReleaseArithmetic skips a test where rounding can differ from that of the machine which wrote the test data.
func needReleaseArithmetic(t *testing.T) {
	t.Helper()
	level, _ := exec.Command("go", "env", "GOAMD64").Output()
	fused := slices.Contains([]string{"v3", "v4"}, strings.TrimSpace(string(level)))
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || fused {
		t.Skip("the stored results are from x86-64 with AVX2 and FMA, and GOAMD64 below v3")
	}
}

// msnOnNetworks are the release's defaults, spelled out so that the test outlives a change of them.
const msnOnNetworks = `name = "msn"
lr = 2
lambda = 0.75
alpha = 0.55
beta = 0.002
min_distance = 0.003
min_entropy = 0.01
step = 0.04
patience = 15
expansion = 0.04
max_expansion = 2
keep_anchors = false`

// stepEnds writes a trace as the release kept it: the end of each step that improved. Steps are of one size here.
func stepEnds(trace []results.Improvement, row *results.Row) (text string) {
	for i, at := range trace {
		if i+1 == len(trace) || trace[i+1].Step != at.Step {
			text += fmt.Sprintln(at.Step, at.Step*row.Evaluations/row.Steps, at.BestValue)
		}
	}
	return text
}

// digests has a line for each algorithm in a folder, with a hash of its runs' identities, outcomes and traces.
func (u *user) digests(dir string) string {
	folder := results.Folder{Dir: u.path(dir)}
	traces := map[string][]results.Improvement{}
	_, err := folder.ScanTraces(func(cellID string, seed int64, trace []results.Improvement) error {
		traces[results.RunID(cellID, seed)] = slices.Clone(trace)
		return nil
	})
	u.check(err)
	runs := map[string][]string{}
	_, err = folder.ScanRuns(results.Everything, func(r *results.Row) error {
		id := results.RunID(r.CellID, r.Seed)
		runs[r.Algorithm] = append(runs[r.Algorithm], fmt.Sprintln(id, r.Revision, r.Dim, r.Optimum, r.Target, r.Solved,
			r.Steps, r.Evaluations, r.Images, r.BestValue, r.BestX, r.ValidationAccuracy, stepEnds(traces[id], r)))
		return nil
	})
	u.check(err)
	var lines strings.Builder
	for _, algorithm := range slices.Sorted(maps.Keys(runs)) {
		slices.Sort(runs[algorithm])
		digest := sha256.Sum256([]byte(strings.Join(runs[algorithm], "")))
		fmt.Fprintf(&lines, "%s, %d runs: %.12x\n", algorithm, len(runs[algorithm]), digest)
	}
	return lines.String()
}

// safeguarded finds the presets' optimizers that have safeguards, which the release lacks.
var safeguarded = regexp.MustCompile(`(?m)^name = "(cmaes|de|es|fem|lshade|msn|msn-plus|pgpe|pso|sa)"$`)

func TestPresetsKeepTheReleasesRowsBitForBit(t *testing.T) {
	needReleaseArithmetic(t)
	program := "msnsweep"
	if *releaseBinary != "" {
		program = shellescape.Quote(*releaseBinary)
	}
	for preset, flags := range map[string]string{
		"paper":       "--seeds 3",
		"bbob":        "--seeds 2 --max-steps 40",
		"mnist-small": "--max-steps 10 --data " + shellescape.Quote(computetest.MNIST(t)),
	} {
		t.Run(preset, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, nil)
			text := u.expect(0, program+" init "+preset)
			if *releaseBinary == "" {
				text = safeguarded.ReplaceAllString(text, "$0\nsafeguards = false")
				text = strings.Replace(text, `name = "msn-plus"`, "name = 'msn-plus'\nversion = 1", 1)
			}
			if preset == "mnist-small" {
				text = strings.Replace(text, `name = "msn"`, msnOnNetworks, 1)
				if *releaseBinary == "" {
					text = strings.Replace(text, `name = "sgd"`, "name = 'sgd'\ngradients = 'gorgonia'", 1)
				}
			}
			u.write("s.toml", text)
			u.expect(0, program+" run s.toml --device cpu --out out "+flags)
			got := u.digests("out")
			path := filepath.Join("testdata", "presets", preset+".txt")
			if *releaseBinary != "" {
				u.check(os.WriteFile(path, []byte(got), 0o666))
			}
			want, err := os.ReadFile(path)
			u.check(err)
			if got != string(want) {
				t.Errorf("got\n%swant\n%s", got, want)
			}
		})
	}
}
